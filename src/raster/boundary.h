/* Boundaries between neighboring pixels. Pair 2 n joins pixel n to the next on its right, and pair
 * 2 n + 1 to the one below. */
#ifndef RG_RASTER_BOUNDARY_H
#define RG_RASTER_BOUNDARY_H

#include "raster/canvas.h"

/* The arrays of the operation antialias, and the ports of all its stages. */
enum {
    PAIR_FACE,
    PAIR_DEPTH,
    PAIR_COLOR,
    PAIR_CLIP,
    PAIR_FACES,
    PAIR_NEIGHBORS,
    PAIR_RESULT,
    PAIR_BOUNDARY, /* -1, or 4 face + the corner opposite the edge, or else: */
    PAIR_SHIFT     /* from halfway between the two pixels toward the second */
};

enum { SURFACES_INTERSECT = 3 };

enum { PAIR_BLENDS = CANVAS_PLACE_OPTIONS };

#endif
