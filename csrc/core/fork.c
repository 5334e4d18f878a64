/* Holds the runtime's locks across a fork, and repairs the child. */
#include "core/fork.h"

#include "core/ctrl_c.h"
#include "core/fault_buffer.h"
#include "core/memory_pool.h"
#include "core/queue.h"
#include "core/signals.h"
#include "core/threads.h"
#include "core/ticker.h"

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
    rt_ctrl_c_after_fork();
    rt_ticker_after_fork();
    rt_threads_after_fork();
    rt_queues_after_fork();
}

void rt_watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
