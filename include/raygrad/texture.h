/* Textures, cube maps and grids, of any number of channels. N is any dimensions.
 *
 * A side is at most 2^22 texels, and one call reads at most 2^31. A place that is not finite gives
 * NaN for its row only, and no gradient. Rows that are not active give 0. */
#ifndef RAYGRAD_TEXTURE_H
#define RAYGRAD_TEXTURE_H

#include "raygrad/base.h"

/* Level 0 is a copy. Each further one has sides of max(1, n / 2) and averages by area, so that all
 * have the same mean. There are floor(log2(max(H, W))) + 1, and T counts the texels of all. */
typedef struct rg_pyramid {
    rg_array image;  /* [N, H, W, C]; a cube map's N ends with 6 */
    rg_array texels; /* out [N, T, C]: the levels one after another, each by rows */
    double levels;   /* 0 means all */
} rg_pyramid;

RG_API rg_status rg_texture_pyramid(const rg_pyramid *arrays, rg_context *context);
RG_API rg_status rg_texture_pyramid_vjp(const rg_pyramid *arrays, const rg_pyramid *gradients,
                                        rg_context *context);
RG_API rg_status rg_texture_pyramid_jvp(const rg_pyramid *arrays, const rg_pyramid *tangents,
                                        rg_context *context);

typedef enum rg_filter { RG_FILTER_NEAREST, RG_FILTER_LINEAR } rg_filter;
typedef enum rg_wrap { RG_WRAP_REPEAT, RG_WRAP_CLAMP, RG_WRAP_MIRROR, RG_WRAP_BORDER } rg_wrap;

/* uv (0, 0) is the first texel's top left corner, and v grows with the row. The level is lod, or
 * log2 of the longer of the two derivatives in texels, plus bias; with neither it is 0.
 *
 * With D = 3, uv is a direction into a cube map, whose faces are +x, -x, +y, -y, +z and -z as in
 * OpenGL. Taps cross its seams, wraps play no part, and a zero direction gives 0. */
typedef struct rg_texture_lookup {
    rg_array uv; /* [N, D] */
    /* [H, W, C], or with levels a pyramid's [T, C]. A cube map has a 6 before that, and a batch
     * begins with the first dimension of N. */
    rg_array texels;
    rg_array active;              /* [N], optional */
    rg_array derivatives;         /* [N, 2, D], optional: of uv, for a step right, and down */
    rg_array lod;                 /* [N], optional, instead of derivatives */
    rg_array border;              /* [C], optional: zeros */
    rg_array values;              /* out [N, C] */
    double height, width, levels; /* of a pyramid; 0 for a plain image */
    double filter, mip_filter;    /* each an rg_filter: within a level, and between two */
    double wrap_u, wrap_v;        /* each an rg_wrap */
    double bias;                  /* from -24 to 24 */
} rg_texture_lookup;

RG_API rg_status rg_texture(const rg_texture_lookup *arrays, rg_context *context);
RG_API rg_status rg_texture_vjp(const rg_texture_lookup *arrays, const rg_texture_lookup *gradients,
                                rg_context *context);
RG_API rg_status rg_texture_jvp(const rg_texture_lookup *arrays, const rg_texture_lookup *tangents,
                                rg_context *context);

/* Trilinear interpolation in a grid whose first sample stands at low, and its last at high. */
typedef struct rg_grid_lookup {
    rg_array points; /* [N, 3] */
    rg_array grid;   /* [X, Y, Z, C], with at least two samples along each axis */
    rg_array active; /* [N], optional */
    rg_array values; /* out [N, C] */
    double low[3], high[3];
    double clamp; /* outside, 0 gives zeros, and 1 the value at the nearest point */
} rg_grid_lookup;

RG_API rg_status rg_sample_grid(const rg_grid_lookup *arrays, rg_context *context);
RG_API rg_status rg_sample_grid_vjp(const rg_grid_lookup *arrays, const rg_grid_lookup *gradients,
                                    rg_context *context);
RG_API rg_status rg_sample_grid_jvp(const rg_grid_lookup *arrays, const rg_grid_lookup *tangents,
                                    rg_context *context);

#endif
