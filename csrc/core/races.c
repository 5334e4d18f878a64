/* Each granule of memory remembers the accesses that a later one could still race with.
 *
 * An access is forgotten once another stands for it: one of its kind that it happens before, or, if
 * only barriers order the kernel, two that lie so far apart that nothing follows both unless it
 * follows this one too. So whether a race is found does not depend on which side of it ran first.
 */
#include "core/races.h"

#include "core/ordering.h"

/* The bits of a site: see numba_rt/ir/passes/observing.py. */
enum {
    SCOPE_MASK = 3,
    READS = 1 << 2,
    WRITES = 1 << 3,
    ATOMIC = 1 << 4,
    ACQUIRES = 1 << 5,
    RELEASES = 1 << 6,
    BY_GROUP = 1 << 7,
    FROM_MEMORY = 1 << 8, /* a write's value is the address of its bytes */
    FILLS = 1 << 9,       /* a write's value is each of its bytes */
    MAY_HAVE_GAPS = 1 << 10,
    KIND_MASK = 7 << 11, /* of an update that the compiler has made atomic; two kinds race */
    FLAG_BITS = 14,
};

enum { RECENT_SITES = 4 };

typedef struct {
    rt_actor actor;
    uint64_t time;
    uint32_t site; /* zero while it is free */
    uint32_t next; /* zero ends a list */
} record;

/* VALUE has the plain writes of the value that is there now, and OLD_VALUE those of the last. */
enum { VALUE, OLD_VALUE, PLAIN_READS, ATOMIC_READS, ATOMIC_WRITES, LISTS };

typedef struct {
    uint32_t lists[LISTS];
    uint16_t kind; /* that of its last update which had one */
    bool has_rival_atomics;
} cell;

/* A work-item's last record at a site. It spares a loop that waits a new one in each round. */
typedef struct {
    const cell *cell;
    uint32_t record;
} recent;

typedef struct group_state {
    rt_group_order order;
    cell *local;
    bool *is_set; /* for each byte of each work-item's frame */
    recent *recent;
    struct group_state *next_spare;
} group_state;

typedef struct {
    rt_observer observer;
    rt_ordering ordering;
    const numba_rt_launch *launch;
    record *records;
    uint32_t record_count, record_capacity, free_records;
    group_state *spares;
    rt_finding finding;
    rt_race_plan plan;
    cell *shadows[NUMBA_RT_MAX_ARGS];
} checker;

/* One access, on its way through the granules that it covers. */
typedef struct {
    checker *checker;
    group_state *group;
    rt_work_item *item;
    rt_actor actor;
    uint32_t site;
    rt_scope widest; /* the distance between any two who can reach this memory */
} visit;

static void run_out_of_memory(checker *self)
{
    if (!self->observer.is_done)
        self->finding.kind = RT_NO_MEMORY;
    self->observer.is_done = true;
}

/* Lists of records */

static uint32_t new_record(checker *self)
{
    uint32_t index = self->free_records;
    if (index) {
        self->free_records = self->records[index].next;
        return index;
    }
    if (self->record_count >= self->record_capacity) {
        size_t capacity = 1024 + (size_t)self->record_capacity * 3 / 2;
        record *larger =
            capacity <= UINT32_MAX ? realloc(self->records, capacity * sizeof *larger) : NULL;
        if (!larger) {
            run_out_of_memory(self);
            return 0;
        }
        self->records = larger;
        self->record_capacity = (uint32_t)capacity;
    }
    return self->record_count++;
}

static void forget_first(checker *self, uint32_t *list)
{
    uint32_t index = *list;
    *list = self->records[index].next;
    self->records[index] = (record){.next = self->free_records};
    self->free_records = index;
}

static void forget_all(checker *self, uint32_t *list)
{
    while (*list)
        forget_first(self, list);
}

static bool precedes(const record *earlier, const visit *self)
{
    return rt_happens_before(&self->checker->ordering, earlier->actor, earlier->time,
                             &self->group->order, self->actor);
}

static rt_scope scope_of(uint32_t site) { return site & SCOPE_MASK; }

static bool are_alike(uint32_t site, uint32_t other)
{
    return !((site ^ other) & (SCOPE_MASK | KIND_MASK));
}

static bool kinds_differ(uint32_t site, uint32_t other)
{
    return site & KIND_MASK && other & KIND_MASK && (site ^ other) & KIND_MASK;
}

