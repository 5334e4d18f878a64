/* The arguments of a launch from Python. */
#ifndef RT_PYTHON_MARSHAL_H
#define RT_PYTHON_MARSHAL_H

#include "python/common.h"

#include "python/array.h"

typedef struct {
    rt_argument_kind kinds[NUMBA_RT_MAX_ARGS];
    Py_ssize_t kind_count;
    /* What a submit takes; args point into the storage below. */
    void *args[NUMBA_RT_MAX_ARGS];
    int32_t types[NUMBA_RT_MAX_ARGS];
    int64_t count;
    union {
        uint64_t scalar;
        numba_rt_buffer buffer;
        numba_rt_local_accessor local;
    } storage[NUMBA_RT_MAX_ARGS];
    PyObject *numpy_arrays[NUMBA_RT_MAX_ARGS]; /* borrowed; set for each buffer */
    PyObject *views;                           /* dpnp's views and scalars' dtypes, or NULL */
    /* Tensors that have no view. Like NumPy's arrays they have no meminfo, but nothing holds them.
     */
    struct {
        PyObject *object; /* borrowed */
        int64_t slot;
    } tensors[NUMBA_RT_MAX_ARGS];
    int64_t tensor_count;
    bool views_tensors;
} rt_arguments;

/* False, with no exception set, where an argument is not in a form known here.
 * Otherwise the arguments must be cleared. A launch that `outlives` the call needs views of
 * tensors. */
bool rt_marshal(rt_arguments *arguments, PyObject *const *objects, Py_ssize_t count, bool outlives);
/* Gives a new version to each of `tensors` that the program writes. -1 with an exception. */
int rt_count_writes(const rt_arguments *arguments, numba_rt_program *program);
/* Appends a tuple of LocalAccessors, for which there must be room. */
void rt_marshal_locals(rt_arguments *arguments, PyObject *accessors);
void rt_marshal_clear(rt_arguments *arguments);

#endif
