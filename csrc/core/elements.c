/* What the host does with an array's elements, wherever they are. */
#include "core/objects.h"

#include "core/allocation.h"
#include "core/capture.h"
#include "core/copy_plan.h"
#include "core/error.h"
#include "core/interpreter.h"
#include "core/meminfo.h"
#include "core/queue.h"
#include "core/submit.h"
#include "core/tensors.h"
#include "core/transfer.h"

static int fill(NRT_MemInfo *meminfo, void *data, int64_t size, const void *item, int64_t itemsize)
{
    numba_rt_queue *queue = rt_meminfo_home(meminfo);
    numba_rt_command command = {.kind = NUMBA_RT_FILL,
                                .fill = {data, (size_t)size, (size_t)itemsize, {0}, NULL},
                                .memory = &meminfo,
                                .memory_count = 1};
    memcpy(command.fill.item, item, (size_t)itemsize);
    const numba_rt_backend *backend = queue ? queue->device->backend : NULL;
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
    numba_rt_copy copy;
    copy.to = array->data;
    copy.from = copy.to + 1;
    copy.unit = array->itemsize;
    copy.ndim = ndim;
    for (int64_t i = 0; i < ndim; i++) {
        int64_t stride = array->shape_and_strides[ndim + i];
        copy.axes[i] = (numba_rt_axis){array->shape_and_strides[i], stride, stride};
    }
    rt_copy_simplify(&copy);
    return !copy.ndim || (copy.ndim == 1 && copy.axes[0].to == copy.unit) ? copy.to : NULL;
}

int32_t numba_rt_array_fill(const numba_rt_arraystruct *array, int64_t ndim, const void *item)
{
    if (rt_active_capture)
        return rt_python.capture_fill(array, ndim, item);
    char *start = ndim <= NUMBA_RT_MAX_RANK ? dense_start(array, ndim) : NULL;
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
    /* Nothing tells us when another library submits to a queue that it shares. */
    if (!queue->pending && !queue->unsettled && !queue->shared && !queue->fault && !queue->notices)
        return 1;
    if (numba_rt_queue_wait(queue) < 0)
        return -1;
    queue->unsettled = false;
    return 1;
}

int32_t numba_rt_array_load(NRT_MemInfo *meminfo, const void *element, void *item, int64_t itemsize)
{
    int direct = rt_active_capture ? rt_refuse_to_capture("reading an element") : settle(meminfo);
    if (direct <= 0)
        return direct ? -1 : rt_copy_now(meminfo, item, element, itemsize);
    memcpy(item, element, (size_t)itemsize);
    return 0;
}

int32_t numba_rt_array_store(NRT_MemInfo *meminfo, void *element, const void *item,
                             int64_t itemsize)
{
    int direct = rt_active_capture ? 0 : settle(meminfo);
    const numba_rt_arraystruct single = {meminfo, NULL, 1, itemsize, element};
    if (direct <= 0)
        return direct ? -1 : numba_rt_array_fill(&single, 0, item);
    if (rt_tell_tensor(meminfo, true) < 0)
        return -1;
    memcpy(element, item, (size_t)itemsize);
    return 0;
}

static int encode_item(numba_rt_fill *fill, bool dest_is_float, bool value_is_float, int64_t value)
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
            return rt_fail(NUMBA_RT_VALUE_ERROR, "cannot fill integers with %g", real);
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
        rt_fail(NUMBA_RT_LAUNCH_ERROR, "meminfo_fill: the memory was not allocated on %s",
                queue->device->name);
        return NULL;
    }
    bool known =
        itemsize == 4 || itemsize == 8 || (!dest_is_float && (itemsize == 1 || itemsize == 2));
    if (!known || meminfo->size % (size_t)itemsize) {
        rt_fail(NUMBA_RT_VALUE_ERROR, "meminfo_fill: cannot fill %zu bytes with %s of %lld bytes",
                meminfo->size, dest_is_float ? "floats" : "integers", (long long)itemsize);
        return NULL;
    }
    rt_any_arraystruct whole;
    int64_t count = (int64_t)meminfo->size / itemsize;
    whole.array = (numba_rt_arraystruct){meminfo, NULL, count, itemsize, meminfo->data};
    whole.array.shape_and_strides[0] = count;
    whole.array.shape_and_strides[1] = itemsize;
    numba_rt_fill fill = {.itemsize = (size_t)itemsize};
    if (encode_item(&fill, dest_is_float, value_is_float, value) < 0 ||
        (queue != home && !rt_active_capture && numba_rt_queue_wait(queue) < 0) ||
        numba_rt_array_fill(&whole.array, 1, fill.item) < 0)
        return NULL;
    return meminfo;
}
