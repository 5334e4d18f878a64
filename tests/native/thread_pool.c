/* Several threads offer loops to csrc/core/threads.c at once. .ci/sanitize runs this under
 * ThreadSanitizer, which sees the plain writes of these loops as it cannot see a kernel's. */
#include "core/threads.h"

enum { CALLERS = 3, THREADS = 4, ROUNDS = 1500, MAX_COUNT = 3000 };

typedef struct {
    int visits[MAX_COUNT];
    int64_t by_thread[THREADS]; /* as a launch's local memory is */
} tally;

static void visit(const void *context, int64_t thread, int64_t begin, int64_t end)
{
    tally *self = (tally *)context;
    self->by_thread[thread] += end - begin;
    for (int64_t i = begin; i < end; i++)
        self->visits[i]++;
    if (!begin) /* lets a worker in, however few the cores */
        sched_yield();
}

static atomic_long helped, wrong;

static void *call(void *seed)
{
    for (int round = 0; round < ROUNDS; round++) {
        tally self = {0};
        int64_t count = rand_r(seed) % MAX_COUNT, grain = 1 + rand_r(seed) % 100;
        int64_t threads = round % 4 ? THREADS : 2;
        rt_parallel_for(visit, &self, count, grain, threads);
        for (int64_t i = threads; i < THREADS; i++) /* the pool has more than were asked for */
            wrong += self.by_thread[i];
        for (int64_t i = 0; i < MAX_COUNT; i++)
            wrong += self.visits[i] != (i < count);
        helped += self.by_thread[0] < count;
        if (round % 50 == 0) /* the workers fall asleep */
            nanosleep(&(struct timespec){0, 2000000}, NULL);
    }
    return NULL;
}

int main(void)
{
    pthread_t callers[CALLERS];
    unsigned seeds[CALLERS + 1] = {1, 2, 3, 4};
    for (int i = 0; i < CALLERS; i++)
        if (rt_start_thread(&callers[i], call, &seeds[i]))
            return 1;
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
    call(&seeds[CALLERS]);
    printf("thread pool: workers helped with %ld loops; %ld wrong items\n", helped, wrong);
    return wrong || !helped;
}
