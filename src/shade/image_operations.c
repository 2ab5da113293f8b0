#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(convert_srgb) X(grade_color) X(composite_over) X(downsample) X(gaussian_blur) \
    X(warp_coordinates)
/* clang-format on */

RG_AREA(image, OPERATIONS);
