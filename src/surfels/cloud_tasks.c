/* The work of making a cloud. */
#include "accel/radix_tree.h"
#include "backend/task.h"
#include "surfels/boxed.h"

RG_KERNEL void fill_opacities(const rg_surfel_cloud *cloud, int64_t id) {
    rg_write_real(cloud->arrays[RG_OPACITY], cloud->precision, id, 1);
}

RG_TASK(fill_opacities, rg_surfel_cloud)

enum { SAMPLES = 61 };

typedef struct sampling {
    const double *centers;
    int64_t count;
    double *origin;
} sampling;

/* The median of some centers, which a few stray surfels cannot drag away from the others. */
RG_KERNEL void find_median_center(const sampling *s, int64_t axis) {
    double sorted[SAMPLES];
    for (int k = 0; k < SAMPLES; k++) {
        double value = s->centers[k * s->count / SAMPLES * 3 + axis];
        int i = k;
        for (; i > 0 && sorted[i - 1] > value; i--)
            sorted[i] = sorted[i - 1];
        sorted[i] = value;
    }
    s->origin[axis] = sorted[SAMPLES / 2];
}

RG_TASK(find_median_center, sampling)

typedef struct surfel_fitting {
    rg_radix_tree tree;
    rg_surfel_cloud cloud;
} surfel_fitting;

RG_KERNEL void fit_surfels(const surfel_fitting *f, int64_t place) {
    rg_lone_surfel *leaf = (rg_lone_surfel *)rg_radix_leaf(&f->tree, place);
    boxed s;
    load_boxed(&f->cloud, leaf->id, &s);
    for (int k = 0; k < 3; k++)
        for (int axis = 0; axis < 3; axis++)
            leaf->vectors[k][axis] = s.vectors[k][axis];
    leaf->reach_squared = s.reach_squared;
    leaf->opacity = s.opacity;
    rg_fit_upward(&f->tree, place,
                  rg_leaf_subtree(leaf->id, from_array(s.low), from_array(s.high), box_area(&s)));
}

RG_TASK(fit_surfels, surfel_fitting)

#if RG_HOST
rg_status rg_make_surfels_opaque(void *data, rg_arena *arena) {
    const rg_surfel_cloud *cloud = data;
    launch_fill_opacities(arena, cloud->count, cloud);
    return RG_OK;
}

rg_status rg_choose_surfel_origin(void *data, rg_arena *arena) {
    rg_surfel_cloud *cloud = data;
    double *origin = cloud->world.origin;
    sampling s = {cloud->arrays[RG_CENTERS], cloud->count,
                  arena->queue ? rg_arena_take(arena, sizeof cloud->world.origin) : origin};
    launch_find_median_center(arena, 3, &s);
    return rg_read_back(arena, origin, s.origin, sizeof cloud->world.origin);
}

void rg_fit_lone_surfels(const void *data, const rg_radix_tree *tree, rg_arena *arena) {
    launch_fit_surfels(arena, tree->count,
                       &(surfel_fitting){*tree, *(const rg_surfel_cloud *)data});
}
#endif
