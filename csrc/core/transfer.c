/* Routes a copy between any two places: directly, or in legs through staging blocks. */
#include "core/transfer.h"

#include "core/allocation.h"
#include "core/capture.h"
#include "core/copy_plan.h"
#include "core/error.h"
#include "core/interpreter.h"
#include "core/meminfo.h"
#include "core/queue.h"
#include "core/submit.h"

typedef struct {
    NRT_MemInfo *to, *from;
    numba_rt_event *const *dependencies;
    size_t dependency_count;
    numba_rt_event **done;
} request;

static const char *shape_text(char (*text)[256], const numba_rt_arraystruct *array, int64_t ndim)
{
    size_t used = 1;
    strcpy(*text, "(");
    for (int64_t i = 0; i < ndim && used < sizeof *text - 32; i++)
        used += (size_t)sprintf(*text + used, i ? ", %lld" : "%lld",
                                (long long)array->shape_and_strides[i]);
    return strcat(*text, ndim == 1 ? ",)" : ")");
}

int rt_copy_describe(numba_rt_copy *copy, const numba_rt_arraystruct *dst, int64_t dst_ndim,
                     const numba_rt_arraystruct *src, int64_t src_ndim)
{
    if (dst_ndim > NUMBA_RT_MAX_RANK || dst->itemsize != src->itemsize)
        return rt_fail(NUMBA_RT_LAUNCH_ERROR,
                       "copy: it takes up to %d dimensions, and items of one size",
                       NUMBA_RT_MAX_RANK);
    copy->to = dst->data;
    copy->from = src->data;
    copy->unit = dst->itemsize;
    copy->ndim = dst_ndim;
    bool broadcasts = true;
    for (int64_t i = rt_min(dst_ndim - src_ndim, 0); i < dst_ndim; i++) {
        int64_t j = i - dst_ndim + src_ndim; /* shapes line up at their ends */
        int64_t wanted = i < 0 ? 1 : dst->shape_and_strides[i];
        int64_t given = j < 0 ? 1 : src->shape_and_strides[j];
        broadcasts &= given == wanted || given == 1;
        if (i >= 0)
            copy->axes[i] = (numba_rt_axis){wanted, dst->shape_and_strides[dst_ndim + i],
                                            given == 1 ? 0 : src->shape_and_strides[src_ndim + j]};
    }
    char to[256], from[256];
    if (!broadcasts)
        return rt_fail(NUMBA_RT_LAUNCH_ERROR,
                       "copy: src of shape %s does not broadcast to dst of shape %s",
                       shape_text(&from, src, src_ndim), shape_text(&to, dst, dst_ndim));
    rt_copy_simplify(copy);
    return 0;
}

static bool may_overlap(const numba_rt_copy *copy)
{
    intptr_t to_start = (intptr_t)copy->to, to_end = to_start + copy->unit;
    intptr_t from_start = (intptr_t)copy->from, from_end = from_start + copy->unit;
    for (int64_t i = 0; i < copy->ndim; i++) {
        const numba_rt_axis axis = copy->axes[i];
        to_end += (axis.extent - 1) * axis.to;
        *(axis.from < 0 ? &from_start : &from_end) += (axis.extent - 1) * axis.from;
    }
    return to_start < from_end && from_start < to_end;
}

static int build_copy_kernel(numba_rt_plan *plan, numba_rt_queue *queue)
{
    static numba_rt_program *_Atomic programs[4];
    numba_rt_program *_Atomic *program = &programs[__builtin_ctzll((uint64_t)plan->copy.unit)];
    if (!*program) {
        numba_rt_program *found = rt_python.copy_program((int)plan->copy.unit);
        if (!found)
            return -1;
        *program = found;
    }
    return (plan->kernel = numba_rt_program_kernel(*program, queue)) ? 0 : -1;
}

static int submit_plan(numba_rt_queue *queue, numba_rt_plan *plan, const request *self)
{
    if (plan->engine->is_kernel && build_copy_kernel(plan, queue) < 0)
        return -1;
    const numba_rt_command command = {
        .kind = NUMBA_RT_COPY,
        .plan = plan,
        .memory = (NRT_MemInfo *[]){self->to, self->from},
        .memory_count = 2,
        .dependencies = self->dependencies,
        .dependency_count = self->dependency_count,
    };
    return rt_submit(queue, &command, self->done);
}

static int route(const numba_rt_copy *copy, const request *self);

