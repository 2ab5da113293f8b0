#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(camera_look_at) X(camera_rays)
/* clang-format on */

RG_AREA(camera, OPERATIONS);
