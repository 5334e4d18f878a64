/* Launches, copies and fills as the commands of a SYCL driver. */
#include "backends/sycl/commands.h"

#include "core/copy_plan.h"
#include "core/interpreter.h"
#include "core/parameter_types.h"
#include "backends/gpu/strided_copy.h"
#include "backends/gpu/tiling.h"
#include "backends/sycl/dpctl_api.h"

enum {
    FILL_SEED = 16 << 10,       /* bytes filled by the driver; copies do the rest */
    MAX_LAUNCH_ITEMS = 1 << 30, /* the driver takes fewer than 2^31 at a time */
};

/* A command as a sequence of the driver's commands, each behind the one before. */
typedef struct {
    numba_rt_event *event;
    void *queue;
    void **behind;
    size_t behind_count;
} chain;

static bool append(chain *self, void *part)
{
    if (!part)
        return false;
    numba_rt_event *event = self->event;
    if (event->native_start)
        rt_dpctl.Event_Delete(event->native);
    else
        event->native_start = event->native;
    event->native = part;
    self->behind = &event->native;
    self->behind_count = 1;
    return true;
}

static void *barrier(const chain *self)
{
    return rt_dpctl.Queue_SubmitBarrierForEvents(self->queue, self->behind, self->behind_count);
}

/* Copies and fills */

static bool copy_apart(chain *self, char *to, const char *from, size_t size)
{
    return append(self, rt_dpctl.Queue_MemcpyWithEvents(self->queue, to, from, size, self->behind,
                                                        self->behind_count));
}

static void *fill_seed(void *queue, const numba_rt_fill *fill, size_t size)
{
    uint64_t item[2];
    memcpy(item, fill->item, sizeof item);
    switch (fill->itemsize) {
    case 2:
        return rt_dpctl.Queue_Fill16(queue, fill->destination, (uint16_t)item[0], size / 2);
    case 4:
        return rt_dpctl.Queue_Fill32(queue, fill->destination, (uint32_t)item[0], size / 4);
    case 8:
        return rt_dpctl.Queue_Fill64(queue, fill->destination, item[0], size / 8);
    default:
        return rt_dpctl.Queue_Fill128(queue, fill->destination, item, size / 16);
    }
}

/* The driver's wide fills are some thirty times slower than its copies. */
static bool fill_by_doubling(chain *self, const numba_rt_fill *fill)
{
    if (self->behind_count && !append(self, barrier(self))) /* fills take no dependencies */
        return false;
    if (rt_is_one_byte_repeated(fill))
        return append(
            self, rt_dpctl.Queue_Memset(self->queue, fill->destination, fill->item[0], fill->size));

    int64_t size = (int64_t)fill->size, filled = rt_min(size, FILL_SEED);
    bool ok = append(self, fill_seed(self->queue, fill, (size_t)filled));
    for (; ok && filled < size; filled *= 2)
        ok = copy_apart(self, fill->destination + filled, fill->destination,
                        (size_t)rt_min(filled, size - filled));
    return ok;
}

/* Launches */

typedef struct {
    void *args[NUMBA_RT_MAX_ARGS + 6];
    int32_t types[NUMBA_RT_MAX_ARGS + 6];
    size_t count;
    union {
        numba_rt_local_accessor local; /* which is dpctl's MDLocalAccessor */
        float narrowed;
    } storage[NUMBA_RT_MAX_ARGS];
} argument_list;

static void add_argument(argument_list *list, int32_t type, const void *value)
{
    list->types[list->count] = type;
    list->args[list->count++] =
        type == NUMBA_RT_ARG_POINTER ? *(void *const *)value : (void *)value;
}

static void add_callers_argument(argument_list *list, const numba_rt_launch *launch, int64_t i)
{
    const numba_rt_kernel *kernel = launch->kernel;
    if (launch->types[i] == NUMBA_RT_ARG_LOCAL) {
        int64_t words = rt_divide_up((int64_t)launch->values[i], sizeof(uint64_t));
        list->storage[i].local = (numba_rt_local_accessor){1, NUMBA_RT_ARG_UINT64, {words, 1, 1}};
        add_argument(list, NUMBA_RT_ARG_LOCAL, &list->storage[i]);
    } else if (launch->types[i] == NUMBA_RT_ARG_FLOAT64 && rt_narrows_float64(kernel)) {
        double value;
        memcpy(&value, &launch->values[i], sizeof value);
        list->storage[i].narrowed = (float)value;
        add_argument(list, NUMBA_RT_ARG_FLOAT32, &list->storage[i]);
    } else {
        add_argument(list, launch->types[i], &launch->values[i]);
    }
}

static bool launch_tiles(chain *self, const numba_rt_launch *launch, argument_list *list)
{
    const rt_sycl_kernel *kernel = launch->kernel->native;
    rt_tiling tiling;
    rt_tiling_start(
        &tiling, launch,
        (rt_kernel_limits){MAX_LAUNCH_ITEMS, kernel->max_group_size, kernel->item_cost});
    for (int64_t i = 0; i < launch->space.ndim; i++) {
        add_argument(list, NUMBA_RT_ARG_INT64, &tiling.offset[i]);
        add_argument(list, NUMBA_RT_ARG_INT64, &tiling.global[i]);
    }
    do {
        size_t extents[3];
        rt_tile_extents(&tiling, extents);
        if (!append(self, rt_dpctl.Queue_SubmitNDRange(
                              kernel->handle, self->queue, list->args, list->types, list->count,
                              extents, (const size_t *)tiling.local, (size_t)launch->space.ndim,
                              self->behind, self->behind_count)))
            return false;
    } while (rt_next_tile(&tiling));
    return true;
}

