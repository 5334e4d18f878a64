/* Waits for the events of a SYCL driver. */
#include "backends/sycl/waiting.h"

#include <sched.h>

#include "core/signals.h"
#include "core/stack.h"
#include "core/threads.h"
#include "backends/sycl/dpctl_api.h"

enum { SPIN_NANOSECONDS = 20000, YIELD_NANOSECONDS = 200000, LONGEST_SLEEP = 2000000 };

static bool is_complete(void *handle)
{
    return rt_dpctl.Event_GetCommandExecutionStatus(handle) == DPCTL_STATUS_COMPLETE;
}

bool rt_sycl_poll(numba_rt_event *event) { return is_complete(event->native); }

/* A sleep adds at most a sixteenth to the wait. */
static void pause_after(uint64_t waited)
{
    if (waited < YIELD_NANOSECONDS)
        sched_yield();
    else
        nanosleep(&(struct timespec){0, rt_min((int64_t)waited / 16, LONGEST_SLEEP)}, NULL);
}

/* Intel's CPU driver has room for one waiting thread among its own. It makes a task of another's
 * wait, and a thread that takes this task in the midst of the awaited work never ends either. So
 * the others poll. With that one thread, all the cores are busy anyway. */
static void wait_in_turn(void *handle)
{
    static atomic_bool is_taken;
    for (uint64_t start = 0; atomic_exchange(&is_taken, true);) {
        if (is_complete(handle))
            return;
        start = start ? start : rt_nanoseconds();
        pause_after(rt_nanoseconds() - start);
    }
    rt_dpctl.Event_Wait(handle);
    is_taken = false;
}

static void wait_in_turn_and_delete(void *handle)
{
    wait_in_turn(handle);
    rt_dpctl.Event_Delete(handle);
}

static void wait_and_delete(void *handle)
{
    rt_dpctl.Event_Wait(handle);
    rt_dpctl.Event_Delete(handle);
}

/* A small launch is over before another thread could be woken to wait for it. */
static bool ends_at_once(void *handle)
{
    for (uint64_t start = rt_nanoseconds(); !is_complete(handle);)
        if (rt_nanoseconds() - start > SPIN_NANOSECONDS)
            return false;
    return true;
}

int rt_sycl_wait(numba_rt_event *event, bool interruptible)
{
    /* Another library's event does not tell its device. */
    bool may_be_cpu = !event->queue || rt_dpctl.Device_IsCPU(event->queue->device->native);
    interruptible &= !event->brief;
    if (interruptible && ends_at_once(event->native))
        return 0;
    void *copy = interruptible ? rt_dpctl.Event_Copy(event->native) : NULL;
    if (copy)
        return rt_block_elsewhere(may_be_cpu ? wait_in_turn_and_delete : wait_and_delete, copy);
    rt_call_on_large_stack(may_be_cpu ? wait_in_turn : rt_dpctl.Event_Wait, event->native);
    return 0;
}
