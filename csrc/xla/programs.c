/* A hash table that only grows, so that readers need no lock. */
#include "xla/programs.h"

#include "core/error.h"

typedef struct entry {
    rt_xla_digest digest;
    numba_rt_program *program;
    struct entry *next;
} entry;

static entry *_Atomic buckets[256];

static entry *_Atomic *bucket_of(rt_xla_digest digest)
{
    return &buckets[(uint64_t)digest.words[0] % RT_LENGTH(buckets)];
}

int rt_xla_add_program(rt_xla_digest digest, numba_rt_program *program)
{
    entry *added = malloc(sizeof *added);
    if (!added)
        return rt_fail_no_memory();
    *added = (entry){digest, rt_program_retain(program), *bucket_of(digest)};
    while (!atomic_compare_exchange_weak(bucket_of(digest), &added->next, added))
        continue;
    return 0;
}

numba_rt_program *rt_xla_find_program(rt_xla_digest digest)
{
    for (entry *each = *bucket_of(digest); each; each = each->next)
        if (memcmp(&each->digest, &digest, sizeof digest) == 0)
            return each->program;
    rt_fail(NUMBA_RT_LAUNCH_ERROR,
            "this XLA program calls a kernel that this process has not compiled: trace its "
            "function here first, with the same kernel and the same release of numba_rt");
    return NULL;
}
