/* The operations forward_kinematics and place_vectors. */
#include "animate/hierarchy.h"

#include "backend/cpu/simd.h"
#include "backend/items.h"
#include "raygrad/animate.h"

RG_REAL_PROCEDURE(pose_joints)
RG_ROW_BUILDS(rg_placement_kernel);

static rg_status limit_joints(const rg_call *call, rg_plan *plan) {
    (void)call;
    if (rg_dim(&plan->dims, 'J') > 1 << 26)
        return RG_FAIL(RG_INVALID_ARGUMENT, "parents is limited to 2^26 joints");
    return RG_OK;
}

const rg_op rg_op_forward_kinematics = {
    .name = "forward_kinematics",
    .arrays = {{"local", "N,J,4,4", RG_DIFFERENTIABLE},
               {"parents", "J", RG_MAY_BE_NONE, RG_INDEX, 'J'},
               {"world", "N,J,4,4", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .resolve = limit_joints,
    .independent_rows = true,
    .stages = {
        {.procedure = pose_joints,
         .differentiates = true,
         .rows = 'N',
         .ports = {{RG_READS, CHAIN_LOCAL}, {RG_READS, CHAIN_PARENTS}, {RG_WRITES, CHAIN_WORLD}}}}};

RG_TYPED_FUNCTIONS(rg_forward_kinematics, forward_kinematics, rg_kinematics)

static rg_status match_runs(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    int columns = call->options[0] == RG_TANGENTS ? 4 : 3;
    if (rg_dim(dims, 'C') != columns)
        return RG_FAIL(RG_INVALID_ARGUMENT, "values of this kind must have %d columns", columns);
    if (rg_dim(dims, 'O') != rg_dim(dims, 'S') + 1)
        return RG_FAIL(RG_INVALID_ARGUMENT, "offsets must have one more entry than matrix");
    rg_set_dim(dims, 'M', rg_dim(dims, 'B') * rg_dim(dims, 'J'));
    return RG_OK;
}

static rg_status check_runs(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    return rg_check_offsets(&call->arrays[PLACE_OFFSETS], "offsets", rg_dim(&plan->dims, 'R'),
                            arena);
}

const rg_op rg_op_place_vectors = {
    .name = "place_vectors",
    .arrays = {{"matrices", "B,J,4,4", RG_DIFFERENTIABLE | RG_BY_CELL},
               {"values", "V,C", RG_DIFFERENTIABLE},
               {"source", "R", 0, RG_INDEX, 'V'},
               {"offsets", "O", 0, RG_INDEX},
               {"matrix", "S", 0, RG_INDEX, 'M'},
               {"result", "R,C", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .options = {{"kind", RG_POINTS, RG_POINTS, RG_TANGENTS, true}},
    .resolve = match_runs,
    .check = check_runs,
    .stages = {{.kernel = &rg_placement_kernel,
                .rows = 'R',
                .sums_runs = true,
                .ports = {{RG_READS, PLACE_MATRICES, 1},
                          {RG_READS, PLACE_VALUES, 1},
                          {RG_READS, PLACE_SOURCE},
                          {RG_READS, PLACE_OFFSETS},
                          {RG_READS, PLACE_MATRIX},
                          {RG_WRITES, PLACE_RESULT}}}}};

RG_TYPED_FUNCTIONS(rg_place_vectors, place_vectors, rg_placement)
