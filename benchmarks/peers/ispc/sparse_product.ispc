// A gang shares a row, or with SCALAR one lane takes it, since rows are short.
// Tried with and without: -DSCALAR
#include "common.isph"

task void part(Ints starts, Ints columns, Floats values, Floats x, FloatsOut y)
{
    MY_SHARE(i, N, 1) {
#ifdef SCALAR
        uniform float total = 0;
#pragma nounroll
        for (uniform int64 k = starts[i]; k < starts[i + 1]; k++)
            total += values[k] * x[columns[k]];
        y[i] = total;
#else
        float total = 0;
        foreach (k = starts[i] ... starts[i + 1])
            total += values[k] * x[columns[k]];
        y[i] = reduce_add(total);
#endif
    }
}

export void run(Ints starts, Ints columns, Floats values, Floats x, FloatsOut y)
{
    launch[TASKS] part(starts, columns, values, x, y);
}
