#include "backend/cpu/simd.h"
#include "points/point_index.h"
#include "points/probe_search.h"
#include "raygrad/losses.h"

RG_ROW_BUILDS(rg_face_gap_kernel);

enum { VERTICES, FACES, POINTS, OFFSETS, DIST2, INDEX, VALID };

static rg_status match_index(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'D') != 3)
        return RG_FAIL(RG_INVALID_ARGUMENT, "the index's points must have three columns");
    return rg_count_items(&call->arrays[OFFSETS], "face_offsets", plan);
}

static rg_status check_items(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    return rg_check_items(&call->arrays[OFFSETS], "face_offsets", rg_dim(&plan->dims, 'F'), arena);
}

const rg_op rg_op_nearest_to_faces = {
    .name = "nearest_to_faces",
    .holder = &rg_point_index_holder,
    .arrays = {{"vertices", "V,3", RG_DIFFERENTIABLE},
               {"faces", "F,3", 0, RG_INDEX, 'V'},
               {"reference", "R,3", RG_DIFFERENTIABLE},
               {"face_offsets", "O", RG_OPTIONAL, RG_INDEX},
               {"dist2", "F", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"index", "F", RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE, RG_INDEX, 'R'},
               {"valid", "F", RG_OUTPUT, RG_FLAG}},
    .resolve = match_index,
    .check = check_items,
    .stages = {{.procedure = rg_search_from_probes,
                .rows = 'F',
                .ports = {{RG_READS, VERTICES},
                          {RG_READS, OFFSETS},
                          {RG_WRITES, INDEX},
                          {RG_READS, FACES}}},
               {.kernel = &rg_face_gap_kernel,
                .rows = 'F',
                .ports = {{RG_READS, VERTICES, 3},
                          {RG_READS, FACES},
                          {RG_READS, POINTS, 1},
                          {RG_READS, INDEX},
                          {RG_WRITES, DIST2},
                          {RG_WRITES, VALID}}}}};

RG_TYPED_METHODS(rg_points_nearest_to_faces, nearest_to_faces, rg_point_index, rg_nearest_to_faces)
