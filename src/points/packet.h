/* A query in each lane, measured against one box or point at a time. */
#ifndef RG_POINTS_PACKET_H
#define RG_POINTS_PACKET_H

#include "points/neighbor_search.h"
#include "points/point_tree.h"

/* Lanes without a usable query have a limit of 0. */
typedef struct packet {
    real limit; /* squared distances must be less */
    ints skipped, homes;
    int32_t rows[RG_LANES]; /* -1 in unused lanes */
    bool skips;
    point_tree tree;
    real columns[RG_MAX_POINT_COLUMNS];
} packet;

RG_KERNEL bool any_at_most(real a, real b) {
#if RG_REAL_BYTES == 64 && RG_DOUBLE /* gcc would take the mask through a vector */
    return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ);
#elif RG_REAL_BYTES == 64
    return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
#else
    return any_of(a <= b);
#endif
}

RG_KERNEL void load_packet(packet *p, const rg_neighbor_batch *batch, const rg_point_tree *tree,
                           int64_t first, int64_t end) {
    int columns = batch->index->columns;
    RG_LIKE_LANES int32_t homes[RG_LANES];
    if (batch->rows) {
        for (int lane = 0; lane < RG_LANES; lane++) {
            int64_t position = RG_MIN(first + lane, end - 1), row = batch->rows[position];
            __builtin_prefetch((const scalar *)batch->queries +
                               (int64_t)batch->rows[RG_MIN(position + RG_LANES, end - 1)] *
                                   columns);
            p->rows[lane] = first + lane < end ? (int32_t)row : -1;
            homes[lane] = (int32_t)((int64_t)batch->homes[position] - tree->first_leaf);
            (void)copy_point((scalar *)p->columns + lane, RG_LANES,
                             (const scalar *)batch->queries + row * columns, columns);
        }
        p->homes = load_int_lanes(homes);
    } else {
        leaf_row *leaf = leaf_at(&p->tree, first / LEAF - tree->first_leaf);
        p->homes = splat_int((scalar_int)(first / LEAF - tree->first_leaf));
        memcpy(p->rows, ids_of(&p->tree, leaf) + first % LEAF, sizeof p->rows);
        for (int k = 0; k < p->tree.columns; k++)
            p->columns[k] = load_lanes(leaf[k] + first % LEAF);
    }
    ints rows = load_int_lanes(p->rows);
    mask usable = rows >= 0;
    for (int k = 0; k < p->tree.columns; k++)
        usable &= is_finite(p->columns[k]);
    for (int k = 0; k < p->tree.columns; k++)
        p->columns[k] = pick(usable, p->columns[k], R(INFINITY));
    p->limit = keep(usable, splat((scalar)batch->radius * (scalar)batch->radius));
    p->skips = batch->skip_self;
    p->skipped = batch->skip_self ? rows : splat_int(-1);
}

RG_KERNEL real gaps_to_slot(const packet *p, const point_node *node, int slot) {
    return squared_gap(splat_column(&node->low[0][slot], RG_WIDTH),
                       splat_column(&node->high[0][slot], RG_WIDTH), from_array(p->columns));
}

/* Squared distances; NaN for the slots that hold no point. */
RG_KERNEL void measure_leaf(const packet *p, leaf_row *leaf, real distances[LEAF]) {
    vec3 queries = from_array(p->columns);
#pragma GCC unroll 16
    for (int slot = 0; slot < LEAF; slot++) {
        vec3 gap = sub(queries, splat_column(&leaf[0][slot], LEAF));
        distances[slot] = dot(gap, gap);
    }
    for (int k = 3; k < p->tree.columns; k++)
#pragma GCC unroll 16
        for (int slot = 0; slot < LEAF; slot++) {
            real gap = p->columns[k] - splat(leaf[k][slot]);
            distances[slot] += gap * gap;
        }
}

#endif
