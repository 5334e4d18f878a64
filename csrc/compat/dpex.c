/* The runtime for callers that hold dpctl's own handles, as numba-dpex's extensions do.
 *
 * Each function finds our handles for dpctl's, and calls the one that it is named
 * after. numba_rt/compat/handles.py does the part that needs dpctl's Python objects.
 */
#include "python/common.h"

#include "core/capture.h"
#include "core/error.h"
#include "core/event.h"
#include "core/meminfo.h"
#include "core/queue.h"
#include "backends/sycl/commands.h"
#include "backends/sycl/dpctl_api.h"
#include "python/exceptions.h"
#include "python/handles.h"

static PyObject *helpers;

static bool is_ready(const char *function, const char *parameter, const void *ref)
{
    if (!ref) {
        rt_fail_null(function, parameter);
        return false;
    }
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *module = helpers ? helpers : PyImport_ImportModule("numba_rt.compat.handles");
    if (module)
        helpers = module;
    else
        rt_fail_from_python();
    bool ready = module && rt_bind_dpctl() == 0;
    PyGILState_Release(gil);
    return ready;
}

/* dpctl's classes copy the handle in such a capsule. */
static PyObject *lend_queue(void *ref) { return PyCapsule_New(ref, "SyclQueueRef", NULL); }

/* A new reference to the queue that a helper gives for a borrowed handle. */
static numba_rt_queue *queue_by(const char *helper, void *ref)
{
    numba_rt_queue *queue = NULL;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *object = PyObject_CallMethod(helpers, helper, "N", lend_queue(ref));
    if (object && rt_as_queue_object(object, &queue))
        rt_queue_retain(queue);
    else
        rt_fail_from_python();
    Py_XDECREF(object);
    PyGILState_Release(gil);
    return queue;
}

static numba_rt_queue *queue_of(const char *function, void *ref)
{
    return is_ready(function, "queue", ref) ? queue_by("queue_for", ref) : NULL;
}

/* Events */

static void delete_event(void *ref, size_t size, void *ours)
{
    (void)size;
    rt_dpctl.Event_Delete(ref);
    rt_meminfo_release(ours);
}

int32_t numba_rt_dpex_eventstruct_init(void *event_ref, numba_rt_eventstruct *eventstruct)
{
    *eventstruct = (numba_rt_eventstruct){0};
    if (!is_ready("eventstruct_init", "event", event_ref))
        return -1;
    numba_rt_eventstruct ours = {0};
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *object = PyObject_CallMethod(helpers, "event_for", "N",
                                           PyCapsule_New(event_ref, "SyclEventRef", NULL));
    if (!object || numba_rt_eventstruct_from_python(object, &ours) < 0)
        rt_fail_from_python();
    Py_XDECREF(object);
    PyGILState_Release(gil);

    NRT_MemInfo *meminfo =
        ours.meminfo ? rt_meminfo_new(event_ref, delete_event, ours.meminfo) : NULL;
    if (!meminfo) {
        delete_event(event_ref, 0, ours.meminfo);
        return -1;
    }
    *eventstruct = (numba_rt_eventstruct){meminfo, ours.parent, event_ref, ours.handle};
    return 0;
}

/* Queues and memory */

void *numba_rt_dpex_get_queue_from_filter_string(const char *device)
{
    if (!is_ready("get_queue_from_filter_string", "device", device))
        return NULL;
    void *ref = NULL;
    numba_rt_queue *queue;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *object = PyObject_CallMethod(helpers, "new_queue", "s", device);
    if (!object || !rt_as_queue_object(object, &queue))
        rt_fail_from_python();
    else if ((ref = numba_rt_queue_native(queue)))
        ref = rt_dpctl.Queue_Copy(ref);
    Py_XDECREF(object);
    PyGILState_Release(gil);
    return ref;
}

static void delete_queue(PyObject *capsule)
{
    rt_dpctl.Queue_Delete(PyCapsule_GetPointer(capsule, NULL));
}

NRT_MemInfo *numba_rt_dpex_meminfo_alloc(int64_t size, int64_t usm_type, void *queue_ref)
{
    if (!is_ready("meminfo_alloc", "queue", queue_ref))
        return NULL;
    rt_any_arraystruct bytes;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *array =
        PyObject_CallMethod(helpers, "allocate", "LLNN", (long long)size, (long long)usm_type,
                            lend_queue(queue_ref), PyCapsule_New(queue_ref, NULL, delete_queue));
    bool ok = array && numba_rt_arraystruct_from_python(array, &bytes.array) == 0;
    if (ok)
        bytes.array.meminfo->size = (size_t)size;
    else
        rt_fail_from_python();
    Py_XDECREF(array);
    PyGILState_Release(gil);
    return ok ? bytes.array.meminfo : NULL;
}

NRT_MemInfo *numba_rt_dpex_meminfo_fill(NRT_MemInfo *meminfo, int64_t itemsize,
                                        int32_t dest_is_float, int32_t value_is_float,
                                        int64_t value, void *queue_ref)
{
    numba_rt_queue *queue = queue_of("meminfo_fill", queue_ref);
    if (!queue)
        return NULL;
    meminfo = numba_rt_meminfo_fill(meminfo, itemsize, dest_is_float, value_is_float, value, queue);
    numba_rt_queue_release(queue);
    return meminfo;
}

