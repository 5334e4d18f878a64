/* Binds dpctl's C library. */
#include "core/objects.h"

#include <dlfcn.h>

#include "core/error.h"
#include "backends/sycl/dpctl_api.h"

rt_dpctl_table rt_dpctl;

int rt_bind_dpctl(void)
{
    static bool bound;
    if (bound)
        return 0;
    void *library = dlopen("libDPCTLSyclInterface.so", RTLD_NOW | RTLD_NOLOAD);
    bound = library;
#define BIND(result, name, parameters)                                                             \
    bound = bound && (*(void **)&rt_dpctl.name = dlsym(library, "DPCTL" #name));
    DPCTL_FUNCTIONS(BIND)
#undef BIND
    if (bound)
        return 0;
    const char *reason = dlerror();
    return rt_fail(NUMBA_RT_BACKEND_ERROR, "cannot bind dpctl's C library: %s",
                   reason ? reason : "it is not loaded");
}
