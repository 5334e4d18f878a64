/* What keeps compiled code true to the Python values that went into it, and frees it. */
#ifndef RT_BINDINGS_H
#define RT_BINDINGS_H

#include "handles.h"

/* watch.c */

typedef struct rt_watch rt_watch;

extern PyTypeObject rt_watch_class, rt_watched_callable_class;

/* Whether all that it watches is unchanged. Needs the GIL, and raises nothing. */
bool rt_watch_holds(rt_watch *watch);
/* The same without the GIL, and false also where only a look into a dict could tell. */
bool rt_watch_surely_holds(const rt_watch *watch);

/* launch_site.c and program_keeper.c */

extern PyTypeObject rt_launch_site_class, rt_program_keeper_class;

#endif
