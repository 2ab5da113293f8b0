/* A traversal's place in a tree, and its stack of children still to visit. Distances on the stack
 * are float32 in builds of either precision. */
#ifndef RG_ACCEL_CURSOR_H
#define RG_ACCEL_CURSOR_H

#include "accel/tree.h"
#include "math/compress.h"

/* The stacks of all queries in flight share one array of references, followed by one of the
 * distances to their boxes. The deepest possible pair of trees needs about a quarter of it. */
enum { STACK_WORDS = 4096 + 16 };

enum { MARKER_DONE = RG_TAG_MARKER, MARKER_LEAVE = 8 | RG_TAG_MARKER };

typedef struct cursor {
    const char *at; /* the node or leaf to visit */
    int32_t *top, *bottom;
    const char *tree;
} cursor;

RG_KERNEL void push_marker(cursor *c, int32_t marker) {
    const float never_culled = -1;
    memcpy(c->top + STACK_WORDS, &never_culled, sizeof never_culled);
    *c->top++ = marker;
}

/* Ends the query at its next step. */
RG_KERNEL void drop_stack(cursor *c) { c->top = c->bottom + 1; }

/* Drops the entries that lie beyond `best`. Ties stay, since they may hold a smaller id. */
RG_KERNEL void cull_stack(cursor *c, float best) {
    int32_t *kept = c->bottom, *from = c->bottom, *top = c->top;
    do {
#if RG_VECTOR_BYTES >= 32
        eight_ints children = load_eight(from), distances = load_eight(from + STACK_WORDS);
        eight_ints near =
            (eight_ints)_mm256_cmp_ps((__m256)distances, _mm256_set1_ps(best), _CMP_LE_OQ);
        unsigned selected = (unsigned)_mm256_movemask_ps(
            (__m256)(near & (RG_EIGHT_NUMBERS < (int32_t)(top - from))));
        store_eight(kept, compress_eight(children, selected));
        store_eight(kept + STACK_WORDS, compress_eight(distances, selected));
        kept += count_bits(selected);
        from += 8;
#else
        float distance;
        memcpy(&distance, from + STACK_WORDS, sizeof distance);
        memcpy(kept + STACK_WORDS, &distance, sizeof distance);
        *kept = *from++;
        kept += distance <= best;
#endif
    } while (from < top);
    c->top = kept;
}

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

/* Pushes the selected children so that the nearest is popped first. Distances are not negative, so
 * their bits order as they do; the lowest three make room for the slot. */
RG_KERNEL void push_by_distance(cursor *c, const float distances[RG_WIDTH], unsigned selected) {
    const int32_t *children = (const int32_t *)((const rg_node *)c->at)->child;
    int32_t *top = c->top;
#if RG_VECTOR_BYTES >= 32
    eight_ints left_out = ((1 << RG_EIGHT_NUMBERS) & (int32_t)selected) == 0;
    eight_ints keys = (load_eight(distances) & ~7) | RG_EIGHT_NUMBERS | left_out;
    keys = order_pairs(keys, 1, 1); /* a bitonic network */
    keys = order_pairs(order_pairs(keys, 3, 2), 1, 1);
    keys = order_pairs(order_pairs(order_pairs(keys, 7, 4), 2, 2), 1, 1);
    store_eight(top, permute_eight(load_eight(children), keys));
    store_eight(top + STACK_WORDS, keys & ~7);
#else
    int32_t keys[RG_WIDTH];
    memcpy(keys, distances, sizeof keys);
    for (int slot = 0; slot < RG_WIDTH; slot++)
        keys[slot] = (keys[slot] & ~7) | slot | ((int32_t)(selected >> slot & 1) - 1);
    for (int slot = 0; slot < RG_WIDTH; slot++) {
        int place = 0;
        for (int other = 0; other < RG_WIDTH; other++)
            place += keys[other] > keys[slot];
        top[place] = children[slot];
        top[place + STACK_WORDS] = keys[slot] & ~7;
    }
#endif
    c->top = top + count_bits(selected);
}

#endif
