/* The callbacks of core/interpreter.h, which gives their contracts. Each takes the GIL. */
#include "python/callbacks.h"

#include "core/error.h"
#include "core/fault_buffer.h"
#include "core/interpreter.h"
#include "core/kernel_cache.h"
#include "python/ctrl_c.h"
#include "python/default_queues.h"
#include "python/exceptions.h"
#include "python/handles.h"
#include "python/notify.h"
#include "python/active_capture.h"
#include "python/registry.h"
#include "python/tensors.h"

static void drop_object(PyObject *object)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_DECREF(object);
    PyGILState_Release(gil);
}

static int check_signals(void)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    int status = PyErr_CheckSignals() < 0 ? rt_fail_from_python() : 0;
    PyGILState_Release(gil);
    return status;
}

/* Takes over the result of a call that gives an address. NULL is a failure. */
static void *address_in(PyObject *result)
{
    void *address = result ? PyLong_AsVoidPtr(result) : NULL;
    if (!address && PyErr_Occurred())
        rt_fail_from_python();
    else if (!address)
        rt_fail(NUMBA_RT_BACKEND_ERROR, "expected an address from Python, but got 0");
    Py_XDECREF(result);
    return address;
}

/* Queues */

static void publish(numba_rt_queue *queue) { rt_notify(queue->details, "publish", "()"); }

static void consumers_go_first(numba_rt_queue *queue)
{
    rt_notify(queue->details, "consumers_go_first", "()");
}

static void consumers_go_next(numba_rt_queue *queue)
{
    rt_notify(queue->details, "consumers_go_next", "()");
}

static void print_fault(numba_rt_queue *queue)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (rt_fault_check(queue) < 0) {
        rt_raise();
        PyErr_WriteUnraisable(queue->device->driver);
    }
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(gil);
}

static void collect_spans(void) { rt_notify(rt_registered.collect_spans, "__call__", "()"); }

/* Programs */

static numba_rt_kernel *build_program(numba_rt_program *program, numba_rt_queue *queue)
{
    numba_rt_kernel *kernel = NULL;
    PyObject *code;
    const char *name, *options;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result =
        PyObject_CallMethod(program->owner, "what_to_build", "O", queue->device->driver);
    if (result && PyArg_ParseTuple(result, "Sss", &code, &name, &options))
        kernel = rt_build_tried(queue->context, queue->device, PyObject_Hash(code),
                                PyBytes_AS_STRING(code), PyBytes_GET_SIZE(code), options, name);
    else
        rt_fail_from_python();
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return kernel;
}

static PyObject *ask_program_about(numba_rt_program *program, const numba_rt_launch *launch,
                                   const char *method)
{
    const int64_t *global = launch->space.global, *local = launch->space.local;
    return PyObject_CallMethod(program->owner, method, "y#(LLL)(LLL)", launch->values,
                               (Py_ssize_t)((size_t)launch->count * sizeof *launch->values),
                               (long long)global[0], (long long)global[1], (long long)global[2],
                               (long long)local[0], (long long)local[1], (long long)local[2]);
}

static numba_rt_program *fallback_program(numba_rt_program *unsuited, const numba_rt_launch *launch)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    numba_rt_program *program = address_in(ask_program_about(unsuited, launch, "fallback_address"));
    PyGILState_Release(gil);
    return program;
}

static int specialise(const numba_rt_launch *launch, numba_rt_queue *queue, const bool *varies,
                      bool group_varies, numba_rt_program **program)
{
    const int64_t *global = launch->space.global, *local = launch->space.local;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *address = PyObject_CallMethod(
        launch->kernel->program->owner, "specialised_address", "Oy#iy#(LLL)(LLL)",
        queue->device->driver, (const char *)varies, (Py_ssize_t)launch->count, group_varies,
        launch->values, (Py_ssize_t)((size_t)launch->count * sizeof *launch->values),
        (long long)global[0], (long long)global[1], (long long)global[2], (long long)local[0],
        (long long)local[1], (long long)local[2]);
    int status = address && rt_as_address(address, program) ? 0 : rt_fail_from_python();
    Py_XDECREF(address);
    PyGILState_Release(gil);
    return status;
}

static int refuse_certain_race(const numba_rt_launch *launch)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *none = ask_program_about(launch->kernel->program, launch, "refuse_certain_race");
    int status = none ? 0 : rt_fail_from_python();
    Py_XDECREF(none);
    PyGILState_Release(gil);
    return status;
}

static int check_launch(numba_rt_queue *queue, const numba_rt_launch *launch)
{
    const int64_t *global = launch->space.global, *local = launch->space.local;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(
        rt_registered.check_launch, "ONy#(LLL)(LLL)", launch->kernel->program->owner,
        rt_queue_object(queue), launch->values,
        (Py_ssize_t)((size_t)launch->count * sizeof *launch->values), (long long)global[0],
        (long long)global[1], (long long)global[2], (long long)local[0], (long long)local[1],
        (long long)local[2]);
    int status = result ? 0 : rt_fail_from_python();
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

static numba_rt_program *copy_program(int unit)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    numba_rt_program *program =
        address_in(PyObject_CallFunction(rt_registered.copy_program, "i", unit));
    PyGILState_Release(gil);
    return program;
}

