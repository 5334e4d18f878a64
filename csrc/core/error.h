/* Failures. The rt_fail functions record a cause for this thread and return -1. */
#ifndef RT_CORE_ERROR_H
#define RT_CORE_ERROR_H

#include "core/objects.h"

typedef struct {
    numba_rt_error kind; /* set along with `message`; zero if the cause is `exception`, or none */
    char message[1024];
    rt_object *exception; /* a reference to the last cause that came from Python, or NULL */
} rt_failure;

extern _Thread_local rt_failure rt_last_failure;

int rt_fail(numba_rt_error kind, const char *format, ...) __attribute__((format(printf, 2, 3)));
int rt_fail_no_memory(void);
/* For a handle that is NULL. */
int rt_fail_null(const char *function, const char *parameter);

/* Empties the thread's slot. The caller owns the result's exception. */
rt_failure rt_take_failure(void);
/* Puts back what was taken, and drops whatever has failed since. */
int rt_fail_again(const rt_failure *failure);

#endif
