/* The operation edge_info. */
#include "raygrad/edges.h"

#include "backend/cpu/simd.h"
#include "scene/edge_ports.h"
#include "scene/scene.h"

RG_ROW_BUILDS(rg_edge_info_kernel);

enum { VERTICES, TRANSFORMS, START, EDGE, END, LENGTH, NORMAL0, NORMAL1, OPPOSITE, IS_BOUNDARY };
enum { SHAPE_ID = IS_BOUNDARY + 1, EDGE_ID, GLOBAL_EDGE_ID, EDGE_ENDS, EDGE_SIDES, EDGE_OFFSETS };

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)

const rg_op rg_op_edge_info = {
    .name = "edge_info",
    .holder = &rg_scene_holder,
    .arrays = {RG_HELD_BY_SCENE("vertices", "V,3", RG_SCENE_VERTICES),
               RG_HELD_BY_SCENE("transforms", "S,4,4", RG_SCENE_TRANSFORMS),
               {"start", "E,3", SMOOTH},
               {"edge", "E,3", SMOOTH},
               {"end", "E,3", SMOOTH},
               {"length", "E", SMOOTH},
               {"normal0", "E,3", SMOOTH},
               {"normal1", "E,3", SMOOTH},
               {"opposite", "E,3", SMOOTH},
               {"is_boundary", "E", RG_OUTPUT, RG_FLAG},
               {"shape_id", "E", RG_OUTPUT, RG_INDEX},
               {"edge_id", "E", RG_OUTPUT, RG_INDEX},
               {"global_edge_id", "E", RG_OUTPUT, RG_INDEX},
               RG_EDGE_TABLES,
               RG_FROM_SCENE("edge_offsets", "S", RG_INDEX, RG_SCENE_EDGE_OFFSETS)},
    .resolve = rg_require_edges,
    .stages = {{.kernel = &rg_edge_info_kernel,
                .rows = 'E',
                .ports = {RG_PLACED_EDGE_PORTS(4),
                          {RG_READS, EDGE_OFFSETS},
                          {RG_WRITES, SHAPE_ID},
                          {RG_WRITES, EDGE_ID},
                          {RG_WRITES, IS_BOUNDARY},
                          {RG_WRITES, GLOBAL_EDGE_ID},
                          {RG_WRITES, START},
                          {RG_WRITES, EDGE},
                          {RG_WRITES, END},
                          {RG_WRITES, LENGTH},
                          {RG_WRITES, NORMAL0},
                          {RG_WRITES, NORMAL1},
                          {RG_WRITES, OPPOSITE}}}}};

RG_TYPED_METHODS(rg_scene_edge_info, edge_info, rg_scene, rg_edge_info)
