/* Turns the binary tree into 8-wide nodes of least total area, by dynamic programming
 * (Ylitie, Karras and Laine, 2017), and lays them out. */
#include "accel/binary_tree.h"
#include "backend/backend.h"
#include "backend/cpu/simd.h"

#include <string.h>

RG_FLOAT_BUILDS(rg_split_function, rg_split_primitives);

/* Every node costs something, so that boxes without area still give full nodes. */
#define COST_OF_ANY_NODE 1e-9F

void rg_plan_collapse(rg_binary_node *nodes, int32_t index) {
    static const float leaf_cost[RG_WIDTH - 1] = {0};
    rg_binary_node *node = &nodes[index];
    const float *left = node->child[0] < 0 ? leaf_cost : nodes[node->child[0]].cost;
    const float *right = node->child[1] < 0 ? leaf_cost : nodes[node->child[1]].cost;
    float shared[RG_WIDTH + 1];
#pragma GCC unroll 8
    for (int slots = 2; slots <= RG_WIDTH; slots++) {
        /* A cost's bits order as it does; the lowest three carry the choice along. */
        uint32_t best = UINT32_MAX;
#pragma GCC unroll 8
        for (int k = 1; k < slots; k++) {
            float cost = left[k - 1] + right[slots - k - 1];
            uint32_t bits;
            memcpy(&bits, &cost, sizeof bits);
            best = RG_MIN(best, (bits & ~7U) | (uint32_t)k);
        }
        int k = (int)(best & 7);
        node->left_slots[slots - 1] = (uint8_t)k;
        shared[slots] = left[k - 1] + right[slots - k - 1];
    }
    float whole = node->area + COST_OF_ANY_NODE + shared[RG_WIDTH];
    node->cost[0] = whole;
    node->left_slots[0] = 0;
    for (int slots = 2; slots < RG_WIDTH; slots++) {
        node->left_slots[slots - 1] *= shared[slots] <= whole;
        node->cost[slots - 1] = RG_MIN(shared[slots], whole);
    }
}

typedef struct subtree {
    int32_t node, first, end;
} subtree;

typedef struct family {
    subtree members[RG_WIDTH];
    int count;
} family;

/* Appends the children that `s` becomes in `slots` slots, and gives their order by octant. */
static void gather_family(const rg_binary_node *nodes, subtree s, int slots, family *f,
                          uint32_t order[RG_WIDTH]) {
    int left_slots = s.node < 0 ? 0 : nodes[s.node].left_slots[slots - 1];
    if (!left_slots) {
        for (int octant = 0; octant < RG_WIDTH; octant++)
            order[octant] = (uint32_t)f->count;
        f->members[f->count++] = s;
        return;
    }
    const rg_binary_node *node = &nodes[s.node];
    uint32_t orders[2][RG_WIDTH];
    int bits[2];
    for (int k = 0; k < 2; k++) {
        int before = f->count;
        gather_family(nodes, (subtree){node->child[k], node->range[k], node->range[k + 1]},
                      k ? slots - left_slots : left_slots, f, orders[k]);
        bits[k] = 4 * (f->count - before);
    }
    for (int octant = 0; octant < RG_WIDTH; octant++) {
        int near = octant >> node->axis & 1;
        order[octant] = orders[!near][octant] | orders[near][octant] << bits[!near];
    }
}

static int64_t count_nodes(const rg_binary_node *nodes, int32_t index, int slots) {
    if (index < 0)
        return 0;
    const rg_binary_node *node = &nodes[index];
    bool whole = !node->left_slots[slots - 1];
    slots = whole ? RG_WIDTH : slots;
    int left_slots = node->left_slots[slots - 1];
    return whole + count_nodes(nodes, node->child[0], left_slots) +
           count_nodes(nodes, node->child[1], slots - left_slots);
}

static int64_t count_leaves(const rg_binary_node *nodes, int32_t index) {
    return index < 0 ? 1
                     : count_leaves(nodes, nodes[index].child[0]) +
                           count_leaves(nodes, nodes[index].child[1]);
}

typedef struct layout {
    const rg_binary_tree *binary;
    rg_tree *tree;
    size_t leaf_bytes;
    int leaf_width;
    int64_t next_node, next_leaf;
    subtree *leaves;
} layout;

static size_t leaf_offset(const layout *l, int64_t leaf) {
    return (size_t)l->tree->node_count * sizeof(rg_node) + (size_t)leaf * l->leaf_bytes;
}

/* Searches for any hit visit slots from last to first. Leaves go last, as they can end a search at
 * once. Unused slots fill up the orders, since no ray hits them. */
