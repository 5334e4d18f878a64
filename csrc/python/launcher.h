/* call_kernel, and the base class of kernels. */
#ifndef RT_PYTHON_LAUNCHER_H
#define RT_PYTHON_LAUNCHER_H

#include "python/common.h"

extern PyTypeObject rt_launcher_class;
extern PyMethodDef rt_launch_functions[];

#endif
