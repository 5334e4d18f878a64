/* The runtime's side of numba_rt_backend.h. */
#ifndef RT_CORE_BACKEND_H
#define RT_CORE_BACKEND_H

#include "core/objects.h"

/* Makes a table ready for use. Fails if it is of another version, or incomplete. */
int rt_backend_attach(const numba_rt_backend *backend);

#endif
