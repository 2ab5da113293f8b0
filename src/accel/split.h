/* What the rules for splitting a range of items have in common. */
#ifndef RG_ACCEL_SPLIT_H
#define RG_ACCEL_SPLIT_H

#include "accel/binary_tree.h"
#include "backend/backend.h"
#include "math/lane_memory.h"

enum {
    MAX_BINS = 16,
    MAX_SPATIAL_DEPTH = 40 /* below it ranges are halved, which bounds the depth for any input */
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

typedef struct slice {
    bins bins;
    hull bounds;
    rg_box centers;
    rg_quad largest;     /* the sides of its largest items */
    int32_t left, right; /* where its items go */
} slice;

/* One range being split. Centers are doubled throughout, as low + high. */
typedef struct split {
    const rg_primitives *primitives;
    void *source, *target;
    int32_t count;
    int depth, leaf_shift, slice_count;
    float *root_side;
    slice *slices;
    int64_t slice_length, stride; /* every stride-th item is binned */
    int bin_count, axis;
    rg_quad offset, scale;
    float plane[3]; /* offset and scale on the chosen axis, and the first bin that goes right */
} split;

static inline void each_slice(split *s, int64_t count, rg_range_function *function) {
    if (count <= s->slice_length)
        function(s, 0, count);
    else
        (void)rg_for_each(count, s->slice_length, function, s, NULL);
}

static inline int32_t half_in_whole_leaves(const split *s) {
    return (((s->count - 1) >> (s->leaf_shift + 1)) + 1) << s->leaf_shift;
}

/* Returns how many items went left. */
RG_KERNEL int32_t partition(split *s, rg_range_function *count_slice,
                            rg_range_function *partition_slice) {
    int32_t count = s->count, slice_count = s->slice_count;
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

#endif
