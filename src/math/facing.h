/* The divisor of a hit's derivatives, on any kind of surface. */
#ifndef RG_MATH_FACING_H
#define RG_MATH_FACING_H

#include "math/vector.h"

#define LEAST_COSINE 1e-6

/* normal . direction, with the cosine kept away from 0 so that derivatives stay bounded. */
RG_KERNEL real bounded_facing(vec3 normal, vec3 direction) {
    real facing = dot(normal, direction) + R(0);
    if (!any_of(absolute(facing) < largest_component(absolute3(direction)) * R(2 * LEAST_COSINE)))
        return facing;
    return with_sign_of(larger(absolute(facing), normalize(direction).length * R(LEAST_COSINE)),
                        facing);
}

#endif
