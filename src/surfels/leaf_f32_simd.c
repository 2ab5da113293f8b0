/* Lists surfels for the builder, and fills their leaves. */
#define RG_EIGHT_LANES_AT_MOST

#include "backend/cpu/simd.h"
#include "surfels/boxed.h"

void RG_ENTRY(rg_list_surfels)(const void *data, int64_t begin, int64_t end, rg_item *items) {
    for (int64_t first = begin; first < end; first += RG_LANES) {
        ints ids = lane_numbers() + (int32_t)first;
        boxed s;
        load_boxed(data, pick_int(ids < (int32_t)end, ids, splat_int(0)), &s);
        for (int lane = 0; lane < RG_LANES && first + lane < end; lane++) {
            rg_box box = {{0}, {0}};
            for (int axis = 0; axis < 3; axis++) {
                box.low[axis] = LANE(s.low[axis], lane);
                box.high[axis] = LANE(s.high[axis], lane);
            }
            items[first + lane] = rg_make_item(box, (int32_t)(first + lane));
        }
    }
}

/* A leaf's surfels are scattered over the arrays. */
RG_KERNEL void prefetch_surfels(const rg_surfel_cloud *cloud, const rg_surfel_leaf *leaf) {
    for (int slot = 0; slot < RG_WIDTH; slot++) {
        size_t offset = (size_t)RG_MAX(leaf->ids[slot], 0) * rg_dtype_size(cloud->precision);
        for (int k = 0; k < RG_SURFEL_ARRAYS; k++)
            __builtin_prefetch((const char *)cloud->arrays[k] + offset * (k == RG_OPACITY ? 1 : 3));
    }
}

/* Spare slots repeat the first surfel. Returns the areas of the others' boxes. */
RG_KERNEL real fill_leaf(const rg_surfel_cloud *cloud, rg_surfel_leaf *leaf, rg_box *box) {
    real areas = R(0), least[8];
    for (int row = 0; row < 8; row++)
        least[row] = R(INFINITY);
    for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
        ints ids = load_int_lanes(leaf->ids + first);
        boxed s;
        load_boxed(cloud, pick_int(ids >= 0, ids, splat_int(leaf->ids[0])), &s);
        store_lanes(leaf->opacity + first, s.opacity);
        store_lanes(leaf->reach_squared + first, pick(ids >= 0, s.reach_squared, R(-1)));
        for (int axis = 0; axis < 3; axis++) {
            for (int k = 0; k < 3; k++)
                store_lanes(leaf->vectors[k][axis] + first, s.vectors[k][axis]);
            least[axis] = smaller(least[axis], s.low[axis]);
            least[4 + axis] = smaller(least[4 + axis], -s.high[axis]);
        }
        areas += keep(ids >= 0, box_area(&s));
    }
    least_of_eight((float *)box, least);
    box->high = -box->high;
    return areas;
}

float RG_ENTRY(rg_refit_surfels)(const void *data, char *tree, rg_node *node, int first, int count,
                                 int64_t ahead) {
    enum { LEAVES_AHEAD = 6 };
    rg_surfel_leaf *leaves = (rg_surfel_leaf *)(tree + rg_child_offset(node->child[first]));
    real areas = R(0);
    for (int i = 0; i < count; i++) {
        if (ahead >= (int64_t)2 * LEAVES_AHEAD) {
            __builtin_prefetch(leaves[i + 2 * LEAVES_AHEAD].ids);
            prefetch_surfels(data, &leaves[i + LEAVES_AHEAD]);
        }
        rg_box box;
        areas += fill_leaf(data, &leaves[i], &box);
        rg_set_slot(node, first + i, box);
    }
    float total = 0;
    for (int lane = 0; lane < RG_LANES; lane++)
        total += LANE(areas, lane);
    return total;
}
