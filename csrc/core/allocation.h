/* Meminfos that know the queue on which their memory lives. */
#ifndef RT_CORE_ALLOCATION_H
#define RT_CORE_ALLOCATION_H

#include "core/objects.h"

#include "core/meminfo.h"

/* The `info` of our meminfos. */
typedef struct {
    numba_rt_queue *queue;
    int usm_type;
    struct rt_block *block; /* where the memory is ours */
    rt_object *owner;       /* where it is not */
    int64_t array_class;
    rt_object *tensor; /* whose memory it is, if any; the owner keeps it alive */
} rt_allocation;

extern atomic_long rt_live_allocations; /* for tests of leaks */

void rt_allocation_destroy(void *data, size_t size, void *info);

static inline const rt_allocation *rt_allocation_of(const NRT_MemInfo *meminfo)
{
    static const rt_allocation numpys = {.usm_type = NUMBA_RT_USM_HOST};
    return meminfo && meminfo->destructor == rt_allocation_destroy ? meminfo->info : &numpys;
}

/* Memory that `owner` keeps alive; a NULL queue means NumPy's. Unless it fails, it takes over a
 * reference to the owner. */
NRT_MemInfo *rt_meminfo_with_owner(numba_rt_queue *queue, void *data, size_t size, int usm_type,
                                   rt_object *owner);
/* numba_rt_meminfo_alloc, on a closed queue too. */
NRT_MemInfo *rt_meminfo_allocate(int64_t size, int64_t usm_type, numba_rt_queue *queue);

/* NULL for NumPy's memory. */
static inline numba_rt_queue *rt_meminfo_queue(const NRT_MemInfo *meminfo)
{
    return rt_allocation_of(meminfo)->queue;
}

/* The same, but NumPy's queue for NumPy's memory. NULL is a failure. */
numba_rt_queue *rt_meminfo_home(const NRT_MemInfo *meminfo);
/* Borrowed; NULL unless rt_meminfo_with_owner made it. */
rt_object *rt_meminfo_owner(const NRT_MemInfo *meminfo);
/* For a new meminfo that rt_meminfo_with_owner has made: see core/tensors.h. Both may be NULL. */
void rt_meminfo_set_tensor(NRT_MemInfo *meminfo, rt_object *tensor);

#endif
