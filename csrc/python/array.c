/* The base class of USMArray: a meminfo, and a NumPy array as its layout. */
#include "python/array.h"

#include <structmember.h>

#include "core/allocation.h"
#include "core/meminfo.h"
#include "python/exceptions.h"
#include "python/handles.h"
#include "python/registry.h"

enum { /* NumPy's flags and type numbers */
       C_CONTIGUOUS = 0x1,
       F_CONTIGUOUS = 0x2,
       ALIGNED = 0x100,
       WRITEABLE = 0x400,
       UINT16 = 4,
       INT64 = 9,
       LONG_DOUBLE = 13,
       COMPLEX_DOUBLE = 15,
       STRUCTURED = 20,
       DATETIME = 21,
       TIMEDELTA = 22,
       HALF = 23,
       FIRST_USER_DTYPE = 256,
};

int rt_passed_integer(const rt_dtype *dtype)
{
    if (dtype->number == DATETIME || dtype->number == TIMEDELTA)
        return INT64;
    bool is_bfloat16 = dtype->number >= FIRST_USER_DTYPE &&
                       !strcmp(dtype->scalar_type->tp_name, "ml_dtypes.bfloat16");
    return dtype->number == HALF || is_bfloat16 ? UINT16 : 0;
}

rt_argument_kind rt_kind_of_dtype(const rt_dtype *dtype)
{
    if (dtype->number < RT_SCALAR_DTYPES)
        return (rt_argument_kind){.dtype = (uint8_t)dtype->number};
    return (rt_argument_kind){.dtype = STRUCTURED, .detail = (PyObject *)dtype};
}

bool rt_classify_array(const rt_ndarray *array, rt_argument_kind *kind)
{
    int number = array->dtype->number, flags = array->flags;
    rt_argument_kind element = rt_kind_of_dtype(array->dtype);
    *kind = (rt_argument_kind){
        .dtype = element.dtype,
        .ndim = (uint8_t)array->ndim,
        .layout = flags & C_CONTIGUOUS   ? 'C'
                  : flags & F_CONTIGUOUS ? 'F'
                                         : 'A',
        .writable = !!(flags & WRITEABLE),
        .aligned = !!(flags & ALIGNED),
        .detail = element.detail,
    };
    if (number == STRUCTURED) /* Python looks at the fields */
        return true;
    bool is_plain = number >= 0 && number <= COMPLEX_DOUBLE && number != LONG_DOUBLE;
    return (is_plain || rt_passed_integer(array->dtype)) && array->dtype->byteorder != '>';
}

PyObject *rt_kind_as_tuple(rt_argument_kind kind)
{
    return Py_BuildValue("iiCNNO", kind.dtype, kind.ndim, kind.layout,
                         PyBool_FromLong(kind.writable), PyBool_FromLong(kind.aligned),
                         kind.detail ? kind.detail : Py_None);
}

/* Entries of NumPy's C interface, whose places in its table never change. */
PyTypeObject *rt_ndarray_class, *rt_dtype_class, *rt_generic_class;
static PyObject *(*numpy_descr_from_type)(int number);
static PyObject *(*numpy_new_from_descr)(PyObject *type, PyObject *dtype, int ndim,
                                         const Py_ssize_t *shape, const Py_ssize_t *strides,
                                         void *data, int flags, PyObject *prototype);

PyTypeObject *rt_scalar_classes[RT_SCALAR_DTYPES];

int rt_numpy_init(void)
{
    PyObject *module = PyImport_ImportModule("numpy._core._multiarray_umath");
    PyObject *capsule = module ? PyObject_GetAttrString(module, "_ARRAY_API") : NULL;
    void **table = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF(module);
    if (!table)
        return -1;
    rt_ndarray_class = table[2];
    rt_dtype_class = table[3];
    rt_generic_class = table[10];
    *(void **)&numpy_descr_from_type = table[45];
    *(void **)&numpy_new_from_descr = table[94];
    for (int number = 0; number < RT_SCALAR_DTYPES; number++) {
        PyObject *dtype = numpy_descr_from_type(number);
        if (!dtype)
            return -1;
        rt_scalar_classes[number] = ((rt_dtype *)dtype)->scalar_type; /* a static class */
        Py_DECREF(dtype);
    }
    return 0;
}

PyObject *rt_dtype_of_number(int number) { return numpy_descr_from_type(number); }

PyObject *rt_layout_new(PyObject *dtype, int ndim, const Py_ssize_t *shape,
                        const Py_ssize_t *strides, void *data, bool writable)
{
    static max_align_t nowhere; /* given NULL, NumPy would allocate */
    return dtype ? numpy_new_from_descr(rt_registered.layout_class, dtype, ndim, shape, strides,
                                        data ? data : &nowhere, writable ? WRITEABLE : 0, NULL)
                 : NULL;
}

PyObject *rt_array_new(NRT_MemInfo *meminfo, PyObject *layout, PyObject *queue)
{
    numba_rt_queue *home = rt_meminfo_home(meminfo);
    if (!home)
        return rt_raise();
    if (!(queue = queue ? Py_NewRef(queue) : rt_queue_object(home)))
        return NULL;
    rt_array *self = (rt_array *)PyType_GenericAlloc((PyTypeObject *)rt_registered.array_class, 0);
    if (!self) {
        Py_DECREF(queue);
        return NULL;
    }
    self->queue = queue;
    self->layout = (rt_ndarray *)Py_NewRef(layout);
    rt_meminfo_retain(self->meminfo = meminfo);
    return (PyObject *)self;
}

