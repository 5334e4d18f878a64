/* Times a kernel's launches, and notes which of their integers change. After a while it asks for
 * code in which the others are constants. That may be slower, so the two then take turns. */
#include "core/specialising.h"

#include "core/checking.h"
#include "core/interpreter.h"
#include "core/kept.h"
#include "core/parameter_types.h"
#include "core/precondition.h"
#include "core/threads.h"

enum {
    FEWEST_ITEMS = 256,  /* a smaller launch may be too brief to pay for a look at the clock */
    FEWEST_LAUNCHES = 4, /* which show what changes */
    TURNS = 4,           /* of each, in a trial */
    MOST_VARIANTS = 3,
};
static const double WORTHWHILE = 0.95; /* of the general code's time */

int64_t rt_specialise_after = -1;

typedef struct rt_observations {
    uint64_t first[NUMBA_RT_MAX_ARGS];
    bool varies[NUMBA_RT_MAX_ARGS];
    int64_t first_group[3];
    bool group_varies;
    int64_t launches, nanoseconds; /* of the general code, since the last candidate */
    int candidates;
    numba_rt_kernel *candidate; /* on trial */
    int turns;
    double best[2]; /* the time for a work-item: the general code's, and the candidate's */
} observations;

static observations *start_observing(const numba_rt_launch *launch)
{
    observations *seen = calloc(1, sizeof *seen);
    if (seen) {
        memcpy(seen->first, launch->values, (size_t)launch->count * sizeof *launch->values);
        memcpy(seen->first_group, launch->space.local, sizeof seen->first_group);
    }
    return seen;
}

static void observe(observations *seen, const numba_rt_launch *launch)
{
    for (int64_t i = 0; i < launch->count; i++)
        if (launch->types[i] < NUMBA_RT_ARG_POINTER)
            seen->varies[i] |=
                !!memcmp(&seen->first[i], &launch->values[i], rt_scalar_sizes[launch->types[i]]);
    seen->group_varies |=
        !!memcmp(seen->first_group, launch->space.local, sizeof seen->first_group);
}

static bool is_due(const observations *seen)
{
    return !rt_specialise_after ||
           (seen->launches >= FEWEST_LAUNCHES && seen->nanoseconds >= rt_specialise_after);
}

static int make_candidate(rt_history *history, const numba_rt_launch *launch, numba_rt_queue *queue)
{
    observations *seen = history->seen;
    seen->launches = seen->nanoseconds = seen->turns = 0;
    numba_rt_program *program = NULL;
    if (rt_python.specialise(launch, queue, seen->varies, seen->group_varies, &program) < 0)
        return -1;
    seen->candidate = program ? numba_rt_program_kernel(program, queue) : NULL;
    history->is_over = !seen->candidate;
    if (!seen->candidate)
        return program ? -1 : 0;
    seen->candidate->history->is_over = true;
    seen->candidates++;
    return 0;
}

static void close_trial(rt_history *history, bool is_faster)
{
    observations *seen = history->seen;
    if (is_faster)
        history->variant = seen->candidate;
    history->is_over = !is_faster || seen->candidates == MOST_VARIANTS;
    seen->candidate = NULL;
}

static bool suits(const numba_rt_kernel *kernel, const numba_rt_launch *launch)
{
    return kernel && rt_suits_program(kernel->program, launch);
}

/* Needs the history to be taken. */
static int begin_trial(const numba_rt_launch *launch, numba_rt_queue *queue, rt_trial *trial,
                       numba_rt_kernel **variant)
{
    rt_history *history = trial->history;
    observations *seen = history->seen ? history->seen : (history->seen = start_observing(launch));
    if (!seen)
        return 0;
    observe(seen, launch);
    if (seen->candidate && !suits(seen->candidate, launch)) { /* what was steady has changed */
        seen->candidate = NULL;
        history->is_over = seen->candidates == MOST_VARIANTS;
    }
    if (!history->is_over && !seen->candidate && is_due(seen) &&
        make_candidate(history, launch, queue) < 0)
        return -1;
    trial->runs_candidate = seen->candidate && (seen->turns % 2 == 0);
    *variant = trial->runs_candidate ? seen->candidate : NULL;
    if (seen->candidate && !rt_specialise_after)
        close_trial(history, true);
    trial->start = rt_nanoseconds();
    return 0;
}

int rt_choose_variant(const numba_rt_command *command, numba_rt_queue *queue, bool is_awaited,
                      rt_trial *trial, numba_rt_kernel **variant)
{
    const numba_rt_launch *launch = &command->launch;
    const int64_t *extents = launch->space.global;
    int64_t items = extents[0] * extents[1] * extents[2];
    rt_history *history = launch->kernel->history;
    /* A launch with none of our arrays, such as XLA's, may be unable to wait for Python. */
    if (items < (rt_specialise_after ? FEWEST_ITEMS : 1) || rt_specialise_after < 0 || !history ||
        !command->memory_count || rt_keeping || rt_must_check(command))
        return 0;
    numba_rt_kernel *known = history->variant;
    if (suits(known, launch)) {
        *variant = known;
        return 0;
    }
    bool can_be_timed = (is_awaited || queue->device->backend->runs_inline) && !queue->pending &&
                        !command->dependency_count;
    if (history->is_over || rt_exiting || (!can_be_timed && rt_specialise_after) ||
        atomic_exchange(&history->is_taken, true))
        return 0;
    *trial = (rt_trial){.history = history, .items = (double)items};
    return begin_trial(launch, queue, trial, variant);
}

static void count_turn(rt_history *history, bool is_candidates, double time)
{
    observations *seen = history->seen;
    double *best = &seen->best[is_candidates];
    *best = seen->turns < 2 || time < *best ? time : *best;
    if (++seen->turns == 2 * TURNS)
        close_trial(history, seen->best[true] < WORTHWHILE * seen->best[false]);
}

void rt_end_trial(const rt_trial *trial, bool has_run)
{
    rt_history *history = trial->history;
    if (!history)
        return;
    observations *seen = history->seen;
    int64_t nanoseconds = (int64_t)(rt_nanoseconds() - trial->start);
    if (has_run && seen && seen->candidate) {
        count_turn(history, trial->runs_candidate, (double)nanoseconds / trial->items);
    } else if (has_run && seen) {
        seen->launches++;
        seen->nanoseconds += nanoseconds;
    }
    history->is_taken = false;
}
