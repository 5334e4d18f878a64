#include "common.isph"

#define ROW (N + 2)
#define PLANE (ROW * ROW)

task void part(Floats u, FloatsOut out)
{
    MY_SHARE(i, N, 1) {
        for (uniform int j = 1; j <= N; j++) {
            uniform int64 start = (i + 1) * PLANE + j * ROW + 1;
            for (uniform int64 first = 0; first < N; first += programCount) {
                Floats at = u + start + first;
                int k = programIndex;
                float around = at[k - PLANE] + at[k + PLANE] + at[k - ROW] + at[k + ROW];
                (out + start + first)[k] = 0.4f * at[k] + 0.1f * (around + at[k - 1] + at[k + 1]);
            }
        }
    }
}

export void run(Floats u, FloatsOut out) { launch[TASKS] part(u, out); }