/* Packs the source, each of its units once, into a block on `queue`, and unpacks that. */
static int stage(const numba_rt_copy *copy, const request *self, numba_rt_queue *queue)
{
    numba_rt_copy pack = *copy, unpack = *copy;
    int64_t size = copy->unit;
    for (int64_t i = copy->ndim - 1; i >= 0; i--) {
        bool repeats = !copy->axes[i].from;
        pack.axes[i].extent = repeats ? 1 : copy->axes[i].extent;
        pack.axes[i].to = size;
        unpack.axes[i].from = repeats ? 0 : size;
        size *= pack.axes[i].extent;
    }
    NRT_MemInfo *block = rt_meminfo_allocate(size, NUMBA_RT_USM_DEVICE, queue);
    if (!block)
        return -1;
    unpack.from = pack.to = block->data;
    rt_copy_simplify(&pack);
    rt_copy_simplify(&unpack);

    /* The block's queue puts the two legs in order. */
    numba_rt_event *packed = NULL;
    int status = route(&pack, &(request){block, self->from, self->dependencies,
                                         self->dependency_count, self->done ? &packed : NULL});
    if (status == 0)
        status = route(&unpack, &(request){.to = self->to, .from = block, .done = self->done});
    numba_rt_event_release(packed);
    rt_meminfo_release(block);
    return status;
}

/* Whether `stage` would only repeat the source. */
static bool is_packed(const numba_rt_copy *copy)
{
    int64_t size = copy->unit;
    for (int64_t i = copy->ndim - 1; i >= 0; i--) {
        if (copy->axes[i].from && copy->axes[i].from != size)
            return false;
        size *= copy->axes[i].from ? copy->axes[i].extent : 1;
    }
    return true;
}

static int route(const numba_rt_copy *copy, const request *self)
{
    numba_rt_queue *host = rt_numpy_queue();
    if (!host)
        return -1;
    numba_rt_queue *to = rt_meminfo_home(self->to), *from = rt_meminfo_home(self->from);
    bool together = to->device == from->device && to->context == from->context;
    if (!together && to->device != host->device && from->device != host->device)
        return stage(copy, self, host);
    if (may_overlap(copy))
        return stage(copy, self, from);

    /* NumPy's memory goes along with a queue that the user chose. */
    numba_rt_queue *queue = to == host || (!together && to->device == host->device) ? from : to;
    numba_rt_plan plan;
    plan.copy = *copy;
    if (rt_plan_choose(&plan, queue->device->backend->engines,
                       together || queue->device->kernels_reach_host_memory))
        return submit_plan(queue, &plan, self);
    /* Each side handles its own strides, and only packed bytes cross between them. */
    return stage(copy, self, is_packed(copy) ? to : from);
}

static int capture(const numba_rt_arraystruct *dst, int64_t dst_ndim,
                   const numba_rt_arraystruct *src, int64_t src_ndim,
                   numba_rt_event *const *dependencies, int64_t dependency_count,
                   numba_rt_event **done)
{
    if (!done && !rt_meminfo_queue(dst->meminfo))
        return rt_refuse_to_capture("reading an array back");
    if (rt_capture_dependencies(dependencies, dependency_count) < 0 ||
        rt_python.capture_copy(dst, dst_ndim, src, src_ndim) < 0)
        return -1;
    return rt_capture_done(done);
}

int32_t numba_rt_transfer(const numba_rt_arraystruct *dst, int64_t dst_ndim,
                          const numba_rt_arraystruct *src, int64_t src_ndim,
                          numba_rt_event *const *dependencies, int64_t dependency_count,
                          numba_rt_event **done)
{
    numba_rt_copy copy;
    if (rt_copy_describe(&copy, dst, dst_ndim, src, src_ndim) < 0)
        return -1;
    if (rt_active_capture)
        return capture(dst, dst_ndim, src, src_ndim, dependencies, dependency_count, done);
    return route(&copy, &(request){dst->meminfo, src->meminfo, dependencies,
                                   (size_t)rt_max(dependency_count, 0), done});
}

int rt_copy_now(NRT_MemInfo *memory, void *to, const void *from, int64_t size)
{
    numba_rt_queue *queue = rt_meminfo_home(memory);
    if (!queue)
        return -1;
    numba_rt_plan plan = {.copy = {.to = to, .from = from, .unit = size}};
    rt_copy_simplify(&plan.copy);
    rt_plan_choose(&plan, queue->device->backend->engines, false); /* one row always suits */
    return submit_plan(queue, &plan, &(request){.to = memory, .from = memory});
}
