#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(camera_look_at) X(camera_project) X(camera_to_clip) X(camera_rays) X(camera_unproject) \
    X(camera_import) X(camera_export)
/* clang-format on */

RG_AREA(camera, OPERATIONS);
