#include "points/farthest.h"

#include "backend/backend.h"
#include "backend/cpu/simd.h"

RG_BUILDS(rg_range_function, rg_sample_farthest);

enum { START, INDEX };

static rg_status sample(const rg_job *job, rg_arena *arena) {
    const rg_point_index *index = job->object;
    const rg_point_tree *totals = &index->trees[index->item_count];
    size_t real_bytes = rg_dtype_size(job->precision),
           slots = (size_t)totals->first_node * RG_WIDTH;
    rg_sampling s = {index, job->ports[START].value, job->ports[INDEX].value,
                     (int64_t)job->options[0]};
    s.point_distances =
        rg_arena_take(arena, (size_t)totals->first_leaf * RG_POINTS_PER_LEAF * real_bytes);
    s.slot_distances = rg_arena_take(arena, slots * real_bytes);
    s.slot_places = rg_arena_take(arena, slots * sizeof(int32_t));
    rg_range_function *function = rg_sample_farthest[rg_simd_level()][job->precision == RG_FLOAT64];
    return arena->measuring ? RG_OK : rg_for_each(job->rows, 1, function, &s, &job->watch);
}

static rg_status resolve(const rg_call *call, rg_plan *plan) {
    const rg_point_index *index = call->object;
    const int32_t *start = call->arrays[START].dtype ? call->arrays[START].data : NULL;
    for (int64_t item = 0; start && item < index->item_count; item++) {
        int32_t first = index->trees[item].first_point, end = index->trees[item + 1].first_point;
        if (start[item] != -1 && (start[item] < first || start[item] >= end))
            return RG_FAIL(
                RG_INVALID_ARGUMENT,
                "start[%lld] is %d, out of range for its item's points, which run from %d up to %d",
                (long long)item, start[item], first, end);
    }
    rg_set_dim(&plan->dims, 'K', (int64_t)call->options[0]);
    return RG_OK;
}

const rg_op rg_op_farthest_points = {
    .name = "farthest_points",
    .host_only = true,
    .holder = &rg_point_index_holder,
    .arrays = {{"start", "B", RG_OPTIONAL, RG_INDEX}, {"index", "B,K", RG_OUTPUT, RG_INDEX}},
    .options = {{"k", 1, 0, RG_MAX_PRIMITIVES, true}},
    .resolve = resolve,
    .stages = {{NULL, sample, 'B', {{RG_READS, START}, {RG_WRITES, INDEX}}}}};

RG_TYPED_QUERY(rg_points_farthest_points, farthest_points, rg_point_index, rg_farthest_points)
