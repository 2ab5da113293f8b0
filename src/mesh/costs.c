/* The losses face_costs, edge_costs and hinge_costs. */
#include "backend/cpu/simd.h"
#include "mesh/corner_sums.h"
#include "mesh/ports.h"
#include "points/reduction.h"

RG_ROW_BUILDS(rg_face_size_kernel);
RG_ROW_BUILDS(rg_stretch_kernel);
RG_ROW_BUILDS(rg_hinge_kernel);

/* Every loss has these first. Its elements are counted by the second. */
enum { VERTICES, CORNERS, OFFSETS };

/* clang-format off */
#define INPUTS(name, shape, flags) \
    {"vertices", "V,3", RG_DIFFERENTIABLE}, {name, shape, flags, RG_INDEX, 'V'}, RG_ITEM_OFFSETS
#define COST(shape) {"cost", shape, RG_OUTPUT | RG_DIFFERENTIABLE | RG_SAVED}
#define VALID(shape) {"valid", shape, RG_OUTPUT | RG_SAVED, RG_FLAG}
#define COST_STAGE(function, letter, ...) \
    {.procedure = (function), .rows = (letter), .differentiates = true, \
     .ports = {{RG_READS, VERTICES}, {RG_READS, CORNERS}, __VA_ARGS__}}
/* clang-format on */

static rg_status count_items(const rg_call *call, rg_plan *plan) {
    return rg_count_items(&call->arrays[OFFSETS], "offsets", plan);
}

static rg_status check_items(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    return rg_check_items(&call->arrays[OFFSETS], "offsets", plan->arrays[CORNERS].shape[0], arena);
}

static rg_status measure_faces(const rg_job *job, rg_arena *arena) {
    static const rg_stage stage = {&rg_face_size_kernel, .ports = {{.terms = 3}}};
    return rg_run_over_corners(&stage, job, arena);
}

enum { FACE_COST = OFFSETS + 1, FACE_LOSS };

const rg_op rg_op_face_costs = {
    .name = "face_costs",
    .arrays = {INPUTS("faces", "F,3", 0), COST("F"), RG_LOSSES},
    .options = {RG_REDUCTION_OPTION, {"measure", RG_FACE_AREA, 0, RG_FACE_VOLUME, true}},
    .resolve = count_items,
    .check = check_items,
    .stages = {COST_STAGE(measure_faces, 'F', {RG_WRITES, FACE_COST}),
               RG_REDUCTION_STAGE('F', FACE_COST, OFFSETS, FACE_LOSS, )}};

RG_TYPED_FUNCTIONS(rg_mesh_face_costs, face_costs, rg_face_costs)

static rg_status measure_edges(const rg_job *job, rg_arena *arena) {
    static const rg_stage stage = {&rg_stretch_kernel, .ports = {{.terms = 2}}};
    return rg_run_over_corners(&stage, job, arena);
}

enum { TARGET = OFFSETS + 1, EDGE_COST, EDGE_VALID, EDGE_LOSS };

static rg_status match_targets(const rg_call *call, rg_plan *plan) {
    long long edges = rg_dim(&plan->dims, 'E'), targets = rg_dim(&plan->dims, 'N');
    if (call->arrays[TARGET].dtype && targets != 1 && targets != edges)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "target must be one length, or one for each of %lld edges, not %lld", edges,
                       targets);
    return count_items(call, plan);
}

const rg_op rg_op_edge_costs = {
    .name = "edge_costs",
    .arrays = {INPUTS("edges", "E,2", RG_MAY_BE_NONE),
               {"target", "N", RG_OPTIONAL | RG_DIFFERENTIABLE},
               COST("E"),
               VALID("E"),
               RG_LOSSES},
    .options = {RG_REDUCTION_OPTION},
    .resolve = match_targets,
    .check = check_items,
    .stages = {COST_STAGE(measure_edges, 'E', {RG_READS, TARGET}, {RG_WRITES, EDGE_COST},
                          {RG_WRITES, EDGE_VALID}),
               RG_REDUCTION_STAGE('E', EDGE_COST, OFFSETS,
                                  EDGE_LOSS, [REDUCED_VALID] = {RG_READS, EDGE_VALID})}};

RG_TYPED_FUNCTIONS(rg_mesh_edge_costs, edge_costs, rg_edge_costs)

static rg_status measure_hinges(const rg_job *job, rg_arena *arena) {
    static const rg_stage stage = {&rg_hinge_kernel, .ports = {{.terms = 4}}};
    return rg_run_over_corners(&stage, job, arena);
}

enum { BEND_COST = OFFSETS + 1, BEND_VALID, BEND_LOSS };

const rg_op rg_op_hinge_costs = {
    .name = "hinge_costs",
    .arrays = {INPUTS("hinges", "H,4", RG_MAY_BE_NONE), COST("H"), VALID("H"), RG_LOSSES},
    .options = {RG_REDUCTION_OPTION},
    .resolve = count_items,
    .check = check_items,
    .stages = {COST_STAGE(measure_hinges, 'H', {RG_WRITES, BEND_COST}, {RG_WRITES, BEND_VALID}),
               RG_REDUCTION_STAGE('H', BEND_COST, OFFSETS,
                                  BEND_LOSS, [REDUCED_VALID] = {RG_READS, BEND_VALID})}};

RG_TYPED_FUNCTIONS(rg_mesh_hinge_costs, hinge_costs, rg_hinge_costs)
