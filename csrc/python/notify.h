/* Calls of Python from where no exception can be raised. */
#ifndef RT_PYTHON_NOTIFY_H
#define RT_PYTHON_NOTIFY_H

#include "python/common.h"

/* Calls a method with the tuple that `format` builds, and prints what it raises. Takes the GIL. */
void rt_notify(PyObject *object, const char *method, const char *format, ...);

#endif
