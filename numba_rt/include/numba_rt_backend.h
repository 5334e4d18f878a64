/* The C half of a back end: queues, memory, copies, fills, building and launching.
 *
 * A back end fills in one numba_rt_backend, which must live as long as the process. It needs
 * neither Python's headers nor a link to numba_rt: `cc -shared -fPIC -I$INCLUDE backend.c` builds
 * it, where INCLUDE is numba_rt.get_include(). Its Python half gives the runtime the table's
 * address in a capsule named NUMBA_RT_BACKEND_CAPSULE, which numba_rt.backend_api.vtable_in makes.
 *
 * The runtime does all that is common to back ends. It checks launches, orders queues against each
 * other, keeps memory alive, pools it, plans copies, caches kernels and reports their exceptions.
 */
#ifndef NUMBA_RT_BACKEND_H
#define NUMBA_RT_BACKEND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "numba_rt.h"

/* It changes with any layout or rule in this file. A table of another version is refused. */
#define NUMBA_RT_BACKEND_VERSION 1

#define NUMBA_RT_BACKEND_CAPSULE "numba_rt.backend"

typedef struct numba_rt_backend numba_rt_backend;

/* The runtime's objects
 *
 * The runtime makes them, and keeps members of its own behind those shown here. So a back end
 * never copies one or takes its size. It writes only the members that are marked as its own. */

#ifndef NUMBA_RT_PRIVATE
#define NUMBA_RT_PRIVATE(object)
#endif

/* What the Python half said of a device when it opened it. */
struct numba_rt_device {
    const numba_rt_backend *backend;
    void *native;
    char *name;
    int64_t compute_units;
    int64_t max_group_size;
    int64_t range_group_size; /* the largest group worth choosing for a plain range */
    int64_t max_allocation;   /* in bytes, as is the next */
    int64_t local_memory_size;
    bool has_float64; /* if not, the back end passes our kernels' float64 scalars as float32 */
    bool host_reads_device_memory;
    bool kernels_reach_host_memory; /* NumPy's too, not only what `allocate` gave */
    NUMBA_RT_PRIVATE(DEVICE)
};

/* Memory and kernels belong to one context, and serve all of a device's queues in it. */
struct numba_rt_context {
    const numba_rt_backend *backend;
    void *native;
};

/* It runs its commands in order. */
struct numba_rt_queue {
    numba_rt_device *device;
    numba_rt_context *context;
    void *native;        /* the back end's own */
    void *timing_native; /* the back end's own: a twin for timed commands, if it needs one */
    const char *refusal; /* the back end's own: why it cannot be used at all, or NULL */
    bool synchronous;    /* every command is awaited, and should run on the submitting thread */
    bool profiling;      /* every command is timed */
    NUMBA_RT_PRIVATE(QUEUE)
};

enum { NUMBA_RT_TIME_SUBMIT, NUMBA_RT_TIME_START, NUMBA_RT_TIME_END, NUMBA_RT_TIMES };

/* One command's progress. It lives at least until the back end has said that it has finished. */
struct numba_rt_event {
    const numba_rt_backend *backend;
    numba_rt_queue *queue; /* NULL for an adopted event */
    void *native;          /* the back end's own */
    void *native_start;    /* the back end's own: the first part, if it split the command */
    bool awaited;          /* the submitting thread waits for it at once */
    bool timed;            /* `times` are wanted */
    uint64_t times[NUMBA_RT_TIMES]; /* the back end's own: nanoseconds on any one clock */
    NUMBA_RT_PRIVATE(EVENT)
};

/* One entry point of a module of code. A launch may be given a copy of the one that was built. */
struct numba_rt_kernel {
    numba_rt_context *context;
    numba_rt_device *device;
    const void *code; /* what the back end's compiler emitted, or a user's foreign code */
    size_t size;
    const char *options;
    const char *name;
    int64_t ndim;            /* zero for foreign code, which runs on any index space */
    bool grouped;            /* it was compiled for an nd-range */
    void *native;            /* the back end's own */
    int64_t parameter_count; /* the back end's own: the `count` that a launch must have */
    int64_t item_cost; /* the back end's own: a work-item's instructions, or zero for no bound */
    NUMBA_RT_PRIVATE(KERNEL)
};

/* Commands */

/* The last of the `ndim` dimensions varies fastest. Extents beyond it are 1, and none is 0. */
typedef struct {
    int64_t ndim;
    int64_t global[3];
    int64_t local[3]; /* they divide `global`; all zero for a plain range */
} numba_rt_index_space;

/* The runtime counts local memory as if each local array started on a multiple of this. */
enum { NUMBA_RT_LOCAL_ALIGNMENT = 64 };

/* The arguments include those that the compiler has added: the fault buffer and the table of
 * constants as pointers, and the scratch of collectives as local memory. */
