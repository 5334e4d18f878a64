/* The quick way from a dpnp array to a USMArray. */
#ifndef RT_PYTHON_DPNP_H
#define RT_PYTHON_DPNP_H

#include "python/common.h"

/* False, unless `object` is a dpnp array. Then *view is a new USMArray, or NULL on failure. */
bool rt_view_dpnp(PyObject *object, PyObject **view);
extern PyMethodDef rt_dpnp_functions[];

#endif
