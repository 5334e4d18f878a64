/* Orders a command against every queue on which its memory lives, and starts it. */
#include "core/submit.h"

#include "core/allocation.h"
#include "core/capture.h"
#include "core/checking.h"
#include "core/ctrl_c.h"
#include "core/dropped.h"
#include "core/error.h"
#include "core/event.h"
#include "core/fault_buffer.h"
#include "core/interpreter.h"
#include "core/kept.h"
#include "core/pending.h"
#include "core/sharing.h"
#include "core/signals.h"
#include "core/tensors.h"
#include "core/threads.h"
#include "core/ticker.h"

/* A driver holds kilobytes for each pending command and never pushes back. */
enum { MAX_PENDING = 4096 };

/* Instructions that a driver runs in well under a second, even if most of them miss the caches. */
enum { BRIEF_WORK = 1 << 26 };

atomic_long rt_race_checks;
_Thread_local bool rt_is_checking;

/* A command's own queue, and those on which its memory lives. They are sorted by
 * address, which is the order in which they are locked. */
typedef struct {
    numba_rt_queue *queues[NUMBA_RT_MAX_ARGS + 1];
    size_t count;
    /* If there are several: the barrier behind the command on each of the others, or NULL. */
    numba_rt_event *markers[NUMBA_RT_MAX_ARGS + 1];
} queue_set;

static void add_queue(queue_set *set, numba_rt_queue *queue)
{
    size_t place = 0;
    while (place < set->count && (uintptr_t)set->queues[place] < (uintptr_t)queue)
        place++;
    if (place < set->count && set->queues[place] == queue)
        return;
    for (size_t i = set->count++; i > place; i--)
        set->queues[i] = set->queues[i - 1];
    set->queues[place] = queue;
}

static int find_queues(numba_rt_queue *own, const numba_rt_command *command, queue_set *set)
{
    set->count = 0;
    add_queue(set, own);
    for (size_t i = 0; i < command->memory_count; i++) {
        if (rt_meminfo_queue(command->memory[i]) == own)
            continue;
        numba_rt_queue *queue = rt_meminfo_home(command->memory[i]);
        if (!queue)
            return -1;
        if (set->count > NUMBA_RT_MAX_ARGS)
            return rt_fail(NUMBA_RT_LAUNCH_ERROR, "a command's memory is on more than %d queues",
                           NUMBA_RT_MAX_ARGS);
        add_queue(set, queue);
    }
    return 0;
}

static int check_dependencies(const numba_rt_command *command)
{
    for (size_t i = 0; i < command->dependency_count; i++)
        if (!command->dependencies || !command->dependencies[i])
            return rt_fail(NUMBA_RT_ARGUMENT_ERROR, "dependency %zu is NULL", i);
        else if (command->dependencies[i]->captured && !rt_active_capture)
            return rt_fail(NUMBA_RT_LAUNCH_ERROR,
                           "dependency %zu is of a captured command, which runs only in its "
                           "Executable",
                           i);
        else if (rt_check_not_dropped(command->dependencies[i]) < 0)
            return -1;
    return 0;
}

static int check_faults(const queue_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        rt_queue_retire(set->queues[i]);
        if (rt_fault_check(set->queues[i]) < 0 ||
            (set->queues[i]->notices && rt_check_notices(set->queues[i]) < 0))
            return -1;
    }
    return 0;
}

static int enqueue_barrier(numba_rt_queue *queue, numba_rt_event *behind, rt_fault *fault,
                           numba_rt_event **marker)
{
    const numba_rt_command barrier = {.kind = NUMBA_RT_BARRIER,
                                      .dependencies = &behind,
                                      .dependency_count = !!behind,
                                      .fault = fault};
    return (*marker = rt_queue_enqueue(queue, &barrier, false)) ? 0 : -1;
}

/* Starts a command behind all that the other queues have been given, and ahead
 * of all that they will be given. */
static numba_rt_event *enqueue_on_all(numba_rt_queue *own, const numba_rt_command *command,
                                      queue_set *set, bool awaited)
{
    numba_rt_event **events = malloc((set->count + command->dependency_count) * sizeof *events);
    int status = events ? 0 : rt_fail_no_memory();
    size_t marked = 0;
    for (size_t i = 0; status == 0 && i < set->count; i++)
        if (set->queues[i] != own &&
            (status = enqueue_barrier(set->queues[i], NULL, NULL, &events[marked])) == 0)
            marked++;

    numba_rt_event *event = NULL;
    if (status == 0) {
        numba_rt_command ordered = *command;
        for (size_t i = 0; i < command->dependency_count; i++)
            events[marked + i] = command->dependencies[i];
        ordered.dependencies = events;
        ordered.dependency_count += marked;
        event = rt_queue_enqueue(own, &ordered, awaited);
    }
    while (marked)
        numba_rt_event_release(events[--marked]);
    free(events);

    for (size_t i = 0; event && i < set->count; i++) {
        set->markers[i] = NULL;
        if (set->queues[i] != own &&
            enqueue_barrier(set->queues[i], event, awaited || event->watched ? NULL : event->fault,
                            &set->markers[i]) < 0)
            rt_event_block(event); /* which orders them just as well */
    }
    return event;
}

