/* Splits primitives top-down by the surface area heuristic over bins (Wald, 2007).
 * Large ranges are split by all threads together; the subtrees below are then one task each. */
#define RG_EIGHT_LANES_AT_MOST

#include "accel/binary_tree.h"
#include "backend/backend.h"
#include "backend/cpu/simd.h"
#include "math/real.h"

#include <float.h>
#include <stdatomic.h>

enum {
    MAX_BINS = 16,
    MAX_SAH_DEPTH = 40, /* below it ranges are halved, which bounds the depth for any input */
    MAX_SLICES = 32,
    LEAST_SLICE = 4096,
    MAX_TASKS = 512,
    NODES_PER_CLAIM = 64,
    SAMPLES = 192,
    BIN_BATCH = 256
};

/* An rg_item's eight floats, in one register where there is one so wide. */
#if RG_VECTOR_BYTES >= 32
typedef real hull;
RG_KERNEL hull merge(hull a, hull b) { return smaller(a, b); }
RG_KERNEL hull make_hull(rg_quad low, rg_quad negated) { return _mm256_set_m128(negated, low); }
#else
typedef rg_item hull;
RG_KERNEL hull make_hull(rg_quad low, rg_quad negated) { return (hull){low, negated}; }
RG_KERNEL hull merge(hull a, hull b) {
    return make_hull(rg_quad_min(a.low, b.low), rg_quad_min(a.negated_high, b.negated_high));
}
#endif

RG_KERNEL hull empty_hull(void) { return make_hull(rg_quad_of(INFINITY), rg_quad_of(INFINITY)); }
RG_KERNEL rg_quad center_of(const hull *h) {
    return ((const rg_quad *)h)[0] - ((const rg_quad *)h)[1];
}
RG_KERNEL rg_quad negated_sides(const hull *h) {
    return ((const rg_quad *)h)[0] + ((const rg_quad *)h)[1];
}

typedef struct bins {
    hull boxes[MAX_BINS][3];
    rg_int_quad counts[MAX_BINS];
} bins;

/* Items move between two arrays as they are partitioned; `side` says which holds these. */
typedef struct range {
    int32_t first, end;
    int depth, side;
} range;

typedef struct slice {
    bins bins;
    hull bounds;
    rg_box centers;
    rg_quad largest;     /* the sides of its largest items */
    int32_t left, right; /* where its items go */
} slice;

typedef struct node_supply {
    int32_t next, end;
} node_supply;

typedef struct task {
    range range;
    int32_t *result;
} task;

typedef struct builder {
    const rg_primitives *primitives;
    rg_binary_tree *tree;
    hull *items[2];
    int leaf_shift;
    float root_side;
    atomic_int claimed_nodes;
    int64_t task_size;
    int task_count;
    task tasks[MAX_TASKS];
    slice slices[MAX_SLICES];
} builder;

/* One range being split. Centers are doubled throughout, as low + high. */
typedef struct split {
    const hull *source;
    hull *target;
    slice *slices;
    int64_t slice_length, stride; /* every stride-th item is binned */
    int bin_count, axis;
    rg_quad offset, scale;
    float plane[3]; /* offset and scale on the chosen axis, and the first bin that goes right */
} split;

static inline void bound_slice(void *data, int64_t begin, int64_t end) {
    const split *s = data;
    hull bounds = empty_hull();
    rg_box centers = rg_empty_box();
    rg_quad negated_largest = {0};
#pragma GCC unroll 2
    for (const hull *item = s->source + begin; item < s->source + end; item++) {
        bounds = merge(bounds, *item);
        centers = rg_box_union(centers, (rg_box){center_of(item), center_of(item)});
        negated_largest = rg_quad_min(negated_largest, negated_sides(item));
    }
    slice *own = begin ? &s->slices[begin / s->slice_length] : s->slices;
    own->bounds = bounds;
    own->centers = centers;
    own->largest = -negated_largest;
}

