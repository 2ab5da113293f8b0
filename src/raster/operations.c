#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(rasterize) X(rasterize_points) X(interpolate) X(antialias) \
    X(outline_silhouette) X(product_silhouette) \
    X(texture_pyramid) X(texture) X(sample_grid) X(render_volume) X(blend_points)
/* clang-format on */

RG_AREA(raster, OPERATIONS);
