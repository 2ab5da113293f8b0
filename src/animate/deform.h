/* The arrays and tasks of blend_shapes, skin and evaluate_barycentric. */
#ifndef RG_ANIMATE_DEFORM_H
#define RG_ANIMATE_DEFORM_H

#include "base/job.h"

enum { SHAPES_TEMPLATE, SHAPES_DELTAS, SHAPES_WEIGHTS, SHAPES_RESULT };
enum { LANDMARK_VERTICES, LANDMARK_FACES, LANDMARK_FACE, LANDMARK_WEIGHTS, LANDMARK_POINTS };
enum { PALETTE_TRANSFORMS, PALETTE_INVERSE_BIND, PALETTE_ROWS };
enum { SKIN_VERTICES, SKIN_PALETTE, SKIN_WEIGHTS, SKIN_JOINTS, SKIN_RESULT, SKIN_PORTS };

/* A joint's row of the palette begins with the top of its matrix, or with a dual quaternion. Its
 * last entry is 0 if those are finite. */
enum { PALETTE_WIDTH = 16, MATRIX_WIDTH = 12, DUAL_WIDTH = 8 };

enum { SKIN_HOST_FRAMES = 8 };

typedef struct skinning {
    rg_pass pass;
    bool is_dual;
    int64_t frames, vertices, joints, slots;
    int64_t vertex_step, palette_step; /* from frame to frame; 0 where all share one */
    int64_t tile_frames;               /* taken together; 1 on a device */
    /* By port; NULL where absent or not wanted. */
    void *values[SKIN_PORTS], *derivatives[SKIN_PORTS];
    /* The palette's gradient is first summed for each block of each frame's vertices. */
    int64_t block_rows, blocks;
    void *block_sums;
} skinning;

#endif
