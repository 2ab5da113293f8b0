/* Searches a tree for a packet of queries at a time. */
#include "accel/heap.h"
#include "accel/slot_order.h"
#include "backend/cpu/simd.h"
#include "points/ball_count.h"
#include "points/shortlist.h"

enum { SIGN = 8 * RG_SCALAR_BYTES - 1 };

/* In a list, ids count from 1, so that an empty place beats a candidate at the limit. */
typedef struct search {
    packet packet;
    real worst; /* the k-th result so far, or the limit */
    ints worst_id;
    scalar center[3];
    int32_t k; /* the largest in the packet */
    bool by_id;
    heap results[RG_LANES];
    entry list[RG_MOST_SHORTLISTED];
} search;

RG_KERNEL bool has_heaps(const search *s) { return s->k > RG_MOST_SHORTLISTED; }

RG_KERNEL void read_entry(const search *s, int place, real *distances, ints *ids) {
    real first = first_key(s->list[place]);
    ints second = second_key(s->list[place]);
    *distances = s->by_id ? from_bits(second) : first;
    *ids = (s->by_id ? pick_int(first < R(INFINITY), to_bits(first), splat_int(0)) : second) - 1;
}

RG_KERNEL mask could_rank(const search *s, real distances, int32_t id) {
    if (s->by_id)
        return (distances < s->packet.limit) & ((splat_int(id) < s->worst_id) | (s->worst_id < 0));
    return precedes(distances, splat_int(id), s->worst, s->worst_id);
}

static void offer_to_heaps(search *s, const real *distances, const int32_t *ids) {
    for (int slot = 0; slot < LEAF; slot++) {
        mask counts = could_rank(s, distances[slot], ids[slot]) & (s->packet.skipped != ids[slot]);
        for (unsigned lanes = mask_bits(counts); lanes; lanes &= lanes - 1)
            offer_to_heap(s->results[__builtin_ctz(lanes)],
                          LANE(distances[slot], __builtin_ctz(lanes)), ids[slot]);
    }
    for (int lane = 0; lane < RG_LANES; lane++)
        if (s->results[lane].size) {
            LANE(s->worst, lane) = s->results[lane].distances[0];
            LANE(s->worst_id, lane) = s->results[lane].ids[0];
        }
}

/* These write an entry for every slot, and count those that some lane wants. */
RG_KERNEL int list_candidates(entry *entries, const search *s, const real *distances,
                              const int32_t *ids, bool skips) {
    int count = 0;
#pragma GCC unroll 16
    for (int slot = 0; slot < LEAF; slot++) {
        ints id = splat_int(ids[slot]);
        real distance =
            skips ? pick(id == s->packet.skipped, R(INFINITY), distances[slot]) : distances[slot];
        entries[count] = make_entry(distance, id + 1);
        count += any_at_most(distance, s->worst);
    }
    return count;
}

static int list_by_id(entry *entries, const search *s, const real *distances, const int32_t *ids) {
    int count = 0;
    for (int slot = 0; slot < LEAF; slot++) {
        ints id = splat_int(ids[slot]);
        mask wanted = could_rank(s, distances[slot], ids[slot]) & (id != s->packet.skipped);
        entries[count] =
            make_entry(pick(wanted, from_bits(id + 1), R(INFINITY)), to_bits(distances[slot]));
        count += any_of(wanted);
    }
    return count;
}

static void visit_leaf(search *s, int32_t number) {
    const packet *p = &s->packet;
    leaf_row *leaf = leaf_at(&p->tree, number);
    const int32_t *ids = ids_of(&p->tree, leaf);
    real distances[LEAF];
    measure_leaf(p, leaf, distances);
    if (has_heaps(s)) {
        offer_to_heaps(s, distances, ids);
        return;
    }
    entry entries[LEAF + SHORTLIST_BATCH];
    int count = s->by_id   ? list_by_id(entries, s, distances, ids)
                : p->skips ? list_candidates(entries, s, distances, ids, true)
                           : list_candidates(entries, s, distances, ids, false);
    shortlist(s->list, s->k, entries, count);
    read_entry(s, s->k - 1, &s->worst, &s->worst_id);
}

/* The leading words of the slots' squared distances from a point, which order about as those do. */
RG_KERNEL void sort_keys(int32_t keys[RG_WIDTH], const point_node *node, const scalar point[3]) {
    typedef scalar slots __attribute__((vector_size(RG_WIDTH * sizeof(scalar))));
    typedef scalar_int slot_bits __attribute__((vector_size(sizeof(slots))));
    typedef int32_t words __attribute__((vector_size(RG_WIDTH * 4)));
    slots squared = {0};
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        slots below, above;
        memcpy(&below, node->low[k], sizeof below);
        memcpy(&above, node->high[k], sizeof above);
        below = below - point[k];
        above = point[k] - above;
        slots gap = (slots)(((slot_bits)below & ~((slot_bits)below >> SIGN)) |
                            ((slot_bits)above & ~((slot_bits)above >> SIGN)));
        squared += gap * gap;
    }
    words leading = __builtin_convertvector((slot_bits)squared >> (SIGN - 31), words) & INT32_MAX;
    memcpy(keys, &leading, sizeof leading);
}

