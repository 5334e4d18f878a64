/* The pool of worker threads, and what other threads of ours share with it. */
#ifndef RT_CORE_THREADS_H
#define RT_CORE_THREADS_H

#include "core/objects.h"

/* Runs `body` over [0, count) on up to `threads` threads, this one included.
 * Chunks are multiples of `grain`. */
void rt_parallel_for(numba_rt_loop_body *body, const void *context, int64_t count, int64_t grain,
                     int64_t threads);
/* The same. While this thread waits for the others, it calls `idle` again and again. */
void rt_parallel_for_with_idle(numba_rt_loop_body *body, void (*idle)(const void *context),
                               const void *context, int64_t count, int64_t grain, int64_t threads);

/* PyTorch's OpenMP threads spin for milliseconds after each of its operations, on the cores that
 * ours would need. So a loop over tensors runs on them. Set once; all NULL until then. */
typedef struct {
    void (*parallel)(void (*work)(void *), void *argument, unsigned threads, unsigned flags);
    int (*thread_number)(void), (*max_threads)(void);
} rt_openmp_functions;
extern rt_openmp_functions rt_openmp;
extern _Thread_local bool rt_works_on_tensors;

void rt_threads_after_fork(void);
/* A thread that takes no signals. Returns an errno value. */
int rt_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);
uint64_t rt_nanoseconds(void);
/* Spins for a short while, and says whether *value came to differ from `old`. */
bool rt_spin_until_changed(const atomic_long *value, long old);

#endif
