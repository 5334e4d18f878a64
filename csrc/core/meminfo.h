/* numba's reference-counted handle of memory. */
#ifndef RT_CORE_MEMINFO_H
#define RT_CORE_MEMINFO_H

#include "core/objects.h"

struct MemInfo { /* as in numba's nrt.cpp; rt_use_nrt checks the layout */
    atomic_size_t references;
    void (*destructor)(void *data, size_t size, void *info);
    void *info;
    void *data;
    size_t size;
};

/* 1 if this numba's MemInfo is the one above, 0 if it is not, and -1 for a failure. */
int rt_use_nrt(void *nrt_api);
NRT_MemInfo *rt_meminfo_new(void *data, void (*destructor)(void *data, size_t size, void *info),
                            void *info);
/* Both take NULL. */
void rt_meminfo_retain(NRT_MemInfo *meminfo);
void rt_meminfo_release(NRT_MemInfo *meminfo);

#endif
