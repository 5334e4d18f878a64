/* Where a Python kernel runs, and the code that it runs there. */
#include "core/program.h"

#include "core/allocation.h"
#include "core/error.h"
#include "core/interpreter.h"
#include "core/kernel_cache.h"
#include "core/queue.h"
#include "core/specialising.h"

struct rt_built {
    numba_rt_kernel kernel; /* a copy of the cache's entry, which knows its program */
    struct rt_built *next;
    rt_history history;
};

typedef struct {
    const char *name;
    numba_rt_queue *queue;
    bool is_numpy, is_tensor;
} placement;

/* False for what numba_rt/offload/generated_kernels.py had to make a name up for. */
static bool has_users_name(placement array)
{
    return strncmp(array.name, "_operand", strlen("_operand")) != 0;
}

static void fail_beside_tensor(const numba_rt_program *program, placement tensor, placement other)
{
    const char *name = has_users_name(tensor) ? tensor.name : "<the first>";
    const char *others = has_users_name(other) ? other.name : "<the second>";
    rt_fail(NUMBA_RT_LAUNCH_ERROR,
            "%s: '%s' is a tensor on %s but '%s' is on %s. Make that array with "
            "numba_rt.empty_like(%s), or move it with numba_rt.to_device(%s, device=%s.device).",
            program->name, name, tensor.queue->device->name, others, other.queue->device->name,
            name, others, name);
}

static void fail_misplaced(const numba_rt_program *program, placement stray, placement home)
{
    if (home.is_numpy) {
        placement numpy_array = home;
        home = stray;
        stray = numpy_array;
    }
    if (stray.is_tensor || home.is_tensor) {
        fail_beside_tensor(program, stray.is_tensor ? stray : home, stray.is_tensor ? home : stray);
        return;
    }
    bool other_context = stray.queue->device == home.queue->device;
    if (!has_users_name(stray) || !has_users_name(home)) {
        rt_fail(NUMBA_RT_LAUNCH_ERROR,
                "%s: an expression or loop mixes %s%s with an array %s%s. "
                "Move the first with numba_rt.to_device(%s, queue=%s.queue).",
                program->name, stray.is_numpy ? "a NumPy array" : "an array on ",
                stray.is_numpy ? "" : stray.queue->device->name,
                other_context ? "in another context of " : "on ", home.queue->device->name,
                has_users_name(stray) ? stray.name : "<the first>",
                has_users_name(home) ? home.name : "<the second>");
        return;
    }
    rt_fail(NUMBA_RT_LAUNCH_ERROR,
            "%s: argument '%s' is %s%s but '%s' is %s%s. "
            "Move it with numba_rt.to_device(%s, queue=%s.queue).",
            program->name, stray.name, stray.is_numpy ? "a NumPy array" : "on ",
            stray.is_numpy ? "" : stray.queue->device->name, home.name,
            other_context ? "in another context of " : "on ", home.queue->device->name, stray.name,
            home.name);
}

/* NULL unless all of the arrays are on one queue, as they nearly always are. */
static numba_rt_queue *only_queue(void **args, const int32_t *types, int64_t count)
{
    numba_rt_queue *only = NULL;
    for (int64_t i = 0; i < count; i++) {
        if (types[i] != NUMBA_RT_ARG_BUFFER)
            continue;
        numba_rt_queue *queue = rt_meminfo_queue(((numba_rt_buffer *)args[i])->meminfo);
        if (!queue || (only && queue != only))
            return NULL;
        only = queue;
    }
    return only;
}

numba_rt_queue *numba_rt_program_queue(numba_rt_program *program, void **args, const int32_t *types,
                                       int64_t count)
{
    numba_rt_queue *only = only_queue(args, types, count);
    if (only)
        return only;
    placement home = {0};
    char **name = program->array_names;
    for (int64_t i = 0; i < count; i++) {
        if (types[i] != NUMBA_RT_ARG_BUFFER)
            continue;
        const rt_allocation *memory = rt_allocation_of(((numba_rt_buffer *)args[i])->meminfo);
        placement array = {*name++, memory->queue, false, memory->tensor};
        array.is_numpy = !array.queue;
        if (array.is_numpy && !(array.queue = rt_numpy_queue()))
            return NULL;
        if (home.queue && (array.queue->device != home.queue->device ||
                           array.queue->context != home.queue->context)) {
            fail_misplaced(program, array, home);
            return NULL;
        }
        /* NumPy arrays go along with a queue that the user chose. */
        if (!home.queue || (home.is_numpy && !array.is_numpy))
            home = array;
    }
    return home.queue ? home.queue : rt_numpy_queue();
}

numba_rt_kernel *numba_rt_program_kernel(numba_rt_program *program, numba_rt_queue *queue)
{
    for (struct rt_built *built = program->built; built; built = built->next)
        if (built->kernel.device == queue->device && built->kernel.context == queue->context)
            return &built->kernel;

    numba_rt_kernel *kernel = rt_python.build_program(program, queue);
    if (!kernel)
        return NULL;
    struct rt_built *built = malloc(sizeof *built);
    if (!built) {
        rt_kernel_release(kernel);
        rt_fail_no_memory();
        return NULL;
    }
    *built = (struct rt_built){.kernel = *kernel, .next = program->built};
    built->kernel.program = program;
    built->kernel.history = &built->history;
    while (!atomic_compare_exchange_weak(&program->built, &built->next, built))
        continue;
    return &built->kernel;
}

void rt_program_free(numba_rt_program *program)
{
    for (struct rt_built *built = program->built, *next; built; built = next) {
        next = built->next;
        rt_kernel_release(&built->kernel);
        free(built->history.seen);
        free(built);
    }
    for (char **name = program->array_names; *name; name++)
        free(*name);
    free(program->steps);
    free(program->name);
    free(program);
}

int64_t numba_rt_program_implicit(numba_rt_program *program, void **args, int32_t *types,
                                  int64_t count)
{
    if (program->fault_buffer_size) {
        types[count] = NUMBA_RT_ARG_FAULT_RECORD;
        args[count++] = program;
    }
    if (program->uses_scratch)
        types[count++] = NUMBA_RT_ARG_SCRATCH;
    return count;
}
