/* The base class of USMArray: a meminfo, and a NumPy array as its layout. */
#include "handles.h"

#include <structmember.h>

enum { /* NumPy's flags and type numbers */
       C_CONTIGUOUS = 0x1,
       F_CONTIGUOUS = 0x2,
       ALIGNED = 0x100,
       WRITEABLE = 0x400,
       LONG_DOUBLE = 13,
       COMPLEX_DOUBLE = 15,
       STRUCTURED = 20,
};

bool rt_classify_array(const rt_ndarray *array, rt_argument_kind *kind)
{
    int number = array->dtype->number, flags = array->flags;
    *kind = (rt_argument_kind){
        .dtype = (uint8_t)number,
        .ndim = (uint8_t)array->ndim,
        .layout = flags & C_CONTIGUOUS   ? 'C'
                  : flags & F_CONTIGUOUS ? 'F'
                                         : 'A',
        .writable = !!(flags & WRITEABLE),
        .aligned = !!(flags & ALIGNED),
        .detail = number == STRUCTURED ? (PyObject *)array->dtype : NULL,
    };
    if (kind->detail) /* Python looks at the fields */
        return true;
    return number >= 0 && number <= COMPLEX_DOUBLE && number != LONG_DOUBLE &&
           array->dtype->byteorder != '>';
}

PyObject *rt_kind_as_tuple(rt_argument_kind kind)
{
    return Py_BuildValue("iiCNNO", kind.dtype, kind.ndim, kind.layout,
                         PyBool_FromLong(kind.writable), PyBool_FromLong(kind.aligned),
                         kind.detail ? kind.detail : Py_None);
}

static PyObject *array_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    (void)keywords;
    PyObject *memory, *layout;
    NRT_MemInfo *meminfo;
    if (!PyArg_ParseTuple(args, "OO!", &memory, rt_python.ndarray, &layout) ||
        !rt_as_memory(memory, &meminfo))
        return NULL;
    rt_array *self = (rt_array *)type->tp_alloc(type, 0);
    if (self) {
        self->memory = Py_NewRef(memory);
        self->layout = (rt_ndarray *)Py_NewRef(layout);
        self->meminfo = meminfo;
    }
    return (PyObject *)self;
}

static void array_dealloc(PyObject *object)
{
    rt_array *self = (rt_array *)object;
    Py_DECREF(self->layout);
    Py_DECREF(self->memory);
    Py_TYPE(object)->tp_free(object);
}

/* numba's dispatcher reads this attribute before it falls back on Python's typeof. */
static PyObject *array_numba_type(PyObject *object, void *unused)
{
    (void)unused;
    rt_argument_kind kind;
    if (!rt_classify_array(((rt_array *)object)->layout, &kind))
        return PyErr_Format(PyExc_AttributeError, "numba has no type for this dtype");
    PyObject *description = rt_kind_as_tuple(kind);
    PyObject *type = description ? PyObject_CallObject(rt_python.array_type, description) : NULL;
    Py_XDECREF(description);
    return type;
}

static PyMemberDef array_members[] = {
    {"_memory", T_OBJECT, offsetof(rt_array, memory), READONLY, NULL},
    {"_layout", T_OBJECT, offsetof(rt_array, layout), READONLY, NULL},
    {0},
};

static PyGetSetDef array_attributes[] = {
    {"_numba_type_", array_numba_type, NULL, NULL, NULL},
    {0},
};

PyTypeObject rt_array_class = {
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "numba_rt._core.Array",
    .tp_basicsize = sizeof(rt_array),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = array_new,
    .tp_dealloc = array_dealloc,
    .tp_members = array_members,
    .tp_getset = array_attributes,
};

int32_t numba_rt_arraystruct_from_python(void *object, void *arraystruct)
{
    struct { /* numba's array struct */
        NRT_MemInfo *meminfo;
        PyObject *parent;
        Py_ssize_t nitems, itemsize;
        void *data;
        Py_ssize_t shape_and_strides[];
    } *result = arraystruct;

    if (!PyObject_TypeCheck((PyObject *)object, &rt_array_class)) {
        PyErr_Format(PyExc_TypeError, "expected a USMArray, not %s",
                     Py_TYPE((PyObject *)object)->tp_name);
        return -1;
    }
    const rt_array *array = object;
    const rt_ndarray *layout = array->layout;
    PyObject *itemsize = PyObject_GetAttrString((PyObject *)layout, "itemsize");
    if (!itemsize)
        return -1;
    result->itemsize = PyLong_AsSsize_t(itemsize);
    Py_DECREF(itemsize);

    rt_meminfo_retain(result->meminfo = array->meminfo);
    result->parent = object;
    result->data = layout->data;
    result->nitems = 1;
    for (int i = 0; i < layout->ndim; i++) {
        result->nitems *= layout->shape[i];
        result->shape_and_strides[i] = layout->shape[i];
        result->shape_and_strides[layout->ndim + i] = layout->strides[i];
    }
    return 0;
}
