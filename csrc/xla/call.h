/* Runs one call of an XLA program: a launch, or under `vmap` one for each sample of a batch. */
#ifndef RT_XLA_CALL_H
#define RT_XLA_CALL_H

#include "xla/abi.h"
#include "xla/programs.h"

/* A call's only attribute, which numba_rt/jax/launching.py writes. A rt_xla_sample follows it for
 * each buffer, the operands first, and then a rt_xla_slot for each of the kernel's parameters. */
typedef struct {
    rt_xla_digest digest;
    numba_rt_index_space space;
    int64_t slot_count;
} rt_xla_recipe;

/* What one launch sees of a buffer. Any further axes come first, and are those of the batch. An
 * operand that all samples share along one of them has the extent 1 there. */
typedef struct {
    int64_t rank, size; /* in bytes */
    int64_t initial;    /* for a result: the operand that it starts as a copy of, or -1 for zeros */
} rt_xla_sample;

enum { RT_XLA_GIVEN, RT_XLA_IN_BUFFER, RT_XLA_NARROW_IN_BUFFER };

typedef struct {
    int64_t type;   /* a scalar's numba_rt_arg_type, POINTER or LOCAL */
    int64_t source; /* with RT_XLA_NARROW_IN_BUFFER, an int32 or a float32 is widened */
    int64_t buffer;
    int64_t value; /* what is given, or else an offset in the sample; LOCAL's is a size */
} rt_xla_slot;

/* `shared` runs a launch on all threads, and `own` has a synchronous queue for each of those.
 * They must live for good. */
typedef struct {
    numba_rt_queue *shared;
    numba_rt_queue **own;
} rt_xla_queues;

int rt_xla_call(const rt_xla_frame *frame, const rt_xla_recipe *recipe, rt_xla_queues queues);

#endif
