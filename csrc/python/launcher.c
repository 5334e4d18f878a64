/* Launches from Python. A repeated launch runs no Python code.
 *
 * Anything unfamiliar goes to the kernel's _prepare method, which raises a
 * helpful error or returns the same launch in the plain forms known here.
 */
#include "python/launcher.h"

#include <stddef.h>
#include <structmember.h>

#include "core/capture.h"
#include "core/launch.h"
#include "core/meminfo.h"
#include "core/pending.h"
#include "core/threads.h"
#include "python/array.h"
#include "python/dynamo.h"
#include "python/event.h"
#include "python/exceptions.h"
#include "python/handles.h"
#include "python/marshal.h"
#include "python/registry.h"
#include "python/tensors.h"
#include "python/watch.h"

typedef struct specialisation {
    struct specialisation *next;
    numba_rt_program *program;
    PyObject *owner, *watch; /* the program's, and that under which it is right; or both NULL */
    int64_t ndim;
    bool grouped;
    Py_ssize_t kind_count;
    rt_argument_kind kinds[]; /* which own their details */
} specialisation;

typedef struct {
    PyObject_HEAD
    specialisation *known; /* guarded by the GIL */
    char has_constants;    /* a plain number may then be one, which only _prepare knows */
} launcher;

static bool read_extent(PyObject *number, int64_t *extent)
{
    int overflow;
    if (!PyLong_CheckExact(number))
        return false;
    *extent = PyLong_AsLongLongAndOverflow(number, &overflow);
    return *extent >= 0;
}

/* The number of dimensions, or zero for what is no plain Range or tuple. */
static int64_t read_range(PyObject *object, int64_t *extents)
{
    bool ok = (Py_IS_TYPE(object, (PyTypeObject *)rt_registered.range_class) ||
               PyTuple_CheckExact(object) || rt_is_tensor_shape(object)) &&
              Py_SIZE(object) <= 3;
    for (Py_ssize_t i = 0; ok && i < PyTuple_GET_SIZE(object); i++)
        ok = read_extent(PyTuple_GET_ITEM(object, i), &extents[i]);
    return ok ? PyTuple_GET_SIZE(object) : 0;
}

static int64_t read_range_attribute(PyObject *object, const char *name, int64_t *extents)
{
    PyObject *range = PyObject_GetAttrString(object, name);
    int64_t ndim = range ? read_range(range, extents) : 0;
    Py_XDECREF(range);
    PyErr_Clear();
    return ndim;
}

static bool read_index_space(PyObject *object, numba_rt_index_space *space)
{
    space->local[0] = 0;
    if (!Py_IS_TYPE(object, (PyTypeObject *)rt_registered.nd_range_class))
        return (space->ndim =
                    read_extent(object, space->global) ? 1 : read_range(object, space->global));
    space->ndim = read_range_attribute(object, "_global", space->global);
    return space->ndim && read_range_attribute(object, "_local", space->local) == space->ndim;
}

static bool is_same_kind(const rt_argument_kind *a, const rt_argument_kind *b)
{
    if (memcmp(a, b, offsetof(rt_argument_kind, aligned) + sizeof a->aligned))
        return false;
    if (a->detail == b->detail || a->layout == 'K') /* numba interns its types */
        return a->detail == b->detail;
    int equal = PyObject_RichCompareBool(a->detail, b->detail, Py_EQ);
    PyErr_Clear();
    return equal == 1;
}

static specialisation *find_known(const launcher *self, const numba_rt_index_space *space,
                                  const rt_arguments *arguments)
{
    for (specialisation *known = self->known; known; known = known->next) {
        bool same = known->ndim == space->ndim && known->grouped == !!space->local[0] &&
                    known->kind_count == arguments->kind_count;
        for (Py_ssize_t i = 0; same && i < known->kind_count; i++)
            same = is_same_kind(&known->kinds[i], &arguments->kinds[i]);
        if (same)
            return known;
    }
    return NULL;
}

static PyObject *kinds_as_tuple(const rt_arguments *arguments)
{
    PyObject *kinds = PyTuple_New(arguments->kind_count);
    for (Py_ssize_t i = 0; kinds && i < arguments->kind_count; i++) {
        PyObject *kind = rt_kind_as_tuple(arguments->kinds[i]);
        if (kind)
            PyTuple_SET_ITEM(kinds, i, kind);
        else
            Py_CLEAR(kinds);
    }
    return kinds;
}

