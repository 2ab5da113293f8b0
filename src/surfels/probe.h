/* The rules of every search: which crossings are hits, and where a ray's layers end. */
#ifndef RG_SURFELS_PROBE_H
#define RG_SURFELS_PROBE_H

#include "surfels/disc.h"
#include "surfels/search.h"

/* One ray in all lanes, with float32 values. In the order of (t, id), its hits lie after
 * (tmin, after_id) and before (best, best_id). */
typedef struct probe {
    wide3 origin, direction;
    wide wide_speed;
    real extent, speed; /* the largest magnitudes in its origin and direction */
    real tmin, best;
    int32_t after_id, best_id;
} probe;

RG_KERNEL mask hits_disc(const probe *p, rg_surfel_goal goal, const disc *d, real reach_squared,
                         ints ids, disc_crossing *c) {
    *c = cross_disc(p->origin, p->direction, d);
    real oblique = obliqueness(d, c, p->wide_speed);
#if RG_DOUBLE /* A float64 task that finds its layers again must round as the first search did. */
    float a = (float)c->a, b = (float)c->b;
    c->t = (float)c->t;
    c->radius_squared = a * a + b * b;
    oblique = (float)oblique;
#endif
    mask hits = (c->radius_squared <= reach_squared) & (oblique <= R(MOST_OBLIQUENESS));
    if (goal == RG_ANY_BETWEEN) { /* both ends must be off the plane by more than rounding */
        real extent = p->extent + largest_magnitude(d->center);
        real margin = oblique * (extent / p->speed + R(1)) * R(0x1p-20);
        return hits & (c->t > margin) & (c->t < R(1) - margin);
    }
    mask after = c->t > p->tmin, before = c->t < p->best;
    if (goal == RG_LAYERS)
        after |= (c->t == p->tmin) & (ids > p->after_id);
    if (goal != RG_ANY)
        before |= (c->t == p->best) & (ids < p->best_id);
    return hits & after & before;
}

/* How many of `count` sorted hits to keep, at least one; lowers the transmittance by those.
 * Rounding is monotone, so hits that are found later can only move the cut nearer. */
RG_KERNEL int32_t cut_layers(const float *alpha, int32_t count, float least, float *transmittance) {
    int32_t kept = 0;
    do
        *transmittance *= 1 - alpha[kept++];
    while (kept<count && * transmittance> least);
    return kept;
}

#endif
