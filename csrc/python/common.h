/* Python's headers, which must come before any of the system's. All of python/ needs the GIL,
 * unless it says that it takes it. */
#ifndef RT_PYTHON_COMMON_H
#define RT_PYTHON_COMMON_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "core/objects.h"

#define RT_FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args)
#define RT_ENTRY(name) {#name, name, METH_VARARGS, NULL}
#define RT_KEYWORD_ENTRY(name)                                                                     \
    {#name, (PyCFunction)(void (*)(void))name, METH_VARARGS | METH_KEYWORDS, NULL}

#endif
