/* The operations closest_point and winding_number. */
#include "scene/proximity.h"

#include "backend/backend.h"
#include "backend/cpu/simd.h"
#include "raygrad/proximity.h"
#include "scene/scene.h"

#include <string.h>

RG_ROW_BUILDS(rg_foot_kernel);
RG_ROW_BUILDS(rg_curtain_kernel);

/* Both begin with these arrays. Searches have the first three as ports, and then their own. */
enum { POINTS, SHAPES, ACTIVE, VERTICES, TRANSFORMS };
enum { RESULT_PORT = ACTIVE + 1, FRACTION_PORT };
enum { MOST_WINDINGS = 4096 };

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

static rg_queries queries_of(const rg_job *job) {
    const rg_scene *scene = job->object;
    return (rg_queries){&scene->world,      job->precision,     job->ports[POINTS],
                        job->ports[ACTIVE], job->ports[SHAPES], scene->parts.data};
}

static rg_status find_faces(const rg_job *job, rg_arena *arena) {
    double most = job->options[FOOT_MAX_DISTANCE];
    rg_nearest_batch batch = {.queries = queries_of(job),
                              .k = 1,
                              .limit = most > 0 ? most * most : INFINITY,
                              .ids = job->ports[RESULT_PORT].value};
    return arena->measuring ? RG_OK : rg_find_nearest_triangles(&batch, job->rows, &job->watch);
}

typedef struct windings {
    const rg_job *job;
    rg_winding_batch batch;
} windings;

/* In float64 the fraction is known better than the search knows it. */
static void write_windings(void *data, int64_t begin, int64_t end) {
    const windings *w = data;
    const rg_port_data *ports = w->job->ports;
    float found[MOST_WINDINGS];
    rg_find_windings(&w->batch, begin, end, found);
    for (int64_t row = begin; row < end; row++) {
        double winding = found[row - begin];
        if (w->batch.mode == RG_WINDING_SIDE) {
            ((uint8_t *)ports[RESULT_PORT].value)[row] = winding > 0.5;
            continue;
        }
        if (ports[FRACTION_PORT].length) {
            double fraction = ((const double *)ports[FRACTION_PORT].value)[row];
            winding = fraction + round(winding - fraction);
        }
        rg_write_real(ports[RESULT_PORT].value, w->job->precision, row,
                      isnan(winding) ? 0 : winding);
    }
}

static rg_status run_windings(const rg_job *job, rg_winding_mode mode) {
    const rg_rim *rim = &((const rg_scene *)job->object)->rims.placed;
    windings w = {job, {queries_of(job), rim, mode}};
    int64_t grain = rg_grain(job->rows, 64, rim->tree.memory ? 64 : MOST_WINDINGS);
    return rg_for_each(job->rows, grain, write_windings, &w, &job->watch);
}

static rg_status find_sides(const rg_job *job, rg_arena *arena) {
    if (arena->measuring || !job->rows)
        return RG_OK;
    if (job->options[FOOT_IS_SIGNED] != 0)
        return run_windings(job, RG_WINDING_SIDE);
    memset(job->ports[RESULT_PORT].value, 0, (size_t)job->rows);
    return RG_OK;
}

static rg_status require_sign(const rg_call *call, rg_plan *plan) {
    return rg_require_prepared(call, plan, call->options[FOOT_IS_SIGNED] != 0 ? RG_WINDING : 0);
}

enum { DISTANCE = TRANSFORMS + 1, DIST2, POINT, BARYCENTRIC, SHAPE_ID, PRIM_ID, GLOBAL_PRIM_ID };
enum { INSIDE = GLOBAL_PRIM_ID + 1, VALID, SHAPE_ROWS, FACES, FACE_OFFSETS };

const rg_op rg_op_closest_point = {
    .name = "closest_point",
    .host_only = true,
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
    return arena->measuring
               ? RG_OK
               : run_windings(job, job->options[0] != 0 ? RG_WINDING_EXACT : RG_WINDING_ESTIMATE);
}

/* The most open edges that one point has to sum. Values need only those that do not cancel. */
static int64_t edges_for_a_point(const rg_call *call) {
    bool shortened = call->pass == RG_FORWARD;
    if (!call->arrays[SHAPES].dtype)
        return rg_rim_ends(call->object, shortened).shape[0];
    rg_array offsets = rg_rim_offsets(call->object, shortened);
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
    .host_only = true,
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
