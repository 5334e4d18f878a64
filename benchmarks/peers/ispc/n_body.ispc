#include "common.isph"

task void part(Floats position, Floats mass, FloatsOut pull)
{
    MY_GANGS(i) {
        float x, y, z, ax = 0, ay = 0, az = 0;
        aos_to_soa3((FloatsOut)position + 3 * i, &x, &y, &z);
        for (uniform int j = 0; j < N; j++) {
            Floats other = position + 3 * j;
            float dx = other[0] - x, dy = other[1] - y, dz = other[2] - z;
            float square = 0.01f + dx * dx + dy * dy + dz * dz;
            float factor = mass[j] / (square * sqrt(square));
            ax += factor * dx, ay += factor * dy, az += factor * dz;
        }
        soa_to_aos3(ax, ay, az, pull + 3 * i);
    }
}

export void run(Floats position, Floats mass, FloatsOut pull)
{
    launch[TASKS] part(position, mass, pull);
}
