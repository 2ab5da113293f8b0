#include "propagate/wedge_table.h"

#include "raygrad/wedges.h"
#include "scene/world.h"
#include "wave/utd_ports.h"

RG_ROW_BUILDS(rg_wedge_corners_kernel);
RG_ROW_BUILDS(rg_wedge_normals_kernel);

enum { WEDGE_VERTEX_IDS, VERTICES, TRANSFORMS, START, END, N0, N1 };
enum { SHAPE_ROWS = N1 + 1, FACES, VERTEX_OFFSETS, FACE_OFFSETS, POSITIONS, TIP0, TIP1 };

const rg_op rg_op_wedge_table = {
    .name = "wedge_table",
    .holder = &rg_scene_holder,
    .arrays = {{"wedge_vertices", "K,4", RG_MAY_BE_NONE, RG_INDEX, 'W'},
               RG_HELD_BY_SCENE("vertices", "V,3", RG_SCENE_VERTICES),
               RG_HELD_BY_SCENE("transforms", "S,4,4", RG_SCENE_TRANSFORMS),
               {"start", "K,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"end", "K,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"n0", "K,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"n1", "K,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               RG_WORLD_ARRAYS,
               {"positions", "W,3", RG_INTERNAL | RG_DIFFERENTIABLE},
               {"opposite0", "K,3", RG_INTERNAL | RG_DIFFERENTIABLE},
               {"opposite1", "K,3", RG_INTERNAL | RG_DIFFERENTIABLE}},
    .stages = {RG_WORLD_VERTEX_STAGE(POSITIONS),
               {.kernel = &rg_wedge_corners_kernel,
                .rows = 'K',
                .ports = {{RG_READS, WEDGE_VERTEX_IDS},
                          {RG_READS, POSITIONS, WEDGE_VERTICES},
                          {RG_WRITES, START},
                          {RG_WRITES, END},
                          {RG_WRITES, TIP0},
                          {RG_WRITES, TIP1}}},
               {.kernel = &rg_wedge_normals_kernel,
                .rows = 'K',
                .ports = {{RG_READS, START},
                          {RG_READS, END},
                          {RG_READS, TIP0},
                          {RG_READS, TIP1},
                          [NORMALS_OUT] = {RG_WRITES, N0},
                          {RG_WRITES, N1}}}}};

RG_TYPED_METHODS(rg_scene_wedge_table, wedge_table, rg_scene, rg_wedge_table)
