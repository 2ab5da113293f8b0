/* Vectors in float64 whatever `real` is, for the lengths that phases come from. */
#ifndef RG_MATH_WIDE_VECTOR_H
#define RG_MATH_WIDE_VECTOR_H

#include "math/vector.h"

typedef struct wide3 {
    wide x, y, z;
} wide3;

RG_KERNEL wide3 make_wide3(wide x, wide y, wide z) {
    wide3 v = {x, y, z};
    return v;
}

RG_KERNEL wide3 widen3(vec3 a) { return make_wide3(widen(a.x), widen(a.y), widen(a.z)); }
RG_KERNEL vec3 narrow3(wide3 a) { return make3(narrow(a.x), narrow(a.y), narrow(a.z)); }
RG_KERNEL wide3 wide_sub(wide3 a, wide3 b) { return make_wide3(a.x - b.x, a.y - b.y, a.z - b.z); }
RG_KERNEL wide3 wide_scale(wide3 a, wide s) { return make_wide3(a.x * s, a.y * s, a.z * s); }
RG_KERNEL wide wide_dot(wide3 a, wide3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
RG_KERNEL wide wide_length(wide3 a) { return wide_root(wide_dot(a, a)); }

RG_KERNEL wide3 wide_add_scaled(wide3 a, wide3 b, wide s) {
    return make_wide3(a.x + b.x * s, a.y + b.y * s, a.z + b.z * s);
}

RG_KERNEL wide3 wide_cross(wide3 a, wide3 b) {
    return make_wide3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

RG_KERNEL wide wide_distance(vec3 a, vec3 b) { return wide_length(wide_sub(widen3(a), widen3(b))); }

#endif
