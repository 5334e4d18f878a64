/* What the files of the runtime share: its objects, and the back-end seam. */
#ifndef RT_RUNTIME_H
#define RT_RUNTIME_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "numba_rt.h"

/* Commands */

typedef struct {
    int64_t ndim;
    int64_t global[3];
    int64_t local[3]; /* all zero for a plain range */
} rt_index_space;

typedef struct {
    const numba_rt_kernel *kernel;
    rt_index_space space;
    int64_t count;
    const int32_t *types;   /* scalars, POINTER, and LOCAL, whose value is a size in bytes */
    const uint64_t *values; /* a narrower value lies in the first bytes of its slot */
} rt_launch;

/* For a Python kernel's arguments, as in numba_rt/program/program.py. */
enum { RT_MAX_SLOTS = 247 };

/* NumPy's greatest rank, an item's own bytes, and room for a planner's padding. */
enum { RT_MAX_RANK = 64, RT_MAX_AXES = RT_MAX_RANK + 2 };

typedef struct {
    int64_t extent;
    int64_t to, from; /* strides in bytes */
} rt_axis;

/* A copy of units of `unit` bytes. Its last axis varies fastest. */
typedef struct {
    char *to;
    const char *from;
    int64_t unit;
    int64_t ndim;
    rt_axis axes[RT_MAX_AXES];
} rt_copy;

typedef union {
    numba_rt_arraystruct array;
    char room[sizeof(numba_rt_arraystruct) + 2 * RT_MAX_RANK * sizeof(int64_t)];
} rt_any_arraystruct;

typedef struct rt_plan rt_plan;

/* One way in which a back end can copy. */
typedef struct {
    const char *name;
    uint32_t ranks;       /* bit n is set if it copies n axes in one call */
    bool contiguous_rows; /* its last axis has no gaps, on either side */
    bool is_kernel;       /* it runs plan->kernel, and reaches only what kernels reach */
    int64_t worthwhile;   /* a loop of calls that move fewer bytes is left to a later engine */
    /* Copies the axes behind plan->loops. `context` is the back end's own. */
    bool (*primitive)(void *context, const rt_plan *plan, char *to, const char *from);
} rt_engine;

struct rt_plan {
    const rt_engine *engine;
    const numba_rt_kernel *kernel;
    int64_t loops; /* the leading axes, over which the primitive is called */
    int64_t calls;
    rt_copy copy;
};

typedef struct {
    char *destination;
    size_t size;     /* in bytes, a multiple of itemsize */
    size_t itemsize; /* 1, 2, 4, 8 or 16 */
    unsigned char item[16];
    const numba_rt_kernel *kernel; /* what prepare_fill found, or NULL */
} rt_fill;

typedef struct rt_fault rt_fault;

typedef struct {
    enum { RT_BARRIER, RT_LAUNCH, RT_COPY, RT_FILL } kind;
    union {
        rt_launch launch;
        const rt_plan *plan;
        rt_fill fill;
    };
    /* Kept alive until the command has finished. NULL stands for a NumPy array
     * that the caller holds while it waits. */
    NRT_MemInfo *const *memory;
    size_t memory_count;
    numba_rt_event *const *dependencies;
    size_t dependency_count;
    rt_fault *fault; /* may be NULL */
    /* In a replay: the command before, which is all that this one need follow, or NULL. */
    numba_rt_event *follows;
    int64_t tag; /* unless it is zero, the command is timed and its span carries this */
} rt_command;

/* The seam. Only prepare_fill may be called with the GIL held. */

enum { RT_TIME_SUBMIT, RT_TIME_START, RT_TIME_END, RT_TIMES };

