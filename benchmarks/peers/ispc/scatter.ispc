// Tried with and without: -DSCALAR
#include "common.isph"

task void part(Floats x, Ints where, FloatsOut out)
{
    MY_GANGS(first) {
#ifdef SCALAR
        UNROLL for (uniform int i = 0; i < programCount; i++)
            out[(where + first)[i]] = (x + first)[i];
#else
        out[where[first + programIndex]] = x[first + programIndex];
#endif
    }
}

export void run(Floats x, Ints where, FloatsOut out) { launch[TASKS] part(x, where, out); }
