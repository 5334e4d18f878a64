// Lanes that have escaped go on computing, and only stop counting, so nothing is masked.
// Tried with and without: -DTWO_ROWS
#include "common.isph"

#ifdef TWO_ROWS
#define ROWS 2
#else
#define ROWS 1
#endif

task void rows(Floats xs, Floats ys, IntsOut counts)
{
    uniform int top = taskIndex * ROWS;
    foreach (j = 0 ... N) {
        float x[ROWS], y[ROWS];
        int count[ROWS];
        UNROLL for (uniform int r = 0; r < ROWS; r++) x[r] = y[r] = count[r] = 0;
        for (uniform int step = 0; step < LIMIT; step++) {
            bool running = false;
            UNROLL for (uniform int r = 0; r < ROWS; r++) {
                bool inside = x[r] * x[r] + y[r] * y[r] <= 4.0f;
                float next = x[r] * x[r] + (xs[j] - y[r] * y[r]);
                y[r] = (x[r] + x[r]) * y[r] + ys[top + r], x[r] = next;
                count[r] -= sign_extend(inside);
                running = or(running, inside);
            }
            if (none(running))
                break;
        }
        UNROLL for (uniform int r = 0; r < ROWS; r++) counts[(top + r) * N + j] = count[r];
    }
}

export void run(Floats xs, Floats ys, IntsOut counts) { launch[N / ROWS] rows(xs, ys, counts); }
