/* The C interface of numba_rt. RTContext emits calls to these functions.
 *
 * Handles passed in are borrowed. A function that fails returns NULL or -1 and
 * leaves the cause in a slot of the calling thread, from which RTContext raises
 * it. Every function may be called with or without the GIL, and releases it
 * while it waits.
 */
#ifndef NUMBA_RT_H
#define NUMBA_RT_H

#include <stdint.h>

#define NUMBA_RT_API __attribute__((visibility("default")))

typedef struct MemInfo NRT_MemInfo;

/* Reference counted. */
typedef struct numba_rt_queue numba_rt_queue;
typedef struct numba_rt_event numba_rt_event;

/* A program is one specialisation of a Python kernel, and a site is a launch of one in compiled
 * code. A kernel is code that was built for one device. A program and its kernels live as long as
 * the functions that launch it, and all the others as long as the process. */
typedef struct numba_rt_device numba_rt_device;
typedef struct numba_rt_context numba_rt_context;
typedef struct numba_rt_program numba_rt_program;
typedef struct numba_rt_site numba_rt_site;
typedef struct numba_rt_kernel numba_rt_kernel;

enum numba_rt_usm_type {
    NUMBA_RT_USM_DEVICE = 1,
    NUMBA_RT_USM_SHARED = 2,
    NUMBA_RT_USM_HOST = 3,
};

/* What args[i] of a submit is. For a scalar it is the value's address. */
enum numba_rt_arg_type {
    NUMBA_RT_ARG_INT8 = 0,
    NUMBA_RT_ARG_UINT8 = 1,
    NUMBA_RT_ARG_INT16 = 2,
    NUMBA_RT_ARG_UINT16 = 3,
    NUMBA_RT_ARG_INT32 = 4,
    NUMBA_RT_ARG_UINT32 = 5,
    NUMBA_RT_ARG_INT64 = 6,
    NUMBA_RT_ARG_UINT64 = 7,
    NUMBA_RT_ARG_FLOAT32 = 8,
    NUMBA_RT_ARG_FLOAT64 = 9,
    /* The pointer itself. The caller keeps its memory alive. */
    NUMBA_RT_ARG_POINTER = 10,
    /* The address of a numba_rt_local_accessor. It needs an nd-range. */
    NUMBA_RT_ARG_LOCAL = 11,
    /* The address of a numba_rt_buffer. The launch keeps its memory alive and
     * is ordered on that memory's queue too. */
    NUMBA_RT_ARG_BUFFER = 32,
    /* A program. The kernel receives a record for its exception and its prints. */
    NUMBA_RT_ARG_FAULT_RECORD = 33,
    /* Ignored. The kernel receives local memory for its collectives: 16 bytes,
     * and 8 for each work-item. */
    NUMBA_RT_ARG_SCRATCH = 34,
};

enum { NUMBA_RT_MAX_ARGS = 256 };

typedef struct {
    NRT_MemInfo *meminfo;
    void *data;
} numba_rt_buffer;

/* An array in each work-group's local memory. Extents beyond ndim are ignored. */
typedef struct {
    int64_t ndim;
    int32_t type; /* a scalar numba_rt_arg_type */
    int64_t extents[3];
} numba_rt_local_accessor;

/* An array in compiled code: numba's own struct. Its queue hangs off the meminfo. */
typedef struct {
    NRT_MemInfo *meminfo;
    void *parent;
    int64_t nitems;
    int64_t itemsize;
    void *data;
    int64_t shape_and_strides[]; /* each extent, and then each stride in bytes */
} numba_rt_arraystruct;

/* A queue in compiled code. The meminfo owns the handle and the parent, which is
 * the Python object that it came from, or NULL. */
typedef struct {
    NRT_MemInfo *meminfo;
    void *parent;
    void *queue_ref; /* the handle's DPCTLSyclQueueRef; NULL on a device of another kind */
    numba_rt_queue *handle;
} numba_rt_queuestruct;

/* An event in compiled code, likewise. */
typedef struct {
    NRT_MemInfo *meminfo;
    void *parent;
    void *event_ref;
    numba_rt_event *handle;
} numba_rt_eventstruct;

/* Memory */

NUMBA_RT_API NRT_MemInfo *numba_rt_meminfo_alloc(int64_t size, int64_t usm_type,
                                                 numba_rt_queue *queue);
NUMBA_RT_API NRT_MemInfo *numba_rt_meminfo_fill(NRT_MemInfo *meminfo, int64_t itemsize,
                                                int32_t dest_is_float, int32_t value_is_float,
                                                int64_t value, numba_rt_queue *queue);