static bool launch_kernel(chain *self, const numba_rt_launch *launch)
{
    argument_list list;
    list.count = 0;
    for (int64_t i = 0; i < launch->count; i++)
        add_callers_argument(&list, launch, i);
    if (launch->kernel->ndim)
        return launch_tiles(self, launch, &list);

    void *kernel = ((const rt_sycl_kernel *)launch->kernel->native)->handle;
    const size_t *global = (const size_t *)launch->space.global;
    const size_t *local = (const size_t *)launch->space.local;
    size_t ndim = (size_t)launch->space.ndim;
    if (local[0])
        return append(self, rt_dpctl.Queue_SubmitNDRange(kernel, self->queue, list.args, list.types,
                                                         list.count, global, local, ndim,
                                                         self->behind, self->behind_count));
    return append(self,
                  rt_dpctl.Queue_SubmitRange(kernel, self->queue, list.args, list.types, list.count,
                                             global, ndim, self->behind, self->behind_count));
}

/* Fills that are larger than the caches */

enum { LARGE_FILL = 32 << 20, FILL_PAGE = 4096, FILL_ALIGNMENT = 64 };

int rt_sycl_prepare_fill(numba_rt_queue *queue, numba_rt_fill *fill)
{
    return fill->size < LARGE_FILL ? 0 : rt_python.fill_kernel(queue, "fill_pages", &fill->kernel);
}

/* The kernel is that of numba_rt/backends/sycl/intel_cpu/fill.py. The driver fills the ragged ends.
 */
static bool fill_with_kernel(chain *self, const numba_rt_fill *fill)
{
    numba_rt_fill head = *fill, tail = *fill;
    head.size = -(uintptr_t)fill->destination % FILL_ALIGNMENT;
    tail.size = (fill->size - head.size) % FILL_PAGE;
    tail.destination += fill->size - tail.size;

    uint64_t values[3] = {(uintptr_t)fill->destination + head.size};
    for (size_t i = 0; i < sizeof fill->item; i += fill->itemsize)
        memcpy((char *)&values[1] + i, fill->item, fill->itemsize);
    const int32_t types[] = {NUMBA_RT_ARG_POINTER, NUMBA_RT_ARG_UINT64, NUMBA_RT_ARG_UINT64};
    const numba_rt_index_space pages = {1, {(int64_t)((fill->size - head.size) / FILL_PAGE)}, {1}};
    return launch_kernel(self, &(numba_rt_launch){fill->kernel, pages, 3, types, values}) &&
           (!head.size || fill_by_doubling(self, &head)) &&
           (!tail.size || fill_by_doubling(self, &tail));
}

/* Copy engines */

static bool copy_row(void *parts, const numba_rt_plan *plan, char *to, const char *from)
{
    return copy_apart(parts, to, from,
                      (size_t)(plan->copy.axes[plan->loops].extent * plan->copy.unit));
}

static bool copy_with_kernel(void *parts, const numba_rt_plan *plan, char *to, const char *from)
{
    rt_copy_launch copy;
    rt_copy_as_launch(&copy, plan, to, from);
    return launch_kernel(parts, &copy.launch);
}

/* A call of the driver's memcpy costs as much as moving some hundred kilobytes. */
const numba_rt_engine rt_sycl_engines[] = {
    {"memcpy", 1 << 1, .contiguous_rows = true, .worthwhile = 1 << 20, .primitive = copy_row},
    {"kernel", 1 << RT_COPY_KERNEL_RANK, .is_kernel = true, .primitive = copy_with_kernel},
    {0},
};

/* Order on the queue */

static bool submit_command(chain *self, const numba_rt_command *command)
{
    switch (command->kind) {
    case NUMBA_RT_LAUNCH:
        return launch_kernel(self, &command->launch);
    case NUMBA_RT_COPY:
        return rt_plan_run(command->plan, self, 0, command->plan->calls);
    case NUMBA_RT_FILL:
        return (command->fill.kernel ? fill_with_kernel : fill_by_doubling)(self, &command->fill);
    default:
        return append(self, barrier(self));
    }
}

/* Barriers on both sides put a command in order with ours and with those that others
 * submit, where the queue is out of order, as dpnp's is, or the command runs on its twin. */
static bool submit_between_barriers(chain *self, const numba_rt_command *command, void *on)
{
    void *queue = self->queue, *before = barrier(self);
    if (!before)
        return false;
    *self = (chain){self->event, on, &before, 1};
    bool ok = submit_command(self, command);
    rt_dpctl.Event_Delete(before);
    if (ok && !self->event->awaited) {
        self->queue = queue;
        void *after = barrier(self);
        if ((ok = after))
            rt_dpctl.Event_Delete(after);
    }
    return ok;
}

/* Only a queue that was made for it tells the times of its commands. */
static void *queue_to_run_on(const numba_rt_event *event)
{
    numba_rt_queue *queue = event->queue;
    if (!event->timed || queue->profiling)
        return queue->native;
    if (!queue->timing_native)
        queue->timing_native =
            rt_dpctl.Queue_Create(queue->context->native, queue->device->native, NULL,
                                  DPCTL_QUEUE_PROFILING | DPCTL_QUEUE_IN_ORDER);
    return queue->timing_native;
}

bool rt_sycl_submit(const numba_rt_command *command, numba_rt_event *event, void **behind,
                    size_t count)
{
    chain parts = {event, event->queue->native, behind, count};
    void *on = queue_to_run_on(event);
    if (!on)
        return false;
    if (command->kind == NUMBA_RT_BARRIER || (on == parts.queue && rt_dpctl.Queue_IsInOrder(on)))
        return submit_command(&parts, command);
    if (!command->follows)
        return submit_between_barriers(&parts, command, on);
    parts = (chain){event, on, &command->follows->native, 1};
    return submit_command(&parts, command);
}
