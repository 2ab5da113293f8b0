/* The builder's intermediate form: split_simd.c makes it, and collapse.c turns it into wide
 * nodes. */
#ifndef RG_ACCEL_BINARY_TREE_H
#define RG_ACCEL_BINARY_TREE_H

#include "accel/tree.h"

/* Only inner nodes are stored. A child of -1 is a leaf, whose ids are its part of the range. */
typedef struct rg_binary_node {
    int32_t child[2];
    int32_t range[3]; /* first, middle and end, in the list of ids */
    /* cost[k - 1]: the least area of the wide nodes below, if this subtree gets k slots. */
    float cost[RG_WIDTH - 1];
    /* left_slots[k - 1]: how many of k slots go to the left child; 0 to stay whole in one. */
    uint8_t left_slots[RG_WIDTH];
    float area;
    int32_t axis;
} rg_binary_node;

typedef struct rg_binary_tree {
    rg_binary_node *nodes;
    int32_t *ids;
    int32_t root; /* -1 if everything fits one leaf */
} rg_binary_tree;

/* The caller frees both arrays, whether or not this succeeds. */
typedef rg_status rg_split_function(const rg_primitives *primitives, rg_binary_tree *tree);

/* Fills cost and left_slots, once the children's are known. */
void rg_plan_collapse(rg_binary_node *nodes, int32_t index);

/* These serve rg_tree_build and rg_tree_refit. */
rg_status rg_build_wide_tree(rg_tree *tree, const rg_primitives *primitives);
void rg_refit_wide_tree(rg_tree *tree, const rg_primitives *primitives);

#endif
