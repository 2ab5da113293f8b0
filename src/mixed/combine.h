/* The three small operations that join the answers of a mixed scene's parts, one part at a time.
 * Python chains them too. Each struct lists an operation's arrays and options in order. */
#ifndef RG_MIXED_COMBINE_H
#define RG_MIXED_COMBINE_H

#include "base/operation.h"

/* The range in which the next part could hold a nearer hit. With `directions` it is in distances,
 * as a grid takes it. */
typedef struct rg_mixed_limit {
    rg_array origins, active; /* only for the batch's shape */
    rg_array best_t, directions, tmin, tmax;
    rg_array part_tmin, part_tmax;
} rg_mixed_limit;

enum { LIMIT_BEST = 2, LIMIT_DIRECTIONS, LIMIT_TMIN, LIMIT_TMAX, LIMIT_PART_TMIN, LIMIT_PART_TMAX };

/* rg_hits without `valid`. */
typedef struct rg_mixed_record {
    rg_array t, shape_id, prim_id, global_prim_id, p, barycentric, geo_n, n, uv;
} rg_mixed_record;

/* A part's own hits. With `directions`, they are grids' and t is a distance. */
typedef struct rg_part_hits {
    rg_array t, id, p, n, uv, directions;
} rg_part_hits;

/* Replaces the hits so far by the part's where those are nearer. Absent fields are a miss's. */
typedef struct rg_mixed_merge {
    rg_mixed_record before;
    rg_part_hits part;
    rg_mixed_record after;
    rg_array valid, won;
    double first_shape_id, first_prim_id;
} rg_mixed_merge;

enum { HIT_T, HIT_SHAPE, HIT_PRIM, HIT_GLOBAL_PRIM, HIT_P, HIT_WEIGHTS, HIT_GEO_N, HIT_N, HIT_UV };
enum { PART_T = HIT_UV + 1, PART_ID, PART_P, PART_N, PART_UV, PART_DIRECTIONS, MERGED };
enum { FIRST_SHAPE_ID, FIRST_PRIM_ID };

/* Ports have their arrays' numbers, but for the flags, which would be past the last port. */
enum { CHOICE_VALID = MERGED + HIT_P, CHOICE_WON, MERGE_WON = PART_ID };

/* Adds a part's shadow. A ray is blocked if either flag says so, and is still open if it is active
 * and not blocked. The transmittances multiply, and are 1 if absent; a blocked ray's is 0. */
typedef struct rg_mixed_occlude {
    rg_array blocked_before, blocked_by_part, active, transmittance_before, part_transmittance;
    rg_array blocked, open, transmittance;
} rg_mixed_occlude;

enum { SHADE_BLOCKED_BEFORE, SHADE_BLOCKED_BY_PART, SHADE_ACTIVE, SHADE_BEFORE, SHADE_PART };
enum { SHADE_BLOCKED = SHADE_PART + 1, SHADE_OPEN, SHADE_TRANSMITTANCE };

extern const rg_op rg_op_mixed_limit, rg_op_mixed_merge, rg_op_mixed_occlude;

#endif
