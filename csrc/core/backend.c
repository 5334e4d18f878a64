/* Checks a back end's table, and gives it the runtime's services. */
#include "core/backend.h"

#include "core/copy_plan.h"
#include "core/error.h"
#include "core/event.h"
#include "core/interpreter.h"
#include "core/parameter_types.h"
#include "core/signals.h"
#include "core/threads.h"

static void *load_code(const numba_rt_kernel *kernel) { return rt_python.load_code(kernel); }

static void unload_code(const numba_rt_kernel *kernel) { rt_python.unload_code(kernel); }

static const numba_rt_services services = {
    .fail = rt_fail,
    .block = rt_event_block,
    .is_finished = rt_event_is_finished,
    .call_interruptibly = rt_block_elsewhere,
    .run_plan = rt_plan_run,
    .check_types = rt_check_types,
    .load_code = load_code,
    .unload_code = unload_code,
    .parallel_for = rt_parallel_for,
    .nanoseconds = rt_nanoseconds,
};

static const char *missing_member(const numba_rt_backend *backend)
{
    bool runs_later = backend->poll || backend->wait || backend->adopt_event;
    const struct {
        const char *name;
        bool is_fine;
    } members[] = {
        {"allocate", backend->allocate},
        {"deallocate", backend->deallocate},
        {"engines", backend->engines && backend->engines->name},
        {"build", backend->build},
        {"enqueue", backend->enqueue},
        {"poll", backend->poll || !runs_later},
        {"wait", backend->wait || !runs_later},
    };
    for (size_t i = 0; i < RT_LENGTH(members); i++)
        if (!members[i].is_fine)
            return members[i].name;
    return NULL;
}

int rt_backend_attach(const numba_rt_backend *backend)
{
    if (backend->version != NUMBA_RT_BACKEND_VERSION)
        return rt_fail(
            NUMBA_RT_BACKEND_ERROR,
            "the back end was built for version %u of numba_rt_backend.h, but this "
            "numba_rt has version %d: rebuild it with the header in numba_rt.get_include()",
            backend->version, NUMBA_RT_BACKEND_VERSION);
    const char *missing = missing_member(backend);
    if (missing)
        return rt_fail(NUMBA_RT_BACKEND_ERROR,
                       "the back end's table has no `%s`, which numba_rt_backend.h requires",
                       missing);
    if (backend->attach)
        backend->attach(&services);
    return 0;
}
