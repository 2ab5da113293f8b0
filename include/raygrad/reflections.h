/* Mirror reflections in a scene: chains of bounces, exact paths between two points, and the mean
 * field in the cells of a grid. See wave.h for units, complex arrays and materials.
 *
 * `vertices` and `transforms` are for derivatives only, and are shaped as in rg_scene_derivatives.
 * Forward calls set `version`; derivative calls fail if the scene has changed since. Derivatives
 * hold the faces that were hit fixed. Face ids are global, unless a comment says otherwise. */
#ifndef RAYGRAD_REFLECTIONS_H
#define RAYGRAD_REFLECTIONS_H

#include "raygrad/receiver_grid.h"
#include "raygrad/scene.h"
#include "raygrad/wave.h"

/* Of rg_scene_trace_reflections, and of everything else here. */
enum { RG_MAX_BOUNCES = 100, RG_MAX_PATH_BOUNCES = 32 };

/* A spare slot has t = infinity, ids of -1 and zeros elsewhere. */
typedef struct rg_reflections {
    rg_rays rays; /* tmin and tmax limit the first leg */
    rg_array vertices, transforms;
    rg_array bounce_count; /* out [N] int32 */
    rg_array valid;        /* out [N, B] bool */
    rg_array t;            /* out [N, B]: each leg, in lengths of the direction */
    rg_array hit_point;    /* out [N, B, 3] */
    rg_array geo_normal;   /* out [N, B, 3], turned against the ray */
    rg_array image_source; /* out [N, B, 3]: the origin, mirrored in the faces so far */
    rg_array shape_id, prim_id, global_prim_id; /* out [N, B] int32; the second within its shape */
    /* The leg after the last bounce. Its t and face are a miss unless `trailing` is 1. */
    rg_array trailing_origin, trailing_dir; /* out [N, 3] */
    rg_array trailing_t, trailing_prim;     /* out [N] */
    double max_bounces;                     /* B */
    double trailing;
    uint64_t version;
} rg_reflections;

/* Derivative calls need global_prim_id and trailing_prim from the forward call. */
RG_API rg_status rg_scene_trace_reflections(const rg_scene *scene, rg_reflections *arrays,
                                            rg_context *context);
RG_API rg_status rg_scene_trace_reflections_vjp(const rg_scene *scene, const rg_reflections *arrays,
                                                const rg_reflections *gradients,
                                                rg_context *context);
RG_API rg_status rg_scene_trace_reflections_jvp(const rg_scene *scene, const rg_reflections *arrays,
                                                const rg_reflections *tangents,
                                                rg_context *context);

/* Groups chains that have the same faces in the same order, and whose last image sources are linked
 * by steps of at most `tolerance` on each axis, plus their rounding. */
typedef struct rg_chain_groups {
    rg_array global_prim_id;       /* [N, B] int32, N below 2^31 */
    rg_array image_source;         /* [N, B, 3] */
    rg_array canonical_prim_table; /* [P] int32, optional: the id that each face counts as */
    /* out [N] int32: each group's lowest ray, in order, then -1; and its size, then 0. Rays without
     * a bounce are in no group. */
    rg_array representative_ray_index, discovery_count;
    rg_array count; /* out [] int32 */
    double tolerance;
} rg_chain_groups;

RG_API rg_status rg_group_chains(const rg_chain_groups *arrays, rg_context *context);

/* Picks rays by index, such as those representatives. -1 gives a ray that is inert. */
typedef struct rg_ray_choice {
    rg_array origins, directions, tmin, tmax;                 /* as in rg_rays */
    rg_array index;                                           /* [K] int32 */
    rg_array new_origins, new_directions, new_tmin, new_tmax; /* out, with K rows */
} rg_ray_choice;

RG_API rg_status rg_take_rays(const rg_ray_choice *arrays, rg_context *context);
RG_API rg_status rg_take_rays_vjp(const rg_ray_choice *arrays, const rg_ray_choice *gradients,
                                  rg_context *context);
