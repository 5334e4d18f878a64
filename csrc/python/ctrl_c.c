/* Asks Python for a SIGINT that has arrived, and calls its handler later. */
#include "python/ctrl_c.h"

#include <signal.h>

#include "core/ctrl_c.h"
#include "core/error.h"
#include "python/exceptions.h"

/* Those of _signal, which run no bytecode, and so no handlers. */
static PyObject *getsignal, *default_handler;

int rt_ctrl_c_init(void)
{
    PyObject *module = PyImport_ImportModule("_signal");
    if (module && (getsignal = PyObject_GetAttrString(module, "getsignal")))
        default_handler = PyObject_GetAttrString(module, "default_int_handler");
    Py_XDECREF(module);
    return default_handler ? 0 : -1;
}

/* A new reference. */
static PyObject *current_handler(void)
{
    PyObject *number = PyLong_FromLong(SIGINT); /* a small integer, which exists already */
    PyObject *handler = PyObject_CallOneArg(getsignal, number);
    Py_DECREF(number);
    return handler;
}

static int deliver(void *unused)
{
    (void)unused;
    return rt_deliver_ctrl_c() < 0 && !rt_raise() ? -1 : 0;
}

bool rt_take_ctrl_c(bool *has_default_handler)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    bool has_arrived = !PyErr_Occurred() && PyOS_InterruptOccurred();
    if (has_arrived) {
        PyObject *handler = current_handler();
        *has_default_handler = handler == default_handler;
        Py_XDECREF(handler);
        Py_AddPendingCall(deliver, NULL);
    }
    PyGILState_Release(gil);
    return has_arrived;
}

int rt_handle_ctrl_c(bool must_fail)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *handler = current_handler(), *frame = (PyObject *)PyEval_GetFrame();
    if (handler && PyCallable_Check(handler))
        Py_XDECREF(PyObject_CallFunction(handler, "iO", SIGINT, frame ? frame : Py_None));
    Py_XDECREF(handler);
    if (must_fail && !PyErr_Occurred())
        PyErr_SetNone(PyExc_KeyboardInterrupt);
    int status = PyErr_Occurred() ? rt_fail_from_python() : 0;
    PyGILState_Release(gil);
    return status;
}

bool rt_failed_with_ctrl_c(void)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    bool matches = !rt_last_failure.kind &&
                   PyErr_GivenExceptionMatches(rt_last_failure.exception, PyExc_KeyboardInterrupt);
    PyGILState_Release(gil);
    return matches;
}
