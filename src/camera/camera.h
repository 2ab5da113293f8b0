/* The arrays and options of the camera operations. The arrays are also their kernels' ports. */
#ifndef RG_CAMERA_CAMERA_H
#define RG_CAMERA_CAMERA_H

#include "base/portable.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

enum { LOOK_EYE, LOOK_TARGET, LOOK_UP, LOOK_POSE };

/* Every query begins with the cameras. */
enum { CAMERA_POSE, CAMERA_INTRINSICS, CAMERA_DISTORTION, CAMERA_OFFSETS, CAMERA_PORTS };
enum { PROJECT_POINTS = CAMERA_PORTS, PROJECT_PIXELS, PROJECT_DEPTH, PROJECT_NDC, PROJECT_VALID };
enum { CLIP_POINTS = CAMERA_PORTS, CLIP_RESULT };
enum { RAYS_PIXELS = CAMERA_PORTS, RAYS_ORIGINS, RAYS_DIRECTIONS };
enum { LIFT_PIXELS = CAMERA_PORTS, LIFT_DEPTH, LIFT_ACTIVE, LIFT_XYZ, LIFT_VALID };

/* Another program's camera. An export's ports are the native pair and then these, and an import's
 * are these, fov_y, and the native pair. */
enum { FOREIGN_ROTATION, FOREIGN_TRANSLATION, FOREIGN_TO_WORLD, FOREIGN_MATRIX };
enum { FOREIGN_PROJECTION = FOREIGN_MATRIX + 1, FOREIGN_LENS, FOREIGN_SHIFT, FOREIGN_FOCAL };
enum { FOREIGN_PRINCIPAL = FOREIGN_FOCAL + 1, IMPORT_FOV, IMPORT_POSE, IMPORT_INTRINSICS };
enum { EXPORT_POSE, EXPORT_INTRINSICS, EXPORTED };

/* The options of all but look_at begin with these. */
enum { VIEW_HEIGHT, VIEW_WIDTH, VIEW_ORTHOGRAPHIC, VIEW_NEAR, VIEW_FAR, VIEW_OPTIONS };
enum { PROJECT_IN_FRONT = VIEW_OPTIONS, PROJECT_EPS };
enum { LIFT_KIND = VIEW_OPTIONS };
enum { FOREIGN_COLMAP = VIEW_OPTIONS, FOREIGN_PYTORCH3D, FOREIGN_SENSOR, FOREIGN_SENSOR_FIT };

/* clang-format off */
#define VIEW_OPTION_SPECS \
    {"height", 0, 0, 32768, true}, {"width", 0, 0, 32768, true}, {"orthographic", 0, 0, 1, true}, \
    {"near", 0.1, -FLT_MAX, FLT_MAX}, {"far", 10, -FLT_MAX, INFINITY}
/* clang-format on */

RG_INLINE bool has_depth_range(const double *options) {
    return options[VIEW_NEAR] < options[VIEW_FAR] &&
           (options[VIEW_ORTHOGRAPHIC] != 0 ? isfinite(options[VIEW_FAR]) : options[VIEW_NEAR] > 0);
}

/* Clip z = gain * depth + offset. */
typedef struct depth_map {
    double gain, offset;
} depth_map;

RG_INLINE depth_map depth_map_of(const double *options) {
    double front = options[VIEW_NEAR], back = options[VIEW_FAR], span = back - front;
    depth_map map = {0, 0};
    if (has_depth_range(options) && options[VIEW_ORTHOGRAPHIC] != 0) {
        map.gain = 2 / span;
        map.offset = -(back + front) / span;
    } else if (has_depth_range(options)) {
        map.gain = 1 + 2 * front / span;
        map.offset = -2 * front * (1 + front / span);
    }
    return map;
}

#endif
