#include "points/point_index.h"

#include "backend/check.h"
#include "backend/cpu/pool.h"
#include "backend/cpu/simd.h"

#include <stdatomic.h>
#include <string.h>

RG_BUILDS(rg_point_fit_function, rg_fit_point_tree);

typedef struct fitting {
    rg_point_index *index;
    const void *points;
    atomic_bool failed;
} fitting;

static void fit_trees(void *data, int64_t begin, int64_t end) {
    fitting *f = data;
    rg_point_fit_function *fit =
        rg_fit_point_tree[rg_simd_level()][f->index->precision == RG_FLOAT64];
    for (int64_t item = begin; item < end; item++)
        if (fit(f->index, &f->index->trees[item], f->points) != RG_OK)
            atomic_store(&f->failed, true);
}

/* Threads share the work of each tree, unless there are trees enough to go around. */
static rg_status fit_index(rg_point_index *index, const void *points) {
    fitting f = {index, points, false};
    rg_point_tree *trees = index->trees;
    int64_t largest = 0, count = index->item_count;
    for (int64_t item = 0; item < count; item++)
        largest = RG_MAX(largest, trees[item].point_count);
    uint64_t mode = rg_standard_float_mode();
    if (largest * 2 * rg_get_num_threads() <= trees[count].first_point)
        (void)rg_for_each(count, 4096 / (largest + 64) + 1, fit_trees, &f, NULL);
    else
        fit_trees(&f, 0, count);
    rg_restore_float_mode(mode);
    for (int64_t item = 0; item < count; item++) {
        trees[item + 1].first_leaf =
            trees[item].first_leaf + RG_MAX(trees[item].tree.leaf_count, 1);
        trees[item + 1].first_node = trees[item].first_node + trees[item].tree.node_count;
        index->trees_built += trees[item].was_built;
        index->trees_refitted += !trees[item].was_built;
    }
    index->version++;
    return atomic_load(&f.failed) ? RG_FAIL(RG_OUT_OF_MEMORY, "out of memory for the point index")
                                  : RG_OK;
}

static rg_status check_cloud(const rg_array *points, const rg_array *offsets, rg_dims *dims) {
    dims->device = points->device;
    RG_TRY(rg_match_array(points, "points", points->dtype == RG_FLOAT64 ? RG_FLOAT64 : RG_FLOAT32,
                          "R,D", dims));
    int64_t count = rg_dim(dims, 'R'), columns = rg_dim(dims, 'D');
    if (count > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "points has %lld rows, over the limit of 2^28",
                       (long long)count);
    if (columns < 1 || columns > RG_MAX_POINT_COLUMNS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "points must have from 1 to %d columns, not %lld",
                       RG_MAX_POINT_COLUMNS, (long long)columns);
    if (!offsets->dtype)
        return RG_OK;
    dims->device = RG_CPU;
    RG_TRY(rg_match_array(offsets, "offsets", RG_INT32, "O", dims));
    return rg_check_offsets(offsets, "offsets", count, NULL);
}

static int64_t host_tree_count(int32_t device, int64_t item_count) {
    return device == RG_CPU ? item_count + 1 : 0;
}

/* `first_points` follows the trees. */
static size_t own_bytes(int32_t device, int64_t item_count) {
    return sizeof(rg_point_index) +
           (size_t)host_tree_count(device, item_count) * sizeof(rg_point_tree) +
           (size_t)(item_count + 1) * sizeof(int32_t);
}

static rg_status build_on_host(rg_point_index *index, const void *points) {
    const int32_t *firsts = index->first_points;
    for (int64_t item = 0, count = index->item_count; item <= count; item++)
        index->trees[item] =
            (rg_point_tree){.first_point = firsts[item],
                            .point_count = item < count ? firsts[item + 1] - firsts[item] : 0};
    rg_pool_start();
    return fit_index(index, points);
}

