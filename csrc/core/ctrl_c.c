/* Takes Ctrl-C from Python, and holds it until its handler can run. */
#include "core/ctrl_c.h"

#include "core/interpreter.h"
#include "core/signals.h"

enum { LOOK_INTERVAL = 150000000 }; /* nanoseconds; each look takes the GIL */

atomic_bool rt_ctrl_c_is_held;
static bool has_stopped_work;

bool rt_ctrl_c_says_stop(uint64_t *last_look)
{
    uint64_t now = rt_coarse_nanoseconds();
    if (!*last_look)
        *last_look = now;
    if (now - *last_look < LOOK_INTERVAL || !rt_python.is_running())
        return false;
    *last_look = now;
    bool has_default_handler;
    if (rt_python.take_ctrl_c(&has_default_handler)) {
        has_stopped_work = has_default_handler || rt_ctrl_c_is_held;
        rt_ctrl_c_is_held = true;
    }
    return has_stopped_work;
}

int rt_deliver_ctrl_c(void)
{
    if (!rt_ctrl_c_is_held || !rt_is_main_thread())
        return 0;
    bool must_fail = has_stopped_work;
    rt_ctrl_c_is_held = has_stopped_work = false;
    return rt_python.handle_ctrl_c(must_fail);
}

void rt_ctrl_c_after_fork(void) { rt_ctrl_c_is_held = has_stopped_work = false; }
