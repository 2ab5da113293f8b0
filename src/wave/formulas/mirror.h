/* Reflection of directions and points in planes with unit normals. */
#ifndef RG_WAVE_FORMULAS_MIRROR_H
#define RG_WAVE_FORMULAS_MIRROR_H

#include "math/wide_vector.h"

RG_KERNEL vec3 mirror(vec3 v, vec3 normal) { return add_scaled(v, normal, R(-2) * dot(v, normal)); }

/* Returns the gradient of v. */
RG_KERNEL vec3 mirror_vjp(vec3 v, vec3 normal, vec3 grad, vec3 *grad_normal) {
    real grad_along = R(-2) * dot(grad, normal);
    accumulate(grad_normal, add_scaled(scale(grad, R(-2) * dot(v, normal)), v, grad_along));
    return add_scaled(grad, normal, grad_along);
}

RG_KERNEL vec3 mirror_point(vec3 x, vec3 on_plane, vec3 normal) {
    return add_scaled(x, normal, R(-2) * dot(sub(x, on_plane), normal));
}

/* Returns the gradient of x. */
RG_KERNEL vec3 mirror_point_vjp(vec3 x, vec3 on_plane, vec3 normal, vec3 grad, vec3 *grad_on_plane,
                                vec3 *grad_normal) {
    vec3 grad_x = mirror_vjp(sub(x, on_plane), normal, grad, grad_normal);
    accumulate(grad_on_plane, sub(grad, grad_x));
    return grad_x;
}

/* The normal may have any length. If it has none, x stays where it is. */
RG_KERNEL wide3 wide_mirror_point(wide3 x, wide3 on_plane, wide3 normal) {
    wide square = wide_dot(normal, normal) + 1e-300;
    return wide_add_scaled(x, normal, -2.0 * wide_dot(wide_sub(x, on_plane), normal) / square);
}

#endif
