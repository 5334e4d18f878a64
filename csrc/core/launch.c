/* Checks a launch and turns it into a command. */
#include "core/launch.h"

#include "core/capture.h"
#include "core/checking.h"
#include "core/error.h"
#include "core/fault_buffer.h"
#include "core/interpreter.h"
#include "core/kept.h"
#include "core/parameter_types.h"
#include "core/pending.h"
#include "core/precondition.h"
#include "core/specialising.h"
#include "core/submit.h"

/* Linear work-item ids are promised to the compiler to lie below this. */
#define MAX_ITEMS (INT64_C(1) << 56)

static int read_extents(numba_rt_index_space *space, const int64_t *global, int64_t ndim)
{
    if (ndim < 1 || ndim > 3)
        return rt_fail(NUMBA_RT_LAUNCH_ERROR, "a range has 1 to 3 dimensions, not %lld",
                       (long long)ndim);
    *space = (numba_rt_index_space){.ndim = ndim, .global = {1, 1, 1}};
    int64_t items = 1;
    for (int64_t i = 0; i < ndim; i++) {
        space->global[i] = global[i];
        if (global[i] < 0)
            return rt_fail(NUMBA_RT_LAUNCH_ERROR, "a range cannot have the negative extent %lld",
                           (long long)global[i]);
        if (__builtin_mul_overflow(items, global[i], &items) || items >= MAX_ITEMS)
            return rt_fail(NUMBA_RT_LAUNCH_ERROR, "a range holds fewer than 2**56 work-items");
    }
    return 0;
}

static int read_group(numba_rt_index_space *space, const int64_t *local,
                      const numba_rt_device *device)
{
    int64_t size = 1;
    for (int64_t i = 0; i < 3; i++) {
        space->local[i] = i < space->ndim ? local[i] : 1;
        if (space->local[i] < 1 || space->global[i] % space->local[i])
            return rt_fail(NUMBA_RT_LAUNCH_ERROR,
                           "the local size %lld does not divide the global size %lld "
                           "in dimension %lld",
                           (long long)space->local[i], (long long)space->global[i], (long long)i);
        if (__builtin_mul_overflow(size, space->local[i], &size) || size > device->max_group_size)
            return rt_fail(NUMBA_RT_LAUNCH_ERROR,
                           "a work-group on %s holds at most %lld work-items", device->name,
                           (long long)device->max_group_size);
    }
    return 0;
}

typedef struct {
    int32_t types[NUMBA_RT_MAX_ARGS];
    uint64_t values[NUMBA_RT_MAX_ARGS];
    NRT_MemInfo *memory[NUMBA_RT_MAX_ARGS];
} launch_storage;

int64_t rt_local_size(const numba_rt_local_accessor *accessor)
{
    if (accessor->ndim < 1 || accessor->ndim > 3 || accessor->type < 0 ||
        accessor->type >= NUMBA_RT_ARG_POINTER)
        return INT64_MAX;
    int64_t size = rt_scalar_sizes[accessor->type];
    for (int64_t i = 0; i < accessor->ndim; i++)
        if (accessor->extents[i] < 1 || __builtin_mul_overflow(size, accessor->extents[i], &size))
            return INT64_MAX;
    return size;
}

/* A driver may crash when it is asked for too much. */
static int check_local_memory(const numba_rt_launch *launch)
{
    const numba_rt_device *device = launch->kernel->device;
    double total = 0; /* which cannot overflow */
    for (int64_t i = 0; i < launch->count; i++)
        if (launch->types[i] == NUMBA_RT_ARG_LOCAL)
            total += (double)((launch->values[i] + NUMBA_RT_LOCAL_ALIGNMENT - 1) &
                              -NUMBA_RT_LOCAL_ALIGNMENT);
    if (total && !launch->space.local[0])
        return rt_fail(NUMBA_RT_LAUNCH_ERROR, "local memory needs work-groups: use an nd-range");
    if (total > (double)device->local_memory_size)
        return rt_fail(
            NUMBA_RT_LAUNCH_ERROR,
            "the launch needs %.0f bytes of local memory, but a work-group on %s has %lld "
            "(collectives and checked barriers take 8 bytes of that for each work-item)",
            total, device->name, (long long)device->local_memory_size);
    return 0;
}