typedef struct {
    /* Sets queue->native from the driver's handle, which stays the caller's. */
    int (*open_queue)(numba_rt_queue *queue, void *handle);
    void (*close_queue)(numba_rt_queue *queue);
    void (*reopen_after_fork)(numba_rt_queue *queue);
    void *(*allocate)(numba_rt_queue *queue, size_t size, int usm_type);
    void (*deallocate)(numba_rt_context *context, void *data);
    const rt_engine *engines; /* in order of preference, up to one with no name */
    /* Sets kernel->native and kernel->parameter_count. `sibling` is NULL, or a kernel that
     * was built from the same module. */
    int (*build)(numba_rt_kernel *kernel, const numba_rt_kernel *sibling);
    /* Undoes build. NULL where the driver would keep the memory anyway, so that kernels are better
     * kept for reuse. */
    void (*destroy)(numba_rt_kernel *kernel);
    /* May build what a fill needs, which enqueue must not. NULL where there is nothing. */
    int (*prepare_fill)(numba_rt_queue *queue, rt_fill *fill);
    /* Starts a command after its dependencies, of any back end, and after the
     * queue's earlier commands. Called with the queue's lock held. */
    int (*enqueue)(const rt_command *command, numba_rt_event *event);
    /* Sets event->native from the driver's handle. NULL where there are none. */
    int (*adopt_event)(numba_rt_event *event, void *handle);
    bool (*poll)(numba_rt_event *event);
    /* Fails only if it is interruptible, as on the main thread it may be, with what a signal's
     * handler raised. */
    int (*wait)(numba_rt_event *event, bool interruptible);
    /* Fills event->times of a finished event. NULL where enqueue does that. */
    void (*read_times)(numba_rt_event *event);
    void (*close_event)(numba_rt_event *event);
    /* Where native handles are another library's: the name of its capsules of events. */
    const char *event_capsule;
    bool runs_inline; /* a command that is waited for runs on the waiting thread, at no cost */
} rt_backend;

extern const rt_backend rt_host_backend;
/* Binds dpctl's C library, which must be loaded already. */
const rt_backend *rt_sycl_backend(void);

struct numba_rt_device {
    const rt_backend *backend;
    void *native;
    PyObject *driver; /* its numba_rt.backend_api.driver.Driver */
    PyObject *event_class;
    char *name;
    struct rt_memory_pool *pool;
    numba_rt_queue *_Atomic default_queue; /* once compiled code has asked for it */
    int64_t compute_units;
    int64_t max_group_size;
    int64_t range_group_size; /* the largest group worth choosing for a plain range */
    int64_t max_allocation;
    int64_t local_memory_size;
    bool has_float64; /* if not, our kernels take float64 scalars as float32 */
    bool host_reads_device_memory;
    bool kernels_reach_host_memory; /* NumPy's too, not only USM */
};

struct numba_rt_context {
    const rt_backend *backend;
    void *native;
};

enum { RT_LABEL_SIZE = 96 };

struct numba_rt_queue {
    atomic_long references;
    numba_rt_device *device;
    numba_rt_context *context;
    void *native;
    void *timing_native; /* the back end's twin of it for timed commands, if it needs one */
    bool synchronous;
    bool profiling;
    atomic_bool closed;        /* to launches and allocations */
    const char *refusal;       /* why it cannot be used at all, or NULL */
    char label[RT_LABEL_SIZE]; /* for errors; empty unless it is a virtual device */
    numba_rt_queue *next;      /* in the list of all queues */
    PyObject *details;         /* its numba_rt.runtime.queue._Details */

    /* Another library may submit to the native queue too. */
    atomic_bool unsettled;   /* it may have done so since we last waited */
    atomic_bool shared;      /* it has arrays here, and wants to be told of our commands */
    atomic_bool unpublished; /* there are some of which it has not been told */
    atomic_int consumers;    /* its own queues, on which it uses memory of this one */

    /* Never wait for this lock with the GIL held: its holder may run a kernel. */
    pthread_mutex_t lock;
    numba_rt_event *oldest, *newest; /* the commands not yet retired */
    atomic_long pending;
    rt_fault *_Atomic fault; /* the first that nobody has been told of */
};

typedef struct rt_span {
    numba_rt_queue *queue; /* held once the span is logged */
    int kind;
    const numba_rt_kernel *kernel;
    int64_t tag;
    uint64_t submitted, started, ended; /* on the host's clock */
    struct rt_span *next;
} rt_span;

