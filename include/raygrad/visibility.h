/* What lies between points of a scene.
 *
 * A segment is visible when no face crosses it strictly between its ends. A face whose plane holds
 * an end, up to rounding, does not block, so points on surfaces need no offset. Swapping the ends
 * never changes the answer. A segment without length is visible; one that is inactive or has a
 * non-finite end is not. None of this has a derivative.
 *
 * These arrays are optional, and mean the same in every query:
 *   ignore            [N, K] int32  global ids of faces that do not block this row, padded with -1
 *   surface_group_id  [face_count] int32: a listed face stands for all that have its number here,
 *                     unless that is negative
 *   active            [N] bool */
#ifndef RAYGRAD_VISIBILITY_H
#define RAYGRAD_VISIBILITY_H

#include "raygrad/scene.h"

typedef struct rg_visibility {
    rg_array start, end; /* [N, 3] */
    rg_array ignore, surface_group_id, active;
    rg_array visible; /* out [N] bool */
    rg_array blocker; /* out [N] int32: the blocking face nearest the start, or -1 */
} rg_visibility;

/* Needs no workspace. It is faster without `blocker`. */
RG_API rg_status rg_scene_visible(const rg_scene *scene, const rg_visibility *arrays,
                                  rg_context *context);

typedef struct rg_pair_visibility {
    rg_array start, end_a, end_b; /* [N, 3] */
    rg_array ignore, surface_group_id, active;
    rg_array visible_a, visible_b; /* out [N] bool */
} rg_pair_visibility;

/* Two calls of rg_scene_visible in one. Needs no workspace. */
RG_API rg_status rg_scene_visible_pair(const rg_scene *scene, const rg_pair_visibility *arrays,
                                       rg_context *context);

typedef struct rg_chain_visibility {
    rg_array points;       /* [N, P, 3] */
    rg_array chain_length; /* [N] int32, optional: segments in use, clamped to [0, P - 1] */
    rg_array ignore;       /* [N, P - 1, K]: a list for each segment */
    rg_array surface_group_id, active;
    rg_array all_visible;           /* out [N] bool; true for an active chain of no segments */
    rg_array first_blocked_segment; /* out [N] int32, or -1 */
    rg_array first_blocked_prim;    /* out [N] int32: its blocker, or -1 */
} rg_chain_visibility;

/* Tests each chain's segments in order, and stops at the first that is blocked. A chain that
 * reaches a non-finite point before that is not visible, and has ids of -1. */
RG_API rg_status rg_scene_visible_chain(const rg_scene *scene, const rg_chain_visibility *arrays,
                                        rg_context *context);

enum { RG_MAX_EDGE_FRACTIONS = 16 };

typedef struct rg_edge_visibility {
    rg_array source, edge_pos, edge_dir; /* [N, 3] */
    rg_array tmin, tmax;                 /* [N] */
    rg_array fractions;                  /* [M], optional: 1 to RG_MAX_EDGE_FRACTIONS of them */
    rg_array ignore, surface_group_id, active;
    rg_array any_visible; /* out [N] bool */
} rg_edge_visibility;

/* Whether the source sees edge_pos + (tmin + f max(tmax - tmin, 0)) edge_dir for some fraction f.
 * Without `fractions` it is the axial test: f is 0.02, 1/3, 2/3 and 0.98 as float32, and the span
 * may be negative. Each step is rounded on its own, in the scene's precision.
 * These are samples: an edge that is seen only between them counts as hidden. */
RG_API rg_status rg_scene_visible_edge(const rg_scene *scene, const rg_edge_visibility *arrays,
                                       rg_context *context);

enum { RG_MAX_PENETRATIONS = 4096 };

/* Every surface between two points, nearest first, and coincident ones in the order of their ids.
 * A crossing through an edge or a vertex that faces share is one hit. */
typedef struct rg_penetration {
    rg_array origins, targets; /* [N, 3] */
    rg_array active;           /* [N] bool, optional */
    /* For derivatives only, as in rg_scene_derivatives; leave them out of the forward call. */
    rg_array vertices, transforms, mesh_uv;

    rg_array count;          /* out [N] int32: slots in use */
    rg_array reached_target; /* out [N] bool: the row is not inert, and all its hits fit */
    rg_array overflow;       /* out [N] bool: it has more hits than slots, and keeps the nearest */
    rg_array distance;       /* out [N]; infinity for an inert row */
    rg_array direction;      /* out [N, 3], of unit length, or zero */
    /* Out, with [N, capacity] rows, as in rg_hits. t is a distance. Spare slots are misses. */
    rg_array t, shape_id, prim_id, global_prim_id, p, barycentric, geo_n, n, uv, valid;
    rg_array failed; /* out [] bool: some row overflowed, or is active and not finite */

    double capacity; /* 0 to RG_MAX_PENETRATIONS */
    /* 0 takes hits at 0 < t < distance. 1 leaves out the surface that the target lies on: faces
     * whose plane holds it up to rounding, and hits within 1e-6 of the larger of the scene's
     * diagonal and the target's coordinates, which count from the scene's origin. */
    double inset;
    double strict;    /* 1: if the call has failed, every row is inert but for `overflow` */
    uint64_t version; /* set by the forward call, and checked by the others */

    /* Optional, on the CPU: gains `status_bit` if the call has failed, and is never cleared. */
    uint32_t *status;
    uint32_t status_bit;
} rg_penetration;

/* The derivatives need reached_target, overflow, shape_id and global_prim_id from the forward
 * call. They hold the faces that were hit fixed. */
RG_API rg_status rg_scene_penetrate(const rg_scene *scene, rg_penetration *arrays,
                                    rg_context *context);
RG_API rg_status rg_scene_penetrate_vjp(const rg_scene *scene, const rg_penetration *arrays,
                                        const rg_penetration *gradients, rg_context *context);
RG_API rg_status rg_scene_penetrate_jvp(const rg_scene *scene, const rg_penetration *arrays,
                                        const rg_penetration *tangents, rg_context *context);

#endif
