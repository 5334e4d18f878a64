/* Does what torch.compiler.disable does, with no Python frame for PyTorch to see. */
#include "python/dynamo.h"

/* Sets this thread's callback for frames, and gives the last one; or NULL, with no exception. */
static PyObject *swap_callback(PyObject *callback)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *module =
        PyDict_GetItemString(PyImport_GetModuleDict(), "torch._C._dynamo.eval_frame");
    PyObject *last = module ? PyObject_CallMethod(module, "set_eval_frame", "(O)", callback) : NULL;
    PyErr_Restore(type, value, traceback);
    return last;
}

PyObject *rt_pause_dynamo(void)
{
    bool is_hooked =
        _PyInterpreterState_GetEvalFrameFunc(PyInterpreterState_Get()) != _PyEval_EvalFrameDefault;
    return is_hooked ? swap_callback(Py_None) : NULL;
}

void rt_resume_dynamo(PyObject *paused)
{
    if (paused) {
        Py_XDECREF(swap_callback(paused));
        Py_DECREF(paused);
    }
}

static PyObject *call_untraced(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    if (count != 3 || !PyTuple_Check(args[1]) || !PyDict_Check(args[2]))
        return PyErr_Format(PyExc_TypeError, "the call is call_untraced(function, args, kwargs)");
    PyObject *paused = rt_pause_dynamo();
    PyObject *result = PyObject_Call(args[0], args[1], args[2]);
    rt_resume_dynamo(paused);
    return result;
}

PyMethodDef rt_dynamo_functions[] = {
    {"call_untraced", (PyCFunction)(void (*)(void))call_untraced, METH_FASTCALL, NULL},
    {0},
};
