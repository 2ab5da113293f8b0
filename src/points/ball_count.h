/* Counts the points within each query's limit. */
#ifndef RG_POINTS_BALL_COUNT_H
#define RG_POINTS_BALL_COUNT_H

#include "points/packet.h"

RG_KERNEL ints count_in_leaf(const packet *p, int32_t number, real limit) {
    real distances[LEAF];
    measure_leaf(p, leaf_at(&p->tree, number), distances);
    ints count = splat_int(0);
#pragma GCC unroll 16
    for (int slot = 0; slot < LEAF; slot++)
        count += (distances[slot] < limit) & 1;
    return count;
}

/* A box that lies inside a ball counts as a whole, and that lane goes on with a limit of 0. */
static ints count_below(const packet *p, const point_node *node, real limit) {
    ints count = splat_int(0);
    unsigned touched = 0;
#pragma GCC unroll 8
    for (int slot = 0; slot < RG_WIDTH; slot++)
        touched |= (unsigned)any_of(gaps_to_slot(p, node, slot) < limit) << slot;
    for (; touched; touched &= touched - 1) {
        int slot = __builtin_ctz(touched);
        real farthest =
            squared_gap(splat_column(&node->high[0][slot], RG_WIDTH),
                        splat_column(&node->low[0][slot], RG_WIDTH), from_array(p->columns));
        mask inside = farthest < (p->tree.columns == 3 ? limit : R(0));
        count += pick_int(inside, splat_int(node->count[slot]), splat_int(0));
        real rest = keep(invert(inside), limit);
        if (any_of(inside) && !any_of(gaps_to_slot(p, node, slot) < rest))
            continue;
        int32_t child = node->child[slot];
        count += child < 0 ? count_in_leaf(p, ~child, rest)
                           : count_below(p, &p->tree.nodes[child], rest);
    }
    return count;
}

#endif
