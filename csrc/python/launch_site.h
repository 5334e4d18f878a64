/* The Python object of a launch in compiled code. */
#ifndef RT_PYTHON_LAUNCH_SITE_H
#define RT_PYTHON_LAUNCH_SITE_H

#include "python/common.h"

extern PyTypeObject rt_launch_site_class;

#endif
