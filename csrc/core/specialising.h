/* Code that is compiled for a kernel's steady arguments, once it has run long enough. */
#ifndef RT_CORE_SPECIALISING_H
#define RT_CORE_SPECIALISING_H

#include "core/objects.h"

/* What is known of one program's launches on one device. It starts as zeros. */
typedef struct rt_history {
    numba_rt_kernel *_Atomic variant; /* which has proved faster; its program's owner holds it */
    atomic_bool is_over;              /* nothing more will be tried */
    atomic_bool is_taken;             /* by the one thread that may use the rest */
    struct rt_observations *seen;
} rt_history;

/* One launch's part in it. */
typedef struct {
    rt_history *history; /* NULL unless the launch is timed */
    uint64_t start;
    double items;
    bool runs_candidate;
} rt_trial;

/* Nanoseconds of launches. Zero specialises at once, with no trial, and a negative number never. */
extern int64_t rt_specialise_after;

/* Sets *variant if another kernel should run a launch that has met its precondition. It may
 * compile one, which a signal's handler may interrupt. rt_end_trial must follow. */
int rt_choose_variant(const numba_rt_command *command, numba_rt_queue *queue, bool is_awaited,
                      rt_trial *trial, numba_rt_kernel **variant);
void rt_end_trial(const rt_trial *trial, bool has_run);

#endif