NRT_MemInfo *rt_meminfo_borrow(numba_rt_queue *queue, void *data, size_t size, int usm_type,
                               PyObject *owner)
{
    NRT_MemInfo *meminfo = rt_meminfo_with_owner(queue, data, size, usm_type, owner);
    if (meminfo)
        Py_INCREF(owner);
    if (PyObject_TypeCheck(owner, &rt_array_class))
        rt_meminfo_set_tensor(meminfo, rt_allocation_of(((rt_array *)owner)->meminfo)->tensor);
    return meminfo;
}

PyObject *rt_array_borrow(PyObject *queue, PyObject *layout, int usm_type, PyObject *owner)
{
    numba_rt_queue *handle;
    if (!rt_as_queue_object(queue, &handle))
        return NULL;
    const rt_ndarray *array = (rt_ndarray *)layout;
    Py_ssize_t start = 0, end = array->dtype->itemsize;
    bool is_empty = false;
    for (int i = 0; i < array->ndim; i++) {
        *(array->strides[i] < 0 ? &start : &end) += (array->shape[i] - 1) * array->strides[i];
        is_empty |= !array->shape[i];
    }
    if (is_empty)
        start = end = 0;
    NRT_MemInfo *meminfo =
        rt_meminfo_borrow(handle, array->data + start, (size_t)(end - start), usm_type, owner);
    PyObject *result = meminfo ? rt_array_new(meminfo, layout, queue) : rt_raise();
    rt_meminfo_release(meminfo);
    return result;
}

bool rt_is_same_layout(const rt_ndarray *a, const rt_ndarray *b)
{
    bool same = a->data == b->data && a->ndim == b->ndim;
    for (int i = 0; same && i < a->ndim; i++)
        same = a->shape[i] == b->shape[i] && a->strides[i] == b->strides[i];
    return same && PyObject_RichCompareBool((PyObject *)a->dtype, (PyObject *)b->dtype, Py_EQ) == 1;
}

bool rt_is_writable(const rt_ndarray *array) { return array->flags & WRITEABLE; }

void rt_array_describe(const rt_array *array, numba_rt_arraystruct *result)
{
    const rt_ndarray *layout = array->layout;
    *result =
        (numba_rt_arraystruct){array->meminfo, NULL, 1, layout->dtype->itemsize, layout->data};
    for (int i = 0; i < layout->ndim; i++) {
        result->nitems *= layout->shape[i];
        result->shape_and_strides[i] = layout->shape[i];
        result->shape_and_strides[layout->ndim + i] = layout->strides[i];
    }
}

static void array_dealloc(PyObject *object)
{
    rt_array *self = (rt_array *)object;
    PyObject_GC_UnTrack(object);
    Py_DECREF(self->layout);
    Py_DECREF(self->queue);
    rt_meminfo_release(self->meminfo);
    Py_TYPE(object)->tp_free(object);
}

/* A queue may hold an array of its own, as its merge buffer. */
static int array_traverse(PyObject *object, visitproc visit, void *arg)
{
    Py_VISIT(((rt_array *)object)->queue);
    return 0;
}

static PyObject *array_owner(PyObject *object, void *unused)
{
    (void)unused;
    PyObject *owner = rt_meminfo_owner(((rt_array *)object)->meminfo);
    return Py_NewRef(owner ? owner : Py_None);
}

static PyObject *array_view(PyObject *object, PyObject *layout)
{
    if (!PyObject_TypeCheck(layout, (PyTypeObject *)rt_registered.layout_class))
        return PyErr_Format(PyExc_TypeError, "expected a Layout");
    return rt_array_new(((rt_array *)object)->meminfo, layout, ((rt_array *)object)->queue);
}

static PyObject *array_usm_code(PyObject *object, void *unused)
{
    (void)unused;
    return PyLong_FromLongLong(numba_rt_array_usm_type(((rt_array *)object)->meminfo));
}

/* numba's dispatcher reads this attribute before it falls back on Python's typeof. */
static PyObject *array_numba_type(PyObject *object, void *unused)
{
    (void)unused;
    rt_argument_kind kind;
    if (!rt_classify_array(((rt_array *)object)->layout, &kind))
        return PyErr_Format(PyExc_AttributeError, "numba has no type for this dtype");
    PyObject *description = rt_kind_as_tuple(kind);
    PyObject *type =
        description ? PyObject_CallObject(rt_registered.array_type, description) : NULL;
    Py_XDECREF(description);
    return type;
}

static PyMethodDef array_methods[] = {
    {"_view", array_view, METH_O, NULL},
    {0},
};

static PyMemberDef array_members[] = {
    {"_queue", T_OBJECT, offsetof(rt_array, queue), READONLY, NULL},
    {"_layout", T_OBJECT, offsetof(rt_array, layout), READONLY, NULL},
    {0},
};

static PyGetSetDef array_attributes[] = {
    {"_owner", array_owner, NULL, NULL, NULL},
    {"_usm_code", array_usm_code, NULL, NULL, NULL},
    {"_numba_type_", array_numba_type, NULL, NULL, NULL},
    {0},
};

PyTypeObject rt_array_class = {
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "numba_rt._core.Array",
    .tp_basicsize = sizeof(rt_array),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = array_traverse,
    .tp_dealloc = array_dealloc,
    .tp_methods = array_methods,
    .tp_members = array_members,
    .tp_getset = array_attributes,
};
