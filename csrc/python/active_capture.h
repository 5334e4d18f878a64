/* The methods of this thread's rt_active_capture. */
#ifndef RT_PYTHON_ACTIVE_CAPTURE_H
#define RT_PYTHON_ACTIVE_CAPTURE_H

#include "python/common.h"

#include "python/event.h"

/* These four are callbacks of core/interpreter.h, and take the GIL. */
int rt_active_capture_launch(numba_rt_queue *queue, const numba_rt_launch *launch, void **args,
                             const int32_t *types);
int rt_active_capture_copy(const numba_rt_arraystruct *dst, int64_t dst_ndim,
                           const numba_rt_arraystruct *src, int64_t src_ndim);
int rt_active_capture_fill(const numba_rt_arraystruct *array, int64_t ndim, const void *item);
int rt_active_capture_hold(NRT_MemInfo *meminfo);

/* What numba_rt_transfer does during a capture, for two USMArrays, whose dtype is known. */
int rt_capture_typed_copy(PyObject *dst, PyObject *src, const rt_event_list *dependencies,
                          numba_rt_event **done);

#endif
