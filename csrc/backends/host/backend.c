/* The host back end: native code on the thread pool, in ordinary memory.
 *
 * A command runs on the submitting thread when that thread would wait for it
 * anyway. Otherwise it goes to the queue's own thread, started on first need.
 * So does a kernel for which the submitting thread's stack is too small.
 *
 * Ctrl-C stops a launch that the main thread runs. If that thread waits for a queue's thread, it
 * drops all that the queue has been given. Commands that depend on dropped ones are dropped too.
 */
#include "backends/host/backend.h"

#include "core/ctrl_c.h"
#include "core/dropped.h"
#include "core/error.h"
#include "core/event.h"
#include "core/fault_buffer.h"
#include "core/interpreter.h"
#include "core/parameter_types.h"
#include "core/signals.h"
#include "core/stack.h"
#include "core/threads.h"
#include "backends/host/copy.h"
#include "backends/host/stopping.h"
#include "backends/host/turns.h"

enum {
    ALIGNMENT = 64,
    PAGE = 4096,
    WORK_GRAIN = 1 << 16,   /* scalar instructions of a kernel that are worth a thread */
    VECTOR_GRAIN = 64,      /* work-items that fill whole vectors and cache lines */
    SPANS_WITH_COPIES = 4,  /* for each thread, since each span ends with a merge */
    SPARE_STACK = 16 << 10, /* for our own frames, libm's and a signal's */
    PIECE_WORK = 1 << 24, /* instructions of a kernel without loops, between two looks at Ctrl-C */
    PIECE_WORK_WITH_COPIES = 1 << 26,
    STOP_WAITS = 50, /* of RT_SIGNAL_INTERVAL, for dropped commands to end */
};

typedef struct { /* emitted by numba_rt/backends/host/entry.py */
    /* Runs work-items [begin, end) of a range, or those groups of an nd-range. */
    union {
        void (*run)(const uint64_t *values, const numba_rt_index_space *space, int64_t begin,
                    int64_t end, char *frame);
        rt_turn *turn; /* if it takes turns */
    };
    int64_t parameter_count;
    int64_t item_cost;     /* instructions for one work-item; zero if it has loops */
    int64_t frame_size;    /* bytes that one work-item keeps across barriers */
    int64_t stack_size;    /* bytes that `run` may take */
    int64_t copied_arrays; /* that each span accumulates into a copy of, and merges */
    int64_t takes_turns;
    int64_t observer_slot; /* the argument that is its rt_observer, or -1 */
    int64_t gang_width;    /* the work-items that it runs fastest together; a power of two */
    uint8_t types[];       /* see core/parameter_types.h */
} host_kernel;

/* A launch, and for each thread the local memory and the frame of one group. */
typedef struct {
    const numba_rt_launch *launch;
    char *memory;
    int64_t size; /* for one thread */
    rt_host_watch *watch;
} workspace;

typedef struct job {
    numba_rt_command command;
    numba_rt_event *event;
    workspace space;
    long interruptions; /* before it was submitted */
    struct job *next;
    uint64_t values[]; /* a launch's, and after them their types; or a copy's plan */
} job;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_long submitted, completed;
    job *first, *last;
    pthread_t thread;
    bool started, closing;
    job *current;
    atomic_bool stop;    /* the current job is dropped */
    long dropped_by;     /* the jobs from before this interruption are */
    long interrupted_by; /* the same, if the main thread was waiting for them */
} host_queue;

static const host_queue idle_queue = {.lock = PTHREAD_MUTEX_INITIALIZER,
                                      .changed = PTHREAD_COND_INITIALIZER};

/* Running commands */

static int64_t threads_of(const numba_rt_queue *queue)
{
    return queue->synchronous ? 1 : queue->device->compute_units;
}

static int64_t group_size_of(const numba_rt_index_space *space)
{
    return space->local[0] ? space->local[0] * space->local[1] * space->local[2] : 1;
}

static int64_t padded(int64_t size) { return rt_round_up(size, NUMBA_RT_LOCAL_ALIGNMENT); }

static int allocate_workspace(workspace *self, const numba_rt_command *command, int64_t threads)
{
    *self = (workspace){0};
    const numba_rt_launch *launch = &command->launch;
    if (command->kind != NUMBA_RT_LAUNCH || !launch->kernel->grouped)
        return 0;
    const host_kernel *kernel = launch->kernel->native;
    if (kernel->takes_turns)
        return 0;
    self->size = kernel->frame_size * padded(group_size_of(&launch->space));
    for (int64_t i = 0; i < launch->count; i++)
        if (launch->types[i] == NUMBA_RT_ARG_LOCAL)
            self->size += padded((int64_t)launch->values[i]);
    /* Whole pages, so that one thread's prefetches do not take another's lines. */
    self->size = rt_round_up(self->size, PAGE);
    if (self->size && !(self->memory = aligned_alloc(PAGE, (size_t)(self->size * threads))))
        return rt_fail_no_memory();
    return 0;
}

