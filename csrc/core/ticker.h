/* A flag that tells the main thread when to look for Ctrl-C, at the cost of one load. */
#ifndef RT_CORE_TICKER_H
#define RT_CORE_TICKER_H

#include "core/objects.h"

/* Raised at first, and again within a tenth of a second of being lowered. */
extern struct rt_tick {
    _Alignas(64) atomic_bool is_due; /* on a cache line of its own, since kernels' loops read it */
} rt_tick;

/* For the main thread only. */
void rt_lower_tick(void);
void rt_ticker_after_fork(void);

#endif