/* Turns the caller's arguments into the plain values that a back end takes. */
static int read_arguments(numba_rt_command *command, launch_storage *storage, numba_rt_queue *queue,
                          void **args, const int32_t *types)
{
    const int64_t *group = command->launch.space.local;
    for (int64_t i = 0; i < command->launch.count; i++) {
        uint64_t *value = &storage->values[i];
        storage->types[i] = types[i] < NUMBA_RT_ARG_POINTER ? types[i] : NUMBA_RT_ARG_POINTER;
        switch (types[i]) {
        case NUMBA_RT_ARG_INT8:
        case NUMBA_RT_ARG_UINT8:
            memcpy(value, args[i], 1);
            break;
        case NUMBA_RT_ARG_INT16:
        case NUMBA_RT_ARG_UINT16:
            memcpy(value, args[i], 2);
            break;
        case NUMBA_RT_ARG_INT32:
        case NUMBA_RT_ARG_UINT32:
        case NUMBA_RT_ARG_FLOAT32:
            memcpy(value, args[i], 4);
            break;
        case NUMBA_RT_ARG_INT64:
        case NUMBA_RT_ARG_UINT64:
        case NUMBA_RT_ARG_FLOAT64:
            memcpy(value, args[i], 8);
            break;
        case NUMBA_RT_ARG_LOCAL:
            storage->types[i] = NUMBA_RT_ARG_LOCAL;
            *value = (uint64_t)rt_local_size(args[i]);
            break;
        case NUMBA_RT_ARG_SCRATCH:
            storage->types[i] = NUMBA_RT_ARG_LOCAL;
            /* See numba_rt/ir/meetings/boards.py. */
            *value = (uint64_t)(400 + 8 * group[0] * group[1] * group[2]);
            break;
        case NUMBA_RT_ARG_POINTER:
            *value = (uintptr_t)args[i];
            break;
        case NUMBA_RT_ARG_BUFFER:
            storage->memory[command->memory_count++] = ((numba_rt_buffer *)args[i])->meminfo;
            *value = (uintptr_t)((numba_rt_buffer *)args[i])->data;
            break;
        case NUMBA_RT_ARG_FAULT_RECORD:
            if (!command->fault &&
                !(command->fault = rt_fault_for_launch(queue, args[i], &command->launch.space)))
                return -1;
            *value = (uintptr_t)rt_fault_buffer(command->fault);
            break;
        default:
            return rt_fail(NUMBA_RT_LAUNCH_ERROR, "argument %lld has the unknown type code %d",
                           (long long)i, types[i]);
        }
    }
    return check_local_memory(&command->launch);
}

/* Sets *table and kernel->table, if the kernel has one: see numba_rt/ir/tables.py. */
static int find_table(numba_rt_kernel *kernel, numba_rt_queue *queue, const void **table)
{
    /* The upload is no part of a capture. */
    rt_object *capture = rt_active_capture;
    rt_kept **keeping = rt_keeping;
    rt_active_capture = NULL;
    rt_keeping = NULL;
    int status = rt_python.find_table(kernel, queue, table);
    rt_active_capture = capture;
    rt_keeping = keeping;
    if (*table)
        __atomic_store_n(&kernel->table, *table, __ATOMIC_RELEASE);
    return status;
}

/* Looks at a program's launches until one with several work-items has passed. The checker, if it
 * is on, has more to say. */
static int refuse_certain_race(const numba_rt_command *command)
{
    const numba_rt_launch *launch = &command->launch;
    numba_rt_program *program = launch->kernel->program;
    const int64_t *global = launch->space.global;
    if (!program || !program->may_race || global[0] * global[1] * global[2] < 2 ||
        rt_must_check(command))
        return 0;
    if (rt_python.refuse_certain_race(launch) < 0)
        return -1;
    program->may_race = false;
    return 0;
}

typedef struct {
    numba_rt_kernel *kernel; /* a fallback or a specialised one, to run in the given one's place */
    rt_trial trial;
} substitute;

static int submit_unless_replaced(const numba_rt_command *command, numba_rt_queue *queue,
                                  substitute *other, numba_rt_event **done)
{
    if (rt_meets_precondition(&command->launch)) {
        if (rt_choose_variant(command, queue, !done, &other->trial, &other->kernel) < 0)
            return -1;
        return other->kernel ? 0 : rt_submit(queue, command, done);
    }
    numba_rt_program *program = command->launch.kernel->program;
    do { /* a kernel has one for each extent of its small arrays, so they may be many */
        if (!program->fallback) {
            numba_rt_program *made = rt_python.fallback_program(program, &command->launch);
            if (!made)
                return -1;
            program->fallback = made;
        }
        program = program->fallback;
    } while (!rt_suits_program(program, &command->launch));
    return (other->kernel = numba_rt_program_kernel(program, queue)) ? 0 : -1;
}

