/* Paths that a patch of a rough face scatters, with any other interactions before and after it.
 *
 * To find them, without derivatives:
 *   1. rg_scene_path_patches   spreads patches over the rough faces, around each end
 *   2. rg_scene_connect_paths  with those as receivers, and one interaction fewer: once from the
 *                              transmitters, which gives heads, and once from the receivers, for
 * tails
 *   3. rg_scene_join_paths     pairs heads and tails, and merges them with the other paths
 * To evaluate them:
 *   4. rg_scene_split_paths    cuts each path at its patch
 *   5. rg_scene_evaluate_paths once for the heads and once for the tails
 *   6. rg_scatter_paths        puts the two together */
#ifndef RAYGRAD_DIFFUSE_PATHS_H
#define RAYGRAD_DIFFUSE_PATHS_H

#include "raygrad/paths.h"

/* The columns of `patches`: the weights of the face's corners 1 and 2, a random phase in turns, and
 * the share of the face's area that the patch stands for. */
enum { RG_PATCH_U, RG_PATCH_V, RG_PATCH_PHASE, RG_PATCH_SHARE, RG_PATCH_WIDTH };

/* An end's patches depend only on where it is. If they do not all fit, all rows are spare, with ids
 * of -1, and `count` is 0. */
typedef struct rg_path_patches {
    /* [T, 3] and [R, 3]: the ends, or the centers of their arrays. Equal rows that follow one
     * another share their patches. */
    rg_array tx_centers, rx_centers;
    rg_array material_id;        /* [face_count] int32, optional: 0 */
    rg_array diffuse;            /* [M, 5], as in wave.h. A face is rough if its S is positive */
    rg_array tx_site, rx_site;   /* out [T] and [R] int32: `site` of the heads and of the tails */
    rg_array tx_owner, rx_owner; /* out [capacity] int32: `owner`, likewise */
    rg_array face;               /* out [capacity] int32 */
    rg_array places;             /* out [capacity, 3]: the first columns of `patches` */
    rg_array points;             /* out [capacity, 3] */
    rg_array count, complete;    /* out [] int32 and bool */
    double diffuse_samples;      /* for a whole sphere of rough faces around an end */
    double seed, capacity;
} rg_path_patches;

/* Spreads patches over the rough faces around the ends of links. */
RG_API rg_status rg_scene_path_patches(const rg_scene *scene, const rg_path_patches *arrays,
                                       rg_context *context);

/* Outputs of rg_scene_connect_paths. */
typedef struct rg_path_list {
    rg_array tx, rx, interactions, primitives, wedge_ids, bearing;
} rg_path_list;

/* The outputs are those of rg_connected_paths, with as many columns as `unscattered` has. A pair is
 * left out if it needs more, or if its parts are on different sides of the patch. */
typedef struct rg_joined_paths {
    rg_path_list unscattered, heads, tails;
    rg_array tx_centers, rx_centers, face, places; /* as above */
    rg_array tx, rx, interactions, primitives, wedge_ids;
    rg_array patches; /* out [capacity, 4]; zeros for a path without one */
    rg_array count, complete;
    double diffuse_samples, capacity;
} rg_joined_paths;

/* Pairs the ways to each patch with the ways from it. */
RG_API rg_status rg_scene_join_paths(const rg_scene *scene, const rg_joined_paths *arrays,
                                     rg_context *context);

/* Heads run from the transmitters to `point`, and tails from there to the receivers. The ids that
 * have no output here are those of the whole paths. A path without a patch is all head. */
typedef struct rg_split_paths {
    rg_array rx, interactions, primitives, wedge_ids, material_id; /* as in rg_path_values */
    rg_array patches;                                              /* [C, 4]; no derivative */
    rg_array receivers, vertices, transforms, rx_velocity, shape_velocity; /* likewise */
    rg_array head_rx, head_interactions;                                   /* out */
    rg_array tail_tx, tail_interactions, tail_wedge_ids;                   /* out */
    rg_array slot, material, face; /* out [C] int32: of the patch, or -1 */
    rg_array point, velocity;      /* out [C, 3]: of the patch, or else of the receiver */
    rg_array area;                 /* out [C, 3]: the patch's, along its normal */
    uint64_t version;
} rg_split_paths;

/* Cuts scattered paths at their patches, into heads and tails. */
RG_API rg_status rg_scene_split_paths(const rg_scene *scene, rg_split_paths *arrays,
                                      rg_context *context);
RG_API rg_status rg_scene_split_paths_vjp(const rg_scene *scene, const rg_split_paths *arrays,
                                          const rg_split_paths *gradients, rg_context *context);
RG_API rg_status rg_scene_split_paths_jvp(const rg_scene *scene, const rg_split_paths *arrays,
                                          const rg_split_paths *tangents, rg_context *context);

/* Outputs of rg_scene_evaluate_paths. */
typedef struct rg_path_part {
    rg_array transfer, tau, departure, arrival, doppler, points;
} rg_path_part;

/* The whole is inert if a part that it needs is. */
typedef struct rg_scattered_paths {
    rg_array slot, material, patches, area, point; /* as above */
    rg_path_part head, tail;
    rg_materials materials;
    rg_array diffuse;   /* [M, 5], as in wave.h; without it, patches send nothing */
    rg_path_part whole; /* out */
} rg_scattered_paths;

/* The values of scattered paths, from those of their heads and tails. */
RG_API rg_status rg_scatter_paths(const rg_scattered_paths *arrays, rg_context *context);
RG_API rg_status rg_scatter_paths_vjp(const rg_scattered_paths *arrays,
                                      const rg_scattered_paths *gradients, rg_context *context);
RG_API rg_status rg_scatter_paths_jvp(const rg_scattered_paths *arrays,
                                      const rg_scattered_paths *tangents, rg_context *context);

#endif
