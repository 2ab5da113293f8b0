/* Vectors as colors, and as three numbers of a longer row. */
#ifndef RG_SHADE_TRIPLE_H
#define RG_SHADE_TRIPLE_H

#include "math/vector.h"

RG_KERNEL vec3 times(vec3 a, vec3 b) { return make3(a.x * b.x, a.y * b.y, a.z * b.z); }

RG_KERNEL void to_array(real *v, vec3 a) {
    v[0] = a.x;
    v[1] = a.y;
    v[2] = a.z;
}

RG_KERNEL void add_to_array(real *v, vec3 a) { to_array(v, add(from_array(v), a)); }

#endif
