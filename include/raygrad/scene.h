/* Scenes of triangle meshes, and ray queries on them.
 *
 * Make a scene, add shapes, build it, then query. After updates, sync before the next query.
 * Every function may be called from any thread: queries run together, and changes wait for them.
 * Derivatives hold the triangle that was hit fixed, so silhouettes give no gradient. */
#ifndef RAYGRAD_SCENE_H
#define RAYGRAD_SCENE_H

#include "raygrad/mesh.h"

typedef struct rg_scene rg_scene;

typedef struct rg_scene_options {
    rg_dtype precision; /* of its meshes, rays and results; RG_NONE is RG_FLOAT32 */
    /* Searches run in float32, so a float64 scene first subtracts an origin. NULL keeps one near
     * the geometry; otherwise three coordinates. A float32 scene has no use for it. */
    const double *origin;
    /* Where it lives, and where the arrays of its queries are. Vertices and uv may be given there
     * or on the host. On a CUDA device, a change waits for the device before and after. */
    int32_t device;
} rg_scene_options;

/* `options` may be NULL. */
RG_API rg_status rg_scene_create(const rg_scene_options *options, rg_scene **scene);
/* Frees a scene and its trees. */
RG_API void rg_scene_destroy(rg_scene *scene);

/* Copies the mesh. Shape ids count up from 0, and `shape_id` may be NULL.
 * Adding a shape leaves the scene unbuilt. */
RG_API rg_status rg_scene_add_mesh(rg_scene *scene, const rg_mesh *mesh, int32_t *shape_id);

/* Places the mesh `source` again, sharing its vertices and tree. `transform` [4, 4] multiplies
 * from the left the transform that the source has now. */
RG_API rg_status rg_scene_add_instance(rg_scene *scene, int32_t source, rg_array transform,
                                       int32_t *shape_id);

/* Same count as before. The mesh's instances follow. */
RG_API rg_status rg_scene_update_mesh_vertices(rg_scene *scene, int32_t shape_id,
                                               rg_array vertices);
/* Replaces a mesh's texture coordinates by as many new ones. */
RG_API rg_status rg_scene_update_mesh_uv(rg_scene *scene, int32_t shape_id, rg_array uv);

/* A shape's transform is left * to_world * right, and both factors start as the identity.
 * Set replaces a factor; append multiplies the left one from the left, the right from the right.
 * Setting RG_WHOLE replaces to_world and resets both factors. */
typedef enum rg_side { RG_LEFT = 0, RG_RIGHT, RG_WHOLE } rg_side;

/* Replaces one of the factors of a shape's transform. */
RG_API rg_status rg_scene_set_mesh_transform(rg_scene *scene, int32_t shape_id, rg_array transform,
                                             rg_side side);
/* Multiplies a transform into one of a shape's factors; see rg_side. */
RG_API rg_status rg_scene_append_mesh_transform(rg_scene *scene, int32_t shape_id,
                                                rg_array transform, rg_side side);

/* Sync applies what was added or updated, doing only the work that needs; build first discards
 * all trees. Results are the same after either. After a failure the call can be repeated. */
RG_API rg_status rg_scene_build(rg_scene *scene);
RG_API rg_status rg_scene_sync(rg_scene *scene);

/* As sync, but keeps a tree that moving has made slow, which sync would rebuild. On the CPU it
 * allocates nothing if the scene is built and only the vertices and transforms of `dynamic` meshes
 * and instances have changed. See docs/c.md. */
RG_API rg_status rg_scene_refit(rg_scene *scene);

/* What only some queries need. Each function's comment says which. */
enum { RG_EDGES = 1, RG_EDGE_SEARCH = 2, RG_WINDING = 4 };

/* Syncs, and brings these parts up to date. RG_EDGES lasts until a shape is added, and the others
 * until the next change. RG_EDGE_SEARCH includes RG_EDGES. */
RG_API rg_status rg_scene_prepare(rg_scene *scene, unsigned parts);

typedef struct rg_scene_info {
    bool is_ready, has_pending_updates;
    bool has_decayed;      /* rg_scene_refit has kept a tree that is worth building again */
    uint64_t version;      /* rises with every change of geometry */
    uint64_t edge_version; /* and with every change of the edge mask too */
    int64_t edge_count;    /* as of the latest RG_EDGES */
    int64_t shape_count;
    int64_t face_count, vertex_count; /* over shapes, as global ids count them */
    /* Over meshes, so without instances: the rows of the arrays in rg_scene_derivatives. */
    int64_t mesh_vertex_count, mesh_uv_count;
    double origin[3];
    int64_t tree_count, node_count, leaf_count, tree_bytes;
    int64_t trees_built, trees_refitted; /* trees of triangles, by the latest sync */
    double sync_seconds;
} rg_scene_info;

