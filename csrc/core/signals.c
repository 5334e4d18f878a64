/* Python's signal handlers, and the waits that they can interrupt.
 *
 * Python runs them only on its main thread, and only when asked. So that thread
 * never blocks inside a driver for work that it could leave pending.
 */
#include "core/signals.h"

#include <sys/syscall.h>

#include "core/interpreter.h"
#include "core/threads.h"

enum { BILLION = 1000000000 };

static _Thread_local enum { UNKNOWN, MAIN, OTHER } this_thread;
static uint64_t put_off_until; /* the main thread's own */

bool rt_is_main_thread(void)
{
    if (this_thread == UNKNOWN)
        this_thread = syscall(SYS_gettid) == getpid() ? MAIN : OTHER;
    return this_thread == MAIN;
}

uint64_t rt_coarse_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * BILLION + (uint64_t)now.tv_nsec;
}

int rt_look_at_signals(uint64_t *last_look, uint64_t interval)
{
    uint64_t now = rt_coarse_nanoseconds();
    if (now - *last_look < interval || !rt_is_main_thread() || now < put_off_until)
        return 0;
    *last_look = now;
    return rt_python.check_signals();
}

void rt_put_off_signals(uint64_t nanoseconds)
{
    put_off_until = nanoseconds ? rt_coarse_nanoseconds() + nanoseconds : 0;
}

bool rt_wait_briefly(const atomic_bool *flag, pthread_cond_t *changed, pthread_mutex_t *lock)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += (deadline.tv_nsec + RT_SIGNAL_INTERVAL) / BILLION;
    deadline.tv_nsec = (deadline.tv_nsec + RT_SIGNAL_INTERVAL) % BILLION;
    pthread_mutex_lock(lock);
    while (!*flag && !pthread_cond_timedwait(changed, lock, &deadline))
        continue;
    bool is_set = *flag;
    pthread_mutex_unlock(lock);
    return is_set;
}

int rt_wait_for_flag(const atomic_bool *flag, pthread_cond_t *changed, pthread_mutex_t *lock,
                     bool interruptible)
{
    if (interruptible) {
        uint64_t last_look = rt_coarse_nanoseconds();
        while (!rt_wait_briefly(flag, changed, lock))
            if (rt_look_at_signals(&last_look, RT_SIGNAL_INTERVAL) < 0)
                return -1;
        return 0;
    }
    pthread_mutex_lock(lock);
    while (!*flag)
        pthread_cond_wait(changed, lock);
    pthread_mutex_unlock(lock);
    return 0;
}

/* A thread that blocks in the main thread's place. Polling would not do: a CPU
 * driver counts on the waiting thread to run its share of a kernel. */

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    void (*block)(void *argument);
    void *argument;
    atomic_bool idle;
    bool dismissed; /* it then frees itself, once it is idle */
} stand_in;

static stand_in *spare; /* the main thread's own */

static void *serve(void *argument)
{
    stand_in *self = argument;
    pthread_mutex_lock(&self->lock);
    while (!self->idle || !self->dismissed) {
        if (self->idle) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        pthread_mutex_unlock(&self->lock);
        self->block(self->argument);
        pthread_mutex_lock(&self->lock);
        self->idle = true;
        pthread_cond_signal(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    free(self);
    return NULL;
}

static stand_in *new_stand_in(void)
{
    stand_in *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (stand_in){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .idle = true};
    pthread_t thread;
    if (rt_start_thread(&thread, serve, self)) {
        free(self);
        return NULL;
    }
    pthread_detach(thread);
    return self;
}

static void dismiss(stand_in *self)
{
    pthread_mutex_lock(&self->lock);
    self->dismissed = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

int rt_block_elsewhere(void (*block)(void *argument), void *argument)
{
    stand_in *self = spare ? spare : new_stand_in();
    if (!self) {
        block(argument);
        return 0;
    }
    spare = NULL; /* a signal handler may wait too */
    pthread_mutex_lock(&self->lock);
    self->block = block;
    self->argument = argument;
    self->idle = false;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->changed);

    int status = rt_wait_for_flag(&self->idle, &self->changed, &self->lock, true);
    if (status < 0 || spare)
        dismiss(self);
    else
        spare = self;
    return status;
}

void rt_signals_after_fork(void)
{
    this_thread = MAIN;
    spare = NULL;
}
