// Tried with and without: -DSTREAM
#include "common.isph"

task void part(Floats u, FloatsOut out)
{
    MY_SHARE(i, N, 1) {
        Floats above = u + max(i - 1, 0) * N;
        Floats own = u + i * N;
        Floats below = u + min(i + 1, N - 1) * N;
        FloatsOut target = out + i * N;

        int j = programIndex;
        float left = shuffle(own[j], max(programIndex - 1, 0));
        put(target, 0.25f * (above[j] + below[j] + left + own[j + 1]));
        for (uniform int first = programCount; first < N - programCount; first += programCount) {
            j = first + programIndex;
            put(target + first, 0.25f * (above[j] + below[j] + own[j - 1] + own[j + 1]));
        }
        j = N - programCount + programIndex;
        float right = shuffle(own[j], min(programIndex + 1, programCount - 1));
        put(target + N - programCount, 0.25f * (above[j] + below[j] + own[j - 1] + right));
    }
}

export void run(Floats u, FloatsOut out) { launch[TASKS] part(u, out); }
