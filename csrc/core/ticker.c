/* The thread that raises rt_tick. It starts on first need, and sleeps while nobody lowers that. */
#include "core/ticker.h"

#include <semaphore.h>
#include <time.h>

#include "core/threads.h"

enum { PERIOD = 100000000, IDLE_TICKS = 20 };

struct rt_tick rt_tick = {true};

static bool started;
static atomic_bool asleep;
static sem_t wake;

static void *tick(void *unused)
{
    for (int idle = 0;;) {
        nanosleep(&(struct timespec){0, PERIOD}, NULL);
        idle = atomic_exchange(&rt_tick.is_due, true) ? idle + 1 : 0;
        if (idle < IDLE_TICKS)
            continue;
        asleep = true;
        if (rt_tick.is_due) /* so whoever lowers it will see `asleep` */
            sem_wait(&wake);
        idle = 0;
    }
    return unused;
}

void rt_lower_tick(void)
{
    rt_tick.is_due = false;
    pthread_t thread;
    if (!started) {
        sem_init(&wake, 0, 0);
        if ((started = !rt_start_thread(&thread, tick, NULL)))
            pthread_detach(thread);
    } else if (atomic_exchange(&asleep, false)) {
        sem_post(&wake);
    }
}

void rt_ticker_after_fork(void)
{
    started = asleep = false;
    rt_tick.is_due = true;
}
