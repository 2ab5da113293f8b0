/* Diffraction in a scene: which wedges are lit, the paths over them, and maps of their power.
 *
 * Conventions are those of wave.h. A state is a source and the one to three wedges that a path
 * takes from it. A path exists if each of its points is on its edge and all of its legs are free.
 * Derivatives hold the paths that exist fixed. Counts stop at INT32_MAX. */
#ifndef RAYGRAD_SCENE_DIFFRACTION_H
#define RAYGRAD_SCENE_DIFFRACTION_H

#include "raygrad/receiver_grid.h"
#include "raygrad/wave.h"
#include "raygrad/wedges.h"

typedef struct rg_dfr_edges {
    rg_array start, end, n0, n1; /* [W, 3], as in rg_wedge_table */
} rg_dfr_edges;

typedef struct rg_dfr_states {
    rg_array source_id; /* [S] int32. Optional as an input: then each state serves every source */
    rg_array edge;      /* [S, order] int32, into the wedges */
    rg_array valid;     /* [S] bool, optional as an input. Other rows may hold anything */
} rg_dfr_states;

/* ---- State builders ----
 * They fill `capacity` rows in order, with -1 and false after the last, and `count` is the number
 * found even if that is more. A candidate is kept if any of `probes` segments, spread along its
 * edges, is free. With 0 probes nothing that could have a path is dropped. */

typedef struct rg_dfr_lit_states {
    rg_dfr_edges wedges;
    rg_array source; /* [T, 3] */
    /* [T, B] int32, optional, padded with -1: makes a source the image of a transmitter in these
     * faces, in the order of the bounces. A leg from it must be reflected in their planes. */
    rg_array prefix_prim;
    rg_dfr_states states; /* out, by source and then wedge */
    rg_array count;       /* out [] int32 */
    double probes, capacity;
} rg_dfr_lit_states;

/* Finds the wedges that each source can light. */
RG_API rg_status rg_scene_dfr_states(const rg_scene *scene, const rg_dfr_lit_states *arrays,
                                     rg_context *context);

typedef struct rg_dfr_state_pairs {
    rg_dfr_edges wedges;
    rg_dfr_states states; /* of order 1 or 2 */
    rg_array next_edges;  /* [E] int32, without repeats; optional, all the wedges */
    rg_dfr_states pairs;  /* out: each state with each next edge that faces its last one */
    rg_array count;
    double probes, capacity;
} rg_dfr_state_pairs;

/* Extends states by one more edge, to the next order of diffraction. */
RG_API rg_status rg_scene_dfr_state_pairs(const rg_scene *scene, const rg_dfr_state_pairs *arrays,
                                          rg_context *context);

/* ---- Fields ---- */

typedef struct rg_dfr_inputs {
    rg_dfr_edges wedges;
    rg_array prim0, prim1; /* [W] int32 */
    rg_array source, prefix_prim;
    rg_array source_power; /* [T], optional */
    /* One of these two: [T, 3], projected across each ray; or the Jones field [T, 3, 2], which for
     * an image is that after its last bounce. */
    rg_array polarization, source_field;
    rg_dfr_states states;
    rg_materials materials;
    rg_array material_id; /* [face_count] int32, or 0. A face with -1 absorbs everything */
} rg_dfr_inputs;

/* Each is 0 or 1. */
typedef struct rg_dfr_physics {
    double dipole;       /* the projected polarization is not normalized */
    double finite_edges; /* the ends of edges diffract too, so a path may pass beyond one */
    double transmission; /* the caller also counts the ray through a wedge's own walls */
} rg_dfr_physics;

typedef struct rg_dfr_paths {
    rg_dfr_inputs inputs; /* here a state's edges may be padded with -1 */
    rg_array receivers;   /* [R, 3] */
    /* The outputs have P rows. One without a path has ids of -1, an infinite delay, and zeros. */
    rg_array valid;                         /* out [P] bool */
    rg_array tx_id, rx_id, state_id, order; /* out [P] int32 */
    rg_array edge, points;                  /* out [P, order] int32 and [P, order, 3] */
    rg_array direction;                     /* out [P, 3], of travel at the receiver */
    rg_array delay, field;                  /* out [P] and [P, 3, 2] */
    rg_array count;                         /* out [] int32: the paths found, even if more than P */
    rg_dfr_physics physics;
    /* With fixed lanes, P = T R S and a path has row (tx R + rx) S + state. Otherwise the paths
     * follow one another in that order, and P = capacity. */
    double fixed_lanes, capacity;
    uint64_t version;
} rg_dfr_paths;

