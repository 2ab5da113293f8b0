/* Ray queries on meshes, distance grids and surfel clouds together.
 *
 * Shape ids run through the meshes, the grids and then the clouds; global primitive ids through the
 * faces, one for each grid, and then the surfels. The same order breaks ties in t. Each query asks
 * every part in turn, so its time grows with their number. */
#ifndef RAYGRAD_MIXED_H
#define RAYGRAD_MIXED_H

#include "raygrad/reflections.h"
#include "raygrad/sdf.h"
#include "raygrad/surfels.h"
#include "raygrad/visibility.h"

/* A batch of G grids is G shapes. */
typedef struct rg_mixed_grid {
    rg_sdf_grid grid;
    rg_sdf_method method; /* segments take only its eps_hit, and search exactly */
    bool opaque;          /* whether it stops rays in rg_mixed_scene_transmittance */
} rg_mixed_grid;

/* A view of the caller's parts, which all have one precision and are on the device of the rays. */
typedef struct rg_mixed_scene {
    const rg_scene *meshes; /* built; it may be empty */
    const rg_mixed_grid *grids;
    int32_t grid_count;
    const rg_surfel_cloud *const *clouds;
    int32_t cloud_count;
} rg_mixed_scene;

/* t counts lengths of the direction for every part. On a grid or surfel, geo_n and n are both its
 * normal and barycentric is zero. A surfel's uv is its a and b, and a grid's prim_id is 0. */
typedef struct rg_mixed_hits {
    rg_hits hits;
    /* With any grid, derivatives need these two back, as in rg_sdf_rays. */
    rg_array cell;           /* [N] int32 */
    rg_array found_t;        /* [N] */
    uint64_t clouds_version; /* set and checked like hits.version */
} rg_mixed_hits;

/* Gradients or tangents of a query's inputs, each optional and shaped like its input. */
typedef struct rg_mixed_derivatives {
    rg_scene_derivatives scene; /* of the rays and the meshes */
    const rg_sdf_grid *grids;   /* NULL, or one for each of the scene's */
    const rg_surfels *clouds;   /* likewise */
} rg_mixed_derivatives;

/* The nearest hit of each ray, in any part. */
RG_API rg_status rg_mixed_scene_intersect(const rg_mixed_scene *scene, const rg_rays *rays,
                                          rg_mixed_hits *hits, rg_context *context);

/* `hits` must have shape_id and global_prim_id from the forward call. Only a ray's winner gets its
 * gradient. The VJP overwrites `gradients`, and the JVP `hit_tangents`. */
RG_API rg_status rg_mixed_scene_intersect_vjp(const rg_mixed_scene *scene, const rg_rays *rays,
                                              const rg_mixed_hits *hits,
                                              const rg_hits *hit_gradients,
                                              const rg_mixed_derivatives *gradients,
                                              rg_context *context);
RG_API rg_status rg_mixed_scene_intersect_jvp(const rg_mixed_scene *scene, const rg_rays *rays,
                                              const rg_mixed_hits *hits,
                                              const rg_mixed_derivatives *tangents,
                                              const rg_hits *hit_tangents, rg_context *context);

/* As rg_scene_trace_reflections, with this scene's ids. For grids or clouds alone, give it an empty
 * scene of meshes. A ray starts again 4 eps_hit off a grid's surface, along the normal. */
RG_API rg_status rg_mixed_scene_trace_reflections(const rg_mixed_scene *scene,
                                                  const rg_reflections *arrays,
                                                  rg_context *context);

/* These read only the rays and options of `arrays`, and search the scene as it is now. The VJP's
 * workspace keeps every leg of every ray. */
RG_API rg_status rg_mixed_scene_trace_reflections_vjp(const rg_mixed_scene *scene,
                                                      const rg_reflections *arrays,
                                                      const rg_reflections *result_gradients,
                                                      const rg_mixed_derivatives *gradients,
                                                      rg_context *context);
RG_API rg_status rg_mixed_scene_trace_reflections_jvp(const rg_mixed_scene *scene,
                                                      const rg_reflections *arrays,
                                                      const rg_mixed_derivatives *tangents,
                                                      const rg_reflections *result_tangents,
                                                      rg_context *context);

/* blocked [N] bool: whether rg_mixed_scene_intersect would hit. */
RG_API rg_status rg_mixed_scene_shadow_test(const rg_mixed_scene *scene, const rg_rays *rays,
                                            rg_array blocked, rg_context *context);

/* Whether each segment is visible in every part. Only faces can be ignored, and `blocker` must be
 * left out. */
RG_API rg_status rg_mixed_scene_visible(const rg_mixed_scene *scene, const rg_visibility *arrays,
                                        rg_context *context);

/* transmittance [N]: 0 if the ray hits a mesh or an opaque grid, and otherwise the product of the
 * clouds' transmittances; 1 for an inert ray.
 * truncated [N] bool, optional: whether it reached some cloud's max_candidate_hits. */
RG_API rg_status rg_mixed_scene_transmittance(const rg_mixed_scene *scene, const rg_rays *rays,
                                              rg_array transmittance, rg_array truncated,
                                              rg_context *context);

/* The derivatives of the rays and of the clouds, each optional; meshes and grids have none. */
typedef struct rg_transmittance_derivatives {
    rg_array origins, directions;
    const rg_surfels *clouds; /* NULL, or one for each of the scene's */
    rg_array transmittance;   /* required */
} rg_transmittance_derivatives;

/* These search the scene as it is now. The VJP's workspace has a number for each ray and cloud. */
RG_API rg_status rg_mixed_scene_transmittance_vjp(const rg_mixed_scene *scene, const rg_rays *rays,
                                                  const rg_transmittance_derivatives *gradients,
                                                  rg_context *context);
RG_API rg_status rg_mixed_scene_transmittance_jvp(const rg_mixed_scene *scene, const rg_rays *rays,
                                                  const rg_transmittance_derivatives *tangents,
                                                  rg_context *context);

#endif
