/* Tells, in a few comparisons, that the names which compiled code has read are bound as they were.
 *
 * numba_rt/frontend/fingerprint/bindings.py says what to watch, and decides what a change means.
 */
#include "python/watch.h"

#include "python/dynamo.h"

#include <structmember.h>

#include "python/array.h"

/* As in numba_rt/frontend/fingerprint/extensions.py. */
#define UNBOUND Py_NotImplemented

/* A cell's or a slot's contents, a function's code or defaults, or a dict's version. */
typedef struct {
    const volatile uintptr_t *place;
    _Atomic uintptr_t expected;
} word;

struct rt_watch {
    PyObject_VAR_HEAD PyObject
        *pairs;       /* for each word, its holder and what that is expected to hold */
    PyObject *arrays; /* triples of an array, its dtype and its bytes */
    atomic_bool expired;
    word words[];
};

/* CPython changes this with each change of a dict. Its successor, a dict's watcher, is not in 3.11,
 * and would slow the user's every assignment. */
static const void *version_of(PyObject *dict)
{
    _Static_assert(sizeof(uintptr_t) == sizeof(uint64_t), "a version is read as a word");
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    return &((PyDictObject *)dict)->ma_version_tag;
#pragma GCC diagnostic pop
}

static bool has_elements(const rt_ndarray *array, int axis, const char *data, const char **expected)
{
    if (axis == array->ndim) {
        const char *element = *expected;
        *expected += array->dtype->itemsize;
        return !memcmp(data, element, (size_t)array->dtype->itemsize);
    }
    for (Py_ssize_t i = 0; i < array->shape[axis]; i++)
        if (!has_elements(array, axis + 1, data + i * array->strides[axis], expected))
            return false;
    return true;
}

/* `bytes` hold ndim, the shape and then array.tobytes("A"). */
static bool has_state(const rt_ndarray *array, const PyObject *dtype, PyObject *bytes)
{
    enum { C_OR_F_CONTIGUOUS = 3 };
    const Py_ssize_t *header = (const void *)PyBytes_AS_STRING(bytes);
    if ((const PyObject *)array->dtype != dtype || array->ndim != *header++)
        return false;
    for (int axis = 0; axis < array->ndim; axis++)
        if (array->shape[axis] != *header++)
            return false;
    const char *expected = (const char *)header;
    Py_ssize_t size = PyBytes_AS_STRING(bytes) + PyBytes_GET_SIZE(bytes) - expected;
    return array->flags & C_OR_F_CONTIGUOUS ? !memcmp(array->data, expected, (size_t)size)
                                            : has_elements(array, 0, array->data, &expected);
}

static bool are_arrays_unchanged(const rt_watch *watch)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(watch->arrays); i++) {
        PyObject **entry = ((PyTupleObject *)PyTuple_GET_ITEM(watch->arrays, i))->ob_item;
        if (!has_state((rt_ndarray *)entry[0], entry[1], entry[2]))
            return false;
    }
    return true;
}

static inline bool is_changed(const word *item)
{
    return *item->place != atomic_load_explicit(&item->expected, memory_order_relaxed);
}

bool rt_watch_surely_holds(const rt_watch *watch)
{
    for (const word *item = watch->words, *end = item + Py_SIZE(watch); item < end; item++)
        if (is_changed(item))
            return false;
    return !watch->expired && (!PyTuple_GET_SIZE(watch->arrays) || are_arrays_unchanged(watch));
}

static bool has_values(PyObject *dict, PyObject *items)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(items); i++) {
        PyObject *item = PyTuple_GET_ITEM(items, i);
        PyObject *value = PyDict_GetItemWithError(dict, PyTuple_GET_ITEM(item, 0));
        if ((value ? value : UNBOUND) != PyTuple_GET_ITEM(item, 1))
            return false;
    }
    return true;
}

/* Takes the new versions of dicts in which only other names have changed. */
static bool catch_up(rt_watch *watch)
{
    for (Py_ssize_t i = 0; i < Py_SIZE(watch); i++) {
        word *item = &watch->words[i];
        if (!is_changed(item))
            continue;
        PyObject *pair = PyTuple_GET_ITEM(watch->pairs, i), *holder = PyTuple_GET_ITEM(pair, 0);
        uintptr_t version = *item->place;
        if (!PyDict_Check(holder) || !has_values(holder, PyTuple_GET_ITEM(pair, 1)))
            return false;
        atomic_store_explicit(&item->expected, version, memory_order_relaxed);
    }
    return !watch->expired && are_arrays_unchanged(watch);
}

bool rt_watch_holds(rt_watch *watch) { return rt_watch_surely_holds(watch) || catch_up(watch); }

