/* Closest points, signed distances and winding numbers in a scene.
 *
 * A point that is inactive or not finite has no result. `shapes` confines each point to one shape,
 * which makes a scene a batch of meshes; add them as `dynamic`, so that each has its own tree.
 * `vertices` and `transforms` are for derivatives only, and are shaped as in rg_scene_derivatives.
 * Forward calls set `version`; derivative calls fail if the scene has changed since. */
#ifndef RAYGRAD_PROXIMITY_H
#define RAYGRAD_PROXIMITY_H

#include "raygrad/scene.h"

/* Ties go to the smaller global id, and a face without area counts as a segment. Where there is no
 * result, distances are infinity, ids are -1 and all else is zero. Derivative calls need
 * global_prim_id and inside from the forward call. */
typedef struct rg_closest_points {
    rg_array points; /* [N, 3] */
    rg_array shapes; /* [N] int32, optional */
    rg_array active; /* [N] bool, optional */
    rg_array vertices, transforms;
    rg_array distance, dist2;                   /* out [N]; the latter is squared */
    rg_array point, barycentric;                /* out [N, 3] */
    rg_array shape_id, prim_id, global_prim_id; /* out [N] int32 */
    rg_array inside;                            /* out [N] bool: false unless is_signed */
    rg_array valid;                             /* out [N] bool */
    /* 1 makes the distance negative where the winding number is over 1/2, and gives points on the
     * surface its normal as their gradient. Needs RG_WINDING. */
    double is_signed;
    double max_distance; /* only nearer points are found; 0 for no limit */
    uint64_t version;
} rg_closest_points;

/* The nearest point of the scene's faces to each point. */
RG_API rg_status rg_scene_closest_point(const rg_scene *scene, rg_closest_points *arrays,
                                        rg_context *context);
RG_API rg_status rg_scene_closest_point_vjp(const rg_scene *scene, const rg_closest_points *arrays,
                                            const rg_closest_points *gradients,
                                            rg_context *context);
RG_API rg_status rg_scene_closest_point_jvp(const rg_scene *scene, const rg_closest_points *arrays,
                                            const rg_closest_points *tangents, rg_context *context);

/* The solid angle of all faces over 4 pi: 1 inside a closed mesh that is wound outward, 0 outside,
 * and fractions around open ones. Needs RG_WINDING. A point costs one ray, and a term for each open
 * edge unless it is estimated. Derivatives are those of the exact value. */
typedef struct rg_winding_numbers {
    rg_array points, shapes, active;
    rg_array vertices, transforms;
    rg_array winding; /* out [N] */
    double exact;     /* 1, or 0 for an estimate within 0.005, which is exact for closed meshes */
    uint64_t version;
} rg_winding_numbers;

RG_API rg_status rg_scene_winding_number(const rg_scene *scene, rg_winding_numbers *arrays,
                                         rg_context *context);
RG_API rg_status rg_scene_winding_number_vjp(const rg_scene *scene,
                                             const rg_winding_numbers *arrays,
                                             const rg_winding_numbers *gradients,
                                             rg_context *context);
RG_API rg_status rg_scene_winding_number_jvp(const rg_scene *scene,
                                             const rg_winding_numbers *arrays,
                                             const rg_winding_numbers *tangents,
                                             rg_context *context);

#endif
