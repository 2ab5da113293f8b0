/* What either kind of tree takes from a cloud's arrays, in float32. */
#ifndef RG_SURFELS_BOXED_H
#define RG_SURFELS_BOXED_H

#include "math/lane_memory.h"
#include "surfels/cloud.h"
#include "surfels/disc.h"

/* Surfels as the search sees them, with their boxes. */
typedef struct boxed {
    real vectors[3][3], opacity, reach_squared;
    real low[3], high[3];
} boxed;

RG_KERNEL void gather_rounded(const rg_surfel_cloud *cloud, int array, ints ids, real *out,
                              int width) {
    if (cloud->precision == RG_FLOAT32) {
        gather_rows(out, (const float *)cloud->arrays[array], ids, width);
        return;
    }
    const double *values = (const double *)cloud->arrays[array];
    for (int k = 0; k < width; k++) {
        double offset = array == RG_CENTERS ? cloud->world.origin[k] : 0;
        for (int lane = 0; lane < RG_LANES; lane++)
            LANE(out[k], lane) = (float)(values[(int64_t)LANE(ids, lane) * width + k] - offset);
    }
}

/* Boxes are padded for the rounding of a hit's radius and of its t, and then of their own ends. */
RG_INLINE void load_boxed(const rg_surfel_cloud *cloud, ints ids, boxed *s) {
    for (int k = 0; k < 3; k++)
        gather_rounded(cloud, k, ids, s->vectors[k], 3);
    gather_rounded(cloud, RG_OPACITY, ids, &s->opacity, 1);
    s->reach_squared = reach_squared(s->opacity, &cloud->options);
    const real *center = s->vectors[RG_CENTERS];
    const real *u = s->vectors[RG_TANGENT_U], *v = s->vectors[RG_TANGENT_V];
    real reach = root(larger(s->reach_squared, R(0))) + R(0x1p-8);
    real size = larger(largest_magnitude(from_array(u)), largest_magnitude(from_array(v)));
    real to_unit = unit_scale(size);
    for (int axis = 0; axis < 3; axis++) {
        real a = u[axis] * to_unit, b = v[axis] * to_unit;
        real half = reach * root(a * a + b * b) / to_unit + size * R(0x1p-18) +
                    absolute(center[axis]) * R(2 * RG_PAD_BY_POSITION);
        s->low[axis] = center[axis] - half;
        s->high[axis] = center[axis] + half;
    }
}

RG_KERNEL real box_area(const boxed *s) {
    vec3 side = sub(from_array(s->high), from_array(s->low));
    return side.x * side.y + (side.x + side.y) * side.z;
}

#endif