/* A command that is waited for leaves nothing pending on any of its queues. */
static void drop_markers(const queue_set *set, numba_rt_event *event, bool waits)
{
    if (waits)
        rt_event_block(event);
    for (size_t i = 0; i < set->count; i++) {
        if (waits && set->markers[i]) {
            rt_event_block(set->markers[i]);
            rt_queue_retire(set->queues[i]);
        }
        numba_rt_event_release(set->markers[i]);
    }
}

/* A replay blocks, so only its first command needs this. */
static void order_consumers(const queue_set *set, const numba_rt_command *command,
                            void (*order)(numba_rt_queue *queue))
{
    for (size_t i = 0; i < set->count; i++)
        if (set->queues[i]->consumers && !command->follows)
            rt_order_consumers(set->queues[i], order);
}

static numba_rt_event *enqueue(numba_rt_queue *own, const numba_rt_command *command, queue_set *set,
                               bool awaited)
{
    order_consumers(set, command, rt_python.consumers_go_first);
    for (size_t i = 0; i < set->count; i++)
        pthread_mutex_lock(&set->queues[i]->lock);
    numba_rt_event *event = set->count == 1 ? rt_queue_enqueue(own, command, awaited)
                                            : enqueue_on_all(own, command, set, awaited);
    for (size_t i = 0; i < set->count; i++)
        pthread_mutex_unlock(&set->queues[i]->lock);
    if (event && !awaited)
        order_consumers(set, command, rt_python.consumers_go_next);
    for (size_t i = 0; i < set->count; i++)
        rt_queue_trim(set->queues[i], MAX_PENDING);
    return event;
}

static bool is_empty(const numba_rt_command *command)
{
    const int64_t *extents = command->launch.space.global;
    switch (command->kind) {
    case NUMBA_RT_LAUNCH:
        return !extents[0] || !extents[1] || !extents[2];
    case NUMBA_RT_COPY:
        return !command->plan->copy.unit;
    case NUMBA_RT_FILL:
        return !command->fill.size;
    default:
        return false;
    }
}

bool rt_may_hold_up_ctrl_c(const numba_rt_command *command)
{
    if (command->kind != NUMBA_RT_LAUNCH)
        return false;
    const numba_rt_kernel *kernel = command->launch.kernel;
    const int64_t *extents = command->launch.space.global;
    return !kernel->device->backend->runs_inline &&
           (!kernel->item_cost ||
            extents[0] * extents[1] * extents[2] > BRIEF_WORK / kernel->item_cost);
}

/* Whether its event can keep all of a launch's memory alive. */
static bool can_outlive_caller(const numba_rt_command *command)
{
    const numba_rt_launch *launch = &command->launch;
    int64_t unheld = -!!command->fault - !!launch->kernel->table;
    for (int64_t i = 0; i < launch->count; i++)
        unheld += launch->types[i] == NUMBA_RT_ARG_POINTER;
    for (size_t i = 0; i < command->memory_count; i++)
        unheld -= !!command->memory[i];
    return unheld <= 0;
}

/* A blocking launch that Ctrl-C leaves running, as if it had been asynchronous. */
static int run_watched(numba_rt_queue *queue, const numba_rt_command *command, queue_set *set)
{
    numba_rt_command watched = *command;
    watched.watched = true;
    numba_rt_event *event = enqueue(queue, &watched, set, false);
    if (!event)
        return -1;
    int status = rt_event_block_interruptibly(event);
    if (set->count > 1)
        drop_markers(set, event, status == 0);
    if (status < 0)
        rt_event_abandon(event);
    else if ((status = rt_event_finish(event)) == 0)
        status = check_faults(set);
    numba_rt_event_release(event);
    return status;
}

/* Compiled code may launch for ever, and Python would never look at its signals. */
static int look_at_signals(const numba_rt_command *command)
{
    if (command->kind != NUMBA_RT_LAUNCH || command->replayed || !rt_is_main_thread() || rt_exiting)
        return 0;
    rt_lower_tick();
    return rt_python.check_signals();
}

/* Ctrl-C can end this wait, but not that for a blocking command behind a driver's earlier ones. */
static int catch_up_with_drivers(const queue_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (!set->queues[i]->device->backend->runs_inline && rt_queue_catch_up(set->queues[i]) < 0)
            return -1;
    return 0;
}

