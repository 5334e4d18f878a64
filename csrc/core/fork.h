/* Surviving a fork. */
#ifndef RT_CORE_FORK_H
#define RT_CORE_FORK_H

#include "core/objects.h"

/* Call it once. */
void rt_watch_forks(void);

#endif
