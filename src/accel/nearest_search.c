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

rg_status rg_find_nearest_triangles(const rg_nearest_batch *batch, int64_t rows,
                                    const rg_watch *watch) {
    launch l = {rg_nearest_triangles[rg_simd_level()], batch};
    return rg_for_each(rows, rg_query_grain(rows, 1), search_range, &l, watch);
}

rg_status rg_find_nearest_segments(const rg_nearest_batch *batch, int64_t rows,
                                   const rg_watch *watch) {
    launch l = {rg_nearest_segments[rg_simd_level()], batch};
    return rg_for_each(rows, rg_query_grain(rows, batch->k), search_range, &l, watch);
}
