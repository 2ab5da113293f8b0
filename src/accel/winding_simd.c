/* Counts the faces above each point, then takes away the curtains under the rim. */
#define RG_EIGHT_LANES_AT_MOST

#include "accel/curtain.h"
#include "accel/point_query.h"
#include "accel/winding.h"
#include "backend/cpu/simd.h"

enum { WALKERS = 32 };

/* A slot counts by its moments if radius^2 / distance^2 is under `most_size`, and that times
 * length / distance under `most_error`. `doubt` is ten times the largest error seen. */
typedef struct opening {
    float most_size, most_error, doubt;
} opening;

enum { OPENINGS = 3 };
static const opening openings[OPENINGS] = {
    {0.4F, 0.1F, 0.17F}, {0.17F, 0.004F, 0.02F}, {0.08F, 0.0002F, 0.002F}};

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
            (const void *)(rim->tree.memory + rg_child_offset((uint32_t)leaves[i]));
        for (int first = 0; first < RG_WIDTH; first += RG_LANES)
            add_turns(total, load_int_lanes(leaf->ids + first) >= 0,
                      curtain_angle(point, load_columns(leaf->ends[0], 1, first),
                                    load_columns(leaf->ends[1], 1, first)));
    }
}

/* A query opens dozens of nodes and in any order, so its own are interleaved. */
static double estimate_curtains(const rg_rim *rim, const float *point, opening limits) {
    enum { GROUP = 16 };
    int32_t stack[STACK_WORDS], group[GROUP], leaves[(GROUP + 1) * RG_WIDTH];
    wide total = splat_wide(0);
    stack[0] = RG_TAG_NODE;
    for (int height = 1; height;) {
        bool roomy = height + (GROUP + 1) * RG_WIDTH + rim->tree.stack_need < STACK_WORDS;
        int count = roomy ? RG_MIN(height, GROUP) : 1, leaf_count = 0;
        height -= count;
        memcpy(group, stack + height, sizeof group);
        for (int i = 0; i < count; i++) {
            size_t number = rg_child_offset((uint32_t)group[i]) / sizeof(rg_node);
            const rg_node *node = (const rg_node *)rim->tree.memory + number;
            for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
                mask near = invert(add_distant(&total, node, rim->moments + number, first,
                                               splat_point(point), limits));
                ints children = load_int_lanes((const int32_t *)node->child + first);
                unsigned near_nodes = mask_bits(near & ((children & RG_TAG_MASK) == RG_TAG_NODE));
                unsigned near_leaves = mask_bits(near & ((children & RG_TAG_MASK) == RG_TAG_LEAF));
                store_selected(stack + height, children, near_nodes);
                store_selected(leaves + leaf_count, children, near_leaves);
                height += count_bits(near_nodes);
                leaf_count += count_bits(near_leaves);
            }
        }
        add_leaves(&total, rim, splat_point(point), leaves, leaf_count);
    }
    return sum_of_lanes(total);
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
    if (batch->mode == RG_WINDING_ESTIMATE && rim->tree.memory)
        return (float)(crossings - estimate_curtains(rim, point, openings[1]));
    for (int i = 0; i < OPENINGS && batch->mode == RG_WINDING_SIDE && rim->tree.memory; i++) {
        float estimate = (float)(crossings - estimate_curtains(rim, point, openings[i]));
        if (fabsf(estimate - 0.5F) > openings[i].doubt)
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
