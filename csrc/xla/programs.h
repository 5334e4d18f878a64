/* The programs that XLA's executables name by their digests. None is ever taken out. */
#ifndef RT_XLA_PROGRAMS_H
#define RT_XLA_PROGRAMS_H

#include "core/objects.h"

typedef struct {
    int64_t words[2];
} rt_xla_digest;

int rt_xla_add_program(rt_xla_digest digest, numba_rt_program *program);
/* It takes no lock. */
numba_rt_program *rt_xla_find_program(rt_xla_digest digest);

#endif
