/* Which accesses of a launch happen before which, by barriers, fences and atomics. */
#ifndef RT_CORE_ORDERING_H
#define RT_CORE_ORDERING_H

#include "core/clocks.h"
#include "core/observer.h"

/* Each is also the distance between two work-items that no narrower one holds together. */
typedef enum { RT_WORK_ITEM, RT_SUB_GROUP, RT_WORK_GROUP, RT_DEVICE, RT_SCOPES } rt_scope;

/* Who makes an access: a group's number, and below it a work-item's rank or RT_WHOLE_GROUP. */
typedef uint64_t rt_actor;
enum { RT_RANK_BITS = 14, RT_WHOLE_GROUP = (1 << RT_RANK_BITS) - 1 };

/* A work-item's clocks. Each has a time for every work-item, sub-group and group, and stands for
 * what those did before it. */
typedef struct {
    rt_clock *known;              /* what happens before its next access */
    rt_clock *fenced[RT_SCOPES];  /* what its atomic writes will publish, after a release fence */
    rt_clock *offered[RT_SCOPES]; /* what an acquire fence would make known, after atomic reads */
} rt_item_clocks;

typedef struct {
    int64_t number;
    uint64_t met; /* the time of its last barrier */
    uint64_t *sub_groups_met;
    rt_item_clocks *items; /* NULL if nothing in the kernel acquires, or syncs a warp */
} rt_group_order;

typedef struct {
    uint64_t now;
    uint64_t grid_met; /* the time of the last barrier across all groups */
    int64_t group_size, sub_group_count;
    unsigned scopes; /* a bit for each at which work-items may synchronise through memory */
    rt_clocks clocks;
    struct rt_published *published; /* a hash table */
    size_t capacity, count;
} rt_ordering;

static inline rt_actor rt_actor_of(int64_t group, int64_t rank)
{
    return (uint64_t)group << RT_RANK_BITS | (uint64_t)rank;
}

static inline int64_t rt_group_of(rt_actor actor) { return (int64_t)(actor >> RT_RANK_BITS); }

static inline int64_t rt_rank_of(rt_actor actor) { return actor & RT_WHOLE_GROUP; }

static inline rt_scope rt_distance(rt_actor a, rt_actor b)
{
    uint64_t difference = a ^ b;
    return (difference != 0) + (difference >= RT_SUB_GROUP_SIZE) + (difference > RT_WHOLE_GROUP);
}

void rt_ordering_open(rt_ordering *self, int64_t groups, int64_t group_size, unsigned scopes);
void rt_ordering_close(rt_ordering *self);
/* False if there is no memory. A group that has been opened may start again and again. */
bool rt_group_order_open(const rt_ordering *self, rt_group_order *group);
void rt_group_order_start(rt_ordering *self, rt_group_order *group, int64_t number);
void rt_group_order_close(rt_ordering *self, rt_group_order *group);

/* A barrier of the group, or of the sub-group that starts with `first`. */
void rt_order_meet(rt_ordering *self, rt_group_order *group, int64_t first, bool is_whole_group);
/* A barrier of some lanes of the warp that starts with `first`. It needs the work-items' clocks. */
void rt_order_meet_lanes(rt_ordering *self, rt_group_order *group, int64_t first, uint32_t lanes);

/* An atomic access, or with no address a fence. */
typedef struct {
    const char *address;
    rt_scope scope;
    bool reads, writes, acquires, releases;
} rt_synchronisation;

/* The halves that come before the access itself, and after it. */
void rt_order_acquire(rt_ordering *self, rt_group_order *group, int64_t rank,
                      const rt_synchronisation *operation);
void rt_order_release(rt_ordering *self, rt_group_order *group, int64_t rank,
                      const rt_synchronisation *operation);

bool rt_is_known(const rt_ordering *self, const rt_clock *known, rt_actor actor, uint64_t time);

/* Whether what `actor` did at `time` happens before what `later`, of `group`, does now. */
static inline bool rt_happens_before(const rt_ordering *self, rt_actor actor, uint64_t time,
                                     const rt_group_order *group, rt_actor later)
{
    rt_scope distance = rt_distance(actor, later);
    int64_t rank = rt_rank_of(later);
    if (distance == RT_WORK_ITEM || time < self->grid_met ||
        (distance < RT_DEVICE && time < group->met) ||
        (distance == RT_SUB_GROUP && time < group->sub_groups_met[rank / RT_SUB_GROUP_SIZE]))
        return true;
    /* A group copies just after a barrier, when all of its work-items know the same. */
    return group->items &&
           rt_is_known(self, group->items[rank == RT_WHOLE_GROUP ? 0 : rank].known, actor, time);
}

#endif
