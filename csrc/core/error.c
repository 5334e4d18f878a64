/* The cause of a thread's last failure, held until it can become an exception. */
#include "core/error.h"

#include <stdarg.h>

#include "core/interpreter.h"

_Thread_local rt_failure rt_last_failure;

int rt_fail(numba_rt_error kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(rt_last_failure.message, sizeof rt_last_failure.message, format, arguments);
    va_end(arguments);
    rt_last_failure.kind = kind;
    return -1;
}

int rt_fail_no_memory(void) { return rt_fail(NUMBA_RT_MEMORY_ERROR, "out of host memory"); }

int rt_fail_null(const char *function, const char *parameter)
{
    return rt_fail(NUMBA_RT_ARGUMENT_ERROR, "%s: the %s is NULL", function, parameter);
}

rt_failure rt_take_failure(void)
{
    rt_failure failure = rt_last_failure;
    rt_last_failure.kind = 0;
    rt_last_failure.exception = NULL;
    return failure;
}

int rt_fail_again(const rt_failure *failure)
{
    while (rt_last_failure.exception) /* dropping one runs Python, which may leave another */
        rt_drop_object(rt_take_failure().exception);
    rt_last_failure = *failure;
    return -1;
}
