/* Rasterizing, and what turns its results into images with gradients.
 *
 * `clip` holds x, y, z and w, as rg_camera_to_clip gives them, or three columns of ndc with w = 1.
 * With a first dimension B, the faces serve B images. Otherwise `offsets` may give each of B images
 * a range of the faces. With neither, results have no B.
 *
 * Row r and column c of an image have their center at ndc ((2c + 1) / width - 1, (2r + 1) / height
 * - 1). A side is at most 2^22 pixels, and a call's results at most 2^31 pixels and layers. */
#ifndef RAYGRAD_RASTER_H
#define RAYGRAD_RASTER_H

#include "raygrad/base.h"

/* A front face is counterclockwise in the displayed image. */
typedef enum rg_cull { RG_CULL_NONE, RG_CULL_BACK, RG_CULL_FRONT } rg_cull;

/* The faces at each pixel's center with -w <= z <= w, in order of depth and then index. A center on
 * a shared edge or vertex belongs to one face, by the top-left rule. A face that is not finite
 * draws nothing. N is [B, rows, columns, layers]; a spare slot has face -1, and an infinite depth
 * and dist2. Derivatives hold each pixel's faces fixed: rg_antialias supplies those of coverage. */
typedef struct rg_rasterization {
    rg_array clip;            /* [V, 4] or [B, V, 4] */
    rg_array faces;           /* [F, 3] */
    rg_array offsets;         /* [B + 1], optional */
    rg_array face;            /* out [N]; derivative passes need it */
    rg_array depth;           /* out [N]: ndc z */
    rg_array dist2;           /* out [N]: squared pixels to the face's edges; negative inside */
    rg_array barycentric;     /* out [N, 3], corrected for perspective */
    rg_array barycentric_dxy; /* out [N, 3, 2]: its change for a step right, and down */
    double height, width;
    double top, left, rows, columns; /* a window, with the whole image's bits; 0 rows means all */
    double layers;                   /* up to 1024; 0 is one, without a dimension for it */
    double blur_px; /* a face also reaches pixels this near, which show its nearest point */
    double cull;    /* an rg_cull */
} rg_rasterization;

RG_API rg_status rg_rasterize(const rg_rasterization *arrays, rg_context *context);
RG_API rg_status rg_rasterize_vjp(const rg_rasterization *arrays, const rg_rasterization *gradients,
                                  rg_context *context);
RG_API rg_status rg_rasterize_jvp(const rg_rasterization *arrays, const rg_rasterization *tangents,
                                  rg_context *context);

/* The same for discs around the rows of `clip`, each at one depth. */
typedef struct rg_point_rasterization {
    rg_array clip;      /* [V, 4] or [B, V, 4] */
    rg_array radius_px; /* a scalar, or [V] */
    rg_array offsets;   /* [B + 1], optional */
    rg_array index;     /* out [N]; derivative passes need it */
    rg_array depth;     /* out [N] */
    rg_array dist2;     /* out [N]: squared pixels to the point */
    double height, width, top, left, rows, columns, layers;
} rg_point_rasterization;

RG_API rg_status rg_rasterize_points(const rg_point_rasterization *arrays, rg_context *context);
RG_API rg_status rg_rasterize_points_vjp(const rg_point_rasterization *arrays,
                                         const rg_point_rasterization *gradients,
                                         rg_context *context);
RG_API rg_status rg_rasterize_points_jvp(const rg_point_rasterization *arrays,
                                         const rg_point_rasterization *tangents,
                                         rg_context *context);

typedef enum rg_attribute_domain { RG_PER_VERTEX, RG_PER_CORNER, RG_PER_FACE } rg_attribute_domain;

/* Blends the attributes of each row's face; 0 where that is -1. N is any dimensions. */
typedef struct rg_interpolation {
    rg_array face;            /* [N] */
    rg_array barycentric;     /* [N, 3] */
    rg_array attributes;      /* [V, C], [F, 3, C] or [F, C], or a batch, as N's first dimension */
    rg_array faces;           /* [F, 3]; needed for attributes per vertex */
    rg_array barycentric_dxy; /* [N, 3, 2], optional: zeros */
    rg_array values;          /* out [N, C] */
    rg_array derivatives;     /* out [N, 2, C]: for a step right, and down */
    double per;               /* an rg_attribute_domain */
} rg_interpolation;

RG_API rg_status rg_interpolate(const rg_interpolation *arrays, rg_context *context);
RG_API rg_status rg_interpolate_vjp(const rg_interpolation *arrays,
                                    const rg_interpolation *gradients, rg_context *context);
RG_API rg_status rg_interpolate_jvp(const rg_interpolation *arrays,
                                    const rg_interpolation *tangents, rg_context *context);

/* Mixes the colors of neighboring pixels by where the nearer surface ends between them: at an open
 * edge, a fold, or an intersection. Differentiable in color and clip. N is [B, rows, columns]. */
typedef struct rg_antialiasing {
    rg_array face, depth; /* [N], from rg_rasterize */
    rg_array color;       /* [N, C] */
    rg_array clip, faces; /* as given to that */
    rg_array neighbors;   /* [F, 3], from rg_mesh_face_neighbors */
    rg_array result;      /* out [N, C] */
    rg_array boundary;    /* out [N, 2], int32: only for derivative passes, which need it */
    double height, width, top, left;
    double blend; /* 0 leaves the colors as they are, and gives only derivatives */
} rg_antialiasing;

RG_API rg_status rg_antialias(const rg_antialiasing *arrays, rg_context *context);
RG_API rg_status rg_antialias_vjp(const rg_antialiasing *arrays, const rg_antialiasing *gradients,
                                  rg_context *context);
RG_API rg_status rg_antialias_jvp(const rg_antialiasing *arrays, const rg_antialiasing *tangents,
                                  rg_context *context);

/* A smooth step, from 0 at radius_px outside the outline of all faces together to 1 as far inside.
 * Arrays, options and N are as for rg_rasterize, without layers. */
typedef struct rg_soft_outline {
    rg_array clip, faces, offsets;
    rg_array alpha;         /* out [N] */
    rg_array face, witness; /* out [N], int32: only for derivative passes, which need them */
    double height, width, top, left, rows, columns;
    double radius_px; /* up to 1024 */
} rg_soft_outline;

RG_API rg_status rg_outline_silhouette(const rg_soft_outline *arrays, rg_context *context);
RG_API rg_status rg_outline_silhouette_vjp(const rg_soft_outline *arrays,
                                           const rg_soft_outline *gradients, rg_context *context);
RG_API rg_status rg_outline_silhouette_jvp(const rg_soft_outline *arrays,
                                           const rg_soft_outline *tangents, rg_context *context);

/* One less the product of 1 - sigmoid(-dist2 / sigma), over all faces within radius_px. */
typedef struct rg_soft_product {
    rg_array clip, faces, offsets;
    rg_array alpha; /* out [N]; derivative passes need it */
    double height, width, top, left, rows, columns, radius_px;
    double sigma; /* in square pixels */
} rg_soft_product;

RG_API rg_status rg_product_silhouette(const rg_soft_product *arrays, rg_context *context);
RG_API rg_status rg_product_silhouette_vjp(const rg_soft_product *arrays,
                                           const rg_soft_product *gradients, rg_context *context);
RG_API rg_status rg_product_silhouette_jvp(const rg_soft_product *arrays,
                                           const rg_soft_product *tangents, rg_context *context);

#endif
