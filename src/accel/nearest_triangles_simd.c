/* Finds the triangle nearest to each point. */
#define RG_EIGHT_LANES_AT_MOST

#include "accel/closest.h"
#include "accel/point_query.h"
#include "accel/ranking.h"
#include "backend/cpu/simd.h"

enum { WALKERS = MOST_WALKERS };

typedef struct walker {
    cursor cursor;
    float point[3];
    float floor; /* the distance of the instance's box, which rounding must not undercut */
    const rg_instance *instance;
    rg_part part;
    ranking ranking;
} walker;

typedef struct search {
    const rg_nearest_batch *batch;
    int64_t next, end;
    float limit;
    bool two_levels;
} search;

RG_KERNEL bool enter(search *s, walker *w, const rg_instance *instance) {
    (void)s;
    w->floor = instance_floor(instance, w->point);
    w->instance = instance;
    return true;
}

RG_KERNEL void leave(search *s, walker *w) {
    (void)s;
    w->instance = NULL;
}

RG_KERNEL bool start_query(search *s, walker *w) {
    const rg_nearest_batch *batch = s->batch;
    while (s->next < s->end) {
        int64_t row = s->next++;
        start_ranking(&w->ranking, 1, s->limit, batch->ids + row, NULL);
        batch->ids[row] = -1;
        if (!read_query(&batch->queries, row, w->point) ||
            !start_in_part(&batch->queries, row, s->two_levels, &w->part, &w->instance))
            continue;
        if (w->instance)
            w->cursor.at = w->cursor.tree = w->instance->tree;
        return !w->instance || enter(s, w, w->instance);
    }
    return false;
}

RG_KERNEL void finish_query(search *s, const walker *w) {
    (void)s;
    finish_ranking(&w->ranking, true);
}

RG_KERNEL void step_node(search *s, walker *w) {
    _Alignas(32) float distances[RG_WIDTH];
    unsigned selected = 0;
    for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
        boxes b = load_boxes(w->cursor.at, first, s->two_levels ? w->instance : NULL);
        real least = least_squared_distance(b, splat_point(w->point));
        mask near = least <= splat(w->ranking.worst);
        store_lanes(distances + first, least);
        selected |= mask_bits(s->two_levels ? near & is_used(w->cursor.at, first) : near) << first;
    }
    push_by_distance(&w->cursor, distances, selected);
}

RG_KERNEL void step_leaves(search *s, walker **walkers, int count) {
    _Alignas(32) float distances[WALKERS][RG_WIDTH];
    int32_t id_offsets[WALKERS];
    for (int i = 0; i < count; i++) {
        const walker *w = walkers[i];
        const rg_instance *instance = s->two_levels ? w->instance : NULL;
        id_offsets[i] = instance ? instance->id_offset : s->batch->queries.world->id_offset;
        for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
            vec3 corners[3], point = splat_point(w->point);
            mask counts =
                load_triangles(w->cursor.at, first, instance, id_offsets[i], &w->part, corners);
            real squared =
                squared_length(gap_to_triangle(point, corners, nearest_weights(point, corners)));
            squared = instance ? larger(squared, splat(w->floor)) : squared;
            store_lanes(distances[i] + first, pick(counts, squared, R(NAN)));
        }
    }
    for (int i = 0; i < count; i++) {
        const int32_t *ids = ((const rg_triangle_leaf *)walkers[i]->cursor.at)->ids;
        for (int first = 0; first < RG_WIDTH; first += RG_LANES)
            keep_nearest(&walkers[i]->ranking, load_lanes(distances[i] + first),
                         load_int_lanes(ids + first), id_offsets[i]);
    }
    for (int i = 0; i < count; i++)
        cull_stack(&walkers[i]->cursor, walkers[i]->ranking.worst);
}

#include "accel/wave.h"

void RG_ENTRY(rg_nearest_triangles)(const rg_nearest_batch *batch, int64_t begin, int64_t end) {
    const rg_world *world = batch->queries.world;
    float limit = (float)RG_MIN(batch->limit, FLT_MAX);
    if (world->instances)
        run_wave(&(search){batch, begin, end, limit, true}, world, true);
    else
        run_wave(&(search){batch, begin, end, limit, false}, world, false);
}