/* Reports a scene's state and sizes, and the work of its latest sync. */
RG_API rg_status rg_scene_get_info(const rg_scene *scene, rg_scene_info *info);

/* Prefix sums over shapes, [S + 1] each and optional: global id = offsets[shape_id] + local id.
 * Edge offsets need RG_EDGES. */
RG_API rg_status rg_scene_get_offsets(const rg_scene *scene, rg_array face_offsets,
                                      rg_array vertex_offsets, rg_array edge_offsets);

/* A ray that is inactive, holds NaN or infinity, or has a zero direction hits nothing. */
typedef struct rg_rays {
    rg_array origins, directions; /* [N, 3]; t counts lengths of the direction */
    rg_array tmin, tmax;          /* [N], optional: 0 <= tmin < t < tmax */
    rg_array active;              /* [N] bool, optional */
} rg_rays;

/* Give the fields that you want. A miss has t = infinity, ids of -1 and zeros elsewhere. */
typedef struct rg_hits {
    rg_array t;                                 /* [N] */
    rg_array shape_id, prim_id, global_prim_id; /* [N] int32 */
    rg_array p, barycentric;                    /* [N, 3] */
    rg_array geo_n, n;                          /* [N, 3] face normal by winding; shading normal */
    rg_array uv;                                /* [N, 2] */
    rg_array valid;                             /* [N] bool */
    uint64_t version; /* set by rg_scene_intersect, and checked by calls that take hits back */
} rg_hits;

/* The closest hit of each ray; on equal t, the smallest global_prim_id. Triangles are two-sided,
 * and no ray passes between two that share an edge or a vertex.
 * Needs no workspace unless `n` is wanted, or shape_id or global_prim_id is left out. */
RG_API rg_status rg_scene_intersect(const rg_scene *scene, const rg_rays *rays, rg_hits *hits,
                                    rg_context *context);

/* Gradients or tangents of a query's inputs, each optional and shaped like its input. */
typedef struct rg_scene_derivatives {
    rg_array origins, directions;
    rg_array vertices;   /* [mesh_vertex_count, 3]: the meshes' own, one after another */
    rg_array transforms; /* [shape_count, 4, 4]: each shape's whole transform */
    rg_array uv;         /* [mesh_uv_count, 2] */
} rg_scene_derivatives;

/* `hits` must have shape_id and global_prim_id from the forward call, and the scene must not have
 * changed since (RG_INVALID_STATE). The VJP overwrites `gradients`, and the JVP `hit_tangents`. */
RG_API rg_status rg_scene_intersect_vjp(const rg_scene *scene, const rg_rays *rays,
                                        const rg_hits *hits, const rg_hits *hit_gradients,
                                        const rg_scene_derivatives *gradients, rg_context *context);
RG_API rg_status rg_scene_intersect_jvp(const rg_scene *scene, const rg_rays *rays,
                                        const rg_hits *hits, const rg_scene_derivatives *tangents,
                                        const rg_hits *hit_tangents, rg_context *context);

/* blocked [N] bool: whether rg_scene_intersect would hit. Needs no workspace. */
RG_API rg_status rg_scene_shadow_test(const rg_scene *scene, const rg_rays *rays, rg_array blocked,
                                      rg_context *context);

/* Writes the origins and directions of `spawned`: rays that leave `hits` along `directions` [N, 3]
 * and do not hit the surface they leave. Each starts at p, moved off the surface by a bound on its
 * rounding error and kept clear of nearby walls. A miss gives a zero ray, which is inert.
 * `hits` needs shape_id, global_prim_id, p and barycentric; `rays` are those that made them.
 * The derivatives by p and by directions are the identity, so there is no function for them. */
RG_API rg_status rg_scene_spawn(const rg_scene *scene, const rg_rays *rays, const rg_hits *hits,
                                rg_array directions, const rg_rays *spawned, rg_context *context);

/* All shapes in world space, in the order of global ids. Give the fields that you want. */
typedef struct rg_geometry {
    rg_array vertices;                          /* [vertex_count, 3] */
    rg_array faces;                             /* [face_count, 3] int32, global vertex ids */
    rg_array face_normal;                       /* [face_count, 3] */
    rg_array shape_id, prim_id, global_prim_id; /* [face_count] int32 */
} rg_geometry;

RG_API rg_status rg_scene_global_geometry(const rg_scene *scene, const rg_geometry *geometry,
                                          rg_context *context);

/* Only `vertices` and `transforms` of the derivatives take part. */
RG_API rg_status rg_scene_global_geometry_vjp(const rg_scene *scene,
                                              const rg_geometry *geometry_gradients,
                                              const rg_scene_derivatives *gradients,
                                              rg_context *context);
RG_API rg_status rg_scene_global_geometry_jvp(const rg_scene *scene,
                                              const rg_scene_derivatives *tangents,
                                              const rg_geometry *geometry_tangents,
                                              rg_context *context);

#endif
