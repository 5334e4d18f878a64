/* The three functions behind ISPC's `launch` and `sync`, on OpenMP. A launch returns when done. */

#include <stdint.h>
#include <stdlib.h>

typedef void (*Task)(void *data, int thread, int threads, int index, int count, int index0,
                     int index1, int index2, int count0, int count1, int count2);

/* Each kernel launches once, so the handle is that launch's block of arguments. */
void *ISPCAlloc(void **handle, int64_t size, int32_t alignment)
{
    return *handle = aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
}

void ISPCLaunch(void **handle, Task task, void *data, int count, int count1, int count2)
{
#pragma omp parallel for schedule(dynamic) num_threads(THREADS)
    for (int i = 0; i < count; i++)
        task(data, 0, 1, i, count, i, 0, 0, count, 1, 1);
}

void ISPCSync(void *handle) { free(handle); }
