#ifndef RG_RASTER_TEXTURE_H
#define RG_RASTER_TEXTURE_H

#include "base/job.h"

/* The arrays of texture and sample_grid, and the ports of their kernels. */
enum { TAP_PLACES, TAP_TEXELS, TAP_ACTIVE, TAP_STEPS, TAP_LOD, TAP_BORDER, TAP_VALUES };
enum { PYRAMID_IMAGES, PYRAMID_TEXELS };

enum {
    TEXTURE_HEIGHT,
    TEXTURE_WIDTH,
    TEXTURE_LEVELS,
    TEXTURE_FILTER,
    TEXTURE_MIP_FILTER,
    TEXTURE_WRAP_U,
    TEXTURE_WRAP_V,
    TEXTURE_BIAS
};
enum { VOXELS_LOW = 0, VOXELS_HIGH = 3, VOXELS_CLAMP = 6 };
enum { WRAP_REPEAT, WRAP_CLAMP, WRAP_MIRROR, WRAP_BORDER };

/* Dimensions, besides the sides H and W and the channels C. */
#define TEXTURE_LEVEL_COUNT 'L'
#define TEXTURE_IMAGE_TEXELS 'I' /* in all levels of one image, or of one face of a cube */
#define TEXTURE_ITEM_ROWS 'P'    /* how many of N each texture of a batch serves */
#define TAP_COUNT 'T'

RG_KERNEL int64_t side_at_level(int64_t side, int level) { return RG_MAX(side >> level, 1); }

RG_KERNEL int64_t texels_at_level(const rg_dims *dims, int level) {
    return side_at_level(rg_dim(dims, 'H'), level) * side_at_level(rg_dim(dims, 'W'), level);
}

#endif
