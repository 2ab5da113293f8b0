/* Recomputes a tree's boxes. Threads take slices of the depth-first node list, do their leaves,
 * and walk them backward, children before parents. The few nodes whose subtrees reach past their
 * slice are finished afterwards from the root. */
#include "accel/binary_tree.h"
#include "backend/backend.h"

#include <string.h>

enum { MAX_SLICES = 256, LEAST_SLICE = 32 };

typedef struct areas {
    double boxes, primitives;
} areas;

typedef struct refit {
    char *memory;
    size_t bytes;
    const rg_primitives *primitives;
    int64_t slice;
    areas sums[MAX_SLICES];
} refit;

static rg_node *node_at(const refit *r, int64_t index) { return (rg_node *)r->memory + index; }
static bool is_node(uint32_t child) { return (child & RG_TAG_MASK) == RG_TAG_NODE; }
static int64_t index_of(uint32_t child) {
    return (int64_t)(rg_child_offset(child) / sizeof(rg_node));
}

static rg_box union_of_slots(const rg_node *node) {
    rg_box halves[3];
    for (int axis = 0; axis < 3; axis++) {
        rg_quad rows[4];
        memcpy(rows, node->bounds[(ptrdiff_t)2 * axis], sizeof rows);
        halves[axis] = (rg_box){rg_quad_min(rows[0], rows[1]), rg_quad_max(rows[2], rows[3])};
    }
    rg_box box = rg_empty_box();
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++)
        box = rg_box_union(box,
                           (rg_box){{halves[0].low[k], halves[1].low[k], halves[2].low[k], 0},
                                    {halves[0].high[k], halves[1].high[k], halves[2].high[k], 0}});
    return box;
}

static float area_of_slots(const rg_node *node) {
    rg_quad rows[6][2], sum = {0}, zero = {0};
    memcpy(rows, node->bounds, sizeof rows);
    for (int half = 0; half < 2; half++) {
        rg_quad x = rg_quad_max(rows[1][half] - rows[0][half], zero);
        rg_quad y = rg_quad_max(rows[3][half] - rows[2][half], zero);
        sum += x * y + (x + y) * rg_quad_max(rows[5][half] - rows[4][half], zero);
    }
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

static float refit_leaves(const refit *r, rg_node *node) {
    int first = 0, end = 0;
    for (int slot = 0; slot < RG_WIDTH; slot++) {
        first += is_node(node->child[slot]);
        end += node->child[slot] != RG_TAG_MARKER;
    }
    if (first == end)
        return 0;
    size_t size = r->primitives->leaf_bytes;
    size_t ahead = size ? (r->bytes - rg_child_offset(node->child[end - 1])) / size - 1 : 0;
    return r->primitives->refit(r->primitives->data, r->memory, node, first, end - first,
                                (int64_t)ahead);
}

static void refit_slice(void *data, int64_t begin, int64_t end) {
    refit *r = data;
    areas sum = {0};
    for (int64_t index = begin; index < end; index++)
        sum.primitives += refit_leaves(r, node_at(r, index));
    int64_t unfinished = end; /* such nodes form a path, so one index tracks them */
    for (int64_t index = end - 1; index >= begin; index--) {
        rg_node *node = node_at(r, index);
        for (int slot = 0; slot < RG_WIDTH && is_node(node->child[slot]); slot++) {
            int64_t child = index_of(node->child[slot]);
            if (child < end && child != unfinished)
                rg_set_slot(node, slot, union_of_slots(node_at(r, child)));
            else
                unfinished = index;
        }
        sum.boxes += unfinished == index ? 0 : area_of_slots(node);
    }
    r->sums[begin / r->slice] = sum;
}

/* The subtree of node `index` is the nodes from it up to `end`. */
static void finish(refit *r, int64_t index, int64_t end) {
    if (index / r->slice == (end - 1) / r->slice)
        return;
    rg_node *node = node_at(r, index);
    for (int slot = RG_WIDTH - 1; slot >= 0; slot--) {
        if (!is_node(node->child[slot]))
            continue;
        int64_t child = index_of(node->child[slot]);
        finish(r, child, end);
        rg_set_slot(node, slot, union_of_slots(node_at(r, child)));
        end = child;
    }
    r->sums[0].boxes += area_of_slots(node);
}

void rg_refit_wide_tree(rg_tree *tree, const rg_primitives *primitives) {
    refit r;
    r.memory = tree->memory;
    r.bytes = tree->bytes;
    r.primitives = primitives;
    r.slice = RG_MAX((tree->node_count - 1) / MAX_SLICES + 1, LEAST_SLICE);
    (void)rg_for_each(tree->node_count, r.slice, refit_slice, &r, NULL);
    finish(&r, 0, tree->node_count);
    tree->bounds = union_of_slots(node_at(&r, 0));

    areas total = {0};
    for (int64_t i = 0; i * r.slice < tree->node_count; i++) {
        total.boxes += r.sums[i].boxes;
        total.primitives += r.sums[i].primitives;
    }
    tree->visits = total.boxes > 0 ? total.boxes / rg_half_area(tree->bounds) : 0;
    tree->cost = total.primitives > 0 ? total.boxes / total.primitives : 0;
}
