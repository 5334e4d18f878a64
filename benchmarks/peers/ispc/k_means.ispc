// A lane is a point. Each task adds to its own copy of the sums, a whole point at a time.
#include "common.isph"

#if FEATURES != 8
#error The transposition is written for eight features.
#endif

typedef float<FEATURES> Point;
struct Sums {
    Point points[CLUSTERS];
    int counts[CLUSTERS];
};

task void part(Floats points, Floats centres, uniform Sums copies[])
{
    uniform Sums own;
    for (uniform int c = 0; c < CLUSTERS; c++)
        own.points[c] = 0, own.counts[c] = 0;
    MY_GANGS(i) {
        FloatsOut first = (FloatsOut)points + i * FEATURES;
        float low[4], high[4], features[FEATURES], least = 1e30f;
        aos_to_soa4(first, &low[0], &low[1], &low[2], &low[3]);
        aos_to_soa4(first + 4 * programCount, &high[0], &high[1], &high[2], &high[3]);
        UNROLL for (uniform int f = 0; f < FEATURES; f++)
            features[f] = shuffle(low[f % 4], high[f % 4], 2 * programIndex + f / 4);
        int nearest = 0;
        for (uniform int c = 0; c < CLUSTERS; c++) {
            float distance = 0;
            UNROLL for (uniform int f = 0; f < FEATURES; f++) {
                float difference = features[f] - centres[c * FEATURES + f];
                distance += difference * difference;
            }
            nearest = select(distance < least, (varying int)c, nearest);
            least = min(distance, least);
        }
        UNROLL for (uniform int lane = 0; lane < programCount; lane++) {
            uniform int c = extract(nearest, lane);
            own.points[c] += ((uniform Point * uniform) first)[lane];
            own.counts[c]++;
        }
    }
    copies[taskIndex] = own;
}

export void run(Floats points, Floats centres, FloatsOut sums)
{
    uniform Sums copies[TASKS];
    launch[TASKS] part(points, centres, copies);
    sync;
    for (uniform int copy = 0; copy < TASKS; copy++) {
        for (uniform int c = 0; c < CLUSTERS; c++) {
            for (uniform int f = 0; f < FEATURES; f++)
                sums[c * (FEATURES + 1) + f] += copies[copy].points[c][f];
            sums[c * (FEATURES + 1) + FEATURES] += copies[copy].counts[c];
        }
    }
}
