/* A device that runs each command at once, on the calling thread, in ordinary memory. */
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "numba_rt_backend.h"

static const numba_rt_services *runtime;

static void attach(const numba_rt_services *services) { runtime = services; }

/* Memory */

static void *allocate(numba_rt_queue *queue, size_t size, int usm_type)
{
    void *data;
    return posix_memalign(&data, 64, size) ? NULL : data;
}

static void deallocate(numba_rt_context *context, void *data) { free(data); }

/* The runtime turns a copy of any rank into calls of this, for one axis each. */
static bool copy_axis(void *context, const numba_rt_plan *plan, char *to, const char *from)
{
    const numba_rt_axis *axis = &plan->copy.axes[plan->loops];
    for (int64_t i = 0; i < axis->extent; i++)
        memcpy(to + i * axis->to, from + i * axis->from, (size_t)plan->copy.unit);
    return true;
}

static const numba_rt_engine engines[] = {
    {.name = "scalar loop", .ranks = 1 << 1, .primitive = copy_axis},
    {0},
};

/* Kernels. lowering.py makes the other side of these two structs. */

typedef struct {
    int64_t global_id[3], local_id[3], group_id[3];
    int64_t global_size[3], local_size[3], group_count[3];
    void (*barrier)(void);
} work_item;

typedef struct {
    void (*run)(const uint64_t *arguments, const work_item *item);
    int64_t parameter_count;
    bool has_barriers;
    uint8_t types[];
} descriptor;

static int build(numba_rt_kernel *kernel, const numba_rt_kernel *sibling)
{
    descriptor *loaded = runtime->load_code(kernel);
    if (!loaded)
        return -1;
    kernel->native = loaded;
    kernel->parameter_count = loaded->parameter_count;
    return 0;
}

static void destroy(numba_rt_kernel *kernel) { runtime->unload_code(kernel); }

/* Moves to the next index in row-major order. After the last it gives false, and zeros again. */
static bool advance(int64_t index[3], const int64_t extents[3])
{
    for (int d = 2; d >= 0; index[d--] = 0)
        if (++index[d] < extents[d])
            return true;
    return false;
}

static const work_item *with_global_id(work_item *item)
{
    for (int d = 0; d < 3; d++)
        item->global_id[d] = item->group_id[d] * item->local_size[d] + item->local_id[d];
    return item;
}

/* In a kernel with barriers, each work-item of a group has a stack of its own. At a barrier it lets
 * the next one run. */

enum { STACK_SIZE = 512 << 10 }; /* well above numba_rt's limit on private arrays */

typedef struct {
    work_item item;
    const descriptor *kernel;
    const uint64_t *arguments;
    bool has_returned;
    ucontext_t context;
    char stack[STACK_SIZE];
} fiber;

static _Thread_local ucontext_t scheduler;
static _Thread_local fiber *running;

static void barrier(void) { swapcontext(&running->context, &scheduler); }

static void run_fiber(void)
{
    running->kernel->run(running->arguments, &running->item);
    running->has_returned = true;
}

static void start_fiber(fiber *each, const descriptor *kernel, const uint64_t *arguments,
                        const work_item *item)
{
    each->item = *item;
    each->kernel = kernel;
    each->arguments = arguments;
    each->has_returned = false;
    getcontext(&each->context);
    each->context.uc_stack = (stack_t){.ss_sp = each->stack, .ss_size = STACK_SIZE};
    each->context.uc_link = &scheduler;
    makecontext(&each->context, run_fiber, 0);
}

static void finish_fibers(fiber *first, const fiber *end)
{
    for (bool is_unfinished = true; is_unfinished;) {
        is_unfinished = false;
        for (running = first; running < end; running++)
            if (!running->has_returned) {
                swapcontext(&scheduler, &running->context);
                is_unfinished |= !running->has_returned;
            }
    }
}

static void run_group(const descriptor *kernel, const uint64_t *arguments, work_item *item,
                      fiber *fibers)
{
    fiber *end = fibers;
    do {
        if (kernel->has_barriers)
            start_fiber(end++, kernel, arguments, with_global_id(item));
        else
            kernel->run(arguments, with_global_id(item));
    } while (advance(item->local_id, item->local_size));
    if (kernel->has_barriers)
        finish_fibers(fibers, end);
}

/* A local array's value in a launch is its size, and the kernel wants its address. */
static void place_local_arrays(const numba_rt_launch *launch, char *local, uint64_t *arguments)
{
    uint64_t used = 0, padding = NUMBA_RT_LOCAL_ALIGNMENT - 1;
    for (int64_t i = 0; i < launch->count; i++) {
        bool is_local = launch->types[i] == NUMBA_RT_ARG_LOCAL;
        arguments[i] = is_local ? (uintptr_t)local + used : launch->values[i];
        used += is_local ? (launch->values[i] + padding) & ~padding : 0;
    }
}

static int launch_kernel(const numba_rt_launch *launch)
{
    const descriptor *kernel = launch->kernel->native;
    if (runtime->check_types(launch, kernel->types))
        return -1;
    work_item item = {.barrier = barrier};
    size_t group_size = 1;
    for (int d = 0; d < 3; d++) { /* a plain range runs as groups of one */
        item.global_size[d] = launch->space.global[d];
        item.local_size[d] = launch->space.local[0] ? launch->space.local[d] : 1;
        item.group_count[d] = item.global_size[d] / item.local_size[d];
        group_size *= (size_t)item.local_size[d];
    }
    size_t local_size = (size_t)launch->kernel->device->local_memory_size;
    char *local = aligned_alloc(NUMBA_RT_LOCAL_ALIGNMENT, local_size);
    fiber *fibers = malloc((kernel->has_barriers ? group_size : 1) * sizeof *fibers);
    bool has_room = local && fibers;
    if (has_room) {
        uint64_t arguments[NUMBA_RT_MAX_ARGS];
        place_local_arrays(launch, local, arguments);
        do
            run_group(kernel, arguments, &item, fibers);
        while (advance(item.group_id, item.group_count));
    }
    free(local);
    free(fibers);
    return has_room ? 0 : runtime->fail(NUMBA_RT_MEMORY_ERROR, "no room for a work-group");
}

/* Commands */

static int run_command(const numba_rt_command *command)
{
    const numba_rt_fill *fill = &command->fill;
    switch (command->kind) {
    case NUMBA_RT_LAUNCH:
        return launch_kernel(&command->launch);
    case NUMBA_RT_COPY:
        runtime->run_plan(command->plan, NULL, 0, command->plan->calls);
        break;
    case NUMBA_RT_FILL:
        for (size_t done = 0; done < fill->size; done += fill->itemsize)
            memcpy(fill->destination + done, fill->item, fill->itemsize);
        break;
    case NUMBA_RT_BARRIER:
        break;
    }
    return 0;
}

static int enqueue(const numba_rt_command *command, numba_rt_event *event)
{
    event->times[NUMBA_RT_TIME_SUBMIT] = runtime->nanoseconds();
    for (size_t i = 0; i < command->dependency_count; i++)
        runtime->block(command->dependencies[i]);
    event->times[NUMBA_RT_TIME_START] = runtime->nanoseconds();
    int status = run_command(command);
    event->times[NUMBA_RT_TIME_END] = runtime->nanoseconds();
    return status;
}

const numba_rt_backend scalar_backend = {
    .version = NUMBA_RT_BACKEND_VERSION,
    .attach = attach,
    .allocate = allocate,
    .deallocate = deallocate,
    .engines = engines,
    .build = build,
    .destroy = destroy,
    .enqueue = enqueue,
    .runs_inline = true,
};
