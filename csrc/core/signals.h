/* Waits that a signal's handler can interrupt. */
#ifndef RT_CORE_SIGNALS_H
#define RT_CORE_SIGNALS_H

#include "core/objects.h"

enum { RT_SIGNAL_INTERVAL = 20000000 }; /* nanoseconds between looks at Python's signals */

bool rt_is_main_thread(void);
/* Cheaper than rt_nanoseconds, and some milliseconds behind. */
uint64_t rt_coarse_nanoseconds(void);
/* Runs Python's handlers if `interval` has passed, and fails with what they raise. */
int rt_look_at_signals(uint64_t *last_look, uint64_t interval);
/* The main thread's looks do nothing for so long, or until this is called with zero. */
void rt_put_off_signals(uint64_t nanoseconds);
/* Whoever sets the flag holds the lock and signals the condition. Fails as a back end's wait. */
int rt_wait_for_flag(const atomic_bool *flag, pthread_cond_t *changed, pthread_mutex_t *lock,
                     bool interruptible);
/* The same for up to RT_SIGNAL_INTERVAL. Says whether the flag is set. */
bool rt_wait_briefly(const atomic_bool *flag, pthread_cond_t *changed, pthread_mutex_t *lock);
/* Makes the main thread's call interruptible. After a failure, the call goes on elsewhere. */
int rt_block_elsewhere(void (*block)(void *argument), void *argument);
void rt_signals_after_fork(void);

#endif
