#define RG_EIGHT_LANES_AT_MOST

#include "backend/cpu/simd.h"
#include "points/farthest.h"
#include "points/point_tree.h"

/* A place is a leaf's number times LEAF plus a slot. Points that are chosen or missing have a
 * distance of -1. */
typedef struct sampler {
    point_tree tree;
    scalar *distances, (*slot_distances)[RG_WIDTH];
    int32_t (*slot_places)[RG_WIDTH];
    int32_t newest; /* its place */
} sampler;

typedef struct farthest {
    scalar distance;
    int32_t place;
} farthest;

RG_KERNEL int32_t id_at(const sampler *s, int32_t place) {
    return ids_of(&s->tree, leaf_at(&s->tree, place / LEAF))[place % LEAF];
}

/* Of `count` distances, whose places are listed or else follow `first_place`. */
RG_KERNEL farthest largest_of(const sampler *s, const scalar *distances, int count,
                              const int32_t *places, int32_t first_place) {
    real most = R(-1);
    for (int first = 0; first < count; first += RG_LANES)
        most = larger(most, load_lanes(distances + first));
    most = -least_of_lanes(-most);
    unsigned ties = 0;
    for (int first = 0; first < count; first += RG_LANES)
        ties |= mask_bits(load_lanes(distances + first) == most) << first;
    farthest best = {LANE(most, 0), -1};
    for (ties = best.distance < 0 ? 0 : ties; ties; ties &= ties - 1) {
        int32_t place = places ? places[__builtin_ctz(ties)] : first_place + __builtin_ctz(ties);
        best.place = best.place < 0 || id_at(s, place) < id_at(s, best.place) ? place : best.place;
    }
    return best;
}

RG_KERNEL farthest update_leaf(const sampler *s, int32_t number, const scalar *newest) {
    leaf_row *leaf = leaf_at(&s->tree, number);
    scalar *distances = s->distances + (int64_t)number * LEAF;
    for (int first = 0; first < LEAF; first += RG_LANES) {
        vec3 gap = sub(splat_column(newest, LEAF), load_column_lanes(leaf[0] + first, LEAF));
        real squared = dot(gap, gap);
        for (ptrdiff_t k = 3; k < s->tree.columns; k++) {
            real further = splat(newest[k * LEAF]) - load_lanes(leaf[k] + first);
            squared += further * further;
        }
        store_lanes(distances + first, smaller(squared, load_lanes(distances + first)));
    }
    return largest_of(s, distances, LEAF, NULL, number * LEAF);
}

static farthest update_node(const sampler *s, int32_t number) {
    const point_node *node = &s->tree.nodes[number];
    const scalar *newest = leaf_at(&s->tree, s->newest / LEAF)[0] + s->newest % LEAF;
    scalar *distances = s->slot_distances[number];
    int32_t *places = s->slot_places[number];
    unsigned changed = 0;
    for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
        mask nearer =
            gaps_to_slots(node, first, splat_column(newest, LEAF)) < load_lanes(distances + first);
        changed |= mask_bits(nearer | (load_int_lanes(places + first) == s->newest)) << first;
    }
    for (; changed; changed &= changed - 1) {
        int slot = __builtin_ctz(changed);
        int32_t child = node->child[slot];
        farthest found = child < 0 ? update_leaf(s, ~child, newest) : update_node(s, child);
        distances[slot] = found.distance;
        places[slot] = found.place;
    }
    return largest_of(s, distances, RG_WIDTH, places, 0);
}

/* Returns the place of the first sample, or -1 if there is no finite point. */
static int32_t start_sampling(const sampler *s, const rg_tree *tree, int32_t start) {
    int32_t first = -1, first_key = INT32_MAX;
    for (int32_t place = 0; place < tree->leaf_count * LEAF; place++) {
        bool missing = isnan(leaf_at(&s->tree, place / LEAF)[0][place % LEAF]);
        s->distances[place] = missing ? -1 : (scalar)INFINITY;
        int32_t key = missing ? INT32_MAX : id_at(s, place) == start ? -1 : id_at(s, place);
        first = key < first_key ? place : first;
        first_key = RG_MIN(key, first_key);
    }
    for (int64_t i = 0; i < tree->node_count * RG_WIDTH; i++) { /* so that the first visits all */
        s->slot_distances[i / RG_WIDTH][i % RG_WIDTH] = -1;
        s->slot_places[i / RG_WIDTH][i % RG_WIDTH] =
            s->tree.nodes[i / RG_WIDTH].count[i % RG_WIDTH] ? first : -1;
    }
    return first;
}

void RG_ENTRY(rg_sample_farthest)(void *data, int64_t begin, int64_t end) {
    const rg_sampling *job = data;
    for (int64_t item = begin; item < end; item++) {
        const rg_point_tree *tree = &job->index->trees[item];
        sampler s = {view_tree(job->index, tree),
                     (scalar *)job->point_distances + tree->first_leaf * LEAF,
                     (scalar(*)[RG_WIDTH])job->slot_distances + tree->first_node,
                     (int32_t(*)[RG_WIDTH])job->slot_places + tree->first_node};
        s.newest = start_sampling(&s, &tree->tree, job->start ? job->start[item] : -1);
        for (int64_t i = 0; i < job->k; i++) {
            job->chosen[item * job->k + i] = s.newest < 0 ? -1 : id_at(&s, s.newest);
            if (s.newest < 0)
                continue;
            s.distances[s.newest] = -1;
            s.newest = update_node(&s, 0).place;
        }
    }
}
