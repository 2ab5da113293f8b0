/* The operation sample_primary_edges. */
#include "backend/cpu/simd.h"
#include "camera/checks.h"
#include "math/random.h"
#include "raygrad/edge_sampling.h"
#include "scene/scene.h"
#include "visibility/edge_sampling.h"

RG_ROW_BUILDS(rg_measure_in_image_kernel);
RG_ROW_BUILDS(rg_primary_sample_kernel);

enum { POSE, INTRINSICS, WEIGHTS, EDGE, EDGE_T, NORMAL, PDF, WEIGHT, VALID, PIXEL };
enum { ORIGINS = PIXEL + 1, DIRECTIONS_N, ORIGINS_P, DIRECTIONS_P };
enum { EDGE_ENDS = DIRECTIONS_P + 1, EDGE_SIDES, VERTICES, TRANSFORMS, EDGE_MASK, FRAMES };
enum { SCENE_ORIGIN = FRAMES + 1, LENGTH, KEY, DRAWN, SHARE, DENSITY };

static rg_status plan_primary(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'C') != 1)
        return RG_FAIL(RG_INVALID_ARGUMENT, "pose and intrinsics must be those of one camera");
    return rg_plan_edge_samples(call, plan, WEIGHTS);
}

static rg_status check_primary(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    (void)plan;
    RG_TRY(rg_check_poses(&call->arrays[POSE], "pose", arena));
    RG_TRY(rg_check_intrinsics(&call->arrays[INTRINSICS], arena));
    return rg_check_edge_weights(&call->arrays[WEIGHTS], arena);
}

const rg_op rg_op_sample_primary_edges = {
    .name = "sample_primary_edges",
    .holder = &rg_scene_holder,
    .arrays = {{"pose", "C,4,4", RG_FIRST_OPTIONAL},
               {"intrinsics", "C,4", RG_FIRST_OPTIONAL},
               {"weights", "E", RG_OPTIONAL},
               {"global_edge_id", "K", RG_OUTPUT, RG_INDEX},
               {"edge_t", "K", RG_OUTPUT},
               {"normal", "K,2", RG_OUTPUT},
               {"pdf", "K", RG_OUTPUT},
               {"weight", "K", RG_OUTPUT},
               {"valid", "K", RG_OUTPUT, RG_FLAG},
               {"pixel", "K", RG_OUTPUT, RG_INDEX},
               {"origins_n", "K,3", RG_OUTPUT},
               {"directions_n", "K,3", RG_OUTPUT},
               {"origins_p", "K,3", RG_OUTPUT},
               {"directions_p", "K,3", RG_OUTPUT},
               RG_SAMPLING_TABLES,
               {"drawn", "K", RG_INTERNAL, RG_INDEX},
               {"share", "K", RG_INTERNAL},
               {"density", "K", RG_INTERNAL}},
    .options = {RG_SAMPLING_OPTIONS, RG_IMAGE_OPTIONS},
    .resolve = plan_primary,
    .check = check_primary,
    .stages = {{.kernel = &rg_measure_in_image_kernel,
                .rows = 'E',
                .ports = {RG_MEASURE_PORTS, {RG_READS, POSE}, {RG_READS, INTRINSICS}}},
               {.procedure = rg_draw_edges, .rows = 'K', .ports = {RG_DRAW_PORTS}},
               {.kernel = &rg_primary_sample_kernel,
                .rows = 'K',
                .ports = {RG_SAMPLE_PORTS,
                          {RG_WRITES, ORIGINS_P},
                          {RG_WRITES, PIXEL},
                          {RG_READS, POSE},
                          {RG_READS, INTRINSICS}}}}};

RG_TYPED_QUERY(rg_scene_sample_primary_edges, sample_primary_edges, rg_scene, rg_primary_edges)