rg_status rg_point_index_create(rg_array points, rg_array offsets, rg_point_index **index) {
    RG_REQUIRE(index);
    rg_dims dims = {0};
    RG_TRY(check_cloud(&points, &offsets, &dims));
    int32_t whole[2] = {0, (int32_t)rg_dim(&dims, 'R')};
    int64_t count = offsets.dtype ? offsets.shape[0] - 1 : 1, columns = rg_dim(&dims, 'D');
    rg_point_index *made = rg_allocate(own_bytes(points.device, count));
    if (!made)
        return RG_OUT_OF_MEMORY;
    size_t point_bytes = (size_t)RG_MAX(columns, 3) * rg_dtype_size(points.dtype) + sizeof(int32_t);
    *made = (rg_point_index){.precision = points.dtype,
                             .columns = (int)columns,
                             .leaf_bytes = RG_POINTS_PER_LEAF * point_bytes,
                             .item_count = count,
                             .device = points.device};
    made->first_points =
        memcpy(made->trees + host_tree_count(points.device, count),
               offsets.dtype ? offsets.data : whole, (size_t)(count + 1) * sizeof(int32_t));
    pthread_rwlock_init(&made->lock, NULL);
    rg_status status =
        (made->device == RG_CPU ? build_on_host : rg_plant_forest)(made, points.data);
    if (status == RG_OK)
        *index = made;
    else
        rg_point_index_destroy(made);
    return status;
}

void rg_point_index_destroy(rg_point_index *index) {
    if (!index)
        return;
    for (int64_t item = 0; item < host_tree_count(index->device, index->item_count); item++) {
        rg_tree_release(&index->trees[item].tree);
        rg_free(index->trees[item].nodes);
    }
    rg_buffer_release(&index->block, index->device);
    pthread_rwlock_destroy(&index->lock);
    rg_free(index);
}

static int64_t point_count(const rg_point_index *index) {
    return index->first_points[index->item_count];
}

rg_status rg_point_index_update(rg_point_index *index, rg_array points) {
    RG_REQUIRE(index);
    rg_array model = {
        NULL, index->precision, 2, {point_count(index), index->columns}, index->device};
    RG_TRY(rg_check_like(&points, "", "points", &model));
    pthread_rwlock_wrlock(&index->lock);
    rg_status status = (index->device == RG_CPU ? fit_index : rg_update_forest)(index, points.data);
    pthread_rwlock_unlock(&index->lock);
    return status;
}

static rg_status acquire(const void *object, bool current, rg_plan *plan) {
    (void)current;
    const rg_point_index *index = object;
    pthread_rwlock_rdlock((pthread_rwlock_t *)&index->lock);
    plan->precision = index->precision;
    plan->version = index->version;
    plan->dims.device = index->device;
    rg_set_dim(&plan->dims, 'D', index->columns);
    rg_set_dim(&plan->dims, 'R', point_count(index));
    rg_set_dim(&plan->dims, 'B', index->item_count);
    rg_set_dim(&plan->dims, 'O', index->item_count + 1);
    return RG_OK;
}

static void release(const void *object) {
    pthread_rwlock_unlock(&((rg_point_index *)object)->lock);
}

const rg_holder rg_point_index_holder = {"point index", acquire, NULL, NULL, release};

rg_status rg_point_index_get_info(const rg_point_index *index, rg_point_index_info *info) {
    RG_REQUIRE(index);
    RG_REQUIRE(info);
    pthread_rwlock_rdlock((pthread_rwlock_t *)&index->lock);
    size_t bytes = own_bytes(index->device, index->item_count) + index->block.device_capacity;
    for (int64_t item = 0; item < host_tree_count(index->device, index->item_count); item++)
        bytes += index->trees[item].tree.bytes + index->trees[item].node_bytes;
    *info = (rg_point_index_info){index->version, point_count(index), index->item_count,
                                  (int64_t)bytes, index->trees_built, index->trees_refitted};
    release(index);
    return RG_OK;
}
