/* The operations transform_points and perspective_divide. */
#include "backend/cpu/simd.h"
#include "backend/items.h"
#include "mesh/ports.h"
#include "raygrad/mesh_geometry.h"

#include <math.h>

RG_ROW_BUILDS(rg_mapping_kernel);
RG_ROW_BUILDS(rg_divide_kernel);

static rg_status match_matrices(const rg_call *call, rg_plan *plan) {
    const rg_dims *dims = &plan->dims;
    long long count = rg_dim(dims, 'B');
    if (call->arrays[MAPPING_OFFSETS].dtype)
        return rg_count_items(&call->arrays[MAPPING_OFFSETS], "offsets", plan);
    if (count == 1 || (dims->batch_ndim && dims->batch[0] == count))
        return RG_OK;
    return RG_FAIL(RG_INVALID_ARGUMENT,
                   "there are %lld matrices, so points must be [%lld, ..., 3] or have offsets",
                   count, count);
}

static rg_status check_items(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    return rg_check_items(&call->arrays[MAPPING_OFFSETS], "offsets", rg_dim(&plan->dims, 'N'),
                          arena);
}

const rg_op rg_op_transform_points = {
    .name = "transform_points",
    .arrays = {{"matrices", "B,4,4", RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL},
               {"points", "N,3", RG_DIFFERENTIABLE},
               {"offsets", "O", RG_OPTIONAL, RG_INDEX},
               {"result", "N,4", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .resolve = match_matrices,
    .check = check_items,
    .stages = {{.kernel = &rg_mapping_kernel,
                .rows = 'N',
                .ports = {{RG_READS, MAPPING_MATRICES, 1},
                          {RG_READS, MAPPING_POINTS},
                          {RG_READS, MAPPING_OFFSETS},
                          {RG_WRITES, MAPPING_RESULT}}}}};

RG_TYPED_FUNCTIONS(rg_mesh_transform_points, transform_points, rg_point_transform)

const rg_op rg_op_perspective_divide = {.name = "perspective_divide",
                                        .independent_rows = true,
                                        .arrays = {{"points", "N,4", RG_DIFFERENTIABLE},
                                                   {"ndc", "N,3", RG_OUTPUT | RG_DIFFERENTIABLE},
                                                   {"valid", "N", RG_OUTPUT, RG_FLAG}},
                                        .options = {{"eps", 0, 0, INFINITY}},
                                        .stages = {{.kernel = &rg_divide_kernel,
                                                    .rows = 'N',
                                                    .ports = {{RG_READS, DIVIDE_POINTS},
                                                              {RG_WRITES, DIVIDE_NDC},
                                                              {RG_WRITES, DIVIDE_VALID}}}}};

RG_TYPED_FUNCTIONS(rg_mesh_perspective_divide, perspective_divide, rg_perspective_division)
