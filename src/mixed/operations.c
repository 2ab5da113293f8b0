#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(mixed_limit) X(mixed_merge) X(mixed_occlude) X(mixed_bounce) X(mixed_face_hits) X(mixed_grid_margin) \
    X(mixed_cloud_margin) X(mixed_join_slots)
/* clang-format on */

RG_AREA(mixed, OPERATIONS);
