/* How rays push a node's children. */
#ifndef RG_ACCEL_STACK_H
#define RG_ACCEL_STACK_H

#include "accel/cursor.h"

/* One value for each slot of a node. */
typedef struct slots {
    real parts[RG_WIDTH / RG_LANES];
} slots;

RG_KERNEL unsigned slots_not_after(const slots *entry, const slots *exit) {
    unsigned bits = 0;
#pragma GCC unroll 8
    for (int part = 0; part < RG_WIDTH / RG_LANES; part++) {
#if RG_VECTOR_BYTES == 64
        bits = _mm256_cmp_ps_mask(entry->parts[0], exit->parts[0], _CMP_LE_OQ);
#else
        bits |= mask_bits(entry->parts[part] <= exit->parts[part]) << part * RG_LANES;
#endif
    }
    return bits;
}

/* Pushes the children with entry <= exit, without their distances. */
RG_KERNEL void push_in_any_order(cursor *c, const slots *entry, const slots *exit) {
    const int32_t *children = (const int32_t *)((const rg_node *)c->at)->child;
    unsigned bits = slots_not_after(entry, exit);
    int32_t *top = c->top;
    for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
        unsigned selected = bits >> first & ((1U << RG_LANES) - 1);
        store_selected(top, load_int_lanes(children + first), selected);
        top += count_bits(selected);
    }
    c->top = top;
}

/* Pushes the children with entry <= exit, so that the nearest for this octant is popped first. */
RG_KERNEL void push_far_to_near(cursor *c, const slots *entry, const slots *exit, int octant) {
    const rg_node *node = (const rg_node *)c->at;
    int32_t *top = c->top;
#if RG_AVX_FLOATS
    ints order = splat_int((int32_t)node->order[octant]) >> lane_numbers() * 4;
    unsigned bits = mask_bits(permute_eight(entry->parts[0] <= exit->parts[0], order));
    ints chosen = compress_eight(order, bits);
    store_int_lanes(top, permute_eight(load_int_lanes((const int32_t *)node->child), chosen));
    store_int_lanes(top + STACK_WORDS, permute_eight(to_bits(entry->parts[0]), chosen));
    c->top = top + count_bits(bits);
#else
    unsigned bits = slots_not_after(entry, exit);
    uint32_t order = node->order[octant];
#pragma GCC unroll 8
    for (int k = 0; k < RG_WIDTH; k++, order >>= 4) {
        *top = (int32_t)node->child[order & 7];
        memcpy(top + STACK_WORDS, (const float *)entry + (order & 7), sizeof(float));
        top += bits >> (order & 7) & 1;
    }
    c->top = top;
#endif
}

#endif
