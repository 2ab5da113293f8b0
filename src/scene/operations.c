#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(intersect) X(shadow_test) X(spawn) X(global_geometry)
/* clang-format on */

RG_AREA(scene, OPERATIONS);
