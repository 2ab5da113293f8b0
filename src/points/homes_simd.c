/* Relates queries to leaves: the one at which each search should start, and its own point's. */
#define RG_EIGHT_LANES_AT_MOST

#include "backend/cpu/simd.h"
#include "points/neighbor_search.h"
#include "points/point_tree.h"

bool RG_ENTRY(rg_are_own_points)(const rg_neighbor_batch *batch, int64_t item, int64_t begin,
                                 int64_t end) {
    const rg_point_tree *tree = &batch->index->trees[item];
    point_tree t = view_tree(batch->index, tree);
    int columns = batch->index->columns;
    bool same = true;
    for (int64_t number = begin / LEAF; number < end / LEAF && same; number++) {
        leaf_row *leaf = leaf_at(&t, number - tree->first_leaf);
        const int32_t *ids = ids_of(&t, leaf);
        const int32_t *later =
            ids_of(&t, leaf_at(&t, RG_MIN(number + 2, end / LEAF - 1) - tree->first_leaf));
        for (int i = 0; i < LEAF && ids[i] >= 0; i++) {
            const scalar *query = (const scalar *)batch->queries + (int64_t)ids[i] * columns;
            __builtin_prefetch((const scalar *)batch->queries +
                               (int64_t)RG_MAX(later[i], 0) * columns);
            bool equal = true, finite = true;
            for (int k = 0; k < columns; k++) {
                equal &= query[k] == leaf[k][i];
                finite &= query[k] - query[k] == 0;
            }
            same &= equal | (!finite & (leaf[0][i] != leaf[0][i]));
        }
    }
    return same;
}

/* Takes point i out of the count of query i. The positions are slots of leaves. */
void RG_ENTRY(rg_discount_selves)(const rg_neighbor_batch *batch, int64_t item, int64_t begin,
                                  int64_t end) {
    const rg_point_tree *tree = &batch->index->trees[item];
    point_tree t = view_tree(batch->index, tree);
    int columns = batch->index->columns;
    for (int64_t position = begin; position < end; position++) {
        leaf_row *leaf = leaf_at(&t, position / LEAF - tree->first_leaf);
        int64_t id = ids_of(&t, leaf)[position % LEAF];
        if (id < batch->query_offsets[item] || id >= batch->query_offsets[item + 1])
            continue;
        scalar squared = 0;
        for (int k = 0; k < columns; k++) {
            scalar gap =
                ((const scalar *)batch->queries)[id * columns + k] - leaf[k][position % LEAF];
            squared += gap * gap;
        }
        batch->counts[id] -= squared < (scalar)batch->radius * (scalar)batch->radius;
    }
}

/* The first of the nearest slots, which is in use. */
RG_KERNEL int32_t nearest_child(const point_node *node, const scalar point[3]) {
    real gaps[RG_WIDTH / RG_LANES], least = R(INFINITY);
    for (int part = 0; part < RG_WIDTH / RG_LANES; part++) {
        gaps[part] = gaps_to_slots(node, part * RG_LANES, splat_column(point, 1));
        least = smaller(gaps[part], least);
    }
    least = least_of_lanes(least);
    unsigned nearest = 0;
    for (int part = 0; part < RG_WIDTH / RG_LANES; part++)
        nearest |= mask_bits(gaps[part] == least) << part * RG_LANES;
    return node->child[__builtin_ctz(nearest)];
}

/* A group of queries descends a level at a time, so that their cache misses overlap. */
void RG_ENTRY(rg_find_homes)(const rg_neighbor_batch *batch, int64_t item, int64_t begin,
                             int64_t end) {
    enum { GROUP = 64 };
    const rg_point_tree *tree = &batch->index->trees[item];
    const point_node *nodes = tree->nodes;
    int columns = batch->index->columns;
    for (int64_t first = begin; first < end; first += GROUP) {
        scalar points[GROUP][3];
        int32_t at[GROUP], falling[GROUP + 1], count = 0,
                                               size = (int32_t)RG_MIN(end - first, GROUP);
        for (int i = 0; i < size; i++) {
            const scalar *query = (const scalar *)batch->queries + (first + i) * columns;
            bool falls = copy_point(points[i], 1, query, RG_MIN(columns, 3)) && tree->point_count;
            at[i] = falls ? 0 : ~0;
            falling[count] = i;
            count += falls;
        }
        for (int still = 0; count; count = still, still = 0)
            for (int j = 0; j < count; j++) {
                int i = falling[still] = falling[j];
                at[i] = nearest_child(&nodes[at[i]], points[i]);
                still += at[i] > 0;
            }
        for (int i = 0; i < size; i++) {
            batch->homes[first + i] = (uint64_t)(tree->first_leaf + ~at[i]);
            batch->rows[first + i] = (int32_t)(first + i);
        }
    }
}
