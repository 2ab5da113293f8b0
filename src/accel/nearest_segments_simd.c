/* Finds the segments nearest to each point or ray. */
#define RG_EIGHT_LANES_AT_MOST

#include "accel/ranking.h"
#include "accel/ray_query.h"
#include "accel/segment_leaf.h"
#include "backend/cpu/simd.h"

enum { WALKERS = MOST_WALKERS };

typedef struct walker {
    cursor cursor;
    float point[3], direction[3], reach;
    ranking ranking;
} walker;

typedef struct search {
    const rg_nearest_batch *batch;
    int64_t next, end;
    bool rays, single;
} search;

RG_KERNEL bool start_query(search *s, walker *w) {
    const rg_nearest_batch *batch = s->batch;
    int32_t k = s->single ? 1 : batch->k;
    while (s->next < s->end) {
        int64_t row = s->next++;
        int32_t *ids = batch->ids + row * k;
        float *distances = batch->distances ? (float *)batch->distances + row * k : NULL;
        if (read_query(&batch->queries, row, w->point) &&
            (!s->rays || read_direction(batch, row, w->direction, &w->reach))) {
            start_ranking(&w->ranking, k, (float)RG_MIN(batch->limit, FLT_MAX), ids, distances);
            return true;
        }
        clear_results(ids, distances, k, INFINITY);
    }
    return false;
}

RG_KERNEL void finish_query(search *s, const walker *w) { finish_ranking(&w->ranking, s->single); }

RG_KERNEL void step_node(search *s, walker *w) {
    _Alignas(32) float distances[RG_WIDTH];
    unsigned selected = 0;
    for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
        boxes b = load_boxes(w->cursor.at, first, NULL);
        real least = s->rays ? least_squared_distance_from_ray(b, w->point, w->direction, w->reach)
                             : least_squared_distance(b, splat_point(w->point));
        store_lanes(distances + first, least);
        selected |= mask_bits(least <= splat(w->ranking.worst)) << first;
    }
    push_by_distance(&w->cursor, distances, selected);
}

RG_KERNEL real measure(const search *s, const walker *w, int first) {
    const rg_segment_leaf *leaf = (const rg_segment_leaf *)w->cursor.at;
    vec3 start = load_columns(leaf->ends[0], 1, first), end = load_columns(leaf->ends[1], 1, first);
    vec3 point = splat_point(w->point);
    return squared_length(
        s->rays ? approach_ray(point, splat_point(w->direction), splat(w->reach), start, end).gap
                : approach_point(point, start, end).gap);
}

RG_KERNEL void step_leaves(search *s, walker **walkers, int count) {
    candidates found[WALKERS];
    int kept = 0;
    for (int i = 0; i < count; i++) {
        walker *w = walkers[i];
        candidates *c = &found[kept];
        start_candidates(c, &w->ranking, &w->cursor, ((const rg_segment_leaf *)w->cursor.at)->ids);
        for (int first = 0; first < RG_WIDTH; first += RG_LANES)
            offer(c, first, measure(s, w, first));
        kept += c->left != 0;
    }
    rank_candidates(found, kept, RG_WIDTH, s->single ? 1 : s->batch->k);
}

#define WAVE_WITHOUT_INSTANCES
#include "accel/wave.h"

void RG_ENTRY(rg_nearest_segments)(const rg_nearest_batch *batch, int64_t begin, int64_t end) {
    const rg_world *world = batch->queries.world;
    if (batch->directions.value)
        run_wave(&(search){batch, begin, end, true, batch->k == 1}, world, false);
    else if (batch->k == 1)
        run_wave(&(search){batch, begin, end, false, true}, world, false);
    else
        run_wave(&(search){batch, begin, end, false, false}, world, false);
}
