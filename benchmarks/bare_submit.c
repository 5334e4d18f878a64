/* The least that a launch can cost: a submit and a wait, from C, with its arguments at hand. */
#include <stddef.h>

#include "numba_rt.h"

void *DPCTLQueue_SubmitRange(void *kernel, void *queue, void **args, const int32_t *types,
                             size_t count, const size_t *range, size_t ndim, void **events,
                             size_t event_count) __attribute__((weak));
void DPCTLEvent_Wait(void *event) __attribute__((weak));
void DPCTLEvent_Delete(void *event) __attribute__((weak));

void through_dpctl(void *kernel, void *queue, void *a, void *b, void *c, int64_t times)
{
    void *args[] = {a, b, c};
    const int32_t types[] = {NUMBA_RT_ARG_POINTER, NUMBA_RT_ARG_POINTER, NUMBA_RT_ARG_POINTER};
    while (times--) {
        void *event = DPCTLQueue_SubmitRange(kernel, queue, args, types, 3, &(size_t){1}, 1, NULL, 0);
        DPCTLEvent_Wait(event);
        DPCTLEvent_Delete(event);
    }
}

/* The host has no driver below the runtime, so there the floor is the runtime's own C call. */
int32_t through_the_runtime(const void *code, int64_t size, const char *name, void *a, void *b,
                            void *c, int64_t times)
{
    numba_rt_queue *queue = numba_rt_get_queue_from_filter_string("host");
    numba_rt_kernel *kernel = numba_rt_build_or_get_kernel(
        numba_rt_queue_context(queue), numba_rt_queue_device(queue), 0, code, size, NULL, name);
    int64_t one = 1;
    void *args[] = {a, &one, b, &one, c, &one};
    const int32_t types[] = {NUMBA_RT_ARG_POINTER, NUMBA_RT_ARG_INT64,   NUMBA_RT_ARG_POINTER,
                             NUMBA_RT_ARG_INT64,   NUMBA_RT_ARG_POINTER, NUMBA_RT_ARG_INT64};
    int32_t status = 0;
    while (times-- && !status)
        status = numba_rt_submit_range(kernel, queue, args, types, 6, &one, 1, NULL, 0, NULL);
    numba_rt_queue_release(queue);
    return status;
}
