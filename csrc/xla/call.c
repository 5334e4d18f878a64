#include "xla/call.h"

#include "core/checking.h"
#include "core/error.h"
#include "core/interpreter.h"
#include "core/launch.h"
#include "core/threads.h"

enum {
    CLEARING_GRAIN = 1 << 20, /* bytes that are worth a thread */
    SAMPLES_PER_THREAD = 4,   /* so many keep the threads evenly busy, whatever a launch's size */
};

typedef struct {
    const rt_xla_frame *frame;
    const rt_xla_recipe *recipe;
    const rt_xla_sample *samples;
    const rt_xla_slot *slots;
    numba_rt_program *program;
    const int64_t *batch_shape;
    int64_t batch_rank;
} call;

static const rt_xla_buffer *buffer_at(const rt_xla_frame *frame, int64_t number)
{
    int64_t operands = frame->operands.count;
    return number < operands ? frame->operands.buffers[number]
                             : frame->results.buffers[number - operands];
}

static char *sample_in(const call *self, int64_t number, int64_t sample)
{
    const rt_xla_buffer *buffer = buffer_at(self->frame, number);
    int64_t offset = 0, stride = self->samples[number].size;
    for (int64_t axis = self->batch_rank - 1; axis >= 0; axis--) {
        if (buffer->shape[axis] > 1)
            offset += sample % self->batch_shape[axis] * stride;
        sample /= self->batch_shape[axis];
        stride *= buffer->shape[axis];
    }
    return offset ? buffer->data + offset : buffer->data;
}

typedef struct {
    char *to;
    const char *from; /* NULL for zeros */
} clearing;

static void clear_bytes(const void *context, int64_t thread, int64_t begin, int64_t end)
{
    (void)thread;
    const clearing *self = context;
    if (self->from)
        memcpy(self->to + begin, self->from + begin, (size_t)(end - begin));
    else
        memset(self->to + begin, 0, (size_t)(end - begin));
}

static void clear_results(const call *self, int64_t sample, int64_t threads)
{
    int64_t first = self->frame->operands.count;
    for (int64_t i = first; i < first + self->frame->results.count; i++) {
        int64_t initial = self->samples[i].initial;
        clearing job = {sample_in(self, i, sample),
                        initial < 0 ? NULL : sample_in(self, initial, sample)};
        if (self->samples[i].size)
            rt_parallel_for(clear_bytes, &job, self->samples[i].size, CLEARING_GRAIN, threads);
    }
}

typedef union {
    int64_t integer;
    double real;
    numba_rt_local_accessor local;
} storage;

/* The slot's entry among the `args` of a submit. */
static void *argument_for(const call *self, const rt_xla_slot *slot, int64_t sample, storage *room)
{
    if (slot->type == NUMBA_RT_ARG_LOCAL) {
        room->local = (numba_rt_local_accessor){1, NUMBA_RT_ARG_UINT8, {slot->value}};
        return room;
    }
    if (slot->source == RT_XLA_GIVEN)
        return (void *)&slot->value;
    char *data = sample_in(self, slot->buffer, sample);
    if (slot->type == NUMBA_RT_ARG_POINTER)
        return data;
    if (slot->source == RT_XLA_IN_BUFFER)
        return data + slot->value;
    if (slot->type == NUMBA_RT_ARG_FLOAT64)
        room->real = *(const float *)(data + slot->value);
    else
        room->integer = *(const int32_t *)(data + slot->value);
    return room;
}

static int launch_sample(const call *self, int64_t sample, numba_rt_queue *queue)
{
    numba_rt_kernel *kernel = numba_rt_program_kernel(self->program, queue);
    if (!kernel)
        return -1;
    clear_results(self, sample, queue->synchronous ? 1 : queue->device->compute_units);

    void *args[NUMBA_RT_MAX_ARGS];
    int32_t types[NUMBA_RT_MAX_ARGS];
    storage room[RT_MAX_SLOTS];
    int64_t count = self->recipe->slot_count;
    for (int64_t i = 0; i < count; i++) {
        types[i] = (int32_t)self->slots[i].type;
        args[i] = argument_for(self, &self->slots[i], sample, &room[i]);
    }
    count = numba_rt_program_implicit(self->program, args, types, count);
    const numba_rt_index_space *space = &self->recipe->space;
    if (space->local[0])
        return numba_rt_submit_ndrange(kernel, queue, args, types, count, space->global,
                                       space->local, space->ndim, NULL, 0, NULL);
    return numba_rt_submit_range(kernel, queue, args, types, count, space->global, space->ndim,
                                 NULL, 0, NULL);
}

/* Samples side by side, each on one thread. */
typedef struct {
    const call *call;
    numba_rt_queue **queues;
    atomic_bool has_failed;
    rt_failure failure; /* the first */
} batch;

static void launch_samples(const void *context, int64_t thread, int64_t begin, int64_t end)
{
    batch *self = (batch *)context;
    for (int64_t sample = begin; sample < end && !self->has_failed; sample++) {
        if (launch_sample(self->call, sample, self->queues[thread]) == 0)
            continue;
        rt_failure failure = rt_take_failure();
        if (atomic_exchange(&self->has_failed, true))
            rt_drop_object(failure.exception);
        else
            self->failure = failure;
    }
}

/* Whether the samples give the threads more to share than one launch does. */
static bool suits_threads(int64_t samples, const numba_rt_index_space *space, int64_t threads)
{
    double pieces = 1;
    for (int64_t i = 0; i < space->ndim; i++)
        pieces *= (double)(space->global[i] / rt_max(space->local[i], 1));
    return samples > 1 && (samples >= SAMPLES_PER_THREAD * threads || (double)samples > pieces);
}

int rt_xla_call(const rt_xla_frame *frame, const rt_xla_recipe *recipe, rt_xla_queues queues)
{
    call self = {frame, recipe, .samples = (const rt_xla_sample *)(recipe + 1)};
    if (!(self.program = rt_xla_find_program(recipe->digest)))
        return -1;
    self.slots = (const rt_xla_slot *)(self.samples + frame->operands.count + frame->results.count);
    self.batch_shape = frame->results.buffers[0]->shape;
    self.batch_rank = frame->results.buffers[0]->rank - self.samples[frame->operands.count].rank;
    int64_t samples = 1, threads = queues.shared->device->compute_units;
    for (int64_t axis = 0; axis < self.batch_rank; axis++)
        samples *= self.batch_shape[axis];

    if (suits_threads(samples, &recipe->space, threads) && !rt_race_checks) {
        batch all = {.call = &self, .queues = queues.own};
        rt_parallel_for(launch_samples, &all, samples, 1, threads);
        return all.has_failed ? rt_fail_again(&all.failure) : 0;
    }
    for (int64_t sample = 0; sample < samples; sample++)
        if (launch_sample(&self, sample, queues.shared) < 0)
            return -1;
    return 0;
}
