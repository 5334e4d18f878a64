/* While races are checked, Python runs each launch in place of its device. */
#ifndef RT_CORE_CHECKING_H
#define RT_CORE_CHECKING_H

#include "core/objects.h"

extern atomic_long rt_race_checks;        /* the reasons to check that hold at present */
extern _Thread_local bool rt_is_checking; /* this thread's launches are the checker's own */

/* A kernel that was built from its binary has no source to instrument. */
static inline bool rt_must_check(const numba_rt_command *command)
{
    return rt_race_checks && command->kind == NUMBA_RT_LAUNCH && command->launch.kernel->program &&
           !rt_is_checking;
}

#endif
