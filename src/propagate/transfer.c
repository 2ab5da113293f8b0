/* The operations evaluate_paths and transparent_faces. */
#include "backend/cpu/simd.h"
#include "propagate/path_ports.h"
#include "scene/scene.h"

RG_ROW_BUILDS(rg_transfer_kernel);
RG_ROW_BUILDS(rg_path_vertex_kernel);
RG_ROW_BUILDS(rg_transparent_kernel);

enum { TX, RX, INTERACTIONS, PRIMITIVES, TRANSMITTERS, RECEIVERS, GEOMETRY };
enum { TX_VELOCITY = GEOMETRY + 2, RX_VELOCITY, SHAPE_VELOCITY, FACE_MATERIAL, MATERIALS };
enum {
    MATRIX = MATERIALS + RG_MATERIAL_ARRAY_COUNT,
    TAU,
    DEPARTURE,
    ARRIVAL,
    DOPPLER,
    POINTS,
    SCENE
};

static rg_status resolve_paths(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'B') > RG_MAX_PATH_BOUNCES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "paths have %lld interactions; the limit is %d",
                       (long long)rg_dim(&plan->dims, 'B'), RG_MAX_PATH_BOUNCES);
    return rg_resolve_materials(call, plan);
}

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)
#define PLACES (RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL)
#define STEPS                                                                                      \
    RG_MIRROR_PORTS(GEOMETRY, SCENE, "B"),                                                         \
        [PATH_FACES] = {RG_READS, PRIMITIVES}, [PATH_SOURCE] = {RG_READS, TRANSMITTERS, 1},        \
        [TRANSFER_TX] = {RG_READS, TX}, [TRANSFER_INTERACTIONS] = {RG_READS, INTERACTIONS}

const rg_op rg_op_evaluate_paths = {
    .name = "evaluate_paths",
    .holder = &rg_scene_holder,
    .arrays = {{"tx", "C", RG_MAY_BE_NONE, RG_INDEX, 'T'},
               {"rx", "C", RG_MAY_BE_NONE, RG_INDEX, 'R'},
               {"interactions", "C,B", 0, RG_INDEX},
               {"primitives", "C,B", RG_MAY_BE_NONE, RG_INDEX, 'G'},
               {"transmitters", "T,3", PLACES},
               {"receivers", "R,3", PLACES},
               RG_MIRROR_GEOMETRY,
               {"tx_velocity", "T,3", PLACES | RG_OPTIONAL},
               {"rx_velocity", "R,3", PLACES | RG_OPTIONAL},
               {"shape_velocity", "S,3", PLACES | RG_OPTIONAL},
               {"material_id", "G", RG_OPTIONAL, RG_INDEX},
               RG_MATERIAL_ARRAYS,
               {"transfer", "C,2,2,2", SMOOTH | RG_COMPLEX},
               {"tau", "C", SMOOTH},
               {"departure", "C,3", SMOOTH},
               {"arrival", "C,3", SMOOTH},
               {"doppler", "C", SMOOTH},
               {"points", "C,B,3", SMOOTH},
               RG_MIRROR_SCENE_ARRAYS},
    .options = {{"thin_walls", 0, 0, 1, true}},
    .resolve = resolve_paths,
    .check = rg_check_materials,
    .stages = {{.kernel = &rg_transfer_kernel,
                .rows = 'C',
                .ports = {STEPS,
                          RG_MATERIAL_PORTS(MATERIALS, 1, "B"),
                          [TRANSFER_RX] = {RG_READS, RX},
                          [PATH_FACE_MATERIAL] = {RG_READS, FACE_MATERIAL},
                          [TRANSFER_TARGET] = {RG_READS, RECEIVERS, 1},
                          {RG_READS, TX_VELOCITY, 1, RG_BIT(TRANSFER_DOPPLER)},
                          {RG_READS, RX_VELOCITY, 1, RG_BIT(TRANSFER_DOPPLER)},
                          {RG_READS, SHAPE_VELOCITY, 1, RG_BIT(TRANSFER_DOPPLER), "B"},
                          {RG_WRITES, MATRIX},
                          {RG_WRITES, TAU},
                          {RG_WRITES, DEPARTURE},
                          {RG_WRITES, ARRIVAL},
                          {RG_WRITES, DOPPLER}}},
               {.kernel = &rg_path_vertex_kernel,
                .rows = 'C',
                .slots = 'B',
                .ports = {STEPS, [TRANSFER_DEPARTURE] = {RG_READS, DEPARTURE, 1},
                          [TRANSFER_VERTICES] = {RG_WRITES, POINTS}}}}};

RG_TYPED_METHODS(rg_scene_evaluate_paths, evaluate_paths, rg_scene, rg_path_values)

enum { MATERIAL_ID, WALLS, TRANSPARENT = WALLS + RG_MATERIAL_ARRAY_COUNT };

const rg_op rg_op_transparent_faces = {.name = "transparent_faces",
                                       .holder = &rg_scene_holder,
                                       .arrays = {{"material_id", "G", RG_OPTIONAL, RG_INDEX},
                                                  RG_MATERIAL_ARRAYS_WITH(0),
                                                  {"transparent", "G", RG_OUTPUT, RG_FLAG}},
                                       .resolve = rg_resolve_materials,
                                       .check = rg_check_materials,
                                       .stages = {{.kernel = &rg_transparent_kernel,
                                                   .rows = 'G',
                                                   .ports = {{RG_READS, MATERIAL_ID},
                                                             {RG_WRITES, TRANSPARENT},
                                                             RG_MATERIAL_PORTS(WALLS, 1, "")}}}};

RG_TYPED_QUERY(rg_scene_transparent_faces, transparent_faces, rg_scene, rg_transparent_faces)
