#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(compose_transforms) X(scale_and_shift) X(convert_rotation) X(forward_kinematics) \
    X(place_vectors) X(blend_shapes) X(skin) X(evaluate_barycentric) X(keyframes) \
    X(make_transform)
/* clang-format on */

RG_AREA(animate, OPERATIONS);
