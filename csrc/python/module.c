/* The extension module numba_rt._core. */
#include "python/common.h"

#include "core/interpreter.h"
#include "core/meminfo.h"
#include "python/array.h"
#include "python/callbacks.h"
#include "python/ctrl_c.h"
#include "python/device_functions.h"
#include "python/dpnp.h"
#include "python/dynamo.h"
#include "python/exceptions.h"
#include "python/handles.h"
#include "python/launch_site.h"
#include "python/launcher.h"
#include "python/memory_functions.h"
#include "python/process.h"
#include "python/program_keeper.h"
#include "python/race_functions.h"
#include "python/registry.h"
#include "python/replay_functions.h"
#include "python/tensors.h"
#include "python/watch.h"
#include "python/xla_functions.h"

static PyObject *use_nrt(PyObject *Py_UNUSED(module), PyObject *get_api_address)
{
    void *(*get_api)(void);
    if (!rt_as_address(get_api_address, &get_api))
        return NULL;
    int status = rt_use_nrt(get_api());
    if (status == 0)
        return PyErr_Format(PyExc_ImportError, "numba_rt does not know this numba's MemInfo");
    return rt_none_or_raise(status);
}

static PyMethodDef setup_functions[] = {
    {"use_nrt", use_nrt, METH_O, NULL},
    {0},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "numba_rt._core",
    .m_size = -1,
    .m_methods = setup_functions,
};

static int add_members(PyObject *module)
{
    PyMethodDef *const functions[] = {
        rt_registry_functions, rt_device_functions, rt_memory_functions,  rt_dpnp_functions,
        rt_launch_functions,   rt_replay_functions, rt_process_functions, rt_race_functions,
        rt_xla_functions,      rt_tensor_functions, rt_dynamo_functions};
    PyTypeObject *const classes[] = {
        &rt_array_class,       &rt_watch_class,          &rt_watched_callable_class,
        &rt_launch_site_class, &rt_program_keeper_class, &rt_launcher_class};
    for (size_t i = 0; i < RT_LENGTH(functions); i++)
        if (PyModule_AddFunctions(module, functions[i]) < 0)
            return -1;
    for (size_t i = 0; i < RT_LENGTH(classes); i++)
        if (PyModule_AddType(module, classes[i]) < 0)
            return -1;
    return 0;
}

PyMODINIT_FUNC PyInit__core(void)
{
    rt_python = rt_python_callbacks;
    PyObject *module = PyModule_Create(&definition);
    if (!module || rt_numpy_init() < 0 || rt_ctrl_c_init() < 0 || add_members(module) < 0) {
        Py_XDECREF(module);
        return NULL;
    }
    rt_process_init();
    return module;
}
