/* The SYCL back end, through dpctl's C interface.
 *
 * That interface reports a failure as NULL and nothing more, so whatever can be
 * checked is checked before it is called.
 */
#include "backends/sycl/backend.h"

#include "core/copy_plan.h"
#include "core/dropped.h"
#include "core/error.h"
#include "core/event.h"
#include "core/interpreter.h"
#include "core/parameter_types.h"
#include "backends/sycl/commands.h"
#include "backends/sycl/dpctl_api.h"
#include "backends/sycl/spirv_types.h"
#include "backends/sycl/waiting.h"

enum { ALIGNMENT = 128, BRIEF_COPY = 4 << 20 };

static bool forked; /* the driver's threads stayed in the parent */

static const char AFTER_FORK[] =
    "a SYCL device cannot be used after fork; start processes with the 'spawn' method";

static int fail_if_forked(void)
{
    return forked ? rt_fail(NUMBA_RT_BACKEND_ERROR, "%s", AFTER_FORK) : 0;
}

static const numba_rt_backend backend;

/* An interruptible wait goes through another thread, which takes as long as a small copy. */
static bool is_brief(const numba_rt_command *command, const numba_rt_queue *queue)
{
    return command->kind == NUMBA_RT_COPY && rt_copy_bytes(&command->plan->copy) <= BRIEF_COPY &&
           !command->dependency_count && !queue->pending && !queue->shared && !queue->unsettled;
}

static int enqueue(const numba_rt_command *command, numba_rt_event *event)
{
    if (fail_if_forked() < 0)
        return -1;
    const rt_sycl_kernel *kernel =
        command->kind == NUMBA_RT_LAUNCH ? command->launch.kernel->native : NULL;
    if (kernel && command->launch.kernel->code &&
        rt_check_types(&command->launch, kernel->types) < 0)
        return -1;
    event->brief = is_brief(command, event->queue);
    for (size_t i = 0; i < command->dependency_count; i++) {
        numba_rt_event *dependency = command->dependencies[i];
        if (dependency->backend != &backend)
            rt_event_block(dependency); /* the driver cannot wait for it */
        if (rt_check_not_dropped(dependency) < 0)
            return -1;
    }
    void **handles = NULL;
    if (command->dependency_count && !(handles = calloc(command->dependency_count, sizeof(void *))))
        return rt_fail_no_memory();
    size_t count = 0;
    for (size_t i = 0; i < command->dependency_count; i++)
        if (command->dependencies[i]->backend == &backend)
            handles[count++] = command->dependencies[i]->native;

    bool ok = rt_sycl_submit(command, event, handles, count);
    free(handles);
    if (ok)
        return 0;
    if (event->native) /* the parts that did start still use the command's memory */
        rt_sycl_wait(event, false);
    static const char *const names[] = {
        [NUMBA_RT_BARRIER] = "a barrier", [NUMBA_RT_COPY] = "a copy", [NUMBA_RT_FILL] = "a fill"};
    return rt_fail(NUMBA_RT_BACKEND_ERROR,
                   "the driver of %s refused %s; DPCTL_VERBOSITY=warning prints its reason",
                   event->queue->device->name,
                   command->kind == NUMBA_RT_LAUNCH ? command->launch.kernel->name
                                                    : names[command->kind]);
}

static int adopt_event(numba_rt_event *event, void *handle)
{
    return (event->native = rt_dpctl.Event_Copy(handle)) ? 0 : rt_fail_no_memory();
}

static bool poll(numba_rt_event *event) { return forked || rt_sycl_poll(event); }

static int wait_for(numba_rt_event *event, bool interruptible)
{
    return forked ? 0 : rt_sycl_wait(event, interruptible);
}

