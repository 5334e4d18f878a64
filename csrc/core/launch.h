/* The sizes of a launch's arguments. */
#ifndef RT_CORE_LAUNCH_H
#define RT_CORE_LAUNCH_H

#include "core/objects.h"

/* For a Python kernel's arguments, as in numba_rt/program/program.py. */
enum { RT_MAX_SLOTS = 247 };

/* In bytes; INT64_MAX for one that overflows or is malformed. */
int64_t rt_local_size(const numba_rt_local_accessor *accessor);

#endif
