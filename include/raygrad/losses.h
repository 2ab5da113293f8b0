/* Losses for fitting meshes and point clouds. Each operation gives a cost for each element, such as
 * an edge or a point, and rg_reduce_items makes those one number for each item of a batch. The
 * last four below can do that themselves, without weights, as rg_reduction describes. Their
 * derivative calls need the costs back, and `valid`.
 *
 *   chamfer             rg_points_knn with k = 1, then rg_points_match_costs, in each direction
 *   point to mesh       rg_scene_closest_point, and rg_points_nearest_to_faces
 *   Laplacians          rg_mesh_vertex_neighbors once, then rg_mesh_laplacian
 *   normal consistency  rg_mesh_hinges once, then rg_mesh_hinge_costs
 *   edge length         rg_mesh_edge_costs
 *   area and volume     rg_mesh_face_costs
 *
 * Edges come from rg_mesh_build_edge_topology. Those that hold -1, and (v, v), are skipped. */
#ifndef RAYGRAD_LOSSES_H
#define RAYGRAD_LOSSES_H

#include "raygrad/points.h"

enum { RG_REDUCE_MEAN, RG_REDUCE_SUM, RG_REDUCE_MAX };

/* Reduces weights times values over each item's valid elements; the mean divides by their number.
 * An item without any gives 0, and each item has the bits that it would have alone. */
typedef struct rg_reduction {
    rg_array values;  /* [E] */
    rg_array valid;   /* [E] bool, optional */
    rg_array weights; /* optional, of any shape with E entries */
    rg_array offsets; /* [B + 1], optional */
    rg_array base;    /* [B], optional: another loss, which is added, or joins the maximum */
    rg_array loss;    /* out [B] */
    rg_array total;   /* out, a scalar: the sum of those */
    double reduction; /* RG_REDUCE_MEAN, RG_REDUCE_SUM or RG_REDUCE_MAX */
} rg_reduction;

RG_API rg_status rg_reduce_items(const rg_reduction *arrays, rg_context *context);
RG_API rg_status rg_reduce_items_vjp(const rg_reduction *arrays, const rg_reduction *gradients,
                                     rg_context *context);
RG_API rg_status rg_reduce_items_jvp(const rg_reduction *arrays, const rg_reduction *tangents,
                                     rg_context *context);

/* As rg_points_knn with k = 1, but by the sum of absolute differences, for D up to 3. */
typedef struct rg_nearest_by_l1 {
    rg_array query;         /* [P, D] */
    rg_array query_offsets; /* [B + 1]; optional if B is 1 */
    rg_array index;         /* out [P, 1] int32, or -1 */
} rg_nearest_by_l1;

RG_API rg_status rg_points_nearest_by_l1(const rg_point_index *index,
                                         const rg_nearest_by_l1 *arrays, rg_context *context);

/* Misalignment is 1 - |cosine| of the angle between two vectors, and 1 if either is zero. */
enum { RG_SQUARED_DISTANCE, RG_DISTANCE, RG_L1_DISTANCE, RG_MISALIGNMENT };

typedef struct rg_match_costs {
    rg_array x, y;   /* [P, D] and [R, D] */
    rg_array index;  /* [P, 1]: the row of y that each row of x is compared with, or -1 */
    rg_array cost;   /* out [P] */
    rg_array valid;  /* out [P] bool */
    double measure;  /* one of the above */
    double truncate; /* unless 0, distances count as at most this */
} rg_match_costs;

/* Measures each point against the one that it has been matched with. */
RG_API rg_status rg_points_match_costs(const rg_match_costs *arrays, rg_context *context);
RG_API rg_status rg_points_match_costs_vjp(const rg_match_costs *arrays,
                                           const rg_match_costs *gradients, rg_context *context);
RG_API rg_status rg_points_match_costs_jvp(const rg_match_costs *arrays,
                                           const rg_match_costs *tangents, rg_context *context);

/* For each face, the nearest of an index's points; a face without area counts as a segment.
 * Derivative calls need `index` back. */
typedef struct rg_nearest_to_faces {
    rg_array vertices, faces; /* [V, 3] and [F, 3] */
    rg_array reference;       /* [R, 3]: the points of the index */
    rg_array face_offsets;    /* [B + 1]; optional if B is 1 */
    rg_array dist2;           /* out [F]; infinite where there is no point */
    rg_array index;           /* out [F] int32, or -1 */
    rg_array valid;           /* out [F] bool */
    uint64_t version;
} rg_nearest_to_faces;

RG_API rg_status rg_points_nearest_to_faces(const rg_point_index *index,
                                            rg_nearest_to_faces *arrays, rg_context *context);
RG_API rg_status rg_points_nearest_to_faces_vjp(const rg_point_index *index,
                                                const rg_nearest_to_faces *arrays,
                                                const rg_nearest_to_faces *gradients,
                                                rg_context *context);
RG_API rg_status rg_points_nearest_to_faces_jvp(const rg_point_index *index,
                                                const rg_nearest_to_faces *arrays,
                                                const rg_nearest_to_faces *tangents,
                                                rg_context *context);

/* Vertex v has the neighbors from starts[v] up to starts[v + 1]. Spare entries are 0. */
typedef struct rg_vertex_neighbors {
    rg_array edges;          /* [E, 2], each once */
    rg_array starts;         /* out [V + 1] */
    rg_array neighbors;      /* out [2E] */
    rg_array neighbor_edges; /* out [2E]: the edge that leads to each */
    double vertex_count;     /* V */
} rg_vertex_neighbors;

RG_API rg_status rg_mesh_vertex_neighbors(const rg_vertex_neighbors *arrays, rg_context *context);

