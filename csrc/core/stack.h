/* Threads whose stack may be too small for a kernel: Python's after threading.stack_size(),
 * and any under a low `ulimit -s`. */
#ifndef RT_CORE_STACK_H
#define RT_CORE_STACK_H

#include "core/objects.h"

/* The bytes that are free below the caller; none if it runs on a stack that is not its thread's. */
int64_t rt_stack_left(void);

/* Calls `block`, in which a driver may run kernels. If this thread's stack may be too small for
 * them, a new thread makes the call while this one waits. */
void rt_call_on_large_stack(void (*block)(void *argument), void *argument);

#endif
