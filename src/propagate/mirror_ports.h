/* The ports and options of the kernels for mirror paths. They agree on these, so that a procedure
 * can hand its job from one to the next. A placed face's ports and the materials' come first. */
#ifndef RG_PROPAGATE_MIRROR_PORTS_H
#define RG_PROPAGATE_MIRROR_PORTS_H

#include "propagate/receiver_grid.h"
#include "raygrad/reflections.h"
#include "scene/ports.h"
#include "wave/material_arrays.h"

enum {
    PATH_FACE_OFFSETS = MATERIAL_PORTS_END,
    PATH_FACES, /* [rows, B]: global ids, up to the first -1 */
    PATH_PLANE_POINTS,
    PATH_PLANE_NORMALS,
    PATH_SOURCE,
    PATH_DIRECTION,
    PATH_ACTIVE,
    PATH_TX_AXIS,
    PATH_FACE_MATERIAL,
    PATH_PORTS_END
};

/* Rays in flight; see flight.h. */
enum { FLIGHT_STATE = PATH_PORTS_END, FLIGHT_FRAMES, FLIGHT_SCENE_ORIGIN, FLIGHT_PORTS_END };

/* Chains of bounces. They have no materials, and take those ports. */
enum {
    CHAIN_T = MATERIAL_EPS_R,
    CHAIN_POINT,
    CHAIN_NORMAL,
    CHAIN_IMAGE,
    CHAIN_LAST_ORIGIN,
    CHAIN_LAST_DIRECTION,
    CHAIN_LAST_T,
    CHAIN_LAST_FACE,
    CHAIN_TMIN = FLIGHT_PORTS_END,
    CHAIN_TMAX,
    CHAIN_COUNT,
    CHAIN_VALID,
    CHAIN_SHAPE,
    CHAIN_PRIM
};

/* Exact paths. With EXACT_RAY, a row's source and axis are those of that ray. */
enum {
    EXACT_TARGET = PATH_PORTS_END,
    EXACT_RAY,
    EXACT_CELL,
    MAP_POWER,
    MAP_FIELD,
    EXACT_WEIGHT,
    EXACT_MET_FACES,
    EXACT_SLOT_MATERIAL,
    EXACT_DEPARTURE,
    EXACT_LENGTH,
    EXACT_FIELD
};

/* Rays that cross a grid. A record of each crossing is kept for derivatives. */
enum { MAP_COUNT = MAP_FIELD + 1, MAP_CELLS, MAP_RECORDS, MAP_RECORDED_RAYS };
enum { RECORD_WEIGHT = 3, RECORD_WIDTH }; /* after the point */

_Static_assert((int)MAP_POWER == (int)FLIGHT_PORTS_END, "a map's rays are in flight");

/* The test of exact paths against their faces. */
enum { SOLVED_POINTS = EXACT_RAY, SOLVED_VALID, SOLVED_FACES, SOLVED_PROBES /* starts, ends */ };
enum { OFF_ITS_FACE = -2 };

enum {
    EVENT_COUNT = FLIGHT_PORTS_END,
    EVENT_RAY,
    EVENT_POINT,
    EVENT_NORMAL,
    EVENT_DIRECTION,
    EVENT_IMAGE,
    EVENT_DEPARTURE,
    EVENT_POWER
};

/* As in rg_reflection_map. Other operations put their own options in these places. */
enum {
    RAYS_BOUNCES = GRID_OPTIONS,
    RAYS_SAMPLES,
    RAYS_SEED,
    RAYS_SOLID_ANGLE,
    RAYS_DIPOLE,
    RAYS_FIRST,
    RAYS_COUNT,
    MAP_LINE_OF_SIGHT,
    MAP_ROULETTE_DEPTH,
    MAP_ROULETTE_CHANCE,
    MAP_THRESHOLD,
    RAYS_STRIDE
};

/* The last arrays of these operations, and the ports that read those and their geometry. */
/* clang-format off */
#define RG_MIRROR_SCENE_ARRAYS \
    RG_FROM_SCENE("shape_rows", "S,4", RG_INDEX, RG_SCENE_SHAPE_ROWS), \
    RG_FROM_SCENE("faces", "F,3", RG_INDEX, RG_SCENE_FACES), \
    RG_FROM_SCENE("face_offsets", "S", RG_INDEX, RG_SCENE_FACE_OFFSETS), \
    RG_FROM_SCENE("frames", "S,3", RG_REAL, RG_SCENE_FRAMES), \
    RG_FROM_SCENE("origin", "1,3", RG_REAL, RG_SCENE_ORIGIN)
#define RG_MIRROR_GEOMETRY \
    RG_HELD_BY_SCENE("vertices", "V,3", RG_SCENE_VERTICES), \
    RG_HELD_BY_SCENE("transforms", "S,4,4", RG_SCENE_TRANSFORMS)
#define RG_MIRROR_PORTS(geometry, scene, faces) \
    {RG_READS, (scene)}, {RG_READS, (scene) + 1}, {RG_READS, (geometry), 3, 0, faces}, \
    {RG_READS, (geometry) + 1, 1, 0, faces}, [PATH_FACE_OFFSETS] = {RG_READS, (scene) + 2}
#define RG_FLIGHT_PORTS(scene) \
    [FLIGHT_FRAMES] = {RG_READS, (scene) + 3}, [FLIGHT_SCENE_ORIGIN] = {RG_READS, (scene) + 4}
/* clang-format on */

enum { RG_MIRROR_SCENE_ARRAY_COUNT = 5 };

#endif
