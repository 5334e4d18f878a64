/* Tells, in a few comparisons, that the names which compiled code has read are bound as they were.
 *
 * numba_rt/compiler/bindings.py says what to watch, and decides what a change means.
 */
#include "bindings.h"

/* As in numba_rt/compiler/extensions.py. */
#define UNBOUND Py_NotImplemented

typedef struct {
    PyObject *holder;
    PyObject *expected; /* for a dict, its (name, value) pairs; for an array, its bytes */
    enum { SCOPE, CELL, CODE, DEFAULTS, ARRAY } kind;
    _Atomic uint64_t version; /* of a dict, when it last held those values */
} watched;

struct rt_watch {
    PyObject_VAR_HEAD PyObject *owned; /* keeps all of the items' objects alive */
    atomic_bool expired;
    watched items[];
};

/* CPython changes this with each change of a dict. Its successor, a dict's watcher, is not in 3.11,
 * and would slow the user's every assignment. */
static uint64_t version_of(PyObject *dict)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    return ((PyDictObject *)dict)->ma_version_tag;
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

/* `bytes` are those of array.tobytes("A"). */
static bool has_contents(const rt_ndarray *array, PyObject *bytes)
{
    enum { C_OR_F_CONTIGUOUS = 3 };
    const char *expected = PyBytes_AS_STRING(bytes);
    Py_ssize_t size = array->dtype->itemsize;
    for (int axis = 0; axis < array->ndim; axis++)
        size *= array->shape[axis];
    if (size != PyBytes_GET_SIZE(bytes))
        return false;
    return array->flags & C_OR_F_CONTIGUOUS ? !memcmp(array->data, expected, (size_t)size)
                                            : has_elements(array, 0, array->data, &expected);
}

static inline bool is_untouched(const watched *item)
{
    PyObject *value;
    switch (item->kind) {
    case SCOPE:
        return version_of(item->holder) == item->version;
    case CELL:
        value = PyCell_GET(item->holder);
        return (value ? value : UNBOUND) == item->expected;
    case CODE:
        return PyFunction_GET_CODE(item->holder) == item->expected;
    case DEFAULTS:
        value = PyFunction_GET_DEFAULTS(item->holder);
        return (value ? value : Py_None) == item->expected;
    default:
        return has_contents((const rt_ndarray *)item->holder, item->expected);
    }
}

static bool has_values(watched *scope)
{
    uint64_t version = version_of(scope->holder);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(scope->expected); i++) {
        PyObject *pair = PyTuple_GET_ITEM(scope->expected, i);
        PyObject *value = PyDict_GetItemWithError(scope->holder, PyTuple_GET_ITEM(pair, 0));
        if ((value ? value : UNBOUND) != PyTuple_GET_ITEM(pair, 1))
            return false;
    }
    atomic_store_explicit(&scope->version, version, memory_order_relaxed);
    return true;
}

bool rt_watch_holds(rt_watch *watch)
{
    for (watched *item = watch->items; item < watch->items + Py_SIZE(watch); item++)
        if (!is_untouched(item) && !(item->kind == SCOPE && has_values(item)))
            return false;
    return !watch->expired;
}

bool rt_watch_surely_holds(const rt_watch *watch)
{
    for (const watched *item = watch->items; item < watch->items + Py_SIZE(watch); item++)
        if (!is_untouched(item))
            return false;
    return !watch->expired;
}

/* Watch(*pairs), each of a holder and of what it is expected to hold. */
static PyObject *watch_new(PyTypeObject *class, PyObject *pairs, PyObject *Py_UNUSED(keywords))
{
    rt_watch *self = (rt_watch *)class->tp_alloc(class, PyTuple_GET_SIZE(pairs));
    if (!self)
        return NULL;
    self->owned = Py_NewRef(pairs);
    for (Py_ssize_t i = 0; i < Py_SIZE(self); i++) {
        watched *item = &self->items[i];
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(pairs, i), "OO", &item->holder, &item->expected)) {
            Py_DECREF(self);
            return NULL;
        }
        item->version = UINT64_MAX;
        item->kind = PyDict_Check(item->holder)        ? SCOPE
                     : PyCell_Check(item->holder)      ? CELL
                     : !PyFunction_Check(item->holder) ? ARRAY
                     : PyCode_Check(item->expected)    ? CODE
                                                       : DEFAULTS;
    }
    return (PyObject *)self;
}

static int watch_traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((rt_watch *)self)->owned);
    return 0;
}

static void watch_dealloc(PyObject *self)
{
    PyObject_GC_UnTrack(self);
    Py_XDECREF(((rt_watch *)self)->owned);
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
    .tp_itemsize = sizeof(watched),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = watch_new,
    .tp_traverse = watch_traverse,
    .tp_dealloc = watch_dealloc,
    .tp_methods = watch_methods,
};

/* Calls self._follow_bindings() unless self._watch holds, and then the other base's __call__. */
static PyObject *watched_call(PyObject *self, PyObject *args, PyObject *keywords)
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

/* A first base for a numba dispatcher. A __call__ in Python would cost as much as a launch. */
PyTypeObject rt_watched_callable_class = {
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "numba_rt._core.WatchedCallable",
    .tp_basicsize = sizeof(PyObject),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_call = watched_call,
};
