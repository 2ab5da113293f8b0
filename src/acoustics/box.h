/* Where a ray leaves the box from the origin to `size`. */
#ifndef RG_ACOUSTICS_BOX_H
#define RG_ACOUSTICS_BOX_H

#include "math/vector.h"

/* Gives the distance. Walls are numbered as in rg_shoebox_paths. */
RG_KERNEL real leave_box(vec3 size, vec3 origin, vec3 direction, ints *wall) {
    real sides[3] = {size.x, size.y, size.z}, from[3] = {origin.x, origin.y, origin.z};
    real along[3] = {direction.x, direction.y, direction.z}, nearest = R(INFINITY);
    *wall = splat_int(0);
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        mask rises = along[axis] > R(0);
        real t = pick(rises, sides[axis] - from[axis], from[axis]) / absolute(along[axis]);
        *wall = pick_int(t < nearest,
                         pick_int(rises, splat_int(1), splat_int(0)) + (scalar_int)2 * axis, *wall);
        nearest = smaller(t, nearest);
    }
    return nearest;
}

#endif
