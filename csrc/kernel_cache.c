/* The process-wide cache of built kernels.
 *
 * Nothing is evicted: Intel's driver keeps a build's memory even after its
 * kernel is deleted. Entries never change once listed, so look-ups take no lock.
 */
#include "runtime.h"

enum { BUCKETS = 1024 };

static numba_rt_kernel *_Atomic buckets[BUCKETS];
static atomic_llong kernel_count;

static bool is_same_module(const numba_rt_kernel *a, const numba_rt_kernel *b)
{
    return a->hash == b->hash && a->context == b->context && a->device == b->device &&
           a->size == b->size && !strcmp(a->options, b->options) &&
           !memcmp(a->code, b->code, a->size);
}

static numba_rt_kernel *find(numba_rt_kernel *entry, const numba_rt_kernel *key)
{
    while (entry && (strcmp(entry->name, key->name) || !is_same_module(entry, key)))
        entry = entry->next;
    return entry;
}

static const numba_rt_kernel *find_sibling(const numba_rt_kernel *entry, const numba_rt_kernel *key)
{
    while (entry && !is_same_module(entry, key))
        entry = entry->next;
    return entry;
}

/* One block that holds the entry and its own copy of the key. */
static numba_rt_kernel *copy_key(const numba_rt_kernel *key, const numba_rt_kernel *sibling)
{
    size_t name_size = strlen(key->name) + 1, options_size = strlen(key->options) + 1;
    size_t code_size = sibling ? 0 : key->size;
    numba_rt_kernel *kernel = malloc(sizeof *kernel + code_size + name_size + options_size);
    if (!kernel)
        return NULL;
    char *tail = (char *)(kernel + 1);
    *kernel = *key;
    kernel->code = sibling ? sibling->code : memcpy(tail, key->code, code_size);
    kernel->name = memcpy(tail + code_size, key->name, name_size);
    kernel->options = memcpy(tail + code_size + name_size, key->options, options_size);
    return kernel;
}

/* Our compiler starts an entry point's name with its index space: see
 * entry_name in numba_rt/compiler/front_end.py. */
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

/* A driver may end the process over code that it does not know. */
static int try_elsewhere(const numba_rt_kernel *kernel)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result =
        PyObject_CallMethod(kernel->device->driver, "try_build", "y#ss", kernel->code,
                            (Py_ssize_t)kernel->size, kernel->name, kernel->options);
    int status = result ? 0 : rt_fail_from_python();
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

static numba_rt_kernel *build_or_get(numba_rt_kernel key, bool is_tried)
{
    numba_rt_kernel *_Atomic *bucket = &buckets[(uint64_t)key.hash % BUCKETS];
    numba_rt_kernel *found = find(*bucket, &key);
    if (found)
        return found;
    const numba_rt_kernel *sibling = find_sibling(*bucket, &key);
    if (!is_tried && !sibling && try_elsewhere(&key) < 0)
        return NULL;

    numba_rt_kernel *kernel = copy_key(&key, sibling);
    if (!kernel) {
        rt_fail_no_memory();
        return NULL;
    }
    read_index_space(kernel);
    /* A build may call Python, so no lock is held across it. Two threads may
     * both build; the slower one's result is dropped. */
    PyThreadState *gil = rt_release_gil();
    int status = key.device->backend->build(kernel, sibling);
    rt_restore_gil(gil);

    kernel->next = *bucket;
    while (status == 0 && !(found = find(kernel->next, &key))) {
        if (atomic_compare_exchange_weak(bucket, &kernel->next, kernel)) {
            kernel_count++;
            return kernel;
        }
    }
    free(kernel);
    return found;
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
        rt_fail(rt_python.backend_error, "cannot build %s: the context is not one of %s", name,
                device->name);
    else if (size <= 0)
        rt_fail(rt_python.backend_error, "cannot build %s from %lld bytes", name, (long long)size);
    else
        return build_or_get(key_of(context, device, hash, code, size, options, name), false);
    return NULL;
}

int64_t numba_rt_kernel_cache_size(void) { return kernel_count; }
