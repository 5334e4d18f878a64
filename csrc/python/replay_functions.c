/* Capture, replay and profiles as Python functions. numba_rt/_core.pyi gives their signatures. */
#include "python/replay_functions.h"

#include "core/capture.h"
#include "core/interpreter.h"
#include "core/kept.h"
#include "core/precondition.h"
#include "core/pending.h"
#include "core/profile.h"
#include "core/replay.h"
#include "python/array.h"
#include "python/exceptions.h"
#include "python/handles.h"
#include "python/marshal.h"
#include "python/memory_functions.h"

static const char COMMANDS[] = "numba_rt.commands";

/* Capture */

RT_FUNCTION(swap_capture)
{
    PyObject *capture, *previous = rt_active_capture;
    if (!PyArg_ParseTuple(args, "O", &capture))
        return NULL;
    rt_active_capture = capture == Py_None ? NULL : Py_NewRef(capture);
    return previous ? previous : Py_NewRef(Py_None);
}

RT_FUNCTION(active_capture)
{
    (void)args;
    return Py_NewRef(rt_active_capture ? rt_active_capture : Py_None);
}

RT_FUNCTION(refuse_if_capturing)
{
    const char *what;
    if (!PyArg_ParseTuple(args, "s", &what))
        return NULL;
    return rt_none_or_raise(rt_active_capture ? rt_refuse_to_capture(what) : 0);
}

/* Launches from flat slots */

RT_FUNCTION(program_kernel)
{
    numba_rt_program *program;
    numba_rt_queue *queue;
    if (!PyArg_ParseTuple(args, "O&O&", rt_as_address, &program, rt_as_queue_object, &queue))
        return NULL;
    numba_rt_kernel *kernel = numba_rt_program_kernel(program, queue);
    return kernel ? PyLong_FromVoidPtr(kernel) : rt_raise();
}

/* The inverse of slot_as_tuple in active_capture.c. */
static bool read_slot(rt_arguments *self, int64_t i, PyObject *slot)
{
    PyObject *value;
    if (!PyArg_ParseTuple(slot, "iO", &self->types[i], &value))
        return false;
    self->args[i] = &self->storage[i];
    if (PyBytes_Check(value))
        memcpy(self->args[i], PyBytes_AS_STRING(value),
               (size_t)rt_min(PyBytes_GET_SIZE(value), sizeof(uint64_t)));
    else if (PyObject_TypeCheck(value, &rt_array_class))
        self->storage[i].buffer =
            (numba_rt_buffer){((rt_array *)value)->meminfo, ((rt_array *)value)->layout->data};
    else if (self->types[i] == NUMBA_RT_ARG_LOCAL)
        self->storage[i].local =
            (numba_rt_local_accessor){1, NUMBA_RT_ARG_UINT8, {PyLong_AsLongLong(value)}};
    else
        self->args[i] = PyLong_AsVoidPtr(value);
    return !PyErr_Occurred();
}

RT_FUNCTION(submit_slots)
{
    numba_rt_kernel *kernel;
    numba_rt_queue *queue;
    int64_t ndim, global[3], local[3];
    PyObject *slots;
    if (!PyArg_ParseTuple(args, "O&O&L(LLL)(LLL)O!", rt_as_address, &kernel, rt_as_queue_object,
                          &queue, &ndim, &global[0], &global[1], &global[2], &local[0], &local[1],
                          &local[2], &PyList_Type, &slots))
        return NULL;
    rt_arguments flat;
    flat.count = PyList_GET_SIZE(slots); /* the submit refuses too many */
    for (int64_t i = 0; i < rt_min(flat.count, NUMBA_RT_MAX_ARGS); i++)
        if (!read_slot(&flat, i, PyList_GET_ITEM(slots, i)))
            return NULL;
    return rt_none_or_raise(
        local[0] ? numba_rt_submit_ndrange(kernel, queue, flat.args, flat.types, flat.count, global,
                                           local, ndim, NULL, 0, NULL)
                 : numba_rt_submit_range(kernel, queue, flat.args, flat.types, flat.count, global,
                                         ndim, NULL, 0, NULL));
}

/* Kept commands. A capsule's context is the first of a list, which may be empty. */

static void destroy_commands(PyObject *capsule) { rt_kept_free(PyCapsule_GetContext(capsule)); }

static int as_commands(PyObject *capsule, void *result)
{
    if (!PyCapsule_GetPointer(capsule, COMMANDS))
        return 0;
    *(rt_kept **)result = PyCapsule_GetContext(capsule);
    return 1;
}

/* Calls one of this module's functions that wait, and keeps its commands instead. */
RT_FUNCTION(keep_commands)
{
    PyObject *function, *arguments, *capture = rt_active_capture;
    if (!PyArg_ParseTuple(args, "OO!", &function, &PyTuple_Type, &arguments))
        return NULL;
    rt_kept *first = NULL;
    rt_active_capture = NULL;
    rt_keeping = &first;
    PyObject *result = PyObject_CallObject(function, arguments);
    rt_keeping = NULL;
    rt_active_capture = capture;

    PyObject *capsule = result ? PyCapsule_New((void *)COMMANDS, COMMANDS, destroy_commands) : NULL;
    Py_XDECREF(result);
    if (capsule)
        PyCapsule_SetContext(capsule, first);
    else
        rt_kept_free(first);
    return capsule;
}

