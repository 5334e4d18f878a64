/* What kernels raise and print, on its way to the host.
 *
 * Each launch of a kernel that can do either gets a buffer of its own in shared
 * memory, which the host reads only after that launch has finished.
 */
#include "core/fault_buffer.h"

#include "core/error.h"
#include "core/interpreter.h"

enum { MESSAGE_WORDS = 32 };

typedef struct { /* written by the code of numba_rt/ir/passes/implicit_arguments.py */
    /* The code, the linear id and the numbers of the first exception that has numbers. */
    uint64_t message[MESSAGE_WORDS];
    uint32_t has_message, padding;
    int64_t index, extent; /* of a failed check; the kernel is given the address behind these */
    /* The first exception, and the first missed barrier, which an exception may explain. */
    int32_t codes[2]; /* zero until then */
    int64_t items[2]; /* linear ids */
    int64_t unused;   /* where later ones write theirs */
    uint32_t printed_words;
    uint32_t lock; /* for updates of misaligned fields: see numba_rt/ir/passes/atomic_forms.py */
    uint64_t printed[];
} fault_buffer;

enum { LEADING_BYTES = offsetof(fault_buffer, codes) };
enum { OUT_OF_MEMORY = INT32_MIN }; /* a code that no kernel reports */

struct numba_rt_fault {
    atomic_long references;
    atomic_bool reported, flushed;
    int64_t size;
    const numba_rt_context *context;
    const numba_rt_device *device;
    fault_buffer *buffer;
    numba_rt_program *program;
    char label[RT_LABEL_SIZE];
    numba_rt_index_space space;
    rt_fault *next_spare;
};

/* Buffers are reused and never freed: a driver's allocation costs microseconds. */
static rt_fault *spares;
static pthread_mutex_t spares_lock = PTHREAD_MUTEX_INITIALIZER;

static rt_fault *take_spare(const numba_rt_queue *queue, int64_t size)
{
    pthread_mutex_lock(&spares_lock);
    rt_fault **link = &spares;
    while (*link && ((*link)->context != queue->context || (*link)->device != queue->device ||
                     (*link)->size != size))
        link = &(*link)->next_spare;
    rt_fault *fault = *link;
    if (fault)
        *link = fault->next_spare;
    pthread_mutex_unlock(&spares_lock);
    return fault;
}

static rt_fault *allocate_fault(numba_rt_queue *queue, int64_t size)
{
    rt_fault *fault = malloc(sizeof *fault);
    fault_buffer *buffer = fault ? queue->device->backend->allocate(
                                       queue, (size_t)size + LEADING_BYTES, NUMBA_RT_USM_SHARED)
                                 : NULL;
    if (!buffer) {
        free(fault);
        rt_fail(NUMBA_RT_MEMORY_ERROR,
                "cannot allocate a launch's fault buffer on %s: out of memory",
                queue->device->name);
        return NULL;
    }
    *fault = (rt_fault){
        .context = queue->context, .device = queue->device, .buffer = buffer, .size = size};
    return fault;
}

static rt_fault *start(rt_fault *fault, const numba_rt_queue *queue, numba_rt_program *program,
                       const numba_rt_index_space *space)
{
    if (!fault)
        return NULL;
    fault->references = 1;
    fault->reported = fault->flushed = false;
    fault->buffer->codes[0] = fault->buffer->codes[1] = 0;
    fault->buffer->printed_words = fault->buffer->lock = fault->buffer->has_message = 0;
    fault->program = rt_program_retain(program);
    fault->space = *space;
    strcpy(fault->label, queue->label);
    return fault;
}

rt_fault *rt_fault_reuse(numba_rt_queue *queue, numba_rt_program *program,
                         const numba_rt_index_space *space)
{
    return start(take_spare(queue, program->fault_buffer_size), queue, program, space);
}

rt_fault *rt_fault_allocate(numba_rt_queue *queue, numba_rt_program *program,
                            const numba_rt_index_space *space)
{
    return start(allocate_fault(queue, program->fault_buffer_size), queue, program, space);
}

void *rt_fault_buffer(const rt_fault *fault) { return fault->buffer->codes; }

numba_rt_program *rt_fault_program(const rt_fault *fault) { return fault->program; }

void rt_fault_out_of_memory(rt_fault *fault)
{
    if (fault && !fault->buffer->codes[0])
        fault->buffer->codes[0] = OUT_OF_MEMORY;
}

void rt_fault_retain(rt_fault *fault)
{
    if (fault)
        fault->references++;
}

void rt_fault_release(rt_fault *fault)
{
    if (!fault || --fault->references)
        return;
    rt_program_release(fault->program);
    pthread_mutex_lock(&spares_lock);
    fault->next_spare = spares;
    spares = fault;
    pthread_mutex_unlock(&spares_lock);
}

void rt_fault_flush(rt_fault *fault)
{
    if (!fault || !fault->buffer->printed_words || atomic_exchange(&fault->flushed, true))
        return;
    int64_t size = rt_min(fault->buffer->printed_words * (int64_t)sizeof(uint64_t),
                          fault->size + LEADING_BYTES - (int64_t)sizeof(fault_buffer));
    rt_python.write_prints(fault->program, fault->buffer->printed, size);
}

static bool has_happened(const rt_fault *fault)
{
    return fault && (fault->buffer->codes[0] | fault->buffer->codes[1]);
}

void rt_fault_post(rt_fault *fault, numba_rt_queue *queue)
{
    if (!has_happened(fault) || fault->reported)
        return;
    rt_fault_retain(fault);
    rt_fault *earlier = atomic_exchange(&queue->fault, NULL);
    if (earlier && !earlier->reported) { /* the first one stands */
        rt_fault *later = fault;
        fault = earlier;
        earlier = later;
    }
    rt_fault_release(earlier);
    rt_fault_release(atomic_exchange(&queue->fault, fault));
}

static int fail_with(const rt_fault *fault)
{
    if (fault->buffer->codes[0] == OUT_OF_MEMORY)
        return rt_fail(NUMBA_RT_MEMORY_ERROR,
                       "%s: too little memory for all of its work-items that wait at one time",
                       fault->program->name);
    int which = !fault->buffer->codes[0];
    return rt_python.fail_with_fault(
        fault->program, fault->buffer->codes[which], fault->buffer->items[which],
        fault->space.global, fault->label, fault->buffer->index, fault->buffer->extent,
        fault->buffer->message, fault->buffer->has_message ? sizeof fault->buffer->message : 0);
}

int rt_fault_check(numba_rt_queue *queue)
{
    rt_fault *fault = queue->fault ? atomic_exchange(&queue->fault, NULL) : NULL;
    /* A launch on several queues posts to all of them, and is reported once. */
    int status = fault && !atomic_exchange(&fault->reported, true) ? fail_with(fault) : 0;
    rt_fault_release(fault);
    return status;
}

/* It does not go by way of the queue, where another thread could take or displace it. */
int rt_fault_check_own(rt_fault *fault, numba_rt_queue *queue)
{
    if (rt_fault_check(queue) < 0)
        return -1;
    return has_happened(fault) && !atomic_exchange(&fault->reported, true) ? fail_with(fault) : 0;
}

void rt_faults_before_fork(void) { pthread_mutex_lock(&spares_lock); }

void rt_faults_after_fork(void) { pthread_mutex_unlock(&spares_lock); }
