/* Where the game's points go: each chain fills a slice of the results. */
#ifndef RG_FLAME_CLOUD_H
#define RG_FLAME_CLOUD_H

#include "flame/game.h"

typedef struct cloud {
    game g;
    const int32_t *offsets;
    scalar *positions, *colors, *shades;
    int32_t *iterators;
    int32_t chains, count, patience, most_steps;
} cloud;

RG_KERNEL int32_t slice_start(const cloud *c, int64_t number) {
    if (c->offsets)
        return c->offsets[number];
    return (int32_t)(number * (c->count / c->chains) + RG_MIN(number, c->count % c->chains));
}

/* `plotted_at` is the clock at the chain's latest point, and at first 0. */
RG_KERNEL mask is_done(const cloud *c, ints next, ints end, ints clock, ints plotted_at) {
    return (next >= end) | (clock - plotted_at >= splat_int(c->patience)) |
           (clock >= splat_int(c->most_steps));
}

/* Clears what the chain has left of its slice. */
RG_INLINE void close_slice(const cloud *c, int64_t number, int64_t next, int32_t clock) {
    int32_t *tally = c->g.tallies + number * RG_FLAME_TALLIES;
    tally[RG_FLAME_PLOTTED] = (int32_t)next - slice_start(c, number);
    tally[RG_FLAME_STEPS] = RG_MAX(clock, 0);
    for (int64_t end = slice_start(c, number + 1); next < end; next++) {
        for (int k = 0; k < 3 && c->positions; k++)
            c->positions[next * 3 + k] = 0;
        for (int k = 0; k < 4 && c->colors; k++)
            c->colors[next * 4 + k] = 0;
        if (c->shades)
            c->shades[next] = 0;
        if (c->iterators)
            c->iterators[next] = -1;
    }
}

#endif
