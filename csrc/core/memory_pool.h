/* Each device's pool of memory. Call these without the GIL. */
#ifndef RT_CORE_MEMORY_POOL_H
#define RT_CORE_MEMORY_POOL_H

#include "core/objects.h"

typedef struct rt_block {
    void *data;
    int64_t size; /* at least what was asked for */
    int usm_type;
    numba_rt_context *context;
    struct rt_block *next[2], *previous[2]; /* the pool's own */
} rt_block;

typedef struct {
    int64_t used, cached, limit; /* bytes */
    int64_t hits, misses;
} rt_pool_figures;

struct rt_memory_pool *rt_pool_new(int64_t limit);
/* NULL, with no cause recorded, when the device has no room. */
rt_block *rt_pool_take(numba_rt_queue *queue, int64_t size, int usm_type);
void rt_pool_give_back(numba_rt_device *device, rt_block *block);
void rt_pool_set_limit(numba_rt_device *device, int64_t limit);
void rt_pool_clear(numba_rt_device *device);
rt_pool_figures rt_pool_read(numba_rt_device *device);
void rt_pools_before_fork(void);
void rt_pools_after_fork(void);

#endif
