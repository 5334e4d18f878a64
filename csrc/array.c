/* What the host does with an array's elements, wherever they are. */
#include "runtime.h"

int64_t numba_rt_array_size(const int64_t *shape, int64_t ndim, int64_t itemsize,
                            NRT_MemInfo *meminfo)
{
    int64_t size = itemsize;
    bool is_empty = false;
    for (int64_t i = 0; i < ndim; i++) {
        if (shape[i] < 0)
            return rt_fail(PyExc_ValueError, "a shape cannot have the negative extent %lld",
                           (long long)shape[i]);
        is_empty |= !shape[i];
        /* An empty array has strides too. */
        if (__builtin_mul_overflow(size, rt_max(shape[i], 1), &size))
            return rt_fail(PyExc_MemoryError, "the size of an array of this shape overflows");
    }
    size = is_empty ? 0 : size;
    if (meminfo && (size_t)size > meminfo->size)
        return rt_fail(PyExc_ValueError, "an array of %lld bytes does not fit a meminfo of %zu",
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

static int fill(NRT_MemInfo *meminfo, void *data, int64_t size, const void *item, int64_t itemsize)
{
    numba_rt_queue *queue = rt_meminfo_home(meminfo);
    rt_command command = {.kind = RT_FILL,
                          .fill = {data, (size_t)size, (size_t)itemsize, {0}, NULL},
                          .memory = &meminfo,
                          .memory_count = 1};
    memcpy(command.fill.item, item, (size_t)itemsize);
    const rt_backend *backend = queue ? queue->device->backend : NULL;
    if (!backend || (backend->prepare_fill && backend->prepare_fill(queue, &command.fill) < 0))
        return -1;
    return rt_submit(queue, &command, NULL);
}

/* The shortest pattern that a fill can repeat, or zero. Drivers want it aligned. */
static int64_t fill_pattern(const char *item, int64_t itemsize, const void *data)
{
    for (int64_t size = 1; size <= rt_min(itemsize, 16); size *= 2)
        if (itemsize % size == 0 && !memcmp(item, item + size, (size_t)(itemsize - size)))
            return (uintptr_t)data % (uintptr_t)size ? 0 : size;
    return 0;
}

/* The lowest address of an array that has no gaps in some order of its axes, or NULL. */
static char *dense_start(const numba_rt_arraystruct *array, int64_t ndim)
{
    /* A copy with the same strides on both sides is one row if they are dense. */
    rt_copy copy;
    copy.to = array->data;
    copy.from = copy.to + 1;
    copy.unit = array->itemsize;
    copy.ndim = ndim;
    for (int64_t i = 0; i < ndim; i++) {
        int64_t stride = array->shape_and_strides[ndim + i];
        copy.axes[i] = (rt_axis){array->shape_and_strides[i], stride, stride};
    }
    rt_copy_simplify(&copy);
    return !copy.ndim || (copy.ndim == 1 && copy.axes[0].to == copy.unit) ? copy.to : NULL;
}

int32_t numba_rt_array_fill(const numba_rt_arraystruct *array, int64_t ndim, const void *item)
{
    if (rt_recorder)
        return rt_record_fill(array, ndim, item);
    char *start = ndim <= RT_MAX_RANK ? dense_start(array, ndim) : NULL;
    int64_t pattern = start ? fill_pattern(item, array->itemsize, start) : 0;
    if (pattern)
        return fill(array->meminfo, start, array->nitems * array->itemsize, item, pattern);

    numba_rt_queue *host = rt_numpy_queue();
    NRT_MemInfo *kept =
        host ? numba_rt_meminfo_alloc(array->itemsize, NUMBA_RT_USM_HOST, host) : NULL;
    if (!kept)
        return -1;
    memcpy(kept->data, item, (size_t)array->itemsize);
    const numba_rt_arraystruct source = {kept, NULL, 1, array->itemsize, kept->data};
    int status = numba_rt_transfer(array, ndim, &source, 0, NULL, 0, NULL);
    rt_meminfo_release(kept);
    return status;
}

/* 1 once the host may touch the memory itself, 0 if it never may, and -1 for a failure. */
static int settle(NRT_MemInfo *meminfo)
{
    numba_rt_queue *queue = rt_meminfo_home(meminfo);
    if (!queue)
        return -1;
    if (numba_rt_array_usm_type(meminfo) == NUMBA_RT_USM_DEVICE &&
        !queue->device->host_reads_device_memory)
        return 0;
    if (!queue->pending && !queue->unsettled && !queue->fault)
        return 1;
    if (numba_rt_queue_wait(queue) < 0)
        return -1;
    queue->unsettled = false;
    return 1;
}

int32_t numba_rt_array_load(NRT_MemInfo *meminfo, const void *element, void *item, int64_t itemsize)
{
    int direct = rt_recorder ? rt_refuse_to_record("reading an element") : settle(meminfo);
    if (direct <= 0)
        return direct ? -1 : rt_copy_now(meminfo, item, element, itemsize);
    memcpy(item, element, (size_t)itemsize);
    return 0;
}

int32_t numba_rt_array_store(NRT_MemInfo *meminfo, void *element, const void *item,
                             int64_t itemsize)
{
    int direct = rt_recorder ? 0 : settle(meminfo);
    const numba_rt_arraystruct single = {meminfo, NULL, 1, itemsize, element};
    if (direct <= 0)
        return direct ? -1 : numba_rt_array_fill(&single, 0, item);
    memcpy(element, item, (size_t)itemsize);
    return 0;
}
