/* Keeps torch.compile out of this package's Python code, and out of numba's.
 *
 * While a compiled function runs, PyTorch traces every Python frame that starts. It would replace
 * our NumPy calls with its own, and fail inside the compiler. */
#ifndef RT_PYTHON_DYNAMO_H
#define RT_PYTHON_DYNAMO_H

#include "python/common.h"

/* Gives what rt_resume_dynamo takes, which is NULL if nothing traces. Both keep any exception. */
PyObject *rt_pause_dynamo(void);
void rt_resume_dynamo(PyObject *paused);

extern PyMethodDef rt_dynamo_functions[];

#endif
