/* The Python object that frees a program. */
#ifndef RT_PYTHON_PROGRAM_KEEPER_H
#define RT_PYTHON_PROGRAM_KEEPER_H

#include "python/common.h"

extern PyTypeObject rt_program_keeper_class;

#endif