RG_API rg_status rg_take_rays_jvp(const rg_ray_choice *arrays, const rg_ray_choice *tangents,
                                  rg_context *context);

/* What equivalent-path correction starts from. It turns B planes into the exact path from a source
 * to a receiver. The planes are, in order of precedence:
 *   plane_point and plane_normal, as given. An expected id of -1 then leaves its plane unbounded.
 *   Those of the faces that the ray from the source along `directions` hits. It must make B
 * bounces, on the expected faces (or their groups) where those are not -1. Those of the expected
 * faces, up to the first -1. */
typedef struct rg_path_seeds {
    rg_array source, receiver;          /* [N, 3] */
    rg_array expected_prim_ids;         /* [N, B] int32 */
    rg_array directions;                /* [N, 3] */
    rg_array plane_point, plane_normal; /* [N, B, 3]; normals of any length */
    /* [face_count] int32, optional: coplanar faces with one number, unless it is negative, form one
     * wall, and a path may meet any of them. */
    rg_array surface_group_id;
    rg_array final_ignore_group_ids; /* [N] int32, optional: a group that the last leg ignores */
    rg_array active;                 /* [N] bool, optional */
    rg_array vertices, transforms;
} rg_path_seeds;

/* A path is valid if it meets each plane within its face or group, and no leg is blocked. One that
 * is not has an infinite length, ids of -1 and zeros, but for the three fields that say why. */
typedef struct rg_exact_paths {
    rg_array valid;                            /* out [N] bool */
    rg_array bounce_count;                     /* out [N] int32 */
    rg_array path_length;                      /* out [N] */
    rg_array reflection_points, plane_normals; /* out [N, B, 3]; normals face the wave */
    /* out [N, B] int32: the face that gave the plane, the one that is met, and its group */
    rg_array traced_prim_ids, resolved_prim_ids, surface_group_ids;
    rg_array first_blocked_segment, first_blocked_prim, first_blocked_group; /* out [N] int32 */
} rg_exact_paths;

typedef struct rg_epc {
    rg_path_seeds seeds;
    rg_exact_paths paths;
    double max_bounces; /* B, if no array has it */
    uint64_t version;
} rg_epc;

/* Derivative calls, here and below, need valid, traced_prim_ids and resolved_prim_ids. */
RG_API rg_status rg_scene_trace_refl_epc(const rg_scene *scene, rg_epc *arrays,
                                         rg_context *context);
RG_API rg_status rg_scene_trace_refl_epc_vjp(const rg_scene *scene, const rg_epc *arrays,
                                             const rg_epc *gradients, rg_context *context);
RG_API rg_status rg_scene_trace_refl_epc_jvp(const rg_scene *scene, const rg_epc *arrays,
                                             const rg_epc *tangents, rg_context *context);

typedef struct rg_epc_field {
    rg_path_seeds seeds;
    rg_array tx_polarization; /* [N, 3] */
    /* int32, at most one of them: [face_count], or [N, B]. The default is material 0, and an id out
     * of range absorbs. */
    rg_array material_id, slot_material_id;
    rg_materials materials;
    rg_exact_paths paths;
    rg_array field; /* out [N, 3, 2], at the receiver */
    double max_bounces;
    double dipole; /* 0 gives the polarization unit length across the ray, and 1 leaves it */
    uint64_t version;
} rg_epc_field;

/* As rg_scene_trace_refl_epc, with the field that each path delivers. */
RG_API rg_status rg_scene_trace_refl_epc_field(const rg_scene *scene, rg_epc_field *arrays,
                                               rg_context *context);
RG_API rg_status rg_scene_trace_refl_epc_field_vjp(const rg_scene *scene,
                                                   const rg_epc_field *arrays,
                                                   const rg_epc_field *gradients,
                                                   rg_context *context);
RG_API rg_status rg_scene_trace_refl_epc_field_jvp(const rg_scene *scene,
                                                   const rg_epc_field *arrays,
                                                   const rg_epc_field *tangents,
                                                   rg_context *context);