static void read_times(numba_rt_event *event)
{
    void *first = event->native_start ? event->native_start : event->native;
    event->times[NUMBA_RT_TIME_SUBMIT] = rt_dpctl.Event_GetProfilingInfoSubmit(first);
    event->times[NUMBA_RT_TIME_START] = rt_dpctl.Event_GetProfilingInfoStart(first);
    event->times[NUMBA_RT_TIME_END] = rt_dpctl.Event_GetProfilingInfoEnd(event->native);
}

static void close_event(numba_rt_event *event)
{
    if (forked)
        return;
    rt_dpctl.Event_Delete(event->native);
    if (event->native_start)
        rt_dpctl.Event_Delete(event->native_start);
}

static int open_queue(numba_rt_queue *queue, void *handle)
{
    if (fail_if_forked() < 0)
        return -1;
    return (queue->native = rt_dpctl.Queue_Copy(handle)) ? 0 : rt_fail_no_memory();
}

static void close_queue(numba_rt_queue *queue)
{
    if (forked)
        return;
    rt_dpctl.Queue_Delete(queue->native);
    if (queue->timing_native)
        rt_dpctl.Queue_Delete(queue->timing_native);
}

static void note_fork(numba_rt_queue *queue)
{
    queue->refusal = AFTER_FORK;
    forked = true;
}

static void *allocate(numba_rt_queue *queue, size_t size, int usm_type)
{
    if (usm_type == NUMBA_RT_USM_DEVICE)
        return rt_dpctl.aligned_alloc_device(ALIGNMENT, size, queue->native);
    if (usm_type == NUMBA_RT_USM_SHARED)
        return rt_dpctl.aligned_alloc_shared(ALIGNMENT, size, queue->native);
    return rt_dpctl.aligned_alloc_host(ALIGNMENT, size, queue->native);
}

static void deallocate(numba_rt_context *context, void *data)
{
    if (!forked)
        rt_dpctl.free_with_context(data, context->native);
}

static int build(numba_rt_kernel *kernel, const numba_rt_kernel *sibling)
{
    if (fail_if_forked() < 0)
        return -1;
    if (kernel->ndim && rt_python.item_cost(kernel, &kernel->item_cost) < 0)
        return -1;
    int64_t item_cost = kernel->grouped ? 0 : kernel->item_cost;
    rt_sycl_kernel *built = malloc(sizeof *built);
    if (!built)
        return rt_fail_no_memory();
    void *bundle = sibling ? ((const rt_sycl_kernel *)sibling->native)->bundle
                           : rt_dpctl.KernelBundle_CreateFromSpirv(
                                 kernel->context->native, kernel->device->native, kernel->code,
                                 kernel->size, kernel->options, 0, NULL);
    void *handle = bundle ? rt_dpctl.KernelBundle_GetKernel(bundle, kernel->name) : NULL;
    if (!handle) {
        if (bundle && !sibling)
            rt_dpctl.KernelBundle_Delete(bundle);
        free(built);
        return rt_python.fail_build(kernel);
    }

    *built = (rt_sycl_kernel){
        handle, bundle, (int64_t)rt_dpctl.Kernel_GetWorkGroupSize(handle), item_cost, {0}};
    rt_read_spirv_types(kernel, built->types);
    kernel->native = built;
    kernel->parameter_count = (int64_t)rt_dpctl.Kernel_GetNumArgs(handle) - 2 * kernel->ndim;
    return 0;
}

static const numba_rt_backend backend = {
    .version = NUMBA_RT_BACKEND_VERSION,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .reopen_after_fork = note_fork,
    .allocate = allocate,
    .deallocate = deallocate,
    .engines = rt_sycl_engines,
    .build = build,
    .prepare_fill = rt_sycl_prepare_fill,
    .enqueue = enqueue,
    .adopt_event = adopt_event,
    .poll = poll,
    .wait = wait_for,
    .read_times = read_times,
    .close_event = close_event,
    .native_library = RT_DPCTL,
    .event_capsule = "SyclEventRef",
};

const numba_rt_backend *rt_sycl_backend(void) { return rt_bind_dpctl() < 0 ? NULL : &backend; }
