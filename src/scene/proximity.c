/* The operations closest_point and winding_number. */
#include "scene/proximity.h"

#include "backend/backend.h"
#include "backend/cpu/simd.h"
#include "raygrad/proximity.h"
#include "scene/scene.h"

RG_ROW_BUILDS(rg_foot_kernel);
RG_ROW_BUILDS(rg_curtain_kernel);

/* Both begin with these arrays. Searches have the first three as ports, and then their own. */
enum { POINTS, SHAPES, ACTIVE, VERTICES, TRANSFORMS };

/* clang-format off */
#define QUERY_ARRAYS \
    {"points", "N,3", RG_DIFFERENTIABLE}, \
    {"shapes", "N", RG_OPTIONAL, RG_INDEX, 'S'}, \
    {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG}, \
    RG_HELD_BY_SCENE("vertices", "V,3", RG_SCENE_VERTICES), \
    RG_HELD_BY_SCENE("transforms", "S,4,4", RG_SCENE_TRANSFORMS)
#define QUERY_PORTS {RG_READS, POINTS}, {RG_READS, SHAPES}, {RG_READS, ACTIVE}
/* clang-format on */

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)

rg_queries rg_point_queries(const rg_job *job) {
    const rg_scene *scene = job->object;
    return (rg_queries){&scene->world,      job->precision,
                        job->ports[POINTS], job->ports[ACTIVE],
                        job->ports[SHAPES], rg_scene_data(scene, &scene->parts)};
}

static rg_status find_faces(const rg_job *job, rg_arena *arena) {
    double most = job->options[FOOT_MAX_DISTANCE];
    rg_nearest_batch batch = {.queries = rg_point_queries(job),
                              .k = 1,
                              .limit = most > 0 ? most * most : INFINITY,
                              .ids = job->ports[NEAR_RESULT].value};
    return rg_find_nearest_triangles(&batch, job->rows, &job->watch, arena);
}

static rg_status find_sides(const rg_job *job, rg_arena *arena) {
    if (job->options[FOOT_IS_SIGNED] != 0)
        return rg_run_windings(job, RG_WINDING_SIDE, arena);
    rg_fill(arena, job->ports[NEAR_RESULT].value, 0, (size_t)job->rows);
    return RG_OK;
}

static rg_status require_sign(const rg_call *call, rg_plan *plan) {
    return rg_require_prepared(call, plan, call->options[FOOT_IS_SIGNED] != 0 ? RG_WINDING : 0);
}

enum { DISTANCE = TRANSFORMS + 1, DIST2, POINT, BARYCENTRIC, SHAPE_ID, PRIM_ID, GLOBAL_PRIM_ID };
enum { INSIDE = GLOBAL_PRIM_ID + 1, VALID, SHAPE_ROWS, FACES, FACE_OFFSETS };

const rg_op rg_op_closest_point = {
    .name = "closest_point",
    .independent_rows = true,
    .holder = &rg_scene_holder,
    .arrays = {QUERY_ARRAYS,
               {"distance", "N", SMOOTH},
               {"dist2", "N", SMOOTH},
               {"point", "N,3", SMOOTH},
               {"barycentric", "N,3", SMOOTH},
               {"shape_id", "N", RG_OUTPUT, RG_INDEX},
               {"prim_id", "N", RG_OUTPUT, RG_INDEX},
               {"global_prim_id", "N", RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE, RG_INDEX, 'G'},
               {"inside", "N", RG_OUTPUT | RG_SAVED, RG_FLAG},
               {"valid", "N", RG_OUTPUT, RG_FLAG},
               RG_FROM_SCENE("shape_rows", "S,4", RG_INDEX, RG_SCENE_SHAPE_ROWS),
               RG_FROM_SCENE("faces", "F,3", RG_INDEX, RG_SCENE_FACES),
               RG_FROM_SCENE("face_offsets", "S", RG_INDEX, RG_SCENE_FACE_OFFSETS)},
    .options = {{"is_signed", 0, 0, 1, true}, {"max_distance", 0, 0, INFINITY}},
    .resolve = require_sign,
    .stages = {
        {.procedure = find_faces, .rows = 'N', .ports = {QUERY_PORTS, {RG_WRITES, GLOBAL_PRIM_ID}}},
        {.procedure = find_sides, .rows = 'N', .ports = {QUERY_PORTS, {RG_WRITES, INSIDE}}},
        {.kernel = &rg_foot_kernel,
         .rows = 'N',
         .ports = {RG_PLACED_FACE_PORTS(3),
                   {RG_READS, FACE_OFFSETS},
                   {RG_READS, POINTS},
                   {RG_READS, GLOBAL_PRIM_ID},
                   {RG_READS, INSIDE},
                   {RG_WRITES, DISTANCE},
                   {RG_WRITES, DIST2},
                   {RG_WRITES, POINT},
                   {RG_WRITES, BARYCENTRIC},
                   {RG_WRITES, SHAPE_ID},
                   {RG_WRITES, PRIM_ID},
                   {RG_WRITES, VALID}}}}};

