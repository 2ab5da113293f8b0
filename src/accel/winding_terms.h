/* The terms of a winding number. A file that includes this defines estimate_curtains. */
#ifndef RG_ACCEL_WINDING_TERMS_H
#define RG_ACCEL_WINDING_TERMS_H

#include "accel/curtain.h"
#include "accel/point_query.h"
#include "accel/winding.h"
#include "math/compress.h"

RG_KERNEL mask is_under(boxes b, vec3 p) {
    return (b.low.x <= p.x) & (p.x <= b.high.x) & (b.low.y <= p.y) & (p.y <= b.high.y) &
           (p.z <= b.high.z);
}

/* The signed number of the lanes' triangles that are straight above the point. */
RG_KERNEL int crossings_above(vec3 p, const vec3 *c, mask counts) {
    mask up = counts, down = counts;
    wide height = splat_wide(0);
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        wide area;
        real side = side_from_above(p, c[(k + 1) % 3], c[(k + 2) % 3], &area);
        up &= side > R(0);
        down &= side < R(0);
        height += area * (widen(c[k].z) - widen(p.z));
    }
    real volume = narrow(height * 0x1p500);
    return count_bits(mask_bits(up & (volume > R(0)))) -
           count_bits(mask_bits(down & (volume < R(0))));
}

/* A slot counts by its moments if radius^2 / distance^2 is under `most_size`, and that times
 * length / distance under `most_error`. `doubt` is ten times the largest error seen. */
typedef struct opening {
    float most_size, most_error, doubt;
} opening;

enum { OPENINGS = 3 };

RG_KERNEL opening opening_at(int step) {
    opening coarse = {0.4F, 0.1F, 0.17F}, usual = {0.17F, 0.004F, 0.02F},
            fine = {0.08F, 0.0002F, 0.002F};
    return step == 0 ? coarse : step == 1 ? usual : fine;
}

/* Rounds the terms to a grid, on which their order does not matter. */
RG_KERNEL void add_turns(wide *total, mask counts, real turns) {
    *total += (widen(keep(counts, turns)) + 0x1.8p15) - 0x1.8p15;
}

RG_KERNEL double sum_of_lanes(wide total) {
    double sum = 0;
    for (int lane = 0; lane < RG_LANES; lane++)
        sum += LANE(total, lane);
    return sum;
}

RG_INLINE double sum_curtains(const float *point, const rg_segment *segments, int64_t begin,
                              int64_t end) {
    wide total = splat_wide(0);
    for (int64_t first = begin; first < end; first += RG_LANES) {
        real columns[8];
        int count = (int)RG_MIN(end - first, RG_LANES);
        load_some_rows(columns, (const float *)(segments + first), 8, count);
        add_turns(&total, lane_numbers() < count,
                  curtain_angle(splat_point(point), from_array(columns), from_array(columns + 4)));
    }
    return sum_of_lanes(total);
}

/* A short segment e at c turns by (c.x e.y - c.y e.x) / (2 |c| (|c| - c.z)); this expands that to
 * first order about a box's center. Returns the slots that are far enough from the upward ray. */
RG_KERNEL mask add_distant(wide *total, const rg_node *node, const rg_rim_moments *m, int first,
                           vec3 point, opening limits) {
    boxes b = load_boxes((const char *)node, first, NULL);
    vec3 half = scale(sub(b.high, b.low), R(0.5)), center = add(sub(b.low, point), half);
    real per_range = R(1) / root(dot(center, center));
    vec3 c = scale(center, per_range);
    real aside = c.x * c.x + c.y * c.y;
    real drop = pick(c.z > R(0), aside / (R(1) + c.z), R(1) - c.z);
    real clearance = pick(c.z > R(0), aside, R(1)), size = dot(half, half) * per_range * per_range;
    mask distant = (size < clearance * splat(limits.most_size)) &
                   (load_lanes(m->length + first) * per_range * size <
                    clearance * root(clearance) * splat(limits.most_error));
    vec3 spread_x = scale(load_columns(m->spread[0], 1, first), per_range);
    vec3 spread_y = scale(load_columns(m->spread[1], 1, first), per_range);
    vec3 decay = add(c, make3(c.x / drop, c.y / drop, R(-1)));
    real swept = c.x * (load_lanes(m->vector[1] + first) - dot(decay, spread_y)) -
                 c.y * (load_lanes(m->vector[0] + first) - dot(decay, spread_x)) +
                 (spread_y.x - spread_x.y);
    add_turns(total, distant, swept * per_range / drop * R(0.25 / RG_PI));
    return distant;
}

RG_KERNEL void add_leaves(wide *total, const rg_rim *rim, vec3 point, const int32_t *leaves,
                          int count) {
    for (int i = 0; i < count; i++) {
        const rg_segment_leaf *leaf =
            (const rg_segment_leaf *)(rim->tree.memory + rg_child_offset((uint32_t)leaves[i]));
        for (int first = 0; first < RG_WIDTH; first += RG_LANES)
            add_turns(total, load_int_lanes(leaf->ids + first) >= 0,
                      curtain_angle(point, load_columns(leaf->ends[0], 1, first),
                                    load_columns(leaf->ends[1], 1, first)));
    }
}

RG_INLINE double estimate_curtains(const rg_rim *rim, const float *point, opening limits);

/* NaN for a row that is inert. */
RG_INLINE float without_curtains(const rg_winding_batch *batch, int64_t row, float crossings) {
    const rg_rim *rim = batch->rim;
    const rg_port_data *numbers = &batch->queries.part_numbers;
    float point[3];
    if (!read_query(&batch->queries, row, point))
        return NAN;
    if (!rim->count)
        return crossings;
    if (numbers->value) {
        const int32_t *range =
            rim->part_offsets + ((const int32_t *)numbers->value)[numbers->broadcast ? 0 : row];
        return (float)(crossings - sum_curtains(point, rim->segments, range[0], range[1]));
    }
    if (batch->mode == RG_WINDING_ESTIMATE && rim->tree.memory)
        return (float)(crossings - estimate_curtains(rim, point, opening_at(1)));
    for (int i = 0; i < OPENINGS && batch->mode == RG_WINDING_SIDE && rim->tree.memory; i++) {
        float estimate = (float)(crossings - estimate_curtains(rim, point, opening_at(i)));
        if (fabsf(estimate - 0.5F) > opening_at(i).doubt)
            return estimate;
    }
    return (float)(crossings - sum_curtains(point, rim->segments, 0, rim->count));
}

#endif