/* A kernel with loops polls. One without is run in pieces. */
static void run_span(const host_kernel *kernel, const uint64_t *values, rt_host_watch *watch,
                     int64_t begin, int64_t end, char *frame)
{
    int64_t cost = kernel->item_cost * group_size_of(&watch->space), piece = end - begin;
    int64_t work = kernel->copied_arrays ? PIECE_WORK_WITH_COPIES : PIECE_WORK;
    if ((double)cost * (double)piece > (double)work)
        piece = rt_round_up(rt_divide_up(work, cost), watch->space.local[0] ? 1 : VECTOR_GRAIN);
    for (; begin < end && !rt_host_must_stop(watch); begin += piece)
        kernel->run(values, &watch->space, begin, rt_min(begin + piece, end), frame);
}

static void keep_watch(const void *context)
{
    rt_host_must_stop(((const workspace *)context)->watch);
}

static void run_items(const void *context, int64_t thread, int64_t begin, int64_t end)
{
    const workspace *space = context;
    const numba_rt_launch *launch = space->launch;
    const host_kernel *kernel = launch->kernel->native;
    if (!space->memory) {
        run_span(kernel, launch->values, space->watch, begin, end, NULL);
        return;
    }
    uint64_t values[NUMBA_RT_MAX_ARGS];
    char *unused = space->memory + thread * space->size;
    for (int64_t i = 0; i < launch->count; i++) {
        bool is_local = launch->types[i] == NUMBA_RT_ARG_LOCAL;
        values[i] = is_local ? (uintptr_t)unused : launch->values[i];
        unused += is_local ? padded((int64_t)launch->values[i]) : 0;
    }
    run_span(kernel, values, space->watch, begin, end, unused);
}

static bool run_in_turns(const numba_rt_launch *launch, rt_fault *fault, const atomic_bool *stop)
{
    const host_kernel *kernel = launch->kernel->native;
    uintptr_t observer = kernel->observer_slot < 0 ? 0 : launch->values[kernel->observer_slot];
    rt_host_watch watch;
    rt_host_watch_start(&watch, &launch->space, stop);
    if (!rt_run_in_turns(launch, kernel->turn, kernel->frame_size, (rt_observer *)observer, &watch))
        rt_fault_out_of_memory(fault);
    return !watch.is_stopping;
}

/* A span that is shorter than a gang leaves lanes idle, but each thread should have one. */
static int64_t widest_gang_for_all(const host_kernel *kernel, int64_t count, int64_t threads)
{
    int64_t width = kernel->gang_width;
    while (width > 1 && width * threads > count)
        width /= 2;
    return width;
}

/* Says whether it has run to its end. */
static bool run_launch(const numba_rt_command *command, workspace *space, int64_t threads,
                       const atomic_bool *stop)
{
    const numba_rt_launch *launch = &command->launch;
    const host_kernel *kernel = launch->kernel->native;
    if (kernel->takes_turns)
        return run_in_turns(launch, command->fault, stop);
    const int64_t *global = launch->space.global;
    int64_t group_size = group_size_of(&launch->space);
    int64_t count = global[0] * global[1] * global[2] / group_size;

    int64_t grain =
        kernel->item_cost ? rt_divide_up(WORK_GRAIN, kernel->item_cost * group_size) : 1;
    if (kernel->copied_arrays)
        grain = rt_max(grain, count / (threads * SPANS_WITH_COPIES));
    if (!launch->kernel->grouped && (kernel->item_cost || count >= 4 * threads * VECTOR_GRAIN))
        grain = rt_round_up(grain, VECTOR_GRAIN);
    else if (!launch->kernel->grouped)
        grain = rt_round_up(grain, widest_gang_for_all(kernel, count, threads));
    rt_host_watch watch;
    rt_host_watch_start(&watch, &launch->space, stop);
    space->launch = launch;
    space->watch = &watch;
    rt_parallel_for_with_idle(run_items, keep_watch, space, count, grain, threads);
    space->watch = NULL;
    return !watch.is_stopping;
}

/* Its dependencies have finished. Sets event->dropped_by for one that was dropped, and says whether
 * `stop` or Ctrl-C has stopped the command itself. */
