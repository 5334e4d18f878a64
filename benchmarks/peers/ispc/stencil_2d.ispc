// Tried with and without: -DSTREAM
#include "common.isph"

static inline float mean(Floats row, int j)
{
    return 0.25f * (row[j - N] + row[j + N] + row[j - 1] + row[j + 1]);
}

task void part(Floats u, FloatsOut out)
{
    MY_SHARE(i, N - 2, 1) {
        Floats row = u + (i + 1) * N;
        FloatsOut target = out + (i + 1) * N;
        float first = mean(row, programIndex), last = mean(row, N - programCount + programIndex);
        put(target, insert(first, 0, target[0]));
        for (uniform int j = programCount; j < N - programCount; j += programCount)
            put(target + j, mean(row, j + programIndex));
        put(target + N - programCount, insert(last, programCount - 1, target[N - 1]));
    }
}

export void run(Floats u, FloatsOut out) { launch[TASKS] part(u, out); }
