/* Groups start in order, and each runs until it ends or one of its work-items pauses. Those that
 * have paused are run again in rounds, and between two rounds more groups start. Those at
 * a barrier of the grid are set aside until no other is left. */
#include "backends/host/turns.h"

#include "backends/host/warps.h"

enum {
    FRAME_ALIGNMENT = 64,
    GROWTH = 4, /* a round lets the paused groups grow by one in this many */
};

typedef struct resident {
    rt_group group;
    struct resident *next;
    rt_work_item items[];
} resident;

typedef struct {
    const numba_rt_launch *launch;
    rt_turn *turn;
    rt_observer *observer;
    rt_host_watch *watch;
    int64_t sizes[3], counts[3]; /* of a group, and of the groups */
    int64_t group_size, frame_size, local_size;
    bool has_failed; /* some work-item has */
    resident *spare, *at_grid;
} scheduler;

static int64_t local_size_of(const numba_rt_launch *launch, int64_t slot)
{
    bool is_local = launch->types[slot] == NUMBA_RT_ARG_LOCAL;
    return is_local ? rt_round_up((int64_t)launch->values[slot], NUMBA_RT_LOCAL_ALIGNMENT) : 0;
}

static void unravel(int64_t position, const int64_t extents[3], int64_t index[3])
{
    for (int d = 2; d > 0; d--) {
        index[d] = extents[d] > 1 ? position % extents[d] : 0;
        position = extents[d] > 1 ? position / extents[d] : position;
    }
    index[0] = position;
}

/* One block: the group with its work-items, their frames, local memory, lanes and the values. */
static resident *new_resident(const scheduler *self)
{
    const numba_rt_launch *launch = self->launch;
    int64_t size = self->group_size, own_values = self->local_size ? launch->count : 0;
    int64_t frames = rt_round_up((int64_t)sizeof(resident) + size * (int64_t)sizeof(rt_work_item),
                                 FRAME_ALIGNMENT);
    int64_t local = rt_round_up(frames + size * self->frame_size, FRAME_ALIGNMENT);
    int64_t words = local + self->local_size;
    int64_t total = rt_round_up(words + 8 * (size + own_values), FRAME_ALIGNMENT);
    char *block = aligned_alloc(FRAME_ALIGNMENT, (size_t)total);
    if (!block)
        return NULL;
    resident *made = memset(block, 0, (size_t)total);
    uint64_t *lanes = (uint64_t *)(block + words);
    made->group = (rt_group){.values = own_values ? lanes + size : (uint64_t *)launch->values,
                             .local = block + local,
                             .local_size = self->local_size,
                             .frame_size = self->frame_size};
    for (int64_t i = 0, used = local; i < own_values; used += local_size_of(launch, i++))
        made->group.values[i] =
            launch->types[i] == NUMBA_RT_ARG_LOCAL ? (uintptr_t)(block + used) : launch->values[i];
    for (int64_t rank = 0; rank < size; rank++) {
        int64_t lane = rank % RT_SUB_GROUP_SIZE;
        made->items[rank] =
            (rt_work_item){.sub_group_id = rank / RT_SUB_GROUP_SIZE,
                           .sub_group_local_id = lane,
                           .sub_group_size = rt_min(size - (rank - lane), RT_SUB_GROUP_SIZE),
                           .frame = block + frames + rank * self->frame_size,
                           .lanes = lanes + (rank - lane),
                           .rank = rank,
                           .group = &made->group};
        unravel(rank, self->sizes, made->items[rank].local_id);
    }
    return made;
}

static resident *admit(scheduler *self, int64_t number)
{
    resident *started = self->spare ? self->spare : new_resident(self);
    self->spare = NULL;
    if (!started)
        return NULL;
    int64_t id[3];
    unravel(started->group.number = number, self->counts, id);
    for (rt_work_item *item = started->items; item < started->items + self->group_size; item++) {
        for (int d = 0; d < 3; d++) {
            item->group_id[d] = id[d];
            item->global_id[d] = id[d] * self->sizes[d] + item->local_id[d];
        }
        item->resume = item->has_failed = 0;
        item->state = PAUSED;
    }
    if (self->observer)
        self->observer->start(self->observer, self->launch, &started->group);
    return started;
}

static void end(scheduler *self, resident *ended)
{
    if (self->observer)
        self->observer->end(self->observer, &ended->group);
    free(self->spare);
    self->spare = ended;
}

static bool must_stop(const scheduler *self)
{
    return (self->observer && self->observer->is_done) || rt_host_must_stop(self->watch);
}

/* Lets the lanes go on that stand where `first` does. The kernel notices if they are not all. */
static void release_lanes(scheduler *self, rt_work_item *lanes, const rt_work_item *first)
{
    uint64_t present = 0;
    for (int64_t i = 0; i < lanes->sub_group_size; i++)
        if (lanes[i].state == AT_SUB_GROUP && lanes[i].resume == first->resume) {
            present |= UINT64_C(1) << i;
            lanes->lanes[i] = lanes[i].offer;
        }
    for (int64_t i = 0; i < lanes->sub_group_size; i++)
        if (present >> i & 1) {
            lanes[i].present = present;
            lanes[i].state = PAUSED;
        }
    if (self->observer)
        self->observer->meet(self->observer, lanes->group, lanes->rank, false);
}

