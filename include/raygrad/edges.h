/* A scene's edges, and the edges nearest to points and rays.
 *
 * Edges join vertex indices v0 < v1, in sorted order within each shape. One with three or more
 * faces is listed once for each pair of them. Everything here but the mask needs rg_scene_prepare:
 * with RG_EDGE_SEARCH for the nearest edges, and otherwise with RG_EDGES.
 *
 * `vertices` and `transforms` are for derivatives only, and are shaped as in rg_scene_derivatives.
 * Forward calls set `version`; derivative calls fail if the scene has changed since. */
#ifndef RAYGRAD_EDGES_H
#define RAYGRAD_EDGES_H

#include "raygrad/scene.h"

/* mask [E] bool, by global edge id. Searches and samplers skip the edges that are false.
 * New edges start as true. */
RG_API rg_status rg_scene_set_edge_mask(rg_scene *scene, rg_array mask);

typedef struct rg_scene_topology {
    rg_array v0, v1;               /* out [E] int32 */
    rg_array face0, face1;         /* out [E]: face0 < face1, or face1 = -1 on a boundary */
    rg_array opposite0, opposite1; /* out [E]: the third vertex of each face */
    rg_array mask;                 /* out [E] bool */
    double global_ids;             /* 1 for global ids, or 0 for those within the shape */
} rg_scene_topology;

/* The vertices and faces of every edge. */
RG_API rg_status rg_scene_edge_topology(const rg_scene *scene, const rg_scene_topology *arrays,
                                        rg_context *context);

/* Ids that go in are global, and one out of range gives -1. */
typedef struct rg_adjacency {
    rg_array ids;       /* [N] int32 */
    rg_array neighbors; /* out [N, 3]: a face's edges, opposite each corner; or [N, 2]: an edge's
                           faces */
    double global_ids;  /* for the results */
} rg_adjacency;

/* The three edges of each of these faces. */
RG_API rg_status rg_scene_triangle_edge_indices(const rg_scene *scene, const rg_adjacency *arrays,
                                                rg_context *context);
/* The two faces of each of these edges. */
RG_API rg_status rg_scene_edge_adjacent_faces(const rg_scene *scene, const rg_adjacency *arrays,
                                              rg_context *context);

typedef struct rg_edge_info {
    rg_array vertices, transforms;
    rg_array start, edge, end;                  /* out [E, 3], in the world: edge = end - start */
    rg_array length;                            /* out [E] */
    rg_array normal0, normal1;                  /* out [E, 3]; the second is 0 on a boundary */
    rg_array opposite;                          /* out [E, 3]: where opposite0 is */
    rg_array is_boundary;                       /* out [E] bool */
    rg_array shape_id, edge_id, global_edge_id; /* out [E] int32 */
    uint64_t version;
} rg_edge_info;

/* The geometry and ids of every edge. */
RG_API rg_status rg_scene_edge_info(const rg_scene *scene, rg_edge_info *arrays,
                                    rg_context *context);
RG_API rg_status rg_scene_edge_info_vjp(const rg_scene *scene, const rg_edge_info *arrays,
                                        const rg_edge_info *gradients, rg_context *context);
RG_API rg_status rg_scene_edge_info_jvp(const rg_scene *scene, const rg_edge_info *arrays,
                                        const rg_edge_info *tangents, rg_context *context);

/* Ties go to the smaller global id. Where there is no result, the distance is infinity, ids are -1
 * and all else is zero. Derivative calls need global_edge_id from the forward call. */
typedef struct rg_nearest_edges {
    rg_array points;     /* [N, 3] */
    rg_array directions; /* [N, 3], optional: makes each query the ray point + t direction */
    rg_array tmax;       /* [N], optional: 0 <= t <= tmax */
    rg_array active;     /* [N] bool, optional */
    rg_array vertices, transforms;
    rg_array distance;                          /* out [N] */
    rg_array point, ray_t;                      /* out [N, 3] and [N]: the query's closest point */
    rg_array edge_point, edge_t;                /* out: the edge's, from 0 at v0 to 1 at v1 */
    rg_array shape_id, edge_id, global_edge_id; /* out [N] int32 */
    rg_array is_boundary, valid;                /* out [N] bool */
    double k;                                   /* rg_scene_nearest_edge takes 0 or 1 */
    uint64_t version;
} rg_nearest_edges;

/* Of a parallel ray's closest points, the first. */
RG_API rg_status rg_scene_nearest_edge(const rg_scene *scene, rg_nearest_edges *arrays,
                                       rg_context *context);
RG_API rg_status rg_scene_nearest_edge_vjp(const rg_scene *scene, const rg_nearest_edges *arrays,
                                           const rg_nearest_edges *gradients, rg_context *context);
RG_API rg_status rg_scene_nearest_edge_jvp(const rg_scene *scene, const rg_nearest_edges *arrays,
                                           const rg_nearest_edges *tangents, rg_context *context);

/* The k nearest, in order: outputs are [N, k] and [N, k, 3]. */
RG_API rg_status rg_scene_nearest_edges(const rg_scene *scene, rg_nearest_edges *arrays,
                                        rg_context *context);
RG_API rg_status rg_scene_nearest_edges_vjp(const rg_scene *scene, const rg_nearest_edges *arrays,
                                            const rg_nearest_edges *gradients, rg_context *context);
RG_API rg_status rg_scene_nearest_edges_jvp(const rg_scene *scene, const rg_nearest_edges *arrays,
                                            const rg_nearest_edges *tangents, rg_context *context);

#endif