/* The checker runs the launch in its place in the queues, and a barrier stands for it there. */
__attribute__((cold)) static int
submit_checked(numba_rt_queue *queue, const numba_rt_command *command, numba_rt_event **done)
{
    numba_rt_command barrier = *command;
    barrier.kind = NUMBA_RT_BARRIER;
    barrier.fault = NULL;
    if (rt_queue_catch_up(queue) < 0 || rt_submit(queue, &barrier, NULL) < 0)
        return -1;
    rt_is_checking = true;
    int status = rt_python.check_launch(queue, &command->launch);
    rt_is_checking = false;
    if (status < 0) {
        rt_failure failure = rt_take_failure();
        rt_fault_flush(command->fault);
        return rt_fail_again(&failure);
    }
    barrier.fault = command->fault; /* what the kernel has raised or printed goes its usual way */
    return rt_submit(queue, &barrier, done);
}

static int submit(numba_rt_queue *queue, const numba_rt_command *command, numba_rt_event **done)
{
    if (check_dependencies(command) < 0)
        return -1;
    if (rt_active_capture) /* which has taken launches, copies and fills already */
        return rt_capture_barrier(command, done);
    if (rt_keeping)
        return is_empty(command) ? 0 : rt_keep(queue, command);
    if (queue->closed && command->kind == NUMBA_RT_LAUNCH)
        return rt_fail(NUMBA_RT_LAUNCH_ERROR, "%s is closed", queue->label);

    if (rt_tick.is_due && look_at_signals(command) < 0)
        return -1;

    if (rt_must_check(command) && !is_empty(command))
        return submit_checked(queue, command, done);

    queue_set set;
    if (find_queues(queue, command, &set) < 0 || (!done && catch_up_with_drivers(&set) < 0))
        return -1;
    /* A barrier is a wait, which reports faults once it is over. */
    if (command->kind != NUMBA_RT_BARRIER && check_faults(&set) < 0)
        return -1;

    numba_rt_command barrier;
    if (is_empty(command)) { /* it does nothing, in its turn */
        barrier = *command;
        barrier.kind = NUMBA_RT_BARRIER;
        command = &barrier;
    }
    if (!done && rt_may_hold_up_ctrl_c(command) && rt_is_main_thread() && !queue->synchronous &&
        can_outlive_caller(command))
        return run_watched(queue, command, &set);
    bool awaited = !done || queue->synchronous || rt_exiting;
    numba_rt_event *event = enqueue(queue, command, &set, awaited);
    if (!event)
        return -1;
    if (set.count > 1)
        drop_markers(&set, event, awaited);

    int status = awaited ? rt_event_finish(event) : 0;
    if (awaited && status == 0)
        status = check_faults(&set);
    if (done && status == 0)
        *done = event;
    else
        numba_rt_event_release(event);
    return status;
}

int rt_submit(numba_rt_queue *queue, const numba_rt_command *command, numba_rt_event **done)
{
    int tensors = rt_keeping ? 0 : rt_tell_tensors(command);
    if (tensors < 0)
        return -1;
    if (tensors)
        rt_works_on_tensors = true;
    rt_thread_state *gil = rt_release_gil();
    int status = submit(queue, command, done);
    if (tensors)
        rt_works_on_tensors = false;
    if (rt_ctrl_c_is_held && rt_deliver_ctrl_c() < 0) {
        if (done && status == 0) {
            numba_rt_event_release(*done);
            *done = NULL;
        }
        status = -1;
    }
    rt_restore_gil(gil);
    return status;
}

int32_t numba_rt_queue_wait(numba_rt_queue *queue)
{
    if (!queue)
        return rt_fail_null("queue_wait", "queue");
    return rt_submit(queue, &(numba_rt_command){.kind = NUMBA_RT_BARRIER}, NULL);
}

numba_rt_event *numba_rt_acquire_meminfo_and_schedule_release(numba_rt_queue *queue,
                                                              NRT_MemInfo *const *meminfos,
                                                              int64_t meminfo_count,
                                                              numba_rt_event *const *dependencies,
                                                              int64_t dependency_count)
{
    const numba_rt_command barrier = {
        .kind = NUMBA_RT_BARRIER,
        .memory = meminfos,
        .memory_count = (size_t)rt_max(meminfo_count, 0),
        .dependencies = dependencies,
        .dependency_count = (size_t)rt_max(dependency_count, 0),
    };
    numba_rt_event *done = NULL;
    if (!queue || (!meminfos && barrier.memory_count))
        rt_fail_null("acquire_meminfo_and_schedule_release", queue ? "array of meminfos" : "queue");
    else
        rt_submit(queue, &barrier, &done);
    return done;
}
