/* Checks that the camera operations share. */
#ifndef RG_CAMERA_CHECKS_H
#define RG_CAMERA_CHECKS_H

#include "base/operation.h"
#include "camera/camera.h"

/* Whether the call computes this output, or its derivative. */
static inline bool rg_is_asked_for(const rg_call *call, int output) {
    return call->arrays[output].dtype || call->derivatives[output].dtype;
}

rg_status rg_check_image_size(const double *options);
rg_status rg_check_depth_range(const double *options);

/* ---- Values, as in backend/check.h. An array that is left out passes. ---- */

/* Each row of an [..., 4, 4] array must be finite, affine and invertible. */
rg_status rg_check_poses(const rg_array *poses, const char *name, rg_arena *arena);

rg_status rg_check_rotations(const rg_array *rotations, rg_arena *arena);
rg_status rg_check_intrinsics(const rg_array *intrinsics, rg_arena *arena);
rg_status rg_check_square_pixels(const rg_array *intrinsics, rg_arena *arena);
rg_status rg_check_field_of_view(const rg_array *fov_y, rg_arena *arena);
rg_status rg_check_finite(const rg_array *array, const char *name, rg_arena *arena);

/* `pattern` has a character for each entry of a row: 0, 1 or - (for -1) fixes it, + asks for a
 * positive number, and ? takes any. */
rg_status rg_check_pattern(const rg_array *array, const char *pattern, const char *name,
                           const char *problem, rg_arena *arena);

/* The check of camera_look_at. */
rg_status rg_check_lines_of_sight(const rg_call *call, const rg_plan *plan, rg_arena *arena);

#endif
