/* What a scene holds. Meshes are packed one after another in shared arrays. */
#ifndef RG_SCENE_SCENE_H
#define RG_SCENE_SCENE_H

#include "accel/winding.h"
#include "base/operation.h"
#include "mesh/check.h"
#include "mesh/sides.h"
#include "raygrad/scene.h"
#include "scene/shape_row.h"

#include <pthread.h>
#include <stdatomic.h>

/* Meshes that sit in the world untransformed share a tree, which is faster than one each.
 * The first mesh of such a group leads it and holds the tree. */
typedef struct rg_scene_mesh {
    int32_t shape;
    int64_t first_vertex, vertex_count, first_face, face_count, first_uv, uv_count;
    rg_bounds bounds;
    rg_buffer used; /* if some vertices are in no face and so must not count, a flag for each */
    bool moved, instanced, stands_alone;
    bool without_edges;
    int32_t *edge_vertices; /* NULL unless its edges are welded */
    int32_t leader, next;   /* mesh indices; -1 for none */

    /* Of leaders only. */
    rg_tree tree;
    double frame[3]; /* the point of object space that the tree's coordinates start from */
    int64_t group_faces;
    bool needs_build, needs_refit;
} rg_scene_mesh;

typedef struct rg_scene_shape {
    int32_t mesh;
    double factors[3][16]; /* left, to_world, right */
    bool is_identity;
} rg_scene_shape;

/* The edges of the first `shape_count` shapes, by global id; see scene/edge_row.h. */
typedef struct rg_scene_edges {
    int64_t shape_count, count;
    int64_t published_shapes; /* how many of them queries can see */
    rg_buffer offsets;        /* [S + 1] */
    rg_buffer ends, sides;    /* [E, 4] each */
    rg_buffer of_faces;       /* [G, 3] */
    rg_buffer mask;           /* [E] */
    rg_tree tree;
    uint64_t tree_version; /* the edge version that the tree shows */
} rg_scene_edges;

/* Where the surfaces of the first `shape_count` shapes are open. */
typedef struct rg_scene_rims {
    int64_t shape_count, count, published_shapes;
    rg_buffer ends;    /* [B, 4], as those of edges, each in the direction of its face's winding */
    rg_buffer offsets; /* [S + 1] */
    rg_rim placed, on_device; /* the second is a view of `block` */
    rg_buffer block;
    /* The rows of `placed`, if they stand for `ends` in float64 too. A soup has far fewer. */
    rg_buffer short_ends;
    bool is_shortened;
    uint64_t placed_version;
} rg_scene_rims;

typedef enum rg_cache_state { RG_STALE, RG_FILLING, RG_FRESH } rg_cache_state;

struct rg_scene {
    pthread_rwlock_t lock;
    rg_dtype precision;
    int32_t device;
    bool origin_is_fixed, is_built, is_synced, has_new_transforms;
    uint64_t version, edge_version;

    int64_t mesh_count, shape_count, vertex_count, face_count, uv_count, face_uv_count;
    rg_buffer meshes, shapes;
    rg_buffer vertices, uv;                 /* on the scene's device only */
    rg_buffer faces, face_uv;               /* face_uv ends with the last mesh that has one */
    rg_buffer transforms, frames, origin;   /* [S, 4, 4], [S, 3] and [3] reals */
    rg_buffer shape_rows;                   /* [S, RG_SHAPE_COLUMNS] */
    rg_buffer face_offsets, vertex_offsets; /* [S + 1] */

    /* On the host, the first query that needs vertex normals leaves a copy here. */
    rg_buffer normal_sums;
    atomic_int normal_state;

    rg_buffer shape_hints; /* see face_ids.h */
    int hint_shift;

    rg_scene_edges edges;
    rg_scene_rims rims;

    rg_buffer instances, parts; /* the latter by shape */
    rg_tree top;
    rg_world world;
    rg_walls walls;
    double
        diagonal; /* of the meshes' bounds, which unlike the trees' are the same on every device */
    rg_buffer scratch;
    int64_t trees_built, trees_refitted;
    double sync_seconds;
};

static inline rg_scene_mesh *rg_mesh_at(const rg_scene *scene, int64_t index) {
    return (rg_scene_mesh *)scene->meshes.data + index;
}

static inline rg_scene_shape *rg_shape_at(const rg_scene *scene, int64_t index) {
    return (rg_scene_shape *)scene->shapes.data + index;
}

