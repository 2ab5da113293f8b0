/* The tree of a CUDA device: binary, with one primitive in each leaf, over primitives sorted by
 * Morton code (Karras, 2012). Every step of building or refitting it is a task. */
#ifndef RG_ACCEL_RADIX_TREE_H
#define RG_ACCEL_RADIX_TREE_H

#include "accel/tree.h"
#include "backend/atomic.h"
#include "math/vector.h"

/* A path from the root takes at most one step for each bit of a key and of a place. */
enum { RG_RADIX_DEPTH = 64 + 28 };

/* A child is a node's number, or the complement of a leaf's offset in the block in units of 16
 * bytes, or 0 for none. */
typedef struct rg_radix_node {
    _Alignas(16) float bounds[2][6]; /* by child: low x, y and z, then high */
    int32_t child[2], least_id[2];
} rg_radix_node;

/* What only fitting needs of a node. A slot is twice a node's number, plus the child's. */
typedef struct rg_radix_link {
    int32_t slot; /* in the parent; -1 for the root */
    int32_t arrivals;
    int32_t count[2];
    float box_area[2], own_area[2];
} rg_radix_link;

typedef struct rg_subtree {
    float bounds[6];
    int32_t least_id, count;
    float box_area, own_area; /* summed over its boxes, and over its primitives */
} rg_subtree;

/* The parts of a tree's block, in order. A leaf is a multiple of 16 bytes, and ends with its id. */
typedef struct rg_radix_tree {
    rg_radix_node *nodes;
    char *leaves;
    rg_radix_link *links;
    int32_t *leaf_slots;
    rg_subtree *whole;
    int32_t count, leaf_bytes;
    rg_subtree *listed; /* early in a build, leaves are only listed here */
} rg_radix_tree;

RG_KERNEL void *rg_radix_leaf(const rg_radix_tree *tree, int64_t place) {
    return tree->leaves + place * tree->leaf_bytes;
}

RG_KERNEL int32_t *rg_radix_id(const rg_radix_tree *tree, int64_t place) {
    return (int32_t *)rg_radix_leaf(tree, place + 1) - 1;
}

/* A leaf's box; an empty one, from infinity to -infinity, makes it count as absent. `size` is the
 * area that the primitive needs, against which the tree's decay is measured. */
RG_KERNEL rg_subtree rg_leaf_subtree(int32_t id, vec3 low, vec3 high, float size) {
    bool present = low.x <= high.x;
    rg_subtree s = {
        {(float)low.x, (float)low.y, (float)low.z, (float)high.x, (float)high.y, (float)high.z},
        present ? id : INT32_MAX,
        present,
        0,
        present ? size : 0};
    return s;
}

RG_KERNEL float rg_area_of_bounds(const float *b) {
    float x = b[3] - b[0], y = b[4] - b[1], z = b[5] - b[2];
    return x >= 0 ? x * y + (x + y) * z : 0;
}

RG_KERNEL void rg_join_sibling(rg_subtree *s, const volatile rg_radix_node *node,
                               const volatile rg_radix_link *link, int side) {
    for (int k = 0; k < 3; k++) {
        float low = node->bounds[side][k], high = node->bounds[side][3 + k];
        s->bounds[k] = RG_MIN(s->bounds[k], low);
        s->bounds[3 + k] = RG_MAX(s->bounds[3 + k], high);
    }
    int32_t least_id = node->least_id[side];
    s->least_id = RG_MIN(s->least_id, least_id);
    s->count += link->count[side];
    s->box_area += link->box_area[side];
    s->own_area += link->own_area[side];
}

/* Ends the task that fills a leaf. Of a node's two children, the later one goes on upward. */
RG_KERNEL void rg_fit_upward(const rg_radix_tree *tree, int64_t place, rg_subtree s) {
    if (tree->listed) {
        tree->listed[place] = s;
        return;
    }
    for (int32_t slot = tree->leaf_slots[place]; slot >= 0; slot = tree->links[slot / 2].slot) {
        rg_radix_node *node = &tree->nodes[slot / 2];
        rg_radix_link *link = &tree->links[slot / 2];
        int side = slot % 2;
        for (int k = 0; k < 6; k++)
            node->bounds[side][k] = s.bounds[k];
        node->least_id[side] = s.least_id;
        link->count[side] = s.count;
        link->box_area[side] = s.box_area += rg_area_of_bounds(s.bounds);
        link->own_area[side] = s.own_area;
        if (tree->count == 1)
            break;
        if (rg_arrive(&link->arrivals) % 2 == 0)
            return;
        rg_join_sibling(&s, node, link, !side);
    }
    *tree->whole = s;
}

/* These serve rg_tree_build and rg_tree_refit. */
rg_status rg_build_radix_tree(rg_tree *tree, const rg_primitives *primitives);
rg_status rg_refit_radix_tree(rg_tree *tree, const rg_primitives *primitives);

/* The parts of a built tree's block. */
rg_radix_tree rg_view_radix_tree(const rg_tree *tree, size_t leaf_bytes);

#endif
