/* The process-wide cache of built kernels.
 *
 * Each look-up counts as a use. A program ends its uses when it is freed; other callers never do.
 */
#include "core/kernel_cache.h"

#include "core/error.h"
#include "core/interpreter.h"

enum { BUCKETS = 1024 };

typedef struct entry {
    numba_rt_kernel kernel;
    int64_t uses;
    struct entry *sibling; /* whose module it shares, and of which it is a use; or NULL */
} entry;

static numba_rt_kernel *buckets[BUCKETS];
static atomic_llong kernel_count;
/* Of the buckets and of the uses. Its holder waits for nothing else. */
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) { pthread_mutex_lock(&cache_lock); }

static void unlock(void) { pthread_mutex_unlock(&cache_lock); }

__attribute__((constructor)) static void hold_across_forks(void)
{
    pthread_atfork(lock, unlock, unlock);
}

static bool is_same_module(const numba_rt_kernel *a, const numba_rt_kernel *b)
{
    return a->hash == b->hash && a->context == b->context && a->device == b->device &&
           a->size == b->size && !strcmp(a->options, b->options) &&
           !memcmp(a->code, b->code, a->size);
}

/* The link to the entry for a key, or with `any_name` to one of its module. It may hold NULL. */
static numba_rt_kernel **find(const numba_rt_kernel *key, bool any_name)
{
    numba_rt_kernel **link = &buckets[(uint64_t)key->hash % BUCKETS];
    while (*link &&
           !((any_name || !strcmp((*link)->name, key->name)) && is_same_module(*link, key)))
        link = &(*link)->next;
    return link;
}

static entry *use(const numba_rt_kernel *key, bool any_name)
{
    lock();
    entry *found = (entry *)*find(key, any_name);
    if (found)
        found->uses++;
    unlock();
    return found;
}

/* One block that holds the entry and its own copy of the key. */
static entry *new_entry(const numba_rt_kernel *key, entry *sibling)
{
    size_t name_size = strlen(key->name) + 1, options_size = strlen(key->options) + 1;
    size_t code_size = sibling ? 0 : key->size;
    entry *self = malloc(sizeof *self + code_size + name_size + options_size);
    if (!self)
        return NULL;
    char *tail = (char *)(self + 1);
    *self = (entry){*key, 1, sibling};
    self->kernel.code = sibling ? sibling->kernel.code : memcpy(tail, key->code, code_size);
    self->kernel.name = memcpy(tail + code_size, key->name, name_size);
    self->kernel.options = memcpy(tail + code_size + name_size, key->options, options_size);
    return self;
}

static void destroy(entry *self)
{
    const numba_rt_backend *backend = self->kernel.device->backend;
    if (backend->destroy)
        backend->destroy(&self->kernel);
    if (self->sibling)
        rt_kernel_release(&self->sibling->kernel);
    free(self);
}

void rt_kernel_release(const numba_rt_kernel *kernel)
{
    if (!kernel->device->backend->destroy)
        return;
    lock();
    numba_rt_kernel **link = find(kernel, false);
    entry *found = (entry *)*link;
    bool is_last = --found->uses == 0;
    if (is_last) {
        *link = found->kernel.next;
        kernel_count--;
    }
    unlock();
    if (is_last)
        destroy(found);
}

/* Our compiler starts an entry point's name with its index space: see
 * entry_name in numba_rt/frontend/whole_kernel/compiling.py. */
static void read_index_space(numba_rt_kernel *kernel)
{
    char ndim[2];
    if (sscanf(kernel->name, "numba_rt_range%1[123]_", ndim) == 1) {
        kernel->ndim = ndim[0] - '0';
    } else if (sscanf(kernel->name, "numba_rt_ndrange%1[123]_", ndim) == 1) {
        kernel->ndim = ndim[0] - '0';
        kernel->grouped = true;
    }
}

static entry *build(const numba_rt_kernel *key, entry *sibling)
{
    entry *built = new_entry(key, sibling);
    if (!built) {
        rt_fail_no_memory();
        return NULL;
    }
    read_index_space(&built->kernel);
    rt_thread_state *gil = rt_release_gil();
    int status = key->device->backend->build(&built->kernel, sibling ? &sibling->kernel : NULL);
    rt_restore_gil(gil);
    if (status == 0)
        return built;
    free(built);
    return NULL;
}

/* A build may call Python, so no lock is held across it. Two threads may both build; the slower
 * one's result is dropped. */
static entry *insert(entry *built)
{
    lock();
    numba_rt_kernel **link = find(&built->kernel, false);
    entry *faster = (entry *)*link;
    if (faster) {
        faster->uses++;
    } else {
        *link = &built->kernel;
        kernel_count++;
    }
    unlock();
    if (faster)
        destroy(built);
    return faster ? faster : built;
}

static numba_rt_kernel *build_or_get(numba_rt_kernel key, bool is_tried)
{
    entry *found = use(&key, false);
    if (found)
        return &found->kernel;
    entry *sibling = use(&key, true);
    /* A driver may end the process over code that it does not know. */
    if (!is_tried && !sibling && rt_python.try_build(&key) < 0)
        return NULL;
    entry *built = build(&key, sibling);
    if (!built && sibling)
        rt_kernel_release(&sibling->kernel);
    return built ? &insert(built)->kernel : NULL;
}

static numba_rt_kernel key_of(numba_rt_context *context, numba_rt_device *device, int64_t hash,
                              const void *code, int64_t size, const char *options, const char *name)
{
    return (numba_rt_kernel){.context = context,
                             .device = device,
                             .hash = hash,
                             .code = code,
                             .size = (size_t)size,
                             .options = options ? options : "",
                             .name = name};
}

numba_rt_kernel *rt_build_tried(numba_rt_context *context, numba_rt_device *device, int64_t hash,
                                const void *code, int64_t size, const char *options,
                                const char *name)
{
    return build_or_get(key_of(context, device, hash, code, size, options, name), true);
}

numba_rt_kernel *numba_rt_build_or_get_kernel(numba_rt_context *context, numba_rt_device *device,
                                              int64_t hash, const void *code, int64_t size,
                                              const char *options, const char *name)
{
    const char *missing = !context  ? "context"
                          : !device ? "device"
                          : !code   ? "code"
                          : !name   ? "name"
                                    : NULL;
    if (missing)
        rt_fail_null("build_or_get_kernel", missing);
    else if (context->backend != device->backend)
        rt_fail(NUMBA_RT_BACKEND_ERROR, "cannot build %s: the context is not one of %s", name,
                device->name);
    else if (size <= 0)
        rt_fail(NUMBA_RT_BACKEND_ERROR, "cannot build %s from %lld bytes", name, (long long)size);
    else
        return build_or_get(key_of(context, device, hash, code, size, options, name), false);
    return NULL;
}

int64_t numba_rt_kernel_cache_size(void) { return kernel_count; }