static inline void bin_slice(void *data, int64_t begin, int64_t end) {
    const split s = *(split *)data;
    bins *b = begin ? &s.slices[begin / s.slice_length].bins : &s.slices->bins;
    for (int k = 0; k < s.bin_count; k++) {
        b->boxes[k][0] = b->boxes[k][1] = b->boxes[k][2] = empty_hull();
        b->counts[k] = (rg_int_quad){0};
    }
    /* Bins are found a batch ahead: a store whose address comes late stalls the loads after it. */
    begin += begin ? (s.stride - begin % s.stride) % s.stride
                   : 0; /* the same sample however it is sliced */
    for (int64_t first = begin; first < end; first += BIN_BATCH * s.stride) {
        int32_t found[BIN_BATCH][4];
        const hull *stop = s.source + RG_MIN(first + BIN_BATCH * s.stride, end);
        int32_t(*bin)[4] = found;
        for (const hull *item = s.source + first; item < stop; item += s.stride, bin++) {
            rg_int_quad k =
                __builtin_convertvector((center_of(item) - s.offset) * s.scale, rg_int_quad);
            memcpy(bin, &k, sizeof k);
        }
        bin = found;
        for (const hull *item = s.source + first; item < stop; item += s.stride, bin++) {
            hull box = *item;
#pragma GCC unroll 3
            for (int axis = 0; axis < 3; axis++) {
                size_t k = (uint32_t)(*bin)[axis];
                b->boxes[k][axis] = merge(b->boxes[k][axis], box);
                ((int32_t *)&b->counts[k])[axis]++;
            }
        }
    }
}

static inline int64_t goes_left(const split *s, const hull *item) {
    const float *bounds = (const float *)item;
    return (bounds[s->axis] - bounds[4 + s->axis] - s->plane[0]) * s->plane[1] < s->plane[2];
}

static void count_slice(void *data, int64_t begin, int64_t end) {
    const split s = *(split *)data;
    int64_t left = 0;
    for (int64_t i = begin; i < end; i++)
        left += goes_left(&s, &s.source[i]);
    s.slices[begin / s.slice_length].left = (int32_t)left;
}

/* Left items go forward from `left`, and right ones backward from `right`. */
static inline void partition_slice(void *data, int64_t begin, int64_t end) {
    const split s = *(split *)data;
    slice *own = begin ? &s.slices[begin / s.slice_length] : s.slices;
    int64_t left = own->left, right = own->right - 1;
#pragma GCC unroll 2
    for (const hull *item = s.source + begin; item < s.source + end; item++) {
        int64_t is_left = goes_left(&s, item);
        s.target[right + ((left - right) & -is_left)] = *item; /* compilers make ?: a branch here */
        left += is_left;
        right += is_left - 1;
    }
    own->left = (int32_t)left;
}

static inline void each_slice(split *s, int64_t count, rg_range_function *function) {
    if (count <= s->slice_length)
        function(s, 0, count);
    else
        (void)rg_for_each(count, s->slice_length, function, s, NULL);
}

/* The half areas of three boxes, in units of 1 / scale so that they neither overflow nor vanish. */
static inline rg_quad half_areas(const hull boxes[3], float scale) {
    rg_quad a = negated_sides(&boxes[0]) * scale, b = negated_sides(&boxes[1]) * scale;
    rg_quad c = negated_sides(&boxes[2]) * scale;
    rg_quad x = {a[0], b[0], c[0], 0}, y = {a[1], b[1], c[1], 0}, z = {a[2], b[2], c[2], 0};
    return x * y + (x + y) * z;
}

/* Running totals of a sweep over the bins, on three axes at once. */
typedef struct sweep {
    hull boxes[3];
    rg_int_quad counts;
} sweep;

/* Adds a bin and returns area times leaves: a leaf costs the same however full it is.
 * An empty side gives NaN, which no comparison prefers. */
static inline rg_quad sweep_bin(sweep *w, const bins *b, int k, float scale, int leaf_shift) {
    for (int axis = 0; axis < 3; axis++)
        w->boxes[axis] = merge(w->boxes[axis], b->boxes[k][axis]);
    w->counts += b->counts[k];
    rg_int_quad leaves = (w->counts + ((1 << leaf_shift) - 1)) >> leaf_shift;
    return half_areas(w->boxes, scale) * __builtin_convertvector(leaves, rg_quad);
}

static bool choose_plane(split *s, const bins *b, float scale, int leaf_shift) {
    const sweep empty = {{empty_hull(), empty_hull(), empty_hull()}, {0}};
    rg_quad right_costs[MAX_BINS], best = rg_quad_of(INFINITY);
    rg_int_quad best_bin = {0};
    sweep w = empty;
    for (int k = s->bin_count - 1; k > 0; k--)
        right_costs[k] = sweep_bin(&w, b, k, scale, leaf_shift);
    w = empty;
    for (int k = 1; k < s->bin_count; k++) {
        rg_quad cost = sweep_bin(&w, b, k - 1, scale, leaf_shift) + right_costs[k];
        rg_int_quad better = cost < best;
        best = (rg_quad)((better & (rg_int_quad)cost) | (~better & (rg_int_quad)best));
        best_bin = (better & k) | (~better & best_bin);
    }
    s->axis = best[1] < best[0];
    s->axis = best[2] < best[s->axis] ? 2 : s->axis;
    s->plane[0] = s->offset[s->axis];
    s->plane[1] = s->scale[s->axis];
    s->plane[2] = (float)best_bin[s->axis];
    return best_bin[s->axis] != 0;
}

