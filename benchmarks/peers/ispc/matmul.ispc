// A task packs 16 columns of b, and keeps a block of ROWS by 16 sums in registers.
#include "common.isph"

#define ROWS 6
#define GANGS (16 / programCount)

task void columns(Floats a, Floats b, FloatsOut c)
{
    int j = taskIndex * 16 + programIndex;
    float panel[N][GANGS];
    for (uniform int k = 0; k < N; k++) {
        UNROLL for (uniform int g = 0; g < GANGS; g++)
            panel[k][g] = b[k * N + j + g * programCount];
    }
    for (uniform int block = 0; block < N; block += ROWS) {
        uniform int top = min(block, N - ROWS);
        Floats rows = a + top * N;
        float sums[ROWS * GANGS];
        UNROLL for (uniform int s = 0; s < ROWS * GANGS; s++) sums[s] = 0;
#pragma unroll 4
        for (uniform int64 k = 0; k < N; k++) {
            UNROLL for (uniform int s = 0; s < ROWS * GANGS; s++)
                sums[s] += (rows + k)[s / GANGS * N] * panel[k][s % GANGS];
        }
        UNROLL for (uniform int s = 0; s < ROWS * GANGS; s++)
            c[(top + s / GANGS) * N + j + s % GANGS * programCount] = sums[s];
    }
}

export void run(Floats a, Floats b, FloatsOut c) { launch[N / 16] columns(a, b, c); }
