/* The extension module numba_rt._core. */
#include "bindings.h"

rt_hooks rt_python;

#define HOOK(name) {#name, &rt_python.name}

static const struct {
    const char *name;
    PyObject **slot;
} hooks[] = {
    HOOK(argument_error), HOOK(backend_error),        HOOK(capture_error), HOOK(launch_error),
    HOOK(as_queue),       HOOK(numpy_queue),          HOOK(asarray),       HOOK(view_like),
    HOOK(find_program),   HOOK(copy_program),         HOOK(ndarray),       HOOK(dtype_class),
    HOOK(scalar_types),   HOOK(event_class),          HOOK(event_handles), HOOK(range_class),
    HOOK(nd_range_class), HOOK(local_accessor_class), HOOK(array_class),   HOOK(layout_class),
    HOOK(param_class),    HOOK(collect_spans),        HOOK(array_type),    HOOK(class_number),
    HOOK(array_of_class), HOOK(table_address),
};

static PyObject *set_hook(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *name;
    PyObject *value;
    if (!PyArg_ParseTuple(args, "sO", &name, &value))
        return NULL;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(hooks); i++) {
        if (!strcmp(hooks[i].name, name)) {
            *hooks[i].slot = Py_NewRef(value); /* other threads may still use the old one */
            Py_RETURN_NONE;
        }
    }
    return PyErr_Format(PyExc_KeyError, "no hook is named %s", name);
}

static PyObject *use_nrt(PyObject *Py_UNUSED(module), PyObject *get_api_address)
{
    void *(*get_api)(void);
    if (!rt_as_address(get_api_address, &get_api))
        return NULL;
    if (rt_memory_init(get_api()) < 0)
        return rt_raise();
    Py_RETURN_NONE;
}

static PyMethodDef setup_functions[] = {
    {"set_hook", set_hook, METH_VARARGS, NULL},
    {"use_nrt", use_nrt, METH_O, NULL},
    {0},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "numba_rt._core",
    .m_size = -1,
    .m_methods = setup_functions,
};

PyMODINIT_FUNC PyInit__core(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (!module || rt_numpy_init() < 0 || PyModule_AddFunctions(module, rt_memory_functions) < 0 ||
        PyModule_AddFunctions(module, rt_dpnp_functions) < 0 ||
        PyModule_AddFunctions(module, rt_replay_functions) < 0 ||
        PyModule_AddFunctions(module, rt_runtime_functions) < 0 ||
        PyModule_AddFunctions(module, rt_process_functions) < 0 ||
        PyModule_AddFunctions(module, rt_launch_functions) < 0 ||
        PyModule_AddType(module, &rt_array_class) < 0 ||
        PyModule_AddType(module, &rt_watch_class) < 0 ||
        PyModule_AddType(module, &rt_watched_callable_class) < 0 ||
        PyModule_AddType(module, &rt_launch_site_class) < 0 ||
        PyModule_AddType(module, &rt_program_keeper_class) < 0 ||
        PyModule_AddType(module, &rt_launcher_class) < 0) {
        Py_XDECREF(module);
        return NULL;
    }
    rt_process_init();
    return module;
}
