/* Triangles as a tree's primitives. */
#ifndef RG_ACCEL_TRIANGLE_LEAF_H
#define RG_ACCEL_TRIANGLE_LEAF_H

#include "accel/tree.h"
#include "base/buffer.h"

/* Unused slots have NaN corners. A triangle without area is its longest side, (a, b, b), which no
 * ray hits. */
typedef struct rg_triangle_leaf {
    float corners[3][3][RG_WIDTH]; /* corner, axis, slot */
    int32_t ids[RG_WIDTH];
} rg_triangle_leaf;

/* The leaf of a radix tree. */
typedef struct rg_lone_triangle {
    _Alignas(16) float corners[3][3];
    int32_t unused[2], id;
} rg_lone_triangle;

/* A triangle's id is its row in `faces`. The tree holds vertices - origin, rounded to float32. */
typedef struct rg_triangles {
    const void *vertices; /* with a spare element at the end, for whole-vector loads */
    rg_dtype precision;
    double origin[3];
    const int32_t *faces;
    const rg_id_run *runs; /* for a build only; one more entry has the total as `before` */
    int64_t run_count;
    bool prefetch;  /* worth it when the mesh does not fit the cache */
    int32_t device; /* of the vertices and faces */
} rg_triangles;

rg_primitives rg_triangle_primitives(const rg_triangles *triangles);

/* Leaves in the host's part of `list` the number of triangles without area, then their ids. */
rg_status rg_list_flat_triangles(const rg_tree *tree, rg_buffer *list);

void rg_fit_lone_triangles(const void *data, const struct rg_radix_tree *tree, rg_arena *arena);

typedef void rg_list_function(const void *data, int64_t begin, int64_t end, rg_item *items);
typedef float rg_refit_function(const void *data, char *tree, rg_node *node, int first, int count,
                                int64_t ahead);

#endif
