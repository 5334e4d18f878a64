/* Barriers order by their times alone. Atomics and fences hand clocks from work-item to work-item.
 *
 * A release and an acquire synchronise if the scopes of both hold both work-items. So a release is
 * published once for each scope up to its own, under the sub-group, group or device of that scope.
 */
#include "core/ordering.h"

enum { FIRST_CAPACITY = 64 };

/* What the releases on one element have published to one sub-group, group or device. */
typedef struct rt_published {
    const char *address;
    uint64_t audience;
    uint64_t time; /* of the last release; for STORES, of the last store */
    rt_clock *clock;
} published;

/* An audience that stands for the element's atomic stores, which undo the earlier releases. */
static const uint64_t STORES = UINT64_MAX;

/* In clocks: the key of the work-item, the sub-group or the group. The device's is zero. */
static uint64_t key_of(const rt_ordering *self, int64_t group, int64_t rank, rt_scope scope)
{
    int64_t first = 1 + group * (1 + self->sub_group_count + self->group_size);
    int64_t keys[RT_SCOPES] = {[RT_WORK_ITEM] = first + 1 + self->sub_group_count + rank,
                               [RT_SUB_GROUP] = first + 1 + rank / RT_SUB_GROUP_SIZE,
                               [RT_WORK_GROUP] = first};
    return (uint64_t)keys[scope];
}

bool rt_is_known(const rt_ordering *self, const rt_clock *known, rt_actor actor, uint64_t time)
{
    int64_t rank = rt_rank_of(actor);
    for (rt_scope scope = rank == RT_WHOLE_GROUP ? RT_WORK_GROUP : RT_WORK_ITEM;
         known && scope < RT_DEVICE; scope++)
        if (time <
            rt_clock_time(&self->clocks, known, key_of(self, rt_group_of(actor), rank, scope)))
            return true;
    return false;
}

void rt_ordering_open(rt_ordering *self, int64_t groups, int64_t group_size, unsigned scopes)
{
    *self = (rt_ordering){.now = 1,
                          .group_size = group_size,
                          .sub_group_count = rt_divide_up(group_size, RT_SUB_GROUP_SIZE),
                          .scopes = scopes};
    self->clocks = rt_clocks_for(key_of(self, groups, 0, RT_WORK_GROUP));
}

void rt_ordering_close(rt_ordering *self)
{
    for (size_t i = 0; i < self->capacity; i++)
        rt_clock_clear(&self->clocks, &self->published[i].clock);
    free(self->published);
}

/* Groups */

bool rt_group_order_open(const rt_ordering *self, rt_group_order *group)
{
    *group = (rt_group_order){
        .sub_groups_met = calloc((size_t)self->sub_group_count, sizeof(uint64_t)),
        .items = self->scopes ? calloc((size_t)self->group_size, sizeof(rt_item_clocks)) : NULL};
    return group->sub_groups_met && (group->items || !self->scopes);
}

static void clear_item(rt_ordering *self, rt_item_clocks *item)
{
    rt_clock_clear(&self->clocks, &item->known);
    for (rt_scope scope = 0; scope < RT_SCOPES; scope++) {
        rt_clock_clear(&self->clocks, &item->fenced[scope]);
        rt_clock_clear(&self->clocks, &item->offered[scope]);
    }
}

void rt_group_order_start(rt_ordering *self, rt_group_order *group, int64_t number)
{
    group->number = number;
    group->met = 0;
    memset(group->sub_groups_met, 0, (size_t)self->sub_group_count * sizeof(uint64_t));
    for (int64_t i = 0; group->items && i < self->group_size; i++)
        clear_item(self, &group->items[i]);
}

void rt_group_order_close(rt_ordering *self, rt_group_order *group)
{
    for (int64_t i = 0; group->items && i < self->group_size; i++)
        clear_item(self, &group->items[i]);
    free(group->items);
    free(group->sub_groups_met);
}

static void join_items(rt_ordering *self, rt_item_clocks *item, const rt_item_clocks *other)
{
    rt_clock_join(&self->clocks, &item->known, other->known);
    for (rt_scope scope = RT_SUB_GROUP; scope < RT_SCOPES; scope++) {
        rt_clock_join(&self->clocks, &item->fenced[scope], other->fenced[scope]);
        rt_clock_join(&self->clocks, &item->offered[scope], other->offered[scope]);
    }
}

/* Fences are shared too: all may fence, meet, and then leave it to one to set a flag. */
void rt_order_meet(rt_ordering *self, rt_group_order *group, int64_t first, bool is_whole_group)
{
    *(is_whole_group ? &group->met : &group->sub_groups_met[first / RT_SUB_GROUP_SIZE]) =
        ++self->now;
    if (!group->items)
        return;
    int64_t end = rt_min(is_whole_group ? INT64_MAX : first + RT_SUB_GROUP_SIZE, self->group_size);
    for (int64_t i = first + 1; i < end; i++) {
        join_items(self, &group->items[first], &group->items[i]);
        clear_item(self, &group->items[i]);
    }
    for (int64_t i = first + 1; i < end; i++)
        join_items(self, &group->items[i], &group->items[first]);
}

