/* The paths between transmitters and receivers: line of sight, and reflections, transmissions and
 * up to three diffractions, in any order. raygrad/diffuse_paths.h adds scattering.
 *
 * The search is discrete, and has no derivatives:
 *   1. rg_scene_path_surfaces      groups faces into flat surfaces
 *   2. rg_scene_transparent_faces  says which faces a wave can pass
 *   3. rg_scene_path_sequences     finds the sequences of mirrors that each transmitter lights
 *   4. rg_scene_connect_paths      joins those to receivers, through the walls in the way
 * rg_scene_evaluate_paths then gives what each path does to a wave. Face ids are global. */
#ifndef RAYGRAD_PATHS_H
#define RAYGRAD_PATHS_H

#include "raygrad/reflections.h"

typedef enum rg_interaction {
    RG_NO_INTERACTION = 0,
    RG_REFLECTION = 1,
    RG_DIFFUSE = 2, /* see raygrad/diffuse_paths.h */
    RG_TRANSMISSION = 4,
    RG_DIFFRACTION = 8,
    /* From a solid that the transmission before it has entered. The two are one slab of the first
     * layer of the entry's material, as thick as their chord is along the entry's normal. */
    RG_EXIT = 16
} rg_interaction;

/* The largest capacity. The largest depth is RG_MAX_PATH_BOUNCES. */
enum { RG_MAX_PATH_ROWS = 1 << 27 };

/* The wedges that diffract, as in raygrad/wedges.h but without spare rows. Give all or none. */
typedef struct rg_path_wedges {
    rg_array start, end, n0, n1; /* [X, 3] */
    rg_array prim0, prim1;       /* [X] int32 */
} rg_path_wedges;

/* A surface is made of faces that share edges, by position and across meshes, and lie in one plane
 * to within float32's rounding. */
typedef struct rg_path_surfaces {
    rg_array surface_id; /* out [face_count] int32: the face that stands for each one's surface */
} rg_path_surfaces;

RG_API rg_status rg_scene_path_surfaces(const rg_scene *scene, const rg_path_surfaces *arrays,
                                        rg_context *context);

typedef struct rg_transparent_faces {
    rg_array material_id; /* [face_count] int32, optional: 0. One out of range absorbs */
    rg_array solid_id; /* as in rg_connected_paths; optional. A millimeter of a solid is tested */
    rg_materials materials;
    rg_array transparent; /* out [face_count] bool: head on, the wall passes more than -300 dB */
} rg_transparent_faces;

/* Marks the faces that a path may pass through. */
RG_API rg_status rg_scene_transparent_faces(const rg_scene *scene,
                                            const rg_transparent_faces *arrays,
                                            rg_context *context);

/* Each transmitter has the empty sequence, and others that do not depend on the other transmitters.
 * If they do not all fit, rays leave only the empty ones, and the exhaustive search those of all
 * the lengths that fit whole. */
typedef struct rg_path_sequences {
    rg_array transmitters; /* [T, 3] */
    rg_array surface_id;   /* [face_count] int32 */
    rg_array transparent;  /* [face_count] bool, optional: none. Rays pass these half the time */
    rg_path_wedges wedges;
    /* out [capacity, 1 + max_depth] int32, in order: a transmitter, then surfaces, then -1. A wedge
     * stands there as face_count plus its row. */
    rg_array sequences;
    rg_array count;    /* out [] int32 */
    rg_array complete; /* out [] bool: all have fitted */
    double max_depth;
    double samples, seed; /* rays for each transmitter */
    double exhaustive;    /* 1 launches no rays, and gives every sequence that can have a path */
    double capacity;
    double reflection;        /* 0 leaves the wedges alone */
    double diffraction_order; /* 1 to 3 */
} rg_path_sequences;

RG_API rg_status rg_scene_path_sequences(const rg_scene *scene, const rg_path_sequences *arrays,
                                         rg_context *context);

/* Paths come by transmitter, receiver, length and then faces, each once. Spare rows have ids of -1.
 * If there is too little room, all rows are spare, and `count` is a capacity that suffices. A CUDA
 * device also tests only 32 candidates for each row; if it has more, `count` is 0. */
