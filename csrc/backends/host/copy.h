/* Copies and fills on the host's threads. */
#ifndef RT_BACKENDS_HOST_COPY_H
#define RT_BACKENDS_HOST_COPY_H

#include "core/objects.h"

extern const numba_rt_engine rt_host_engines[];
void rt_host_copy(const numba_rt_plan *plan, int64_t threads);
void rt_host_fill(const numba_rt_fill *fill, int64_t threads);

#endif
