/* Colors and images. Working colors are linear, premultiplied and unclamped. Of two or four
 * channels, the last is alpha. */
#ifndef RAYGRAD_IMAGE_H
#define RAYGRAD_IMAGE_H

#include "raygrad/base.h"

/* sRGB's curve. Negative values take its linear part, and those above 1 its power. */
typedef struct rg_srgb_conversion {
    rg_array values; /* [N], of any shape */
    rg_array result; /* out [N] */
    double encode;   /* 0: from sRGB to linear. 1: back */
    double alpha;    /* 1: the last dimension is 2 or 4, and its last entry is copied */
} rg_srgb_conversion;

RG_API rg_status rg_convert_srgb(const rg_srgb_conversion *arrays, rg_context *context);
RG_API rg_status rg_convert_srgb_vjp(const rg_srgb_conversion *arrays,
                                     const rg_srgb_conversion *gradients, rg_context *context);
RG_API rg_status rg_convert_srgb_jvp(const rg_srgb_conversion *arrays,
                                     const rg_srgb_conversion *tangents, rg_context *context);

typedef enum rg_color_finish {
    RG_NO_FINISH = 0,
    RG_REINHARD, /* x / (1 + |x|) of the color before it was premultiplied */
    RG_PREMULTIPLY,
    RG_UNPREMULTIPLY /* 0 where alpha is 0 */
} rg_color_finish;

/* color = finish(matrix * color * 2^stops + brightness * alpha). Alpha is copied. */
typedef struct rg_color_grading {
    rg_array image;             /* [N, C], with C from 1 to 4 */
    rg_array matrix;            /* optional [N, 3, 3], for C of 3 or 4 */
    rg_array stops, brightness; /* optional [N] */
    rg_array result;            /* out [N, C] */
    double finish;              /* an rg_color_finish */
} rg_color_grading;

RG_API rg_status rg_grade_color(const rg_color_grading *arrays, rg_context *context);
RG_API rg_status rg_grade_color_vjp(const rg_color_grading *arrays,
                                    const rg_color_grading *gradients, rg_context *context);
RG_API rg_status rg_grade_color_jvp(const rg_color_grading *arrays,
                                    const rg_color_grading *tangents, rg_context *context);

/* result = k * top + (1 - k * top's alpha) * background, where k = mask * opacity. */
typedef struct rg_layering {
    rg_array top;           /* [N, C]; with `background`, C is 2 or 4, and otherwise from 1 to 4 */
    rg_array background;    /* optional [N, D]: D is C, or C - 1 for an opaque one */
    rg_array mask, opacity; /* optional [N] */
    rg_array result;        /* out [N, D], or [N, C] without `background` */
} rg_layering;

RG_API rg_status rg_composite_over(const rg_layering *arrays, rg_context *context);
RG_API rg_status rg_composite_over_vjp(const rg_layering *arrays, const rg_layering *gradients,
                                       rg_context *context);
RG_API rg_status rg_composite_over_jvp(const rg_layering *arrays, const rg_layering *tangents,
                                       rg_context *context);

/* The means of squares of pixels. */
typedef struct rg_downsampling {
    rg_array image;  /* [N, H, W, C] */
    rg_array result; /* out [N, H / factor, W / factor, C] */
    double factor;   /* a whole number that divides H and W */
} rg_downsampling;

RG_API rg_status rg_downsample(const rg_downsampling *arrays, rg_context *context);
RG_API rg_status rg_downsample_vjp(const rg_downsampling *arrays, const rg_downsampling *gradients,
                                   rg_context *context);
RG_API rg_status rg_downsample_jvp(const rg_downsampling *arrays, const rg_downsampling *tangents,
                                   rg_context *context);

/* A Gaussian along each axis, cut off past `radius` and then normalized. */
typedef struct rg_blurring {
    rg_array image;  /* [N, H, W, C] */
    rg_array sigma;  /* one number, in pixels; 0 copies the image */
    rg_array result; /* out [N, H, W, C] */
    double radius;
    double clamp; /* outside the image, 0: zeros. 1: the nearest pixel */
} rg_blurring;

RG_API rg_status rg_gaussian_blur(const rg_blurring *arrays, rg_context *context);
RG_API rg_status rg_gaussian_blur_vjp(const rg_blurring *arrays, const rg_blurring *gradients,
                                      rg_context *context);
RG_API rg_status rg_gaussian_blur_jvp(const rg_blurring *arrays, const rg_blurring *tangents,
                                      rg_context *context);

/* Where each pixel of a warped image lies in the source, as rg_texture takes it. */
typedef struct rg_warping {
    /* [B, 2, 3], or [B, 3, 3] with last rows of (0, 0, 1); B may be left out. They take a source's
     * (column, row, 1), with pixel centers at halves, to the result's, and must be invertible. */
    rg_array matrix;
    rg_array uv;   /* out [max(B, images), height, width, 2] */
    double images; /* that one matrix serves; 1 if there are several */
    double height, width, source_height, source_width;
} rg_warping;

RG_API rg_status rg_warp_coordinates(const rg_warping *arrays, rg_context *context);
RG_API rg_status rg_warp_coordinates_vjp(const rg_warping *arrays, const rg_warping *gradients,
                                         rg_context *context);
RG_API rg_status rg_warp_coordinates_jvp(const rg_warping *arrays, const rg_warping *tangents,
                                         rg_context *context);

#endif
