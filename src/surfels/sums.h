/* Sums the terms that hits add to their surfels' gradients.
 *
 * A device cannot list a batch's hits, whose number no shape bounds, so it cannot add them in a
 * fixed order or use the scatter-add. These are binned sums instead (binned_sum.h), which do not
 * depend on the order. A surfel's lie side by side, so a hit costs one trip to memory. */
#ifndef RG_SURFELS_SUMS_H
#define RG_SURFELS_SUMS_H

#include "surfels/ports.h"

/* After this many rays, the sums are added to the gradients and start again, lest they round. */
enum { RG_ROUND_RAYS = 8 * RG_CHUNK_ROWS };

#define RG_SUM_WORDS(is_double) (2 + (is_double))

/* The first `width` columns of a port's gradient, which stand from `offset` on in a row of sums. */
typedef struct rg_summand {
    int32_t width, offset;
} rg_summand;

typedef struct rg_surfel_sums {
    rg_summand summands[FEATURES + 1]; /* by port; the width is 0 if it is not wanted */
    int32_t plain;                     /* the columns before any harmonics */
    int32_t width;                     /* all columns; the host pads both parts */
    double *words;                     /* [M, words of a sum, width] */
} rg_surfel_sums;

#endif
