/* dpnp's arrays, read from their C struct.
 *
 * Their __sycl_usm_array_interface__ takes microseconds, and waits for dpnp's
 * pending work. Python checks this reading against it before it is trusted.
 */
#include "python/dpnp.h"

#include "python/array.h"

typedef struct { /* the head of PyUSMArrayObject in dpnp's _usmarray.h */
    PyObject_HEAD
    void *methods;
    char *data;
    int ndim;
    Py_ssize_t *shape, *strides; /* in elements; NULL if contiguous */
    int dtype, flags;
} usm_ndarray;

enum { C_CONTIGUOUS = 1, WRITABLE = 4 };

static PyObject *wrapper_class, *usm_ndarray_class, *shared_queue, *usm_codes;

static PyObject *layout_of(const usm_ndarray *array)
{
    if (array->ndim > NUMBA_RT_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "an array has at most %d dimensions",
                            NUMBA_RT_MAX_RANK);
    PyObject *dtype = rt_dtype_of_number(array->dtype);
    if (!dtype)
        return NULL;
    Py_ssize_t strides[NUMBA_RT_MAX_RANK], itemsize = ((rt_dtype *)dtype)->itemsize,
                                           stride = itemsize;
    for (int step = 0; step < array->ndim; step++) {
        int i = array->flags & C_CONTIGUOUS ? array->ndim - 1 - step : step;
        strides[i] = array->strides ? array->strides[i] * itemsize : stride;
        stride *= array->shape[i];
    }
    return rt_layout_new(dtype, array->ndim, array->shape, strides, array->data,
                         array->flags & WRITABLE);
}

/* `lookup(array.name)`. */
static PyObject *translated(PyObject *array, const char *name, PyObject *lookup)
{
    PyObject *value = PyObject_GetAttrString(array, name);
    PyObject *result = value ? PyObject_CallOneArg(lookup, value) : NULL;
    Py_XDECREF(value);
    return result;
}

static PyObject *view_of(PyObject *array, PyObject *owner)
{
    PyObject *layout = layout_of((usm_ndarray *)array);
    PyObject *queue = layout ? translated(array, "sycl_queue", shared_queue) : NULL;
    PyObject *code = queue ? translated(array, "usm_type", usm_codes) : NULL;
    PyObject *view = code ? rt_array_borrow(queue, layout, (int)PyLong_AsLong(code), owner) : NULL;
    Py_XDECREF(layout);
    Py_XDECREF(queue);
    Py_XDECREF(code);
    return view;
}

bool rt_view_dpnp(PyObject *object, PyObject **view)
{
    bool is_wrapper = Py_IS_TYPE(object, (PyTypeObject *)wrapper_class);
    if (!is_wrapper && !Py_IS_TYPE(object, (PyTypeObject *)usm_ndarray_class))
        return false;
    PyObject *array = is_wrapper ? PyObject_GetAttrString(object, "_array_obj") : Py_NewRef(object);
    if (array && !PyObject_TypeCheck(array, (PyTypeObject *)usm_ndarray_class)) {
        Py_DECREF(array);
        return false;
    }
    *view = array ? view_of(array, object) : NULL;
    Py_XDECREF(array);
    return true;
}

RT_FUNCTION(view_dpnp)
{
    PyObject *object, *view;
    if (!PyArg_ParseTuple(args, "O", &object))
        return NULL;
    return rt_view_dpnp(object, &view) ? view : Py_NewRef(Py_None);
}

RT_FUNCTION(dpnp_layout)
{
    PyObject *array;
    return PyArg_ParseTuple(args, "O", &array) ? layout_of((usm_ndarray *)array) : NULL;
}

RT_FUNCTION(trust_dpnp)
{
    if (!PyArg_ParseTuple(args, "OOOO", &wrapper_class, &usm_ndarray_class, &shared_queue,
                          &usm_codes))
        return NULL;
    Py_INCREF(args); /* for good */
    Py_RETURN_NONE;
}

PyMethodDef rt_dpnp_functions[] = {
    RT_ENTRY(view_dpnp),
    RT_ENTRY(dpnp_layout),
    RT_ENTRY(trust_dpnp),
    {0},
};