/* Only valid faces count; see mesh_geometry.h. */
typedef struct rg_cotangent_weights {
    rg_array vertices, faces;
    rg_array face_edges; /* [F, 3]: the edge opposite each corner */
    rg_array weights;    /* out [E]: the sum of the cotangents of the angles opposite each edge */
    rg_array areas;      /* out [V]: of the faces around each vertex */
    double eps;
    double edge_count; /* E */
} rg_cotangent_weights;

/* The weights of the cotangent Laplacians. */
RG_API rg_status rg_mesh_cotangent_weights(const rg_cotangent_weights *arrays, rg_context *context);
RG_API rg_status rg_mesh_cotangent_weights_vjp(const rg_cotangent_weights *arrays,
                                               const rg_cotangent_weights *gradients,
                                               rg_context *context);
RG_API rg_status rg_mesh_cotangent_weights_jvp(const rg_cotangent_weights *arrays,
                                               const rg_cotangent_weights *tangents,
                                               rg_context *context);

/* At each vertex, the weighted sum of the vectors to its neighbors, divided by the sum of the
 * weights, or by 4 times its area if those are given; 0 unless that divisor is positive.
 * Derivatives rely on each edge being listed from both its ends. */
typedef struct rg_laplacian {
    rg_array vertices;          /* [V, 3] */
    rg_array starts, neighbors; /* from rg_mesh_vertex_neighbors */
    rg_array neighbor_edges;    /* likewise, but only with weights */
    rg_array weights;           /* [E], optional; by default 1 */
    rg_array areas;             /* [V], optional */
    rg_array offsets;           /* [B + 1], optional */
    rg_array vectors;           /* out [V, 3] */
    rg_array lengths;           /* out [V]: of the vectors. These are the costs */
    rg_array sums; /* out [V, 4]: the sum and its weights, which derivative calls need back */
    rg_array loss, total;
    double reduction;
    double squared; /* 1 for squared lengths, else 0 */
} rg_laplacian;

RG_API rg_status rg_mesh_laplacian(const rg_laplacian *arrays, rg_context *context);
RG_API rg_status rg_mesh_laplacian_vjp(const rg_laplacian *arrays, const rg_laplacian *gradients,
                                       rg_context *context);
RG_API rg_status rg_mesh_laplacian_jvp(const rg_laplacian *arrays, const rg_laplacian *tangents,
                                       rg_context *context);

/* A volume is det(v0, v1, v2) / 6, for every finite face. For areas see mesh_geometry.h. */
enum { RG_FACE_AREA, RG_FACE_VOLUME };

typedef struct rg_face_costs {
    rg_array vertices, faces; /* [V, 3] and [F, 3] */
    rg_array offsets;         /* [B + 1], optional */
    rg_array cost;            /* out [F] */
    rg_array loss, total;
    double reduction;
    double measure; /* one of the above */
} rg_face_costs;

/* Measures each face, and reduces that to a loss for each item. */
RG_API rg_status rg_mesh_face_costs(const rg_face_costs *arrays, rg_context *context);
RG_API rg_status rg_mesh_face_costs_vjp(const rg_face_costs *arrays, const rg_face_costs *gradients,
                                        rg_context *context);
RG_API rg_status rg_mesh_face_costs_jvp(const rg_face_costs *arrays, const rg_face_costs *tangents,
                                        rg_context *context);

typedef struct rg_edge_costs {
    rg_array vertices, edges; /* [V, 3] and [E, 2] */
    rg_array offsets;         /* [B + 1], optional */
    rg_array target;          /* a scalar or [E], optional; by default 0 */
    rg_array cost;            /* out [E]: (length - target)^2 */
    rg_array valid;           /* out [E] bool */
    rg_array loss, total;
    double reduction;
} rg_edge_costs;

/* How far each edge is from its target length, and each item's loss. */
RG_API rg_status rg_mesh_edge_costs(const rg_edge_costs *arrays, rg_context *context);
RG_API rg_status rg_mesh_edge_costs_vjp(const rg_edge_costs *arrays, const rg_edge_costs *gradients,
                                        rg_context *context);
RG_API rg_status rg_mesh_edge_costs_jvp(const rg_edge_costs *arrays, const rg_edge_costs *tangents,
                                        rg_context *context);

/* Every pair of faces that share an edge, in the order of the edges. Call it once for the count,
 * which is the last of hinge_offsets, and again with that capacity. A closed manifold has 3F / 2.
 */
typedef struct rg_hinges {
    rg_array faces;   /* [F, 3] */
    rg_array offsets; /* [B + 1], optional. Each mesh's vertices follow those of the one before. */
    rg_array
        hinges; /* out [capacity, 4]: the edge's ends, then the opposite corners; spare are -1 */
    rg_array hinge_offsets; /* out [B + 1]; all -1 if the pairs are too many to count in 31 bits */
    double capacity;
} rg_hinges;

RG_API rg_status rg_mesh_hinges(const rg_hinges *arrays, rg_context *context);

typedef struct rg_hinge_costs {
    rg_array vertices, hinges; /* [V, 3] and [H, 4] */
    rg_array offsets;          /* [B + 1], optional */
    rg_array cost;  /* out [H]: 1 - cosine of the angle by which it is bent, whatever the winding */
    rg_array valid; /* out [H] bool: whether both faces are */
    rg_array loss, total;
    double reduction;
} rg_hinge_costs;

/* How far each hinge is bent, and each item's loss. */
RG_API rg_status rg_mesh_hinge_costs(const rg_hinge_costs *arrays, rg_context *context);
RG_API rg_status rg_mesh_hinge_costs_vjp(const rg_hinge_costs *arrays,
                                         const rg_hinge_costs *gradients, rg_context *context);
RG_API rg_status rg_mesh_hinge_costs_jvp(const rg_hinge_costs *arrays,
                                         const rg_hinge_costs *tangents, rg_context *context);

#endif
