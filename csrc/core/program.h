/* Programs. objects.h has their struct, and numba_rt.h most of their functions. */
#ifndef RT_CORE_PROGRAM_H
#define RT_CORE_PROGRAM_H

#include "core/objects.h"

/* All but its owner. See python/program_keeper.c. */
void rt_program_free(numba_rt_program *program);

#endif