/* The rays of a transmitter, and what they meet. Without `directions` there is one source. */
typedef struct rg_emitter {
    rg_array source;          /* [N, 3] */
    rg_array directions;      /* [N, 3], optional */
    rg_array tx_polarization; /* [N, 3] */
    rg_array active;          /* [N] bool, optional */
    rg_array material_id;     /* [face_count] int32, or 0. An id out of range absorbs */
    rg_materials materials;
    rg_array vertices, transforms;
} rg_emitter;

typedef struct rg_emitter_options {
    double max_bounces;
    double samples; /* without directions: rays on a Fibonacci lattice, turned by the seed */
    double seed;
    double solid_angle; /* of one ray; 0 shares the whole sphere among all */
    double dipole;      /* as in rg_epc_field */
    /* The rays to trace; a count of -1 takes the rest. Windows that do not overlap draw just the
     * samples of the whole run, so their results add up to it. */
    double lane_offset, lane_count;
} rg_emitter_options;

/* Estimates the mean over each cell, of all paths with up to max_bounces reflections. Memory does
 * not grow with the samples. Derivatives trace the rays again, and hold fixed the points where they
 * cross the grid: they miss only the movement of the edges of shadows. */
typedef struct rg_reflection_map {
    rg_emitter emitter;
    rg_array power; /* out [resolution1, resolution0]: path gain */
    rg_array field; /* out [resolution1, resolution0, 3, 2]: the coherent mean */
    rg_array count; /* out [resolution1, resolution0] int32: crossings, up to INT32_MAX */
    rg_receiver_grid grid;
    rg_emitter_options rays;
    double include_los; /* 0 or 1 */
    /* Unless 0, from this bounce on a ray survives with a chance of its power, at most rr_prob. */
    double rr_depth, rr_prob;
    double stop_threshold; /* a ray ends once its path gain is no more than this */
    uint64_t version;
} rg_reflection_map;

RG_API rg_status rg_scene_accumulate_reflections(const rg_scene *scene, rg_reflection_map *arrays,
                                                 rg_context *context);
RG_API rg_status rg_scene_accumulate_reflections_vjp(const rg_scene *scene,
                                                     const rg_reflection_map *arrays,
                                                     const rg_reflection_map *gradients,
                                                     rg_context *context);
RG_API rg_status rg_scene_accumulate_reflections_jvp(const rg_scene *scene,
                                                     const rg_reflection_map *arrays,
                                                     const rg_reflection_map *tangents,
                                                     rg_context *context);

/* The first max_bounces hits of every stride-th ray, in the order of rays and then depth, as seeds
 * of diffraction. Outputs have `capacity` rows; spare ones have ids of -1 and zeros. */
typedef struct rg_wedge_events {
    rg_emitter emitter;
    rg_array count;        /* out [] int32: those found, even past the capacity, up to INT32_MAX */
    rg_array ray_index;    /* out int32; there must be fewer than 2^31 rays */
    rg_array bounce_depth; /* out int32: reflections before the hit */
    rg_array prim_id;      /* out int32 */
    rg_array prefix;       /* out [capacity, max_bounces] int32: the faces up to the hit's own */
    rg_array hit_point, normal, direction; /* out [capacity, 3], as the ray arrives */
    rg_array source_point;                 /* out [capacity, 3]: its image source */
    rg_array initial_direction;            /* out [capacity, 3] */
    rg_array src_power; /* out: its |E|^2, times the solid angle and the stride */
    rg_emitter_options rays;
    double capacity, stride;
    uint64_t version;
} rg_wedge_events;

/* Derivative calls need ray_index and prefix. */
RG_API rg_status rg_scene_wedge_events(const rg_scene *scene, rg_wedge_events *arrays,
                                       rg_context *context);
RG_API rg_status rg_scene_wedge_events_vjp(const rg_scene *scene, const rg_wedge_events *arrays,
                                           const rg_wedge_events *gradients, rg_context *context);
RG_API rg_status rg_scene_wedge_events_jvp(const rg_scene *scene, const rg_wedge_events *arrays,
                                           const rg_wedge_events *tangents, rg_context *context);

#endif
