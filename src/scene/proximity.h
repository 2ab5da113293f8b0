/* The ports of the stages for closest points and winding numbers. */
#ifndef RG_SCENE_PROXIMITY_H
#define RG_SCENE_PROXIMITY_H

#include "accel/winding.h"
#include "scene/edge_row.h"
#include "scene/ports.h"

/* A search reads points, shapes and active flags, and then has these. */
enum { NEAR_RESULT = 3, NEAR_FRACTION };

rg_queries rg_point_queries(const rg_job *job);
rg_status rg_run_windings(const rg_job *job, rg_winding_mode mode, rg_arena *arena);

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
