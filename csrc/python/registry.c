/* The functions by which each layer of the package gives C its classes and functions.
 * numba_rt/_core.pyi says what they are. */
#include "python/registry.h"

rt_registry rt_registered;

typedef struct {
    const char *name;
    PyObject **slot;
    bool is_class;
} parameter;

#define CLASS(name) {#name, &rt_registered.name, true}
#define FUNCTION(name) {#name, &rt_registered.name, false}

/* Every parameter is a required keyword. Nothing is stored unless all are right. */
static PyObject *store(const char *function, const parameter *parameters, PyObject *args,
                       PyObject *keywords)
{
    Py_ssize_t count = 0;
    for (const parameter *each = parameters; each->name; each++, count++) {
        PyObject *value = keywords ? PyDict_GetItemString(keywords, each->name) : NULL;
        if (!value || !(each->is_class ? PyType_Check(value) : PyCallable_Check(value)))
            return PyErr_Format(PyExc_TypeError, "%s() needs a %s as its keyword '%s'", function,
                                each->is_class ? "class" : "function", each->name);
    }
    if (PyTuple_GET_SIZE(args) + PyDict_GET_SIZE(keywords) != count)
        return PyErr_Format(PyExc_TypeError, "%s() got more than its %zd keywords", function,
                            count);
    /* An earlier value is never dropped, since other threads may still use it. */
    for (const parameter *each = parameters; each->name; each++)
        *each->slot = Py_NewRef(PyDict_GetItemString(keywords, each->name));
    Py_RETURN_NONE;
}

static PyObject *register_interop(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static const parameter parameters[] = {FUNCTION(class_number), {0}};
    return store(__func__, parameters, args, keywords);
}

static PyObject *register_runtime(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static const parameter parameters[] = {
        CLASS(argument_error),    CLASS(backend_error),
        CLASS(capture_error),     CLASS(launch_error),
        CLASS(array_class),       CLASS(layout_class),
        CLASS(event_class),       CLASS(param_class),
        FUNCTION(as_queue),       FUNCTION(numpy_queue),
        FUNCTION(asarray),        FUNCTION(view_like),
        FUNCTION(array_of_class), FUNCTION(event_handles),
        FUNCTION(use_tensor),     {0},
    };
    return store(__func__, parameters, args, keywords);
}

static PyObject *register_types(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static const parameter parameters[] = {FUNCTION(array_type), {0}};
    return store(__func__, parameters, args, keywords);
}

static PyObject *register_constants(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static const parameter parameters[] = {CLASS(constant_class), {0}};
    return store(__func__, parameters, args, keywords);
}

static PyObject *register_program(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static const parameter parameters[] = {FUNCTION(table_address), {0}};
    return store(__func__, parameters, args, keywords);
}

static PyObject *register_races(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static const parameter parameters[] = {FUNCTION(check_launch), {0}};
    return store(__func__, parameters, args, keywords);
}

static PyObject *register_njit(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static const parameter parameters[] = {FUNCTION(find_program), {0}};
    return store(__func__, parameters, args, keywords);
}

static PyObject *register_executable(PyObject *Py_UNUSED(module), PyObject *args,
                                     PyObject *keywords)
{
    static const parameter parameters[] = {FUNCTION(collect_spans), {0}};
    return store(__func__, parameters, args, keywords);
}

static PyObject *register_kernels(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static const parameter parameters[] = {
        CLASS(range_class), CLASS(nd_range_class), CLASS(local_accessor_class), {0}};
    return store(__func__, parameters, args, keywords);
}

static PyObject *register_algorithms(PyObject *Py_UNUSED(module), PyObject *args,
                                     PyObject *keywords)
{
    static const parameter parameters[] = {FUNCTION(copy_program), {0}};
    return store(__func__, parameters, args, keywords);
}

PyMethodDef rt_registry_functions[] = {
    RT_KEYWORD_ENTRY(register_interop),
    RT_KEYWORD_ENTRY(register_runtime),
    RT_KEYWORD_ENTRY(register_types),
    RT_KEYWORD_ENTRY(register_constants),
    RT_KEYWORD_ENTRY(register_program),
    RT_KEYWORD_ENTRY(register_races),
    RT_KEYWORD_ENTRY(register_njit),
    RT_KEYWORD_ENTRY(register_executable),
    RT_KEYWORD_ENTRY(register_kernels),
    RT_KEYWORD_ENTRY(register_algorithms),
    {0},
};
