/* Reads tensors, and counts the writes to them. numba_rt/runtime/tensors.py supplies what it needs
 * of PyTorch, when the first tensor comes. */
#include "python/tensors.h"

#include "core/allocation.h"
#include "core/error.h"
#include "core/tensors.h"
#include "core/threads.h"
#include "python/exceptions.h"
#include "python/handles.h"
#include "python/registry.h"

typedef struct { /* DLPack's DLTensor */
    char *data;
    int32_t device_type, device_number, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* in elements */
    uint64_t byte_offset;
} dl_tensor;

typedef struct { /* DLPackExchangeAPI, of major version 1 */
    uint32_t major, minor;
    void *earlier, *allocate, *export_managed, *import_managed;
    int (*describe)(void *object, dl_tensor *result);
} exchange_api;

enum { DL_CPU = 1, DL_COMPLEX = 5, DL_MAX_BYTES = 16 };
enum { C_CONTIGUOUS = 0x1, F_CONTIGUOUS = 0x2, ALIGNED = 0x100, WRITEABLE = 0x400 }; /* NumPy's */

static struct {
    PyObject *tensor_class, *parameter_class, *shape_class;
    PyObject *is_grad_enabled, *increment_versions;
    PyObject *forward_ad; /* that module's globals */
    PyObject *dtypes;     /* NumPy's, by DLPack's code * DL_MAX_BYTES + the size in bytes - 1 */
    PyObject *requires_grad, *is_neg, *is_conj, *current_level; /* names */
    int (*describe)(void *object, dl_tensor *result);
} torch;

/* Takes over a result, which may be NULL. */
static bool is_false(PyObject *result)
{
    Py_XDECREF(result);
    return result == Py_False;
}

static rt_dtype *dtype_of(const dl_tensor *tensor)
{
    int bytes = tensor->bits / 8;
    if (tensor->lanes != 1 || !bytes || bytes > DL_MAX_BYTES)
        return NULL;
    PyObject *key = PyLong_FromLong(tensor->code * DL_MAX_BYTES + bytes - 1);
    PyObject *dtype = key ? PyDict_GetItemWithError(torch.dtypes, key) : NULL;
    Py_XDECREF(key);
    return (rt_dtype *)dtype;
}

static bool is_contiguous(const dl_tensor *tensor, bool in_c_order)
{
    int64_t expected = 1;
    for (int step = 0; step < tensor->ndim; step++) {
        int i = in_c_order ? tensor->ndim - 1 - step : step;
        if (tensor->shape[i] != 1 && tensor->strides[i] != expected)
            return false;
        expected *= tensor->shape[i];
    }
    return true;
}

static bool lay_out(const dl_tensor *tensor, rt_tensor_layout *layout)
{
    static max_align_t nowhere;
    rt_ndarray *array = &layout->array;
    if (tensor->device_type != DL_CPU || tensor->ndim > NUMBA_RT_MAX_RANK ||
        (tensor->ndim && !tensor->strides) || !(array->dtype = dtype_of(tensor)))
        return false;
    Py_ssize_t itemsize = array->dtype->itemsize;
    bool is_empty = false, is_expanded = false;
    for (int i = 0; i < tensor->ndim; i++) {
        layout->shape[i] = tensor->shape[i];
        layout->strides[i] = tensor->strides[i] * itemsize;
        is_empty |= !tensor->shape[i];
        is_expanded |= tensor->shape[i] > 1 && !tensor->strides[i];
    }
    array->data = is_empty ? (char *)&nowhere : tensor->data + tensor->byte_offset;
    array->ndim = tensor->ndim;
    array->shape = layout->shape;
    array->strides = layout->strides;
    uintptr_t alignment = (uintptr_t)itemsize >> (tensor->code == DL_COMPLEX);
    array->flags = (is_empty || is_contiguous(tensor, true) ? C_CONTIGUOUS
                    : is_contiguous(tensor, false)          ? F_CONTIGUOUS
                                                            : 0) |
                   ((uintptr_t)array->data & (alignment - 1) ? 0 : ALIGNED) |
                   (is_expanded && !is_empty ? 0 : WRITEABLE);
    return is_empty || tensor->data;
}

/* While forward-mode differentiation is on, any tensor may have a tangent. */
static bool may_have_tangent(void)
{
    PyObject *level = PyDict_GetItemWithError(torch.forward_ad, torch.current_level);
    return !level || PyLong_AsLong(level) >= 0;
}

/* Whether its memory holds its values. DLPack has no word for a negation that is still to come. */
static bool read_memory(PyObject *object, rt_tensor_layout *layout)
{
    dl_tensor tensor;
    return !may_have_tangent() && torch.describe(object, &tensor) == 0 &&
           lay_out(&tensor, layout) && is_false(PyObject_CallMethodNoArgs(object, torch.is_neg)) &&
           (tensor.code != DL_COMPLEX ||
            is_false(PyObject_CallMethodNoArgs(object, torch.is_conj)));
}

static bool is_of_plain_class(PyObject *object)
{
    return torch.describe && (Py_IS_TYPE(object, (PyTypeObject *)torch.tensor_class) ||
                              Py_IS_TYPE(object, (PyTypeObject *)torch.parameter_class));
}

