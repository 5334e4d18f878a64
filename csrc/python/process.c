/* What happens to the runtime when the process forks or exits. numba_rt/runtime/process.py
 * has the parts that need Python. */
#include "python/process.h"

#include <signal.h>

#include "core/fork.h"
#include "core/interpreter.h"
#include "core/pending.h"
#include "core/queue.h"
#include "python/exceptions.h"

static bool is_exit_interrupted;

RT_FUNCTION(prepare_fork)
{
    (void)args;
    rt_thread_state *gil = rt_release_gil();
    rt_queues_finish(false);
    rt_restore_gil(gil);
    Py_RETURN_NONE;
}

RT_FUNCTION(prepare_exit)
{
    (void)args;
    rt_begin_exit();
    rt_thread_state *gil = rt_release_gil();
    bool is_given_up = rt_queues_are_given_up();
    int status = is_given_up ? 0 : rt_queues_finish(true);
    rt_restore_gil(gil);
    rt_queues_print_faults();
    PyObject *result = rt_none_or_raise(status);
    is_exit_interrupted =
        is_given_up || (!result && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt));
    return result;
}

/* Python is gone, and the driver's destructors come next. They abort under pending work. */
static void after_python(void)
{
    if (is_exit_interrupted) { /* as Python ends after a KeyboardInterrupt */
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    rt_queues_leave_drivers_idle();
}

void rt_process_init(void)
{
    rt_watch_forks();
    Py_AtExit(after_python);
}

RT_FUNCTION(keep_signal_handlers)
{
    PyObject *function;
    int only = 0;
    if (!PyArg_ParseTuple(args, "O|i", &function, &only))
        return NULL;
    struct sigaction before[NSIG], after;
    bool is_known[NSIG];
    for (int number = 1; number < NSIG; number++)
        is_known[number] = (!only || number == only) && !sigaction(number, NULL, &before[number]);
    PyObject *result = PyObject_CallNoArgs(function);
    for (int number = 1; number < NSIG; number++)
        if (is_known[number] && !sigaction(number, NULL, &after) &&
            after.sa_handler != before[number].sa_handler)
            sigaction(number, &before[number], NULL);
    return result;
}

PyMethodDef rt_process_functions[] = {
    RT_ENTRY(prepare_fork),
    RT_ENTRY(prepare_exit),
    RT_ENTRY(keep_signal_handlers),
    {0},
};
