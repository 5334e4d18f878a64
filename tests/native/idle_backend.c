/* A back end that is built from the shipped header alone, and can only wait. */
#include "numba_rt_backend.h"

static const numba_rt_services *runtime;
int failure; /* the kind of error with which commands fail, or zero */

static void attach(const numba_rt_services *services) { runtime = services; }

static void *allocate(numba_rt_queue *queue, size_t size, int usm_type) { return NULL; }

static void deallocate(numba_rt_context *context, void *data) {}

static int build(numba_rt_kernel *kernel, const numba_rt_kernel *sibling)
{
    return runtime->fail(NUMBA_RT_BACKEND_ERROR, "cannot build %s", kernel->name);
}

static int open_queue(numba_rt_queue *queue, void *handle)
{
    queue->native = handle;
    return 0;
}

static int enqueue(const numba_rt_command *command, numba_rt_event *event)
{
    const numba_rt_device *device = event->queue->device;
    if (failure)
        return runtime->fail(failure, "%s has %d units", device->name, (int)device->compute_units);
    return 0;
}

static bool poll(numba_rt_event *event) { return true; }

static const numba_rt_engine engines[] = {{"none", 1 << 1}, {0}};

#define MEMBERS                                                                                    \
    .attach = attach, .allocate = allocate, .deallocate = deallocate, .engines = engines,          \
    .build = build, .open_queue = open_queue

const numba_rt_backend idle = {NUMBA_RT_BACKEND_VERSION, MEMBERS, .enqueue = enqueue,
                               .native_library = "idlelib"};
const numba_rt_backend newer = {NUMBA_RT_BACKEND_VERSION + 1, MEMBERS, .enqueue = enqueue};
const numba_rt_backend without_enqueue = {NUMBA_RT_BACKEND_VERSION, MEMBERS};
const numba_rt_backend without_wait = {NUMBA_RT_BACKEND_VERSION, MEMBERS, .enqueue = enqueue,
                                       .poll = poll};