static void visit_node(search *s, const point_node *node) {
    real gaps[RG_WIDTH], bound = s->by_id ? s->packet.limit : s->worst;
    unsigned selected;
    for (;;) { /* near the root, a packet mostly has one way to go */
        selected = 0;
#pragma GCC unroll 8
        for (int slot = 0; slot < RG_WIDTH; slot++) {
            gaps[slot] = gaps_to_slot(&s->packet, node, slot);
            selected |= (unsigned)any_at_most(gaps[slot], bound) << slot;
        }
        if (count_bits(selected) != 1 || node->child[__builtin_ctz(selected)] <= 0)
            break;
        node = &s->packet.tree.nodes[node->child[__builtin_ctz(selected)]];
    }
    int32_t keys[RG_WIDTH], order[RG_WIDTH];
    sort_keys(keys, node, s->center);
    sort_slots(order, s->by_id ? node->least_id : keys, 0xff);
    uint32_t queue = 0;
#pragma GCC unroll 8
    for (int place = 0; place < RG_WIDTH; place++) {
        uint32_t slot = order[place] & 7, wanted = selected >> slot & 1;
        queue = queue << 4 * wanted | ((slot | 8) & -wanted);
    }
    for (; queue; queue >>= 4) {
        uint32_t slot = queue & 7;
        int32_t child = node->child[slot];
        if (!any_of(could_rank(s, gaps[slot], node->least_id[slot])) |
            any_of(s->packet.homes == ~child))
            continue;
        if (child < 0)
            visit_leaf(s, ~child);
        else
            visit_node(s, &s->packet.tree.nodes[child]);
    }
}

RG_KERNEL void start_results(search *s, const rg_neighbor_batch *batch) {
    s->k = 0;
    for (int lane = 0; lane < RG_LANES; lane++) {
        int64_t row = RG_MAX(s->packet.rows[lane], 0);
        int64_t first =
            batch->starts ? batch->starts[row] : row * (batch->ends_only ? 2 : batch->k);
        int32_t size = (int32_t)(batch->starts ? batch->starts[row + 1] - first : batch->k);
        heap h = {batch->distances ? (scalar *)batch->distances + first : NULL,
                  batch->ids ? batch->ids + first : NULL, s->packet.rows[lane] < 0 ? 0 : size,
                  s->by_id};
        __builtin_prefetch(h.distances, 1);
        __builtin_prefetch(h.ids, 1);
        s->results[lane] = h;
        s->k = RG_MAX(s->k, h.size);
    }
    for (int lane = 0; lane < RG_LANES && has_heaps(s); lane++) {
        heap h = s->results[lane];
        clear_results(h.ids, h.distances, h.size, LANE(s->packet.limit, lane));
        LANE(s->packet.limit, lane) = h.size ? LANE(s->packet.limit, lane) : 0;
    }
    s->worst = s->packet.limit;
    s->worst_id = splat_int(-1);
    for (int place = 0; place < s->k && !has_heaps(s); place++)
        s->list[place] = make_entry(s->by_id ? R(INFINITY) : s->worst, splat_int(0));
}

RG_KERNEL void write_results(const search *s) {
    enum { BLOCK = 8 };
    for (int lane = 0; lane < RG_LANES && has_heaps(s); lane++)
        sort_heap(s->results[lane]);
    for (int first = 0; first < s->k && !has_heaps(s); first += BLOCK) {
        real distances[BLOCK];
        ints ids[BLOCK];
        for (int i = 0; i < RG_MIN(BLOCK, s->k - first); i++) {
            read_entry(s, first + i, &distances[i], &ids[i]);
            distances[i] = pick(ids[i] < 0, R(INFINITY), distances[i]);
        }
        for (int lane = 0; lane < RG_LANES; lane++) {
            heap h = s->results[lane];
            int count = RG_MIN(BLOCK, h.size - first);
            for (int i = 0; i < count && h.distances; i++)
                h.distances[first + i] = LANE(distances[i], lane);
            for (int i = 0; i < count && h.ids; i++)
                h.ids[first + i] = (int32_t)LANE(ids[i], lane);
        }
    }
}

static void write_ends(const search *s) {
    for (int end = 0; end < 2 && s->k; end++) {
        real distances;
        ints ids;
        read_entry(s, end * (s->k - 1), &distances, &ids);
        distances = pick(ids < 0, R(INFINITY), distances);
        for (int lane = 0; lane < RG_LANES; lane++)
            if (s->results[lane].size)
                s->results[lane].distances[end] = LANE(distances, lane);
    }
}

static void write_counts(const packet *p, const rg_neighbor_batch *batch) {
    ints counts = count_below(p, p->tree.nodes, p->limit);
    for (int lane = 0; lane < RG_LANES; lane++)
        if (p->rows[lane] >= 0)
            batch->counts[p->rows[lane]] = (int32_t)LANE(counts, lane);
}

void RG_ENTRY(rg_search_packets)(const rg_neighbor_batch *batch, int64_t item, int64_t begin,
                                 int64_t end) {
    const rg_point_tree *tree = &batch->index->trees[item];
    search s;
    packet *p = &s.packet;
    p->tree = view_tree(batch->index, tree);
    s.by_id = batch->by_id;
    for (int64_t first = begin; first < end; first += RG_LANES) {
        load_packet(p, batch, tree, first, end);
        if (batch->counts)
            write_counts(p, batch);
        if (!batch->ids && !batch->distances)
            continue;
        start_results(&s, batch);
        for (int k = 0; k < 3; k++) {
            real low = least_of_lanes(p->columns[k]),
                 high = -least_of_lanes(pick(p->limit > R(0), -p->columns[k], R(INFINITY)));
            s.center[k] = LANE(low, 0) / 2 + LANE(high, 0) / 2;
        }
        for (unsigned lanes = s.k && tree->point_count ? mask_bits(all_lanes()) : 0; lanes;) {
            int32_t home = (int32_t)LANE(p->homes, __builtin_ctz(lanes));
            visit_leaf(&s, home);
            lanes &= mask_bits(p->homes != home);
        }
        if (s.k)
            visit_node(&s, p->tree.nodes);
        if (batch->ends_only)
            write_ends(&s);
        else
            write_results(&s);
    }
}
