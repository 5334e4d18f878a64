/* USM allocations as NRT meminfos.
 *
 * The queue of an allocation hangs off its meminfo, so arrays in compiled code
 * have numba's own struct, and every view of them knows where it lives.
 */
#include "runtime.h"

static const struct { /* as in numba's nrt_external.h */
    void *allocate, *allocate_external;
    NRT_MemInfo *(*manage_memory)(void *data, void (*destructor)(void *data));
    void (*acquire)(NRT_MemInfo *meminfo);
    void (*release)(NRT_MemInfo *meminfo);
    void *(*get_data)(NRT_MemInfo *meminfo);
} *nrt;

atomic_long rt_live_allocations;

static void keep(void *data) { (void)data; }

int rt_memory_init(void *nrt_api)
{
    nrt = nrt_api;
    NRT_MemInfo *probe = nrt->manage_memory(&nrt, keep);
    if (!probe)
        return rt_fail_no_memory();
    bool matches = probe->references == 1 && (uintptr_t)probe->info == (uintptr_t)keep &&
                   probe->data == &nrt && probe->size == 0;
    nrt->release(probe);
    if (!matches)
        return rt_fail(PyExc_ImportError, "numba_rt does not know this numba's MemInfo");
    return 0;
}

NRT_MemInfo *rt_meminfo_new(void *data, void (*destructor)(void *data, size_t size, void *info),
                            void *info)
{
    NRT_MemInfo *meminfo = nrt->manage_memory(data, keep);
    if (!meminfo) {
        rt_fail_no_memory();
        return NULL;
    }
    /* numba's table offers no destructor with state. */
    meminfo->destructor = destructor;
    meminfo->info = info;
    return meminfo;
}

void rt_meminfo_retain(NRT_MemInfo *meminfo)
{
    if (meminfo)
        nrt->acquire(meminfo);
}

void rt_meminfo_release(NRT_MemInfo *meminfo)
{
    if (meminfo)
        nrt->release(meminfo);
}

static void give_back(numba_rt_device *device, rt_block *block)
{
    PyThreadState *gil = rt_release_gil();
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

NRT_MemInfo *rt_meminfo_borrow(numba_rt_queue *queue, void *data, size_t size, int usm_type,
                               PyObject *owner)
{
    NRT_MemInfo *meminfo = manage((rt_allocation){queue, usm_type, NULL, owner, 0}, data, size);
    if (meminfo)
        Py_INCREF(owner);
    return meminfo;
}

numba_rt_queue *rt_meminfo_home(const NRT_MemInfo *meminfo)
{
    numba_rt_queue *queue = rt_meminfo_queue(meminfo);
    return queue ? queue : rt_numpy_queue();
}

PyObject *rt_meminfo_owner(const NRT_MemInfo *meminfo) { return rt_allocation_of(meminfo)->owner; }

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
        return rt_fail(rt_python.backend_error, "%s", queue->refusal);
    if (usm_type < NUMBA_RT_USM_DEVICE || usm_type > NUMBA_RT_USM_HOST)
        return rt_fail(PyExc_ValueError,
                       "usm_type must be 1 (device), 2 (shared) or 3 (host), not %lld",
                       (long long)usm_type);
    if (size < 0 || size > queue->device->max_allocation)
        return rt_fail(PyExc_MemoryError,
                       "cannot allocate %lld bytes on %s: one allocation holds 0 to %lld bytes",
                       (long long)size, queue->device->name,
                       (long long)queue->device->max_allocation);
    return 0;
}

NRT_MemInfo *rt_meminfo_allocate(int64_t size, int64_t usm_type, numba_rt_queue *queue)
{
    if (check_request(size, usm_type, queue) < 0)
        return NULL;
    PyThreadState *gil = rt_release_gil();
    rt_block *block = rt_pool_take(queue, size, (int)usm_type);
    rt_restore_gil(gil);
    if (!block) {
        rt_fail(PyExc_MemoryError, "cannot allocate %lld bytes on %s: out of memory",
                (long long)size, queue->device->name);
        return NULL;
    }
    NRT_MemInfo *meminfo =
        manage((rt_allocation){queue, (int)usm_type, block, NULL, 0}, block->data, (size_t)size);
    if (!meminfo)
        give_back(queue->device, block);
    return meminfo;
}

