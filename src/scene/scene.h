/* What a scene holds. Meshes are packed one after another in shared arrays. */
#ifndef RG_SCENE_SCENE_H
#define RG_SCENE_SCENE_H

#include "accel/ray_search.h"
#include "base/operation.h"
#include "mesh/check.h"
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
    bool has_stray_vertices; /* float64 only: some are in no face, and must not move the origin */
    bool moved, instanced, stands_alone;
    int32_t leader, next; /* mesh indices; -1 for none */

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

typedef enum rg_cache_state { RG_STALE, RG_FILLING, RG_FRESH } rg_cache_state;

struct rg_scene {
    pthread_rwlock_t lock;
    rg_dtype precision;
    bool origin_is_fixed, is_built, is_synced;
    uint64_t version;

    int64_t mesh_count, shape_count, vertex_count, face_count, uv_count, face_uv_count;
    rg_buffer meshes, shapes;
    rg_buffer vertices, faces, uv, face_uv; /* face_uv ends with the last mesh that has one */
    rg_buffer transforms, frames;           /* [S, 4, 4] and [S, 3] reals */
    rg_buffer shape_rows;                   /* [S, RG_SHAPE_COLUMNS] */
    rg_buffer face_offsets, vertex_offsets; /* [S + 1] */

    /* The first query that needs vertex normals computes them, and leaves a copy here. */
    rg_buffer normal_sums;
    atomic_int normal_state;

    /* shape_hints[id >> hint_shift] is the first shape that a global face id can belong to. */
    rg_buffer shape_hints;
    int hint_shift;

    rg_buffer instances;
    int64_t instance_count;
    rg_tree top;
    rg_world world;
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

/* The shape's whole transform, as the evaluation sees it. */
void rg_shape_transform(const rg_scene *scene, int64_t shape, double matrix[16]);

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
    RG_SCENE_NORMAL_SUMS
};

extern const rg_holder rg_scene_holder;

#define RG_HELD_BY_SCENE(name, shape, id)                                                          \
    { name, shape, RG_HELD | RG_OPTIONAL | RG_DIFFERENTIABLE, RG_REAL, 0, id }
#define RG_FROM_SCENE(name, shape, element, id)                                                    \
    { name, shape, RG_INTERNAL, element, 0, id }

#endif