/* These two give a bit for each state that a work-item is left in, and FAILED if one has. */
enum { FAILED = 1 << 8, RUNNABLE = 1 << PAUSED | 1 << WAITING };

static unsigned run_sub_group(scheduler *self, rt_work_item *lanes)
{
    for (;;) {
        unsigned states = 0;
        const rt_work_item *meeting = NULL;
        for (rt_work_item *item = lanes; item < lanes + lanes->sub_group_size; item++) {
            if (1 << item->state & RUNNABLE && !must_stop(self))
                item->state = self->turn(item->group->values, &self->launch->space, item);
            states |= 1u << item->state | (item->has_failed ? FAILED : 0);
            meeting = !meeting && item->state == AT_SUB_GROUP ? item : meeting;
        }
        if (!meeting || states & (RUNNABLE | FAILED))
            return states;
        release_lanes(self, lanes, meeting);
    }
}

static void release_all(scheduler *self, resident *running, int32_t state)
{
    for (int64_t rank = 0; rank < self->group_size; rank++)
        if (running->items[rank].state == state)
            running->items[rank].state = PAUSED;
}

static unsigned run_group(scheduler *self, resident *running)
{
    for (;;) {
        unsigned states = 0;
        for (int64_t first = 0; first < self->group_size; first += RT_SUB_GROUP_SIZE)
            states |= run_sub_group(self, running->items + first);
        if (states & 1 << AT_WARP && !(states & FAILED)) {
            for (int64_t first = 0; first < self->group_size; first += RT_WARP_SIZE)
                rt_release_warp(running->items + first,
                                rt_min(self->group_size - first, RT_WARP_SIZE), self->observer);
            if (!(states & RUNNABLE))
                continue;
        }
        if (!(states & 1 << AT_BARRIER) || states & (RUNNABLE | FAILED | 1 << AT_GRID))
            return states;
        release_all(self, running, AT_BARRIER);
        if (self->observer)
            self->observer->meet(self->observer, &running->group, 0, true);
    }
}

/* Ends the group, or adds it to a list. After an exception, what it waits for may never come. */
static bool take_turn(scheduler *self, resident *running, resident **paused)
{
    unsigned states = run_group(self, running);
    self->has_failed |= !!(states & FAILED);
    if (!(states & (self->has_failed ? 1 << PAUSED : RUNNABLE | 1 << AT_GRID)) || must_stop(self)) {
        end(self, running);
        return false;
    }
    if (self->observer)
        self->observer->pause(self->observer, &running->group);
    resident **list = states & RUNNABLE ? paused : &self->at_grid;
    running->next = *list;
    *list = running;
    return true;
}

/* Gives the groups that have stood at the grid's barrier. After an exception they stay there. */
static resident *release_grid(scheduler *self)
{
    resident *released = self->has_failed ? NULL : self->at_grid;
    if (!released)
        return NULL;
    self->at_grid = NULL;
    for (resident *each = released; each; each = each->next)
        release_all(self, each, AT_GRID);
    if (self->observer)
        self->observer->meet_grid(self->observer);
    return released;
}

static void end_all(scheduler *self, resident *list)
{
    for (resident *following; list; list = following) {
        following = list->next;
        end(self, list);
    }
}

bool rt_run_in_turns(const numba_rt_launch *launch, rt_turn *turn, int64_t frame_size,
                     rt_observer *observer, rt_host_watch *watch)
{
    scheduler self = {launch, turn, observer, watch, .group_size = 1, .frame_size = frame_size};
    int64_t groups = 1;
    for (int d = 0; d < 3; d++) {
        self.group_size *= self.sizes[d] = rt_max(launch->space.local[d], 1);
        groups *= self.counts[d] = launch->space.global[d] / self.sizes[d];
    }
    for (int64_t i = 0; i < launch->count; i++)
        self.local_size += local_size_of(launch, i);

    /* Each round reverses the list, so a chain of waits unwinds at once in either direction. */
    resident *paused = NULL;
    bool has_memory = true;
    for (int64_t next = 0; has_memory && (paused || next < groups) && !must_stop(&self);) {
        int64_t count = 0;
        resident *round = paused;
        paused = NULL;
        for (resident *following; round; round = following) {
            following = round->next;
            count += take_turn(&self, round, &paused);
        }
        /* Even groups that end count, or a few that wait would never get their next turn. */
        for (int64_t more = count / GROWTH + 1; more && has_memory && next < groups; more--) {
            resident *started = admit(&self, next++);
            if ((has_memory = started))
                take_turn(&self, started, &paused);
        }
        if (!paused && next == groups)
            paused = release_grid(&self);
    }
    end_all(&self, paused);
    end_all(&self, self.at_grid);
    free(self.spare);
    if (observer)
        observer->is_out_of_memory = !has_memory;
    return has_memory;
}
