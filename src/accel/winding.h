/* Generalized winding numbers (Jacobson, Kavan and Sorkine-Hornung, 2013), without a sum over
 * faces.
 *
 * Close each open surface by hanging a curtain from its rim down to z = -infinity. The whole then
 * has a whole winding number: the signed count of faces straight above the point. Taking away the
 * solid angle of the curtain leaves that of the surface. A closed mesh has no rim, so it costs one
 * ray and the result is exact. */
#ifndef RG_ACCEL_WINDING_H
#define RG_ACCEL_WINDING_H

#include "accel/nearest_search.h"
#include "accel/segment_leaf.h"
#include "base/buffer.h"

/* What stands for the segments in each slot of a node, seen from afar. With e a segment's vector
 * and m its midpoint from the center of the slot's box: the sums of e and of e m', for x and y. */
typedef struct rg_rim_moments {
    float vector[2][RG_WIDTH], spread[2][3][RG_WIDTH];
    float length[RG_WIDTH];
} rg_rim_moments;

/* The directed edges along which surfaces are open, part after part. */
typedef struct rg_rim {
    rg_segment *segments;
    int32_t *sources; /* the given segment that each one is, or its complement if reversed */
    int64_t count;
    int32_t *part_offsets;
    rg_tree tree; /* none if there are few */
    rg_rim_moments *moments;
} rg_rim;

/* Replaces the rim. Opposite segments of a part cancel, as along a seam of split vertices. */
rg_status rg_build_rim(rg_rim *rim, const rg_segment *segments, const int32_t *part_numbers,
                       int64_t count, int64_t part_count);
void rg_release_rim(rg_rim *rim);

/* Copies what searches need into a device's `block`, and makes `copy` a view of that. */
rg_status rg_publish_rim(const rg_rim *rim, int64_t part_count, int32_t device, rg_buffer *block,
                         rg_rim *copy);

typedef enum rg_winding_mode {
    RG_WINDING_EXACT,
    RG_WINDING_ESTIMATE, /* distant parts of the rim count by their moments */
    RG_WINDING_SIDE      /* an estimate, made exact where it is near 1/2 */
} rg_winding_mode;

typedef struct rg_winding_batch {
    rg_queries queries;
    const rg_rim *rim;
    rg_winding_mode mode;
} rg_winding_batch;

/* Writes results[0] to results[end - begin - 1], NaN for inert rows, on the calling thread. */
typedef void rg_winding_function(const rg_winding_batch *batch, int64_t begin, int64_t end,
                                 float *results);
rg_winding_function rg_find_windings;

/* The same for all rows, on a CUDA device. */
void rg_launch_windings(const rg_winding_batch *batch, int64_t rows, float *results,
                        rg_arena *arena);

#endif
