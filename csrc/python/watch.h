/* What keeps compiled code true to the Python values that went into it. */
#ifndef RT_PYTHON_WATCH_H
#define RT_PYTHON_WATCH_H

#include "python/common.h"

typedef struct rt_watch rt_watch;

extern PyTypeObject rt_watch_class, rt_watched_callable_class;

/* Whether all that it watches is unchanged. Raises nothing. */
bool rt_watch_holds(rt_watch *watch);
/* The same without the GIL, and false also where only a look into a dict could tell. */
bool rt_watch_surely_holds(const rt_watch *watch);

#endif
