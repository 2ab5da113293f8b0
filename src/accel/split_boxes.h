/* Splits boxes by the surface area heuristic over bins (Wald, 2007). */
#ifndef RG_ACCEL_SPLIT_BOXES_H
#define RG_ACCEL_SPLIT_BOXES_H

#include "accel/split.h"

enum { SAMPLES = 192, BIN_BATCH = 256 };

static inline void bound_slice(void *data, int64_t begin, int64_t end) {
    const split *s = data;
    hull bounds = empty_hull();
    rg_box centers = rg_empty_box();
    rg_quad negated_largest = {0};
#pragma GCC unroll 2
    for (const hull *item = (const hull *)s->source + begin; item < (const hull *)s->source + end;
         item++) {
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
        const hull *stop = (const hull *)s.source + RG_MIN(first + BIN_BATCH * s.stride, end);
        int32_t(*bin)[4] = found;
        for (const hull *item = (const hull *)s.source + first; item < stop;
             item += s.stride, bin++) {
            rg_int_quad k =
                __builtin_convertvector((center_of(item) - s.offset) * s.scale, rg_int_quad);
            memcpy(bin, &k, sizeof k);
        }
        bin = found;
        for (const hull *item = (const hull *)s.source + first; item < stop;
             item += s.stride, bin++) {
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
        left += goes_left(&s, (const hull *)s.source + i);
    s.slices[begin / s.slice_length].left = (int32_t)left;
}

/* Left items go forward from `left`, and right ones backward from `right`. */
static inline void partition_slice(void *data, int64_t begin, int64_t end) {
    const split s = *(split *)data;
    slice *own = begin ? &s.slices[begin / s.slice_length] : s.slices;
    int64_t left = own->left, right = own->right - 1;
#pragma GCC unroll 2
    for (const hull *item = (const hull *)s.source + begin; item < (const hull *)s.source + end;
         item++) {
        int64_t is_left = goes_left(&s, item);
        ((hull *)s.target)[right + ((left - right) & -is_left)] =
            *item; /* compilers make ?: a branch here */
        left += is_left;
        right += is_left - 1;
    }
    own->left = (int32_t)left;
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

/* Returns how many items went left, or 0 if none was moved. */
RG_KERNEL int32_t split_boxes(split *s, float *area) {
    const slice *slices = s->slices;
    int32_t count = s->count, slice_count = s->slice_count;
    s->bin_count = RG_MIN(4 + count / 8, MAX_BINS);
    each_slice(s, count, bound_slice);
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
    if (s->depth == 0)
        *s->root_side = side;
    *area = rg_half_area((rg_box){sides.low / *s->root_side, sides.high});

    s->offset = centers.low;
    s->scale = ((float)s->bin_count * 0.9999F) / (centers.high - centers.low);
    s->scale =
        (rg_quad)((s->scale <= FLT_MAX) & (rg_int_quad)s->scale & (rg_int_quad){-1, -1, -1, 0});
    /* A sample finds as good a plane, unless it could miss an item that is large for the range. */
    bool all_small = 4 * rg_longest_side((rg_box){rg_quad_of(0), largest}) < side;
    s->stride = all_small ? count / (SAMPLES + count / 64) | 1 : 1;
    bool found = false;
    for (; s->depth < MAX_SPATIAL_DEPTH && !found && s->stride; s->stride = s->stride > 1) {
        bins total;
        each_slice(s, count, bin_slice);
        found = choose_plane(s, merged_bins(s, slice_count, &total), 1 / side, s->leaf_shift);
    }
    return found ? partition(s, count_slice, partition_slice) : 0;
}

#endif
