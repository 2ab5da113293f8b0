/* Pinhole cameras. Camera space has x right, y down and z forward; a pose maps it to the world.
 * Pixel coordinates are (column, row) from the top-left corner, with centers at halves. */
#ifndef RAYGRAD_CAMERA_H
#define RAYGRAD_CAMERA_H

#include "raygrad/base.h"

/* An `up` along the line of sight, or an eye at its target, is RG_INVALID_ARGUMENT. */
typedef struct rg_look_at {
    rg_array eye, target, up; /* [N, 3] */
    rg_array pose;            /* out [N, 4, 4] */
} rg_look_at;

RG_API rg_status rg_camera_look_at(const rg_look_at *arrays, rg_context *context);
RG_API rg_status rg_camera_look_at_vjp(const rg_look_at *arrays, const rg_look_at *gradients,
                                       rg_context *context);
RG_API rg_status rg_camera_look_at_jvp(const rg_look_at *arrays, const rg_look_at *tangents,
                                       rg_context *context);

/* Without `pixels` there is one camera, and a ray through each pixel center: N is
 * [height, width]. A row with a non-finite input or a zero focal length gives a zero ray. */
typedef struct rg_pixel_rays {
    rg_array pose;                /* [N, 4, 4] */
    rg_array intrinsics;          /* [N, 4]: fx, fy, cx, cy */
    rg_array pixels;              /* [N, 2], optional */
    rg_array origins, directions; /* out [N, 3]; directions have unit length */
    double height, width;         /* up to 32768 each */
} rg_pixel_rays;

RG_API rg_status rg_camera_rays(const rg_pixel_rays *arrays, rg_context *context);
RG_API rg_status rg_camera_rays_vjp(const rg_pixel_rays *arrays, const rg_pixel_rays *gradients,
                                    rg_context *context);
RG_API rg_status rg_camera_rays_jvp(const rg_pixel_rays *arrays, const rg_pixel_rays *tangents,
                                    rg_context *context);

#endif
