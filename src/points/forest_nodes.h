/* A forest as tasks of its precision see it. */
#ifndef RG_POINTS_FOREST_NODES_H
#define RG_POINTS_FOREST_NODES_H

#include "base/offsets.h"
#include "points/distance.h"
#include "points/forest.h"

/* Bounds the first three columns of the finite points. It is empty if their count is 0. */
typedef struct forest_box {
    _Alignas(16) scalar low[3];
    scalar high[3];
    int32_t least_id, count;
} forest_box;

/* Columns that the points lack are zero. In a point that is not finite, the first is NaN. */
typedef struct forest_point {
    _Alignas(16) scalar at[3];
    int32_t id;
} forest_point;

_Static_assert(sizeof(forest_box) == 8 * sizeof(scalar) &&
                   sizeof(forest_point) == 4 * sizeof(scalar),
               "forest.c reserves this much");

typedef struct item_tree {
    forest_box *boxes; /* by node */
    int32_t first_point, point_count, first_leaf;
    uint32_t leaves; /* their number, which is also the first one's node */
} item_tree;

RG_KERNEL item_tree tree_of_item(const rg_forest *f, int64_t item) {
    int32_t first_point = f->first_points[item], first_leaf = f->first_leaves[item];
    item_tree t = {(forest_box *)f->boxes + 2 * (int64_t)first_leaf, first_point,
                   f->first_points[item + 1] - first_point, first_leaf,
                   (uint32_t)(f->first_leaves[item + 1] - first_leaf)};
    return t;
}

/* `leaf` counts through the batch. */
RG_KERNEL item_tree tree_of_leaf(const rg_forest *f, int64_t leaf, uint32_t *node) {
    item_tree t = tree_of_item(f, rg_item_of(f->first_leaves, f->item_count, leaf));
    *node = t.leaves + (uint32_t)(leaf - t.first_leaf);
    return t;
}

RG_KERNEL int level_of(uint32_t node) { return 63 - rg_leading_zeros(node); }

/* Where the points of a level's node begin, with `rank` nodes before it on that level. */
RG_KERNEL int32_t first_place(const item_tree *t, int level, int64_t rank) {
    return t->first_point + (int32_t)(rank * t->point_count >> level);
}

typedef struct place_range {
    int32_t begin, end;
} place_range;

RG_KERNEL place_range places_in_leaf(const item_tree *t, uint32_t node) {
    int level = level_of(t->leaves);
    place_range range = {first_place(t, level, node - t->leaves),
                         first_place(t, level, node - t->leaves + 1)};
    return range;
}

RG_KERNEL forest_point *point_at(const rg_forest *f, int64_t place) {
    return (forest_point *)f->points + place;
}

RG_KERNEL scalar *further_columns_at(const rg_forest *f, int64_t place) {
    return (scalar *)f->further_columns + place * RG_MAX(f->columns - 3, 0);
}

/* A point that distances are measured from. */
typedef struct probe {
    vec3 at;
    const scalar *further_columns;
} probe;

/* Sets the first three columns of a row; false unless all of its columns are finite. */
RG_KERNEL bool read_point(scalar at[3], const scalar *row, int columns) {
    bool finite = copy_point(at, 1, row, RG_MIN(columns, 3));
    for (int k = 3; k < columns; k++)
        finite &= is_finite(row[k]) != 0;
    return finite;
}

RG_KERNEL scalar gap_to_box(const probe *from, const forest_box *box) {
    return squared_gap(from_array(box->low), from_array(box->high), from->at);
}

/* The squared distance, or NaN; one that is over `enough` may be understated, but stays over. */
RG_KERNEL scalar distance_to_place(const rg_forest *f, const probe *from, const forest_point *point,
                                   int64_t place, scalar enough) {
    vec3 gap = sub(from->at, from_array(point->at));
    scalar squared = dot(gap, gap);
    for (int k = 0; k < f->columns - 3 && squared <= enough; k++) {
        scalar further = from->further_columns[k] - further_columns_at(f, place)[k];
        squared += further * further;
    }
    return squared;
}

#endif