static void put_leaves_last(family *f, uint32_t order[RG_WIDTH]) {
    family sorted = {.count = 0};
    uint32_t new_slots = 0;
    for (int leaves = 0; leaves < 2; leaves++)
        for (int k = 0; k < f->count; k++) {
            if ((f->members[k].node < 0) != leaves)
                continue;
            new_slots |= (uint32_t)sorted.count << 4 * k;
            sorted.members[sorted.count++] = f->members[k];
        }
    *f = sorted;
    for (int octant = 0; octant < RG_WIDTH; octant++) {
        uint32_t renamed = 0;
        for (int k = 0; k < RG_WIDTH; k++)
            renamed |= (k < f->count ? new_slots >> 4 * (order[octant] >> 4 * k & 7) & 7 : 7)
                       << 4 * k;
        order[octant] = renamed;
    }
}

/* Returns the stack entries that a traversal of this node can need. */
static int emit_node(layout *l, subtree s) {
    rg_node *node = (rg_node *)l->tree->memory + l->next_node++;
    family f = {.count = 0};
    gather_family(l->binary->nodes, s, RG_WIDTH, &f, node->order);
    f.count = s.first == s.end ? 0 : f.count;
    put_leaves_last(&f, node->order);
    for (int k = 0; k < RG_WIDTH; k++) {
        for (int row = 0; row < 6; row++)
            node->bounds[row][k] = row % 2 ? -INFINITY : INFINITY;
        node->child[k] = RG_TAG_MARKER;
    }
    for (int k = 0; k < f.count; k++) {
        subtree member = f.members[k];
        if (member.node < 0 && l->leaf_bytes) {
            node->child[k] = (uint32_t)(leaf_offset(l, l->next_leaf) / 8) | RG_TAG_LEAF;
            l->leaves[l->next_leaf++] = member;
        } else if (member.node < 0) {
            node->child[k] = (uint32_t)l->binary->ids[member.first] << 3 | RG_TAG_ITEM;
        }
    }
    int deepest = 1;
    for (int k = 0; k < f.count && f.members[k].node >= 0; k++) {
        node->child[k] = (uint32_t)((size_t)l->next_node * sizeof(rg_node) / 8);
        int need = emit_node(l, f.members[k]);
        deepest = RG_MAX(deepest, need);
    }
    return RG_MAX(f.count - 1, 0) + deepest;
}

static void write_leaf_ids(void *data, int64_t begin, int64_t end) {
    const layout *l = data;
    for (int64_t leaf = begin; leaf < end; leaf++) {
        int32_t *ids = (int32_t *)(l->tree->memory + leaf_offset(l, leaf + 1)) - l->leaf_width;
        subtree s = l->leaves[leaf];
        for (int k = 0; k < l->leaf_width; k++) {
            int32_t id = l->binary->ids[RG_MIN(s.first + k, s.end - 1)];
            ids[k] = id | -(int32_t)(s.first + k >= s.end);
        }
    }
}

static rg_status lay_out(const rg_binary_tree *binary, const rg_primitives *primitives,
                         rg_tree *tree) {
    tree->node_count = 1 + count_nodes(binary->nodes, binary->root, RG_WIDTH);
    if (primitives->leaf_bytes && primitives->count)
        tree->leaf_count = count_leaves(binary->nodes, binary->root);
    layout l = {binary, tree, primitives->leaf_bytes, rg_leaf_width(primitives)};
    tree->bytes = leaf_offset(&l, tree->leaf_count);
    if (tree->bytes / 8 > UINT32_MAX)
        return RG_FAIL(RG_OUT_OF_MEMORY, "a tree of %zu bytes is over the limit of 32 GiB",
                       tree->bytes);
    tree->memory = rg_allocate(tree->bytes);
    l.leaves = rg_allocate((size_t)tree->leaf_count * sizeof *l.leaves);
    bool allocated = tree->memory && l.leaves;
    if (allocated) {
        tree->stack_need = emit_node(&l, (subtree){binary->root, 0, (int32_t)primitives->count});
        (void)rg_for_each(tree->leaf_count, 4096, write_leaf_ids, &l, NULL);
    }
    rg_free(l.leaves);
    return allocated ? RG_OK : RG_OUT_OF_MEMORY;
}

rg_status rg_build_wide_tree(rg_tree *tree, const rg_primitives *primitives) {
    rg_binary_tree binary = {0};
    rg_tree built = {.primitive_count = primitives->count};
    rg_status status = rg_split_primitives[rg_simd_level()](primitives, &binary);
    if (status == RG_OK)
        status = lay_out(&binary, primitives, &built);
    rg_free(binary.nodes);
    rg_free(binary.ids);
    rg_tree_release(status == RG_OK ? tree : &built);
    if (status == RG_OK)
        *tree = built;
    if (status == RG_OK && primitives->refit) {
        rg_refit_wide_tree(tree, primitives);
        tree->built_cost = tree->cost;
    }
    return status;
}
