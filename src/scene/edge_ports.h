/* The ports of the edge kernels, after those of a placed edge. */
#ifndef RG_SCENE_EDGE_PORTS_H
#define RG_SCENE_EDGE_PORTS_H

#include "scene/edge_row.h"

/* Both edge_info and near_edge begin with these. */
enum { ID_OFFSETS = EDGE_PORTS, ID_SHAPE, ID_EDGE, ID_IS_BOUNDARY, ID_PORTS };

enum {
    INFO_GLOBAL_EDGE = ID_PORTS,
    INFO_START,
    INFO_EDGE,
    INFO_END,
    INFO_LENGTH,
    INFO_NORMAL0,
    INFO_NORMAL1,
    INFO_OPPOSITE
};

enum {
    NEAR_GLOBAL_EDGE = ID_PORTS,
    NEAR_POINTS,
    NEAR_DIRECTIONS,
    NEAR_TMAX,
    NEAR_DISTANCE,
    NEAR_POINT,
    NEAR_RAY_T,
    NEAR_EDGE_POINT,
    NEAR_EDGE_T,
    NEAR_VALID
};

#endif
