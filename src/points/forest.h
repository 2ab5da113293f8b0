/* A point index on a CUDA device: a balanced binary tree for each item of the batch, all of them
 * built, refitted and searched by the same launches.
 *
 * A node's points are halved along their widest axis. Unlike Morton codes, that needs only the
 * order of the coordinates, so outliers and clusters of any scale do no harm. A tree's shape
 * follows from its number of points: node 1 is the root, the children of node n are 2n and 2n + 1,
 * and the nodes of a level take equal shares of the item's places. */
#ifndef RG_POINTS_FOREST_H
#define RG_POINTS_FOREST_H

#include "base/memory.h"

enum { RG_FOREST_LEAF_POINTS = 8 }; /* at most */

/* What fitting keeps for two siblings, or in an item's first for its root. */
typedef struct rg_forest_link {
    float shares[2]; /* see fit_forest_leaves */
    int32_t arrivals;
} rg_forest_link;

/* The pointers lead into one block of the device's; forest_nodes.h has the types. */
typedef struct rg_forest {
    int32_t *first_points, *first_leaves; /* by item, and then the totals */
    void *boxes;                          /* two for each leaf; an item's first is unused */
    void *points, *further_columns;       /* by place */
    int32_t *places;                      /* by id */
    rg_forest_link *links;                /* one for each leaf */
    int32_t *has_decayed;
    int64_t item_count;
    int32_t point_count, leaf_count, most_points; /* the last, of any one item */
    int columns;
} rg_forest;

/* A power of two, or 0 for no points. */
static inline int32_t rg_forest_leaves(int32_t points) {
    int32_t leaves = points > 0;
    while (leaves * RG_FOREST_LEAF_POINTS < points)
        leaves *= 2;
    return leaves;
}

struct rg_point_index;

/* Gives the index its block, and builds its trees. */
rg_status rg_plant_forest(struct rg_point_index *index, const void *points);

/* Refits, and builds again if that has spoiled a tree. */
rg_status rg_update_forest(struct rg_point_index *index, const void *points);

#endif
