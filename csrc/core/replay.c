/* Submits kept commands many times, at a pace that Ctrl-C can interrupt. */
#include "core/replay.h"

#include "core/allocation.h"
#include "core/error.h"
#include "core/event.h"
#include "core/fault_buffer.h"
#include "core/interpreter.h"
#include "core/kept.h"
#include "core/pending.h"
#include "core/signals.h"
#include "core/submit.h"
#include "core/tensors.h"

/* Between one and two windows of commands are in flight, and run on after an interruption. So a
 * window grows only while its commands are quick. */
enum { FIRST_WINDOW = 2, WINDOW_FACTOR = 4, MAX_WINDOW = 64 };

/* A run that takes fewer nanoseconds is never left half done. */
enum { LONG_RUN = 1000000000 };

typedef struct {
    numba_rt_queue *queue;
    int64_t tag, window, submitted; /* the last, within this window */
    numba_rt_event *last, *window_end;
    uint64_t window_start, last_look;
    bool is_interrupted;
    bool may_be_long; /* a launch has been given to a driver that may never end it */
} replay;

/* Waits for an event, if there is one, and drops it unless a signal ends the wait. */
static int settle(replay *self, numba_rt_event **event)
{
    if (*event && self->may_be_long && rt_is_main_thread()) {
        rt_put_off_signals(LONG_RUN);
        self->is_interrupted = rt_event_block_interruptibly(*event) < 0;
        rt_put_off_signals(0);
        if (self->is_interrupted)
            return -1;
    }
    int status = *event ? rt_event_finish(*event) : 0;
    numba_rt_event_release(*event);
    *event = NULL;
    return status;
}

/* A replay blocks, so it is in order with other queues once they have caught up. */
static int await_other_queues(const numba_rt_queue *own, const rt_kept *kept,
                              const numba_rt_queue **previous)
{
    for (; kept; kept = kept->next) {
        for (size_t i = 0; i < kept->command.memory_count; i++) {
            numba_rt_queue *queue = rt_meminfo_home(kept->command.memory[i]);
            if (queue == own || queue == *previous)
                continue;
            if (!queue || rt_queue_catch_up(queue) < 0 || numba_rt_queue_wait(queue) < 0)
                return -1;
            *previous = queue;
        }
    }
    return 0;
}

/* Once for all runs, whose commands name no memory. */
static int tell_tensors(const rt_kept *kept)
{
    for (; kept; kept = kept->next)
        if (rt_tell_tensors(&kept->command) < 0)
            return -1;
    return 0;
}

static int submit(replay *self, rt_kept *kept)
{
    /* A copy's leg on the host is the one kind of command that runs elsewhere. */
    bool is_here =
        kept->queue->device == self->queue->device && kept->queue->context == self->queue->context;
    numba_rt_queue *queue = is_here ? self->queue : kept->queue;
    bool waits = !is_here || queue->device->backend->runs_inline;
    if (waits && settle(self, &self->last) < 0)
        return -1;

    numba_rt_command command = kept->command;
    command.memory_count = 0; /* the kept command holds it for longer */
    command.follows = self->last;
    command.tag = self->tag;
    command.replayed = true;
    self->may_be_long |= rt_may_hold_up_ctrl_c(&command);
    if (kept->reporter) {
        if (!(command.fault = rt_fault_for_launch(queue, kept->reporter, &command.launch.space)))
            return -1;
        kept->values[kept->fault_slot] = (uintptr_t)rt_fault_buffer(command.fault);
    }
    numba_rt_event *done = NULL;
    int status = rt_submit(queue, &command, waits ? NULL : &done);
    rt_fault_release(command.fault);
    if (done) {
        numba_rt_event_release(self->last);
        self->last = done;
    }
    return status;
}

static int look_at_signals(replay *self, uint64_t interval)
{
    self->is_interrupted = rt_look_at_signals(&self->last_look, interval) < 0;
    return -self->is_interrupted;
}

static int keep_pace(replay *self)
{
    if (!self->last || ++self->submitted < self->window)
        return 0;
    if (self->window_end) {
        if (settle(self, &self->window_end) < 0)
            return -1;
        uint64_t now = rt_coarse_nanoseconds();
        self->window = now - self->window_start < RT_SIGNAL_INTERVAL
                           ? rt_min(self->window * WINDOW_FACTOR, MAX_WINDOW)
                           : rt_divide_up(self->window, WINDOW_FACTOR);
        self->window_start = now;
    }
    self->submitted = 0;
    rt_event_retain(self->window_end = self->last);
    return 0;
}

static int run_once(replay *self, rt_kept *const *lists, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (i && look_at_signals(self, LONG_RUN) < 0)
            return -1;
        for (rt_kept *kept = lists[i]; kept; kept = kept->next)
            if (submit(self, kept) < 0 || keep_pace(self) < 0)
                return -1;
    }
    return 0;
}

static bool ends_soon(numba_rt_event *event)
{
    uint64_t start = rt_coarse_nanoseconds();
    while (!rt_event_is_finished(event) && rt_coarse_nanoseconds() - start < LONG_RUN / 2)
        usleep(1000);
    return rt_event_is_finished(event);
}

/* What is in flight may outlast the Executable, so a barrier behind it holds its memory. */
static int hold_memory(numba_rt_queue *queue, rt_kept *const *lists, int64_t count)
{
    size_t total = 0;
    for (int64_t i = 0; i < count; i++)
        for (const rt_kept *kept = lists[i]; kept; kept = kept->next)
            total += kept->command.memory_count;
    NRT_MemInfo **memory = malloc((total + 1) * sizeof *memory), **end = memory;
    if (!memory)
        return -1;
    for (int64_t i = 0; i < count; i++)
        for (const rt_kept *kept = lists[i]; kept; kept = kept->next)
            for (size_t j = 0; j < kept->command.memory_count; j++)
                *end++ = kept->command.memory[j];
    numba_rt_event *barrier =
        numba_rt_acquire_meminfo_and_schedule_release(queue, memory, (int64_t)total, NULL, 0);
    free(memory);
    numba_rt_event_release(barrier);
    return barrier ? 0 : -1;
}

int rt_replay(numba_rt_queue *queue, rt_kept *const *lists, int64_t count, int64_t *times,
              int64_t tag)
{
    if (rt_queue_catch_up(queue) < 0)
        return -1;
    const numba_rt_queue *previous = NULL;
    for (int64_t i = 0; i < count; i++)
        if (await_other_queues(queue, lists[i], &previous) < 0 ||
            (*times > 0 && tell_tensors(lists[i]) < 0))
            return -1;

    uint64_t now = rt_coarse_nanoseconds();
    replay self = {queue, tag, FIRST_WINDOW, .window_start = now, .last_look = now};
    int status = 0;
    while (status == 0 && *times > 0 && (status = run_once(&self, lists, count)) == 0)
        status = --*times ? look_at_signals(&self, RT_SIGNAL_INTERVAL) : 0;
    numba_rt_event_release(self.window_end);
    if (status == 0 && settle(&self, &self.last) == 0)
        return 0;

    /* The first failure stands. What is in flight ends, and its faults are dropped. After an
     * interruption they are left to the queue, and so is a launch that does not end. */
    rt_failure first = rt_take_failure();
    if (!self.is_interrupted) {
        settle(&self, &self.last);
        if (self.is_interrupted) {
            rt_drop_object(first.exception);
            first = rt_take_failure();
        }
    }
    if (self.last &&
        (!self.may_be_long || ends_soon(self.last) || hold_memory(queue, lists, count) < 0))
        rt_event_block(self.last);
    numba_rt_event_release(self.last);
    return rt_fail_again(&first);
}
