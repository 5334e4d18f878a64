/* The module's functions for arrays, copies and pools. */
#ifndef RT_PYTHON_MEMORY_FUNCTIONS_H
#define RT_PYTHON_MEMORY_FUNCTIONS_H

#include "python/common.h"

extern PyMethodDef rt_memory_functions[];

PyObject *rt_plan_as_tuple(const numba_rt_plan *plan);

#endif
