#ifndef RT_PYTHON_XLA_FUNCTIONS_H
#define RT_PYTHON_XLA_FUNCTIONS_H

#include "python/common.h"

extern PyMethodDef rt_xla_functions[];

#endif
