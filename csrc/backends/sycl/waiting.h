#ifndef RT_BACKENDS_SYCL_WAITING_H
#define RT_BACKENDS_SYCL_WAITING_H

#include "core/objects.h"

/* Whether the driver has finished the event's command. */
bool rt_sycl_poll(numba_rt_event *event);
/* Blocks until it has. An interruptible wait fails with what a signal's handler raises. */
int rt_sycl_wait(numba_rt_event *event, bool interruptible);

#endif
