/* The operations knn, ball_query and ball_pairs. */
#include "backend/check.h"
#include "backend/cpu/simd.h"
#include "points/neighbor_search.h"
#include "points/pair.h"
#include "points/slots.h"

RG_ROW_BUILDS(rg_pair_kernel);

enum { QUERY, REFERENCE, QUERY_OFFSETS, DIST2, INDEX, VALID, COUNT };
enum { STARTS = QUERY_OFFSETS + 1, PAIRS_DIST2, PAIRS_INDEX, QUERY_INDEX };
enum { K, SKIP_SELF, RADIUS, FIRST };
enum { PAIRS_SKIP_SELF, PAIRS_RADIUS, PAIR_COUNT };
enum { QUERY_PORT, OFFSETS_PORT, DIST2_PORT, INDEX_PORT, LAST_PORT };

static rg_status run_search(const rg_job *job, rg_neighbor_batch batch, rg_arena *arena) {
    bool heaps =
        batch.starts || batch.k > (arena->queue ? RG_MOST_IN_REGISTERS : RG_MOST_SHORTLISTED);
    int32_t whole[2] = {0, (int32_t)job->rows};
    batch.index = job->object;
    batch.queries = job->ports[QUERY_PORT].value;
    batch.query_offsets = job->ports[OFFSETS_PORT].value ? job->ports[OFFSETS_PORT].value : whole;
    batch.distances = job->ports[DIST2_PORT].value;
    batch.ids = job->ports[INDEX_PORT].value;
    size_t slots = (size_t)(job->ports[INDEX_PORT].length * job->ports[INDEX_PORT].width);
    if (heaps && batch.ids && !batch.distances)
        batch.distances = rg_arena_take(arena, slots * rg_dtype_size(job->precision));
    if (heaps && batch.distances && !batch.ids)
        batch.ids = rg_arena_take(arena, slots * sizeof *batch.ids);
    return rg_find_neighbors(&batch, job->rows, &job->watch, arena);
}

static rg_status find_nearest(const rg_job *job, rg_arena *arena) {
    const double *options = job->options;
    rg_neighbor_batch batch = {
        .radius = INFINITY, .skip_self = options[SKIP_SELF] != 0, .k = (int64_t)options[K]};
    return run_search(job, batch, arena);
}

static rg_status find_in_balls(const rg_job *job, rg_arena *arena) {
    const double *options = job->options;
    rg_neighbor_batch batch = {.radius = options[RADIUS],
                               .skip_self = options[SKIP_SELF] != 0,
                               .by_id = options[FIRST] != 0,
                               .k = (int64_t)options[K],
                               .counts = job->ports[LAST_PORT].value};
    return run_search(job, batch, arena);
}

static rg_status find_pairs(const rg_job *job, rg_arena *arena) {
    rg_neighbor_batch batch = {.radius = job->options[PAIRS_RADIUS],
                               .skip_self = job->options[PAIRS_SKIP_SELF] != 0,
                               .starts = job->ports[LAST_PORT].value};
    return run_search(job, batch, arena);
}

static rg_status resolve_queries(const rg_call *call, const rg_plan *plan, bool skip_self) {
    long long rows = rg_dim(&plan->dims, 'N'), points = rg_dim(&plan->dims, 'R');
    if (rows > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "query is limited to 2^31 - 1 rows");
    if (call->pass != RG_FORWARD && !call->arrays[REFERENCE].dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT, "derivatives need reference");
    if (skip_self && rows != points)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "skip_self needs a query for each point, but there are %lld and %lld", rows,
                       points);
    if (!call->arrays[QUERY_OFFSETS].dtype && rg_dim(&plan->dims, 'B') != 1)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "the points are a batch of %lld, so query_offsets is needed",
                       (long long)rg_dim(&plan->dims, 'B'));
    return RG_OK;
}

static rg_status resolve_slots(const rg_call *call, rg_plan *plan) {
    rg_set_dim(&plan->dims, 'K', (int64_t)call->options[K]);
    return resolve_queries(call, plan, call->options[SKIP_SELF] != 0);
}

static rg_status resolve_pairs(const rg_call *call, rg_plan *plan) {
    rg_array model = {NULL, RG_INT32, 1, {rg_dim(&plan->dims, 'N') + 1}, plan->dims.device};
    RG_TRY(rg_check_like(&call->arrays[STARTS], "", "starts", &model));
    rg_set_dim(&plan->dims, 'M', (int64_t)call->options[PAIR_COUNT]);
    return resolve_queries(call, plan, call->options[PAIRS_SKIP_SELF] != 0);
}