struct numba_rt_event {
    atomic_long references;
    const rt_backend *backend;
    numba_rt_queue *queue; /* NULL for an adopted event */
    void *native;
    void *native_start; /* the first part, if the back end split the command */
    atomic_bool finished;
    bool awaited;  /* the submitting thread waits for it at once */
    bool recorded; /* it stands for a captured command, and never happens */
    bool timed;
    bool brief;            /* it will be over too soon for Ctrl-C to matter */
    rt_span *_Atomic span; /* if a profile wants it, until it is logged */
    uint64_t times[RT_TIMES];
    rt_fault *fault;
    numba_rt_program *program; /* whose code it runs, unless its submitter holds that */
    numba_rt_event *next;
    size_t memory_count, dependency_count;
    void *held[]; /* meminfos, then events; dropped when the command is retired */
};

struct numba_rt_kernel {
    numba_rt_context *context;
    numba_rt_device *device;
    int64_t hash;
    const void *code;
    size_t size;
    const char *options;
    const char *name;
    void *native;
    int64_t parameter_count; /* without those that the back end supplies */
    int64_t ndim;            /* zero for foreign code, which runs on any index space */
    bool grouped;
    const void *table; /* of its large captured arrays, once a launch has needed it; or NULL */
    numba_rt_program *program; /* NULL for one that was built from its binary */
    numba_rt_kernel *next;
};

