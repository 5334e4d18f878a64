/* USM allocations as NRT meminfos.
 *
 * The queue of an allocation hangs off its meminfo, so arrays in compiled code
 * have numba's own struct, and every view of them knows where it lives.
 */
#include "core/allocation.h"

#include "core/error.h"
#include "core/interpreter.h"
#include "core/meminfo.h"
#include "core/memory_pool.h"
#include "core/queue.h"

atomic_long rt_live_allocations;

static void give_back(numba_rt_device *device, rt_block *block)
{
    rt_thread_state *gil = rt_release_gil();
    rt_pool_give_back(device, block);
    rt_restore_gil(gil);
}

/* Every command holds its memory until it has finished, so a block is idle by now. */
void rt_allocation_destroy(void *data, size_t size, void *info)
{
    (void)data, (void)size;
    rt_allocation *self = info;
    if (self->block)
        give_back(self->queue->device, self->block);
    rt_drop_object(self->owner);
    numba_rt_queue_release(self->queue);
    free(self);
    rt_live_allocations--;
}

static NRT_MemInfo *manage(rt_allocation wanted, void *data, size_t size)
{
    rt_allocation *self = malloc(sizeof *self);
    NRT_MemInfo *meminfo = self ? rt_meminfo_new(data, rt_allocation_destroy, self) : NULL;
    if (!meminfo) {
        free(self);
        rt_fail_no_memory();
        return NULL;
    }
    *self = wanted;
    if (self->queue)
        rt_queue_retain(self->queue);
    meminfo->size = size;
    rt_live_allocations++;
    return meminfo;
}

NRT_MemInfo *rt_meminfo_with_owner(numba_rt_queue *queue, void *data, size_t size, int usm_type,
                                   rt_object *owner)
{
    return manage((rt_allocation){queue, usm_type, NULL, owner, 0, NULL}, data, size);
}

numba_rt_queue *rt_meminfo_home(const NRT_MemInfo *meminfo)
{
    numba_rt_queue *queue = rt_meminfo_queue(meminfo);
    return queue ? queue : rt_numpy_queue();
}

void rt_meminfo_set_tensor(NRT_MemInfo *meminfo, rt_object *tensor)
{
    if (meminfo && meminfo->destructor == rt_allocation_destroy)
        ((rt_allocation *)meminfo->info)->tensor = tensor;
}

rt_object *rt_meminfo_owner(const NRT_MemInfo *meminfo) { return rt_allocation_of(meminfo)->owner; }

int64_t numba_rt_array_usm_type(NRT_MemInfo *meminfo)
{
    return rt_allocation_of(meminfo)->usm_type;
}

int64_t numba_rt_array_class(NRT_MemInfo *meminfo)
{
    return rt_allocation_of(meminfo)->array_class;
}

void numba_rt_array_set_class(NRT_MemInfo *meminfo, int64_t array_class)
{
    if (meminfo && meminfo->destructor == rt_allocation_destroy)
        ((rt_allocation *)meminfo->info)->array_class = array_class;
}

static int check_request(int64_t size, int64_t usm_type, const numba_rt_queue *queue)
{
    if (!queue)
        return rt_fail_null("meminfo_alloc", "queue");
    if (queue->refusal)
        return rt_fail(NUMBA_RT_BACKEND_ERROR, "%s", queue->refusal);
    if (usm_type < NUMBA_RT_USM_DEVICE || usm_type > NUMBA_RT_USM_HOST)
        return rt_fail(NUMBA_RT_VALUE_ERROR,
                       "usm_type must be 1 (device), 2 (shared) or 3 (host), not %lld",
                       (long long)usm_type);
    if (size < 0 || size > queue->device->max_allocation)
        return rt_fail(NUMBA_RT_MEMORY_ERROR,
                       "cannot allocate %lld bytes on %s: one allocation holds 0 to %lld bytes",
                       (long long)size, queue->device->name,
                       (long long)queue->device->max_allocation);
    return 0;
}

NRT_MemInfo *rt_meminfo_allocate(int64_t size, int64_t usm_type, numba_rt_queue *queue)
{
    if (check_request(size, usm_type, queue) < 0)
        return NULL;
    rt_thread_state *gil = rt_release_gil();
    rt_block *block = rt_pool_take(queue, size, (int)usm_type);
    rt_restore_gil(gil);
    if (!block) {
        rt_fail(NUMBA_RT_MEMORY_ERROR, "cannot allocate %lld bytes on %s: out of memory",
                (long long)size, queue->device->name);
        return NULL;
    }
    NRT_MemInfo *meminfo = manage((rt_allocation){queue, (int)usm_type, block, NULL, 0, NULL},
                                  block->data, (size_t)size);
    if (!meminfo)
        give_back(queue->device, block);
    return meminfo;
}

NRT_MemInfo *numba_rt_meminfo_alloc(int64_t size, int64_t usm_type, numba_rt_queue *queue)
{
    if (!queue || !queue->closed)
        return rt_meminfo_allocate(size, usm_type, queue);
    rt_fail(NUMBA_RT_LAUNCH_ERROR, "%s is closed", queue->label);
    return NULL;
}

int64_t numba_rt_array_size(const int64_t *shape, int64_t ndim, int64_t itemsize,
                            NRT_MemInfo *meminfo)
{
    int64_t size = itemsize;
    bool is_empty = false;
    for (int64_t i = 0; i < ndim; i++) {
        if (shape[i] < 0)
            return rt_fail(NUMBA_RT_VALUE_ERROR, "a shape cannot have the negative extent %lld",
                           (long long)shape[i]);
        is_empty |= !shape[i];
        /* An empty array has strides too. */
        if (__builtin_mul_overflow(size, rt_max(shape[i], 1), &size))
            return rt_fail(NUMBA_RT_MEMORY_ERROR, "the size of an array of this shape overflows");
    }
    size = is_empty ? 0 : size;
    if (meminfo && (size_t)size > meminfo->size)
        return rt_fail(NUMBA_RT_VALUE_ERROR, "an array of %lld bytes does not fit a meminfo of %zu",
                       (long long)size, meminfo->size);
    return size;
}

numba_rt_queue *numba_rt_array_queue(NRT_MemInfo *meminfo)
{
    numba_rt_queue *queue = rt_meminfo_home(meminfo);
    if (queue)
        rt_queue_retain(queue);
    return queue;
}
