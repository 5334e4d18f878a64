#include "xla/handler.h"

#include "core/capture.h"

static rt_xla_queues queues;
static rt_xla_describer *describe_failure;

/* XLA joins its threads after the interpreter has ended, so by then none may be in the runtime,
 * which stops such a thread for good. */
static atomic_bool is_closed;
static atomic_long calls_under_way;

void rt_xla_open(rt_xla_queues given, rt_xla_describer *describer)
{
    queues = given;
    describe_failure = describer;
}

bool rt_xla_close(void)
{
    is_closed = true;
    return !calls_under_way;
}

static rt_xla_error *error_of(const rt_xla_api *api, const char *message)
{
    rt_xla_error_request request = {
        {RT_XLA_SIZE_WITH(rt_xla_error_request, code), NULL}, message, RT_XLA_INTERNAL};
    return api->make_error(&request);
}

static rt_xla_error *unknown_interface(const rt_xla_api *api)
{
    return error_of(api, "numba_rt does not know this jaxlib's foreign function interface");
}

/* XLA asks when the handler is registered, and refuses a version that it has given up. */
static rt_xla_error *tell_version(const rt_xla_api *api, rt_xla_metadata_request *request)
{
    if (api->version.major != RT_XLA_MAJOR ||
        request->extension.size < RT_XLA_SIZE_WITH(rt_xla_metadata_request, metadata) ||
        request->metadata->size < RT_XLA_SIZE_WITH(rt_xla_metadata, traits))
        return unknown_interface(api);
    request->metadata->version = (rt_xla_version){
        {RT_XLA_SIZE_WITH(rt_xla_version, minor), NULL}, RT_XLA_MAJOR, RT_XLA_MINOR};
    request->metadata->traits = 0;
    return NULL;
}

/* NULL unless the frame is laid out as we know it. */
static const rt_xla_recipe *recipe_in(const rt_xla_frame *frame)
{
    const rt_xla_attributes *attributes = &frame->attributes;
    if (frame->head.size < RT_XLA_SIZE_WITH(rt_xla_frame, attributes) ||
        frame->operands.head.size != sizeof(rt_xla_buffers) ||
        frame->results.head.size != sizeof(rt_xla_buffers) || frame->results.count < 1 ||
        frame->results.buffers[0]->head.size < RT_XLA_SIZE_WITH(rt_xla_buffer, shape) ||
        attributes->count != 1 || attributes->kinds[0] != RT_XLA_ARRAY)
        return NULL;
    const rt_xla_array *words = attributes->values[0];
    bool is_recipe =
        words->dtype == RT_XLA_INT64 && words->count * sizeof(int64_t) >= sizeof(rt_xla_recipe);
    return is_recipe ? words->data : NULL;
}

/* XLA flushes subnormal numbers to zero on its threads. A kernel must not, and neither must the
 * pool's threads, which inherit the mode of the thread that starts them. */
#if defined(__x86_64__)
enum { FLUSHING = 0x8040 };
static uint64_t float_mode(void) { return __builtin_ia32_stmxcsr(); }
static void set_float_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
#elif defined(__aarch64__)
enum { FLUSHING = 1 << 24 };
static uint64_t float_mode(void)
{
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
enum { FLUSHING = 0 };
static uint64_t float_mode(void) { return 0; }
static void set_float_mode(uint64_t mode) { (void)mode; }
#endif

static rt_xla_error *run(const rt_xla_frame *frame, const rt_xla_recipe *recipe)
{
    /* XLA may call on the thread that is capturing, and needs its results now. */
    rt_object *capture = rt_active_capture;
    rt_active_capture = NULL;
    uint64_t mode = float_mode();
    set_float_mode(mode & ~(uint64_t)FLUSHING);
    int status = rt_xla_call(frame, recipe, queues);
    char *text = status == 0 ? NULL : describe_failure();
    set_float_mode(mode);
    rt_active_capture = capture;
    if (status == 0)
        return NULL;
    rt_xla_error *error = error_of(frame->api, text ? text : "a kernel has failed");
    free(text);
    return error;
}

rt_xla_error *rt_xla_handler(rt_xla_frame *frame)
{
    rt_xla_extension *extension = frame->head.extension;
    if (extension && extension->kind == RT_XLA_ASKS_FOR_METADATA)
        return tell_version(frame->api, (rt_xla_metadata_request *)extension);
    const rt_xla_recipe *recipe = recipe_in(frame);
    if (!recipe)
        return unknown_interface(frame->api);
    calls_under_way++;
    rt_xla_error *error =
        is_closed ? error_of(frame->api, "no kernel runs while Python exits") : run(frame, recipe);
    calls_under_way--;
    return error;
}
