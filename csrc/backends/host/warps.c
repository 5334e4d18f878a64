/* The rules are those of numba_rt/ir/meetings/warp_calls.py. */
#include "backends/host/warps.h"

#include "backends/host/turns.h"

enum { SYNC = 1, ACTIVE = 2 }; /* kinds of call */

static uint64_t kind_of(const rt_work_item *lane) { return lane->awaited >> 32; }

static uint32_t lanes_in(const rt_work_item *lanes, int64_t count, int32_t state)
{
    uint32_t found = 0;
    for (int64_t i = 0; i < count; i++)
        found |= (uint32_t)(lanes[i].state == state) << i;
    return found;
}

/* Those of the set that wait for the same as its first. */
static uint32_t alike(const rt_work_item *lanes, uint32_t set)
{
    uint32_t found = 0;
    for (uint32_t rest = set; rest; rest &= rest - 1)
        if (lanes[__builtin_ctz(rest)].awaited == lanes[__builtin_ctz(set)].awaited)
            found |= rest & -rest;
    return found;
}

/* Those of the set that stand at the first call in the code. */
static uint32_t earliest(const rt_work_item *lanes, uint32_t set)
{
    uint32_t found = 0;
    for (int64_t first = INT64_MAX; set; set &= set - 1) {
        int64_t place = lanes[__builtin_ctz(set)].resume;
        if (place <= first)
            found = (place < first ? 0 : found) | (set & -set);
        first = rt_min(first, place);
    }
    return found;
}

static uint32_t choose(const rt_work_item *lanes, int64_t count)
{
    uint32_t met = lanes_in(lanes, count, AT_WARP), busy = lanes_in(lanes, count, PAUSED);
    uint32_t spinning = lanes_in(lanes, count, WAITING), ready = 0, active = 0;
    for (uint32_t rest = met, same; rest; rest &= ~same) {
        const rt_work_item *first = &lanes[__builtin_ctz(rest)];
        same = alike(lanes, rest);
        if (kind_of(first) == ACTIVE)
            active |= same;
        else if (!((uint32_t)first->awaited & (met | busy | spinning) & ~same))
            ready |= same;
    }
    if (ready || busy)
        return ready;
    return earliest(lanes, active || spinning ? active : met);
}

void rt_release_warp(rt_work_item *lanes, int64_t count, rt_observer *observer)
{
    uint32_t chosen = choose(lanes, count), of_kind[8] = {0};
    for (uint32_t rest = chosen; rest; rest &= rest - 1)
        of_kind[kind_of(&lanes[__builtin_ctz(rest)])] |= rest & -rest;
    for (uint32_t rest = chosen; rest; rest &= rest - 1) {
        rt_work_item *lane = &lanes[__builtin_ctz(rest)];
        lanes->lanes[lane - lanes] = lane->offer;
        lane->present = of_kind[kind_of(lane)];
        lane->state = PAUSED;
    }
    for (uint32_t rest = observer ? of_kind[SYNC] : 0, same; rest; rest &= ~same)
        observer->meet_lanes(observer, lanes->group, lanes->rank, same = alike(lanes, rest));
}
