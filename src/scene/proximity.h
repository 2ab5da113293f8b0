/* The ports of the kernels for closest points and winding numbers. */
#ifndef RG_SCENE_PROXIMITY_H
#define RG_SCENE_PROXIMITY_H

#include "scene/edge_row.h"
#include "scene/ports.h"

enum {
    FOOT_OFFSETS = SCENE_PORTS,
    FOOT_POINTS,
    FOOT_FACE,
    FOOT_INSIDE,
    FOOT_DISTANCE,
    FOOT_DIST2,
    FOOT_POINT,
    FOOT_BARYCENTRIC,
    FOOT_SHAPE,
    FOOT_PRIM,
    FOOT_VALID
};
enum { FOOT_IS_SIGNED, FOOT_MAX_DISTANCE };

enum { CURTAIN_POINTS = EDGE_PORTS, CURTAIN_SHAPES, CURTAIN_ACTIVE, CURTAIN_OFFSETS, CURTAIN_SUM };

#endif
