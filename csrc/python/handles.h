/* The runtime's objects as Python sees them. rt_wrap_* take over a reference, or raise the
 * thread's failure when given NULL. rt_as_* borrow, and are converters for "O&". */
#ifndef RT_PYTHON_HANDLES_H
#define RT_PYTHON_HANDLES_H

#include "python/common.h"

PyObject *rt_wrap_backend(const numba_rt_backend *backend);
PyObject *rt_wrap_device(numba_rt_device *device);
PyObject *rt_wrap_context(numba_rt_context *context);
PyObject *rt_wrap_queue(numba_rt_queue *queue);
PyObject *rt_wrap_event(numba_rt_event *event);
/* It also checks the table, and attaches it. */
int rt_as_backend(PyObject *handle, void *result);
int rt_as_device(PyObject *handle, void *result);
int rt_as_context(PyObject *handle, void *result);
int rt_as_queue(PyObject *handle, void *result);
int rt_as_event(PyObject *handle, void *result);
int rt_as_address(PyObject *number, void *result);
/* The same for a numba_rt.Queue, which must outlive the use of its handle. */
int rt_as_queue_object(PyObject *queue, void *result);
/* The numba_rt.Queue of a handle, which stays the caller's. */
PyObject *rt_queue_object(numba_rt_queue *queue);

#endif
