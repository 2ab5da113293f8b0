/* What the two soft silhouettes share with their kernels. */
#ifndef RG_RASTER_SILHOUETTE_H
#define RG_RASTER_SILHOUETTE_H

#include "raster/drawing.h"

enum { SOFT_RADIUS = DRAW_COLUMNS + 1, SOFT_SIGMA };
enum { SOFT_ALPHA = DRAW_OFFSETS + 1 };

/* An outline's tape: a pixel outside, by its offset, and the face nearest to that. A covered pixel
 * that is far from all has the offset 0, and a face of -1. */
enum { OUTLINE_FACE = SOFT_ALPHA + 1, OUTLINE_WITNESS };
enum {
    OFFSET_BITS = 12,
    NO_OFFSET = 1 << (OFFSET_BITS - 1),
    OWN_PIXEL = (NO_OFFSET << OFFSET_BITS) + NO_OFFSET
};

/* A product's sums for each pixel, in units of 2^-40; in a JVP, of 2^-48 of its largest term. */
enum { PRODUCT_SUMS = SOFT_ALPHA + 1, PRODUCT_EXPONENTS };
enum { PRODUCT_BITS = 40, OPAQUE = 40, JVP_BITS = 48, EXPONENT_BIAS = 1100 };

/* Dimensions: how many rows of the kernel share a face, and in a JVP whether exponents are known.
 */
#define PRODUCT_SHARES 'S'
#define PRODUCT_ADDS 'A'

#endif
