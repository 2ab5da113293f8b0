#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(shade) X(brdf) X(integrate_light) X(place_lights) X(environment_lights) X(sample_lights) \
    X(tangent_frames) X(choose_channels)
/* clang-format on */

RG_AREA(shade, OPERATIONS);