static specialisation *add_known(launcher *self, const numba_rt_index_space *space,
                                 const rt_arguments *arguments)
{
    size_t size = (size_t)arguments->kind_count * sizeof(rt_argument_kind);
    specialisation *added = PyMem_Malloc(sizeof *added + size);
    if (!added)
        return NULL;
    *added = (specialisation){.next = self->known,
                              .ndim = space->ndim,
                              .grouped = space->local[0],
                              .kind_count = arguments->kind_count};
    memcpy(added->kinds, arguments->kinds, size);
    for (Py_ssize_t i = 0; i < added->kind_count; i++)
        Py_XINCREF(added->kinds[i].detail);
    return self->known = added;
}

static void set_program(specialisation *known, numba_rt_program *program, PyObject *watch)
{
    PyObject *earlier_owner = known->owner, *earlier_watch = known->watch;
    known->program = program;
    known->owner = program ? Py_NewRef(program->owner) : NULL;
    known->watch = Py_XNewRef(watch);
    Py_XDECREF(earlier_owner);
    Py_XDECREF(earlier_watch);
}

/* The caller gets a reference to the program's owner. NULL with no exception where _prepare should
 * look at the arguments. */
static numba_rt_program *specialise(launcher *self, const numba_rt_index_space *space,
                                    const rt_arguments *arguments)
{
    numba_rt_program *program = NULL;
    PyObject *owner, *watch;
    PyObject *found =
        PyObject_CallMethod((PyObject *)self, "_program_of_kinds", "LiN", (long long)space->ndim,
                            !!space->local[0], kinds_as_tuple(arguments));
    if (found && found != Py_None &&
        PyArg_ParseTuple(found, "OO!O&", &owner, &rt_watch_class, &watch, rt_as_address,
                         &program)) {
        Py_INCREF(owner);
        specialisation *known = find_known(self, space, arguments);
        if (known || (known = add_known(self, space, arguments)))
            set_program(known, program, watch);
    }
    Py_XDECREF(found);
    return program;
}

static numba_rt_buffer *numpy_buffer(rt_arguments *arguments, int64_t i)
{
    bool is_numpy = arguments->types[i] == NUMBA_RT_ARG_BUFFER && arguments->numpy_arrays[i];
    return is_numpy ? arguments->args[i] : NULL;
}

/* A launch that outlives the call needs references of its own. */
static int hold_numpy_arrays(rt_arguments *arguments)
{
    for (int64_t i = 0; i < arguments->count; i++) {
        numba_rt_buffer *buffer = numpy_buffer(arguments, i);
        if (buffer && !(buffer->meminfo = rt_meminfo_borrow(
                            NULL, buffer->data, 0, NUMBA_RT_USM_HOST, arguments->numpy_arrays[i])))
            return -1;
    }
    return 0;
}

static void release_numpy_arrays(rt_arguments *arguments)
{
    for (int64_t i = 0; i < arguments->count; i++) {
        numba_rt_buffer *buffer = numpy_buffer(arguments, i);
        if (buffer)
            rt_meminfo_release(buffer->meminfo);
    }
}

static int submit(numba_rt_program *program, const numba_rt_index_space *space,
                  rt_arguments *arguments, const rt_event_list *dependencies, numba_rt_event **done)
{
    numba_rt_queue *queue =
        numba_rt_program_queue(program, arguments->args, arguments->types, arguments->count);
    numba_rt_kernel *kernel = queue ? numba_rt_program_kernel(program, queue) : NULL;
    if (!kernel || (!done && rt_queue_catch_up(queue) < 0))
        return -1;
    if (space->local[0] && kernel->grouped) /* a CUDA kernel may have no need of its blocks */
        return numba_rt_submit_ndrange(kernel, queue, arguments->args, arguments->types,
                                       arguments->count, space->global, space->local, space->ndim,
                                       dependencies->events, dependencies->count, done);
    return numba_rt_submit_range(kernel, queue, arguments->args, arguments->types, arguments->count,
                                 space->global, space->ndim, dependencies->events,
                                 dependencies->count, done);
}

static PyObject *submit_and_wait(numba_rt_program *program, const numba_rt_index_space *space,
                                 rt_arguments *arguments)
{
    static const rt_event_list none;
    if (arguments->tensor_count) {
        if (rt_count_writes(arguments, program) < 0)
            return NULL;
        rt_works_on_tensors = true;
        int status = submit(program, space, arguments, &none, NULL);
        rt_works_on_tensors = false;
        return rt_none_or_raise(status);
    }
    if (!rt_active_capture)
        return rt_none_or_raise(submit(program, space, arguments, &none, NULL));
    int status =
        hold_numpy_arrays(arguments) < 0 ? -1 : submit(program, space, arguments, &none, NULL);
    release_numpy_arrays(arguments);
    return rt_none_or_raise(status);
}

