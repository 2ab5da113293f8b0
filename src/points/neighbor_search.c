#include "points/neighbor_search.h"

#include "backend/backend.h"
#include "backend/cpu/simd.h"

#include <stdatomic.h>

RG_REAL_BUILDS(rg_forest_search_function, rg_search_forest);
RG_BUILDS(rg_sameness_function, rg_are_own_points);
RG_BUILDS(rg_neighbor_function, rg_find_homes);
RG_BUILDS(rg_neighbor_function, rg_search_packets);
RG_BUILDS(rg_neighbor_function, rg_discount_selves);

typedef struct launch {
    const rg_neighbor_batch *batch;
    rg_neighbor_function *function; /* NULL to compare the queries with the points */
    atomic_bool differ;
} launch;

static int64_t first_position(const rg_neighbor_batch *batch, int64_t item) {
    return batch->rows ? batch->query_offsets[item]
                       : batch->index->trees[item].first_leaf * RG_POINTS_PER_LEAF;
}

static void run_items(void *data, int64_t begin, int64_t end) {
    launch *l = data;
    const rg_neighbor_batch *batch = l->batch;
    int64_t item = 0;
    for (int64_t span = batch->index->item_count; span > 1; span -= span / 2)
        item += first_position(batch, item + span / 2) <= begin ? span / 2 : 0;
    for (int64_t stop; begin < end; begin = stop, item++) {
        stop = RG_MIN(first_position(batch, item + 1), end);
        if (!batch->rows && !batch->index->trees[item].point_count)
            continue;
        if (l->function)
            l->function(batch, item, begin, stop);
        else if (!atomic_load(&l->differ) &&
                 !rg_are_own_points[rg_simd_level()][batch->index->precision == RG_FLOAT64](
                     batch, item, begin, stop))
            atomic_store(&l->differ, true);
    }
}

static rg_status run_positions(launch *l, int64_t most_grain, const rg_watch *watch) {
    int64_t count = first_position(l->batch, l->batch->index->item_count);
    return rg_for_each(count, rg_grain(count, RG_MIN(256, most_grain), most_grain), run_items, l,
                       watch);
}

static bool are_own_points(const rg_neighbor_batch *batch) {
    launch l = {batch, NULL, false};
    for (int64_t item = 0; item <= batch->index->item_count; item++)
        if (batch->query_offsets[item] != batch->index->trees[item].first_point)
            return false;
    (void)run_positions(&l, 16384, NULL);
    return !atomic_load(&l.differ);
}

rg_status rg_find_neighbors(rg_neighbor_batch *batch, int64_t rows, const rg_watch *watch,
                            rg_arena *arena) {
    const rg_point_index *index = batch->index;
    int level = rg_simd_level(), precision = index->precision == RG_FLOAT64;
    if (arena->queue) {
        rg_search_forest[precision](&index->forest, batch, rows, arena);
        return RG_OK;
    }
    if (arena->measuring || !are_own_points(batch)) {
        batch->homes = rg_arena_take(arena, (size_t)rows * sizeof *batch->homes);
        batch->rows = rg_arena_take(arena, (size_t)rows * sizeof *batch->rows);
        if (!arena->measuring)
            RG_TRY(run_positions(&(launch){batch, rg_find_homes[level][precision], false}, 16384,
                                 &(rg_watch){watch->context, watch->start, 0}));
        uint64_t leaves = (uint64_t)index->trees[index->item_count].first_leaf;
        rg_sort(batch->homes, batch->rows, rows, 64 - __builtin_clzll(leaves | 1), arena);
    }
    if (arena->measuring)
        return RG_OK;
    bool slow_rows = batch->k > 32 || batch->starts || index->columns > 3;
    RG_TRY(run_positions(&(launch){batch, rg_search_packets[level][precision], false},
                         slow_rows ? 64 : 4096, watch));
    batch->rows = NULL;
    if (batch->counts && batch->skip_self)
        return run_positions(&(launch){batch, rg_discount_selves[level][precision], false}, 16384,
                             NULL);
    return RG_OK;
}
