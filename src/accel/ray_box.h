/* The conservative test of a ray against a box. */
#ifndef RG_ACCEL_RAY_BOX_H
#define RG_ACCEL_RAY_BOX_H

#include "math/vector.h"

/* 1 / direction, finite and with its sign, so that no box test ever multiplies 0 by infinity. */
RG_KERNEL vec3 invert_direction(vec3 d) {
    real most = R(FLT_MAX);
    return larger3(smaller3(make3(R(1) / d.x, R(1) / d.y, R(1) / d.z), make3(most, most, most)),
                   make3(-most, -most, -most));
}

/* How far a ray goes to reach each of three planes. */
RG_KERNEL vec3 plane_distances(vec3 planes, vec3 origin, vec3 inverse) {
    vec3 gap = sub(planes, origin);
    return make3(gap.x * inverse.x, gap.y * inverse.y, gap.z * inverse.z);
}

/* For values that are not NaN, and whose zeros have no sign that matters: one instruction. */
#if RG_HOST || RG_DOUBLE
#define later_of larger
#define sooner_of smaller
#else
#define later_of fmaxf
#define sooner_of fminf
#endif

/* The entry is pulled in by more than the rounding of both ends and of a hit's own t, so a box
 * that holds a hit passes entry <= exit, and has entry <= t. */
RG_KERNEL real box_entry(vec3 near, real tmin) {
    return later_of(later_of(near.x, near.y), later_of(near.z, tmin)) * R(1 - 0x1p-20);
}

RG_KERNEL real box_exit(vec3 far, real tmax) {
    return sooner_of(sooner_of(far.x, far.y), sooner_of(far.z, tmax));
}

#endif