/* Holds the meminfos until the events, and the queue's earlier commands, have finished. */
NUMBA_RT_API numba_rt_event *numba_rt_acquire_meminfo_and_schedule_release(
    numba_rt_queue *queue, NRT_MemInfo *const *meminfos, int64_t meminfo_count,
    numba_rt_event *const *dependencies, int64_t dependency_count);

/* Arrays. Memory that is not ours counts as NumPy's: host memory of the host's queue. */

/* The bytes of a contiguous array, which must fit into `meminfo` unless that is NULL. */
NUMBA_RT_API int64_t numba_rt_array_size(const int64_t *shape, int64_t ndim, int64_t itemsize,
                                         NRT_MemInfo *meminfo);
NUMBA_RT_API numba_rt_queue *numba_rt_array_queue(NRT_MemInfo *meminfo);
NUMBA_RT_API int64_t numba_rt_array_usm_type(NRT_MemInfo *meminfo);
/* What arrays of this memory are in Python: 0 a USMArray, 1 a usm_ndarray, 2 a dpnp.ndarray. It is
 * set on new memory, before Python sees it. */
NUMBA_RT_API int64_t numba_rt_array_class(NRT_MemInfo *meminfo);
NUMBA_RT_API void numba_rt_array_set_class(NRT_MemInfo *meminfo, int64_t array_class);
/* These three follow the pending work of the array's queue, and wait. */
NUMBA_RT_API int32_t numba_rt_array_fill(const numba_rt_arraystruct *array, int64_t ndim,
                                         const void *item);
NUMBA_RT_API int32_t numba_rt_array_load(NRT_MemInfo *meminfo, const void *element, void *item,
                                         int64_t itemsize);
NUMBA_RT_API int32_t numba_rt_array_store(NRT_MemInfo *meminfo, void *element, const void *item,
                                          int64_t itemsize);
/* Copies between any two places, and broadcasts the source. `done` is as for a submit. */
NUMBA_RT_API int32_t numba_rt_transfer(const numba_rt_arraystruct *dst, int64_t dst_ndim,
                                       const numba_rt_arraystruct *src, int64_t src_ndim,
                                       numba_rt_event *const *dependencies,
                                       int64_t dependency_count, numba_rt_event **done);

/* Queues and events */

/* NULL names the default device. Calls into Python the first time that it sees a name. */
NUMBA_RT_API numba_rt_queue *numba_rt_get_queue_from_filter_string(const char *device);
/* That of this queue's device. */
NUMBA_RT_API numba_rt_queue *numba_rt_default_queue(numba_rt_queue *queue);
NUMBA_RT_API numba_rt_context *numba_rt_queue_context(numba_rt_queue *queue);
NUMBA_RT_API numba_rt_device *numba_rt_queue_device(numba_rt_queue *queue);
/* The DPCTLSyclQueueRef, which stays the queue's. It fails on a device of another kind. */
NUMBA_RT_API void *numba_rt_queue_native(numba_rt_queue *queue);
NUMBA_RT_API int32_t numba_rt_queue_wait(numba_rt_queue *queue);
NUMBA_RT_API void numba_rt_queue_release(numba_rt_queue *queue);
NUMBA_RT_API int32_t numba_rt_event_is_done(numba_rt_event *event);
NUMBA_RT_API int32_t numba_rt_event_wait(numba_rt_event *event);
NUMBA_RT_API void numba_rt_event_release(numba_rt_event *event);
/* These take over the handle, on failure too. */
NUMBA_RT_API int32_t numba_rt_queuestruct_init(numba_rt_queue *queue,
                                               numba_rt_queuestruct *queuestruct);
NUMBA_RT_API int32_t numba_rt_eventstruct_init(numba_rt_event *event,
                                               numba_rt_eventstruct *eventstruct);

/* Kernels */

NUMBA_RT_API numba_rt_kernel *numba_rt_build_or_get_kernel(numba_rt_context *context,
                                                           numba_rt_device *device, int64_t hash,
                                                           const void *code, int64_t size,
                                                           const char *options, const char *name);
NUMBA_RT_API int64_t numba_rt_kernel_cache_size(void);

/* What the launch that Python knows by `token` runs, under its kernel's present bindings. `found`
 * starts as NULL, and spares the search. */
NUMBA_RT_API numba_rt_program *numba_rt_program_find(const char *token, numba_rt_site **found);
/* Appends the arguments that the compiler has added, at most two, and returns the new count. */
NUMBA_RT_API int64_t numba_rt_program_implicit(numba_rt_program *program, void **args,
                                               int32_t *types, int64_t count);
