/* The observer that finds a launch's first race, or its first read of unset memory. */
#ifndef RT_CORE_RACES_H
#define RT_CORE_RACES_H

#include "core/observer.h"

/* Global memory that the launch may write. No access splits one of its granules. */
typedef struct {
    char *start;
    int64_t size, granule; /* in bytes; the latter is a power of two */
} rt_region;

typedef struct {
    int64_t groups, group_size;
    int64_t local_granule;
    unsigned scopes; /* see rt_ordering */
    int64_t region_count;
    rt_region regions[NUMBA_RT_MAX_ARGS];
} rt_race_plan;

typedef struct {
    uint32_t site;
    int64_t group, rank; /* a rank of -1 is the whole group, in a copy */
} rt_access;

typedef struct {
    enum { RT_NOTHING, RT_RACE, RT_UNSET, RT_NO_MEMORY } kind;
    enum { RT_GLOBAL, RT_LOCAL, RT_PRIVATE } memory;
    int64_t slot;             /* of a local array among the launch's values */
    uint64_t offset;          /* within a local or private array; in global memory, the address */
    rt_access earlier, later; /* a read of unset memory is the later */
} rt_finding;

/* For one launch. NULL if there is no memory. */
rt_observer *rt_races_open(const rt_race_plan *plan);
/* Frees it. */
rt_finding rt_races_close(rt_observer *observer);

#endif
