#include "common.isph"

#define BLOCK (X_LENGTH / SUMS_LENGTH)

task void part(Floats x, FloatsOut sums)
{
    MY_SHARE(block, SUMS_LENGTH, 1) {
        float totals[4] = {0, 0, 0, 0};
        for (uniform int i = 0; i < BLOCK; i += 4 * programCount) {
            Floats next = x + block * BLOCK + i;
            UNROLL for (uniform int g = 0; g < 4; g++)
                totals[g] += next[g * programCount + programIndex];
        }
        sums[block] = reduce_add((totals[0] + totals[1]) + (totals[2] + totals[3]));
    }
}

export void run(Floats x, FloatsOut sums) { launch[TASKS] part(x, sums); }