/* The queue on which these arguments' arrays live, borrowed from them. */
NUMBA_RT_API numba_rt_queue *numba_rt_program_queue(numba_rt_program *program, void **args,
                                                    const int32_t *types, int64_t count);
/* Calls into Python the first time that it sees a device. */
NUMBA_RT_API numba_rt_kernel *numba_rt_program_kernel(numba_rt_program *program,
                                                      numba_rt_queue *queue);

/* Submitting. The last extent varies fastest. A new event is stored in `done`;
 * where that is NULL, the call waits for the kernel instead. */

NUMBA_RT_API int32_t numba_rt_submit_range(numba_rt_kernel *kernel, numba_rt_queue *queue,
                                           void **args, const int32_t *types, int64_t count,
                                           const int64_t *extents, int64_t ndim,
                                           numba_rt_event *const *dependencies,
                                           int64_t dependency_count, numba_rt_event **done);
NUMBA_RT_API int32_t numba_rt_submit_ndrange(numba_rt_kernel *kernel, numba_rt_queue *queue,
                                             void **args, const int32_t *types, int64_t count,
                                             const int64_t *global, const int64_t *local,
                                             int64_t ndim, numba_rt_event *const *dependencies,
                                             int64_t dependency_count, numba_rt_event **done);

/* Python objects. These need the GIL, and set a Python exception on failure. */

NUMBA_RT_API int32_t numba_rt_arraystruct_from_python(void *object, numba_rt_arraystruct *array);
NUMBA_RT_API void *numba_rt_usm_ndarray_to_python_acqref(const numba_rt_arraystruct *array,
                                                         int64_t ndim, int32_t writable,
                                                         void *dtype);
NUMBA_RT_API int32_t numba_rt_queuestruct_from_python(void *object,
                                                      numba_rt_queuestruct *queuestruct);
NUMBA_RT_API void *numba_rt_queuestruct_to_python(const numba_rt_queuestruct *queuestruct);
NUMBA_RT_API int32_t numba_rt_eventstruct_from_python(void *object,
                                                      numba_rt_eventstruct *eventstruct);
NUMBA_RT_API void *numba_rt_eventstruct_to_python(const numba_rt_eventstruct *eventstruct);
/* Tells the other libraries that use our queues of the work that we have started there. */
NUMBA_RT_API void numba_rt_publish(void);

/* dpctl's own handles, whose names end in _ref. */

/* These set the field of that name from the struct's handle. */
NUMBA_RT_API void numba_rt_queuestruct_set_ref(numba_rt_queuestruct *queuestruct);
NUMBA_RT_API void numba_rt_eventstruct_set_ref(numba_rt_eventstruct *eventstruct);

/* DpexRTContext emits these, and gives their ownership. Dependencies and the results that are
 * `void *` are dpctl's handles too. */
NUMBA_RT_API NRT_MemInfo *numba_rt_dpex_meminfo_alloc(int64_t size, int64_t usm_type,
                                                      void *queue_ref);
NUMBA_RT_API NRT_MemInfo *numba_rt_dpex_meminfo_fill(NRT_MemInfo *meminfo, int64_t itemsize,
                                                     int32_t dest_is_float, int32_t value_is_float,
                                                     int64_t value, void *queue_ref);
NUMBA_RT_API void *numba_rt_dpex_acquire_meminfo_and_schedule_release(void *queue_ref,
                                                                      NRT_MemInfo *const *meminfos,
                                                                      int64_t meminfo_count,
                                                                      void *const *dependencies,
                                                                      int64_t dependency_count);
NUMBA_RT_API void *numba_rt_dpex_get_queue_from_filter_string(const char *device);
NUMBA_RT_API int32_t numba_rt_dpex_eventstruct_init(void *event_ref,
                                                    numba_rt_eventstruct *eventstruct);
NUMBA_RT_API void *numba_rt_dpex_build_or_get_kernel(void *context_ref, void *device_ref,
                                                     int64_t hash, const void *code, int64_t size,
                                                     const char *options, const char *name);
/* It waits. `local` is NULL for a plain range. */
NUMBA_RT_API int32_t numba_rt_dpex_submit(void *kernel_ref, void *queue_ref, void **args,
                                          const int32_t *types, int64_t count,
                                          const int64_t *global, const int64_t *local, int64_t ndim,
                                          void *const *dependencies, int64_t dependency_count);

#endif
