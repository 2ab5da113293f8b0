/* Checks that the camera operations share. */
#ifndef RG_CAMERA_CHECKS_H
#define RG_CAMERA_CHECKS_H

#include "base/operation.h"
#include "camera/camera.h"

/* Whether the call computes this output, or its derivative. */
static inline bool rg_is_asked_for(const rg_call *call, int output) {
    return call->arrays[output].dtype || call->derivatives[output].dtype;
}

/* Each row of an [..., 4, 4] array must be finite, affine and invertible. */
rg_status rg_check_poses(const rg_array *poses, const char *name);

rg_status rg_check_finite(const rg_array *array, const char *name);
rg_status rg_check_intrinsics(const rg_array *intrinsics);
rg_status rg_check_image_size(const double *options);
rg_status rg_check_depth_range(const double *options);

#endif
