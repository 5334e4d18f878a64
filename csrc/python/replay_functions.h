/* The module's functions for capture, replay and profiles. */
#ifndef RT_PYTHON_REPLAY_FUNCTIONS_H
#define RT_PYTHON_REPLAY_FUNCTIONS_H

#include "python/common.h"

extern PyMethodDef rt_replay_functions[];

#endif
