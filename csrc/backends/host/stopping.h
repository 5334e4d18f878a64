/* How a running launch learns that it should stop. */
#ifndef RT_BACKENDS_HOST_STOPPING_H
#define RT_BACKENDS_HOST_STOPPING_H

#include "core/objects.h"

/* A kernel is given the address of `space`. numba_rt/backends/host/polls.py reads the next two. */
typedef struct rt_host_watch {
    numba_rt_index_space space;
    const atomic_bool *attention;                  /* loops read it, on all threads */
    bool (*must_stop)(struct rt_host_watch *self); /* and call this while it is raised */
    atomic_bool is_stopping;
    uint64_t last_look;
} rt_host_watch;

/* The launch stops once `stop` is raised. If that is NULL, Ctrl-C stops one of the main thread. */
void rt_host_watch_start(rt_host_watch *self, const numba_rt_index_space *space,
                         const atomic_bool *stop);

static inline bool rt_host_must_stop(rt_host_watch *self)
{
    return *self->attention && self->must_stop(self);
}

#endif
