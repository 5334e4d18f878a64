// Bins are found by vectors, and counted one by one in the task's own copy.
#include "common.isph"

#define BINS COUNTS_LENGTH
#define BATCH 256

task void part(Floats x, IntsOut copies)
{
    uniform int own[BINS];
    uniform unsigned int bins[BATCH];
    foreach (i = 0 ... BINS)
        own[i] = 0;
    MY_SHARE(start, N / BATCH, BATCH) {
        foreach (i = 0 ... BATCH)
            bins[i] = (int)(x[start + i] * BINS);
#pragma unroll 8
        for (uniform int i = 0; i < BATCH; i++)
            own[bins[i]]++;
    }
    foreach (i = 0 ... BINS)
        copies[taskIndex * BINS + i] = own[i];
}

export void run(Floats x, IntsOut counts)
{
    uniform int copies[TASKS * BINS];
    launch[TASKS] part(x, copies);
    sync;
    for (uniform int copy = 0; copy < TASKS; copy++) {
        foreach (i = 0 ... BINS)
            counts[i] += copies[copy * BINS + i];
    }
}
