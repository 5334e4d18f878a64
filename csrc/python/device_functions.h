/* The module's functions for devices, queues and events. */
#ifndef RT_PYTHON_DEVICE_FUNCTIONS_H
#define RT_PYTHON_DEVICE_FUNCTIONS_H

#include "python/common.h"

extern PyMethodDef rt_device_functions[];

#endif
