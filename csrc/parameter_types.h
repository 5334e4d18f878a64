/* A kernel would take the bits of one type for another's, or read beyond them. So a launch's
 * type codes are held against its parameters'. Compiled code knows no sign, so the signed code
 * stands for both integers of a width. */
#ifndef RT_PARAMETER_TYPES_H
#define RT_PARAMETER_TYPES_H

#include "runtime.h"

/* For a parameter of foreign code that no type code describes, such as a struct. */
enum { RT_ANY_TYPE = UINT8_MAX };

int rt_check_types(const rt_launch *launch, const uint8_t *wanted);

/* The kernel's code is SPIR-V that a driver has built. */
void rt_read_spirv_types(const numba_rt_kernel *kernel, uint8_t types[NUMBA_RT_MAX_ARGS]);

#endif
