/* Ctrl-C, where the main thread may hold a lock and so must not run Python's handlers. */
#ifndef RT_CORE_CTRL_C_H
#define RT_CORE_CTRL_C_H

#include "core/objects.h"

/* Whether a Ctrl-C has been taken from Python, and its handler is yet to run. */
extern atomic_bool rt_ctrl_c_is_held;

/* Whether the main thread should stop the work that it runs or waits for. That takes one Ctrl-C, or
 * two if the user has a handler. *last_look starts as zero, and short work is never stopped. */
bool rt_ctrl_c_says_stop(uint64_t *last_look);
/* On the main thread, runs the handler of a Ctrl-C that is held. Fails with what that raises, and
 * always if work was stopped. Call it with no lock held. If nobody does, Python's next statement
 * will. */
int rt_deliver_ctrl_c(void);
void rt_ctrl_c_after_fork(void);

#endif
