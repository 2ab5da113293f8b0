/* Splits primitives top-down. Large ranges are split by all threads together; the subtrees below
 * are then one task each. */
#define RG_EIGHT_LANES_AT_MOST

#include "accel/split_boxes.h"
#include "accel/split_points.h"
#include "backend/cpu/simd.h"

#include <stdatomic.h>

enum { MAX_SLICES = 32, LEAST_SLICE = 4096, MAX_TASKS = 512, NODES_PER_CLAIM = 64 };

/* Items move between two arrays as they are partitioned; `side` says which holds these. */
typedef struct range {
    int32_t first, end;
    int depth, side;
} range;

typedef struct node_supply {
    int32_t next, end;
} node_supply;

typedef struct task {
    range range;
    int32_t *result;
} task;

typedef struct builder {
    slice slices[MAX_SLICES];
    task tasks[MAX_TASKS];
    const rg_primitives *primitives;
    rg_binary_tree *tree;
    char *items[2];
    size_t item_bytes;
    int64_t task_size;
    int leaf_shift;
    float root_side;
    atomic_int claimed_nodes;
    int task_count;
} builder;

static inline void *item_at(const builder *b, int side, int32_t index) {
    return b->items[side] + (size_t)index * b->item_bytes;
}

static void split_range(builder *b, range r, slice *slices, int64_t slice_length,
                        rg_binary_node *node, range halves[2]) {
    int32_t count = r.end - r.first;
    split s = {.primitives = b->primitives,
               .source = item_at(b, r.side, r.first),
               .target = item_at(b, !r.side, r.first),
               .count = count,
               .depth = r.depth,
               .leaf_shift = b->leaf_shift,
               .slice_count = count <= slice_length ? 1 : (int)((count - 1) / slice_length + 1),
               .root_side = &b->root_side,
               .slices = slices,
               .slice_length = slice_length};
    int32_t moved =
        b->primitives->are_points ? split_points(&s, &node->area) : split_boxes(&s, &node->area);
    node->axis = s.axis;
    node->range[0] = r.first;
    node->range[1] = r.first + (moved ? moved : half_in_whole_leaves(&s));
    node->range[2] = r.end;
    for (int k = 0; k < 2; k++)
        halves[k] = (range){node->range[k], node->range[k + 1], r.depth + 1, r.side ^ (moved != 0)};
}

static int32_t new_node(builder *b, node_supply *supply) {
    if (supply->next == supply->end) {
        supply->next = atomic_fetch_add(&b->claimed_nodes, NODES_PER_CLAIM);
        supply->end = supply->next + NODES_PER_CLAIM;
    }
    return supply->next++;
}

static int32_t build_subtree(builder *b, range r, slice *scratch, node_supply *supply) {
    if (r.end - r.first <= 1 << b->leaf_shift) {
        for (int32_t i = r.first; i < r.end; i++)
            b->tree->ids[i] = rg_id_of(*(const rg_quad *)item_at(b, r.side, i));
        return -1;
    }
    int32_t index = new_node(b, supply);
    rg_binary_node *node = &b->tree->nodes[index];
    range halves[2];
    split_range(b, r, scratch, INT32_MAX, node, halves);
    for (int k = 0; k < 2; k++)
        node->child[k] = build_subtree(b, halves[k], scratch, supply);
    rg_plan_collapse(b->tree->nodes, index);
    return index;
}

static void run_tasks(void *data, int64_t begin, int64_t end) {
    builder *b = data;
    slice scratch;
    node_supply supply = {0};
    for (int64_t i = begin; i < end; i++)
        *b->tasks[i].result = build_subtree(b, b->tasks[i].range, &scratch, &supply);
}

/* Keeps splitting the largest task, so that tasks end up sorted with the largest first. */
static int32_t split_into_tasks(builder *b) {
    int32_t node_count = 0;
    b->tasks[0] = (task){{0, (int32_t)b->primitives->count, 0, 0}, &b->tree->root};
    for (b->task_count = 1; b->task_count < MAX_TASKS;) {
        task largest = b->tasks[0];
        int64_t count = largest.range.end - largest.range.first;
        if (count <= b->task_size)
            break;
        rg_binary_node *node = &b->tree->nodes[node_count];
        *largest.result = node_count++;
        range halves[2];
        int64_t slice_length = RG_MAX((count - 1) / MAX_SLICES + 1, LEAST_SLICE);
        split_range(b, largest.range, b->slices, slice_length, node, halves);
        b->task_count--;
        for (int i = 0; i < b->task_count; i++)
            b->tasks[i] = b->tasks[i + 1];
        for (int k = 0; k < 2; k++) {
            int32_t size = halves[k].end - halves[k].first;
            int i = b->task_count++;
            for (; i > 0 && b->tasks[i - 1].range.end - b->tasks[i - 1].range.first < size; i--)
                b->tasks[i] = b->tasks[i - 1];
            b->tasks[i] = (task){halves[k], &node->child[k]};
        }
    }
    return node_count;
}

static void list_items(void *data, int64_t begin, int64_t end) {
    const builder *b = data;
    b->primitives->list(b->primitives->data, begin, end, (rg_item *)b->items[0]);
}

rg_status RG_ENTRY(rg_split_primitives)(const rg_primitives *primitives, rg_binary_tree *tree) {
    int64_t count = primitives->count;
    int64_t task_size = RG_MAX(count / (8 * (int64_t)rg_get_num_threads()), LEAST_SLICE / 2);
    size_t most_nodes =
        (size_t)count + (size_t)(count > task_size ? MAX_TASKS : 1) * NODES_PER_CLAIM;
    tree->nodes = rg_allocate(most_nodes * sizeof *tree->nodes);
    tree->ids = rg_allocate((size_t)count * sizeof *tree->ids);
    size_t item_bytes = primitives->are_points ? sizeof(rg_quad) : sizeof(rg_item);
    char *items = rg_allocate(2 * (size_t)count * item_bytes);
    builder *b = rg_allocate(sizeof *b);
    bool allocated = tree->nodes && tree->ids && items && b;
    if (allocated) {
        b->primitives = primitives;
        b->tree = tree;
        b->items[0] = items;
        b->items[1] = items + (size_t)count * item_bytes;
        b->item_bytes = item_bytes;
        b->leaf_shift = __builtin_ctz((unsigned)rg_leaf_width(primitives));
        b->task_size = task_size;
        (void)rg_for_each(count, LEAST_SLICE, list_items, b, NULL);
        int32_t top_nodes = split_into_tasks(b);
        atomic_init(&b->claimed_nodes, top_nodes);
        (void)rg_for_each(b->task_count, 1, run_tasks, b, NULL);
        while (top_nodes)
            rg_plan_collapse(tree->nodes, --top_nodes);
    }
    rg_free(items);
    rg_free(b);
    return allocated ? RG_OK : RG_OUT_OF_MEMORY;
}