/* Atomics and fences */

/* Its entry, or the empty one where that would go. */
static published *place_of(const rt_ordering *self, const char *address, uint64_t audience)
{
    uint64_t hash = ((uintptr_t)address + audience * 0x9E3779B97F4A7C15) * 0xD6E8FEB86659FD93;
    for (hash ^= hash >> 32;; hash++) {
        published *entry = &self->published[hash & (self->capacity - 1)];
        if (!entry->address || (entry->address == address && entry->audience == audience))
            return entry;
    }
}

static bool grow(rt_ordering *self)
{
    published *old = self->published;
    size_t old_capacity = self->capacity, capacity = old ? 2 * old_capacity : FIRST_CAPACITY;
    published *larger = calloc(capacity, sizeof *larger);
    if (!larger)
        return false;
    self->published = larger;
    self->capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].address)
            *place_of(self, old[i].address, old[i].audience) = old[i];
    free(old);
    return true;
}

static published *entry_for(rt_ordering *self, const char *address, uint64_t audience)
{
    if (2 * self->count >= self->capacity && !grow(self)) {
        self->clocks.is_out_of_memory = true;
        return NULL;
    }
    published *entry = place_of(self, address, audience);
    if (!entry->address) {
        *entry = (published){address, audience, 0, NULL};
        self->count++;
    }
    return entry;
}

static bool is_current(const rt_ordering *self, const published *entry)
{
    return entry->address && entry->time >= place_of(self, entry->address, STORES)->time;
}

static bool is_within(const rt_ordering *self, rt_scope scope, const rt_synchronisation *operation)
{
    return scope <= operation->scope && self->scopes >> scope & 1;
}

void rt_order_acquire(rt_ordering *self, rt_group_order *group, int64_t rank,
                      const rt_synchronisation *operation)
{
    rt_item_clocks *item = &group->items[rank];
    for (rt_scope scope = RT_SUB_GROUP; self->count && scope < RT_SCOPES; scope++) {
        if (!is_within(self, scope, operation))
            continue;
        if (!operation->address && operation->acquires) {
            rt_clock_join(&self->clocks, &item->known, item->offered[scope]);
        } else if (operation->reads) {
            const published *entry =
                place_of(self, operation->address, key_of(self, group->number, rank, scope));
            if (is_current(self, entry))
                rt_clock_join(&self->clocks,
                              operation->acquires ? &item->known : &item->offered[scope],
                              entry->clock);
        }
    }
}

/* Makes a work-item's clock stand for all that happens before its next access. */
static void catch_up(rt_ordering *self, rt_group_order *group, int64_t rank)
{
    uint64_t times[RT_DEVICE] = {[RT_WORK_ITEM] = self->now,
                                 [RT_SUB_GROUP] = group->sub_groups_met[rank / RT_SUB_GROUP_SIZE],
                                 [RT_WORK_GROUP] = group->met};
    for (rt_scope scope = RT_WORK_ITEM; scope < RT_DEVICE; scope++)
        rt_clock_advance(&self->clocks, &group->items[rank].known,
                         key_of(self, group->number, rank, scope), times[scope]);
}

void rt_order_meet_lanes(rt_ordering *self, rt_group_order *group, int64_t first, uint32_t lanes)
{
    rt_item_clocks all = {0};
    self->now++;
    for (uint32_t rest = lanes; rest; rest &= rest - 1) {
        int64_t rank = first + __builtin_ctz(rest);
        join_items(self, &all, &group->items[rank]);
        clear_item(self, &group->items[rank]);
        rt_clock_advance(&self->clocks, &all.known, key_of(self, group->number, rank, RT_WORK_ITEM),
                         self->now);
    }
    for (uint32_t rest = lanes; rest; rest &= rest - 1)
        join_items(self, &group->items[first + __builtin_ctz(rest)], &all);
    clear_item(self, &all);
}

static void publish(rt_ordering *self, const char *address, uint64_t audience, rt_clock *clock)
{
    published *entry = clock ? entry_for(self, address, audience) : NULL;
    if (!entry)
        return;
    if (!is_current(self, entry))
        rt_clock_clear(&self->clocks, &entry->clock);
    rt_clock_join(&self->clocks, &entry->clock, clock);
    entry->time = self->now;
}

void rt_order_release(rt_ordering *self, rt_group_order *group, int64_t rank,
                      const rt_synchronisation *operation)
{
    rt_item_clocks *item = &group->items[rank];
    self->now++;
    if (operation->releases)
        catch_up(self, group, rank);
    published *stores;
    if (operation->writes && !operation->reads &&
        (stores = entry_for(self, operation->address, STORES)))
        stores->time = self->now;
    for (rt_scope scope = RT_SUB_GROUP; scope < RT_SCOPES; scope++) {
        if (!is_within(self, scope, operation))
            continue;
        if (!operation->address && operation->releases)
            rt_clock_join(&self->clocks, &item->fenced[scope], item->known);
        else if (operation->writes)
            publish(self, operation->address, key_of(self, group->number, rank, scope),
                    operation->releases ? item->known : item->fenced[scope]);
    }
}
