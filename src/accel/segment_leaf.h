/* Line segments as a tree's primitives. */
#ifndef RG_ACCEL_SEGMENT_LEAF_H
#define RG_ACCEL_SEGMENT_LEAF_H

#include "accel/tree.h"

/* Unused slots and hidden segments have NaN ends. */
typedef struct rg_segment_leaf {
    float ends[2][3][RG_WIDTH]; /* end, axis, slot */
    int32_t unused[RG_WIDTH], ids[RG_WIDTH];
} rg_segment_leaf;

typedef struct rg_segment {
    rg_quad start, end;
} rg_segment;

typedef struct rg_segments {
    const rg_segment *all;
    const uint8_t *shown; /* optional */
} rg_segments;

rg_primitives rg_segment_primitives(const rg_segments *segments, int64_t count);

#endif
