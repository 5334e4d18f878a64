/* The parameters of a SPIR-V kernel, for rt_check_types. */
#ifndef RT_BACKENDS_SYCL_SPIRV_TYPES_H
#define RT_BACKENDS_SYCL_SPIRV_TYPES_H

#include "core/objects.h"

/* The kernel's code is SPIR-V that a driver has built. */
void rt_read_spirv_types(const numba_rt_kernel *kernel, uint8_t types[NUMBA_RT_MAX_ARGS]);

#endif
