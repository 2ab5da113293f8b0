/* Sorts a node's slots by distance, without branches. */
#ifndef RG_ACCEL_SLOT_ORDER_H
#define RG_ACCEL_SLOT_ORDER_H

#include "accel/tree.h"
#include "math/compress.h"

#if RG_VECTOR_BYTES >= 32
/* Pairs each lane with lane ^ across; the one with the bit `later` set gets the smaller key. */
RG_KERNEL eight_ints order_pairs(eight_ints keys, int across, int later) {
    __m256i other = (__m256i)permute_eight(keys, RG_EIGHT_NUMBERS ^ across);
    eight_ints is_later = (RG_EIGHT_NUMBERS & later) != 0;
    return (eight_ints)_mm256_blendv_epi8(_mm256_max_epi32((__m256i)keys, other),
                                          _mm256_min_epi32((__m256i)keys, other),
                                          (__m256i)is_later);
}
#endif

/* The selected slots' keys from far to near, then -1. Distances are eight words that are not
 * negative, so floats order as their bits do. A key is one of them with its slot in the lowest
 * three bits. */
RG_KERNEL void sort_slots(int32_t sorted[RG_WIDTH], const void *distances, unsigned selected) {
#if RG_VECTOR_BYTES >= 32
    eight_ints left_out = ((1 << RG_EIGHT_NUMBERS) & (int32_t)selected) == 0;
    eight_ints keys = (load_eight(distances) & ~7) | RG_EIGHT_NUMBERS | left_out;
    keys = order_pairs(keys, 1, 1); /* a bitonic network */
    keys = order_pairs(order_pairs(keys, 3, 2), 1, 1);
    store_eight(sorted, order_pairs(order_pairs(order_pairs(keys, 7, 4), 2, 2), 1, 1));
#else
    int32_t keys[RG_WIDTH];
    memcpy(keys, distances, sizeof keys);
    memset(sorted, 0xff, sizeof keys);
    for (int slot = 0; slot < RG_WIDTH; slot++)
        keys[slot] = (keys[slot] & ~7) | slot | ((int32_t)(selected >> slot & 1) - 1);
    for (int slot = 0; slot < RG_WIDTH; slot++) {
        int place = 0;
        for (int other = 0; other < RG_WIDTH; other++)
            place += keys[other] > keys[slot];
        sorted[place] = keys[slot];
    }
#endif
}

#endif
