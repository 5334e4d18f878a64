/* Counts references through the table of numba's runtime. */
#include "core/meminfo.h"

#include "core/error.h"

static const struct { /* as in numba's nrt_external.h */
    void *allocate, *allocate_external;
    NRT_MemInfo *(*manage_memory)(void *data, void (*destructor)(void *data));
    void (*acquire)(NRT_MemInfo *meminfo);
    void (*release)(NRT_MemInfo *meminfo);
    void *(*get_data)(NRT_MemInfo *meminfo);
} *nrt;

static void keep(void *data) { (void)data; }

int rt_use_nrt(void *nrt_api)
{
    nrt = nrt_api;
    NRT_MemInfo *probe = nrt->manage_memory(&nrt, keep);
    if (!probe)
        return rt_fail_no_memory();
    bool matches = probe->references == 1 && (uintptr_t)probe->info == (uintptr_t)keep &&
                   probe->data == &nrt && probe->size == 0;
    nrt->release(probe);
    return matches;
}

NRT_MemInfo *rt_meminfo_new(void *data, void (*destructor)(void *data, size_t size, void *info),
                            void *info)
{
    NRT_MemInfo *meminfo = nrt->manage_memory(data, keep);
    if (!meminfo) {
        rt_fail_no_memory();
        return NULL;
    }
    /* numba's table offers no destructor with state. */
    meminfo->destructor = destructor;
    meminfo->info = info;
    return meminfo;
}

void rt_meminfo_retain(NRT_MemInfo *meminfo)
{
    if (meminfo)
        nrt->acquire(meminfo);
}

void rt_meminfo_release(NRT_MemInfo *meminfo)
{
    if (meminfo)
        nrt->release(meminfo);
}