static rg_status check_queries(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    const rg_array *offsets = &call->arrays[QUERY_OFFSETS];
    return offsets->dtype
               ? rg_check_offsets(offsets, "query_offsets", rg_dim(&plan->dims, 'N'), arena)
               : RG_OK;
}

static rg_status check_pairs(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    RG_TRY(rg_check_offsets(&call->arrays[STARTS], "starts", rg_dim(&plan->dims, 'M'), arena));
    return check_queries(call, plan, arena);
}

/* clang-format off */
#define CLOUDS \
    {"query", "N,D", RG_DIFFERENTIABLE}, \
    {"reference", "R,D", RG_DIFFERENTIABLE | RG_OPTIONAL}, \
    {"query_offsets", "O", RG_OPTIONAL | RG_TIES_ROWS, RG_INDEX}
#define RESULTS(shape) \
    {"dist2", shape, RG_OUTPUT | RG_DIFFERENTIABLE}, \
    {"index", shape, RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE, RG_INDEX, 'R'}
#define SEARCH_PORTS(dist2) \
    {RG_READS, QUERY}, {RG_READS, QUERY_OFFSETS}, {RG_WRITES, dist2}, {RG_WRITES, (dist2) + 1}
#define PAIR_PORTS(dist2) \
    {RG_READS, QUERY, 1}, {RG_READS, REFERENCE, 1}, {RG_READS, (dist2) + 1}, {RG_WRITES, dist2}
#define SLOT_STAGES \
    {NULL, rg_mark_valid_slots, 'N', {{RG_READS, INDEX}, {RG_WRITES, VALID}}, 'K'}, \
    {&rg_pair_kernel, NULL, 'N', {PAIR_PORTS(DIST2)}, 'K'}
#define K_OPTION {"k", 1, 1, RG_MAX_PRIMITIVES, true}
#define SKIP_OPTION {"skip_self", 0, 0, 1, true, .ties_rows = true}
#define RADIUS_OPTION {"radius", 1, 0, INFINITY}
/* clang-format on */

const rg_op rg_op_knn = {.name = "knn",
                         .independent_rows = true,
                         .holder = &rg_point_index_holder,
                         .arrays = {CLOUDS, RESULTS("N,K"), {"valid", "N,K", RG_OUTPUT, RG_FLAG}},
                         .options = {K_OPTION, SKIP_OPTION},
                         .resolve = resolve_slots,
                         .check = check_queries,
                         .stages = {{NULL, find_nearest, 'N', {SEARCH_PORTS(DIST2)}}, SLOT_STAGES}};

const rg_op rg_op_ball_query = {
    .name = "ball_query",
    .independent_rows = true,
    .holder = &rg_point_index_holder,
    .arrays = {CLOUDS,
               RESULTS("N,K"),
               {"valid", "N,K", RG_OUTPUT, RG_FLAG},
               {"count", "N", RG_OUTPUT, RG_INDEX}},
    .options = {K_OPTION, SKIP_OPTION, RADIUS_OPTION, {"first", 0, 0, 1, true}},
    .resolve = resolve_slots,
    .check = check_queries,
    .stages = {{NULL, find_in_balls, 'N', {SEARCH_PORTS(DIST2), {RG_WRITES, COUNT}}}, SLOT_STAGES}};

const rg_op rg_op_ball_pairs = {
    .name = "ball_pairs",
    .holder = &rg_point_index_holder,
    .arrays = {CLOUDS,
               {"starts", "S", 0, RG_INDEX},
               RESULTS("M"),
               {"query_index", "M", RG_OUTPUT | RG_SAVED, RG_INDEX, 'N'}},
    .options = {SKIP_OPTION, RADIUS_OPTION, {"pair_count", 0, 0, INT32_MAX, true}},
    .resolve = resolve_pairs,
    .check = check_pairs,
    .stages = {{NULL, find_pairs, 'N', {SEARCH_PORTS(PAIRS_DIST2), {RG_READS, STARTS}}},
               {NULL, rg_number_slots, 'N', {{RG_READS, STARTS}, {RG_WRITES, QUERY_INDEX}}},
               {&rg_pair_kernel, NULL, 'M', {PAIR_PORTS(PAIRS_DIST2), {RG_READS, QUERY_INDEX}}}}};

RG_TYPED_METHODS(rg_points_knn, knn, rg_point_index, rg_knn)
RG_TYPED_METHODS(rg_points_ball_query, ball_query, rg_point_index, rg_ball_query)
RG_TYPED_METHODS(rg_points_ball_pairs, ball_pairs, rg_point_index, rg_ball_pairs)
