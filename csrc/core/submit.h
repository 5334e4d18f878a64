/* The one path of every launch, copy and fill. */
#ifndef RT_CORE_SUBMIT_H
#define RT_CORE_SUBMIT_H

#include "core/objects.h"

/* Stores a new event in `done`, or waits if that is NULL. */
int rt_submit(numba_rt_queue *queue, const numba_rt_command *command, numba_rt_event **done);
/* Whether it is a launch that a driver may take long over, and that nothing can stop. */
bool rt_may_hold_up_ctrl_c(const numba_rt_command *command);

#endif
