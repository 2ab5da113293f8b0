#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(surfel_intersect) X(surfel_shadow_test) X(surfel_visible) X(surfel_render) \
    X(surfel_render_harmonics)
/* clang-format on */

RG_AREA(surfels, OPERATIONS);
