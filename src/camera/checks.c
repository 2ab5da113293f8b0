#include "camera/checks.h"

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
