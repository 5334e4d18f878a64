/* Measures a thread's stack, and borrows a larger one. */
#include "core/stack.h"

#include "core/threads.h"

/* The private arrays of 16 lanes, and the MiB that Intel's CPU driver sets aside for the rest. */
enum { DRIVERS_STACK = 16 * (32 << 10) + (1 << 20) };

int64_t rt_stack_left(void)
{
    static _Thread_local struct {
        void *bottom;
        size_t size;
    } stack;
    pthread_attr_t attributes;
    if (!stack.size && !pthread_getattr_np(pthread_self(), &attributes)) {
        pthread_attr_getstack(&attributes, &stack.bottom, &stack.size);
        pthread_attr_destroy(&attributes);
    }
    uintptr_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.bottom;
    return left < stack.size ? (int64_t)left : 0;
}

typedef struct {
    void (*block)(void *argument);
    void *argument;
} call;

static void *make_call(void *argument)
{
    const call *self = argument;
    self->block(self->argument);
    return NULL;
}

void rt_call_on_large_stack(void (*block)(void *argument), void *argument)
{
    pthread_t thread;
    call self = {block, argument};
    if (rt_stack_left() >= DRIVERS_STACK || rt_start_thread(&thread, make_call, &self))
        block(argument);
    else
        pthread_join(thread, NULL);
}
