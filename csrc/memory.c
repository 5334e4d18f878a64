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

typedef struct {
    numba_rt_queue *queue;
    PyObject *owner; /* NULL where the memory is ours to free */
} allocation;

static void keep(void *data) { (void)data; }

int rt_memory_init(void *nrt_api)
{
    nrt = nrt_api;
    NRT_MemInfo *probe = rt_meminfo_new(&nrt, keep);
    if (!probe)
        return -1;
    bool matches = probe->references == 1 && (uintptr_t)probe->info == (uintptr_t)keep &&
                   probe->data == &nrt && probe->size == 0;
    nrt->release(probe);
    if (!matches)
        return rt_fail(PyExc_ImportError, "numba_rt does not know this numba's MemInfo");
    return 0;
}

NRT_MemInfo *rt_meminfo_new(void *data, void (*destructor)(void *data))
{
    NRT_MemInfo *meminfo = nrt->manage_memory(data, destructor);
    if (!meminfo)
        rt_fail_no_memory();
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

static void deallocate(numba_rt_queue *queue, void *data)
{
    PyThreadState *gil = rt_release_gil();
    queue->device->backend->deallocate(queue, data);
    rt_restore_gil(gil);
}

static void destroy_allocation(void *data, size_t size, void *info)
{
    (void)size;
    allocation *self = info;
    if (self->owner) {
        PyGILState_STATE gil = PyGILState_Ensure();
        Py_DECREF(self->owner);
        PyGILState_Release(gil);
    } else {
        deallocate(self->queue, data);
    }
    numba_rt_queue_release(self->queue);
    free(self);
}

static NRT_MemInfo *manage(numba_rt_queue *queue, void *data, size_t size, PyObject *owner)
{
    allocation *self = malloc(sizeof *self);
    NRT_MemInfo *meminfo = self ? rt_meminfo_new(data, keep) : NULL;
    if (!meminfo) {
        free(self);
        rt_fail_no_memory();
        return NULL;
    }
    *self = (allocation){queue, owner};
    if (queue)
        rt_queue_retain(queue);
    /* numba's table offers no destructor with state, and records no size. */
    meminfo->destructor = destroy_allocation;
    meminfo->info = self;
    meminfo->size = size;
    return meminfo;
}

NRT_MemInfo *rt_meminfo_borrow(numba_rt_queue *queue, void *data, size_t size, PyObject *owner)
{
    NRT_MemInfo *meminfo = manage(queue, data, size, owner);
    if (meminfo)
        Py_INCREF(owner);
    return meminfo;
}

numba_rt_queue *rt_meminfo_queue(const NRT_MemInfo *meminfo)
{
    if (!meminfo || meminfo->destructor != destroy_allocation)
        return NULL;
    return ((const allocation *)meminfo->info)->queue;
}

NRT_MemInfo *numba_rt_meminfo_alloc(int64_t size, int64_t usm_type, numba_rt_queue *queue)
{
    const numba_rt_device *device = queue->device;
    if (usm_type < NUMBA_RT_USM_DEVICE || usm_type > NUMBA_RT_USM_HOST) {
        rt_fail(PyExc_ValueError, "usm_type must be 1 (device), 2 (shared) or 3 (host), not %lld",
                (long long)usm_type);
        return NULL;
    }
    if (size < 0 || size > device->max_allocation) {
        rt_fail(PyExc_MemoryError,
                "cannot allocate %lld bytes on %s: one allocation holds 0 to %lld bytes",
                (long long)size, device->name, (long long)device->max_allocation);
        return NULL;
    }

    PyThreadState *gil = rt_release_gil();
    rt_queues_retire(); /* finished commands may hold the last reference to a block */
    /* Drivers refuse zero bytes, and an empty array still needs an address. */
    void *data = device->backend->allocate(queue, (size_t)rt_max(size, 1), (int)usm_type);
    rt_restore_gil(gil);
    if (!data) {
        rt_fail(PyExc_MemoryError, "cannot allocate %lld bytes on %s: out of memory",
                (long long)size, device->name);
        return NULL;
    }
    NRT_MemInfo *meminfo = manage(queue, data, (size_t)size, NULL);
    if (!meminfo)
        deallocate(queue, data);
    return meminfo;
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
    rt_command command = {
        .kind = RT_FILL,
        .fill = {meminfo->data, meminfo->size, (size_t)itemsize, {0}},
        .memory = &meminfo,
        .memory_count = 1,
    };
    if (encode_item(&command.fill, dest_is_float, value_is_float, value) < 0 ||
        rt_submit(queue, &command, NULL) < 0)
        return NULL;
    return meminfo;
}
