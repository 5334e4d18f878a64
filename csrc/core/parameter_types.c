/* Holds a launch's type codes against its kernel's. */
#include "core/parameter_types.h"

#include "core/error.h"

const uint8_t rt_scalar_sizes[NUMBA_RT_ARG_POINTER] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8};

int rt_check_types(const numba_rt_launch *launch, const uint8_t *wanted)
{
    static const char *const names[] = {"int8",    "uint8",   "int16",     "uint16",
                                        "int32",   "uint32",  "int64",     "uint64",
                                        "float32", "float64", "a pointer", "local memory"};
    const numba_rt_kernel *kernel = launch->kernel;
    for (int64_t i = 0; i < launch->count; i++) {
        int32_t given = launch->types[i];
        if (given == NUMBA_RT_ARG_FLOAT64 && rt_narrows_float64(kernel))
            given = NUMBA_RT_ARG_FLOAT32; /* as which the back end passes it */
        int32_t signless = given < NUMBA_RT_ARG_FLOAT32 ? given & ~1 : given;
        if (wanted[i] != signless && wanted[i] != NUMBA_RT_ANY_TYPE)
            return rt_fail(NUMBA_RT_LAUNCH_ERROR,
                           "%s takes %s as argument %lld, but got the type code of %s",
                           kernel->name, names[wanted[i]], (long long)i, names[given]);
    }
    return 0;
}
