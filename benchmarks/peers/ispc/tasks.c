/* The three functions behind ISPC's `launch` and `sync`. A launch returns when it is done.
 *
 * The caller takes tasks too, and waits only for those that were taken. So a worker that is slow to
 * wake delays nothing, as it would at OpenMP's barrier.
 */

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#define SPINS 2000 /* about a millisecond, far less than the pause between contenders */

typedef void (*Task)(void *data, int thread, int threads, int index, int count, int index0,
                     int index1, int index2, int count0, int count1, int count2);

static struct Launch {
    Task task;
    void *data;
    int count;
} launch;
static atomic_int untaken, unfinished;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t launched = PTHREAD_COND_INITIALIZER;

static void take_tasks(void)
{
    for (int left; (left = untaken) > 0;) {
        if (atomic_compare_exchange_weak(&untaken, &left, left - 1)) {
            int count = launch.count, index = count - left;
            launch.task(launch.data, 0, 1, index, count, index, 0, 0, count, 1, 1);
            unfinished--;
        }
    }
}

static void *work(void *unused)
{
    for (;;) {
        for (int spin = 0; spin < SPINS && !untaken; spin++)
            sched_yield();
        if (!untaken) {
            pthread_mutex_lock(&mutex);
            while (!untaken)
                pthread_cond_wait(&launched, &mutex);
            pthread_mutex_unlock(&mutex);
        }
        take_tasks();
    }
}

__attribute__((constructor)) static void start_workers(void)
{
    pthread_t thread;
    for (int i = 1; i < THREADS; i++)
        if (pthread_create(&thread, NULL, work, NULL))
            abort();
}

/* Each kernel launches once, so the handle is that launch's block of arguments. */
void *ISPCAlloc(void **handle, int64_t size, int32_t alignment)
{
    return *handle = aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
}

void ISPCLaunch(void **handle, Task task, void *data, int count, int count1, int count2)
{
    launch = (struct Launch){task, data, count};
    unfinished = count;
    pthread_mutex_lock(&mutex);
    untaken = count;
    pthread_mutex_unlock(&mutex);
    pthread_cond_broadcast(&launched);
    take_tasks();
    while (unfinished)
        sched_yield();
}

void ISPCSync(void *handle) { free(handle); }