typedef struct {
    const numba_rt_kernel *kernel;
    numba_rt_index_space space;
    int64_t count;          /* at most NUMBA_RT_MAX_ARGS */
    const int32_t *types;   /* scalars, POINTER, and LOCAL, whose value is a size in bytes */
    const uint64_t *values; /* a narrower value lies in the first bytes of its slot */
} numba_rt_launch;

/* NumPy's greatest rank, an item's own bytes, and room for a plan's padding. */
enum { NUMBA_RT_MAX_RANK = 64, NUMBA_RT_MAX_AXES = NUMBA_RT_MAX_RANK + 2 };

typedef struct {
    int64_t extent;
    int64_t to, from; /* strides in bytes */
} numba_rt_axis;

/* A copy of units of 1, 2, 4 or 8 bytes, between places that do not overlap. Its last axis varies
 * fastest. */
typedef struct {
    char *to;
    const char *from;
    int64_t unit;
    int64_t ndim;
    numba_rt_axis axes[NUMBA_RT_MAX_AXES];
} numba_rt_copy;

typedef struct numba_rt_plan numba_rt_plan;

/* One way in which a back end can copy. Either side may be ordinary host memory. */
typedef struct {
    const char *name;
    uint32_t ranks;       /* bit n is set if it copies n axes in one call */
    bool contiguous_rows; /* its last axis has no gaps, on either side */
    bool is_kernel;       /* it runs plan->kernel, and reaches only what kernels reach */
    int64_t worthwhile;   /* a loop of calls that move fewer bytes is left to a later engine */
    /* Copies the axes from plan->copy.axes[plan->loops] on, and says whether it could. `context`
     * is what the back end gave to run_plan. */
    bool (*primitive)(void *context, const numba_rt_plan *plan, char *to, const char *from);
} numba_rt_engine;

/* A copy of any rank and strides, fitted to one engine. */
struct numba_rt_plan {
    const numba_rt_engine *engine;
    const numba_rt_kernel *kernel; /* numba_rt's strided copy, if the engine is_kernel */
    int64_t loops;                 /* the leading axes, over which the primitive is called */
    int64_t calls;
    numba_rt_copy copy;
};

typedef struct {
    char *destination;
    size_t size;     /* in bytes, a multiple of itemsize */
    size_t itemsize; /* 1, 2, 4, 8 or 16 */
    unsigned char item[16];
    const numba_rt_kernel *kernel; /* what prepare_fill found, or NULL */
} numba_rt_fill;

/* A barrier does nothing, in its turn. */
typedef enum {
    NUMBA_RT_BARRIER,
    NUMBA_RT_LAUNCH,
    NUMBA_RT_COPY,
    NUMBA_RT_FILL
} numba_rt_command_kind;

/* The command and its arrays and plan last only until `enqueue` returns, so a back end that runs
 * it later copies them. The memory, the kernel and the events last until it has finished. */
typedef struct {
    numba_rt_command_kind kind;
    union {
        numba_rt_launch launch;
        const numba_rt_plan *plan;
        numba_rt_fill fill;
    };
    numba_rt_event *const *dependencies; /* of any back end */
    size_t dependency_count;
    /* In a replay: the command before, which is all that this one need follow, or NULL. */
    numba_rt_event *follows;

    /* The rest concerns only the runtime. */
    NRT_MemInfo *const *memory; /* NULL stands for a NumPy array that a waiting caller holds */
    size_t memory_count;
    struct numba_rt_fault *fault; /* may be NULL */
    int64_t tag; /* unless it is zero, the command is timed and its span carries this */
    bool replayed;
    bool watched; /* it is not awaited, but its submitter waits for it until Ctrl-C comes */
} numba_rt_command;

/* What the runtime does for a back end */

/* The exception that a failure becomes: numba_rt's own, or Python's of that name. */
typedef enum {
    NUMBA_RT_BACKEND_ERROR = 1,
    NUMBA_RT_LAUNCH_ERROR,
    NUMBA_RT_ARGUMENT_ERROR,
    NUMBA_RT_CAPTURE_ERROR,
    NUMBA_RT_MEMORY_ERROR,
    NUMBA_RT_VALUE_ERROR,
} numba_rt_error;

/* For a parameter that no type code describes, such as a struct of foreign code. */
enum { NUMBA_RT_ANY_TYPE = UINT8_MAX };

/* `thread` numbers the threads of one loop from zero. */
typedef void numba_rt_loop_body(const void *context, int64_t thread, int64_t begin, int64_t end);