static bool run(const numba_rt_command *command, workspace *space, numba_rt_event *event,
                const atomic_bool *stop)
{
    int64_t threads = threads_of(event->queue);
    for (size_t i = 0; i < command->dependency_count; i++)
        if (command->dependencies[i]->dropped_by > event->dropped_by)
            event->dropped_by = command->dependencies[i]->dropped_by;
    bool is_stopped = stop && *stop;

    if (event->timed)
        event->times[NUMBA_RT_TIME_START] = rt_nanoseconds();
    switch (is_stopped || event->dropped_by ? NUMBA_RT_BARRIER : command->kind) {
    case NUMBA_RT_LAUNCH:
        is_stopped = !run_launch(command, space, threads, stop);
        break;
    case NUMBA_RT_COPY:
        rt_host_copy(command->plan, threads);
        break;
    case NUMBA_RT_FILL:
        rt_host_fill(&command->fill, threads);
        break;
    case NUMBA_RT_BARRIER:
        break;
    }
    if (event->timed)
        event->times[NUMBA_RT_TIME_END] = rt_nanoseconds();
    free(space->memory);
    return is_stopped;
}

/* Waiting, and Ctrl-C */

/* Drops the jobs from before an interruption. */
static void interrupt(host_queue *self, long interruption)
{
    pthread_mutex_lock(&self->lock);
    self->dropped_by = rt_max(self->dropped_by, interruption);
    self->interrupted_by = rt_max(self->interrupted_by, interruption);
    if (self->current && self->current->interruptions < interruption)
        self->stop = true;
    pthread_mutex_unlock(&self->lock);
}

static bool wait_briefly(numba_rt_event *event)
{
    host_queue *self = event->queue->native;
    return rt_wait_briefly(&event->finished, &self->changed, &self->lock);
}

static void spin_for(numba_rt_event *event)
{
    host_queue *self = event->queue->native;
    long completed = self->completed;
    if (!event->finished)
        rt_spin_until_changed(&self->completed, completed);
}

static int wait_for(numba_rt_event *event, bool interruptible)
{
    host_queue *self = event->queue->native;
    spin_for(event);
    if (!interruptible && rt_is_main_thread()) { /* it may hold a lock, and must see the end */
        for (uint64_t last_look = 0; !wait_briefly(event);)
            if (rt_ctrl_c_says_stop(&last_look))
                interrupt(self, ++rt_interruptions);
        return 0;
    }
    if (rt_wait_for_flag(&event->finished, &self->changed, &self->lock, interruptible) == 0)
        return 0;
    if (rt_python.failed_with_ctrl_c()) {
        interrupt(self, ++rt_interruptions);
        for (int i = 0; i < STOP_WAITS && !wait_briefly(event); i++)
            continue;
    }
    return -1;
}

/* The queue's thread */

/* If the main thread gives up waiting for this queue, it gives up what that waits for. */
static void await_dependency(host_queue *self, numba_rt_event *dependency)
{
    if (dependency->backend != &rt_host_backend) {
        rt_event_block(dependency);
        return;
    }
    spin_for(dependency);
    while (!dependency->finished && !wait_briefly(dependency)) {
        pthread_mutex_lock(&self->lock);
        long interruption = self->interrupted_by;
        pthread_mutex_unlock(&self->lock);
        if (self->current->interruptions < interruption)
            interrupt(dependency->queue->native, interruption);
    }
}

static job *next_job(host_queue *self)
{
    rt_spin_until_changed(&self->submitted, self->completed);
    pthread_mutex_lock(&self->lock);
    while (!self->first && !self->closing)
        pthread_cond_wait(&self->changed, &self->lock);
    job *next = self->current = self->first;
    if (next) {
        self->first = next->next;
        if (self->stop != (next->interruptions < self->dropped_by))
            self->stop = !self->stop;
    }
    pthread_mutex_unlock(&self->lock);
    return next;
}

/* Needs the lock. The main thread is told only of work that it was not waiting for. */
static void note_dropped(host_queue *self, const job *dropped)
{
    numba_rt_event *event = dropped->event;
    event->dropped_by = self->dropped_by = rt_max(self->dropped_by, event->dropped_by);
    if (event->submitter == RT_MAIN_THREAD && (dropped->interruptions < self->interrupted_by ||
                                               dropped->command.kind == NUMBA_RT_BARRIER))
        event->submitter = RT_NO_THREAD;
}

static void *serve(void *argument)
{
    host_queue *self = argument;
    for (job *current; (current = next_job(self)); free(current)) {
        for (size_t i = 0; i < current->command.dependency_count; i++)
            await_dependency(self, current->command.dependencies[i]);
        bool is_stopped = run(&current->command, &current->space, current->event, &self->stop);
        pthread_mutex_lock(&self->lock);
        if (is_stopped || current->event->dropped_by)
            note_dropped(self, current);
        self->current = NULL;
        current->event->finished = true; /* from here on it may be freed */
        self->completed++;
        pthread_cond_broadcast(&self->changed);
        pthread_mutex_unlock(&self->lock);
    }
    return NULL;
}

