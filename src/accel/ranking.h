/* The best k candidates of one query so far, by squared distance and then id. */
#ifndef RG_ACCEL_RANKING_H
#define RG_ACCEL_RANKING_H

#include "accel/cursor.h"
#include "accel/heap.h"
#include "accel/nearest_search.h"

enum { MOST_WALKERS = 32, MOST_CANDIDATES = 16 };

/* Empty places hold the limit and an id of -1, which nothing at the limit beats. */
typedef struct ranking {
    scalar worst;
    int32_t worst_id, k;
    int32_t *ids; /* the query's results, which also hold the heap if there is one */
    scalar *distances;
    real listed[RG_MOST_LISTED / RG_LANES];
    ints listed_ids[RG_MOST_LISTED / RG_LANES];
} ranking;

RG_KERNEL void start_ranking(ranking *r, int32_t k, scalar limit, int32_t *ids, scalar *distances) {
    r->worst = limit;
    r->worst_id = -1;
    r->k = k;
    r->ids = ids;
    r->distances = distances;
    if (k > RG_MOST_LISTED)
        clear_results(ids, distances, k, limit);
    for (int block = 0; block * RG_LANES < k && k <= RG_MOST_LISTED; block++) {
        r->listed[block] = splat(limit);
        r->listed_ids[block] = splat_int(-1);
    }
}

RG_KERNEL mask would_rank(const ranking *r, real distances, ints ids) {
    return precedes(distances, ids, splat(r->worst), splat_int(r->worst_id));
}

/* For k = 1. NaN is no candidate; ids, which must be under 2^30, get `id_offset` added. */
RG_KERNEL void keep_nearest(ranking *r, real distances, ints ids, int32_t id_offset) {
    real least = least_of_lanes(smaller(distances, R(INFINITY)));
    /* The ids are compared as positive reals, whose bits order alike. */
    ints id = to_bits(least_of_lanes(pick(distances == least, from_bits(ids), R(INFINITY))));
    id = (id & 0x3fffffff) + id_offset;
    mask better = would_rank(r, least, id);
    id = pick_int(better, id, splat_int(r->worst_id));
    least = smaller(least, splat(r->worst));
    r->worst_id = (int32_t)LANE(id, 0);
    r->worst = LANE(least, 0);
}

/* The lanes moved up by one, after the last lane of `before`. */
RG_KERNEL ints shifted_up(ints before, ints lanes) {
#if RG_LANES > 1
    return RG_SHUFFLE(before, lanes, RG_PLUS, RG_LANES - 1);
#else
    (void)lanes;
    return before;
#endif
}

RG_KERNEL void insert_in_list(ranking *r, int blocks, scalar distance, int32_t id) {
    real previous = splat(distance);
    ints previous_ids = splat_int(id);
    for (int block = 0; block < blocks; block++) {
        real old = r->listed[block], moved = from_bits(shifted_up(to_bits(previous), to_bits(old)));
        ints old_ids = r->listed_ids[block], moved_ids = shifted_up(previous_ids, old_ids);
        mask stays = precedes(old, old_ids, splat(distance), splat_int(id));
        mask is_place = precedes(moved, moved_ids, splat(distance), splat_int(id));
        r->listed[block] = smaller(old, larger(moved, splat(distance)));
        r->listed_ids[block] =
            pick_int(stays, old_ids, pick_int(is_place, splat_int(id), moved_ids));
        previous = old;
        previous_ids = old_ids;
    }
}

/* A leaf's slots that may enter a ranking. */
typedef struct candidates {
    _Alignas(64) scalar distances[MOST_CANDIDATES];
    const int32_t *ids;
    ranking *ranking;
    cursor *cursor;
    unsigned left;
} candidates;

RG_KERNEL void start_candidates(candidates *c, ranking *r, cursor *at, const int32_t *ids) {
    c->ids = ids;
    c->ranking = r;
    c->cursor = at;
    c->left = 0;
}

/* The squared distances of the slots from `first` on; NaN for those that do not count. */
RG_KERNEL void offer(candidates *c, int first, real distances) {
    store_lanes(c->distances + first, distances);
    c->left |= mask_bits(would_rank(c->ranking, distances, load_int_lanes(c->ids + first)))
               << first;
}

static inline heap heap_of(const ranking *r) { return (heap){r->distances, r->ids, r->k, false}; }

static inline void add_to_heap(const candidates *c) {
    for (unsigned left = c->left; left; left &= left - 1)
        offer_to_heap(heap_of(c->ranking), c->distances[__builtin_ctz(left)],
                      c->ids[__builtin_ctz(left)]);
}

/* Lists take turns, one candidate each, since each insertion has to wait for the one before. */
RG_KERNEL void add_to_lists(candidates **waiting, int count, int blocks) {
    while (count) {
        int still = 0;
        for (int i = 0; i < count; i++) {
            candidates *c = waiting[still] = waiting[i];
            int slot = __builtin_ctz(c->left);
            insert_in_list(c->ranking, blocks, c->distances[slot], c->ids[slot]);
            c->left &= c->left - 1;
            still += c->left != 0;
        }
        count = still;
    }
}

/* Each has at least one candidate among `width` slots. `most` is the largest of their k. */
RG_KERNEL void rank_candidates(candidates *all, int count, int width, int32_t most) {
    if (most == 1) {
        for (int i = 0; i < count; i++)
            for (int first = 0; first < width; first += RG_LANES)
                keep_nearest(all[i].ranking, load_lanes(all[i].distances + first),
                             load_int_lanes(all[i].ids + first), 0);
        for (int i = 0; i < count; i++)
            cull_stack(all[i].cursor, (float)all[i].ranking->worst);
        return;
    }
    candidates *waiting[MOST_WALKERS];
    int listed = 0;
    for (int i = 0; i < count; i++)
        if (all[i].ranking->k > RG_MOST_LISTED)
            add_to_heap(&all[i]);
        else
            waiting[listed++] = &all[i];
    if (most <= RG_LANES)
        add_to_lists(waiting, listed, 1);
    else
        add_to_lists(waiting, listed, (RG_MIN(most, RG_MOST_LISTED) - 1) / RG_LANES + 1);
    for (int i = 0; i < count; i++) {
        ranking *r = all[i].ranking;
        bool in_heap = r->k > RG_MOST_LISTED;
        r->worst = in_heap ? r->distances[0] : ((scalar *)r->listed)[r->k - 1];
        r->worst_id = in_heap ? r->ids[0] : (int32_t)((scalar_int *)r->listed_ids)[r->k - 1];
        cull_stack(all[i].cursor, (float)r->worst);
    }
}

/* Writes the results. `single` says that every k was 1. */
RG_KERNEL void finish_ranking(const ranking *r, bool single) {
    if (single) {
        *r->ids = r->worst_id;
        if (r->distances)
            *r->distances = r->worst_id < 0 ? (scalar)INFINITY : r->worst;
        return;
    }
    if (r->k > RG_MOST_LISTED) {
        sort_heap(heap_of(r));
        return;
    }
    for (int first = 0; first < r->k; first += RG_LANES) {
        int count = RG_MIN(r->k - first, RG_LANES);
        ints ids = r->listed_ids[first / RG_LANES];
        real distances = pick(ids < 0, R(INFINITY), r->listed[first / RG_LANES]);
        store_some_ints(r->ids + first, ids, 1, count);
        if (r->distances)
            store_some_rows(r->distances + first, &distances, 1, count);
    }
}

#endif
