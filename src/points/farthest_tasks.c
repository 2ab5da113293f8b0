/* The operation farthest_points. */
#include "backend/check.h"
#include "backend/task.h"

typedef struct starting {
    const int32_t *start, *first_points;
} starting;

RG_KERNEL bool start_in_item(const starting *s, int64_t item) {
    int32_t id = s->start[item];
    return id == -1 || (id >= s->first_points[item] && id < s->first_points[item + 1]);
}

RG_CHECK(start_in_item, starting)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "points/farthest.h"
#include "points/point_index.h"

RG_BUILDS(rg_range_function, rg_sample_farthest);
RG_REAL_BUILDS(rg_forest_sample_function, rg_sample_forest);

enum { START, INDEX };

static rg_status sample_on_host(const rg_job *job, rg_sampling s, rg_arena *arena) {
    const rg_point_tree *totals = &s.index->trees[s.index->item_count];
    size_t real_bytes = rg_dtype_size(job->precision),
           slots = (size_t)totals->first_node * RG_WIDTH;
    s.point_distances =
        rg_arena_take(arena, (size_t)totals->first_leaf * RG_POINTS_PER_LEAF * real_bytes);
    s.slot_distances = rg_arena_take(arena, slots * real_bytes);
    s.slot_places = rg_arena_take(arena, slots * sizeof(int32_t));
    rg_range_function *function = rg_sample_farthest[rg_simd_level()][job->precision == RG_FLOAT64];
    return arena->measuring ? RG_OK : rg_for_each(job->rows, 1, function, &s, &job->watch);
}

static rg_status sample(const rg_job *job, rg_arena *arena) {
    rg_sampling s = {job->object, job->ports[START].value, job->ports[INDEX].value,
                     (int64_t)job->options[0]};
    if (!arena->queue)
        return sample_on_host(job, s, arena);
    rg_sample_forest[job->precision == RG_FLOAT64](&s.index->forest, &s, arena);
    return RG_OK;
}

static rg_status resolve(const rg_call *call, rg_plan *plan) {
    rg_set_dim(&plan->dims, 'K', (int64_t)call->options[0]);
    return RG_OK;
}

static rg_status check_start(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    const rg_point_index *index = call->object;
    starting s = {call->arrays[START].data,
                  index->device == RG_CPU ? index->first_points : index->forest.first_points};
    int64_t bad = find_not_start_in_item(arena, plan->given & RG_BIT(START) ? index->item_count : 0,
                                         &s, "start", "is out of range for its item's points");
    if (bad < 0)
        return RG_OK;
    return RG_FAIL(
        RG_INVALID_ARGUMENT,
        "start[%lld] is %d, out of range for its item's points, which run from %d up to %d",
        (long long)bad, s.start[bad], s.first_points[bad], s.first_points[bad + 1]);
}

const rg_op rg_op_farthest_points = {
    .name = "farthest_points",
    .holder = &rg_point_index_holder,
    .arrays = {{"start", "B", RG_OPTIONAL, RG_INDEX}, {"index", "B,K", RG_OUTPUT, RG_INDEX}},
    .options = {{"k", 1, 0, RG_MAX_PRIMITIVES, true}},
    .resolve = resolve,
    .check = check_start,
    .stages = {{NULL, sample, 'B', {{RG_READS, START}, {RG_WRITES, INDEX}}}}};

RG_TYPED_QUERY(rg_points_farthest_points, farthest_points, rg_point_index, rg_farthest_points)
#endif