bool rt_read_tensor(PyObject *object, rt_tensor_layout *layout)
{
    if (!is_of_plain_class(object))
        return false;
    bool ok = read_memory(object, layout) &&
              (is_false(PyObject_GetAttr(object, torch.requires_grad)) ||
               (!PyErr_Occurred() && is_false(PyObject_CallNoArgs(torch.is_grad_enabled))));
    if (!ok)
        PyErr_Clear();
    return ok;
}

bool rt_is_tensor_shape(PyObject *object)
{
    return Py_IS_TYPE(object, (PyTypeObject *)torch.shape_class);
}

int rt_bump_version(PyObject *tensor)
{
    PyObject *result = PyObject_CallFunction(torch.increment_versions, "((O))", tensor);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

int rt_program_writes(numba_rt_program *program, int64_t number)
{
    if (!program->knows_writes) {
        PyObject *flags = PyObject_CallMethod(program->owner, "written_arrays", NULL);
        if (!flags)
            return -1;
        for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(flags); i++)
            program->writes[i] = PyTuple_GET_ITEM(flags, i) == Py_True;
        program->knows_writes = true;
        Py_DECREF(flags);
    }
    return program->writes[number];
}

int rt_ask_program_writes(numba_rt_program *program, int64_t number)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    int writes = rt_program_writes(program, number);
    if (writes < 0)
        rt_fail_from_python();
    PyGILState_Release(gil);
    return writes;
}

int rt_use_tensor(const NRT_MemInfo *meminfo, bool writes)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(
        rt_registered.use_tensor, "ONO", rt_allocation_of(meminfo)->tensor,
        PyLong_FromVoidPtr(meminfo->size ? meminfo->data : NULL), writes ? Py_True : Py_False);
    int status = result ? 0 : rt_fail_from_python();
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

static PyObject *trust_torch(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "OOOOOO!O!O", &torch.tensor_class, &torch.parameter_class,
                          &torch.shape_class, &torch.is_grad_enabled, &torch.increment_versions,
                          &PyDict_Type, &torch.forward_ad, &PyDict_Type, &torch.dtypes, &capsule))
        return NULL;
    Py_INCREF(args); /* for good */
    const exchange_api *api = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    if (!api || !(torch.requires_grad = PyUnicode_InternFromString("requires_grad")) ||
        !(torch.is_neg = PyUnicode_InternFromString("is_neg")) ||
        !(torch.is_conj = PyUnicode_InternFromString("is_conj")) ||
        !(torch.current_level = PyUnicode_InternFromString("_current_level")))
        return NULL;
    torch.describe = api->major == 1 ? api->describe : NULL;
    Py_RETURN_NONE;
}

RT_FUNCTION(trust_openmp)
{
    rt_openmp_functions given;
    if (!PyArg_ParseTuple(args, "O&O&O&", rt_as_address, &given.parallel, rt_as_address,
                          &given.thread_number, rt_as_address, &given.max_threads))
        return NULL;
    rt_openmp = given;
    Py_RETURN_NONE;
}

/* rt_read_tensor, whether or not it requires a gradient. */
static PyObject *is_plain_tensor(PyObject *Py_UNUSED(module), PyObject *object)
{
    rt_tensor_layout layout;
    bool is_plain = is_of_plain_class(object) && read_memory(object, &layout);
    PyErr_Clear();
    return PyBool_FromLong(is_plain);
}

RT_FUNCTION(view_tensor)
{
    PyObject *tensor, *queue;
    rt_tensor_layout read;
    if (!PyArg_ParseTuple(args, "OO", &tensor, &queue))
        return NULL;
    if (!rt_read_tensor(tensor, &read))
        Py_RETURN_NONE;
    const rt_ndarray *array = &read.array;
    PyObject *layout = rt_layout_new(Py_NewRef(array->dtype), array->ndim, array->shape,
                                     array->strides, array->data, rt_is_writable(array));
    PyObject *view = layout ? rt_array_borrow(queue, layout, NUMBA_RT_USM_HOST, tensor) : NULL;
    Py_XDECREF(layout);
    return view;
}

RT_FUNCTION(tensor_behind)
{
    rt_array *array;
    if (!PyArg_ParseTuple(args, "O!", &rt_array_class, &array))
        return NULL;
    PyObject *tensor = rt_allocation_of(array->meminfo)->tensor;
    return Py_NewRef(tensor ? tensor : Py_None);
}

RT_FUNCTION(set_tensor_behind)
{
    rt_array *array;
    PyObject *tensor;
    if (!PyArg_ParseTuple(args, "O!O", &rt_array_class, &array, &tensor))
        return NULL;
    rt_meminfo_set_tensor(array->meminfo, tensor == Py_None ? NULL : tensor);
    Py_RETURN_NONE;
}

RT_FUNCTION(tell_tensor)
{
    rt_array *array;
    int writes;
    if (!PyArg_ParseTuple(args, "O!p", &rt_array_class, &array, &writes))
        return NULL;
    return rt_none_or_raise(rt_tell_tensor(array->meminfo, writes));
}

PyMethodDef rt_tensor_functions[] = {
    RT_ENTRY(trust_torch),
    RT_ENTRY(trust_openmp),
    {"is_plain_tensor", is_plain_tensor, METH_O, NULL},
    RT_ENTRY(tensor_behind),
    RT_ENTRY(set_tensor_behind),
    RT_ENTRY(tell_tensor),
    RT_ENTRY(view_tensor),
    {0},
};
