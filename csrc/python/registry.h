/* The package's classes and functions that C uses, in the order of the layers that give them. */
#ifndef RT_PYTHON_REGISTRY_H
#define RT_PYTHON_REGISTRY_H

#include "python/common.h"

typedef struct {
    PyObject *class_number; /* NULL until the back end that knows dpnp is loaded */
    PyObject *argument_error, *backend_error, *capture_error, *launch_error;
    PyObject *array_class, *layout_class, *event_class, *param_class;
    PyObject *as_queue, *numpy_queue, *asarray, *view_like, *array_of_class, *event_handles;
    PyObject *use_tensor;
    PyObject *array_type;
    PyObject *constant_class;
    PyObject *table_address, *check_launch;
    PyObject *find_program;
    PyObject *collect_spans;
    PyObject *range_class, *nd_range_class, *local_accessor_class;
    PyObject *copy_program;
} rt_registry;

extern rt_registry rt_registered;
extern PyMethodDef rt_registry_functions[];

#endif