/* Where only barriers order: says whether this access must be added to the list. */
static bool thin_out(const visit *self, uint32_t *list)
{
    record *kept[2];
    int count = 0;
    while (*list) {
        record *each = &self->checker->records[*list];
        bool is_alike = are_alike(each->site, self->site);
        if (is_alike && precedes(each, self)) {
            forget_first(self->checker, list);
            continue;
        }
        if (is_alike)
            kept[count++] = each;
        list = &each->next;
    }
    if (count < 2)
        return true;
    if (rt_distance(self->actor, kept[1]->actor) > rt_distance(kept[0]->actor, kept[1]->actor))
        *kept[0] = (record){self->actor, self->checker->ordering.now, self->site, kept[0]->next};
    return false;
}

/* Where atomics order too, any two accesses may have different successors. */
static bool drop_predecessors(const visit *self, uint32_t *list, const recent *last, const cell *at)
{
    record *records = self->checker->records;
    if (last && last->cell == at && records[last->record].actor == self->actor &&
        records[last->record].site == self->site) {
        records[last->record].time = self->checker->ordering.now;
        return false;
    }
    while (*list && are_alike(records[*list].site, self->site) && precedes(&records[*list], self))
        forget_first(self->checker, list);
    return true;
}

static void remember(const visit *self, cell *at, int which)
{
    uint32_t *list = &at->lists[which], index;
    recent *last = NULL;
    if (self->group->recent && which != VALUE)
        last = &self->group->recent[self->item->rank * RECENT_SITES +
                                    (self->site >> FLAG_BITS) % RECENT_SITES];
    bool is_needed =
        self->group->recent ? drop_predecessors(self, list, last, at) : thin_out(self, list);
    if (!is_needed || !(index = new_record(self->checker)))
        return;
    self->checker->records[index] =
        (record){self->actor, self->checker->ordering.now, self->site, *list};
    *list = index;
    if (last)
        *last = (recent){at, index};
}

/* Conflicts */

static const record *unordered(const visit *self, uint32_t list)
{
    for (const record *each; list; list = each->next) {
        each = &self->checker->records[list];
        rt_scope distance = rt_distance(each->actor, self->actor);
        bool are_atomic = each->site & self->site & ATOMIC && distance <= scope_of(each->site) &&
                          distance <= scope_of(self->site) && !kinds_differ(each->site, self->site);
        if (!are_atomic && !precedes(each, self))
            return each;
    }
    return NULL;
}

static const record *conflict(const visit *self, const cell *at, bool changes_value)
{
    bool writes = self->site & WRITES, is_atomic = self->site & ATOMIC;
    bool minds_atomics = !is_atomic || at->has_rival_atomics;
    bool is_same_write = writes && !is_atomic && !changes_value;
    const record *found = unordered(self, at->lists[is_same_write ? OLD_VALUE : VALUE]);
    if (!found && minds_atomics)
        found = unordered(self, at->lists[ATOMIC_WRITES]);
    if (!found && writes)
        found = unordered(self, at->lists[PLAIN_READS]);
    if (!found && writes && minds_atomics)
        found = unordered(self, at->lists[ATOMIC_READS]);
    return found;
}

static rt_access described(rt_actor actor, uint32_t site)
{
    int64_t rank = rt_rank_of(actor);
    return (rt_access){site, rt_group_of(actor), rank == RT_WHOLE_GROUP ? -1 : rank};
}

static rt_finding *note(const visit *self, int kind, const char *address)
{
    rt_finding *finding = &self->checker->finding;
    *finding = (rt_finding){kind, RT_GLOBAL, .offset = (uintptr_t)address,
                            .later = described(self->actor, self->site)};
    const numba_rt_launch *launch = self->checker->launch;
    for (int64_t i = 0; self->widest == RT_WORK_GROUP && i < launch->count; i++) {
        uint64_t offset = (uintptr_t)address - self->item->group->values[i];
        if (launch->types[i] == NUMBA_RT_ARG_LOCAL && offset < finding->offset) {
            finding->memory = RT_LOCAL;
            finding->slot = i;
            finding->offset = offset;
        }
    }
    return finding;
}

static bool differs(const char *address, int64_t size, int64_t offset, uint32_t site,
                    uint64_t value)
{
    if (site & FROM_MEMORY)
        return memcmp(address, (const char *)(uintptr_t)value + offset, (size_t)size);
    for (int64_t i = 0; i < size; i++)
        if (address[i] != (char)(site & FILLS ? value : value >> 8 * (offset + i)))
            return true;
    return false;
}

