#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(sdf_intersect) X(sdf_visible)
/* clang-format on */

RG_AREA(sdf, OPERATIONS);
