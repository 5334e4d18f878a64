/* Forks and exits, as Python sees them. */
#ifndef RT_PYTHON_PROCESS_H
#define RT_PYTHON_PROCESS_H

#include "python/common.h"

extern PyMethodDef rt_process_functions[];

/* Registers for both. Call it once. */
void rt_process_init(void);

#endif
