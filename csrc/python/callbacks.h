/* What core/ is given of Python. */
#ifndef RT_PYTHON_CALLBACKS_H
#define RT_PYTHON_CALLBACKS_H

#include "python/common.h"

#include "core/interpreter.h"

extern const rt_callbacks rt_python_callbacks;

#endif
