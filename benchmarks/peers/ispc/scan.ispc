// Tried with and without: -DSTREAM
#include "common.isph"

task void part(Floats x, FloatsOut out)
{
    MY_SHARE(start, N / GROUP, GROUP) {
        float carry = 0;
        for (uniform int i = start; i < start + GROUP; i += programCount) {
            float total = x[i + programIndex];
            UNROLL for (uniform int distance = 1; distance < programCount; distance *= 2) {
                int from = programIndex < distance ? programCount : programIndex - distance;
                total += shuffle(total, 0.0f, from);
            }
            put(out + i, carry + total);
            carry += broadcast(total, programCount - 1);
        }
    }
}

export void run(Floats x, FloatsOut out) { launch[TASKS] part(x, out); }
