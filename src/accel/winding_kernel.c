/* Counts the faces above each point, then takes away the curtains under the rim. */
#define RG_EIGHT_LANES_AT_MOST

#include "accel/curtain.h"
#include "accel/point_query.h"
#include "accel/winding.h"
#include "backend/cpu/simd.h"

enum { WALKERS = 32 };

/* A slot counts by its moments if length radius^2 / distance^3 is less than this. */
#define MOST_ERROR 0.004
/* Many times the error of an estimate. */
#define DOUBT 0.02F

typedef struct walker {
    cursor cursor;
    float point[3];
    int32_t crossings;
    const rg_instance *instance;
    rg_part part;
    float *result;
} walker;

typedef struct search {
    const rg_queries *queries;
    int64_t next, end;
    float *results;
    bool two_levels;
} search;

RG_KERNEL bool enter(search *s, walker *w, const rg_instance *instance) {
    (void)s;
    w->instance = instance;
    return true;
}

RG_KERNEL void leave(search *s, walker *w) { (void)enter(s, w, NULL); }

RG_KERNEL bool start_query(search *s, walker *w) {
    while (s->next < s->end) {
        int64_t row = s->next++;
        w->result = s->results++;
        bool usable = read_query(s->queries, row, w->point);
        *w->result = usable ? 0 : NAN;
        w->crossings = 0;
        if (usable &&
            start_in_part(s->queries, row, s->two_levels, &w->part, &w->instance, &w->cursor))
            return true;
    }
    return false;
}

RG_KERNEL void finish_query(search *s, const walker *w) {
    (void)s;
    *w->result = (float)w->crossings;
}

RG_KERNEL void step_node(search *s, walker *w) {
    const int32_t *children = (const int32_t *)((const rg_node *)w->cursor.at)->child;
    vec3 p = splat_point(w->point);
    for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
        boxes b = load_boxes(w->cursor.at, first, s->two_levels ? w->instance : NULL);
        mask above = (b.low.x <= p.x) & (p.x <= b.high.x) & (b.low.y <= p.y) & (p.y <= b.high.y) &
                     (p.z <= b.high.z);
        unsigned selected = mask_bits(above);
        store_selected(w->cursor.top, load_int_lanes(children + first), selected);
        w->cursor.top += count_bits(selected);
    }
}

RG_KERNEL void count_crossings(const search *s, walker *w, int first) {
    vec3 c[3], p = splat_point(w->point);
    const rg_instance *instance = s->two_levels ? w->instance : NULL;
    mask up =
        load_triangles(w->cursor.at, first, instance,
                       instance ? instance->id_offset : s->queries->world->id_offset, &w->part, c);
    mask down = up;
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
    w->crossings +=
        count_bits(mask_bits(up & (volume > R(0)))) - count_bits(mask_bits(down & (volume < R(0))));
}

RG_KERNEL void step_leaves(search *s, walker **walkers, int count) {
    for (int i = 0; i < count; i++)
        for (int first = 0; first < RG_WIDTH; first += RG_LANES)
            count_crossings(s, walkers[i], first);
}

#include "accel/wave.h"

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

static double sum_curtains(const float *point, const rg_segment *segments, int64_t begin,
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
                           vec3 point) {
    boxes b = load_boxes((const char *)node, first, NULL);
    vec3 half = scale(sub(b.high, b.low), R(0.5)), center = add(sub(b.low, point), half);
    real per_range = R(1) / root(dot(center, center));
    vec3 c = scale(center, per_range);
    real aside = c.x * c.x + c.y * c.y;
    real drop = pick(c.z > R(0), aside / (R(1) + c.z), R(1) - c.z);
    real clearance = pick(c.z > R(0), aside, R(1)), size = dot(half, half) * per_range * per_range;
    mask distant = (size * R(6) < clearance) & (load_lanes(m->length + first) * per_range * size <
                                                clearance * root(clearance) * R(MOST_ERROR));
    vec3 spread_x = scale(load_columns(m->spread[0], 1, first), per_range);
    vec3 spread_y = scale(load_columns(m->spread[1], 1, first), per_range);
    vec3 decay = add(c, make3(c.x / drop, c.y / drop, R(-1)));
    real swept = c.x * (load_lanes(m->vector[1] + first) - dot(decay, spread_y)) -
                 c.y * (load_lanes(m->vector[0] + first) - dot(decay, spread_x)) +
                 (spread_y.x - spread_x.y);
    add_turns(total, distant, swept * per_range / drop * R(0.25 / RG_PI));
    return distant;
}

/* Few queries share this work and its tree is small, so they go one at a time. */
static void estimate_curtains(wide *total, const rg_rim *rim, const float *point,
                              const rg_node *node) {
    const rg_rim_moments *moments = rim->moments + (node - (const rg_node *)rim->tree.memory);
    unsigned near = 0;
    for (int first = 0; first < RG_WIDTH; first += RG_LANES)
        near |= mask_bits(invert(add_distant(total, node, moments, first, splat_point(point))) &
                          is_used((const char *)node, first))
                << first;
    for (; near; near &= near - 1) {
        uint32_t child = node->child[__builtin_ctz(near)];
        const void *below = rim->tree.memory + rg_child_offset(child);
        const rg_segment_leaf *leaf = below;
        if (!(child & RG_TAG_LEAF))
            estimate_curtains(total, rim, point, below);
        for (int first = 0; first < RG_WIDTH && (child & RG_TAG_LEAF); first += RG_LANES)
            add_turns(total, load_int_lanes(leaf->ids + first) >= 0,
                      curtain_angle(splat_point(point), load_columns(leaf->ends[0], 1, first),
                                    load_columns(leaf->ends[1], 1, first)));
    }
}

static float without_curtains(const rg_winding_batch *batch, int64_t row, float crossings) {
    const rg_rim *rim = batch->rim;
    const rg_port_data *numbers = &batch->queries.part_numbers;
    float point[3];
    if (!read_query(&batch->queries, row, point))
        return NAN;
    if (numbers->value) {
        const int32_t *range =
            rim->part_offsets + ((const int32_t *)numbers->value)[numbers->broadcast ? 0 : row];
        return (float)(crossings - sum_curtains(point, rim->segments, range[0], range[1]));
    }
    if (batch->mode != RG_WINDING_EXACT && rim->tree.memory) {
        wide total = splat_wide(0);
        estimate_curtains(&total, rim, point, (const rg_node *)rim->tree.memory);
        float estimate = (float)(crossings - sum_of_lanes(total));
        if (batch->mode == RG_WINDING_ESTIMATE || fabsf(estimate - 0.5F) > DOUBT)
            return estimate;
    }
    return (float)(crossings - sum_curtains(point, rim->segments, 0, rim->count));
}

void RG_ENTRY(rg_windings)(const rg_winding_batch *batch, int64_t begin, int64_t end,
                           float *results) {
    const rg_world *world = batch->queries.world;
    if (world->instances)
        run_wave(&(search){&batch->queries, begin, end, results, true}, world, true);
    else
        run_wave(&(search){&batch->queries, begin, end, results, false}, world, false);
    for (int64_t row = begin; row < end && batch->rim->count; row++)
        results[row - begin] = without_curtains(batch, row, results[row - begin]);
}
