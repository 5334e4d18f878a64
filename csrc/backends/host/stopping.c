/* A launch on a queue's thread is told to stop. One on the main thread must look for itself. */
#include "backends/host/stopping.h"

#include "core/ctrl_c.h"
#include "core/signals.h"
#include "core/ticker.h"

static bool stop_at_once(rt_host_watch *self) { return self->is_stopping = true; }

static bool stop_for_ctrl_c(rt_host_watch *self)
{
    if (self->is_stopping || !rt_is_main_thread())
        return self->is_stopping;
    rt_lower_tick();
    if (!rt_ctrl_c_says_stop(&self->last_look))
        return false;
    self->is_stopping = true;
    rt_tick.is_due = true; /* for the pool's threads */
    return true;
}

void rt_host_watch_start(rt_host_watch *self, const numba_rt_index_space *space,
                         const atomic_bool *stop)
{
    static const atomic_bool never;
    if (!stop && rt_is_main_thread())
        *self = (rt_host_watch){*space, &rt_tick.is_due, stop_for_ctrl_c, false, 0};
    else
        *self = (rt_host_watch){*space, stop ? stop : &never, stop_at_once, false, 0};
}