static int launch_once(numba_rt_kernel *kernel, numba_rt_queue *queue, void **args,
                       const int32_t *types, int64_t count, const numba_rt_index_space *space,
                       numba_rt_event *const *dependencies, int64_t dependency_count,
                       substitute *other, numba_rt_event **done)
{
    if (kernel->device != queue->device || kernel->context != queue->context)
        return rt_fail(NUMBA_RT_LAUNCH_ERROR,
                       "%s was built for %s, and cannot run on this queue of %s", kernel->name,
                       kernel->device->name, queue->device->name);
    const void *table = __atomic_load_n(&kernel->table, __ATOMIC_ACQUIRE);
    if (!table && count != kernel->parameter_count && find_table(kernel, queue, &table) < 0)
        return -1;
    /* A driver would reuse the previous launch's values for missing arguments. */
    if (count + !!table != kernel->parameter_count)
        return rt_fail(NUMBA_RT_LAUNCH_ERROR, "%s takes %lld arguments, but got %lld", kernel->name,
                       (long long)kernel->parameter_count - !!table, (long long)count);
    if (count + !!table > NUMBA_RT_MAX_ARGS)
        return rt_fail(NUMBA_RT_LAUNCH_ERROR, "%s takes %lld arguments; the limit is %d",
                       kernel->name, (long long)count, NUMBA_RT_MAX_ARGS);
    if (kernel->ndim && (kernel->ndim != space->ndim || kernel->grouped != !!space->local[0]))
        return rt_fail(NUMBA_RT_LAUNCH_ERROR, "%s was compiled for a %lld-D %s", kernel->name,
                       (long long)kernel->ndim, kernel->grouped ? "nd-range" : "range");

    launch_storage storage;
    numba_rt_command command = {
        .kind = NUMBA_RT_LAUNCH,
        .launch = {kernel, *space, count, storage.types, storage.values},
        .memory = storage.memory,
        .dependencies = dependencies,
        .dependency_count = (size_t)rt_max(dependency_count, 0),
    };
    if (rt_active_capture)
        return rt_capture_launch(queue, &command, args, types, done);
    int status = read_arguments(&command, &storage, queue, args, types);
    numba_rt_index_space resized = *space;
    if (status == 0 && rt_resize_launch(&command.launch, resized.global)) {
        rt_fault_release(command.fault);
        return launch_once(kernel, queue, args, types, count, &resized, dependencies,
                           dependency_count, other, done);
    }
    if (table) {
        storage.types[count] = NUMBA_RT_ARG_POINTER;
        storage.values[command.launch.count++] = (uintptr_t)table;
    }
    if (status == 0)
        status = refuse_certain_race(&command);
    if (status == 0)
        status = submit_unless_replaced(&command, queue, other, done);
    rt_fault_release(command.fault);
    return status;
}

static int launch(numba_rt_kernel *kernel, numba_rt_queue *queue, void **args, const int32_t *types,
                  int64_t count, const numba_rt_index_space *space,
                  numba_rt_event *const *dependencies, int64_t dependency_count,
                  numba_rt_event **done)
{
    substitute other = {0};
    int status = launch_once(kernel, queue, args, types, count, space, dependencies,
                             dependency_count, &other, done);
    if (other.kernel) { /* it takes the same arguments, but perhaps other implicit ones */
        count -= !!kernel->program->fault_buffer_size + kernel->program->uses_scratch;
        void *own_args[count + 2];
        int32_t own_types[count + 2];
        memcpy(own_args, args, (size_t)count * sizeof *args);
        memcpy(own_types, types, (size_t)count * sizeof *types);
        count = numba_rt_program_implicit(other.kernel->program, own_args, own_types, count);
        status = launch(other.kernel, queue, own_args, own_types, count, space, dependencies,
                        dependency_count, done);
    }
    rt_end_trial(&other.trial, status == 0);
    return status;
}

int32_t numba_rt_submit_range(numba_rt_kernel *kernel, numba_rt_queue *queue, void **args,
                              const int32_t *types, int64_t count, const int64_t *extents,
                              int64_t ndim, numba_rt_event *const *dependencies,
                              int64_t dependency_count, numba_rt_event **done)
{
    if (!kernel || !queue)
        return rt_fail_null("submit_range", kernel ? "queue" : "kernel");
    numba_rt_index_space space;
    if (read_extents(&space, extents, ndim) < 0)
        return -1;
    return launch(kernel, queue, args, types, count, &space, dependencies, dependency_count, done);
}

int32_t numba_rt_submit_ndrange(numba_rt_kernel *kernel, numba_rt_queue *queue, void **args,
                                const int32_t *types, int64_t count, const int64_t *global,
                                const int64_t *local, int64_t ndim,
                                numba_rt_event *const *dependencies, int64_t dependency_count,
                                numba_rt_event **done)
{
    if (!kernel || !queue)
        return rt_fail_null("submit_ndrange", kernel ? "queue" : "kernel");
    numba_rt_index_space space;
    if (read_extents(&space, global, ndim) < 0 || read_group(&space, local, queue->device) < 0)
        return -1;
    return launch(kernel, queue, args, types, count, &space, dependencies, dependency_count, done);
}
