/* Makes the runtime's calls of the C library and of dpctl fail, and counts what they made.
 *
 * `attach` redirects the imports of the extension module alone, so the runtime has no hooks for
 * tests, and Python, numba and the driver are undisturbed.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/sycl/dpctl_api.h"

enum { NONE, ONE_CALL, ALL_LATER_CALLS, NEW_SITE };

atomic_long live;  /* blocks of memory, and the driver's objects */
long mode, spared; /* the latter counts down the calls before the first that fails */
char failed[1024]; /* the names of the functions that did */

static bool fails(const char *function, void *site)
{
    static void *sites[256];
    static size_t site_count;
    if (mode == NONE || (mode != NEW_SITE && spared-- > 0))
        return false;
    if (mode == NEW_SITE) {
        for (size_t i = 0; i < site_count; i++)
            if (sites[i] == site)
                return false;
        sites[site_count++] = site;
    }
    if (mode != ALL_LATER_CALLS)
        mode = NONE;
    if (!strstr(failed, function))
        strcat(failed, function);
    return true;
}

#define FAILS(function) fails(" " #function " ", __builtin_return_address(0))

static void *counted(void *made)
{
    live += !!made;
    return made;
}

static void *our_malloc(size_t size) { return FAILS(malloc) ? NULL : counted(malloc(size)); }

static void *our_calloc(size_t count, size_t size)
{
    return FAILS(calloc) ? NULL : counted(calloc(count, size));
}

static void *our_aligned_alloc(size_t alignment, size_t size)
{
    return FAILS(aligned_alloc) ? NULL : counted(aligned_alloc(alignment, size));
}

static int our_posix_memalign(void **data, size_t alignment, size_t size)
{
    int error = FAILS(posix_memalign) ? ENOMEM : posix_memalign(data, alignment, size);
    live += !error;
    return error;
}

static char *our_strdup(const char *text) { return FAILS(strdup) ? NULL : counted(strdup(text)); }

static void our_free(void *data)
{
    live -= !!data;
    free(data);
}

static int our_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                              void *(*run)(void *), void *argument)
{
    return FAILS(pthread_create) ? EAGAIN : pthread_create(thread, attributes, run, argument);
}

/* dpctl's functions take up to ten integers and pointers. Those that give a pointer make
 * something, or fail with NULL. */
#define WORDS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j
#define WRAP(result, name, parameters)                                                             \
    static void *(*their_##name)(WORDS);                                                           \
    static void *our_##name(WORDS)                                                                 \
    {                                                                                              \
        bool makes = !strcmp(#result, "void *");                                                   \
        if (makes && FAILS(name))                                                                  \
            return NULL;                                                                           \
        void *made = their_##name(a, b, c, d, e, f, g, h, i, j);                                   \
        live -= strstr(#name, "Delete") || strstr(#name, "free");                                  \
        return makes ? counted(made) : made;                                                       \
    }
DPCTL_FUNCTIONS(WRAP)

static void *our_dlsym(void *library, const char *symbol)
{
    void *theirs = dlsym(library, symbol);
#define REDIRECT(result, name, parameters)                                                         \
    if (!strcmp(symbol, "DPCTL" #name) && (their_##name = theirs))                                 \
        return our_##name;
    DPCTL_FUNCTIONS(REDIRECT)
    return theirs;
}

static void *replacement(const char *symbol)
{
#define REPLACE(name) !strcmp(symbol, #name) ? (void *)our_##name:
    return REPLACE(malloc) REPLACE(calloc) REPLACE(aligned_alloc) REPLACE(posix_memalign)
        REPLACE(strdup) REPLACE(free) REPLACE(pthread_create) REPLACE(dlsym) NULL;
}

static void redirect(const struct link_map *module, const uintptr_t *tags, int table, int size)
{
    const Elf64_Rela *entries = (void *)tags[table];
    const Elf64_Sym *symbols = (void *)tags[DT_SYMTAB];
    for (size_t i = 0; i < tags[size] / sizeof *entries; i++) {
        size_t name = symbols[ELF64_R_SYM(entries[i].r_info)].st_name;
        void *ours = replacement((const char *)tags[DT_STRTAB] + name);
        uintptr_t slot = module->l_addr + entries[i].r_offset, page = (uintptr_t)getpagesize();
        if (ours && !mprotect((void *)(slot & -page), page, PROT_READ | PROT_WRITE))
            *(void **)slot = ours;
    }
}

void attach(const char *path)
{
    struct link_map *module;
    dlinfo(dlopen(path, RTLD_NOW | RTLD_NOLOAD), RTLD_DI_LINKMAP, &module);
    uintptr_t tags[DT_NUM] = {0};
    for (const Elf64_Dyn *entry = module->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag < DT_NUM)
            tags[entry->d_tag] = entry->d_un.d_val;
    redirect(module, tags, DT_JMPREL, DT_PLTRELSZ);
    redirect(module, tags, DT_RELA, DT_RELASZ);
}
