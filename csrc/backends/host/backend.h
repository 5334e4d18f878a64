/* The host back end. */
#ifndef RT_BACKENDS_HOST_BACKEND_H
#define RT_BACKENDS_HOST_BACKEND_H

#include "core/objects.h"

extern const numba_rt_backend rt_host_backend;

#endif