static void visit_cells(const visit *self, cell *cells, const rt_region *region, char *address,
                        int64_t size, uint64_t value)
{
    uint32_t site = self->site;
    int which = site & ATOMIC ? (site & WRITES ? ATOMIC_WRITES : ATOMIC_READS)
                              : (site & WRITES ? VALUE : PLAIN_READS);
    int shift = __builtin_ctzll((uint64_t)region->granule);
    int64_t first = address - region->start, end = rt_min(first + size, region->size);
    bool has_set = false, has_unset = false;
    for (int64_t offset = first, next; offset < end; offset = next) {
        cell *at = &cells[offset >> shift];
        next = rt_min((offset | (region->granule - 1)) + 1, end);
        bool changes_value =
            which == VALUE && at->lists[VALUE] &&
            differs(region->start + offset, next - offset, offset - first, site, value);
        at->has_rival_atomics |=
            site & ATOMIC && (scope_of(site) < self->widest || kinds_differ(site, at->kind));
        if (site & KIND_MASK)
            at->kind = site & KIND_MASK;
        const record *other = conflict(self, at, changes_value);
        if (other) {
            note(self, RT_RACE, region->start + offset)->earlier =
                described(other->actor, other->site);
            self->checker->observer.is_done = true;
            return;
        }
        *(at->lists[VALUE] || at->lists[ATOMIC_WRITES] ? &has_set : &has_unset) = true;
        if (changes_value) {
            forget_all(self->checker, &at->lists[OLD_VALUE]);
            at->lists[OLD_VALUE] = at->lists[VALUE];
            at->lists[VALUE] = 0;
        }
        remember(self, at, which);
    }
    /* The launch goes on, since a write that comes before the next barrier makes this a race. */
    if (site & READS && self->widest == RT_WORK_GROUP && !self->checker->finding.kind &&
        (site & MAY_HAVE_GAPS ? !has_set : has_unset))
        note(self, RT_UNSET, address);
}

/* For a read, `value` is the address of its private array, or zero. */
static void visit_frame(const visit *self, char *address, int64_t size, uint64_t value)
{
    int64_t frame_size = self->item->group->frame_size, offset = address - self->item->frame;
    bool *is_set = self->group->is_set + self->item->rank * frame_size + offset;
    size_t count = (size_t)rt_min(size, frame_size - offset);
    if (self->site & WRITES) {
        memset(is_set, true, count);
    } else if (value && !self->checker->finding.kind &&
               (self->site & MAY_HAVE_GAPS ? !memchr(is_set, true, count)
                                           : !!memchr(is_set, false, count))) {
        rt_finding *finding = note(self, RT_UNSET, address);
        finding->memory = RT_PRIVATE;
        finding->offset = (uintptr_t)address - value;
    }
}

static bool holds(const char *start, int64_t size, const char *address)
{
    return (uintptr_t)address - (uintptr_t)start < (uint64_t)size;
}

static void observe_access(rt_observer *observer, rt_work_item *item, uint32_t site, char *address,
                           int64_t size, uint64_t value)
{
    checker *self = (checker *)observer;
    if (observer->is_done || item->has_failed || (address && size <= 0))
        return;
    rt_group *group = item->group;
    group_state *state = group->observed;
    bool is_local = holds(group->local, group->local_size, address);
    const visit access = {
        self, state,
        item, rt_actor_of(group->number, site & BY_GROUP ? RT_WHOLE_GROUP : item->rank),
        site, is_local ? RT_WORK_GROUP : RT_DEVICE};
    const rt_synchronisation operation = {address,         rt_min(scope_of(site), access.widest),
                                          site & READS,    site & WRITES,
                                          site & ACQUIRES, site & RELEASES};
    bool synchronises = site & ATOMIC && self->ordering.scopes;
    if (synchronises)
        rt_order_acquire(&self->ordering, &state->order, item->rank, &operation);

    if (is_local) {
        const rt_region local = {group->local, group->local_size, self->plan.local_granule};
        visit_cells(&access, state->local, &local, address, size, value);
    } else if (holds(item->frame, group->frame_size, address)) {
        visit_frame(&access, address, size, value);
    } else {
        for (int64_t i = 0; i < self->plan.region_count; i++)
            if (holds(self->plan.regions[i].start, self->plan.regions[i].size, address))
                visit_cells(&access, self->shadows[i], &self->plan.regions[i], address, size,
                            value);
    }

    if (synchronises)
        rt_order_release(&self->ordering, &state->order, item->rank, &operation);
    if (self->ordering.clocks.is_out_of_memory)
        run_out_of_memory(self);
}