RT_FUNCTION(set_scalar)
{
    rt_kept *kept;
    Py_ssize_t slot, size;
    const char *value;
    if (!PyArg_ParseTuple(args, "O&ny#", as_commands, &kept, &slot, &value, &size))
        return NULL;
    if (kept) /* an empty launch has none */
        memcpy(&kept->values[slot], value, (size_t)size);
    Py_RETURN_NONE;
}

/* After set_scalar, a launch may need other code. */
RT_FUNCTION(meets_precondition)
{
    rt_kept *kept;
    if (!PyArg_ParseTuple(args, "O&", as_commands, &kept))
        return NULL;
    return PyBool_FromLong(!kept || kept->command.kind != NUMBA_RT_LAUNCH ||
                           rt_meets_precondition(&kept->command.launch));
}

/* For each of a copy's commands, its queue and its plan. */
RT_FUNCTION(plans_of)
{
    rt_kept *kept;
    if (!PyArg_ParseTuple(args, "O&", as_commands, &kept))
        return NULL;
    PyObject *plans = PyList_New(0);
    for (; plans && kept; kept = kept->next) {
        PyObject *plan =
            Py_BuildValue("NN", rt_queue_object(kept->queue), rt_plan_as_tuple(kept->command.plan));
        if (!plan || PyList_Append(plans, plan) < 0)
            Py_CLEAR(plans);
        Py_XDECREF(plan);
    }
    return plans;
}

/* Gives the number of runs that were submitted whole, and the exception that ended them or None. */
RT_FUNCTION(replay)
{
    numba_rt_queue *queue;
    PyObject *capsules;
    long long times, tag;
    if (!PyArg_ParseTuple(args, "O&O!LL", rt_as_queue, &queue, &PyList_Type, &capsules, &times,
                          &tag))
        return NULL;
    if (rt_active_capture)
        return rt_none_or_raise(rt_refuse_to_capture("the run of an Executable, which waits,"));
    Py_ssize_t count = PyList_GET_SIZE(capsules);
    rt_kept **lists = PyMem_New(rt_kept *, (size_t)count);
    bool ok = lists || PyErr_NoMemory();
    for (Py_ssize_t i = 0; ok && i < count; i++)
        ok = as_commands(PyList_GET_ITEM(capsules, i), &lists[i]);
    PyObject *result = NULL;
    if (ok) {
        int64_t remaining = times;
        rt_thread_state *gil = rt_release_gil();
        int status = rt_replay(queue, lists, count, &remaining, tag);
        rt_restore_gil(gil);
        result =
            Py_BuildValue("LN", times - remaining, status ? rt_take_error() : Py_NewRef(Py_None));
    }
    PyMem_Free(lists);
    return result;
}

/* Profiles */

RT_FUNCTION(count_profiles)
{
    long change;
    if (!PyArg_ParseTuple(args, "l", &change))
        return NULL;
    rt_profiles += change;
    Py_RETURN_NONE;
}

RT_FUNCTION(finish_queues)
{
    (void)args;
    rt_thread_state *gil = rt_release_gil();
    int status = rt_queues_finish(true);
    rt_restore_gil(gil);
    return rt_none_or_raise(status);
}

static PyObject *name_of(const rt_span *span)
{
    if (!span->kernel)
        return PyUnicode_FromString(span->kind == NUMBA_RT_COPY ? "(copy)" : "(fill)");
    return rt_text(span->kernel->program ? span->kernel->program->name : span->kernel->name);
}

RT_FUNCTION(take_spans)
{
    (void)args;
    PyObject *spans = PyList_New(0);
    for (rt_span *span = rt_spans_take(), *next; span; span = next) {
        PyObject *item = spans
                             ? Py_BuildValue("NOLKKK", name_of(span), span->queue->details,
                                             span->tag, span->submitted, span->started, span->ended)
                             : NULL;
        if (!item || PyList_Append(spans, item) < 0)
            Py_CLEAR(spans);
        Py_XDECREF(item);
        next = span->next;
        numba_rt_queue_release(span->queue);
        rt_span_free(span);
    }
    return spans;
}

PyMethodDef rt_replay_functions[] = {
    RT_ENTRY(swap_capture),
    RT_ENTRY(active_capture),
    RT_ENTRY(refuse_if_capturing),
    RT_ENTRY(program_kernel),
    RT_ENTRY(submit_slots),
    RT_ENTRY(keep_commands),
    RT_ENTRY(set_scalar),
    RT_ENTRY(meets_precondition),
    RT_ENTRY(plans_of),
    RT_ENTRY(replay),
    RT_ENTRY(count_profiles),
    RT_ENTRY(finish_queues),
    RT_ENTRY(take_spans),
    {0},
};
