/* Moves a point by a weighted sum of rows of the palette: the top of a matrix, or a dual quaternion
 * (Kavan, Collins, Zara and O'Sullivan, Skinning with Dual Quaternions, 2007). */
#ifndef RG_ANIMATE_SKIN_H
#define RG_ANIMATE_SKIN_H

#include "animate/deform.h"
#include "animate/quaternion.h"

/* The point moves by `factor` times `step`, which needs no unit quaternion. */
typedef struct screw_motion {
    quaternion turn, dual;
    vec3 arm, step;
    real factor; /* 0 where nothing has weight */
} screw_motion;

RG_KERNEL screw_motion screw_motion_of(const real *sum, vec3 point) {
    screw_motion m;
    m.turn = quaternion_from_array(sum);
    m.dual = quaternion_from_array(sum + 4);
    m.arm = add(add_scaled(cross(m.turn.v, point), point, m.turn.w), m.dual.v);
    m.step =
        add_scaled(add_scaled(cross(m.turn.v, m.arm), m.dual.v, m.turn.w), m.turn.v, -m.dual.w);
    m.factor = reciprocal_or_zero(R(0.5) * dot_quaternions(m.turn, m.turn));
    return m;
}

RG_KERNEL vec3 skinned_point(bool is_dual, const real *sum, vec3 point) {
    if (!is_dual) {
        affine map = affine_from_matrix(sum);
        return map_point(&map, point);
    }
    screw_motion m = screw_motion_of(sum, point);
    return add_scaled(keep3(m.factor != R(0), point), m.step, m.factor);
}

/* For matrices, the gradient of the sum does not depend on the sum. */
RG_KERNEL void matrix_sum_vjp(vec3 point, vec3 grad, real *grad_sum) {
    affine grad_map = {{scale(grad, point.x), scale(grad, point.y), scale(grad, point.z)}, grad};
    affine_to_matrix(&grad_map, R(0), grad_sum);
}

/* Returns the point's gradient, and sets the sum's, of PALETTE_WIDTH numbers. */
RG_KERNEL vec3 skinned_point_vjp(bool is_dual, const real *sum, vec3 point, vec3 grad,
                                 real *grad_sum) {
    if (!is_dual) {
        affine map = affine_from_matrix(sum);
        matrix_sum_vjp(point, grad, grad_sum);
        return dot_each(map.columns, grad);
    }
    screw_motion m = screw_motion_of(sum, point);
    vec3 grad_step = scale(grad, m.factor), grad_arm = cross(grad_step, m.turn.v);
    vec3 grad_axis = add(cross(m.arm, grad_step), cross(point, grad_arm));
    quaternion grad_turn = make_quaternion(dot(grad_step, m.dual.v) + dot(grad_arm, point),
                                           add_scaled(grad_axis, grad_step, -m.dual.w));
    quaternion through_factor = scale_quaternion(m.turn, -dot(grad_step, m.step) * m.factor);
    quaternion_to_array(add_quaternions(grad_turn, through_factor), grad_sum);
    quaternion_to_array(
        make_quaternion(-dot(grad_step, m.turn.v), add_scaled(grad_arm, grad_step, m.turn.w)),
        grad_sum + 4);
    for (int k = DUAL_WIDTH; k < MATRIX_WIDTH; k++)
        grad_sum[k] = R(0);
    vec3 grad_point = add_scaled(cross(grad_arm, m.turn.v), grad_arm, m.turn.w);
    return add(keep3(m.factor != R(0), grad), grad_point);
}

#endif
