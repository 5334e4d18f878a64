/* Kernels that have been built for a device. */
#ifndef RT_CORE_KERNEL_CACHE_H
#define RT_CORE_KERNEL_CACHE_H

#include "core/objects.h"

/* numba_rt_build_or_get_kernel, for code that the driver is known to survive. */
numba_rt_kernel *rt_build_tried(numba_rt_context *context, numba_rt_device *device, int64_t hash,
                                const void *code, int64_t size, const char *options,
                                const char *name);
/* Undoes one rt_build_tried. It takes the result, or a copy of that. */
void rt_kernel_release(const numba_rt_kernel *kernel);

#endif
