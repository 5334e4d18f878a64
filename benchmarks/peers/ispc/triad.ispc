// Tried with and without: -DSTREAM
#include "common.isph"

task void part(uniform float s, Floats b, Floats c, FloatsOut a)
{
    MY_GANGS(i) put(a + i, b[i + programIndex] + s * c[i + programIndex]);
}

export void run(uniform float s, Floats b, Floats c, FloatsOut a)
{
    launch[TASKS] part(s, b, c, a);
}