static PyObject *submit_behind(const rt_event_list *events, numba_rt_program *program,
                               const numba_rt_index_space *space, rt_arguments *arguments)
{
    numba_rt_event *done = NULL;
    if (hold_numpy_arrays(arguments) < 0 || submit(program, space, arguments, events, &done) < 0)
        rt_raise();
    release_numpy_arrays(arguments);

    /* Waiting for a launch also drops its arguments, so one event serves as both. */
    PyObject *event = done ? rt_event_object(done) : NULL;
    PyObject *pair = event ? PyTuple_Pack(2, event, event) : NULL;
    Py_XDECREF(event);
    return pair;
}

static void reverse(int64_t *extents, int64_t ndim)
{
    int64_t first = extents[0];
    extents[0] = extents[ndim - 1];
    extents[ndim - 1] = first;
}

/* Sets *result and returns true, unless the launch is not in plain form. */
static bool try_launch(PyObject *kernel, PyObject *index_space, const rt_event_list *events,
                       PyObject *const *objects, Py_ssize_t count, PyObject **result)
{
    numba_rt_index_space space;
    rt_arguments arguments;
    if (!read_index_space(index_space, &space) ||
        !rt_marshal(&arguments, objects, count, events || rt_active_capture))
        return false;

    *result = NULL;
    const specialisation *known = find_known((launcher *)kernel, &space, &arguments);
    numba_rt_program *program;
    if (known && known->watch && rt_watch_holds((rt_watch *)known->watch))
        Py_INCREF((program = known->program)->owner);
    else
        program = specialise((launcher *)kernel, &space, &arguments);
    if (program) {
        if (program->is_reversed) {
            reverse(space.global, space.ndim);
            reverse(space.local, space.ndim);
        }
        if (program->declared_locals)
            rt_marshal_locals(&arguments, program->declared_locals);
        arguments.count =
            numba_rt_program_implicit(program, arguments.args, arguments.types, arguments.count);
        *result = events ? submit_behind(events, program, &space, &arguments)
                         : submit_and_wait(program, &space, &arguments);
        Py_DECREF(program->owner); /* another thread may have made the kernel forget it */
    }
    rt_marshal_clear(&arguments);
    return program || PyErr_Occurred();
}

/* `args` holds the kernel, the index space, any events, and then the kernel's arguments. */
static PyObject *launch_untraced(PyObject *const *args, Py_ssize_t count, PyObject *keywords,
                                 const rt_event_list *events)
{
    Py_ssize_t leading = events ? 3 : 2;
    PyObject *kernel = args[0], *result;
    if (!PyObject_TypeCheck(kernel, &rt_launcher_class))
        return PyErr_Format(rt_registered.argument_error,
                            "%R is not a kernel: decorate it with @numba_rt.kernel", kernel);
    if (!keywords && !((launcher *)kernel)->has_constants &&
        try_launch(kernel, args[1], events, args + leading, count - leading, &result))
        return result;

    /* _prepare(index_space, *args, **keywords) returns (index_space, *args). */
    PyObject *prepare = PyObject_GetAttrString(kernel, "_prepare");
    PyObject *bound = prepare ? PyMethod_New(prepare, args[1]) : NULL;
    PyObject *plain =
        bound ? PyObject_Vectorcall(bound, args + leading, (size_t)(count - leading), keywords)
              : NULL;
    Py_XDECREF(prepare);
    Py_XDECREF(bound);
    if (!plain)
        return NULL;
    PyObject **items = PySequence_Fast_ITEMS(plain);
    if (!try_launch(kernel, items[0], events, items + 1, PyTuple_GET_SIZE(plain) - 1, &result))
        result = PyErr_Format(rt_registered.argument_error,
                              "%R: the arguments need more than %d parameter slots (an array "
                              "takes one, and up to two more for each dimension)",
                              kernel, RT_MAX_SLOTS);
    Py_DECREF(plain);
    return result;
}

static PyObject *launch(PyObject *const *args, Py_ssize_t count, PyObject *keywords,
                        const rt_event_list *events)
{
    PyObject *paused = rt_pause_dynamo();
    PyObject *result = launch_untraced(args, count, keywords, events);
    rt_resume_dynamo(paused);
    return result;
}

static PyObject *call_kernel(PyObject *module, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords)
{
    (void)module;
    if (count < 2)
        return PyErr_Format(rt_registered.argument_error,
                            "the call is call_kernel(kernel, index_space, *args)");
    return launch(args, count, keywords, NULL);
}