/* Groups */

static size_t cell_count(int64_t size, int64_t granule) { return (size_t)(size / granule + 1); }

static void free_group(checker *self, group_state *state)
{
    rt_group_order_close(&self->ordering, &state->order);
    free(state->local);
    free(state->is_set);
    free(state->recent);
    free(state);
}

static group_state *new_group(checker *self, const rt_group *group)
{
    group_state *state = calloc(1, sizeof *state);
    if (!state)
        return NULL;
    size_t items = (size_t)self->plan.group_size;
    if (rt_group_order_open(&self->ordering, &state->order) &&
        (state->local =
             calloc(cell_count(group->local_size, self->plan.local_granule), sizeof(cell))) &&
        (state->is_set = malloc(items * (size_t)group->frame_size + 1)) &&
        (!self->ordering.scopes || (state->recent = calloc(items * RECENT_SITES, sizeof(recent)))))
        return state;
    free_group(self, state);
    return NULL;
}

static void start_group(rt_observer *observer, const numba_rt_launch *launch, rt_group *group)
{
    checker *self = (checker *)observer;
    group_state *state = group->observed = self->spares ? self->spares : new_group(self, group);
    self->launch = launch;
    if (!state) {
        run_out_of_memory(self);
        return;
    }
    self->spares = state->next_spare;
    rt_group_order_start(&self->ordering, &state->order, group->number);
    memset(state->is_set, false, (size_t)(self->plan.group_size * group->frame_size));
}

static void stop_if_read_unset(rt_observer *observer, rt_group *group)
{
    const rt_finding *finding = &((checker *)observer)->finding;
    if (finding->kind && finding->later.group == group->number)
        observer->is_done = true;
}

static void meet(rt_observer *observer, rt_group *group, int64_t first, bool is_whole_group)
{
    checker *self = (checker *)observer;
    if (is_whole_group)
        stop_if_read_unset(observer, group);
    rt_order_meet(&self->ordering, &((group_state *)group->observed)->order, first, is_whole_group);
}

static void meet_lanes(rt_observer *observer, rt_group *group, int64_t first, uint32_t lanes)
{
    checker *self = (checker *)observer;
    if (self->ordering.scopes)
        rt_order_meet_lanes(&self->ordering, &((group_state *)group->observed)->order, first,
                            lanes);
    if (self->ordering.clocks.is_out_of_memory)
        run_out_of_memory(self);
}

static void meet_grid(rt_observer *observer)
{
    rt_ordering *ordering = &((checker *)observer)->ordering;
    ordering->grid_met = ++ordering->now;
}

static void end_group(rt_observer *observer, rt_group *group)
{
    checker *self = (checker *)observer;
    group_state *state = group->observed;
    if (!state)
        return;
    stop_if_read_unset(observer, group);
    for (size_t i = cell_count(group->local_size, self->plan.local_granule); i--;) {
        for (int which = 0; which < LISTS; which++)
            forget_all(self, &state->local[i].lists[which]);
        state->local[i] = (cell){0};
    }
    state->next_spare = self->spares;
    self->spares = state;
}

rt_observer *rt_races_open(const rt_race_plan *plan)
{
    checker *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->observer = (rt_observer){.access = observe_access,
                                   .start = start_group,
                                   .meet = meet,
                                   .meet_lanes = meet_lanes,
                                   .meet_grid = meet_grid,
                                   .pause = stop_if_read_unset,
                                   .end = end_group};
    self->plan = *plan;
    self->record_count = 1;
    rt_ordering_open(&self->ordering, plan->groups, plan->group_size, plan->scopes);
    for (int64_t i = 0; i < plan->region_count; i++) {
        const rt_region *region = &plan->regions[i];
        /* Pages that no access falls into stay unmapped. */
        if (!(self->shadows[i] = calloc(cell_count(region->size, region->granule), sizeof(cell)))) {
            rt_races_close(&self->observer);
            return NULL;
        }
    }
    return &self->observer;
}

rt_finding rt_races_close(rt_observer *observer)
{
    checker *self = (checker *)observer;
    rt_finding finding = self->finding;
    if (observer->is_out_of_memory && !finding.kind)
        finding.kind = RT_NO_MEMORY;
    for (group_state *state; (state = self->spares); free_group(self, state))
        self->spares = state->next_spare;
    for (int64_t i = 0; i < self->plan.region_count; i++)
        free(self->shadows[i]);
    rt_ordering_close(&self->ordering);
    free(self->records);
    free(self);
    return finding;
}
