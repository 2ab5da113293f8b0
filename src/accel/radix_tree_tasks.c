/* Builds and refits a radix tree. */
#include "accel/radix_tree.h"
#include "backend/task.h"

enum { AXIS_BITS = 21, BOXES_PER_THREAD = 32 };

typedef struct numbering {
    rg_radix_tree tree;
    int64_t first_place, first_id;
} numbering;

RG_KERNEL void number_leaves(const numbering *n, int64_t i) {
    *rg_radix_id(&n->tree, n->first_place + i) = (int32_t)(n->first_id + i);
}

RG_TASK(number_leaves, numbering)

typedef struct building {
    rg_radix_tree tree;
    uint64_t *extent; /* of the centers, as ordered words: negated lows, then highs */
    uint64_t *keys;
    int32_t *ids;
} building;

RG_KERNEL double center_of(const rg_subtree *s, int axis) {
    return ((double)s->bounds[axis] + s->bounds[3 + axis]) / 2;
}

RG_KERNEL void bound_centers(const building *b, int64_t thread) {
    double most[6] = {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
    int64_t first = thread * BOXES_PER_THREAD;
    for (int64_t i = first; i < RG_MIN(first + BOXES_PER_THREAD, b->tree.count); i++)
        for (int k = 0; k < 6 && b->tree.listed[i].count; k++) {
            double value = center_of(&b->tree.listed[i], k % 3) * (k < 3 ? -1 : 1);
            most[k] = RG_MAX(value, most[k]);
        }
    for (int k = 0; k < 6; k++)
        rg_raise_word(&b->extent[k], rg_ordered_word(most[k]));
}

RG_TASK(bound_centers, building)

RG_KERNEL uint64_t every_third_bit(uint64_t bits) {
    bits = (bits | bits << 32) & UINT64_C(0x001f00000000ffff);
    bits = (bits | bits << 16) & UINT64_C(0x001f0000ff0000ff);
    bits = (bits | bits << 8) & UINT64_C(0x100f00f00f00f00f);
    bits = (bits | bits << 4) & UINT64_C(0x10c30c30c30c30c3);
    return (bits | bits << 2) & UINT64_C(0x1249249249249249);
}

/* Huge primitives, such as a ground plane, get a subtree of their own. Among the others they would
 * blow up every box on their way to the root. */
RG_KERNEL void list_morton_keys(const building *b, int64_t i) {
    const rg_subtree *s = &b->tree.listed[i];
    double side = 0, longest = 0;
    for (int k = 0; k < 3; k++) {
        double span = rg_ordered_value(b->extent[3 + k]) + rg_ordered_value(b->extent[k]);
        side = RG_MAX(span, side);
        longest = RG_MAX((double)s->bounds[3 + k] - s->bounds[k], longest);
    }
    uint64_t key = (uint64_t)(!s->count || longest > side / 8) << 3 * AXIS_BITS;
    for (int k = 0; k < 3; k++) {
        double share = (center_of(s, k) + rg_ordered_value(b->extent[k])) / side;
        double cell = share > 0 ? RG_MIN(share * (1 << AXIS_BITS), (1 << AXIS_BITS) - 1) : 0;
        key |= every_third_bit((uint64_t)cell) << k;
    }
    b->keys[i] = key;
    b->ids[i] = *rg_radix_id(&b->tree, i);
}

RG_TASK(list_morton_keys, building)

/* The leading bits that two places share, in their keys and then their numbers; -1 out of range. */
RG_KERNEL int shared_bits(const building *b, int64_t i, int64_t j) {
    if (j < 0 || j >= b->tree.count)
        return -1;
    uint64_t difference = b->keys[i] ^ b->keys[j];
    return difference ? rg_leading_zeros(difference) : 64 + rg_leading_zeros((uint64_t)(i ^ j));
}

/* How far from place i, and at most `most`, places share more than so many bits with it. */
RG_KERNEL int64_t reach_of(const building *b, int64_t i, int direction, int bits, int64_t most) {
    int64_t reach = 0;
    for (int64_t step = (int64_t)1 << (63 - rg_leading_zeros((uint64_t)most)); step; step /= 2)
        reach += shared_bits(b, i, i + (reach + step) * direction) > bits ? step : 0;
    return reach;
}

RG_KERNEL void adopt(const rg_radix_tree *tree, int32_t slot, int64_t child, bool is_leaf) {
    int64_t offset = (char *)rg_radix_leaf(tree, child) - (char *)tree->nodes;
    tree->nodes[slot / 2].child[slot % 2] = is_leaf ? ~(int32_t)(offset / 16) : (int32_t)child;
    *(is_leaf ? &tree->leaf_slots[child] : &tree->links[child].slot) = slot;
}

RG_KERNEL void start_root(const rg_radix_tree *tree) {
    vec3 far = make3(INFINITY, INFINITY, INFINITY);
    *tree->whole = rg_leaf_subtree(0, far, negate(far), 0);
    tree->links->slot = -1;
    for (int side = 0; side < 2; side++) {
        memcpy(tree->nodes->bounds[side], tree->whole->bounds, sizeof tree->whole->bounds);
        tree->nodes->least_id[side] = INT32_MAX;
        tree->nodes->child[side] = tree->links->count[side] = 0;
    }
    if (tree->count == 1)
        adopt(tree, 0, 0, true);
}

/* Node i covers a range of places that has i at one end, and splits where its next bit changes. */
RG_KERNEL void link_radix_nodes(const building *b, int64_t i) {
    const rg_radix_tree *tree = &b->tree;
    if (i < tree->count)
        *rg_radix_id(tree, i) = b->ids[i];
    if (i == 0)
        start_root(tree);
    if (i + 1 >= tree->count)
        return;
    int direction = shared_bits(b, i, i + 1) > shared_bits(b, i, i - 1) ? 1 : -1;
    int outside = shared_bits(b, i, i - direction);
    int64_t most = 2;
    while (shared_bits(b, i, i + most * direction) > outside)
        most *= 4;
    int64_t length = reach_of(b, i, direction, outside, most), j = i + length * direction;
    int64_t split =
        i + reach_of(b, i, direction, shared_bits(b, i, j), length) * direction - (direction < 0);
    adopt(tree, (int32_t)(2 * i), split, split == RG_MIN(i, j));
    adopt(tree, (int32_t)(2 * i + 1), split + 1, split + 1 == RG_MAX(i, j));
    tree->links[i].arrivals = 0;
}

RG_TASK(link_radix_nodes, building)

#if RG_HOST
static rg_radix_tree lay_out(rg_arena *block, int64_t count, size_t leaf_bytes) {
    size_t nodes = (size_t)RG_MAX(count - 1, 1);
    rg_radix_tree tree = {.count = (int32_t)count, .leaf_bytes = (int32_t)leaf_bytes};
    tree.nodes = rg_arena_take(block, nodes * sizeof *tree.nodes);
    tree.leaves = rg_arena_take(block, (size_t)count * leaf_bytes);
    tree.links = rg_arena_take(block, nodes * sizeof *tree.links);
    tree.leaf_slots = rg_arena_take(block, (size_t)count * sizeof *tree.leaf_slots);
    tree.whole = rg_arena_take(block, sizeof *tree.whole);
    return tree;
}

rg_radix_tree rg_view_radix_tree(const rg_tree *tree, size_t leaf_bytes) {
    rg_arena block = rg_arena_over(tree->memory);
    return lay_out(&block, tree->primitive_count, leaf_bytes);
}

typedef struct work {
    rg_tree *tree;
    const rg_primitives *primitives;
} work;

static rg_status fit(void *data, rg_arena *arena) {
    rg_tree *tree = ((work *)data)->tree;
    const rg_primitives *primitives = ((work *)data)->primitives;
    rg_radix_tree view = rg_view_radix_tree(tree, primitives->leaf_bytes);
    primitives->fit(primitives->data, &view, arena);
    rg_subtree whole;
    RG_TRY(rg_read_back(arena, &whole, view.whole, sizeof whole));
    if (arena->measuring)
        return RG_OK;
    const float *b = whole.bounds;
    tree->bounds = (rg_box){{b[0], b[1], b[2], 0}, {b[3], b[4], b[5], 0}};
    tree->visits = whole.box_area > 0 ? whole.box_area / rg_area_of_bounds(b) : 0;
    tree->cost = whole.own_area > 0 ? whole.box_area / whole.own_area : 0;
    return RG_OK;
}

static void number_primitives(const rg_primitives *primitives, rg_radix_tree tree,
                              rg_arena *arena) {
    const rg_id_run whole[2] = {{0, 0}, {tree.count, 0}};
    const rg_id_run *run = primitives->runs ? primitives->runs : whole;
    for (const rg_id_run *next; run->before < tree.count; run = next) {
        for (next = run + 1; next->before < tree.count &&
                             next->first_id - run->first_id == next->before - run->before;)
            next++;
        launch_number_leaves(arena, next->before - run->before,
                             &(numbering){tree, run->before, run->first_id});
    }
}

static rg_status build(void *data, rg_arena *arena) {
    const rg_primitives *primitives = ((work *)data)->primitives;
    int64_t count = primitives->count;
    building b = {rg_view_radix_tree(((work *)data)->tree, primitives->leaf_bytes)};
    b.tree.listed = rg_arena_take(arena, (size_t)count * sizeof *b.tree.listed);
    b.extent = rg_arena_take(arena, 6 * sizeof *b.extent);
    b.keys = rg_arena_take(arena, (size_t)count * sizeof *b.keys);
    b.ids = rg_arena_take(arena, (size_t)count * sizeof *b.ids);
    number_primitives(primitives, b.tree, arena);
    primitives->fit(primitives->data, &b.tree, arena);
    rg_fill(arena, b.extent, 0, 6 * sizeof *b.extent);
    launch_bound_centers(arena, (count + BOXES_PER_THREAD - 1) / BOXES_PER_THREAD, &b);
    launch_list_morton_keys(arena, count, &b);
    rg_sort(b.keys, b.ids, count, 3 * AXIS_BITS + 1, arena);
    launch_link_radix_nodes(arena, RG_MAX(count, 1), &b);
    return fit(data, arena);
}

rg_status rg_refit_radix_tree(rg_tree *tree, const rg_primitives *primitives) {
    return rg_do_work(tree->device, NULL, fit, &(work){tree, primitives});
}

rg_status rg_build_radix_tree(rg_tree *tree, const rg_primitives *primitives) {
    int64_t count = primitives->count;
    rg_arena block = rg_measuring_arena();
    (void)lay_out(&block, count, primitives->leaf_bytes);
    rg_tree built = {.bytes = rg_arena_bytes_needed(&block),
                     .primitive_count = count,
                     .node_count = RG_MAX(count - 1, 1),
                     .leaf_count = count,
                     .device = primitives->device};
    if ((size_t)count * (sizeof(rg_radix_node) + primitives->leaf_bytes) / 16 > INT32_MAX - 8)
        return RG_FAIL(RG_OUT_OF_MEMORY, "a tree's nodes and leaves are limited to 32 GiB");
    RG_TRY(rg_device_allocate(built.device, built.bytes, (void **)&built.memory));
    rg_status status = rg_do_work(built.device, NULL, build, &(work){&built, primitives});
    built.built_cost = built.cost;
    rg_tree_release(status == RG_OK ? tree : &built);
    if (status == RG_OK)
        *tree = built;
    return status;
}
#endif
