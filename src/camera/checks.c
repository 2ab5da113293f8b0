#include "camera/checks.h"

#include "animate/matrix.h"

rg_status rg_check_poses(const rg_array *poses, const char *name) {
    for (int64_t first = 0, count = rg_element_count(poses); first < count; first += 16) {
        void *data = (char *)poses->data + (size_t)first * rg_dtype_size(poses->dtype);
        double matrix[16];
        RG_TRY(rg_read_transform(&(rg_array){data, poses->dtype, 2, {4, 4}}, name, poses->dtype,
                                 false, matrix));
    }
    return RG_OK;
}

rg_status rg_check_finite(const rg_array *array, const char *name) {
    for (int64_t i = 0, count = array->dtype ? rg_element_count(array) : 0; i < count; i++)
        if (!isfinite(rg_read_real(array->data, array->dtype, i)))
            return RG_FAIL(RG_INVALID_ARGUMENT, "%s must be finite", name);
    return RG_OK;
}

rg_status rg_check_intrinsics(const rg_array *intrinsics) {
    for (int64_t i = 0, count = rg_element_count(intrinsics); i < count; i++)
        if (i % 4 < 2 && rg_read_real(intrinsics->data, intrinsics->dtype, i) == 0)
            return RG_FAIL(RG_INVALID_ARGUMENT, "intrinsics has a focal length of 0");
    return rg_check_finite(intrinsics, "intrinsics");
}

rg_status rg_check_image_size(const double *options) {
    if (options[VIEW_HEIGHT] == 0 || options[VIEW_WIDTH] == 0)
        return RG_FAIL(RG_INVALID_ARGUMENT, "height and width must be given, and not 0");
    return RG_OK;
}

rg_status rg_check_depth_range(const double *options) {
    if (has_depth_range(options))
        return RG_OK;
    return RG_FAIL(RG_INVALID_ARGUMENT, "%s, but near is %g and far is %g",
                   options[VIEW_ORTHOGRAPHIC] != 0
                       ? "an orthographic camera needs near < far < infinity"
                       : "a perspective camera needs 0 < near < far",
                   options[VIEW_NEAR], options[VIEW_FAR]);
}
