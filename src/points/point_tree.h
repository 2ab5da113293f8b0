/* The host's point tree, as kernels of its precision see it. */
#ifndef RG_POINTS_POINT_TREE_H
#define RG_POINTS_POINT_TREE_H

#include "math/lane_memory.h"
#include "points/distance.h"
#include "points/point_index.h"

enum { LEAF = RG_POINTS_PER_LEAF };

/* Slots that are unused or have no finite point hold empty boxes and a count of 0. */
typedef struct point_node {
    scalar low[3][RG_WIDTH], high[3][RG_WIDTH];
    int32_t least_id[RG_WIDTH], count[RG_WIDTH];
    int32_t child[RG_WIDTH]; /* a node's number, the complement of a leaf's, or 0 */
} point_node;

/* A leaf has three or more rows of coordinates, and then ids. Columns that the points lack are
 * zero. Unused slots, and points that are not finite, are NaN. */
typedef scalar leaf_row[LEAF];

typedef struct point_tree {
    point_node *nodes;
    char *leaves;
    size_t leaf_bytes;
    int columns; /* at least 3 */
} point_tree;

RG_KERNEL point_tree view_tree(const rg_point_index *index, const rg_point_tree *tree) {
    return (point_tree){tree->nodes, (char *)((rg_node *)tree->tree.memory + tree->tree.node_count),
                        index->leaf_bytes, RG_MAX(index->columns, 3)};
}

RG_KERNEL leaf_row *leaf_at(const point_tree *t, int64_t number) {
    return (leaf_row *)(t->leaves + (size_t)number * t->leaf_bytes);
}

RG_KERNEL const int32_t *ids_of(const point_tree *t, leaf_row *leaf) {
    return (const int32_t *)(leaf + t->columns);
}

RG_KERNEL vec3 splat_column(const scalar *rows, ptrdiff_t stride) {
    return make3(splat(rows[0]), splat(rows[stride]), splat(rows[2 * stride]));
}

RG_KERNEL vec3 load_column_lanes(const scalar *rows, ptrdiff_t stride) {
    return make3(load_lanes(rows), load_lanes(rows + stride), load_lanes(rows + 2 * stride));
}

#if RG_LANES <= 8
/* From one point to the boxes of the slots from `first` on. */
RG_KERNEL real gaps_to_slots(const point_node *node, int first, vec3 point) {
    return squared_gap(load_column_lanes(&node->low[0][first], RG_WIDTH),
                       load_column_lanes(&node->high[0][first], RG_WIDTH), point);
}
#endif

#endif