RG_TYPED_METHODS(rg_scene_closest_point, closest_point, rg_scene, rg_closest_points)

static rg_status find_windings(const rg_job *job, rg_arena *arena) {
    return rg_run_windings(job, job->options[0] != 0 ? RG_WINDING_EXACT : RG_WINDING_ESTIMATE,
                           arena);
}

/* The most open edges that one point has to sum. Values need only those that do not cancel. */
static int64_t edges_for_a_point(const rg_call *call) {
    bool shortened = call->pass == RG_FORWARD;
    if (!call->arrays[SHAPES].dtype)
        return rg_rim_ends(call->object, shortened).shape[0];
    rg_array offsets = rg_rim_offsets(call->object, shortened, RG_CPU);
    const int32_t *starts = offsets.data;
    int64_t most = 0;
    for (int64_t shape = 1; shape < offsets.shape[0]; shape++)
        most = RG_MAX(most, starts[shape] - starts[shape - 1]);
    return most;
}

/* Only derivatives and exact float64 values need the sum with a slot for each open edge. */
static rg_status count_curtains(const rg_call *call, rg_plan *plan) {
    bool refined =
        call->pass == RG_FORWARD && plan->precision == RG_FLOAT64 && call->options[0] != 0;
    RG_TRY(rg_require_prepared(call, plan, RG_WINDING));
    int64_t open_edges = refined || call->pass != RG_FORWARD ? edges_for_a_point(call) : 0;
    rg_set_dim(&plan->dims, 'B', open_edges);
    rg_set_dim(&plan->dims, 'T', refined && open_edges ? rg_dim(&plan->dims, 'N') : 0);
    if (rg_dim(&plan->dims, 'N') > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "points is limited to 2^31 - 1 rows");
    return RG_OK;
}

enum { WINDING = TRANSFORMS + 1, EDGE_ENDS, EDGE_OFFSETS, SHORT_ENDS, SHORT_OFFSETS, FRACTION };

#define CURTAIN_STAGE(ends, offsets, sum)                                                          \
    {                                                                                              \
        .kernel = &rg_curtain_kernel, .rows = 'N', .slots = 'B', .ports = {                        \
            {RG_READS, ends},                                                                      \
            [EDGE_VERTICES_PORT] = {RG_READS, VERTICES, 2},                                        \
            {RG_READS, TRANSFORMS, 1},                                                             \
            {RG_READS, POINTS, 1},                                                                 \
            {RG_READS, SHAPES},                                                                    \
            {RG_READS, ACTIVE},                                                                    \
            {RG_READS, offsets},                                                                   \
            {RG_WRITES, sum, 1}                                                                    \
        }                                                                                          \
    }

/* The last stage runs for derivatives only, as the one before it has written the values. */
const rg_op rg_op_winding_number = {
    .name = "winding_number",
    .independent_rows = true,
    .holder = &rg_scene_holder,
    .arrays = {QUERY_ARRAYS,
               {"winding", "N", SMOOTH},
               RG_FROM_SCENE("open_edges", "B,4", RG_INDEX, RG_SCENE_RIM_ENDS),
               RG_FROM_SCENE("open_offsets", "O", RG_INDEX, RG_SCENE_RIM_OFFSETS),
               RG_FROM_SCENE("short_edges", "B,4", RG_INDEX, RG_SCENE_SHORT_RIM_ENDS),
               RG_FROM_SCENE("short_offsets", "O", RG_INDEX, RG_SCENE_SHORT_RIM_OFFSETS),
               {"fraction", "T", RG_INTERNAL}},
    .options = {{"exact", 1, 0, 1, true}},
    .resolve = count_curtains,
    .stages = {CURTAIN_STAGE(SHORT_ENDS, SHORT_OFFSETS, FRACTION),
               {.procedure = find_windings,
                .rows = 'N',
                .ports = {QUERY_PORTS, {RG_WRITES, WINDING}, {RG_READS, FRACTION}}},
               CURTAIN_STAGE(EDGE_ENDS, EDGE_OFFSETS, WINDING)}};

RG_TYPED_METHODS(rg_scene_winding_number, winding_number, rg_scene, rg_winding_numbers)