/* Commands */

/* A command's queue and dependencies, as references of our own. */
typedef struct {
    numba_rt_queue *queue;
    numba_rt_event **events;
    int64_t event_count;
} placement;

static bool place(placement *self, const char *function, void *queue_ref, void *const *event_refs,
                  int64_t count)
{
    *self = (placement){queue_of(function, queue_ref), NULL, 0};
    if (!self->queue || count <= 0)
        return self->queue;
    if (!(self->events = calloc((size_t)count, sizeof *self->events)))
        return !rt_fail_no_memory();
    for (int64_t i = 0; i < count; i++) {
        if (!event_refs || !event_refs[i])
            return !rt_fail_null(function, "dependency");
        if (!(self->events[i] = rt_event_adopt(self->queue->device->backend, event_refs[i])))
            return false;
        self->event_count++;
    }
    return true;
}

static void release_placement(placement *self)
{
    while (self->event_count)
        numba_rt_event_release(self->events[--self->event_count]);
    free(self->events);
    numba_rt_queue_release(self->queue);
}

void *numba_rt_dpex_acquire_meminfo_and_schedule_release(void *queue_ref,
                                                         NRT_MemInfo *const *meminfos,
                                                         int64_t meminfo_count,
                                                         void *const *dependencies,
                                                         int64_t dependency_count)
{
    placement at;
    numba_rt_event *done = NULL;
    if (place(&at, "acquire_meminfo_and_schedule_release", queue_ref, dependencies,
              dependency_count))
        done = numba_rt_acquire_meminfo_and_schedule_release(at.queue, meminfos, meminfo_count,
                                                             at.events, at.event_count);
    void *ref = done && done->native ? rt_dpctl.Event_Copy(done->native) : NULL;
    numba_rt_event_release(done);
    release_placement(&at);
    return ref;
}

void *numba_rt_dpex_build_or_get_kernel(void *context_ref, void *device_ref, int64_t hash,
                                        const void *code, int64_t size, const char *options,
                                        const char *name)
{
    if (!is_ready("build_or_get_kernel", context_ref ? "device" : "context",
                  context_ref ? device_ref : NULL))
        return NULL;
    /* dpctl has no Python object for a bare device handle, but has one for a queue. */
    void *queue_ref = rt_dpctl.Queue_Create(context_ref, device_ref, NULL, 0);
    rt_dpctl.Context_Delete(context_ref);
    rt_dpctl.Device_Delete(device_ref);
    if (!queue_ref) {
        rt_fail(NUMBA_RT_BACKEND_ERROR, "build_or_get_kernel: the context lacks the device");
        return NULL;
    }
    numba_rt_queue *queue = queue_by("passing_queue_for", queue_ref);
    rt_dpctl.Queue_Delete(queue_ref);
    const numba_rt_kernel *kernel =
        queue ? numba_rt_build_or_get_kernel(queue->context, queue->device, hash, code, size,
                                             options, name)
              : NULL;
    numba_rt_queue_release(queue);
    return kernel ? rt_dpctl.Kernel_Copy(((const rt_sycl_kernel *)kernel->native)->handle) : NULL;
}

/* One for each thread, and never freed: a profile may still ask for its name. */
static numba_rt_kernel *stand_in(rt_sycl_kernel *native, numba_rt_queue *queue)
{
    static _Thread_local numba_rt_kernel *kernel;
    if (!kernel && !(kernel = malloc(sizeof *kernel))) {
        rt_fail_no_memory();
        return NULL;
    }
    *kernel =
        (numba_rt_kernel){.context = queue->context,
                          .device = queue->device,
                          .options = "",
                          .name = "a dpctl kernel",
                          .native = native,
                          .parameter_count = (int64_t)rt_dpctl.Kernel_GetNumArgs(native->handle)};
    return kernel;
}

int32_t numba_rt_dpex_submit(void *kernel_ref, void *queue_ref, void **args, const int32_t *types,
                             int64_t count, const int64_t *global, const int64_t *local,
                             int64_t ndim, void *const *dependencies, int64_t dependency_count)
{
    const char *function = local ? "submit_ndrange" : "submit_range";
    if (!kernel_ref)
        return rt_fail_null(function, "kernel");
    if (rt_active_capture)
        return rt_refuse_to_capture("a launch of a dpctl kernel");
    placement at;
    rt_sycl_kernel native = {.handle = kernel_ref};
    numba_rt_kernel *kernel = place(&at, function, queue_ref, dependencies, dependency_count)
                                  ? stand_in(&native, at.queue)
                                  : NULL;
    int32_t status = -1;
    if (kernel && local)
        status = numba_rt_submit_ndrange(kernel, at.queue, args, types, count, global, local, ndim,
                                         at.events, at.event_count, NULL);
    else if (kernel)
        status = numba_rt_submit_range(kernel, at.queue, args, types, count, global, ndim,
                                       at.events, at.event_count, NULL);
    release_placement(&at);
    return status;
}