/* Derivatives need tx_id, rx_id and edge back. */
RG_API rg_status rg_scene_trace_dfr_paths(const rg_scene *scene, rg_dfr_paths *arrays,
                                          rg_context *context);
RG_API rg_status rg_scene_trace_dfr_paths_vjp(const rg_scene *scene, const rg_dfr_paths *arrays,
                                              const rg_dfr_paths *gradients, rg_context *context);
RG_API rg_status rg_scene_trace_dfr_paths_jvp(const rg_scene *scene, const rg_dfr_paths *arrays,
                                              const rg_dfr_paths *tangents, rg_context *context);

/* ---- Maps ----
 * A run is a sequence of lanes, of which a call takes `lane_count`, or with -1 the rest, from
 * `lane_offset` on. The results of disjoint windows add up to those of the whole. Derivative passes
 * find the same paths again, so the scene must not have changed; they hold each path's point on the
 * grid fixed. No pass needs more memory for more lanes. */

typedef struct rg_dfr_tallies {
    rg_array count;               /* out int32: lanes that found a path */
    rg_array rejected_geometry;   /* out int32: lanes that would have none in free space either */
    rg_array rejected_visibility; /* out int32: lanes with a blocked leg */
    rg_array edge_use;            /* out [W] int32: how often those paths meet each wedge */
} rg_dfr_tallies;

typedef struct rg_dfr_map {
    rg_dfr_inputs inputs;
    /* [E] int32, without repeats; optional, all the wedges. Those that may follow a state's own. */
    rg_array next_edges;
    rg_array vertices, transforms; /* as in rg_scene_derivatives: for the suffix's mirrors */
    rg_array power;                /* out [resolution1, resolution0]: cell means of sum |E|^2 */
    rg_dfr_tallies tallies;        /* [3] by strategy, but for edge_use */
    rg_receiver_grid grid;
    rg_dfr_physics physics;         /* finite_edges takes direct samples only */
    double lane_offset, lane_count; /* 2^29 lanes at most */
    /* The lanes, in this order. Direct samples pick a point of the grid, and Keller samples a ray
     * of the last edge's cone; they share the same paths, with weights that sum to 1. Suffix
     * samples add the paths that are reflected once after their last edge. */
    double direct_samples, keller_samples, suffix_samples;
    double seed, sobol; /* 1 places samples by Sobol's sequence instead of a hash */
    /* 0 for the paths over the states' own edges. With 2 or 3, those of each order from 2 to this
     * that begin with them, each with all of the lanes. */
    double max_order;
    uint64_t version;
} rg_dfr_map;

/* Estimates a map of diffracted power by sampling. */
RG_API rg_status rg_scene_accum_dfr(const rg_scene *scene, rg_dfr_map *arrays, rg_context *context);
RG_API rg_status rg_scene_accum_dfr_vjp(const rg_scene *scene, const rg_dfr_map *arrays,
                                        const rg_dfr_map *gradients, rg_context *context);
RG_API rg_status rg_scene_accum_dfr_jvp(const rg_scene *scene, const rg_dfr_map *arrays,
                                        const rg_dfr_map *tangents, rg_context *context);

/* Adds up the fields at the cells' centers. There is a lane for each state and cell, by state. */
typedef struct rg_dfr_coherent_map {
    rg_dfr_inputs inputs;
    /* [order], optional: fixes each edge point this far from start to end, off the shortest path.
     */
    rg_array edge_fraction;
    /* out [resolution1, resolution0, 3, 2]: from sources without a prefix, and from the rest. */
    rg_array direct_field, multi_field;
    rg_dfr_tallies tallies; /* [2, resolution1, resolution0], but for edge_use */
    rg_receiver_grid grid;
    rg_dfr_physics physics;
    double lane_offset, lane_count;
    double visibility; /* 0 lets nothing block a path */
    uint64_t version;
} rg_dfr_coherent_map;

RG_API rg_status rg_scene_accum_dfr_coherent_direct(const rg_scene *scene,
                                                    rg_dfr_coherent_map *arrays,
                                                    rg_context *context);
RG_API rg_status rg_scene_accum_dfr_coherent_direct_vjp(const rg_scene *scene,
                                                        const rg_dfr_coherent_map *arrays,
                                                        const rg_dfr_coherent_map *gradients,
                                                        rg_context *context);
RG_API rg_status rg_scene_accum_dfr_coherent_direct_jvp(const rg_scene *scene,
                                                        const rg_dfr_coherent_map *arrays,
                                                        const rg_dfr_coherent_map *tangents,
                                                        rg_context *context);

#endif
