// Tried with and without: -DSTREAM
#include "common.isph"

task void part(Floats table, Ints where, FloatsOut out)
{
    MY_GANGS(i) put(out + i, table[where[i + programIndex]]);
}

export void run(Floats table, Ints where, FloatsOut out) { launch[TASKS] part(table, where, out); }
