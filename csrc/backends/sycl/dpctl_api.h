/* The part of dpctl's C interface that is bound at run time.
 * tests/unit/test_c_interface.py holds it against dpctl's own headers. */
#ifndef RT_DPCTL_API_H
#define RT_DPCTL_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DPCTL_STATUS_COMPLETE = 3, DPCTL_QUEUE_PROFILING = 1, DPCTL_QUEUE_IN_ORDER = 2 };

/* Releases after 0.22 add two parameters to CreateFromSpirv; earlier ones ignore them. */
// clang-format off
#define DPCTL_FUNCTIONS(X) \
    X(void *, Queue_Create, (void *context, void *device, void *error_handler, int32_t properties)) \
    X(void *, Queue_Copy, (void *queue)) \
    X(void, Queue_Delete, (void *queue)) \
    X(bool, Queue_IsInOrder, (void *queue)) \
    X(void *, Queue_SubmitRange, (void *kernel, void *queue, void **args, const int32_t *types, size_t count, const size_t *global, size_t ndim, void *const *events, size_t event_count)) \
    X(void *, Queue_SubmitNDRange, (void *kernel, void *queue, void **args, const int32_t *types, size_t count, const size_t *global, const size_t *local, size_t ndim, void *const *events, size_t event_count)) \
    X(void *, Queue_SubmitBarrierForEvents, (void *queue, void *const *events, size_t event_count)) \
    X(void *, Queue_MemcpyWithEvents, (void *queue, void *to, const void *from, size_t size, void *const *events, size_t event_count)) \
    X(void *, Queue_Memset, (void *queue, void *data, uint8_t value, size_t size)) \
    X(void *, Queue_Fill128, (void *queue, void *data, uint64_t *value, size_t count)) \
    X(void *, Queue_Fill64, (void *queue, void *data, uint64_t value, size_t count)) \
    X(void *, Queue_Fill32, (void *queue, void *data, uint32_t value, size_t count)) \
    X(void *, Queue_Fill16, (void *queue, void *data, uint16_t value, size_t count)) \
    X(void, Context_Delete, (void *context)) \
    X(void, Device_Delete, (void *device)) \
    X(void *, Event_Copy, (void *event)) \
    X(void, Event_Delete, (void *event)) \
    X(void, Event_Wait, (void *event)) \
    X(bool, Device_IsCPU, (void *device)) \
    X(int32_t, Event_GetCommandExecutionStatus, (void *event)) \
    X(uint64_t, Event_GetProfilingInfoSubmit, (void *event)) \
    X(uint64_t, Event_GetProfilingInfoStart, (void *event)) \
    X(uint64_t, Event_GetProfilingInfoEnd, (void *event)) \
    X(void *, aligned_alloc_device, (size_t alignment, size_t size, void *queue)) \
    X(void *, aligned_alloc_shared, (size_t alignment, size_t size, void *queue)) \
    X(void *, aligned_alloc_host, (size_t alignment, size_t size, void *queue)) \
    X(void, free_with_context, (void *data, void *context)) \
    X(void *, KernelBundle_CreateFromSpirv, (void *context, void *device, const void *code, size_t size, const char *options, size_t constant_count, const void *constants)) \
    X(void *, KernelBundle_GetKernel, (void *bundle, const char *name)) \
    X(void, KernelBundle_Delete, (void *bundle)) \
    X(void *, Kernel_Copy, (void *kernel)) \
    X(size_t, Kernel_GetNumArgs, (void *kernel)) \
    X(size_t, Kernel_GetWorkGroupSize, (void *kernel))
// clang-format on

typedef struct {
#define DECLARE(result, name, parameters) result(*name) parameters;
    DPCTL_FUNCTIONS(DECLARE)
#undef DECLARE
} rt_dpctl_table;

extern rt_dpctl_table rt_dpctl;

/* Fills the table from the library, which must be loaded already. Needs the GIL. */
int rt_bind_dpctl(void);

#endif
