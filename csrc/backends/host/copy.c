/* The host's copy engines, and its fill. */
#include "backends/host/copy.h"

#include "core/copy_plan.h"
#include "core/threads.h"

enum {
    LINE = 64,
    GRAIN = 256 << 10,   /* bytes that are worth a thread */
    ROW_GRAIN = 1 << 20, /* likewise, where they lie in one row */
    TILE = 32,           /* a transpose goes in squares, whose lines stay in the cache */
    STRIP = 4096,        /* and any other copy in pieces of rows */
    SHORT_ROW = 32,      /* bytes that a loop moves sooner than memcpy */
};

/* A call of a primitive, whose context is the number of threads. */
typedef struct {
    char *to;
    const char *from;
    int64_t unit;
    numba_rt_axis rows, columns;
    int64_t height, width; /* of a tile */
} block;

static void copy_bytes(const void *context, int64_t thread, int64_t begin, int64_t end)
{
    (void)thread;
    const block *self = context;
    memcpy(self->to + begin, self->from + begin, (size_t)(end - begin));
}

static bool copy_row(void *threads, const numba_rt_plan *plan, char *to, const char *from)
{
    const block row = {.to = to, .from = from};
    rt_parallel_for(copy_bytes, &row, plan->copy.axes[plan->loops].extent * plan->copy.unit,
                    ROW_GRAIN, *(int64_t *)threads);
    return true;
}

static inline __attribute__((always_inline)) void
copy_units(char *to, const char *from, numba_rt_axis rows, numba_rt_axis columns, size_t unit)
{
    for (int64_t i = 0; i < rows.extent; i++, to += rows.to, from += rows.from)
#pragma GCC unroll 4
        for (int64_t j = 0; j < columns.extent; j++)
            memcpy(to + j * columns.to, from + j * columns.from, unit);
}

static bool has_gaps(numba_rt_axis columns, int64_t unit)
{
    return columns.to != unit || columns.from != unit;
}

static void copy_tile(char *to, const char *from, numba_rt_axis rows, numba_rt_axis columns,
                      int64_t unit)
{
    if (!has_gaps(columns, unit) && columns.extent * unit > SHORT_ROW)
        copy_units(to, from, rows, (numba_rt_axis){1, 0, 0}, (size_t)(columns.extent * unit));
    else if (unit == 8)
        copy_units(to, from, rows, columns, 8);
    else if (unit == 4)
        copy_units(to, from, rows, columns, 4);
    else if (unit == 2)
        copy_units(to, from, rows, columns, 2);
    else
        copy_units(to, from, rows, columns, 1);
}

static void copy_tiles(const void *context, int64_t thread, int64_t begin, int64_t end)
{
    (void)thread;
    const block *self = context;
    int64_t across = rt_divide_up(self->columns.extent, self->width);
    for (int64_t tile = begin; tile < end; tile++) {
        int64_t row = tile / across * self->height, column = tile % across * self->width;
        numba_rt_axis rows = self->rows, columns = self->columns;
        rows.extent = rt_min(self->height, rows.extent - row);
        columns.extent = rt_min(self->width, columns.extent - column);
        copy_tile(self->to + row * rows.to + column * columns.to,
                  self->from + row * rows.from + column * columns.from, rows, columns, self->unit);
    }
}

/* The memory that moving one unit touches. */
static int64_t traffic(numba_rt_axis columns, int64_t unit)
{
    return rt_min(rt_max(rt_max(columns.to, llabs(columns.from)), unit), LINE);
}

static bool copy_block(void *threads, const numba_rt_plan *plan, char *to, const char *from)
{
    const numba_rt_axis rows = plan->copy.axes[plan->loops],
                        columns = plan->copy.axes[plan->loops + 1];
    int64_t unit = plan->copy.unit;
    if (rows.extent * columns.extent <= TILE * TILE) {
        copy_tile(to, from, rows, columns, unit);
        return true;
    }
    bool transposes = rows.extent > 1 && llabs(rows.from) < llabs(columns.from);
    int64_t width = rt_min(columns.extent, transposes ? TILE : STRIP);
    int64_t height = rt_min(rows.extent, (transposes ? TILE * TILE : STRIP) / width);
    const block whole = {to, from, unit, rows, columns, height, width};
    rt_parallel_for(
        copy_tiles, &whole, rt_divide_up(rows.extent, height) * rt_divide_up(columns.extent, width),
        rt_divide_up(GRAIN, height * width * traffic(columns, unit)), *(int64_t *)threads);
    return true;
}

const numba_rt_engine rt_host_engines[] = {
    {"memcpy", 1 << 1, .contiguous_rows = true, .worthwhile = 4096, .primitive = copy_row},
    {"loops", 1 << 2, .primitive = copy_block},
    {0},
};

static void make_calls(const void *plan, int64_t thread, int64_t begin, int64_t end)
{
    (void)thread;
    rt_plan_run(plan, &(int64_t){1}, begin, end);
}

/* The threads share out the calls if there are many, and otherwise each call. */
void rt_host_copy(const numba_rt_plan *plan, int64_t threads)
{
    const numba_rt_copy *copy = &plan->copy;
    if (plan->calls < 4 * threads) {
        rt_plan_run(plan, &threads, 0, plan->calls);
        return;
    }
    int64_t units = rt_copy_bytes(copy) / copy->unit / plan->calls;
    int64_t grain = rt_divide_up(GRAIN, units * traffic(copy->axes[copy->ndim - 1], copy->unit));
    rt_parallel_for(make_calls, plan, plan->calls, grain, threads);
}

static void fill_bytes(const void *context, int64_t thread, int64_t begin, int64_t end)
{
    (void)thread;
    const numba_rt_fill *fill = context;
    if (rt_is_one_byte_repeated(fill)) {
        memset(fill->destination + begin, fill->item[0], (size_t)(end - begin));
        return;
    }
    unsigned char line[LINE];
    for (size_t i = 0; i < sizeof line; i++)
        line[i] = fill->item[i % fill->itemsize];
    char *destination = fill->destination;
    for (; end - begin >= LINE; begin += LINE)
        memcpy(destination + begin, line, sizeof line);
    memcpy(destination + begin, line, (size_t)(end - begin));
}

void rt_host_fill(const numba_rt_fill *fill, int64_t threads)
{
    /* One piece for each thread: memset bypasses the caches only for what is large. */
    int64_t size = (int64_t)fill->size;
    rt_parallel_for(fill_bytes, fill, size, rt_round_up(rt_max(size / threads, 1), ROW_GRAIN),
                    threads);
}