/* None of these needs the GIL. One that fails has recorded its cause, as `fail` does. */
typedef struct {
    /* Records the cause of this thread's failure, and returns -1. */
    int (*fail)(numba_rt_error kind, const char *format, ...) __attribute__((format(printf, 2, 3)));

    /* Wait for, and look at, an event of any back end. */
    void (*block)(numba_rt_event *event);
    bool (*is_finished)(numba_rt_event *event);
    /* For a `wait` that is interruptible: another thread makes the call, while this one runs
     * Python's signal handlers. If one raises, this returns -1 and the call goes on. */
    int (*call_interruptibly)(void (*block)(void *argument), void *argument);

    /* Makes the calls [begin, end) of the engine's primitive, up to the first that fails. A whole
     * copy is [0, plan->calls). */
    bool (*run_plan)(const numba_rt_plan *plan, void *context, int64_t begin, int64_t end);

    /* Returns -1 unless each of the launch's type codes is the one that is wanted. For an integer
     * that is the signed code, which stands for both of its width. */
    int (*check_types)(const numba_rt_launch *launch, const uint8_t *wanted);

    /* Calls `load(code: bytes, name: str, key: int) -> int` of the device's Python driver, and
     * returns that address, or NULL for a failure. It is for `build`. */
    void *(*load_code)(const numba_rt_kernel *kernel);
    /* Calls the driver's `unload(key: int)`. It is for `destroy`. */
    void (*unload_code)(const numba_rt_kernel *kernel);

    /* Runs `body` over [0, count) on up to `threads` threads, this one included. Chunks are
     * multiples of `grain`. */
    void (*parallel_for)(numba_rt_loop_body *body, const void *context, int64_t count,
                         int64_t grain, int64_t threads);
    /* The host's monotonic clock. */
    uint64_t (*nanoseconds)(void);
} numba_rt_services;

/* The table
 *
 * A function that returns an int gives 0, or -1 once `fail` has recorded the cause. Any thread may
 * call any of them. Those that may be called with the GIL held say so, and must not wait for a
 * command. A back end that runs each command within `enqueue` needs only the first group,
 * `attach` and `runs_inline`. */
struct numba_rt_backend {
    uint32_t version; /* NUMBA_RT_BACKEND_VERSION; it is the first member in every version */

    /* Required */

    /* Memory of a numba_rt_usm_type, aligned to 64 bytes or more. The host must be able to touch
     * SHARED and HOST memory. NULL, with no cause recorded, when there is no room. */
    void *(*allocate)(numba_rt_queue *queue, size_t size, int usm_type);
    void (*deallocate)(numba_rt_context *context, void *data);
    /* In order of preference, up to one with no name. The last must take any copy, so its
     * `worthwhile` is zero. One that is no kernel must take a contiguous row. */
    const numba_rt_engine *engines;
    /* Sets kernel->native and kernel->parameter_count. `sibling` is NULL, or a kernel that was
     * built from the same module and outlives this one. */
    int (*build)(numba_rt_kernel *kernel, const numba_rt_kernel *sibling);
    /* Starts a command after its dependencies and after the earlier commands of event->queue. The
     * queue's lock is held, so it must not call Python or submit. After a failure, no part of the
     * command may be running. */
    int (*enqueue)(const numba_rt_command *command, numba_rt_event *event);

    /* Both or neither. Without them, a command has finished when `enqueue` returns. */

    bool (*poll)(numba_rt_event *event);
    /* It may fail only if it is interruptible, and then with what a signal's handler raised. */
    int (*wait)(numba_rt_event *event, bool interruptible);

    /* Optional */

    /* Called before all else, and perhaps again, with the GIL held. `services` live for good. */
    void (*attach)(const numba_rt_services *services);
    /* Sets queue->native. `handle` is from the Python half, and stays that half's. */
    int (*open_queue)(numba_rt_queue *queue, void *handle);
    /* The queue is idle by now. */
    void (*close_queue)(numba_rt_queue *queue);
    /* Called for each queue in the child of a fork, perhaps with the GIL held. Its commands count
     * as finished. It makes the queue work again, or sets queue->refusal. */
    void (*reopen_after_fork)(numba_rt_queue *queue);
    /* Undoes build, perhaps with the GIL held. Without it, kernels are kept for reuse. */
    void (*destroy)(numba_rt_kernel *kernel);
    /* Builds what a fill needs, which enqueue must not. The GIL may be held. */
    int (*prepare_fill)(numba_rt_queue *queue, numba_rt_fill *fill);
    /* Sets event->native from another library's handle, which stays that library's. The GIL may be
     * held. It needs `poll` and `wait`. */
    int (*adopt_event)(numba_rt_event *event, void *handle);
    /* Fills event->times of a finished event, unless enqueue does that. */
    void (*read_times)(numba_rt_event *event);
    /* Called for each event whose `native` is set. A back end that sets it needs this. */
    void (*close_event)(numba_rt_event *event);
    /* The library whose handles queue->native and event->native are, such as "dpctl". It may submit
     * to those queues too. NULL if only the back end knows what they are. */
    const char *native_library;
    /* If the device's event class derives from that library's: the name of the capsule of
     * event->native that its constructor takes. */
    const char *event_capsule;
    /* A command that is awaited runs on the waiting thread at no cost, and the back end has
     * nothing that must be idle when the process exits. */
    bool runs_inline;
};

#endif
