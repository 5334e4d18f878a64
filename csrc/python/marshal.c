/* Python arguments as a kernel's parameters, laid out as numba_rt/frontend/abi.py says. */
#include "python/marshal.h"

#include "core/allocation.h"
#include "core/launch.h"
#include "python/array.h"
#include "python/dpnp.h"
#include "python/registry.h"
#include "python/tensors.h"

enum { BOOL = 0, INT64 = 9, UINT64 = 10, FLOAT64 = 12, COMPLEX128 = 15 }; /* NumPy's */

static const struct {
    int32_t type;
    uint8_t size, parts;
} scalars[RT_SCALAR_DTYPES] = {
    {NUMBA_RT_ARG_UINT8, 1, 1},   {NUMBA_RT_ARG_INT8, 1, 1},   {NUMBA_RT_ARG_UINT8, 1, 1},
    {NUMBA_RT_ARG_INT16, 2, 1},   {NUMBA_RT_ARG_UINT16, 2, 1}, {NUMBA_RT_ARG_INT32, 4, 1},
    {NUMBA_RT_ARG_UINT32, 4, 1},  {NUMBA_RT_ARG_INT64, 8, 1},  {NUMBA_RT_ARG_UINT64, 8, 1},
    {NUMBA_RT_ARG_INT64, 8, 1},   {NUMBA_RT_ARG_UINT64, 8, 1}, {NUMBA_RT_ARG_FLOAT32, 4, 1},
    {NUMBA_RT_ARG_FLOAT64, 8, 1}, {0, 0, 0} /* long double */, {NUMBA_RT_ARG_FLOAT32, 4, 2},
    {NUMBA_RT_ARG_FLOAT64, 8, 2},
};

/* The limit leaves room for numba_rt_program_implicit. */
static bool has_room(const rt_arguments *self, int64_t slots)
{
    return self->count + slots <= RT_MAX_SLOTS && self->kind_count < NUMBA_RT_MAX_ARGS;
}

static void *add_slot(rt_arguments *self, int32_t type)
{
    self->types[self->count] = type;
    self->args[self->count] = &self->storage[self->count];
    return self->args[self->count++];
}

static bool add_scalar(rt_arguments *self, int dtype, const void *value)
{
    if (!has_room(self, scalars[dtype].parts))
        return false;
    size_t size = scalars[dtype].size;
    for (size_t i = 0; i < scalars[dtype].parts; i++)
        memcpy(add_slot(self, scalars[dtype].type), (const char *)value + i * size, size);
    self->kinds[self->kind_count++] = (rt_argument_kind){.dtype = (uint8_t)dtype, .layout = 'S'};
    return true;
}

static bool add_integer(rt_arguments *self, PyObject *object)
{
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (!overflow)
        return add_scalar(self, INT64, &value);
    unsigned long long large = PyLong_AsUnsignedLongLong(object);
    if (!PyErr_Occurred())
        return add_scalar(self, UINT64, &large);
    PyErr_Clear();
    return false;
}

/* The type number of the scalar as which a value of this dtype is passed. */
static int passed_as(const rt_dtype *dtype)
{
    return dtype->number < RT_SCALAR_DTYPES ? dtype->number : rt_passed_integer(dtype);
}

static bool add_element(rt_arguments *self, const rt_dtype *dtype, const void *value)
{
    if (!add_scalar(self, passed_as(dtype), value))
        return false;
    self->kinds[self->kind_count - 1] = rt_kind_of_dtype(dtype);
    self->kinds[self->kind_count - 1].layout = 'S';
    return true;
}

/* Takes over a reference, which may be NULL, until the arguments are cleared. */
static bool keep(rt_arguments *self, PyObject *object)
{
    bool ok = object && (self->views || (self->views = PyList_New(0))) &&
              PyList_Append(self->views, object) == 0;
    Py_XDECREF(object);
    PyErr_Clear();
    return ok;
}

