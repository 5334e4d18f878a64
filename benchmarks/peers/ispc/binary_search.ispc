// Every search takes the same steps, and several gangs' loads are in flight at once.
#include "common.isph"

#define GANGS (32 / programCount)

task void part(Floats table, Floats x, IntsOut out)
{
    MY_SHARE(first, N / 32, 32) {
        int low[GANGS];
        UNROLL for (uniform int g = 0; g < GANGS; g++) low[g] = 0;
        for (uniform int left = TABLE_LENGTH; left > 0; left /= 2) {
            uniform int skipped = left - left / 2;
            Floats middle = table + skipped - 1;
            UNROLL for (uniform int g = 0; g < GANGS; g++) {
                float value = x[first + g * programCount + programIndex];
                low[g] += skipped & sign_extend(middle[low[g]] < value);
            }
        }
        UNROLL for (uniform int g = 0; g < GANGS; g++)
            out[first + g * programCount + programIndex] = low[g];
    }
}

export void run(Floats table, Floats x, IntsOut out) { launch[TASKS] part(table, x, out); }
