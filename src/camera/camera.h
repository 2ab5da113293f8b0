/* The arrays of the camera operations, which are also their kernels' ports. */
#ifndef RG_CAMERA_CAMERA_H
#define RG_CAMERA_CAMERA_H

enum { LOOK_EYE, LOOK_TARGET, LOOK_UP, LOOK_POSE };
enum { RAYS_POSE, RAYS_INTRINSICS, RAYS_PIXELS, RAYS_ORIGINS, RAYS_DIRECTIONS };
enum { RAYS_HEIGHT, RAYS_WIDTH };

#endif
