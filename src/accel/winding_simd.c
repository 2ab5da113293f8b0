/* Counts the faces above each point, then takes away the curtains under the rim. */
#define RG_EIGHT_LANES_AT_MOST

#include "accel/cursor.h"
#include "accel/winding_terms.h"
#include "backend/cpu/simd.h"

enum { WALKERS = 32 };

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
        if (!usable || !start_in_part(s->queries, row, s->two_levels, &w->part, &w->instance))
            continue;
        if (w->instance)
            w->cursor.at = w->cursor.tree = w->instance->tree;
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
        unsigned selected = mask_bits(is_under(b, p));
        store_selected(w->cursor.top, load_int_lanes(children + first), selected);
        w->cursor.top += count_bits(selected);
    }
}

RG_KERNEL void count_crossings(const search *s, walker *w, int first) {
    vec3 c[3], p = splat_point(w->point);
    const rg_instance *instance = s->two_levels ? w->instance : NULL;
    mask counts =
        load_triangles(w->cursor.at, first, instance,
                       instance ? instance->id_offset : s->queries->world->id_offset, &w->part, c);
    w->crossings += crossings_above(p, c, counts);
}

RG_KERNEL void step_leaves(search *s, walker **walkers, int count) {
    for (int i = 0; i < count; i++)
        for (int first = 0; first < RG_WIDTH; first += RG_LANES)
            count_crossings(s, walkers[i], first);
}

#include "accel/wave.h"

/* A query opens dozens of nodes and in any order, so its own are interleaved. */
RG_INLINE double estimate_curtains(const rg_rim *rim, const float *point, opening limits) {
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
