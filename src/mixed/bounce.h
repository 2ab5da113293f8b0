/* The small operations that turn a mixed scene's hits into chains of reflections, one bounce at a
 * time. Python chains them too. Each struct lists an operation's arrays and options in order. */
#ifndef RG_MIXED_BOUNCE_H
#define RG_MIXED_BOUNCE_H

#include "base/operation.h"

/* Bounces of each ray, [N, K] or [N, K, 3], in the order of rg_reflections. */
typedef struct rg_mixed_slots {
    rg_array valid, t, hit_point, geo_normal, image_source, shape_id, prim_id, global_prim_id;
} rg_mixed_slots;

enum { SLOT_VALID, SLOT_T, SLOT_POINT, SLOT_NORMAL, SLOT_IMAGE, SLOT_SHAPE, SLOT_ARRAYS = 8 };

/* A ray that has missed keeps its last leg, but is no longer active. An inert one is all zeros. */
typedef struct rg_mixed_leg {
    rg_array origins, directions, image, bounce_count, active;
} rg_mixed_leg;

enum { WAY_ORIGIN, WAY_DIRECTION, WAY_IMAGE, WAY_COUNT, WAY_ACTIVE, WAY_ARRAYS };

/* Reflects rays at their hits. The next search begins at `starts`, which is `margin` off the
 * surface, or where there is none at `spawned`; that move has no derivative.
 * Without hits it gives the first leg, and only then is before.active read. */
typedef struct rg_mixed_bounce {
    rg_mixed_leg before;
    rg_array p, geo_n, shape_id, prim_id, global_prim_id, margin, spawned;
    rg_mixed_slots slot; /* out, with K = 1 */
    rg_mixed_leg after;  /* out */
    rg_array starts, t;  /* out */
} rg_mixed_bounce;

enum { MET_P = WAY_ARRAYS, MET_NORMAL, MET_SHAPE, MET_MARGIN = MET_SHAPE + 3, MET_SPAWNED };
enum { BOUNCE_SLOT = MET_SPAWNED + 1, BOUNCE_AFTER = BOUNCE_SLOT + SLOT_ARRAYS };
enum { BOUNCE_STARTS = BOUNCE_AFTER + WAY_ARRAYS, BOUNCE_T };

/* What a scene's spawn needs: the hits on meshes alone, and directions toward the rays' side. */
typedef struct rg_mixed_face_hits {
    rg_array shape_id, global_prim_id, directions;
    rg_array face_shape_id, face_id, backward;
    double mesh_count;
} rg_mixed_face_hits;

/* Sets the margin of the hits on one part, and passes on the others'. Absent ones are 0. */
typedef struct rg_mixed_margin {
    rg_array p, shape_id, prim_id, origins, before;
} rg_mixed_margin;

typedef struct rg_mixed_grid_margin {
    rg_mixed_margin hits;
    rg_array position, scale, margin;
    double first_shape_id, eps_hit, samples[3];
} rg_mixed_grid_margin;

typedef struct rg_mixed_cloud_margin {
    rg_mixed_margin hits;
    rg_array margin;
    double shape_id;
} rg_mixed_cloud_margin;

/* mixed_join_slots, which only Python needs, has a bounce_count for the batch's shape, two sets of
 * slots, and the two side by side. */
extern const rg_op rg_op_mixed_bounce, rg_op_mixed_face_hits, rg_op_mixed_grid_margin;
extern const rg_op rg_op_mixed_cloud_margin;

/* Copies `bytes` of each row, or without a source clears them. Strides are in bytes. */
typedef struct rg_column_copy {
    char *target;
    const char *source;
    int64_t target_stride, source_stride, bytes;
} rg_column_copy;

void rg_copy_columns(rg_column_copy copy, int64_t rows, rg_arena *arena);

/* clang-format off */
#define RG_SLOT_ARRAYS(prefix, slots, reals, others) \
    {prefix "valid", "N," slots, others, RG_FLAG}, {prefix "t", "N," slots, reals}, \
    {prefix "hit_point", "N," slots ",3", reals}, {prefix "geo_normal", "N," slots ",3", reals}, \
    {prefix "image_source", "N," slots ",3", reals}, \
    {prefix "shape_id", "N," slots, others, RG_INDEX}, \
    {prefix "prim_id", "N," slots, others, RG_INDEX}, \
    {prefix "global_prim_id", "N," slots, others, RG_INDEX}
/* clang-format on */

#endif
