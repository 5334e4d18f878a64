/* The runtime's objects: what numba_rt_backend.h shows of them, and the members behind that. */
#ifndef RT_CORE_OBJECTS_H
#define RT_CORE_OBJECTS_H

#include "core/common.h"

typedef struct numba_rt_fault rt_fault;
typedef struct rt_notice rt_notice;
typedef struct rt_span rt_span;
typedef struct rt_step rt_step;

enum { RT_LABEL_SIZE = 96 };

// clang-format off
#define RT_PRIVATE_DEVICE \
    rt_object *driver;                     /* the Python half of its back end */ \
    rt_object *event_class; \
    struct rt_memory_pool *pool; \
    numba_rt_queue *_Atomic default_queue; /* once compiled code has asked for it */

#define RT_PRIVATE_QUEUE \
    atomic_bool closed;        /* to launches and allocations */ \
    atomic_long references; \
    char label[RT_LABEL_SIZE]; /* for errors; empty unless it is a virtual device */ \
    numba_rt_queue *next;      /* in the list of all queues */ \
    rt_object *details;        /* its numba_rt.runtime.queue._Details */ \
    \
    /* Another library may submit to the native queue too. */ \
    atomic_bool unsettled;     /* it may have done so since we last waited */ \
    atomic_bool shared;        /* it has arrays here, and wants to be told of our commands */ \
    atomic_bool unpublished;   /* there are some of which it has not been told */ \
    atomic_int consumers;      /* its own queues, on which it uses memory of this one */ \
    \
    /* Never wait for this lock with the GIL held: its holder may run a kernel. */ \
    pthread_mutex_t lock; \
    numba_rt_event *oldest, *newest; /* the commands not yet retired */ \
    atomic_long pending; \
    atomic_int waits_given_up; /* by Ctrl-C, since a command was last retired */ \
    rt_notice *_Atomic notices; /* of dropped commands */ \
    rt_fault *_Atomic fault;   /* the first that nobody has been told of */

#define RT_PRIVATE_EVENT \
    atomic_long references; \
    atomic_bool finished; \
    bool captured;             /* it stands for a captured command, and never happens */ \
    bool brief;                /* it will be over too soon for Ctrl-C to matter */ \
    bool watched;              /* as its command, until Ctrl-C comes */ \
    atomic_long dropped_by;    /* see core/dropped.h; set before `finished` */ \
    long submitter;            /* the thread to tell of that, unless it is awaited */ \
    rt_span *_Atomic span;     /* if a profile wants it, until it is logged */ \
    rt_fault *fault; \
    numba_rt_program *program; /* whose code it runs, unless its submitter holds that */ \
    numba_rt_event *next; \
    size_t memory_count, dependency_count; \
    void *held[];              /* meminfos, then events; dropped when the command is retired */

#define RT_PRIVATE_KERNEL \
    int64_t hash; \
    const void *table;         /* of its large captured arrays, once a launch has needed it */ \
    numba_rt_program *program; /* NULL for one that was built from its binary */ \
    struct rt_history *history; /* likewise */ \
    numba_rt_kernel *next;
// clang-format on

#define NUMBA_RT_PRIVATE(object) RT_PRIVATE_##object
#include "numba_rt_backend.h"

struct numba_rt_program {
    rt_object *owner; /* its Program in Python */
    char *name;
    char **array_names;        /* up to a NULL */
    int64_t fault_buffer_size; /* zero if it takes none */
    bool uses_scratch;
    bool is_reversed;           /* it takes a launch's dimensions from Python in reverse order */
    rt_object *declared_locals; /* NULL, or a tuple of LocalAccessors that its owner holds */
    atomic_bool may_race;       /* until a launch of several work-items has shown no certain race */
    struct rt_built *_Atomic built;
    atomic_long uses; /* by commands, faults and spans, which may outlast Python's references */
    rt_step *steps;   /* its precondition */
    int64_t step_count;
    int64_t resizing_count;             /* of the further steps that give a launch another size */
    numba_rt_program *_Atomic fallback; /* for launches that fail that; its owner holds it */
    bool knows_writes, writes[NUMBA_RT_MAX_ARGS]; /* for each array; guarded by the GIL */
};

/* Both take NULL. */
static inline numba_rt_program *rt_program_retain(numba_rt_program *program)
{
    if (program)
        program->uses++;
    return program;
}

static inline void rt_program_release(numba_rt_program *program)
{
    if (program)
        program->uses--;
}

/* Room for an array of any rank. */
typedef union {
    numba_rt_arraystruct array;
    char room[sizeof(numba_rt_arraystruct) + 2 * NUMBA_RT_MAX_RANK * sizeof(int64_t)];
} rt_any_arraystruct;

static inline bool rt_is_one_byte_repeated(const numba_rt_fill *fill)
{
    return memcmp(fill->item, fill->item + 1, fill->itemsize - 1) == 0;
}

#endif
