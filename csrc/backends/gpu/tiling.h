/* A launch of one of our kernels as nd-ranges of a bounded size.
 *
 * Such a kernel takes each dimension's offset and extent after the caller's arguments, and skips
 * the work-items beyond the extent. So a range can be padded to whole groups, and go out in tiles.
 */
#ifndef RT_BACKENDS_GPU_TILING_H
#define RT_BACKENDS_GPU_TILING_H

#include "core/objects.h"

typedef struct {
    int64_t max_items;      /* in one of the driver's launches */
    int64_t max_group_size; /* for this kernel */
    int64_t item_cost;      /* instructions for one work-item of a range; zero if unknown */
} rt_kernel_limits;

typedef struct {
    const int64_t *global; /* the launch's own */
    int64_t local[3];
    int64_t step[3];   /* the extents of a whole tile */
    int64_t offset[3]; /* of the present one */
} rt_tiling;

/* Starts at the first tile. The launch is not empty. */
void rt_tiling_start(rt_tiling *tiling, const numba_rt_launch *launch, rt_kernel_limits limits);
/* The present tile's work-items, padded to whole groups. */
void rt_tile_extents(const rt_tiling *tiling, size_t extents[3]);
/* False after the last. */
bool rt_next_tile(rt_tiling *tiling);

#endif
