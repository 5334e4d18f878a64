// A band is copied with its edges. ROWS sums stay in registers, and share each load.
#include "common.isph"

#define TAPS (2 * RADIUS + 1)
#define BAND 16
#define ROWS (64 / programCount)

task void band(Floats weights, Floats image, FloatsOut out)
{
    uniform float padded[BAND + 2 * RADIUS][N + 16];
    uniform int top = taskIndex * BAND;
    for (uniform int i = 0; i < BAND + 2 * RADIUS; i++) {
        Floats line = image + clamp(top + i - RADIUS, 0, N - 1) * N;
        foreach (j = 0 ... N)
            padded[i][RADIUS + j] = line[j];
        for (uniform int j = 0; j < RADIUS; j++)
            padded[i][j] = line[0], padded[i][RADIUS + N + j] = line[N - 1];
    }
    for (uniform int i = 0; i < BAND; i += ROWS) {
        foreach (j = 0 ... N) {
            float sums[ROWS];
            UNROLL for (uniform int r = 0; r < ROWS; r++) sums[r] = 0;
#pragma nounroll
            for (uniform int dj = 0; dj < TAPS; dj++) {
                UNROLL for (uniform int di = 0; di < TAPS; di++) {
                    UNROLL for (uniform int r = 0; r < ROWS; r++)
                        sums[r] += weights[di * TAPS + dj] * padded[i + r + di][j + dj];
                }
            }
            UNROLL for (uniform int r = 0; r < ROWS; r++) out[(top + i + r) * N + j] = sums[r];
        }
    }
}

export void run(Floats weights, Floats image, FloatsOut out)
{
    launch[N / BAND] band(weights, image, out);
}
