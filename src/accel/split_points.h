/* Splits points at the median of their widest axis: that of a sample while they are many, and then
 * exactly, so that leaves come out full. Each part keeps its ids in rising or falling order. */
#ifndef RG_ACCEL_SPLIT_POINTS_H
#define RG_ACCEL_SPLIT_POINTS_H

#include "accel/split.h"

enum { MOST_RANKED = 128, POINT_SAMPLES = 47 };

RG_KERNEL rg_box bound_points(const rg_quad *points, int64_t count, int64_t stride) {
    rg_box box = rg_empty_box();
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; i++)
        box = rg_box_union(box, (rg_box){points[i * stride], points[i * stride]});
    return box;
}

/* Each point's place along the axis. Ties go by position, as may values that differ only in the
 * last seven bits of their offset from `low`. */
RG_KERNEL void rank_points(int32_t *ranks, const rg_quad *points, int count, int64_t stride,
                           int axis, float low) {
    typedef int32_t keys __attribute__((vector_size(RG_MAX(RG_VECTOR_BYTES, 4))));
    enum { AT_ONCE = sizeof(keys) / 4 };
    _Alignas(64) int32_t all[MOST_RANKED];
    memset(&all[(count - 1) & -AT_ONCE], 0, sizeof(keys));
    for (int i = 0; i < count; i++) {
        float offset = points[i * stride][axis] - low;
        memcpy(&all[i], &offset, sizeof offset);
        all[i] = (all[i] & (INT32_MAX - (MOST_RANKED - 1))) | i;
    }
    for (int first = 0; first < count; first += AT_ONCE) {
        keys own, below = {0};
        memcpy(&own, all + first, sizeof own);
#pragma GCC unroll 4
        for (int i = 0; i < count; i++)
            below -= (all[i] - own) >> 31;
        memcpy(ranks + first, &below, sizeof below);
    }
}

static void count_points(void *data, int64_t begin, int64_t end) {
    const split s = *(split *)data;
    int32_t left = 0;
    for (int64_t i = begin; i < end; i++)
        left += ((const float *)s.source)[4 * i + s.axis] < s.plane[0];
    s.slices[begin / s.slice_length].left = left;
}

/* As partition_slice. */
static inline void partition_points(void *data, int64_t begin, int64_t end) {
    const split s = *(split *)data;
    slice *own = begin ? &s.slices[begin / s.slice_length] : s.slices;
    const rg_quad *point = (const rg_quad *)s.source + begin,
                  *stop = (const rg_quad *)s.source + end;
    rg_quad *target = s.target;
    int64_t left = own->left, right = own->right - 1;
#pragma GCC unroll 2
    for (; point < stop; point++) {
        int64_t is_left = ((const float *)point)[s.axis] < s.plane[0];
        target[right + ((left - right) & -is_left)] = *point;
        left += is_left;
        right += is_left - 1;
    }
    own->left = (int32_t)left;
}

RG_KERNEL int32_t split_by_rank(const split *s, float low) {
    const rg_quad *points = s->source;
    int32_t ranks[MOST_RANKED], half = half_in_whole_leaves(s);
    rank_points(ranks, points, s->count, 1, s->axis, low);
    for (int64_t i = 0, left = 0, right = half; i < s->count; i++) {
        int64_t is_left = ranks[i] < half;
        ((rg_quad *)s->target)[right + ((left - right) & -is_left)] = points[i];
        left += is_left;
        right += 1 - is_left;
    }
    return half;
}

/* Searches break ties toward the first child, so that must have the lower ids. */
RG_KERNEL void make_ids_rise(rg_quad *points, int64_t count) {
    bool falling = rg_id_of(points[0]) > rg_id_of(points[count - 1]);
    for (int64_t i = 0; falling && i < count / 2; i++) {
        rg_quad first = points[i];
        points[i] = points[count - 1 - i];
        points[count - 1 - i] = first;
    }
}

RG_KERNEL bool needs_magnifying(const split *s, rg_box box) {
    float magnitude = rg_longest_side((rg_box){rg_quad_of(0), rg_quad_max(-box.low, box.high)});
    return s->primitives->magnify && rg_longest_side(box) <= 0x1p-14F * magnitude &&
           (magnitude > 0 || s->depth == 0);
}

/* Returns how many points went left, or 0 if none was moved. In place of an area, a node costs its
 * points, as queries mostly fall where those are. */
RG_KERNEL int32_t split_points(split *s, float *cost) {
    rg_quad *points = s->source;
    *cost = (float)s->count + 4 * RG_POINTS_PER_LEAF;
    int samples = s->count <= MOST_RANKED ? s->count : POINT_SAMPLES;
    int64_t stride = s->count / samples;
    rg_box box = bound_points(points, samples, stride);
    if (needs_magnifying(s, box)) {
        s->primitives->magnify(s->primitives->data, points, s->count);
        box = bound_points(points, samples, stride);
    }
    if (rg_longest_side(box) == 0)
        box = bound_points(points, s->count, 1);
    if (rg_longest_side(box) == 0 || s->depth >= MAX_SPATIAL_DEPTH) {
        make_ids_rise(points, s->count);
        return 0;
    }
    rg_quad sides = box.high - box.low;
    s->axis = sides[1] > sides[0];
    s->axis = sides[2] > sides[s->axis] ? 2 : s->axis;
    float low = box.low[s->axis];
    if (samples == s->count)
        return split_by_rank(s, low);

    int32_t ranks[MOST_RANKED], median = 0;
    rank_points(ranks, points, samples, stride, s->axis, low);
    for (int i = 0; i < samples; i++)
        median += i * (ranks[i] == samples / 2);
    float plane = points[median * stride][s->axis];
    s->plane[0] = plane > low ? plane : nextafterf(low, INFINITY);
    return partition(s, count_points, partition_points);
}

#endif
