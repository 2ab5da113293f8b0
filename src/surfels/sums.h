/* Sums the terms that hits add to their surfels' gradients.
 *
 * A surfel's gradients lie side by side in float64, so a hit costs one trip to memory, where the
 * scatter-add would make several for each array. A surfel belongs to one thread, which adds its
 * terms in the order of the rays, so the bits do not depend on threads or chunks. */
#ifndef RG_SURFELS_SUMS_H
#define RG_SURFELS_SUMS_H

#include "surfels/ports.h"

/* The first `width` columns of one gradient, which stand from `offset` on in the totals. */
typedef struct rg_summand {
    const rg_port_data *target;
    const void *terms; /* a row per hit; with `by_ray` a row per ray, times the hit's weight */
    bool by_ray;
    int32_t width, offset;
} rg_summand;

typedef struct rg_surfel_sums {
    rg_summand summands[FEATURES + 1 - CENTERS];
    int count, owners;
    int32_t width;
    double *totals; /* [M, width] */

    int32_t hits;
    const int32_t *ids, *rays;
    const void *weights;
} rg_surfel_sums;

#endif
