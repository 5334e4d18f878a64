/* The rank adapter: a copy of any rank and strides, as calls of an engine's primitive. */
#include "core/copy_plan.h"

enum { WIDEST_UNIT = 8 };

static void insert_axis(numba_rt_copy *copy, int64_t place, numba_rt_axis axis)
{
    memmove(&copy->axes[place + 1], &copy->axes[place],
            (size_t)(copy->ndim++ - place) * sizeof axis);
    copy->axes[place] = axis;
}

static numba_rt_axis remove_axis(numba_rt_copy *copy, int64_t place)
{
    numba_rt_axis axis = copy->axes[place];
    memmove(&copy->axes[place], &copy->axes[place + 1],
            (size_t)(--copy->ndim - place) * sizeof axis);
    return axis;
}

/* Drops extents of one, and walks the destination upwards. */
static void sort_by_destination(numba_rt_copy *copy)
{
    int64_t count = copy->ndim;
    copy->ndim = 0;
    for (int64_t i = 0; i < count; i++) {
        numba_rt_axis axis = copy->axes[i];
        if (axis.extent == 1)
            continue;
        if (axis.to < 0) {
            copy->to += (axis.extent - 1) * axis.to;
            copy->from += (axis.extent - 1) * axis.from;
            axis = (numba_rt_axis){axis.extent, -axis.to, -axis.from};
        }
        int64_t place = copy->ndim;
        while (place && copy->axes[place - 1].to < axis.to)
            place--;
        insert_axis(copy, place, axis);
    }
}

static void merge_neighbours(numba_rt_copy *copy)
{
    for (int64_t i = copy->ndim - 1; i > 0; i--) {
        const numba_rt_axis outer = copy->axes[i - 1], inner = copy->axes[i];
        if (outer.to == inner.extent * inner.to && outer.from == inner.extent * inner.from) {
            copy->axes[i].extent *= outer.extent;
            remove_axis(copy, i - 1);
        }
    }
}

static bool has_contiguous_rows(const numba_rt_copy *copy)
{
    const numba_rt_axis *last = &copy->axes[rt_max(copy->ndim - 1, 0)];
    return copy->ndim && last->to == copy->unit && last->from == copy->unit;
}

/* Takes a copy of bytes to the widest unit that is aligned everywhere. */
static void widen(numba_rt_copy *copy)
{
    int64_t row = has_contiguous_rows(copy) ? remove_axis(copy, copy->ndim - 1).extent : 1;
    uint64_t bits = (uint64_t)row | (uintptr_t)copy->to | (uintptr_t)copy->from | WIDEST_UNIT;
    for (int64_t i = 0; i < copy->ndim; i++)
        bits |= (uint64_t)(copy->axes[i].to | copy->axes[i].from);
    copy->unit = (int64_t)(bits & -bits);
    if (row > copy->unit)
        insert_axis(copy, copy->ndim, (numba_rt_axis){row / copy->unit, copy->unit, copy->unit});
}

/* In a transpose, the last two axes then span what is near on each side. */
static void pair_with_nearest_source(numba_rt_copy *copy)
{
    if (copy->ndim < 3 || has_contiguous_rows(copy))
        return;
    int64_t nearest = copy->ndim - 2;
    for (int64_t i = 0; i < copy->ndim - 2; i++)
        if (copy->axes[i].from && llabs(copy->axes[i].from) < llabs(copy->axes[nearest].from))
            nearest = i;
    numba_rt_axis axis = remove_axis(copy, nearest);
    insert_axis(copy, copy->ndim - 1, axis);
}

static bool changes_nothing(const numba_rt_copy *copy)
{
    bool in_place = copy->to == copy->from;
    for (int64_t i = 0; i < copy->ndim; i++)
        in_place &= copy->axes[i].extent == 1 || copy->axes[i].to == copy->axes[i].from;
    return in_place || !rt_copy_bytes(copy);
}

int64_t rt_copy_bytes(const numba_rt_copy *copy)
{
    int64_t size = copy->unit;
    for (int64_t i = 0; i < copy->ndim; i++)
        size *= copy->axes[i].extent;
    return size;
}

void rt_copy_simplify(numba_rt_copy *copy)
{
    if (changes_nothing(copy)) {
        copy->unit = copy->ndim = 0;
        return;
    }
    insert_axis(copy, copy->ndim, (numba_rt_axis){copy->unit, 1, 1});
    copy->unit = 1;
    sort_by_destination(copy);
    merge_neighbours(copy);
    widen(copy);
}

/* Padding is free and a loop is not, so a higher rank is always the nearer one. */
static int64_t nearest_rank(uint32_t ranks, int64_t ndim)
{
    uint32_t enough = ndim < 32 ? ranks >> ndim << ndim : 0;
    return enough ? __builtin_ctz(enough) : 31 - __builtin_clz(ranks);
}

void rt_plan_fit(numba_rt_plan *plan, const numba_rt_engine *engine)
{
    numba_rt_copy *copy = &plan->copy;
    const numba_rt_axis padding = {1, copy->unit, copy->unit};
    if (engine->contiguous_rows && !has_contiguous_rows(copy))
        insert_axis(copy, copy->ndim, padding);
    pair_with_nearest_source(copy);
    int64_t rank = nearest_rank(engine->ranks, copy->ndim);
    while (copy->ndim < rank)
        insert_axis(copy, 0, padding);

    plan->engine = engine;
    plan->kernel = NULL;
    plan->loops = copy->ndim - rank;
    plan->calls = !!copy->unit;
    for (int64_t i = 0; i < plan->loops; i++)
        plan->calls *= copy->axes[i].extent;
}

static void remove_padding(numba_rt_copy *copy)
{
    for (int64_t i = copy->ndim - 1; i >= 0; i--)
        if (copy->axes[i].extent == 1)
            remove_axis(copy, i);
}

bool rt_plan_choose(numba_rt_plan *plan, const numba_rt_engine *engines, bool may_run_kernel)
{
    int64_t size = rt_copy_bytes(&plan->copy);
    for (const numba_rt_engine *engine = engines; engine->name; engine++) {
        if (engine->is_kernel && !may_run_kernel)
            continue;
        rt_plan_fit(plan, engine);
        if (plan->calls <= 1 || size / plan->calls >= engine->worthwhile)
            return true;
        remove_padding(&plan->copy);
    }
    return false;
}

bool rt_plan_run(const numba_rt_plan *plan, void *context, int64_t begin, int64_t end)
{
    const numba_rt_axis *axes = plan->copy.axes;
    int64_t position[NUMBA_RT_MAX_AXES], to = 0, from = 0;
    for (int64_t i = plan->loops - 1, rest = begin; i >= 0; rest /= axes[i--].extent) {
        position[i] = rest % axes[i].extent;
        to += position[i] * axes[i].to;
        from += position[i] * axes[i].from;
    }
    for (int64_t call = begin; call < end; call++) {
        if (!plan->engine->primitive(context, plan, plan->copy.to + to, plan->copy.from + from))
            return false;
        for (int64_t i = plan->loops - 1; i >= 0; i--) {
            int64_t step = position[i] + 1 < axes[i].extent ? 1 : -position[i];
            position[i] += step;
            to += step * axes[i].to;
            from += step * axes[i].from;
            if (step == 1)
                break;
        }
    }
    return true;
}