/* A dict is expected to hold some (name, value) pairs, and a function its code or its defaults.
 * A slot's holder is the pair of an object and the slot's descriptor. */
static void set_word(word *item, PyObject *holder, PyObject *expected)
{
    const void *place;
    if (PyDict_Check(holder)) {
        place = version_of(holder);
        expected = (PyObject *)UINTPTR_MAX; /* so that the first check looks at the names */
    } else if (PyCell_Check(holder)) {
        place = &((PyCellObject *)holder)->ob_ref;
        expected = expected == UNBOUND && !PyCell_GET(holder) ? NULL : expected;
    } else if (PyTuple_Check(holder)) {
        const PyMemberDescrObject *slot = (PyMemberDescrObject *)PyTuple_GET_ITEM(holder, 1);
        place = (const char *)PyTuple_GET_ITEM(holder, 0) + slot->d_member->offset;
        expected = expected == UNBOUND ? NULL : expected;
    } else if (PyCode_Check(expected)) {
        place = &((PyFunctionObject *)holder)->func_code;
    } else {
        place = &((PyFunctionObject *)holder)->func_defaults;
        expected = expected == Py_None ? NULL : expected;
    }
    item->place = place;
    item->expected = (uintptr_t)expected;
}

/* Watch(pairs, arrays) */
static PyObject *watch_new(PyTypeObject *class, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *pairs, *arrays;
    if (!PyArg_ParseTuple(args, "O!O!", &PyTuple_Type, &pairs, &PyTuple_Type, &arrays))
        return NULL;
    rt_watch *self = (rt_watch *)class->tp_alloc(class, PyTuple_GET_SIZE(pairs));
    if (!self)
        return NULL;
    self->pairs = Py_NewRef(pairs);
    self->arrays = Py_NewRef(arrays);
    for (Py_ssize_t i = 0; i < Py_SIZE(self); i++) {
        PyObject *pair = PyTuple_GET_ITEM(pairs, i);
        set_word(&self->words[i], PyTuple_GET_ITEM(pair, 0), PyTuple_GET_ITEM(pair, 1));
    }
    return (PyObject *)self;
}

static int watch_traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((rt_watch *)self)->pairs);
    Py_VISIT(((rt_watch *)self)->arrays);
    return 0;
}

static void watch_dealloc(PyObject *self)
{
    PyObject_GC_UnTrack(self);
    Py_DECREF(((rt_watch *)self)->pairs);
    Py_DECREF(((rt_watch *)self)->arrays);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *watch_holds(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return PyBool_FromLong(rt_watch_holds((rt_watch *)self));
}

static PyObject *watch_expire(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    ((rt_watch *)self)->expired = true;
    Py_RETURN_NONE;
}

static PyMethodDef watch_methods[] = {
    {"holds", watch_holds, METH_NOARGS, NULL},
    {"expire", watch_expire, METH_NOARGS, NULL},
    {0},
};

PyTypeObject rt_watch_class = {
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "numba_rt._core.Watch",
    .tp_basicsize = sizeof(rt_watch),
    .tp_itemsize = sizeof(word),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = watch_new,
    .tp_traverse = watch_traverse,
    .tp_dealloc = watch_dealloc,
    .tp_methods = watch_methods,
};

/* Calls self._follow_bindings() unless self._watch holds, and then the other base's __call__. */
static PyObject *call_with_present_bindings(PyObject *self, PyObject *args, PyObject *keywords)
{
    static PyObject *name;
    if (!name && !(name = PyUnicode_InternFromString("_watch")))
        return NULL;
    PyObject *watch = PyObject_GetAttr(self, name);
    if (!watch)
        return NULL;
    bool holds = Py_IS_TYPE(watch, &rt_watch_class) && rt_watch_holds((rt_watch *)watch);
    Py_DECREF(watch);
    if (!holds) {
        PyObject *result = PyObject_CallMethod(self, "_follow_bindings", NULL);
        if (!result)
            return NULL;
        Py_DECREF(result);
    }
    PyTypeObject *base = Py_TYPE(self);
    while (base->tp_flags & Py_TPFLAGS_HEAPTYPE) /* down to numba's class in C */
        base = base->tp_base;
    return base->tp_call(self, args, keywords);
}

static PyObject *watched_call(PyObject *self, PyObject *args, PyObject *keywords)
{
    PyObject *paused = rt_pause_dynamo();
    PyObject *result = call_with_present_bindings(self, args, keywords);
    rt_resume_dynamo(paused);
    return result;
}

/* A first base for a numba dispatcher. A __call__ in Python would cost as much as a launch. */
PyTypeObject rt_watched_callable_class = {
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "numba_rt._core.WatchedCallable",
    .tp_basicsize = sizeof(PyObject),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_call = watched_call,
};
