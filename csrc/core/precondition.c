/* Runs a precondition's steps. They are exact: a launch fails if one of them overflows. */
#include "core/precondition.h"

enum {
    CONSTANT,
    ARGUMENT,
    GLOBAL_SIZE,
    LOCAL_SIZE,
    PRODUCT,
    QUOTIENT,
    MINIMUM,
    MAXIMUM,
    CHOICE,
    SUM,
    REQUIRE,
    RESIZE,
};

__extension__ typedef __int128 wide;

static wide rounded_down(wide dividend, wide divisor)
{
    if (divisor <= 0)
        return 0;
    wide quotient = dividend / divisor;
    return quotient - (quotient * divisor > dividend);
}

static int64_t signed_bytes(uint64_t bits, int64_t size)
{
    int64_t unused = 64 - 8 * size;
    return (int64_t)(bits << unused) >> unused;
}

static bool run_steps(const rt_step *steps, int64_t count, const numba_rt_launch *launch,
                      int64_t *global)
{
    wide r[count], term;
    for (int64_t i = 0; i < count; i++) {
        const rt_step step = steps[i];
        switch (step.operation) {
        case CONSTANT:
            r[i] = step.k;
            break;
        case ARGUMENT:
            r[i] = signed_bytes(launch->values[step.a], step.k);
            break;
        case GLOBAL_SIZE:
            r[i] = launch->space.global[step.k];
            break;
        case LOCAL_SIZE:
            r[i] = launch->space.local[step.k];
            break;
        case PRODUCT:
            if (__builtin_mul_overflow(r[step.a], r[step.b], &r[i]))
                return false;
            break;
        case QUOTIENT:
            r[i] = rounded_down(r[step.a], r[step.b]);
            break;
        case MINIMUM:
            r[i] = r[step.a] < r[step.b] ? r[step.a] : r[step.b];
            break;
        case MAXIMUM:
            r[i] = r[step.a] > r[step.b] ? r[step.a] : r[step.b];
            break;
        case CHOICE:
            r[i] = r[step.a] >= 0 ? r[step.b] : r[step.k];
            break;
        case SUM:
            if (r[step.b] == (int64_t)r[step.b]) /* as nearly always, and it cannot overflow */
                term = (wide)(int64_t)r[step.b] * step.k;
            else if (__builtin_mul_overflow(r[step.b], (wide)step.k, &term))
                return false;
            if (__builtin_add_overflow(r[step.a], term, &r[i]))
                return false;
            break;
        case RESIZE:
            r[i] = 0;
            if (!global || r[step.a] < 1 || r[step.a] > INT64_MAX)
                return false;
            global[step.k] = (int64_t)r[step.a];
            break;
        case REQUIRE:
            r[i] = 0;
            if (r[step.a] < -(wide)step.k)
                return false;
        }
    }
    return true;
}

bool rt_suits_program(const numba_rt_program *program, const numba_rt_launch *launch)
{
    const int64_t *extents = launch->space.global;
    if (!program || !program->step_count || !extents[0] || !extents[1] || !extents[2])
        return true;
    return run_steps(program->steps, program->step_count, launch, NULL);
}

bool rt_resize_launch(const numba_rt_launch *launch, int64_t *global)
{
    const numba_rt_program *program = launch->kernel->program;
    if (!program || !program->resizing_count)
        return false;
    memcpy(global, launch->space.global, sizeof launch->space.global);
    const rt_step *steps = program->steps + program->step_count;
    return run_steps(steps, program->resizing_count, launch, global) &&
           memcmp(global, launch->space.global, sizeof launch->space.global);
}

bool rt_meets_precondition(const numba_rt_launch *launch)
{
    return rt_suits_program(launch->kernel->program, launch);
}
