/* Copies between arrays, wherever they are. */
#ifndef RT_CORE_TRANSFER_H
#define RT_CORE_TRANSFER_H

#include "core/objects.h"

/* A transfer as a simplified copy. Fails if the shapes do not broadcast. */
int rt_copy_describe(numba_rt_copy *copy, const numba_rt_arraystruct *dst, int64_t dst_ndim,
                     const numba_rt_arraystruct *src, int64_t src_ndim);
/* Copies within the reach of one queue, and waits. Only `memory` orders it. */
int rt_copy_now(NRT_MemInfo *memory, void *to, const void *from, int64_t size);

#endif