static bool add_numpy_scalar(rt_arguments *self, PyObject *object)
{
    for (int dtype = 0; dtype < RT_SCALAR_DTYPES; dtype++)
        if (Py_IS_TYPE(object, rt_scalar_classes[dtype]))
            return scalars[dtype].parts && add_scalar(self, dtype, object + 1);
    if (!PyObject_TypeCheck(object, rt_generic_class))
        return false;
    rt_dtype *dtype = (rt_dtype *)PyObject_GetAttrString(object, "dtype");
    return keep(self, (PyObject *)dtype) && PyObject_TypeCheck(dtype, rt_dtype_class) &&
           rt_passed_integer(dtype) && add_element(self, dtype, object + 1);
}

static bool add_array(rt_arguments *self, const rt_ndarray *array, NRT_MemInfo *meminfo)
{
    /* In place, since a copy would wait for the small stores that have just made it. */
    rt_argument_kind *kind = &self->kinds[self->kind_count];
    if (!has_room(self, 1) || !rt_classify_array(array, kind) ||
        !has_room(self, 1 + array->ndim * (kind->layout == 'A' ? 2 : 1)))
        return false;
    self->kind_count++;
    self->numpy_arrays[self->count] = meminfo ? NULL : (PyObject *)array;
    *(numba_rt_buffer *)add_slot(self, NUMBA_RT_ARG_BUFFER) =
        (numba_rt_buffer){meminfo, array->data};
    for (int i = 0; i < array->ndim; i++)
        *(int64_t *)add_slot(self, NUMBA_RT_ARG_INT64) = array->shape[i];
    for (int i = 0; kind->layout == 'A' && i < array->ndim; i++)
        *(int64_t *)add_slot(self, NUMBA_RT_ARG_INT64) = array->strides[i];
    return true;
}

static bool add_local_accessor(rt_arguments *self, PyObject *accessor)
{
    rt_ndarray *layout = (rt_ndarray *)PyObject_GetAttrString(accessor, "_layout");
    if (!layout) {
        PyErr_Clear();
        return false;
    }
    Py_DECREF(layout); /* the accessor holds it */
    if (!has_room(self, 1 + layout->ndim))
        return false;
    int dtype = passed_as(layout->dtype);
    rt_argument_kind *kind = &self->kinds[self->kind_count++];
    *kind = rt_kind_of_dtype(layout->dtype);
    kind->ndim = (uint8_t)layout->ndim;
    kind->layout = 'L';
    numba_rt_local_accessor *local = add_slot(self, NUMBA_RT_ARG_LOCAL);
    *local = (numba_rt_local_accessor){1, scalars[dtype].type, {scalars[dtype].parts}};
    for (int i = 0; i < layout->ndim; i++) {
        local->extents[0] *= layout->shape[i];
        *(int64_t *)add_slot(self, NUMBA_RT_ARG_INT64) = layout->shape[i];
    }
    return true;
}

/* Its slots point into its own storage, by which a capture knows it. */
static bool add_scalar_param(rt_arguments *self, PyObject *param)
{
    rt_ndarray *storage = (rt_ndarray *)PyObject_GetAttrString(param, "_storage");
    Py_XDECREF(storage); /* the Param holds it */
    PyErr_Clear();
    int64_t first = self->count;
    if (!storage || (PyObject *)storage == Py_None ||
        !add_element(self, storage->dtype, storage->data))
        return false;
    for (int64_t i = first; i < self->count; i++)
        self->args[i] = storage->data + (i - first) * scalars[passed_as(storage->dtype)].size;
    return true;
}

static bool add_view(rt_arguments *self, PyObject *view)
{
    return keep(self, view) &&
           add_array(self, ((rt_array *)view)->layout, ((rt_array *)view)->meminfo);
}

static bool add_tensor(rt_arguments *self, PyObject *tensor, const rt_ndarray *layout)
{
    if (self->views_tensors)
        return add_view(self, PyObject_CallOneArg(rt_registered.asarray, tensor));
    int64_t slot = self->count;
    if (!add_array(self, layout, NULL))
        return false;
    self->numpy_arrays[slot] = NULL;
    self->tensors[self->tensor_count].object = tensor;
    self->tensors[self->tensor_count++].slot = slot;
    return true;
}

/* Not inlined, which keeps its layout out of the frame of each nested tuple. */
__attribute__((noinline)) static bool add_other(rt_arguments *self, PyObject *object)
{
    PyObject *view;
    rt_tensor_layout layout;
    if (rt_read_tensor(object, &layout))
        return add_tensor(self, object, &layout.array);
    if (rt_view_dpnp(object, &view))
        return add_view(self, view);
    return add_numpy_scalar(self, object);
}

