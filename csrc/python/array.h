/* NumPy's arrays and ours, as C reads them. */
#ifndef RT_PYTHON_ARRAY_H
#define RT_PYTHON_ARRAY_H

#include "python/common.h"

typedef struct { /* the head of NumPy 2's PyArray_Descr */
    PyObject_HEAD
    PyTypeObject *scalar_type;
    char kind, code, byteorder, former_flags;
    int number;
    uint64_t flags;
    Py_ssize_t itemsize;
} rt_dtype;

typedef struct { /* the stable head of NumPy's PyArrayObject */
    PyObject_HEAD
    char *data;
    int ndim;
    Py_ssize_t *shape, *strides;
    PyObject *base;
    rt_dtype *dtype;
    int flags;
} rt_ndarray;

typedef struct {
    PyObject_HEAD
    PyObject *queue;
    rt_ndarray *layout; /* its data may be unreadable on the host */
    NRT_MemInfo *meminfo;
} rt_array;

/* All that a kernel is specialised on, for one argument. A tuple's members follow it. */
typedef struct {
    uint8_t dtype; /* NumPy's type number */
    uint8_t ndim;  /* or a tuple's length */
    /* 'C', 'F' or 'A'; 'S' for a scalar, 'T' a tuple, 'L' a local accessor, 'K' a constant */
    char layout;
    bool writable, aligned;
    /* A tuple's class, a dtype that has no number below 16, a constant's type, or NULL. */
    PyObject *detail;
} rt_argument_kind;

enum { RT_SCALAR_DTYPES = 16 }; /* NumPy's type numbers from bool to complex128 */

extern PyTypeObject rt_array_class;
/* NumPy's own, once rt_numpy_init has run. */
extern PyTypeObject *rt_ndarray_class, *rt_dtype_class, *rt_generic_class,
    *rt_scalar_classes[RT_SCALAR_DTYPES];

int rt_numpy_init(void);
PyObject *rt_dtype_of_number(int number);
/* A Layout. It takes over the reference to `dtype`; NULL strides mean C order. */
PyObject *rt_layout_new(PyObject *dtype, int ndim, const Py_ssize_t *shape,
                        const Py_ssize_t *strides, void *data, bool writable);
/* A USMArray, with references of its own. `queue` is the meminfo's, or NULL to look it up. */
PyObject *rt_array_new(NRT_MemInfo *meminfo, PyObject *layout, PyObject *queue);
/* rt_meminfo_with_owner, with a reference of its own. */
NRT_MemInfo *rt_meminfo_borrow(numba_rt_queue *queue, void *data, size_t size, int usm_type,
                               PyObject *owner);
/* A USMArray over memory that `owner` keeps alive. */
PyObject *rt_array_borrow(PyObject *queue, PyObject *layout, int usm_type, PyObject *owner);
bool rt_is_same_layout(const rt_ndarray *a, const rt_ndarray *b);
bool rt_is_writable(const rt_ndarray *array);
/* Fills a struct that borrows the meminfo, and has no parent. */
void rt_array_describe(const rt_array *array, numba_rt_arraystruct *result);
/* The integer as which a float16, a bfloat16 or a date is passed, by its type number; else 0. */
int rt_passed_integer(const rt_dtype *dtype);
/* A kind with only its dtype, which it borrows. */
rt_argument_kind rt_kind_of_dtype(const rt_dtype *dtype);
/* False for a dtype that kernels cannot take. */
bool rt_classify_array(const rt_ndarray *array, rt_argument_kind *kind);
PyObject *rt_kind_as_tuple(rt_argument_kind kind);

#endif