struct numba_rt_program {
    PyObject *owner; /* its numba_rt.program.program.Program */
    char *name;
    char **array_names; /* up to a NULL */
    int64_t record_size; /* of its fault record; zero if it takes none */
    bool uses_scratch;
    struct rt_built *_Atomic built;
    atomic_long uses; /* by commands, faults and spans, which may outlast Python's references */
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

/* All but its owner. See program_keeper.c. */
void rt_program_free(numba_rt_program *program);

/* The GIL, and the Python objects that the runtime calls. */

typedef struct {
    PyObject *argument_error, *backend_error, *capture_error, *launch_error;
    PyObject *as_queue, *numpy_queue, *asarray, *view_like;
    PyObject *find_program, *copy_program, *param_class, *collect_spans, *table_address;
    PyObject *ndarray, *dtype_class, *scalar_types;
    PyObject *class_number, *array_of_class;
    PyObject *event_class, *event_handles;
    PyObject *range_class, *nd_range_class, *local_accessor_class;
    PyObject *array_class, *layout_class, *array_type;
} rt_hooks;

extern rt_hooks rt_python;

/* process.c */

extern atomic_bool rt_exiting; /* from then on every command is waited for */

void rt_process_init(void);
/* Never returns on a thread that has outlived the interpreter. */
void rt_stop_if_daemon(void);

/* Releases the GIL if this thread holds it. */
static inline PyThreadState *rt_release_gil(void)
{
    if (rt_exiting) /* without an interpreter, the check below is true of every thread */
        rt_stop_if_daemon();
    return PyGILState_Check() ? PyEval_SaveThread() : NULL;
}

static inline void rt_restore_gil(PyThreadState *state)
{
    if (state)
        PyEval_RestoreThread(state);
}

static inline void rt_drop_object(PyObject *object)
{
    if (object) {
        PyGILState_STATE gil = PyGILState_Ensure();
        Py_DECREF(object);
        PyGILState_Release(gil);
    }
}

/* error.c. The rt_fail functions record a cause for this thread and return -1. */

int rt_fail(PyObject *exception_class, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
int rt_fail_no_memory(void);
/* For a handle that is NULL. */
int rt_fail_null(const char *function, const char *parameter);
/* Takes the reference. Needs the GIL. */
int rt_fail_with(PyObject *exception);
/* Moves Python's current exception into the slot. Needs the GIL. */
int rt_fail_from_python(void);
/* Empties the slot into a new exception object. Needs the GIL. */
PyObject *rt_take_error(void);
/* Empties the slot into Python's current exception and returns NULL. */
PyObject *rt_raise(void);

/* signals.c */

enum { RT_SIGNAL_INTERVAL = 20000000 }; /* nanoseconds between looks at Python's signals */

bool rt_is_main_thread(void);
/* Cheaper than rt_nanoseconds, and some milliseconds behind. */
uint64_t rt_coarse_nanoseconds(void);
/* Runs Python's handlers if `interval` has passed, and fails with what they raise. */
int rt_look_at_signals(uint64_t *last_look, uint64_t interval);
/* Whoever sets the flag holds the lock and signals the condition. Fails as a back end's wait. */
int rt_wait_for_flag(const atomic_bool *flag, pthread_cond_t *changed, pthread_mutex_t *lock,
                     bool interruptible);
/* Makes the main thread's call interruptible. After a failure, the call goes on elsewhere. */
int rt_block_elsewhere(void (*block)(void *argument), void *argument);
/* Calls a method with the tuple that `format` builds, and prints what it raises. Takes the GIL. */
void rt_notify(PyObject *object, const char *method, const char *format, ...);
void rt_signals_after_fork(void);

/* memory.c */

struct MemInfo { /* as in numba's nrt.cpp; rt_memory_init checks the layout */
    atomic_size_t references;
    void (*destructor)(void *data, size_t size, void *info);
    void *info;
    void *data;
    size_t size;
};

/* The `info` of our meminfos. */
typedef struct {
    numba_rt_queue *queue;
    int usm_type;
    struct rt_block *block; /* where the memory is ours */
    PyObject *owner;        /* where it is not */
    int64_t array_class;
} rt_allocation;

void rt_allocation_destroy(void *data, size_t size, void *info);

static inline const rt_allocation *rt_allocation_of(const NRT_MemInfo *meminfo)
{
    static const rt_allocation numpys = {.usm_type = NUMBA_RT_USM_HOST};
    return meminfo && meminfo->destructor == rt_allocation_destroy ? meminfo->info : &numpys;
}

int rt_memory_init(void *nrt_api);
NRT_MemInfo *rt_meminfo_new(void *data, void (*destructor)(void *data, size_t size, void *info),
                            void *info);
/* Memory that `owner` keeps alive; a NULL queue means NumPy's. Needs the GIL. */
NRT_MemInfo *rt_meminfo_borrow(numba_rt_queue *queue, void *data, size_t size, int usm_type,
                               PyObject *owner);
/* numba_rt_meminfo_alloc, on a closed queue too. */
NRT_MemInfo *rt_meminfo_allocate(int64_t size, int64_t usm_type, numba_rt_queue *queue);
void rt_meminfo_retain(NRT_MemInfo *meminfo);
void rt_meminfo_release(NRT_MemInfo *meminfo);

/* NULL for NumPy's memory. */
static inline numba_rt_queue *rt_meminfo_queue(const NRT_MemInfo *meminfo)
{
    return rt_allocation_of(meminfo)->queue;
}

/* The same, but NumPy's queue for NumPy's memory. NULL is a failure. */
numba_rt_queue *rt_meminfo_home(const NRT_MemInfo *meminfo);
/* Borrowed; NULL unless rt_meminfo_borrow made it. */
PyObject *rt_meminfo_owner(const NRT_MemInfo *meminfo);

/* memory_pool.c. Call these without the GIL. */

typedef struct rt_block {
    void *data;
    int64_t size; /* at least what was asked for */
    int usm_type;
    numba_rt_context *context;
    struct rt_block *next[2], *previous[2]; /* the pool's own */
} rt_block;

typedef struct {
    int64_t used, cached, limit; /* bytes */
    int64_t hits, misses;
} rt_pool_figures;

struct rt_memory_pool *rt_pool_new(int64_t limit);
/* NULL, with no cause recorded, when the device has no room. */
rt_block *rt_pool_take(numba_rt_queue *queue, int64_t size, int usm_type);
void rt_pool_give_back(numba_rt_device *device, rt_block *block);
void rt_pool_set_limit(numba_rt_device *device, int64_t limit);
void rt_pool_clear(numba_rt_device *device);
rt_pool_figures rt_pool_read(numba_rt_device *device);
void rt_pools_before_fork(void);
void rt_pools_after_fork(void);

/* plan.c */

/* The same copy in the fewest axes and the widest units. An empty one has a unit of zero. */
void rt_copy_simplify(rt_copy *copy);
/* Fits plan->copy, which is simplified, to an engine. */
void rt_plan_fit(rt_plan *plan, const rt_engine *engine);
/* Fits it to the best of these engines. False if only a kernel suits, and none may run. */
bool rt_plan_choose(rt_plan *plan, const rt_engine *engines, bool may_run_kernel);
/* Makes the calls [begin, end) of the primitive, up to the first that fails. */
bool rt_plan_run(const rt_plan *plan, void *context, int64_t begin, int64_t end);
int64_t rt_copy_bytes(const rt_copy *copy);

/* transfer.c */

/* A transfer as a simplified copy. Fails if the shapes do not broadcast. */
int rt_copy_describe(rt_copy *copy, const numba_rt_arraystruct *dst, int64_t dst_ndim,
                     const numba_rt_arraystruct *src, int64_t src_ndim);
/* Copies within the reach of one queue, and waits. Only `memory` orders it. */
int rt_copy_now(NRT_MemInfo *memory, void *to, const void *from, int64_t size);

/* host_copy.c */

extern const rt_engine rt_host_engines[];
void rt_host_copy(const rt_plan *plan, int64_t threads);
void rt_host_fill(const rt_fill *fill, int64_t threads);

/* kernel_cache.c */

/* numba_rt_build_or_get_kernel, for code that the driver is known to survive. */
numba_rt_kernel *rt_build_tried(numba_rt_context *context, numba_rt_device *device, int64_t hash,
                                const void *code, int64_t size, const char *options,
                                const char *name);
/* Undoes one rt_build_tried. It takes the result, or a copy of that. */
void rt_kernel_release(const numba_rt_kernel *kernel);

/* What is alive, for tests of leaks. */
extern atomic_long rt_live_queues, rt_live_events, rt_live_allocations;

/* queue.c */

numba_rt_queue *rt_queue_open(numba_rt_device *device, numba_rt_context *context, void *handle,
                              bool synchronous, bool profiling);
void rt_queue_retain(numba_rt_queue *queue);
/* Starts one command on one queue, whose lock is held. Only rt_submit calls this. */
numba_rt_event *rt_queue_enqueue(numba_rt_queue *queue, const rt_command *command, bool awaited);
/* Orders the queues that use this one's memory before or after a command, by a method of its
 * details. Call it with no lock held. */
void rt_queue_order_consumers(numba_rt_queue *queue, const char *method);
/* Waits for the oldest command if more than `most` are pending. */
void rt_queue_trim(numba_rt_queue *queue, long most);
/* See rt_queue_catch_up. */
int rt_queue_await_pending(numba_rt_queue *queue);

/* A blocking command cannot be abandoned, for it holds none of its memory. So before one that
 * Python gives, the main thread waits for the earlier ones here, where a signal can interrupt. */
static inline int rt_queue_catch_up(numba_rt_queue *queue)
{
    return queue->pending ? rt_queue_await_pending(queue) : 0;
}

/* Drops what finished commands hold, and posts their faults to the queue. */
void rt_queue_retire(numba_rt_queue *queue);
bool rt_queue_is_idle(numba_rt_queue *queue);
/* Retires finished commands on every queue that is not in use. */
void rt_queues_retire(void);
/* Waits for every queue. */
int rt_queues_finish(bool interruptible);
/* Those that nobody was told of. */
void rt_queues_print_faults(void);
/* Waits for the queues of drivers, and locks them for good. It runs no Python. */
void rt_queues_leave_drivers_idle(void);
void rt_queues_after_fork(void);

/* default_queues.c */

/* The queue that NumPy arrays belong to; borrowed. */
numba_rt_queue *rt_numpy_queue(void);

/* event.c */

numba_rt_event *rt_event_new(numba_rt_queue *queue, const rt_command *command, bool awaited);
numba_rt_event *rt_event_adopt(const rt_backend *backend, void *handle);
numba_rt_event *rt_event_recorded(void);
void rt_event_retain(numba_rt_event *event);
bool rt_event_is_finished(numba_rt_event *event);
/* Only blocks: it retires nothing and runs no Python. Call it without the GIL. */
void rt_event_block(numba_rt_event *event);
/* The same, but signal handlers run meanwhile, and it fails with what they raise. */
int rt_event_block_interruptibly(numba_rt_event *event);
void rt_event_drop_held(numba_rt_event *event);

/* fault.c: what kernels raise and print. */

rt_fault *rt_fault_new(numba_rt_queue *queue, numba_rt_program *program,
                       const rt_index_space *space);
void *rt_fault_record(const rt_fault *fault);
numba_rt_program *rt_fault_program(const rt_fault *fault);
void rt_fault_retain(rt_fault *fault);
void rt_fault_release(rt_fault *fault);
/* Writes what a finished command printed, once. Call it with no lock held. */
void rt_fault_flush(rt_fault *fault);
/* Hands the fault of a finished command, if one happened, to a queue. */
void rt_fault_post(rt_fault *fault, numba_rt_queue *queue);
/* Fails with the queue's posted fault, if it has one. */
int rt_fault_check(numba_rt_queue *queue);
/* The same, or else with the fault of a finished command that this thread has waited for. */
int rt_fault_check_own(rt_fault *fault, numba_rt_queue *queue);
void rt_faults_before_fork(void);
void rt_faults_after_fork(void);

/* launch.c */

extern const uint8_t rt_scalar_sizes[NUMBA_RT_ARG_POINTER];
/* In bytes; INT64_MAX for one that overflows or is malformed. */
int64_t rt_local_size(const numba_rt_local_accessor *accessor);

/* submit.c: the one path of every launch, copy and fill. Waits if `done` is NULL. */

int rt_submit(numba_rt_queue *queue, const rt_command *command, numba_rt_event **done);

/* recorder.c. While a thread captures, its operations go to a Python object, as the caller
 * gave them. Each of these stores an event in `done` unless that is NULL. */

extern _Thread_local PyObject *rt_recorder;

int rt_record_launch(numba_rt_queue *queue, const rt_command *command, void **args,
                     const int32_t *types, numba_rt_event **done);
int rt_record_transfer(const numba_rt_arraystruct *dst, int64_t dst_ndim,
                       const numba_rt_arraystruct *src, int64_t src_ndim,
                       numba_rt_event *const *dependencies, int64_t dependency_count,
                       numba_rt_event **done);
int rt_record_fill(const numba_rt_arraystruct *array, int64_t ndim, const void *item);
int rt_record_barrier(const rt_command *command, numba_rt_event **done);
/* Fails, since `what` cannot be recorded. */
int rt_refuse_to_record(const char *what);

/* replay.c */

/* A command that is ready to be submitted again and again. It holds its memory. */
typedef struct rt_kept {
    rt_command command;
    numba_rt_queue *queue;
    numba_rt_program *reporter; /* whose fault record it takes, or NULL */
    uint64_t *values;
    int64_t record_slot;
    struct rt_kept *next;
} rt_kept;

/* While this is set, the thread's commands are not run but linked in here. */
extern _Thread_local rt_kept **rt_keeping;

int rt_keep(numba_rt_queue *queue, const rt_command *command);
void rt_kept_free(rt_kept *first);
/* Runs lists of commands in order, counting `times` down to zero, and waits. Call it without the
 * GIL. */
int rt_replay(numba_rt_queue *queue, rt_kept *const *lists, int64_t count, int64_t *times,
              int64_t tag);

/* profile.c */

extern atomic_long rt_profiles; /* how many want every command */

int rt_span_start(numba_rt_event *event, const rt_command *command);
/* It takes NULL. */
void rt_span_free(rt_span *span);
/* Logs the span of a finished command, once. Call it with no lock held. */
void rt_span_log(numba_rt_event *event);
/* Empties the log into a list. Needs the GIL. */
PyObject *rt_spans_take(void);

/* threads.c */

/* `thread` numbers the threads of one loop from zero. */
typedef void rt_loop_body(const void *context, int64_t thread, int64_t begin, int64_t end);

/* Runs `body` over [0, count) on up to `threads` threads, this one included.
 * Chunks are multiples of `grain`. */
void rt_parallel_for(rt_loop_body *body, const void *context, int64_t count, int64_t grain,
                     int64_t threads);
void rt_threads_after_fork(void);
/* A thread that takes no signals. Returns an errno value. */
int rt_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);
uint64_t rt_nanoseconds(void);
/* Spins for a short while, and says whether *value came to differ from `old`. */
bool rt_spin_until_changed(const atomic_long *value, long old);

static inline int64_t rt_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t rt_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t rt_divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t rt_round_up(int64_t a, int64_t b) { return rt_divide_up(a, b) * b; }

/* Each local array starts on a cache line. */
enum { RT_LOCAL_ALIGNMENT = 64 };

static inline bool rt_is_one_byte_repeated(const rt_fill *fill)
{
    return memcmp(fill->item, fill->item + 1, fill->itemsize - 1) == 0;
}

#endif
