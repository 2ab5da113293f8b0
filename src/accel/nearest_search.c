#include "accel/nearest_search.h"

#include "backend/backend.h"
#include "backend/cpu/simd.h"

RG_FLOAT_BUILDS(rg_nearest_function, rg_nearest_triangles);
RG_FLOAT_BUILDS(rg_nearest_function, rg_nearest_segments);

rg_world rg_world_of(const rg_tree *tree) {
    return (rg_world){.tree = tree->memory,
                      .stack_need = tree->stack_need,
                      .bytes = tree->bytes,
                      .visits = tree->visits,
                      .bounds = tree->bounds};
}

int64_t rg_query_grain(int64_t rows, int64_t results_per_row) {
    return results_per_row > RG_MOST_LISTED ? 64 : rg_grain(rows, 64, 4096);
}

typedef struct launch {
    rg_nearest_function *function;
    const rg_nearest_batch *batch;
} launch;

static void search_range(void *data, int64_t begin, int64_t end) {
    const launch *l = data;
    l->function(l->batch, begin, end);
}

static rg_status find(const rg_nearest_batch *batch, bool of_segments, int64_t rows,
                      const rg_watch *watch, rg_arena *arena) {
    if (arena->queue)
        rg_launch_nearest(batch, of_segments, rows, arena);
    if (arena->queue || arena->measuring)
        return RG_OK;
    launch l = {(of_segments ? rg_nearest_segments : rg_nearest_triangles)[rg_simd_level()], batch};
    return rg_for_each(rows, rg_query_grain(rows, batch->k), search_range, &l, watch);
}

rg_status rg_find_nearest_triangles(const rg_nearest_batch *batch, int64_t rows,
                                    const rg_watch *watch, rg_arena *arena) {
    return find(batch, false, rows, watch, arena);
}

rg_status rg_find_nearest_segments(const rg_nearest_batch *batch, int64_t rows,
                                   const rg_watch *watch, rg_arena *arena) {
    rg_nearest_batch own = *batch;
    if (own.k > (arena->queue ? 1 : RG_MOST_LISTED)) /* for heaps */
        own.distances = rg_arena_take(arena, (size_t)(rows * own.k) * sizeof(float));
    return find(&own, true, rows, watch, arena);
}
