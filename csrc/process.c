/* What happens to the runtime when the process forks or exits. numba_rt/runtime/process.py
 * has the parts that need Python. */
#include "handles.h"

#include <signal.h>

atomic_bool rt_exiting;
static pthread_t exiting_thread;
static bool is_exit_interrupted;

static void before_fork(void)
{
    rt_pools_before_fork();
    rt_faults_before_fork();
}

static void after_fork_in_parent(void)
{
    rt_faults_after_fork();
    rt_pools_after_fork();
}

static void after_fork_in_child(void)
{
    after_fork_in_parent();
    rt_signals_after_fork();
    rt_threads_after_fork();
    rt_queues_after_fork();
}

RT_FUNCTION(prepare_fork)
{
    (void)args;
    PyThreadState *gil = rt_release_gil();
    rt_queues_finish(false);
    rt_restore_gil(gil);
    Py_RETURN_NONE;
}

RT_FUNCTION(prepare_exit)
{
    (void)args;
    exiting_thread = pthread_self();
    rt_exiting = true;
    PyThreadState *gil = rt_release_gil();
    int status = rt_queues_finish(true);
    rt_restore_gil(gil);
    rt_queues_print_faults();
    PyObject *result = rt_none_or_raise(status);
    is_exit_interrupted = !result && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt);
    return result;
}

void rt_stop_if_daemon(void)
{
    while (!Py_IsInitialized() && !pthread_equal(pthread_self(), exiting_thread))
        pause();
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
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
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