static PyObject *call_kernel_async(PyObject *module, PyObject *const *args, Py_ssize_t count,
                                   PyObject *keywords)
{
    (void)module;
    if (count < 3)
        return PyErr_Format(rt_registered.argument_error,
                            "the call is call_kernel_async(kernel, index_space, events, *args)");
    rt_event_list events;
    if (rt_event_list_read(&events, args[2]) < 0)
        return NULL;
    PyObject *result = launch(args, count, keywords, &events);
    rt_event_list_clear(&events);
    return result;
}

/* The kinds of plain arguments, or None. */
static PyObject *classify(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    (void)module;
    rt_arguments arguments;
    if (!rt_marshal(&arguments, args, count, false))
        Py_RETURN_NONE;
    PyObject *kinds = kinds_as_tuple(&arguments);
    rt_marshal_clear(&arguments);
    return kinds;
}

PyMethodDef rt_launch_functions[] = {
    {"call_kernel", (PyCFunction)(void (*)(void))call_kernel, METH_FASTCALL | METH_KEYWORDS,
     "call_kernel(kernel, index_space, /, *args)\n--\n\n"
     "Run a kernel where its arrays live, and wait for it."},
    {"call_kernel_async", (PyCFunction)(void (*)(void))call_kernel_async,
     METH_FASTCALL | METH_KEYWORDS,
     "call_kernel_async(kernel, index_space, events, /, *args)\n--\n\n"
     "Start a kernel after `events`, and return the events (released, done).\n\n"
     "The launch keeps its arguments alive; `released.wait()` drops them."},
    {"classify", (PyCFunction)(void (*)(void))classify, METH_FASTCALL, NULL},
    {0},
};

/* kernel[index_space] is call_kernel with its first two arguments bound. */
static PyObject *launcher_subscript(PyObject *self, PyObject *key)
{
    static PyObject *function;
    if (!function && !(function = PyCFunction_New(&rt_launch_functions[0], NULL)))
        return NULL;
    numba_rt_index_space space;
    /* Here a pair is a global and a local size. */
    bool may_be_pair = PyTuple_CheckExact(key) || (rt_is_tensor_shape(key) && Py_SIZE(key) > 1);
    PyObject *index_space = !may_be_pair && read_index_space(key, &space)
                                ? Py_NewRef(key)
                                : PyObject_CallMethod(self, "_subscript_space", "(O)", key);
    PyObject *with_kernel = index_space ? PyMethod_New(function, self) : NULL;
    PyObject *bound = with_kernel ? PyMethod_New(with_kernel, index_space) : NULL;
    Py_XDECREF(with_kernel);
    Py_XDECREF(index_space);
    return bound;
}

static int launcher_traverse(PyObject *self, visitproc visit, void *arg)
{
    for (specialisation *known = ((launcher *)self)->known; known; known = known->next) {
        Py_VISIT(known->owner);
        Py_VISIT(known->watch);
    }
    return 0;
}

static int launcher_clear(PyObject *self)
{
    for (specialisation *known = ((launcher *)self)->known; known; known = known->next)
        set_program(known, NULL, NULL);
    return 0;
}

static PyObject *launcher_forget(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    launcher_clear(self);
    Py_RETURN_NONE;
}

static void launcher_dealloc(PyObject *object)
{
    PyObject_GC_UnTrack(object);
    launcher_clear(object);
    for (specialisation *known = ((launcher *)object)->known, *next; known; known = next) {
        next = known->next;
        for (Py_ssize_t i = 0; i < known->kind_count; i++)
            Py_XDECREF(known->kinds[i].detail);
        PyMem_Free(known);
    }
    Py_TYPE(object)->tp_free(object);
}

static PyMethodDef launcher_methods[] = {
    {"_forget_programs", launcher_forget, METH_NOARGS, NULL},
    {0},
};

static PyMemberDef launcher_members[] = {
    {"_has_constants", T_BOOL, offsetof(launcher, has_constants), 0, NULL},
    {0},
};

static PyMappingMethods launcher_mapping = {.mp_subscript = launcher_subscript};

PyTypeObject rt_launcher_class = {
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "numba_rt._core.Launcher",
    .tp_basicsize = sizeof(launcher),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = PyType_GenericNew,
    .tp_traverse = launcher_traverse,
    .tp_clear = launcher_clear,
    .tp_methods = launcher_methods,
    .tp_members = launcher_members,
    .tp_dealloc = launcher_dealloc,
    .tp_as_mapping = &launcher_mapping,
};
