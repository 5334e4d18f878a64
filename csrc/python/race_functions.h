#ifndef RT_PYTHON_RACE_FUNCTIONS_H
#define RT_PYTHON_RACE_FUNCTIONS_H

#include "python/common.h"

extern PyMethodDef rt_race_functions[];

#endif