static inline int32_t *rg_shape_row(const rg_scene *scene, int64_t shape) {
    return (int32_t *)scene->shape_rows.data + shape * RG_SHAPE_COLUMNS;
}

/* One of the scene's arrays, as its queries see it. */
static inline void *rg_scene_data(const rg_scene *scene, const rg_buffer *buffer) {
    return rg_buffer_on(buffer, scene->device);
}

/* Steps of a sync, which do nothing on the host. */
rg_status rg_publish_topology(rg_scene *scene);
rg_status rg_publish_placement(rg_scene *scene);
rg_status rg_publish_normals(rg_scene *scene);

/* The shape's whole transform, as the evaluation sees it. */
void rg_shape_transform(const rg_scene *scene, int64_t shape, double matrix[16]);

/* From the coordinates in the shape's tree to those of the search. */
void rg_shape_placement(const rg_scene *scene, int64_t shape, float to_world[3][4]);

/* These take rows of edge ends, and give a result for each, both on the scene's device. The first
 * gives rg_segments. The second's words change sign with an edge's direction, so edges that cancel
 * exactly add nothing to a sum. */
rg_status rg_place_edges(rg_scene *scene, const rg_buffer *ends, int64_t count,
                         rg_buffer *segments);
rg_status rg_hash_edges(const rg_scene *scene, const rg_buffer *ends, int64_t count,
                        rg_buffer *hashes);

/* Sorts the sides of a mesh's faces, in a block that the caller frees; NULL on failure. */
void *rg_sort_mesh_sides(const rg_scene *scene, const rg_scene_mesh *mesh, bool welded,
                         rg_sides *sides);

/* The steps of rg_scene_prepare, for a scene that is locked and synced. */
rg_status rg_list_edges(rg_scene *scene);
rg_status rg_update_edge_tree(rg_scene *scene);
rg_status rg_update_rims(rg_scene *scene);

/* The open edges, and where each shape's start. `shortened` may leave out those that cancel. */
rg_array rg_rim_ends(const rg_scene *scene, bool shortened);
rg_array rg_rim_offsets(const rg_scene *scene, bool shortened, int32_t device);

/* For an operation's `resolve`: fails unless these rg_scene_prepare parts are up to date.
 * Derivative passes need only topology. Sets the dimension E to the number of edges. */
rg_status rg_require_prepared(const rg_call *call, rg_plan *plan, unsigned parts);

/* A `resolve` that requires RG_EDGES. */
rg_status rg_require_edges(const rg_call *call, rg_plan *plan);

/* Locks the scene, runs `change` in the standard floating-point mode, and unlocks. */
rg_status rg_scene_change(rg_scene *scene, rg_status (*change)(rg_scene *, const void *),
                          const void *arguments);

/* The arrays that a scene supplies to operations, as rg_array_spec.source. Its dimensions are
 * S shapes, V, F and U rows of mesh data, and W vertices and G faces in the world. */
enum {
    RG_SCENE_VERTICES = 1,
    RG_SCENE_TRANSFORMS,
    RG_SCENE_UV,
    RG_SCENE_FACES,
    RG_SCENE_FACE_UV,
    RG_SCENE_SHAPE_ROWS,
    RG_SCENE_FACE_OFFSETS,
    RG_SCENE_VERTEX_OFFSETS,
    RG_SCENE_FRAMES,
    RG_SCENE_ORIGIN,
    RG_SCENE_EDGE_OFFSETS,
    RG_SCENE_EDGE_ENDS,
    RG_SCENE_EDGE_SIDES,
    RG_SCENE_FACE_EDGES,
    RG_SCENE_EDGE_MASK,
    RG_SCENE_RIM_ENDS,
    RG_SCENE_RIM_OFFSETS,
    RG_SCENE_SHORT_RIM_ENDS,
    RG_SCENE_SHORT_RIM_OFFSETS,
    RG_SCENE_NORMAL_SUMS
};

extern const rg_holder rg_scene_holder;

#define RG_HELD_BY_SCENE(name, shape, id)                                                          \
    { name, shape, RG_HELD | RG_OPTIONAL | RG_DIFFERENTIABLE, RG_REAL, 0, id }
#define RG_FROM_SCENE(name, shape, element, id)                                                    \
    { name, shape, RG_INTERNAL, element, 0, id }

#endif
