/* Front-to-back compositing. A sample's weight is its alpha times the product of 1 - alpha over
 * those before it. Opacity is the sum of the weights; color and depth are weighted sums, not
 * divided by it. N is any dimensions, and a call has at most 2^31 samples. */
#ifndef RAYGRAD_COMPOSITING_H
#define RAYGRAD_COMPOSITING_H

#include "raygrad/base.h"

/* Alpha is 1 - exp(-density * step), or 0 where that is negative. With offsets, the samples of N
 * rays are packed in one dimension, instead of [N, S]. */
typedef struct rg_volume_rendering {
    rg_array density, step; /* [N, S], or one number for all */
    rg_array colors;        /* [N, S, C] */
    rg_array t;             /* [N, S], optional depths: the middles of the steps, from 0 */
    rg_array offsets;       /* [N + 1], optional */
    rg_array color;         /* out [N, C] */
    rg_array alpha, depth;  /* out [N] */
} rg_volume_rendering;

/* Composites samples of density and color along rays, front to back. */
RG_API rg_status rg_render_volume(const rg_volume_rendering *arrays, rg_context *context);
RG_API rg_status rg_render_volume_vjp(const rg_volume_rendering *arrays,
                                      const rg_volume_rendering *gradients, rg_context *context);
RG_API rg_status rg_render_volume_jvp(const rg_volume_rendering *arrays,
                                      const rg_volume_rendering *tangents, rg_context *context);

/* Alpha is 1 - dist2 / radius_px^2, or 0 where that is negative. An index of -1 is passed over. */
typedef struct rg_point_blending {
    rg_array index, dist2, depths; /* [N, K], from rg_rasterize_points */
    rg_array radius_px;            /* a scalar, or [V] */
    rg_array features;             /* [V, C] */
    rg_array color;                /* out [N, C] */
    rg_array alpha, depth;         /* out [N] */
    double layered;                /* 0 if there is no dimension K */
} rg_point_blending;

/* Composites rasterized points, front to back. */
RG_API rg_status rg_blend_points(const rg_point_blending *arrays, rg_context *context);
RG_API rg_status rg_blend_points_vjp(const rg_point_blending *arrays,
                                     const rg_point_blending *gradients, rg_context *context);
RG_API rg_status rg_blend_points_jvp(const rg_point_blending *arrays,
                                     const rg_point_blending *tangents, rg_context *context);

#endif