static const bins *merged_bins(const split *s, int slice_count, bins *total) {
    if (slice_count == 1)
        return &s->slices->bins;
    *total = s->slices->bins;
    for (int i = 1; i < slice_count; i++)
        for (int k = 0; k < s->bin_count; k++) {
            const bins *b = &s->slices[i].bins;
            for (int axis = 0; axis < 3; axis++)
                total->boxes[k][axis] = merge(total->boxes[k][axis], b->boxes[k][axis]);
            total->counts[k] += b->counts[k];
        }
    return total;
}

/* Returns how many items went left. */
static int32_t partition(split *s, int32_t count, int slice_count) {
    if (slice_count > 1)
        each_slice(s, count, count_slice);
    for (int32_t i = 0, left = 0; i < slice_count; i++) {
        int32_t own = slice_count > 1 ? s->slices[i].left : 0;
        s->slices[i].left = left;
        s->slices[i].right = count - ((int32_t)(i * s->slice_length) - left);
        left += own;
    }
    each_slice(s, count, partition_slice);
    return s->slices[slice_count - 1].left;
}

static void split_range(builder *b, range r, slice *slices, int64_t slice_length,
                        rg_binary_node *node, range halves[2]) {
    int32_t count = r.end - r.first;
    int slice_count = count <= slice_length ? 1 : (int)((count - 1) / slice_length + 1);
    split s = {.source = b->items[r.side] + r.first,
               .target = b->items[!r.side] + r.first,
               .slices = slices,
               .slice_length = slice_length,
               .bin_count = RG_MIN(4 + count / 8, MAX_BINS)};
    each_slice(&s, count, bound_slice);
    hull bounds = slices->bounds;
    rg_box centers = slices->centers;
    rg_quad largest = slices->largest;
    for (int i = 1; i < slice_count; i++) {
        largest = rg_quad_max(largest, slices[i].largest);
        bounds = merge(bounds, slices[i].bounds);
        centers = rg_box_union(centers, slices[i].centers);
    }
    rg_box sides = {negated_sides(&bounds), {0}};
    float side = RG_MAX(rg_longest_side(sides), FLT_MIN);
    if (r.depth == 0)
        b->root_side = side;
    node->area = rg_half_area((rg_box){sides.low / b->root_side, sides.high});

    s.offset = centers.low;
    s.scale = ((float)s.bin_count * 0.9999F) / (centers.high - centers.low);
    s.scale = (rg_quad)((s.scale <= FLT_MAX) & (rg_int_quad)s.scale & (rg_int_quad){-1, -1, -1, 0});
    /* A sample finds as good a plane, unless it could miss an item that is large for the range. */
    bool all_small = 4 * rg_longest_side((rg_box){rg_quad_of(0), largest}) < side;
    s.stride = all_small ? count / (SAMPLES + count / 64) | 1 : 1;
    bool found = false;
    for (; r.depth < MAX_SAH_DEPTH && !found && s.stride; s.stride = s.stride > 1) {
        bins total;
        each_slice(&s, count, bin_slice);
        found = choose_plane(&s, merged_bins(&s, slice_count, &total), 1 / side, b->leaf_shift);
    }
    int32_t left = ((count - 1) >> (b->leaf_shift + 1)) + 1;
    left <<= b->leaf_shift;
    if (found)
        left = partition(&s, count, slice_count);
    node->axis = s.axis;
    node->range[0] = r.first;
    node->range[1] = r.first + left;
    node->range[2] = r.end;
    for (int k = 0; k < 2; k++)
        halves[k] = (range){node->range[k], node->range[k + 1], r.depth + 1, r.side ^ found};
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
            b->tree->ids[i] = rg_item_id((const rg_item *)&b->items[r.side][i]);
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
    hull *items = rg_allocate(2 * (size_t)count * sizeof *items);
    builder *b = rg_allocate(sizeof *b);
    bool allocated = tree->nodes && tree->ids && items && b;
    if (allocated) {
        b->primitives = primitives;
        b->tree = tree;
        b->items[0] = items;
        b->items[1] = items + count;
        b->leaf_shift = primitives->leaf_bytes ? 3 : 0;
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
