/* Cameras. Camera space has x right, y down and z forward; a pose maps it to the world, and depth
 * is its z. Pixel coordinates are (column, row) from the top-left corner, with centers at halves.
 * Every real array here has a derivative. */
#ifndef RAYGRAD_CAMERA_H
#define RAYGRAD_CAMERA_H

#include "raygrad/base.h"

/* An `up` along the line of sight, or an eye at its target, is RG_INVALID_ARGUMENT. */
typedef struct rg_look_at {
    rg_array eye, target, up; /* [N, 3] */
    rg_array pose;            /* out [N, 4, 4] */
} rg_look_at;

/* The pose of a camera that is aimed at a point. */
RG_API rg_status rg_camera_look_at(const rg_look_at *arrays, rg_context *context);
RG_API rg_status rg_camera_look_at_vjp(const rg_look_at *arrays, const rg_look_at *gradients,
                                       rg_context *context);
RG_API rg_status rg_camera_look_at_jvp(const rg_look_at *arrays, const rg_look_at *tangents,
                                       rg_context *context);

/* B cameras. An array with one camera, or without its first dimension, serves all of them.
 * Values that are not finite, a singular pose or a zero focal length are RG_INVALID_ARGUMENT.
 *
 * If no array has the dimension B, the rows of a query have any shape. Otherwise they are [B,
 * P...], and so are the results; rows of shape [P] or [1, P...] go through every camera. */
typedef struct rg_cameras {
    rg_array pose;       /* [B, 4, 4], affine */
    rg_array intrinsics; /* [B, 4]: fx, fy, cx, cy, in pixels */
    rg_array distortion; /* [B, 5], optional, perspective only: OpenCV's k1, k2, p1, p2, k3 */
    rg_array offsets;    /* [B + 1] int32, optional: rows are packed, and camera b's start here */
} rg_cameras;

/* What the cameras of a batch share. The size is needed only for whole images, clip coordinates and
 * conversions, and the depth range only for clip and normalized device coordinates. */
typedef struct rg_frustum {
    double height, width; /* up to 32768 each */
    double orthographic;  /* 0: u = fx x / z + cx. 1: u = fx x + cx */
    /* Perspective: 0 < z_near < z_far <= INFINITY. Orthographic: z_near < z_far < INFINITY. */
    double z_near, z_far;
} rg_frustum;

/* A point is valid if its results are finite, even behind the camera or outside the image. With
 * in_front_only its depth must also exceed eps. Others give zeros, derivatives included. */
typedef struct rg_projection {
    rg_cameras cameras;
    rg_array points;    /* [N, 3] */
    rg_array pixels;    /* out [N, 2] */
    rg_array depth;     /* out [N] */
    rg_array ndc_depth; /* out [N]: -1 at z_near and 1 at z_far */
    rg_array valid;     /* out [N] bool */
    rg_frustum frustum;
    double in_front_only, eps;
} rg_projection;

/* From points in the world to pixels and depths. */
RG_API rg_status rg_camera_project(const rg_projection *arrays, rg_context *context);
RG_API rg_status rg_camera_project_vjp(const rg_projection *arrays, const rg_projection *gradients,
                                       rg_context *context);
RG_API rg_status rg_camera_project_jvp(const rg_projection *arrays, const rg_projection *tangents,
                                       rg_context *context);

/* Divided by their w, clip coordinates run from -1 at the left, top and z_near to 1 at the right,
 * bottom and z_far. A non-finite point gives zeros. Distortion is RG_INVALID_ARGUMENT. */
typedef struct rg_clip_points {
    rg_cameras cameras;
    rg_array points; /* [N, 3] */
    rg_array clip;   /* out [N, 4] */
    rg_frustum frustum;
} rg_clip_points;

/* From points in the world to clip coordinates, for rg_rasterize. */
RG_API rg_status rg_camera_to_clip(const rg_clip_points *arrays, rg_context *context);
RG_API rg_status rg_camera_to_clip_vjp(const rg_clip_points *arrays,
                                       const rg_clip_points *gradients, rg_context *context);
RG_API rg_status rg_camera_to_clip_jvp(const rg_clip_points *arrays, const rg_clip_points *tangents,
                                       rg_context *context);

/* Without `pixels` there is a ray through each pixel center: N is [height, width], after B if the
 * cameras have it. A pixel that is not finite, or that the distortion never reaches, gives zeros.
 */
typedef struct rg_pixel_rays {
    rg_cameras cameras;
    rg_array pixels;              /* [N, 2], optional */
    rg_array origins, directions; /* out [N, 3]; origins have depth 0, directions unit length */
    rg_frustum frustum;
} rg_pixel_rays;

