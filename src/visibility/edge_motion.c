/* The operations primary_edge_motion and secondary_edge_motion: what is smooth about a sample. */
#include "backend/cpu/simd.h"
#include "raygrad/edge_sampling.h"
#include "scene/scene.h"
#include "visibility/edge_sampling.h"

RG_ROW_BUILDS(rg_primary_motion_kernel);
RG_ROW_BUILDS(rg_secondary_motion_kernel);

/* These follow the viewer's arrays: a camera's two, or the points. */
enum { EDGE, EDGE_T, NORMAL, VERTICES, TRANSFORMS, POINT, X_DOT_N, EDGE_ENDS, EDGE_SIDES };

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)

/* With several slots, only the points can be one row for all. */
static rg_status require_whole_rows(const rg_call *call, rg_plan *plan) {
    int64_t samples = rg_dim(&plan->dims, 'N') * rg_dim(&plan->dims, 'K');
    const rg_array *given = call->arrays + 1;
    if (rg_element_count(&given[EDGE]) != samples || rg_element_count(&given[EDGE_T]) != samples ||
        rg_element_count(&given[NORMAL]) != 3 * samples)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "global_edge_id, edge_t and normal must have rows for each point");
    return rg_require_edges(call, plan);
}

/* clang-format off */
#define MOTION_PORTS(first) \
    {RG_READS, (first) + EDGE_ENDS}, {RG_READS, (first) + EDGE_SIDES}, \
    {RG_READS, (first) + VERTICES, 2}, {RG_READS, (first) + TRANSFORMS, 1}, \
    {RG_READS, (first) + EDGE}, {RG_READS, (first) + EDGE_T}, {RG_READS, (first) + NORMAL}, \
    {RG_WRITES, (first) + POINT}, {RG_WRITES, (first) + X_DOT_N}
/* clang-format on */

const rg_op rg_op_primary_edge_motion = {
    .name = "primary_edge_motion",
    .independent_rows = true,
    .holder = &rg_scene_holder,
    .arrays = {{"pose", "N,4,4", RG_DIFFERENTIABLE},
               {"intrinsics", "N,4", RG_DIFFERENTIABLE},
               {"global_edge_id", "N", RG_MAY_BE_NONE, RG_INDEX, 'E'},
               {"edge_t", "N"},
               {"normal", "N,2"},
               RG_HELD_BY_SCENE("vertices", "V,3", RG_SCENE_VERTICES),
               RG_HELD_BY_SCENE("transforms", "S,4,4", RG_SCENE_TRANSFORMS),
               {"edge_point", "N,3", SMOOTH},
               {"x_dot_n", "N", SMOOTH},
               RG_EDGE_TABLES},
    .options = {RG_IMAGE_OPTIONS},
    .resolve = rg_require_edges,
    .stages = {{.kernel = &rg_primary_motion_kernel,
                .rows = 'N',
                .ports = {MOTION_PORTS(2),
                          {RG_READS, 0, 0, RG_BIT(MOTION_X_DOT_N)},
                          {RG_READS, 1, 0, RG_BIT(MOTION_X_DOT_N)}}}}};

const rg_op rg_op_secondary_edge_motion = {
    .name = "secondary_edge_motion",
    .independent_rows = true,
    .holder = &rg_scene_holder,
    .arrays = {{"points", "N,3", RG_DIFFERENTIABLE},
               {"global_edge_id", "N,K", RG_MAY_BE_NONE, RG_INDEX, 'E'},
               {"edge_t", "N,K"},
               {"normal", "N,K,3"},
               RG_HELD_BY_SCENE("vertices", "V,3", RG_SCENE_VERTICES),
               RG_HELD_BY_SCENE("transforms", "S,4,4", RG_SCENE_TRANSFORMS),
               {"edge_point", "N,K,3", SMOOTH},
               {"x_dot_n", "N,K", SMOOTH},
               RG_EDGE_TABLES},
    .resolve = require_whole_rows,
    .stages = {{.kernel = &rg_secondary_motion_kernel,
                .rows = 'N',
                .slots = 'K',
                .ports = {MOTION_PORTS(1), {RG_READS, 0, 1, RG_BIT(MOTION_X_DOT_N)}}}}};

RG_TYPED_METHODS(rg_scene_primary_edge_motion, primary_edge_motion, rg_scene,
                 rg_primary_edge_motion)
RG_TYPED_METHODS(rg_scene_secondary_edge_motion, secondary_edge_motion, rg_scene,
                 rg_secondary_edge_motion)