typedef struct rg_connected_paths {
    rg_array transmitters, receivers; /* [T, 3] and [R, 3]; one that is not finite has no paths */
    rg_array sequences;               /* [Q, K] int32; rows with ids out of range are skipped */
    rg_array surface_id, transparent; /* as above */
    rg_path_wedges wedges;
    /* [face_count] int32, optional: the closed solid that a face bounds, or -1 for a sheet. A leg
     * that crosses a solid's surface only once is blocked, as is one between two wedges that
     * crosses it at all. */
    rg_array solid_id;
    /* [T] and [R] int32, optional. A receiver whose owner is not -1 is joined only to transmitters
     * that have that site. By default each one's site is its own number. */
    rg_array site, owner;
    rg_array has_all_sequences; /* [] bool, optional: if false, so is `complete` */
    rg_array tx, rx;            /* out [capacity] int32 */
    rg_array interactions;      /* out [capacity, max_depth] int32: rg_interaction */
    rg_array primitives;        /* out [capacity, max_depth] int32: faces or prim0, then -1 */
    rg_array wedge_ids;         /* out [capacity, diffraction_order] int32: wedges, then -1 */
    rg_array bearing;     /* out [capacity, 3]: back along the last leg, as long as the path */
    rg_array count;       /* out [] int32 */
    rg_array complete;    /* out [] bool: there was room */
    double max_depth;     /* of all interactions together */
    double line_of_sight; /* 0 drops paths without interactions */
    double capacity, diffraction_order;
    double shadow_only; /* 1 drops paths that leave a wedge outside its shadow */
} rg_connected_paths;

/* Finds the exact paths that follow the given sequences to each receiver. */
RG_API rg_status rg_scene_connect_paths(const rg_scene *scene, const rg_connected_paths *arrays,
                                        rg_context *context);

/* Faces count as whole planes here, and nothing blocks. A row is inert, with a tau of -1 and zeros
 * elsewhere, if an end is -1, it has no length, an interaction is unknown or lacks its face, or
 * it has no way around its wedges. */
typedef struct rg_path_values {
    rg_array tx, rx, interactions, primitives; /* [C], [C], [C, B] and [C, B], as above */
    rg_array wedge_ids; /* [C, O] int32, optional: one for each diffraction, then -1 */
    rg_array transmitters, receivers; /* [T, 3] and [R, 3] */
    rg_array vertices, transforms;    /* as in rg_scene_derivatives; for derivatives only */
    rg_path_wedges wedges;
    rg_array tx_velocity, rx_velocity, shape_velocity; /* [T, 3], [R, 3], [S, 3]; optional, m/s */
    rg_array material_id;                              /* [face_count] int32, optional */
    rg_materials materials;
    /* out [C, 2, 2, 2] complex: entry [i, j] takes component j at the transmitter to component i at
     * the receiver. Those are along theta-hat and phi-hat of `departure` and of `arrival`, where
     * the poles have an azimuth of 0. It holds lambda / (4 pi) and the spreading, but not the
     * carrier. */
    rg_array transfer;
    rg_array tau;                /* out [C], seconds */
    rg_array departure, arrival; /* out [C, 3], unit vectors that point away from their ends */
    rg_array doppler;            /* out [C], Hz */
    rg_array points;             /* out [C, B, 3], where the faces are met */
    double thin_walls;   /* 1 counts the phase across a wall's thickness in free space as well */
    double transmission; /* 1 if paths through walls count, so that wedges make up only the rest */
    uint64_t version;
} rg_path_values;

/* The transfer matrices, delays and directions of paths that have been found. */
RG_API rg_status rg_scene_evaluate_paths(const rg_scene *scene, rg_path_values *arrays,
                                         rg_context *context);
RG_API rg_status rg_scene_evaluate_paths_vjp(const rg_scene *scene, const rg_path_values *arrays,
                                             const rg_path_values *gradients, rg_context *context);
RG_API rg_status rg_scene_evaluate_paths_jvp(const rg_scene *scene, const rg_path_values *arrays,
                                             const rg_path_values *tangents, rg_context *context);

#endif
