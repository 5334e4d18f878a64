/* PyTorch's tensors, known only through its Python objects and DLPack's exchange API. */
#ifndef RT_PYTHON_TENSORS_H
#define RT_PYTHON_TENSORS_H

#include "python/common.h"

#include "python/array.h"

/* What a NumPy array of the same memory would hold. `array` points into it. */
typedef struct {
    rt_ndarray array;
    Py_ssize_t shape[NUMBA_RT_MAX_RANK], strides[NUMBA_RT_MAX_RANK];
} rt_tensor_layout;

/* False, with no exception, unless it is an ordinary CPU tensor that a kernel may take as it is.
 * numba_rt/runtime/tensors.py takes the others, or says why not. */
bool rt_read_tensor(PyObject *object, rt_tensor_layout *layout);
/* Whether it is the shape of a tensor, which is a tuple. */
bool rt_is_tensor_shape(PyObject *object);
/* Counts a write to a tensor that rt_read_tensor has taken. -1 with an exception. */
int rt_bump_version(PyObject *tensor);
/* 1 if the program may write the array that is its `number`th, else 0; -1 with an exception. */
int rt_program_writes(numba_rt_program *program, int64_t number);

/* The callbacks of core/interpreter.h. */
int rt_ask_program_writes(numba_rt_program *program, int64_t number);
int rt_use_tensor(const NRT_MemInfo *meminfo, bool writes);

extern PyMethodDef rt_tensor_functions[];

#endif
