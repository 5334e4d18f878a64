/* Fitting a copy to one of a back end's engines. */
#ifndef RT_CORE_COPY_PLAN_H
#define RT_CORE_COPY_PLAN_H

#include "core/objects.h"

/* The same copy in the fewest axes and the widest units. An empty one has a unit of zero. */
void rt_copy_simplify(numba_rt_copy *copy);
/* Fits plan->copy, which is simplified, to an engine. */
void rt_plan_fit(numba_rt_plan *plan, const numba_rt_engine *engine);
/* Fits it to the best of these engines. False if only a kernel suits, and none may run. */
bool rt_plan_choose(numba_rt_plan *plan, const numba_rt_engine *engines, bool may_run_kernel);
/* Makes the calls [begin, end) of the primitive, up to the first that fails. */
bool rt_plan_run(const numba_rt_plan *plan, void *context, int64_t begin, int64_t end);
int64_t rt_copy_bytes(const numba_rt_copy *copy);

#endif
