/* Python's callbacks, and the end of the interpreter. */
#include "core/interpreter.h"

rt_callbacks rt_python;
atomic_bool rt_exiting;
static pthread_t exiting_thread;

void rt_begin_exit(void)
{
    exiting_thread = pthread_self();
    rt_exiting = true;
}

void rt_stop_if_daemon(void)
{
    while (!rt_python.is_running() && !pthread_equal(pthread_self(), exiting_thread))
        pause();
}
