/* While a thread captures, its operations go to its active capture, and do not run. */
#include "core/capture.h"

#include "core/error.h"
#include "core/event.h"
#include "core/interpreter.h"

_Thread_local rt_object *rt_active_capture;

int rt_refuse_to_capture(const char *what)
{
    return rt_fail(NUMBA_RT_CAPTURE_ERROR,
                   "%s cannot be captured: nothing runs until the Executable does, so there is "
                   "nothing to wait for or to read. Move it out of the `with` block.",
                   what);
}

/* The Executable runs in order, so only events from before the capture matter. */
int rt_capture_dependencies(numba_rt_event *const *events, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (!events || !events[i])
            return rt_fail(NUMBA_RT_ARGUMENT_ERROR, "dependency %lld is NULL", (long long)i);
    rt_thread_state *gil = rt_release_gil();
    for (int64_t i = 0; i < count; i++)
        rt_event_block(events[i]);
    rt_restore_gil(gil);
    return 0;
}

int rt_capture_done(numba_rt_event **done)
{
    return !done || (*done = rt_event_captured()) ? 0 : -1;
}

int rt_capture_launch(numba_rt_queue *queue, const numba_rt_command *command, void **args,
                      const int32_t *types, numba_rt_event **done)
{
    if (rt_capture_dependencies(command->dependencies, (int64_t)command->dependency_count) < 0 ||
        rt_python.capture_launch(queue, &command->launch, args, types) < 0)
        return -1;
    return rt_capture_done(done);
}

int rt_capture_barrier(const numba_rt_command *command, numba_rt_event **done)
{
    if (!done)
        return rt_refuse_to_capture("a wait for a queue, or a look at an array's elements,");
    int status = rt_capture_dependencies(command->dependencies, (int64_t)command->dependency_count);
    for (size_t i = 0; status == 0 && i < command->memory_count; i++)
        status = rt_python.capture_hold(command->memory[i]);
    return status == 0 ? rt_capture_done(done) : -1;
}
