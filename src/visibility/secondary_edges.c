/* The operation sample_secondary_edges. */
#include "backend/cpu/simd.h"
#include "math/random.h"
#include "raygrad/edge_sampling.h"
#include "scene/scene.h"
#include "visibility/edge_sampling.h"
#include "visibility/sight.h"

RG_ROW_BUILDS(rg_measure_in_world_kernel);
RG_ROW_BUILDS(rg_aim_at_outlines_kernel);
RG_ROW_BUILDS(rg_secondary_sample_kernel);

enum { POINTS, ACTIVE, WEIGHTS, EDGE, EDGE_T, NORMAL, PDF, WEIGHT, VALID };
enum { ORIGINS = VALID + 1, DIRECTIONS_N, DIRECTIONS_P, TMIN };
enum { EDGE_ENDS = TMIN + 1, EDGE_SIDES, VERTICES, TRANSFORMS, EDGE_MASK, FRAMES, SCENE_ORIGIN };
enum {
    LENGTH = SCENE_ORIGIN + 1,
    KEY,
    DRAWN,
    SHARE,
    DENSITY,
    COINCIDES,
    START,
    END,
    OUTLINES,
    SEEN
};

static rg_status plan_secondary(const rg_call *call, rg_plan *plan) {
    return rg_plan_edge_samples(call, plan, WEIGHTS);
}

static rg_status check_secondary(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    (void)plan;
    return rg_check_edge_weights(&call->arrays[WEIGHTS], arena);
}

const rg_op rg_op_sample_secondary_edges = {
    .name = "sample_secondary_edges",
    .holder = &rg_scene_holder,
    .arrays = {{"points", "N,3"},
               RG_ACTIVE_ARRAY,
               {"weights", "E", RG_OPTIONAL},
               {"global_edge_id", "N,K", RG_OUTPUT, RG_INDEX},
               {"edge_t", "N,K", RG_OUTPUT},
               {"normal", "N,K,3", RG_OUTPUT},
               {"pdf", "N,K", RG_OUTPUT},
               {"weight", "N,K", RG_OUTPUT},
               {"valid", "N,K", RG_OUTPUT, RG_FLAG},
               {"origins", "N,K,3", RG_OUTPUT},
               {"directions_n", "N,K,3", RG_OUTPUT},
               {"directions_p", "N,K,3", RG_OUTPUT},
               {"tmin", "N,K", RG_OUTPUT},
               RG_SAMPLING_TABLES,
               {"drawn", "N,K", RG_INTERNAL, RG_INDEX},
               {"share", "N,K", RG_INTERNAL},
               {"density", "N,K", RG_INTERNAL},
               {"coincides", "N,K", RG_INTERNAL, RG_FLAG},
               {"start", "N,K,3", RG_INTERNAL},
               {"end", "N,K,3", RG_INTERNAL},
               {"outlines", "N,K", RG_INTERNAL, RG_FLAG},
               {"seen", "N,K", RG_INTERNAL, RG_FLAG}},
    .options = {RG_SAMPLING_OPTIONS},
    .resolve = plan_secondary,
    .check = check_secondary,
    .stages = {
        {.kernel = &rg_measure_in_world_kernel, .rows = 'E', .ports = {RG_MEASURE_PORTS}},
        {.procedure = rg_draw_edges,
         .rows = 'N',
         .slots = 'K',
         .ports = {RG_DRAW_PORTS, {RG_WRITES, COINCIDES}}},
        {.kernel = &rg_aim_at_outlines_kernel,
         .rows = 'N',
         .slots = 'K',
         .ports = {RG_PLACED_EDGE_PORTS(4),
                   {RG_READS, DRAWN},
                   {RG_READS, SHARE},
                   {RG_READS, COINCIDES},
                   {RG_READS, POINTS},
                   {RG_READS, ACTIVE},
                   {RG_WRITES, START},
                   {RG_WRITES, END},
                   {RG_WRITES, OUTLINES}}},
        {.procedure = rg_find_visible,
         .rows = 'N',
         .slots = 'K',
         .ports = {[LOOK_START] = {RG_READS, START},
                   [LOOK_END] = {RG_READS, END},
                   [LOOK_SIGHT + SIGHT_ACTIVE] = {RG_READS, OUTLINES},
                   [LOOK_VISIBLE] = {RG_WRITES, SEEN}}},
        {.kernel = &rg_secondary_sample_kernel,
         .rows = 'N',
         .slots = 'K',
         .ports = {RG_SAMPLE_PORTS, {RG_WRITES, TMIN}, {RG_READS, POINTS}, {RG_READS, SEEN}}}}};

RG_TYPED_QUERY(rg_scene_sample_secondary_edges, sample_secondary_edges, rg_scene,
               rg_secondary_edges)
