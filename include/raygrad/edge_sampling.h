/* Edge sampling: the part of a gradient that comes from outlines moving.
 *
 * A sample is a point on an edge where what is seen may jump, and two unit rays that pass just on
 * the negative and the positive side of its `normal`. To an integral of f it adds the derivative
 *
 *     weight (f(ray n) - f(ray p)) d(x_dot_n).
 *
 * The samplers have no derivative. The motion functions take their samples and give x_dot_n, which
 * has one. All need rg_scene_prepare with RG_EDGES.
 *
 * Samples are stratified, and depend only on `seed` and their row. Masked edges are never drawn.
 * Edges with the same two ends count as one: their pdf is multiplied by their number. A sample that
 * is not valid has ids of -1 and zeros elsewhere. In both samplers:
 *   weights       [E], optional: multiplies each edge's chance; 0, or from 1e-30 to 1e30
 *   crease_angle  edges that bend by more radians count too; RG_NO_CREASES for none */
#ifndef RAYGRAD_EDGE_SAMPLING_H
#define RAYGRAD_EDGE_SAMPLING_H

#include "raygrad/scene.h"

enum { RG_NO_CREASES = 4 };

/* Samples the boundaries and silhouettes in one camera's image, by their length there. The integral
 * is a pixel's mean. Image coordinates (u, v) are a pixel position over (width, height). */
typedef struct rg_primary_edges {
    rg_array pose, intrinsics; /* [4, 4] and [4], as in camera.h */
    rg_array weights;
    rg_array global_edge_id, edge_t; /* out [count]; edge_t runs from 0 at v0 to 1 at v1 */
    rg_array normal;                 /* out [count, 2], of unit length in (u, v) */
    rg_array pdf;                    /* out [count], per length in (u, v) */
    rg_array weight;                 /* out [count]: width height / (count pdf) */
    rg_array valid;                  /* out [count] bool; false if no outline is in view */
    rg_array pixel;                  /* out [count] int32: row * width + column */
    rg_array origins_n, directions_n, origins_p, directions_p; /* out [count, 3] */
    double count, seed, crease_angle;
    double height, width, orthographic;
} rg_primary_edges;

RG_API rg_status rg_scene_sample_primary_edges(const rg_scene *scene,
                                               const rg_primary_edges *arrays, rg_context *context);

/* Samples all edges by their length in the world, `count` times for each point. A sample is valid
 * if it is on a boundary or a silhouette that the point sees. The integral is over directions. */
typedef struct rg_secondary_edges {
    rg_array points; /* [N, 3]; on a surface they need no offset */
    rg_array active; /* [N] bool, optional */
    rg_array weights;
    rg_array global_edge_id, edge_t; /* out [N, count] */
    rg_array normal;                 /* out [N, count, 3]: the unit vector along edge x direction */
    rg_array pdf;                    /* out [N, count], per length in the world */
    rg_array weight; /* out [N, count]: |unit edge x direction| / (distance^2 count pdf) */
    rg_array valid;  /* out [N, count] bool */
    rg_array origins, directions_n, directions_p; /* out [N, count, 3] */
    rg_array tmin; /* out [N, count]: give it to both rays, and they miss the point's surface */
    double count, seed, crease_angle;
} rg_secondary_edges;

RG_API rg_status rg_scene_sample_secondary_edges(const rg_scene *scene,
                                                 const rg_secondary_edges *arrays,
                                                 rg_context *context);

/* In both motions, edge_t and the normal are held fixed. `vertices` and `transforms` are for
 * derivatives only, as in rg_scene_derivatives, and the forward call sets `version`. */
typedef struct rg_primary_edge_motion {
    rg_array pose, intrinsics;               /* [N, 4, 4] and [N, 4], or one for all */
    rg_array global_edge_id, edge_t, normal; /* N samples */
    rg_array vertices, transforms;
    rg_array edge_point; /* out [N, 3], in the world */
    rg_array x_dot_n;    /* out [N]: its (u, v) . normal */
    double height, width, orthographic;
    uint64_t version;
} rg_primary_edge_motion;

/* Places primary samples on their edges, so that derivatives can move them. */
RG_API rg_status rg_scene_primary_edge_motion(const rg_scene *scene, rg_primary_edge_motion *arrays,
                                              rg_context *context);
RG_API rg_status rg_scene_primary_edge_motion_vjp(const rg_scene *scene,
                                                  const rg_primary_edge_motion *arrays,
                                                  const rg_primary_edge_motion *gradients,
                                                  rg_context *context);
RG_API rg_status rg_scene_primary_edge_motion_jvp(const rg_scene *scene,
                                                  const rg_primary_edge_motion *arrays,
                                                  const rg_primary_edge_motion *tangents,
                                                  rg_context *context);

typedef struct rg_secondary_edge_motion {
    rg_array points;                         /* [N, 3] */
    rg_array global_edge_id, edge_t, normal; /* [N, K] samples */
    rg_array vertices, transforms;
    rg_array edge_point; /* out [N, K, 3] */
    rg_array x_dot_n;    /* out [N, K]: (edge_point - point) . normal */
    uint64_t version;
} rg_secondary_edge_motion;

/* Places secondary samples on their edges, so that derivatives can move them. */
RG_API rg_status rg_scene_secondary_edge_motion(const rg_scene *scene,
                                                rg_secondary_edge_motion *arrays,
                                                rg_context *context);
RG_API rg_status rg_scene_secondary_edge_motion_vjp(const rg_scene *scene,
                                                    const rg_secondary_edge_motion *arrays,
                                                    const rg_secondary_edge_motion *gradients,
                                                    rg_context *context);
RG_API rg_status rg_scene_secondary_edge_motion_jvp(const rg_scene *scene,
                                                    const rg_secondary_edge_motion *arrays,
                                                    const rg_secondary_edge_motion *tangents,
                                                    rg_context *context);

#endif
