/* The worker threads of the back ends that run on the host.
 *
 * numba's threading layers either die after fork, abort under concurrent use or
 * need a library that may be missing, so the runtime has its own.
 */
#include "core/threads.h"

#include <sched.h>
#include <signal.h>
#include <time.h>

enum {
    SPIN_NANOSECONDS = 100000, /* about what waking a sleeping thread costs */
    CHUNKS_PER_THREAD = 16,
    CACHE_LINE = 64,
    MAX_SHARES = 64,
    STACK_SIZE = 8 << 20, /* the default follows `ulimit -s`, and may not hold a kernel */
};

/* Each thread starts on a share of its own, which its cache may still hold from
 * the last launch, and then helps with the others. */
typedef struct {
    numba_rt_loop_body *body;
    void (*idle)(const void *context);
    const void *context;
    int64_t count, threads, chunk, share_size, share_count;
    struct {
        _Alignas(CACHE_LINE) _Atomic int64_t claimed;
    } shares[MAX_SHARES];
} loop;

static struct {
    pthread_mutex_t owner; /* held by the thread whose loop is on offer */
    int64_t started;
    pthread_mutex_t sleep_lock;
    pthread_cond_t wake;
    _Alignas(CACHE_LINE) atomic_long offers;
    loop *_Atomic offered;
    atomic_long sleepers;
    _Alignas(CACHE_LINE) atomic_long helpers; /* workers that may be looking at it */
} pool = {.owner = PTHREAD_MUTEX_INITIALIZER,
          .sleep_lock = PTHREAD_MUTEX_INITIALIZER,
          .wake = PTHREAD_COND_INITIALIZER};

rt_openmp_functions rt_openmp;
_Thread_local bool rt_works_on_tensors;
static atomic_bool shuns_openmp; /* its threads are lost in a fork, or their stacks are too small */

uint64_t rt_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

bool rt_spin_until_changed(const atomic_long *value, long old)
{
    uint64_t deadline = rt_nanoseconds() + SPIN_NANOSECONDS;
    do {
        for (int i = 0; i < 64; i++) {
            if (*value != old)
                return true;
            relax();
        }
        sched_yield(); /* the thread that we wait for may be on this core */
    } while (rt_nanoseconds() < deadline);
    return false;
}

int rt_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t asynchronous, previous;
    sigfillset(&asynchronous);
    sigdelset(&asynchronous, SIGSEGV); /* so that faulthandler still reports a crash */
    sigdelset(&asynchronous, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &asynchronous, &previous);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int error = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error;
}

static void run_chunks(loop *self, int64_t thread)
{
    for (int64_t i = 0; i < self->share_count; i++) {
        int64_t share = (thread + i) % self->share_count, start = share * self->share_size;
        int64_t end = rt_min(start + self->share_size, self->count), begin;
        while ((begin = start + atomic_fetch_add(&self->shares[share].claimed, self->chunk)) < end)
            self->body(self->context, thread, begin, rt_min(begin + self->chunk, end));
    }
}

static void await_offer(long seen)
{
    if (rt_spin_until_changed(&pool.offers, seen))
        return;
    pthread_mutex_lock(&pool.sleep_lock);
    pool.sleepers++;
    while (pool.offers == seen)
        pthread_cond_wait(&pool.wake, &pool.sleep_lock);
    pool.sleepers--;
    pthread_mutex_unlock(&pool.sleep_lock);
}

/* Counted in before the look, so that the loop outlives it. */
static void help(int64_t thread)
{
    pool.helpers++;
    loop *offered = pool.offered;
    if (offered && thread < offered->threads) /* another device may have more */
        run_chunks(offered, thread);
    pool.helpers--;
}

static void *work(void *number)
{
    for (;;) {
        long seen = pool.offers;
        if (pool.offered)
            help((intptr_t)number);
        await_offer(seen);
    }
    return NULL;
}

static void await_helpers(void (*idle)(const void *context), const void *context)
{
    const struct timespec pause = {0, SPIN_NANOSECONDS / 2};
    for (long helpers; (helpers = pool.helpers);) {
        if (rt_spin_until_changed(&pool.helpers, helpers))
            continue;
        if (idle)
            idle(context);
        nanosleep(&pause, NULL);
    }
}

static void wake_pool(int64_t threads)
{
    pthread_t thread;
    while (pool.started < threads - 1 &&
           !rt_start_thread(&thread, work, (void *)(intptr_t)(pool.started + 1))) {
        pthread_detach(thread);
        pool.started++;
    }
    pool.offers++;
    if (pool.sleepers) {
        pthread_mutex_lock(&pool.sleep_lock);
        pthread_cond_broadcast(&pool.wake);
        pthread_mutex_unlock(&pool.sleep_lock);
    }
}

static void lead(loop *self)
{
    run_chunks(self, 0);
    pool.offered = NULL;
    await_helpers(self->idle, self->context);
}

/* PyTorch takes one thread for each core, and a core may have two of ours. */
static bool prefers_openmp(int64_t threads)
{
    if (!rt_works_on_tensors || !rt_openmp.parallel || shuns_openmp)
        return false;
    int team = rt_openmp.max_threads();
    return team > 1 && 2 * team >= threads;
}

static bool has_large_stack(void)
{
    static _Thread_local size_t size;
    pthread_attr_t attributes;
    if (!size && !pthread_getattr_np(pthread_self(), &attributes)) {
        pthread_attr_getstacksize(&attributes, &size);
        pthread_attr_destroy(&attributes);
    }
    return size >= STACK_SIZE;
}

static void work_in_team(void *self)
{
    int thread = rt_openmp.thread_number();
    if (!thread)
        lead(self);
    else if (has_large_stack())
        help(thread);
    else
        shuns_openmp = true;
}

void rt_parallel_for(numba_rt_loop_body *body, const void *context, int64_t count, int64_t grain,
                     int64_t threads)
{
    rt_parallel_for_with_idle(body, NULL, context, count, grain, threads);
}

void rt_parallel_for_with_idle(numba_rt_loop_body *body, void (*idle)(const void *context),
                               const void *context, int64_t count, int64_t grain, int64_t threads)
{
    /* A busy pool means that the cores are in use already. */
    if (threads < 2 || count <= grain || pthread_mutex_trylock(&pool.owner)) {
        body(context, 0, 0, count);
        return;
    }
    loop self;
    self.body = body;
    self.idle = idle;
    self.context = context;
    self.count = count;
    self.threads = threads;
    self.chunk = rt_round_up(rt_divide_up(count, threads * CHUNKS_PER_THREAD), grain);
    self.share_count = rt_min(threads, MAX_SHARES);
    self.share_size = rt_round_up(rt_divide_up(count, self.share_count), grain);
    for (int64_t i = 0; i < self.share_count; i++)
        atomic_init(&self.shares[i].claimed, 0);
    pool.offered = &self;
    if (prefers_openmp(threads)) {
        rt_openmp.parallel(work_in_team, &self, 0, 0); /* any other size would make new threads */
    } else {
        wake_pool(threads);
        lead(&self);
    }
    pthread_mutex_unlock(&pool.owner);
}

void rt_threads_after_fork(void)
{
    pthread_mutex_init(&pool.owner, NULL);
    pthread_mutex_init(&pool.sleep_lock, NULL);
    pthread_cond_init(&pool.wake, NULL);
    shuns_openmp = true;
    pool.started = 0;
    pool.offered = NULL;
    pool.sleepers = 0;
    pool.helpers = 0;
}
