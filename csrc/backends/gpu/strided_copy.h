/* The engine that copies along any strides with the kernel of numba_rt/algorithms/strided_copy.py.
 */
#ifndef RT_BACKENDS_GPU_STRIDED_COPY_H
#define RT_BACKENDS_GPU_STRIDED_COPY_H

#include "core/objects.h"

enum { RT_COPY_KERNEL_RANK = 6, RT_COPY_KERNEL_ARGUMENTS = 5 + 3 * RT_COPY_KERNEL_RANK };

typedef struct {
    numba_rt_launch launch; /* which points at the other two */
    uint64_t values[RT_COPY_KERNEL_ARGUMENTS];
    int32_t types[RT_COPY_KERNEL_ARGUMENTS];
} rt_copy_launch;

/* The launch for one call of the engine's primitive. */
void rt_copy_as_launch(rt_copy_launch *result, const numba_rt_plan *plan, char *to,
                       const char *from);

#endif
