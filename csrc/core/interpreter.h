/* All that the runtime and its back ends ask of Python. python/callbacks.c provides it. */
#ifndef RT_CORE_INTERPRETER_H
#define RT_CORE_INTERPRETER_H

#include "core/objects.h"

typedef struct {
    /* The C interface's own functions, called directly: the first three are on every launch's path.
     */
    int (*holds_gil)(void);
    rt_thread_state *(*release_gil)(void);
    void (*restore_gil)(rt_thread_state *state);
    int (*is_running)(void);
    /* The main thread makes the call before its next statement. Negative if it will not. */
    int (*call_soon)(int (*function)(void *argument), void *argument);

    /* The others take the GIL themselves. Those that give an int or a pointer fail as rt_fail does.
     * Those that give nothing have nobody to raise to, and print what Python raises. */

    void (*drop_object)(rt_object *object);
    /* Runs the handlers of signals that have arrived, and fails with what they raise. */
    int (*check_signals)(void);
    /* Whether SIGINT has arrived, which Python then forgets. It runs no Python code. */
    bool (*take_ctrl_c)(bool *has_default_handler);
    /* Calls SIGINT's handler. If that raises nothing, `must_fail` makes a KeyboardInterrupt. */
    int (*handle_ctrl_c)(bool must_fail);
    /* Whether this thread's last failure is a KeyboardInterrupt. */
    bool (*failed_with_ctrl_c)(void);

    /* Queues */

    /* A new reference to the queue that NumPy arrays belong to. */
    numba_rt_queue *(*numpy_queue)(void);
    /* Tells the libraries that share a queue of our commands on it. */
    void (*publish)(numba_rt_queue *queue);
    /* Order other libraries' queues that use this one's memory before, or after, our commands. */
    void (*consumers_go_first)(numba_rt_queue *queue);
    void (*consumers_go_next)(numba_rt_queue *queue);
    /* Prints the queue's posted fault, which nobody is left to be told of. */
    void (*print_fault)(numba_rt_queue *queue);
    /* Empties the log of spans. */
    void (*collect_spans)(void);

    /* Programs */

    /* Compiles it for the queue's device, and gives what rt_build_tried makes of the code. */
    numba_rt_kernel *(*build_program)(numba_rt_program *program, numba_rt_queue *queue);
    /* The program for a launch that fails the precondition of `program`. */
    numba_rt_program *(*fallback_program)(numba_rt_program *program, const numba_rt_launch *launch);
    /* The launch's program with the arguments that do not vary as constants. *program is left
     * alone if that would gain nothing. */
    int (*specialise)(const numba_rt_launch *launch, numba_rt_queue *queue, const bool *varies,
                      bool group_varies, numba_rt_program **program);
    /* Fails if the launch is sure to race. */
    int (*refuse_certain_race)(const numba_rt_launch *launch);
    /* Runs a launch under the race checker. Its queue is idle. */
    int (*check_launch)(numba_rt_queue *queue, const numba_rt_launch *launch);
    /* The strided copy of units of this many bytes, which lives for good. */
    numba_rt_program *(*copy_program)(int unit);
    /* Uploads the kernel's table of constants. *table is NULL if it has none. */
    int (*find_table)(const numba_rt_kernel *kernel, numba_rt_queue *queue, const void **table);
    void (*write_prints)(numba_rt_program *program, const void *words, int64_t size);
    /* Always fails, with the exception that a work-item has raised. */
    int (*fail_with_fault)(numba_rt_program *program, int32_t code, int64_t item,
                           const int64_t extents[3], const char *label, int64_t index, int64_t size,
                           const void *message, size_t message_size);

    /* Tensors */

    /* 1 if the program may write the array that is its `number`th, and else 0. */
    int (*program_writes)(numba_rt_program *program, int64_t number);
    /* Fails if the meminfo's tensor has moved. With `writes`, the tensor gets a new version. */
    int (*use_tensor)(const NRT_MemInfo *meminfo, bool writes);

    /* The methods of a device's driver. A driver needs only those that its back end calls, and
     * try_build. */

    /* Fails for foreign code whose build might end the process. */
    int (*try_build)(const numba_rt_kernel *kernel);
    /* Always fails, with the reason why the kernel could not be built. */
    int (*fail_build)(const numba_rt_kernel *kernel);
    void *(*load_code)(const numba_rt_kernel *kernel);
    void (*unload_code)(const numba_rt_kernel *kernel);
    /* The instructions for one work-item of a range; zero if they are unknown. */
    int (*item_cost)(const numba_rt_kernel *kernel, int64_t *cost);
    /* Builds the driver's kernel for large fills. *kernel is left alone if it has none. */
    int (*fill_kernel)(numba_rt_queue *queue, const char *name, const numba_rt_kernel **kernel);

    /* The methods of this thread's rt_active_capture */

    int (*capture_launch)(numba_rt_queue *queue, const numba_rt_launch *launch, void **args,
                          const int32_t *types);
    int (*capture_copy)(const numba_rt_arraystruct *dst, int64_t dst_ndim,
                        const numba_rt_arraystruct *src, int64_t src_ndim);
    int (*capture_fill)(const numba_rt_arraystruct *array, int64_t ndim, const void *item);
    int (*capture_hold)(NRT_MemInfo *meminfo);
} rt_callbacks;

/* Set once, before anything else runs. */
extern rt_callbacks rt_python;

extern atomic_bool rt_exiting; /* from then on every command is waited for */

/* Called by the thread that is about to end the interpreter. */
void rt_begin_exit(void);
/* Never returns on a thread that has outlived the interpreter. */
void rt_stop_if_daemon(void);

/* Releases the GIL if this thread holds it. */
static inline rt_thread_state *rt_release_gil(void)
{
    if (rt_exiting) /* without an interpreter, the check below is true of every thread */
        rt_stop_if_daemon();
    return rt_python.holds_gil() ? rt_python.release_gil() : NULL;
}

static inline void rt_restore_gil(rt_thread_state *state)
{
    if (state)
        rt_python.restore_gil(state);
}

static inline void rt_drop_object(rt_object *object)
{
    if (object)
        rt_python.drop_object(object);
}

#endif
