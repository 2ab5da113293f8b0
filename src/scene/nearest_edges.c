/* The operations nearest_edge and nearest_edges. */
#include "backend/cpu/simd.h"
#include "raygrad/edges.h"
#include "scene/edge_ports.h"
#include "scene/scene.h"

#include <string.h>

RG_ROW_BUILDS(rg_near_edge_kernel);

enum { POINTS, DIRECTIONS, TMAX, ACTIVE, VERTICES, TRANSFORMS };
enum {
    DISTANCE = TRANSFORMS + 1,
    POINT,
    RAY_T,
    EDGE_POINT,
    EDGE_T,
    SHAPE_ID,
    EDGE_ID,
    GLOBAL_EDGE_ID
};
enum { IS_BOUNDARY = GLOBAL_EDGE_ID + 1, VALID, EDGE_ENDS, EDGE_SIDES, EDGE_OFFSETS };
enum { FOUND = ACTIVE + 1 };

static rg_status search(const rg_job *job, rg_arena *arena) {
    const rg_scene *scene = job->object;
    rg_world world = rg_world_of(&scene->edges.tree);
    memcpy(world.origin, scene->world.origin, sizeof world.origin);
    rg_nearest_batch batch = {
        .queries = {&world, job->precision, job->ports[POINTS], job->ports[ACTIVE]},
        .directions = job->ports[DIRECTIONS],
        .tmax = job->ports[TMAX],
        .k = job->ports[FOUND].width,
        .limit = INFINITY,
        .ids = job->ports[FOUND].value};
    return rg_find_nearest_segments(&batch, job->rows, &job->watch, arena);
}

static rg_status resolve(const rg_call *call, rg_plan *plan) {
    if (call->arrays[TMAX].dtype && !call->arrays[DIRECTIONS].dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT, "tmax is given without directions");
    rg_set_dim(&plan->dims, 'K', (int64_t)call->options[0]);
    return rg_require_prepared(call, plan, RG_EDGE_SEARCH);
}

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)

/* `rows_` is the shape of a scalar output, and `terms` 1 if there are slots. */
#define NEAREST_EDGES(operation, rows_, slots_, terms, least_k, most_k)                            \
    const rg_op rg_op_##operation = {                                                              \
        .name = #operation,                                                                        \
        .independent_rows = true,                                                                  \
        .holder = &rg_scene_holder,                                                                \
        .arrays = {{"points", "N,3", RG_DIFFERENTIABLE},                                           \
                   {"directions", "N,3", RG_DIFFERENTIABLE | RG_OPTIONAL},                         \
                   {"tmax", "N", RG_OPTIONAL},                                                     \
                   {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG},                            \
                   RG_HELD_BY_SCENE("vertices", "V,3", RG_SCENE_VERTICES),                         \
                   RG_HELD_BY_SCENE("transforms", "S,4,4", RG_SCENE_TRANSFORMS),                   \
                   {"distance", rows_, SMOOTH},                                                    \
                   {"point", rows_ ",3", SMOOTH},                                                  \
                   {"ray_t", rows_, SMOOTH},                                                       \
                   {"edge_point", rows_ ",3", SMOOTH},                                             \
                   {"edge_t", rows_, SMOOTH},                                                      \
                   {"shape_id", rows_, RG_OUTPUT, RG_INDEX},                                       \
                   {"edge_id", rows_, RG_OUTPUT, RG_INDEX},                                        \
                   {"global_edge_id", rows_, RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE, RG_INDEX,      \
                    'E'},                                                                          \
                   {"is_boundary", rows_, RG_OUTPUT, RG_FLAG},                                     \
                   {"valid", rows_, RG_OUTPUT, RG_FLAG},                                           \
                   RG_EDGE_TABLES,                                                                 \
                   RG_FROM_SCENE("edge_offsets", "S", RG_INDEX, RG_SCENE_EDGE_OFFSETS)},           \
        .options = {{"k", 1, least_k, most_k, true}},                                              \
        .resolve = resolve,                                                                        \
        .stages = {{.procedure = search,                                                           \
                    .rows = 'N',                                                                   \
                    .ports = {{RG_READS, POINTS},                                                  \
                              {RG_READS, DIRECTIONS},                                              \
                              {RG_READS, TMAX},                                                    \
                              {RG_READS, ACTIVE},                                                  \
                              {RG_WRITES, GLOBAL_EDGE_ID}}},                                       \
                   {.kernel = &rg_near_edge_kernel,                                                \
                    .rows = 'N',                                                                   \
                    .slots = (slots_),                                                             \
                    .ports = {RG_PLACED_EDGE_PORTS(2),                                             \
                              {RG_READS, EDGE_OFFSETS},                                            \
                              {RG_WRITES, SHAPE_ID},                                               \
                              {RG_WRITES, EDGE_ID},                                                \
                              {RG_WRITES, IS_BOUNDARY},                                            \
                              {RG_READS, GLOBAL_EDGE_ID},                                          \
                              {RG_READS, POINTS, terms},                                           \
                              {RG_READS, DIRECTIONS, terms},                                       \
                              {RG_READS, TMAX},                                                    \
                              {RG_WRITES, DISTANCE},                                               \
                              {RG_WRITES, POINT},                                                  \
                              {RG_WRITES, RAY_T},                                                  \
                              {RG_WRITES, EDGE_POINT},                                             \
                              {RG_WRITES, EDGE_T},                                                 \
                              {RG_WRITES, VALID}}}}};                                              \
    RG_TYPED_METHODS(rg_scene_##operation, operation, rg_scene, rg_nearest_edges)

NEAREST_EDGES(nearest_edge, "N", 0, 0, 0, 1)
NEAREST_EDGES(nearest_edges, "N,K", 'K', 1, 1, RG_MAX_PRIMITIVES)
