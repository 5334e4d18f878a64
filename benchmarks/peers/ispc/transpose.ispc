// A square of a gang's width is transposed in registers, by swapping ever larger blocks.
// Tried with and without: -DSTREAM
#include "common.isph"

static inline void square(Floats source, FloatsOut target)
{
    float rows[programCount];
    UNROLL for (uniform int r = 0; r < programCount; r++) rows[r] = source[r * N + programIndex];
    UNROLL for (uniform int size = 1; size < programCount; size *= 2) {
        int from = (programIndex & size) ? programIndex - size + programCount : programIndex;
        UNROLL for (uniform int r = 0; r < programCount; r++) {
            if (!(r & size)) {
                float upper = rows[r], lower = rows[r + size];
                rows[r] = shuffle(upper, lower, from);
                rows[r + size] = shuffle(upper, lower, from + size);
            }
        }
    }
    UNROLL for (uniform int r = 0; r < programCount; r++) put(target + r * N, rows[r]);
}

task void band(Floats a, FloatsOut out)
{
    for (uniform int along = 0; along < N; along += programCount) {
        for (uniform int across = taskIndex * 16; across < (taskIndex + 1) * 16;
             across += programCount) {
#ifdef STREAM // whole lines can go anywhere, so it is the reads that run along memory
            square(a + across * N + along, out + along * N + across);
#else
            square(a + along * N + across, out + across * N + along);
#endif
        }
    }
}

export void run(Floats a, FloatsOut out) { launch[N / 16] band(a, out); }
