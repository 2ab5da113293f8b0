/* Line segments as a tree's primitives. */
#ifndef RG_ACCEL_SEGMENT_LEAF_H
#define RG_ACCEL_SEGMENT_LEAF_H

#include "accel/tree.h"

/* Unused slots and hidden segments have NaN ends. */
typedef struct rg_segment_leaf {
    float ends[2][3][RG_WIDTH]; /* end, axis, slot */
    int32_t unused[RG_WIDTH], ids[RG_WIDTH];
} rg_segment_leaf;

/* The leaf of a radix tree. */
typedef struct rg_lone_segment {
    _Alignas(16) float ends[2][3];
    int32_t unused, id;
} rg_lone_segment;

typedef struct rg_segment {
    rg_quad start, end;
} rg_segment;

typedef struct rg_segments {
    const rg_segment *all;
    const uint8_t *shown; /* optional */
    int32_t device;
} rg_segments;

rg_primitives rg_segment_primitives(const rg_segments *segments, int64_t count);

void rg_fit_lone_segments(const void *data, const struct rg_radix_tree *tree, rg_arena *arena);

#endif
