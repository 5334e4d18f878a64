/* Each device's idle blocks of memory, kept for reuse.
 *
 * A fresh block costs a page fault for each page, some twenty times what filling
 * it costs. Sizes are rounded up to one of eight steps between powers of two.
 */
#include "core/memory_pool.h"

#include <sys/mman.h>

#include "core/pending.h"

enum { SMALLEST_BITS = 8, STEP_BITS = 3, BINS = 64 << STEP_BITS };

/* An idle block is in two lists, each of which starts with the youngest. */
enum { IN_BIN, IN_POOL };

typedef struct {
    rt_block *first, *last;
} block_list;

typedef struct rt_memory_pool {
    block_list bins[BINS], all;
    rt_pool_figures figures;
    struct rt_memory_pool *next;
} memory_pool;

static memory_pool *_Atomic pools;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

memory_pool *rt_pool_new(int64_t limit)
{
    memory_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return NULL;
    pool->figures.limit = limit;
    pool->next = pools;
    while (!atomic_compare_exchange_weak(&pools, &pool->next, pool))
        continue;
    return pool;
}

static int step_bits_of(int64_t size) { return 63 - __builtin_clzll((uint64_t)size) - STEP_BITS; }

static int64_t rounded(int64_t size)
{
    size = rt_max(size, 1 << SMALLEST_BITS);
    return rt_round_up(size, INT64_C(1) << step_bits_of(size));
}

static block_list *bin_of(memory_pool *pool, int64_t size)
{
    int bits = step_bits_of(size);
    return &pool->bins[(bits << STEP_BITS) + (size >> bits) - (1 << STEP_BITS)];
}

static void push(block_list *list, int which, rt_block *block)
{
    block->previous[which] = NULL;
    block->next[which] = list->first;
    *(list->first ? &list->first->previous[which] : &list->last) = block;
    list->first = block;
}

static void unlink_from(block_list *list, int which, rt_block *block)
{
    rt_block *previous = block->previous[which], *next = block->next[which];
    *(previous ? &previous->next[which] : &list->first) = next;
    *(next ? &next->previous[which] : &list->last) = previous;
}

static void take_out(memory_pool *pool, rt_block *block)
{
    unlink_from(bin_of(pool, block->size), IN_BIN, block);
    unlink_from(&pool->all, IN_POOL, block);
    pool->figures.cached -= block->size;
}

static void free_block(rt_block *block)
{
    block->context->backend->deallocate(block->context, block->data);
    free(block);
}

/* Frees the oldest blocks until at most `size` bytes are idle. Needs the lock. */
static void trim_and_unlock(memory_pool *pool, int64_t size)
{
    rt_block *surplus = NULL;
    while (pool->figures.cached > size) {
        rt_block *oldest = pool->all.last;
        take_out(pool, oldest);
        oldest->next[IN_POOL] = surplus;
        surplus = oldest;
    }
    pthread_mutex_unlock(&lock);
    for (rt_block *next; surplus; surplus = next) {
        next = surplus->next[IN_POOL];
        free_block(surplus);
    }
}

static void clear(memory_pool *pool)
{
    pthread_mutex_lock(&lock);
    trim_and_unlock(pool, 0);
}

static rt_block *reuse(memory_pool *pool, const rt_block *wanted)
{
    pthread_mutex_lock(&lock);
    rt_block *block = bin_of(pool, wanted->size)->first;
    while (block && (block->context != wanted->context || block->usm_type != wanted->usm_type ||
                     block->size != wanted->size))
        block = block->next[IN_BIN];
    if (block) {
        take_out(pool, block);
        pool->figures.hits++;
        pool->figures.used += block->size;
    }
    pthread_mutex_unlock(&lock);
    return block;
}

/* Large blocks of the CPU's own memory get huge pages, as NumPy's arrays do. They also get a gap,
 * or their round sizes would put them whole MiB apart. Intel's CPUs then take a load from one for
 * a load of what was just stored to another, and a stencil runs at half its speed. */
static void *new_memory(numba_rt_queue *queue, int64_t size, int usm_type)
{
    enum { HUGE_PAGE = 2 << 20, GAP = 37 << 12 };
    const numba_rt_device *device = queue->device;
    bool is_huge = device->kernels_reach_host_memory && size >= 2 * HUGE_PAGE;
    int64_t gap = is_huge ? rt_min(GAP, device->max_allocation - size) : 0;
    char *data = device->backend->allocate(queue, (size_t)(size + gap), usm_type);
    if (data && is_huge) {
        size_t skipped = -(uintptr_t)data % HUGE_PAGE;
        madvise(data + skipped, (size_t)size - skipped, MADV_HUGEPAGE);
    }
    return data;
}

static rt_block *allocate(numba_rt_queue *queue, rt_block wanted)
{
    memory_pool *pool = queue->device->pool;
    rt_block *block = malloc(sizeof *block);
    if (!block || !(wanted.data = new_memory(queue, wanted.size, wanted.usm_type))) {
        free(block);
        return NULL;
    }
    *block = wanted;
    pthread_mutex_lock(&lock);
    pool->figures.misses++;
    pool->figures.used += block->size;
    pthread_mutex_unlock(&lock);
    return block;
}

rt_block *rt_pool_take(numba_rt_queue *queue, int64_t size, int usm_type)
{
    memory_pool *pool = queue->device->pool;
    rt_block wanted = {.size = rt_min(rounded(size), queue->device->max_allocation),
                       .usm_type = usm_type,
                       .context = queue->context};
    rt_block *block = reuse(pool, &wanted);
    if (block)
        return block;
    rt_queues_retire(); /* finished commands may hold the last reference to a block */
    if ((block = reuse(pool, &wanted)) || (block = allocate(queue, wanted)))
        return block;

    /* Devices may share their memory, so every pool gives up what it can. */
    rt_queues_finish(false);
    for (memory_pool *each = pools; each; each = each->next)
        clear(each);
    wanted.size = rt_max(size, 1 << SMALLEST_BITS);
    return allocate(queue, wanted);
}

void rt_pool_give_back(numba_rt_device *device, rt_block *block)
{
    memory_pool *pool = device->pool;
    pthread_mutex_lock(&lock);
    pool->figures.used -= block->size;
    if (block->size > pool->figures.limit) {
        pthread_mutex_unlock(&lock);
        free_block(block);
        return;
    }
    push(bin_of(pool, block->size), IN_BIN, block);
    push(&pool->all, IN_POOL, block);
    pool->figures.cached += block->size;
    trim_and_unlock(pool, pool->figures.limit);
}

void rt_pool_set_limit(numba_rt_device *device, int64_t limit)
{
    pthread_mutex_lock(&lock);
    device->pool->figures.limit = limit;
    trim_and_unlock(device->pool, limit);
}

void rt_pool_clear(numba_rt_device *device)
{
    rt_queues_retire();
    clear(device->pool);
}

rt_pool_figures rt_pool_read(numba_rt_device *device)
{
    rt_queues_retire();
    pthread_mutex_lock(&lock);
    rt_pool_figures figures = device->pool->figures;
    pthread_mutex_unlock(&lock);
    return figures;
}

void rt_pools_before_fork(void) { pthread_mutex_lock(&lock); }

void rt_pools_after_fork(void) { pthread_mutex_unlock(&lock); }
