/* A forest's block, and when to build or refit it. */
#include "backend/backend.h"
#include "base/device.h"
#include "points/point_index.h"

typedef void split_function(const rg_forest *forest, const void *points, rg_arena *arena);
typedef void fit_function(const rg_forest *forest, const void *points, bool is_new,
                          rg_arena *arena);

RG_REAL_BUILDS(split_function, rg_split_forest);
RG_REAL_BUILDS(fit_function, rg_fit_forest);

static void lay_out(rg_forest *f, size_t real_bytes, rg_arena *block) {
    size_t items = (size_t)f->item_count, points = (size_t)f->point_count;
    size_t leaves = (size_t)f->leaf_count;
    f->first_points = rg_arena_take(block, (items + 1) * sizeof *f->first_points);
    f->first_leaves = rg_arena_take(block, (items + 1) * sizeof *f->first_leaves);
    f->boxes = rg_arena_take(block, 2 * leaves * 8 * real_bytes);
    f->points = rg_arena_take(block, points * 4 * real_bytes);
    f->further_columns =
        rg_arena_take(block, points * (size_t)RG_MAX(f->columns - 3, 0) * real_bytes);
    f->places = rg_arena_take(block, points * sizeof *f->places);
    f->links = rg_arena_take(block, leaves * sizeof *f->links);
    f->has_decayed = rg_arena_take(block, sizeof *f->has_decayed);
}

typedef struct work {
    const rg_point_index *index;
    const void *points;
    int32_t has_decayed;
} work;

static rg_status build(void *data, rg_arena *arena) {
    const work *w = data;
    int precision = w->index->precision == RG_FLOAT64;
    rg_split_forest[precision](&w->index->forest, w->points, arena);
    rg_fit_forest[precision](&w->index->forest, w->points, true, arena);
    return RG_OK;
}

static rg_status refit(void *data, rg_arena *arena) {
    work *w = data;
    const rg_forest *forest = &w->index->forest;
    rg_fit_forest[w->index->precision == RG_FLOAT64](forest, w->points, false, arena);
    return rg_read_back(arena, &w->has_decayed, forest->has_decayed, sizeof w->has_decayed);
}

static rg_status make_block(rg_point_index *index, int32_t *first_leaves) {
    const int32_t *first_points = index->first_points;
    rg_forest *f = &index->forest;
    *f = (rg_forest){.item_count = index->item_count,
                     .point_count = first_points[index->item_count],
                     .columns = index->columns};
    first_leaves[0] = 0;
    for (int64_t item = 0; item < f->item_count; item++) {
        int32_t points = first_points[item + 1] - first_points[item];
        f->most_points = RG_MAX(f->most_points, points);
        first_leaves[item + 1] = f->leaf_count += rg_forest_leaves(points);
    }
    rg_arena block = rg_measuring_arena();
    lay_out(f, rg_dtype_size(index->precision), &block);
    RG_TRY(rg_buffer_reserve_on(&index->block, index->device, rg_arena_bytes_needed(&block)));
    block = rg_arena_over(index->block.on_device);
    lay_out(f, rg_dtype_size(index->precision), &block);
    size_t bytes = (size_t)(f->item_count + 1) * sizeof(int32_t);
    RG_TRY(rg_transfer(index->device, f->first_points, first_points, bytes));
    return rg_transfer(index->device, f->first_leaves, first_leaves, bytes);
}

rg_status rg_plant_forest(rg_point_index *index, const void *points) {
    RG_TRY(rg_device_wait(index->device));
    int32_t *first_leaves = rg_allocate((size_t)(index->item_count + 1) * sizeof *first_leaves);
    rg_status status = first_leaves ? make_block(index, first_leaves) : RG_OUT_OF_MEMORY;
    rg_free(first_leaves);
    RG_TRY(status);
    index->version++;
    index->trees_built += index->item_count;
    return rg_do_work(index->device, NULL, build, &(work){index, points});
}

rg_status rg_update_forest(rg_point_index *index, const void *points) {
    RG_TRY(rg_device_wait(index->device));
    index->version++;
    work w = {index, points};
    RG_TRY(rg_do_work(index->device, NULL, refit, &w));
    rg_status status = w.has_decayed ? rg_do_work(index->device, NULL, build, &w) : RG_OK;
    *(w.has_decayed && status == RG_OK ? &index->trees_built : &index->trees_refitted) +=
        index->item_count;
    return status == RG_OUT_OF_MEMORY ? RG_OK : status; /* a spoiled tree is slow, but right */
}
