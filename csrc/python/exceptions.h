/* The failures of core/error.h as Python's exceptions. */
#ifndef RT_PYTHON_EXCEPTIONS_H
#define RT_PYTHON_EXCEPTIONS_H

#include "python/common.h"

/* Takes the reference. */
int rt_fail_with(PyObject *exception);
/* Moves Python's current exception into the slot. */
int rt_fail_from_python(void);
/* Empties the slot into a new exception object. */
PyObject *rt_take_error(void);
/* Empties the slot into Python's current exception and returns NULL. */
PyObject *rt_raise(void);
PyObject *rt_none_or_raise(int status);
/* A str for a message or a name, which may have been cut inside a character. */
PyObject *rt_text(const char *text);

#endif
