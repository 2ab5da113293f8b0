/* What a point index holds: a tree for each item of a batch. */
#ifndef RG_POINTS_POINT_INDEX_H
#define RG_POINTS_POINT_INDEX_H

#include "accel/tree.h"
#include "base/buffer.h"
#include "base/operation.h"
#include "points/forest.h"
#include "raygrad/points.h"

#include <pthread.h>

enum { RG_MAX_POINT_COLUMNS = 1024 };

typedef struct rg_point_tree {
    rg_tree tree;
    void *nodes; /* in the index's precision; see point_tree.h */
    size_t node_bytes;
    int32_t first_point, point_count;
    int64_t first_leaf, first_node; /* counted through the batch, with a leaf for an empty tree */
    double built_overlap;
    bool was_built; /* by the last update */
} rg_point_tree;

struct rg_point_index {
    pthread_rwlock_t lock;
    rg_dtype precision;
    int columns;
    size_t leaf_bytes;
    int64_t item_count, trees_built, trees_refitted;
    uint64_t version;
    int32_t device;
    int32_t *first_points; /* in the host's memory: by item, and then the total */

    rg_forest forest; /* a CUDA device's, which lies in the block */
    rg_buffer block;

    rg_point_tree trees[]; /* the host's; one more has the totals as its firsts */
};

/* Builds the tree, or refits it and builds it again if that has spoiled it. */
typedef rg_status rg_point_fit_function(const rg_point_index *index, rg_point_tree *tree,
                                        const void *points);

/* Sets the dimensions D and R, B for the number of items, and O for one more. */
extern const rg_holder rg_point_index_holder;

#endif
