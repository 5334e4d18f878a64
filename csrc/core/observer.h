/* Work-items that run one at a time, and what watches them. backends/host/turns.c runs them. */
#ifndef RT_CORE_OBSERVER_H
#define RT_CORE_OBSERVER_H

#include "core/objects.h"

enum { RT_SUB_GROUP_SIZE = 16, RT_WARP_SIZE = 32 };

typedef struct rt_observer rt_observer;

/* A work-group that has started. Each work-item of a plain range is a group of its own. */
typedef struct {
    int64_t number;   /* its linear id */
    uint64_t *values; /* the launch's, with the addresses of this group's local arrays */
    char *local;      /* where those lie */
    int64_t local_size;
    int64_t frame_size; /* of one work-item */
    void *observed;     /* the observer's own */
} rt_group;

/* numba_rt/backends/host/turns/work_item.py has the members from `global_id` to `awaited`. */
typedef struct {
    int64_t global_id[3], local_id[3], group_id[3];
    int64_t sub_group_id, sub_group_local_id, sub_group_size;
    char *frame;      /* its private arrays, and the values that it keeps between turns */
    uint64_t offer;   /* its operand of a sub-group's collective */
    uint64_t *lanes;  /* those of all of the sub-group, once it has met */
    uint64_t present; /* a bit for each lane that came to that meeting */
    int64_t has_failed;
    int64_t resume;   /* where it goes on; zero at first */
    uint64_t awaited; /* at a call of its warp: the call's kind, and in the low half its mask */
    int64_t rank;     /* its linear id in the group */
    int32_t state;
    rt_group *group;
} rt_work_item;

struct rt_observer {
    /* Instrumented code calls this: see numba_rt/ir/passes/observing.py. */
    void (*access)(rt_observer *self, rt_work_item *item, uint32_t site, char *address,
                   int64_t size, uint64_t value);
    void (*start)(rt_observer *self, const numba_rt_launch *launch, rt_group *group);
    /* The work-items from `first` on have met: all of the group, or one sub-group. */
    void (*meet)(rt_observer *self, rt_group *group, int64_t first, bool is_whole_group);
    /* These lanes of the warp that starts with `first` have met in `syncwarp`. */
    void (*meet_lanes)(rt_observer *self, rt_group *group, int64_t first, uint32_t lanes);
    void (*meet_grid)(rt_observer *self); /* all groups have met */
    /* Each of its work-items has had a turn, and other groups come next. */
    void (*pause)(rt_observer *self, rt_group *group);
    void (*end)(rt_observer *self, rt_group *group);
    bool is_out_of_memory; /* there was none for the work-items that had to wait */
    bool is_done;          /* it has seen enough, and the launch should stop */
};

#endif
