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

/* Each work-item of a group has a stack of its own. At a barrier it lets the next one run. */

enum { STACK_SIZE = 512 << 10 }; /* well above numba_rt's limit on private arrays */

typedef struct {
    work_item item;
    const descriptor *kernel;
    const uint64_t *arguments;
    ucontext_t context;
    bool has_returned;
} fiber;

static _Thread_local ucontext_t scheduler;
static _Thread_local fiber *running;

static void barrier(void) { swapcontext(&running->context, &scheduler); }

static void run_fiber(void)
{
    running->kernel->run(running->arguments, &running->item);
    running->has_returned = true;
}

static void start_fiber(fiber *each, char *stack)
{
    each->has_returned = false;
    getcontext(&each->context);
    each->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    each->context.uc_link = &scheduler;
    makecontext(&each->context, run_fiber, 0);
}

static void run_group(fiber *fibers, int64_t count)
{
    for (bool is_unfinished = true; is_unfinished;) {
        is_unfinished = false;
        for (running = fibers; running < fibers + count; running++)
            if (!running->has_returned) {
                swapcontext(&scheduler, &running->context);
                is_unfinished |= !running->has_returned;
            }
    }
}

static int64_t product(const int64_t extents[3]) { return extents[0] * extents[1] * extents[2]; }

static void unravel(int64_t position, const int64_t extents[3], int64_t index[3])
{
    for (int d = 2; d >= 0; position /= extents[d--])
        index[d] = position % extents[d];
}

static void place(work_item *item, int64_t group, int64_t member)
{
    unravel(group, item->group_count, item->group_id);
    unravel(member, item->local_size, item->local_id);
    for (int d = 0; d < 3; d++)
        item->global_id[d] = item->group_id[d] * item->local_size[d] + item->local_id[d];
}

static int launch_groups(const numba_rt_launch *launch, work_item item)
{
    size_t size = (size_t)product(item.local_size);
    fiber *fibers = malloc(size * sizeof *fibers);
    char *stacks = malloc(size * STACK_SIZE);
    char *local =
        aligned_alloc(NUMBA_RT_LOCAL_ALIGNMENT, launch->kernel->device->local_memory_size);
    bool has_room = fibers && stacks && local;

    /* A local array's value is its size, and the kernel wants its address. */
    uint64_t arguments[NUMBA_RT_MAX_ARGS], used = 0, padding = NUMBA_RT_LOCAL_ALIGNMENT - 1;
    for (int64_t i = 0; i < launch->count; i++) {
        bool is_local = launch->types[i] == NUMBA_RT_ARG_LOCAL;
        arguments[i] = is_local ? (uintptr_t)local + used : launch->values[i];
        used += is_local ? (launch->values[i] + padding) & ~padding : 0;
    }
    for (int64_t group = 0; has_room && group < product(item.group_count); group++) {
        for (size_t i = 0; i < size; i++) {
            place(&item, group, (int64_t)i);
            fibers[i] = (fiber){item, launch->kernel->native, arguments, .has_returned = false};
            start_fiber(&fibers[i], stacks + i * STACK_SIZE);
        }
        run_group(fibers, (int64_t)size);
    }
    free(fibers);
    free(stacks);
    free(local);
    return has_room ? 0 : runtime->fail(NUMBA_RT_MEMORY_ERROR, "no room for a work-group");
}

static int launch_kernel(const numba_rt_launch *launch)
{
    const descriptor *kernel = launch->kernel->native;
    if (runtime->check_types(launch, kernel->types))
        return -1;
    bool is_grouped = launch->space.local[0];
    work_item item = {.barrier = barrier};
    for (int d = 0; d < 3; d++) {
        item.global_size[d] = launch->space.global[d];
        item.local_size[d] = is_grouped ? launch->space.local[d] : 1;
        item.group_count[d] = item.global_size[d] / item.local_size[d];
    }
    if (is_grouped)
        return launch_groups(launch, item);
    for (int64_t i = 0; i < product(item.global_size); i++) {
        place(&item, i, 0);
        kernel->run(launch->values, &item);
    }
    return 0;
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
