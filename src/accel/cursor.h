/* A traversal's place in a tree, and its stack of children still to visit. Distances on the stack
 * are float32 in builds of either precision. */
#ifndef RG_ACCEL_CURSOR_H
#define RG_ACCEL_CURSOR_H

#include "accel/slot_order.h"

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

/* Pushes the selected children so that the nearest is popped first. */
RG_KERNEL void push_by_distance(cursor *c, const float distances[RG_WIDTH], unsigned selected) {
    const int32_t *children = (const int32_t *)((const rg_node *)c->at)->child;
    int32_t *top = c->top, keys[RG_WIDTH];
    sort_slots(keys, distances, selected);
#if RG_VECTOR_BYTES >= 32
    store_eight(top, permute_eight(load_eight(children), load_eight(keys)));
    store_eight(top + STACK_WORDS, load_eight(keys) & ~7);
#else
    for (int place = 0; place < RG_WIDTH; place++) {
        top[place] = children[keys[place] & 7];
        top[place + STACK_WORDS] = keys[place] & ~7;
    }
#endif
    c->top = top + count_bits(selected);
}

#endif
