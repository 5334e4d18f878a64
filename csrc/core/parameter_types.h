/* A kernel would take the bits of one type for another's, or read beyond them. So a launch's
 * type codes are held against its parameters'. Compiled code knows no sign, so the signed code
 * stands for both integers of a width. */
#ifndef RT_CORE_PARAMETER_TYPES_H
#define RT_CORE_PARAMETER_TYPES_H

#include "core/objects.h"

extern const uint8_t rt_scalar_sizes[NUMBA_RT_ARG_POINTER];

int rt_check_types(const numba_rt_launch *launch, const uint8_t *wanted);

/* Whether the kernel takes its float64 scalars as float32. */
static inline bool rt_narrows_float64(const numba_rt_kernel *kernel)
{
    return kernel->ndim && !kernel->device->has_float64;
}

#endif