NRT_MemInfo *numba_rt_meminfo_alloc(int64_t size, int64_t usm_type, numba_rt_queue *queue)
{
    if (!queue || !queue->closed)
        return rt_meminfo_allocate(size, usm_type, queue);
    rt_fail(rt_python.launch_error, "%s is closed", queue->label);
    return NULL;
}

numba_rt_event *numba_rt_acquire_meminfo_and_schedule_release(numba_rt_queue *queue,
                                                              NRT_MemInfo *const *meminfos,
                                                              int64_t meminfo_count,
                                                              numba_rt_event *const *dependencies,
                                                              int64_t dependency_count)
{
    const rt_command barrier = {
        .kind = RT_BARRIER,
        .memory = meminfos,
        .memory_count = (size_t)rt_max(meminfo_count, 0),
        .dependencies = dependencies,
        .dependency_count = (size_t)rt_max(dependency_count, 0),
    };
    numba_rt_event *done = NULL;
    if (!queue || (!meminfos && barrier.memory_count))
        rt_fail_null("acquire_meminfo_and_schedule_release", queue ? "array of meminfos" : "queue");
    else
        rt_submit(queue, &barrier, &done);
    return done;
}

static int encode_item(rt_fill *fill, bool dest_is_float, bool value_is_float, int64_t value)
{
    double real = (double)value;
    if (value_is_float)
        memcpy(&real, &value, sizeof real);

    if (dest_is_float && fill->itemsize == sizeof(float)) {
        float narrow = value_is_float ? (float)real : (float)value;
        memcpy(fill->item, &narrow, sizeof narrow);
    } else if (dest_is_float) {
        memcpy(fill->item, &real, sizeof real);
    } else {
        if (value_is_float && !(real >= -0x1p63 && real < 0x1p64))
            return rt_fail(PyExc_ValueError, "cannot fill integers with %g", real);
        if (value_is_float)
            value = real < 0 ? (int64_t)real : (int64_t)(uint64_t)real;
        memcpy(fill->item, &value, fill->itemsize);
    }
    return 0;
}

NRT_MemInfo *numba_rt_meminfo_fill(NRT_MemInfo *meminfo, int64_t itemsize, int32_t dest_is_float,
                                   int32_t value_is_float, int64_t value, numba_rt_queue *queue)
{
    if (!meminfo || !queue) {
        rt_fail_null("meminfo_fill", meminfo ? "queue" : "meminfo");
        return NULL;
    }
    const numba_rt_queue *home = rt_meminfo_queue(meminfo);
    if (!home || home->device != queue->device || home->context != queue->context) {
        rt_fail(rt_python.launch_error, "meminfo_fill: the memory was not allocated on %s",
                queue->device->name);
        return NULL;
    }
    bool known =
        itemsize == 4 || itemsize == 8 || (!dest_is_float && (itemsize == 1 || itemsize == 2));
    if (!known || meminfo->size % (size_t)itemsize) {
        rt_fail(PyExc_ValueError, "meminfo_fill: cannot fill %zu bytes with %s of %lld bytes",
                meminfo->size, dest_is_float ? "floats" : "integers", (long long)itemsize);
        return NULL;
    }
    rt_any_arraystruct whole;
    int64_t count = (int64_t)meminfo->size / itemsize;
    whole.array = (numba_rt_arraystruct){meminfo, NULL, count, itemsize, meminfo->data};
    whole.array.shape_and_strides[0] = count;
    whole.array.shape_and_strides[1] = itemsize;
    rt_fill fill = {.itemsize = (size_t)itemsize};
    if (encode_item(&fill, dest_is_float, value_is_float, value) < 0 ||
        (queue != home && !rt_recorder && numba_rt_queue_wait(queue) < 0) ||
        numba_rt_array_fill(&whole.array, 1, fill.item) < 0)
        return NULL;
    return meminfo;
}
