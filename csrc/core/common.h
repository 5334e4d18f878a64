/* The C library's headers, and a little arithmetic. Include it before any of the system's. */
#ifndef RT_CORE_COMMON_H
#define RT_CORE_COMMON_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE 1
#endif

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Python's objects and threads, which only python/ can look into. These are its own tags, so it
 * needs no casts. */
typedef struct _object rt_object;
typedef struct _ts rt_thread_state;

#define RT_LENGTH(array) (sizeof(array) / sizeof *(array))

static inline int64_t rt_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t rt_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t rt_divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t rt_round_up(int64_t a, int64_t b) { return rt_divide_up(a, b) * b; }

#endif
