/* Vector clocks with millions of entries, which share all that they have in common. */
#ifndef RT_CORE_CLOCKS_H
#define RT_CORE_CLOCKS_H

#include "core/objects.h"

/* A time for each key. NULL is the clock in which all are zero. Each pointer to one is a
 * reference, and no change through it shows through another. */
typedef struct rt_clock rt_clock;

/* What the clocks of one launch have in common. */
typedef struct {
    int height;
    bool is_out_of_memory; /* if so, some change has been left out */
} rt_clocks;

/* For the keys below `key_count`. */
rt_clocks rt_clocks_for(uint64_t key_count);
uint64_t rt_clock_time(const rt_clocks *all, const rt_clock *clock, uint64_t key);
/* These two leave each of a clock's times at least as late as the one that is given. */
void rt_clock_advance(rt_clocks *all, rt_clock **clock, uint64_t key, uint64_t time);
void rt_clock_join(rt_clocks *all, rt_clock **clock, rt_clock *other);
/* Drops a reference, and leaves NULL in its place. */
void rt_clock_clear(const rt_clocks *all, rt_clock **clock);

#endif
