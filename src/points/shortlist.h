/* The best candidates of a query in each lane, sorted by a pair of keys. Neither key is negative or
 * NaN. */
#ifndef RG_POINTS_SHORTLIST_H
#define RG_POINTS_SHORTLIST_H

#include "math/lane_memory.h"

#if RG_LANES > 1 && !RG_DOUBLE
/* A float above an integer makes a double that orders as the pair does. */
typedef double joined_keys __attribute__((vector_size(RG_REAL_BYTES)));
typedef struct entry {
    joined_keys halves[2];
} entry;

#if !defined(RG_X86)
#define RG_ON_DOUBLES(name) v##name##q_f64
#elif RG_LANES == 16
#define RG_ON_DOUBLES(name) _mm512_##name##_pd
#elif RG_LANES == 8
#define RG_ON_DOUBLES(name) _mm256_##name##_pd
#else
#define RG_ON_DOUBLES(name) _mm_##name##_pd
#endif

RG_KERNEL entry make_entry(real first, ints second) {
    return (entry){{(joined_keys)RG_SHUFFLE(second, to_bits(first), RG_ZIP, 0),
                    (joined_keys)RG_SHUFFLE(second, to_bits(first), RG_ZIP, 1)}};
}

RG_KERNEL real first_key(entry e) {
    return from_bits(RG_SHUFFLE((ints)e.halves[0], (ints)e.halves[1], RG_EVERY_SECOND, 1));
}
RG_KERNEL ints second_key(entry e) {
    return RG_SHUFFLE((ints)e.halves[0], (ints)e.halves[1], RG_EVERY_SECOND, 0);
}

/* Leaves the better entry in `a`. */
RG_KERNEL void order_entries(entry *a, entry *b) {
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        joined_keys x = a->halves[half], y = b->halves[half];
        a->halves[half] = RG_ON_DOUBLES(min)(x, y);
        b->halves[half] = RG_ON_DOUBLES(max)(x, y);
    }
}
#else
typedef struct entry {
    real first;
    ints second;
} entry;

RG_KERNEL entry make_entry(real first, ints second) { return (entry){first, second}; }
RG_KERNEL real first_key(entry e) { return e.first; }
RG_KERNEL ints second_key(entry e) { return e.second; }

RG_KERNEL void order_entries(entry *a, entry *b) {
    entry x = *a, y = *b;
    mask ordered = precedes(x.first, x.second, y.first, y.second);
    *a = (entry){smaller(x.first, y.first), pick_int(ordered, x.second, y.second)};
    *b = (entry){larger(x.first, y.first), pick_int(ordered, y.second, x.second)};
}
#endif

enum { SHORTLIST_BATCH = 4 };

/* Passes the entries down the list a batch at a time, so that each place is loaded and stored once
 * for all of them. There must be room to fill up the last batch. */
RG_KERNEL void shortlist(entry *list, int length, entry *entries, int count) {
#pragma GCC unroll 4
    for (int i = 0; i < SHORTLIST_BATCH - 1; i++)
        entries[count + i] = make_entry(R(INFINITY), splat_int(INT32_MAX));
    for (int first = 0; first < count; first += SHORTLIST_BATCH) {
        entry moving[SHORTLIST_BATCH];
#pragma GCC unroll 4
        for (int i = 0; i < SHORTLIST_BATCH; i++)
            moving[i] = entries[first + i];
        for (int place = 0; place < length; place++) {
            entry kept = list[place];
#pragma GCC unroll 4
            for (int i = 0; i < SHORTLIST_BATCH; i++)
                order_entries(&kept, &moving[i]);
            list[place] = kept;
        }
    }
}

#endif
