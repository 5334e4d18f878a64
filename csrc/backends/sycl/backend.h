/* The SYCL back end. */
#ifndef RT_BACKENDS_SYCL_BACKEND_H
#define RT_BACKENDS_SYCL_BACKEND_H

#include "core/objects.h"

#define RT_DPCTL "dpctl"

/* Binds dpctl's C library, which must be loaded already. Needs the GIL. */
const numba_rt_backend *rt_sycl_backend(void);

/* Whether the `native` of a back end's queues and events is a handle of dpctl's. */
static inline bool rt_has_dpctl_handles(const numba_rt_backend *backend)
{
    return backend->native_library && !strcmp(backend->native_library, RT_DPCTL);
}

#endif
