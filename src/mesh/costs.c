/* The operations edge_costs and hinge_costs. */
#include "backend/cpu/simd.h"
#include "mesh/ports.h"
#include "raygrad/losses.h"

RG_ROW_BUILDS(rg_stretch_kernel);
RG_ROW_BUILDS(rg_hinge_kernel);

static rg_status match_targets(const rg_call *call, rg_plan *plan) {
    long long edges = rg_dim(&plan->dims, 'E'), targets = rg_dim(&plan->dims, 'N');
    if (call->arrays[STRETCH_TARGET].dtype && targets != 1 && targets != edges)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "target must be one length, or one for each of %lld edges, not %lld", edges,
                       targets);
    return RG_OK;
}

const rg_op rg_op_edge_costs = {.name = "edge_costs",
                                .arrays = {{"vertices", "V,3", RG_DIFFERENTIABLE},
                                           {"edges", "E,2", RG_MAY_BE_NONE, RG_INDEX, 'V'},
                                           {"target", "N", RG_OPTIONAL | RG_DIFFERENTIABLE},
                                           {"cost", "E", RG_OUTPUT | RG_DIFFERENTIABLE},
                                           {"valid", "E", RG_OUTPUT, RG_FLAG}},
                                .resolve = match_targets,
                                .stages = {{.kernel = &rg_stretch_kernel,
                                            .rows = 'E',
                                            .ports = {{RG_READS, STRETCH_VERTICES, 2},
                                                      {RG_READS, STRETCH_EDGES},
                                                      {RG_READS, STRETCH_TARGET},
                                                      {RG_WRITES, STRETCH_COST},
                                                      {RG_WRITES, STRETCH_VALID}}}}};

RG_TYPED_FUNCTIONS(rg_mesh_edge_costs, edge_costs, rg_edge_costs)

const rg_op rg_op_hinge_costs = {.name = "hinge_costs",
                                 .arrays = {{"vertices", "V,3", RG_DIFFERENTIABLE},
                                            {"hinges", "H,4", RG_MAY_BE_NONE, RG_INDEX, 'V'},
                                            {"cost", "H", RG_OUTPUT | RG_DIFFERENTIABLE},
                                            {"valid", "H", RG_OUTPUT, RG_FLAG}},
                                 .stages = {{.kernel = &rg_hinge_kernel,
                                             .rows = 'H',
                                             .ports = {{RG_READS, HINGE_VERTICES, 4},
                                                       {RG_READS, HINGE_CORNERS},
                                                       {RG_WRITES, HINGE_COST},
                                                       {RG_WRITES, HINGE_VALID}}}}};

RG_TYPED_FUNCTIONS(rg_mesh_hinge_costs, hinge_costs, rg_hinge_costs)