static int hand_over(host_queue *self, const numba_rt_command *command, const workspace *space,
                     numba_rt_event *event)
{
    int error = self->started ? 0 : rt_start_thread(&self->thread, serve, self);
    if (error)
        return rt_fail(NUMBA_RT_BACKEND_ERROR, "cannot start the queue's thread: %s",
                       strerror(error));
    self->started = true;

    size_t values = command->kind == NUMBA_RT_LAUNCH ? (size_t)command->launch.count : 0;
    size_t plan_size = command->kind == NUMBA_RT_COPY ? sizeof(numba_rt_plan) : 0;
    job *added = malloc(sizeof *added + values * (sizeof(uint64_t) + sizeof(int32_t)) + plan_size);
    if (!added)
        return rt_fail_no_memory();
    *added = (job){
        .command = *command, .event = event, .space = *space, .interruptions = rt_interruptions};
    added->command.dependencies = (numba_rt_event **)event->held + event->memory_count;
    if (plan_size)
        added->command.plan = memcpy(added->values, command->plan, plan_size);
    if (values) {
        numba_rt_launch *launch = &added->command.launch;
        launch->values = memcpy(added->values, launch->values, values * sizeof(uint64_t));
        launch->types = memcpy(added->values + values, launch->types, values * sizeof(int32_t));
    }

    pthread_mutex_lock(&self->lock);
    *(self->first ? &self->last->next : &self->first) = added;
    self->last = added;
    self->submitted++;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return 0;
}

/* The table */

static int enqueue(const numba_rt_command *command, numba_rt_event *event)
{
    host_queue *self = event->queue->native;
    const host_kernel *kernel =
        command->kind == NUMBA_RT_LAUNCH ? command->launch.kernel->native : NULL;
    if (kernel && rt_check_types(&command->launch, kernel->types) < 0)
        return -1;
    if (event->timed)
        event->times[NUMBA_RT_TIME_SUBMIT] = rt_nanoseconds();

    bool ready = self->completed == self->submitted;
    for (size_t i = 0; ready && i < command->dependency_count; i++)
        ready = rt_event_is_finished(command->dependencies[i]);
    bool here = event->queue->synchronous ||
                (ready && (event->awaited || command->kind == NUMBA_RT_BARRIER));
    workspace space;
    if (allocate_workspace(&space, command, threads_of(event->queue)) < 0)
        return -1;
    if (!here || (kernel && kernel->stack_size + SPARE_STACK > rt_stack_left())) {
        int status = hand_over(self, command, &space, event);
        if (status < 0)
            free(space.memory);
        else if (here) /* the caller counts on it to be over, as if it had run here */
            wait_for(event, false);
        return status;
    }
    for (size_t i = 0; i < command->dependency_count; i++)
        rt_event_block(command->dependencies[i]);
    if (run(command, &space, event, NULL))
        event->dropped_by = ++rt_interruptions;
    if (event->submitter == RT_MAIN_THREAD) /* a barrier, as in note_dropped */
        event->submitter = RT_NO_THREAD;
    atomic_store_explicit(&event->finished, true, memory_order_release);
    return 0;
}

static bool poll(numba_rt_event *event) { return event->finished; }

static void reset_queue(numba_rt_queue *queue) { *(host_queue *)queue->native = idle_queue; }

static int open_queue(numba_rt_queue *queue, void *handle)
{
    (void)handle;
    if (!(queue->native = malloc(sizeof(host_queue))))
        return rt_fail_no_memory();
    reset_queue(queue);
    return 0;
}

static void close_queue(numba_rt_queue *queue)
{
    host_queue *self = queue->native;
    if (self->started) {
        pthread_mutex_lock(&self->lock);
        self->closing = true;
        pthread_cond_broadcast(&self->changed);
        pthread_mutex_unlock(&self->lock);
        pthread_join(self->thread, NULL);
    }
    free(self);
}

static void *allocate(numba_rt_queue *queue, size_t size, int usm_type)
{
    (void)queue, (void)usm_type;
    void *data;
    return posix_memalign(&data, ALIGNMENT, size) ? NULL : data;
}

static void deallocate(numba_rt_context *context, void *data)
{
    (void)context;
    free(data);
}

static int build(numba_rt_kernel *kernel, const numba_rt_kernel *sibling)
{
    (void)sibling; /* the loader links each module once */
    if (!(kernel->native = rt_python.load_code(kernel)))
        return -1;
    kernel->parameter_count = ((const host_kernel *)kernel->native)->parameter_count;
    return 0;
}

static void destroy(numba_rt_kernel *kernel) { rt_python.unload_code(kernel); }

const numba_rt_backend rt_host_backend = {
    .version = NUMBA_RT_BACKEND_VERSION,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .reopen_after_fork = reset_queue,
    .allocate = allocate,
    .deallocate = deallocate,
    .engines = rt_host_engines,
    .build = build,
    .destroy = destroy,
    .enqueue = enqueue,
    .poll = poll,
    .wait = wait_for,
    .runs_inline = true,
};