/* The rays through pixels. */
RG_API rg_status rg_camera_rays(const rg_pixel_rays *arrays, rg_context *context);
RG_API rg_status rg_camera_rays_vjp(const rg_pixel_rays *arrays, const rg_pixel_rays *gradients,
                                    rg_context *context);
RG_API rg_status rg_camera_rays_jvp(const rg_pixel_rays *arrays, const rg_pixel_rays *tangents,
                                    rg_context *context);

/* Camera-space z; ndc_depth; or the distance along the pixel's ray. */
enum { RG_DEPTH_VIEW, RG_DEPTH_NDC, RG_DEPTH_RANGE };

/* Without `pixels`, `depth` holds images: N ends with [height, width]. A row that is inactive, has
 * no ray or gives no finite point is not valid, and gives zeros, derivatives included. */
typedef struct rg_unprojection {
    rg_cameras cameras;
    rg_array pixels; /* [N, 2], optional */
    rg_array depth;  /* [N] */
    rg_array active; /* [N] bool, optional */
    rg_array xyz;    /* out [N, 3], in the world */
    rg_array valid;  /* out [N] bool */
    rg_frustum frustum;
    double kind; /* RG_DEPTH_... */
} rg_unprojection;

/* From pixels and depths to points in the world. */
RG_API rg_status rg_camera_unproject(const rg_unprojection *arrays, rg_context *context);
RG_API rg_status rg_camera_unproject_vjp(const rg_unprojection *arrays,
                                         const rg_unprojection *gradients, rg_context *context);
RG_API rg_status rg_camera_unproject_jvp(const rg_unprojection *arrays,
                                         const rg_unprojection *tangents, rg_context *context);

/* Cameras as other programs describe them. */
typedef struct rg_foreign_cameras {
    rg_array rotation, translation; /* [N, 3, 3], [N, 3]: world to camera */
    rg_array camera_to_world;       /* [N, 4, 4], OpenGL and Blender: looks down -z, with y up */
    rg_array matrix;                /* [N, 3, 3], OpenCV's K, without skew */
    rg_array projection;            /* [N, 4, 4], OpenGL's, for column vectors */
    /* [N], [N, 2], Blender's; if orthographic, `lens` is its ortho_scale. Needs fx = fy. */
    rg_array lens, shift;
    rg_array focal_length, principal_point; /* [N, 2], in PyTorch3D's device coordinates */
} rg_foreign_cameras;

enum { RG_FIT_AUTO, RG_FIT_HORIZONTAL, RG_FIT_VERTICAL };

typedef struct rg_conventions {
    double colmap; /* 0: `matrix` has pixel centers at whole numbers, as in OpenCV. 1: at halves */
    double pytorch3d; /* 0: R x + t is in our camera space. 1: x R + t has x left and y up */
    double sensor;    /* Blender's sensor width, or its height for RG_FIT_VERTICAL; positive */
    double sensor_fit;
} rg_conventions;

/* clang-format off */
#define RG_USUAL_CONVENTIONS {0, 0, 36, RG_FIT_AUTO}
/* clang-format on */

/* Give one form of the pose, one of the intrinsics, or both. shift and principal_point default to
 * zero. The depth range of a projection is not read. */
typedef struct rg_imported_cameras {
    rg_foreign_cameras foreign;
    rg_array fov_y;            /* [N]: the full vertical angle, another form of the intrinsics */
    rg_array pose, intrinsics; /* out [N, 4, 4], [N, 4] */
    rg_frustum frustum;
    rg_conventions conventions;
} rg_imported_cameras;

/* Reads cameras that are given in another program's conventions. */
RG_API rg_status rg_camera_import(const rg_imported_cameras *arrays, rg_context *context);
RG_API rg_status rg_camera_import_vjp(const rg_imported_cameras *arrays,
                                      const rg_imported_cameras *gradients, rg_context *context);
RG_API rg_status rg_camera_import_jvp(const rg_imported_cameras *arrays,
                                      const rg_imported_cameras *tangents, rg_context *context);

typedef struct rg_exported_cameras {
    rg_array pose, intrinsics;  /* [N, 4, 4], [N, 4] */
    rg_foreign_cameras foreign; /* out: any of them */
    rg_frustum frustum;
    rg_conventions conventions;
} rg_exported_cameras;

/* Writes cameras in another program's conventions: the reverse of rg_camera_import. */
RG_API rg_status rg_camera_export(const rg_exported_cameras *arrays, rg_context *context);
RG_API rg_status rg_camera_export_vjp(const rg_exported_cameras *arrays,
                                      const rg_exported_cameras *gradients, rg_context *context);
RG_API rg_status rg_camera_export_jvp(const rg_exported_cameras *arrays,
                                      const rg_exported_cameras *tangents, rg_context *context);

#endif