static int find_table(const numba_rt_kernel *kernel, numba_rt_queue *queue, const void **table)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *address = PyObject_CallFunction(rt_registered.table_address, "sNi", kernel->name,
                                              rt_queue_object(queue), !!kernel->program);
    int status = address && rt_as_address(address, table) ? 0 : rt_fail_from_python();
    Py_XDECREF(address);
    PyGILState_Release(gil);
    return status;
}

static void write_prints(numba_rt_program *program, const void *words, int64_t size)
{
    rt_notify(program->owner, "write_prints", "(y#)", words, (Py_ssize_t)size);
}

static int fail_with_fault(numba_rt_program *program, int32_t code, int64_t item,
                           const int64_t extents[3], const char *label, int64_t index, int64_t size,
                           const void *message, size_t message_size)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *exception = PyObject_CallMethod(
        program->owner, "exception_of_fault", "iL(LLL)Ny#LL", code, (long long)item,
        (long long)extents[0], (long long)extents[1], (long long)extents[2], rt_text(label),
        (const char *)message, (Py_ssize_t)message_size, (long long)index, (long long)size);
    /* Compiled code that catches it leaves it in the slot, where a traceback would keep the
     * callers' frames alive, with their arrays. */
    if (exception)
        rt_fail_with(exception);
    else
        rt_fail_from_python();
    PyGILState_Release(gil);
    return -1;
}

/* Drivers */

static int call_with_build(const char *method, const numba_rt_kernel *kernel)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(kernel->device->driver, method, "y#ss", kernel->code,
                                           (Py_ssize_t)kernel->size, kernel->name, kernel->options);
    int status = result ? 0 : rt_fail_from_python();
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

static int try_build(const numba_rt_kernel *kernel) { return call_with_build("try_build", kernel); }

static int fail_build(const numba_rt_kernel *kernel)
{
    call_with_build("raise_build_failure", kernel);
    return -1;
}

static void *load_code(const numba_rt_kernel *kernel)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    void *address =
        address_in(PyObject_CallMethod(kernel->device->driver, "load", "y#sn", kernel->code,
                                       (Py_ssize_t)kernel->size, kernel->name, kernel));
    PyGILState_Release(gil);
    return address;
}

static void unload_code(const numba_rt_kernel *kernel)
{
    rt_notify(kernel->device->driver, "unload", "(n)", kernel);
}

static int item_cost(const numba_rt_kernel *kernel, int64_t *cost)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(kernel->device->driver, "item_cost", "y#s", kernel->code,
                                           (Py_ssize_t)kernel->size, kernel->name);
    int status = result ? 0 : rt_fail_from_python();
    *cost = result ? PyLong_AsLongLong(result) : 0;
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

static int fill_kernel(numba_rt_queue *queue, const char *name, const numba_rt_kernel **kernel)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *code = PyObject_CallMethod(queue->device->driver, "fill_kernel", NULL);
    int status = code ? 0 : rt_fail_from_python();
    if (code && code != Py_None &&
        !(*kernel = rt_build_tried(queue->context, queue->device, 0, PyBytes_AS_STRING(code),
                                   PyBytes_GET_SIZE(code), NULL, name)))
        status = -1;
    Py_XDECREF(code);
    PyGILState_Release(gil);
    return status;
}

const rt_callbacks rt_python_callbacks = {
    .holds_gil = PyGILState_Check,
    .release_gil = PyEval_SaveThread,
    .restore_gil = PyEval_RestoreThread,
    .is_running = Py_IsInitialized,
    .call_soon = Py_AddPendingCall,
    .numpy_queue = rt_ask_numpy_queue,
    .drop_object = drop_object,
    .check_signals = check_signals,
    .take_ctrl_c = rt_take_ctrl_c,
    .handle_ctrl_c = rt_handle_ctrl_c,
    .failed_with_ctrl_c = rt_failed_with_ctrl_c,
    .publish = publish,
    .consumers_go_first = consumers_go_first,
    .consumers_go_next = consumers_go_next,
    .print_fault = print_fault,
    .collect_spans = collect_spans,
    .build_program = build_program,
    .fallback_program = fallback_program,
    .specialise = specialise,
    .refuse_certain_race = refuse_certain_race,
    .check_launch = check_launch,
    .copy_program = copy_program,
    .find_table = find_table,
    .write_prints = write_prints,
    .fail_with_fault = fail_with_fault,
    .program_writes = rt_ask_program_writes,
    .use_tensor = rt_use_tensor,
    .try_build = try_build,
    .fail_build = fail_build,
    .load_code = load_code,
    .unload_code = unload_code,
    .item_cost = item_cost,
    .fill_kernel = fill_kernel,
    .capture_launch = rt_active_capture_launch,
    .capture_copy = rt_active_capture_copy,
    .capture_fill = rt_active_capture_fill,
    .capture_hold = rt_active_capture_hold,
};