/* None, or a ConstType. It takes no slot. */
static bool add_constant(rt_arguments *self, PyObject *constant)
{
    if (!has_room(self, 0))
        return false;
    self->kinds[self->kind_count++] = (rt_argument_kind){.layout = 'K', .detail = constant};
    return true;
}

static bool add(rt_arguments *self, PyObject *object);

static bool add_tuple(rt_arguments *self, PyObject *tuple)
{
    Py_ssize_t length = PyTuple_GET_SIZE(tuple);
    bool ok = has_room(self, 0) && length <= UINT8_MAX;
    if (ok)
        self->kinds[self->kind_count++] = (rt_argument_kind){
            .ndim = (uint8_t)length, .layout = 'T', .detail = (PyObject *)Py_TYPE(tuple)};
    for (Py_ssize_t i = 0; ok && i < length; i++)
        ok = add(self, PyTuple_GET_ITEM(tuple, i));
    return ok;
}

static bool add(rt_arguments *self, PyObject *object)
{
    if (Py_IS_TYPE(object, rt_ndarray_class))
        return add_array(self, (rt_ndarray *)object, NULL);
    if (PyFloat_CheckExact(object))
        return add_scalar(self, FLOAT64, &((PyFloatObject *)object)->ob_fval);
    if (PyLong_CheckExact(object))
        return add_integer(self, object);
    if (PyObject_TypeCheck(object, &rt_array_class))
        return add_array(self, ((rt_array *)object)->layout, ((rt_array *)object)->meminfo);
    if (PyBool_Check(object))
        return add_scalar(self, BOOL, &(uint8_t){object == Py_True});
    if (PyComplex_CheckExact(object))
        return add_scalar(self, COMPLEX128, &((PyComplexObject *)object)->cval);
    if (Py_IS_TYPE(object, (PyTypeObject *)rt_registered.local_accessor_class))
        return add_local_accessor(self, object);
    if (PyTuple_Check(object))
        return add_tuple(self, object);
    if (Py_IS_TYPE(object, (PyTypeObject *)rt_registered.param_class))
        return add_scalar_param(self, object);
    if (object == Py_None || Py_IS_TYPE(object, (PyTypeObject *)rt_registered.constant_class))
        return add_constant(self, object);
    return add_other(self, object);
}

static bool has_array_off_the_host(const rt_arguments *self)
{
    for (int64_t i = 0; i < self->count; i++) {
        const numba_rt_queue *queue = self->types[i] == NUMBA_RT_ARG_BUFFER
                                          ? rt_meminfo_queue(self->storage[i].buffer.meminfo)
                                          : NULL;
        if (queue && !queue->device->backend->runs_inline)
            return true;
    }
    return false;
}

bool rt_marshal(rt_arguments *arguments, PyObject *const *objects, Py_ssize_t count, bool outlives)
{
    arguments->count = arguments->kind_count = arguments->tensor_count = 0;
    arguments->views = NULL;
    arguments->views_tensors = outlives;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!add(arguments, objects[i])) {
            rt_marshal_clear(arguments);
            return false;
        }
    }
    if (!arguments->tensor_count || !has_array_off_the_host(arguments))
        return true;
    rt_marshal_clear(arguments); /* it will be refused, and only a view is known for a tensor */
    return rt_marshal(arguments, objects, count, true);
}

void rt_marshal_locals(rt_arguments *arguments, PyObject *accessors)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(accessors); i++)
        add_local_accessor(arguments, PyTuple_GET_ITEM(accessors, i));
}

int rt_count_writes(const rt_arguments *arguments, numba_rt_program *program)
{
    for (int64_t i = 0, slot = 0, number = 0; i < arguments->tensor_count; i++) {
        for (; slot < arguments->tensors[i].slot; slot++)
            number += arguments->types[slot] == NUMBA_RT_ARG_BUFFER;
        int writes = rt_program_writes(program, number);
        if (writes < 0 || (writes && rt_bump_version(arguments->tensors[i].object) < 0))
            return -1;
    }
    return 0;
}

void rt_marshal_clear(rt_arguments *arguments) { Py_CLEAR(arguments->views); }
