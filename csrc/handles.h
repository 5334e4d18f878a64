/* The runtime's objects as Python sees them. All of this needs the GIL. */
#ifndef RT_HANDLES_H
#define RT_HANDLES_H

#include "runtime.h"

/* handles.c: capsules. rt_wrap_* take over a reference, or raise the thread's
 * failure when given NULL. rt_as_* borrow, and are converters for "O&". */

PyObject *rt_wrap_backend(const rt_backend *backend);
PyObject *rt_wrap_device(numba_rt_device *device);
PyObject *rt_wrap_context(numba_rt_context *context);
PyObject *rt_wrap_queue(numba_rt_queue *queue);
PyObject *rt_wrap_event(numba_rt_event *event);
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
PyObject *rt_none_or_raise(int status);

#define RT_FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args)
#define RT_ENTRY(name) {#name, name, METH_VARARGS, NULL}

/* py_event.c */

/* A numba_rt.Event, which takes over the reference. */
PyObject *rt_event_object(numba_rt_event *event);

typedef struct {
    PyObject *handles; /* keeps `events` alive */
    numba_rt_event **events;
    Py_ssize_t count;
} rt_event_list;

int rt_event_list_read(rt_event_list *list, PyObject *events);
void rt_event_list_clear(rt_event_list *list);

/* py_array.c */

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
    char layout;   /* 'C', 'F' or 'A'; 'S' for a scalar, 'T' a tuple, 'L' a local accessor */
    bool writable, aligned;
    PyObject *detail; /* a tuple's class, a structured dtype, or NULL */
} rt_argument_kind;

extern PyTypeObject rt_array_class;

int rt_numpy_init(void);
PyObject *rt_dtype_of_number(int number);
/* A Layout. It takes over the reference to `dtype`; NULL strides mean C order. */
PyObject *rt_layout_new(PyObject *dtype, int ndim, const Py_ssize_t *shape,
                        const Py_ssize_t *strides, void *data, bool writable);
/* A USMArray, with references of its own. `queue` is the meminfo's, or NULL to look it up. */
PyObject *rt_array_new(NRT_MemInfo *meminfo, PyObject *layout, PyObject *queue);
/* A USMArray over memory that `owner` keeps alive. */
PyObject *rt_array_borrow(PyObject *queue, PyObject *layout, int usm_type, PyObject *owner);
bool rt_is_same_layout(const rt_ndarray *a, const rt_ndarray *b);
bool rt_is_writable(const rt_ndarray *array);
/* Fills a struct that borrows the meminfo, and has no parent. */
void rt_array_describe(const rt_array *array, numba_rt_arraystruct *result);
/* False for a dtype that kernels cannot take. */
bool rt_classify_array(const rt_ndarray *array, rt_argument_kind *kind);
PyObject *rt_kind_as_tuple(rt_argument_kind kind);

/* py_dpnp.c */

/* False, unless `object` is a dpnp array. Then *view is a new USMArray, or NULL on failure. */
bool rt_view_dpnp(PyObject *object, PyObject **view);
extern PyMethodDef rt_dpnp_functions[];

/* recorder.c: rt_record_transfer, for arrays whose dtype is known. */

int rt_record_copy(PyObject *dst, PyObject *src, const rt_event_list *dependencies,
                   numba_rt_event **done);

/* marshal.c */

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
    PyObject *views;                           /* a list of those of dpnp's arrays, or NULL */
} rt_arguments;

/* False, with no exception set, where an argument is not in a form known here.
 * Otherwise the arguments must be cleared. */
bool rt_marshal(rt_arguments *arguments, PyObject *const *objects, Py_ssize_t count);
void rt_marshal_clear(rt_arguments *arguments);

/* py_launch.c */

extern PyTypeObject rt_launcher_class;
extern PyMethodDef rt_launch_functions[];

/* py_runtime.c, py_memory.c and py_replay.c */

PyObject *rt_plan_as_tuple(const rt_plan *plan);
extern PyMethodDef rt_runtime_functions[], rt_process_functions[], rt_memory_functions[],
    rt_replay_functions[];

#endif
