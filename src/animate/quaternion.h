/* Quaternions (w, x, y, z) as rotations, with their adjoints. */
#ifndef RG_ANIMATE_QUATERNION_H
#define RG_ANIMATE_QUATERNION_H

#include "math/vector.h"

typedef struct quaternion {
    real w;
    vec3 v;
} quaternion;

RG_KERNEL quaternion make_quaternion(real w, vec3 v) {
    quaternion q = {w, v};
    return q;
}

RG_KERNEL quaternion quaternion_from_array(const real *q) {
    return make_quaternion(q[0], from_array(q + 1));
}

RG_KERNEL void quaternion_to_array(quaternion q, real *out) {
    out[0] = q.w;
    out[1] = q.v.x;
    out[2] = q.v.y;
    out[3] = q.v.z;
}

RG_KERNEL quaternion scale_quaternion(quaternion q, real s) {
    return make_quaternion(q.w * s, scale(q.v, s));
}

RG_KERNEL quaternion add_quaternions(quaternion a, quaternion b) {
    return make_quaternion(a.w + b.w, add(a.v, b.v));
}

RG_KERNEL quaternion multiply_quaternions(quaternion a, quaternion b) {
    return make_quaternion(a.w * b.w - dot(a.v, b.v),
                           add(add_scaled(scale(b.v, a.w), a.v, b.w), cross(a.v, b.v)));
}

RG_KERNEL quaternion conjugate(quaternion q) { return make_quaternion(q.w, negate(q.v)); }
RG_KERNEL real sign_of_w(quaternion q) { return pick(q.w < R(0), R(-1), R(1)); }
RG_KERNEL real dot_quaternions(quaternion a, quaternion b) { return a.w * b.w + dot(a.v, b.v); }

/* A quaternion brought to unit length. A zero one stays zero. */
typedef struct versor {
    quaternion unit;
    real inverse_length;
} versor;

RG_KERNEL versor normalize_quaternion(quaternion q) {
    real to_unit = unit_scale(larger(absolute(q.w), largest_component(absolute3(q.v))));
    quaternion scaled = scale_quaternion(q, to_unit);
    real inverse = reciprocal_or_zero(root(dot_quaternions(scaled, scaled)));
    real inverse_length = inverse * to_unit;
    versor result = {scale_quaternion(scaled, inverse),
                     keep(is_finite(inverse_length), inverse_length)};
    return result;
}

RG_KERNEL quaternion normalize_quaternion_vjp(versor q, quaternion grad) {
    real along = dot_quaternions(q.unit, grad);
    return scale_quaternion(
        make_quaternion(grad.w - q.unit.w * along, add_scaled(grad.v, q.unit.v, -along)),
        q.inverse_length);
}

/* The columns of I + 2 w K + 2 K^2 for a unit q, where K x = cross(v, x). */
RG_KERNEL void rotation_columns(quaternion q, vec3 *columns) {
    vec3 v = q.v, twice = add(v, v), turn = scale(twice, q.w);
    real xx = v.x * twice.x, yy = v.y * twice.y, zz = v.z * twice.z;
    real xy = v.x * twice.y, xz = v.x * twice.z, yz = v.y * twice.z;
    columns[0] = make3(R(1) - (yy + zz), xy + turn.z, xz - turn.y);
    columns[1] = make3(xy - turn.z, R(1) - (xx + zz), yz + turn.x);
    columns[2] = make3(xz + turn.y, yz - turn.x, R(1) - (xx + yy));
}

/* The vector k for which the matrix minus its transpose is x -> cross(k, x). */
RG_KERNEL vec3 skew_part(const vec3 *columns) {
    return make3(columns[1].z - columns[2].y, columns[2].x - columns[0].z,
                 columns[0].y - columns[1].x);
}

RG_KERNEL quaternion rotation_columns_vjp(quaternion q, const vec3 *grad) {
    vec3 skew = skew_part(grad), symmetric = add(blend(grad, q.v), dot_each(grad, q.v));
    real trace = grad[0].x + grad[1].y + grad[2].z;
    vec3 grad_v = add_scaled(add_scaled(symmetric, skew, q.w), q.v, R(-2) * trace);
    return scale_quaternion(make_quaternion(dot(q.v, skew), grad_v), R(2));
}

/* Multiplies by a symmetric 4x4 matrix, linear in these columns, that for a rotation q is 4 q q^T.
 */
RG_KERNEL quaternion times_outer_square(const vec3 *columns, quaternion e) {
    vec3 skew = skew_part(columns), symmetric = add(blend(columns, e.v), dot_each(columns, e.v));
    real trace = columns[0].x + columns[1].y + columns[2].z;
    return make_quaternion(e.w * (R(1) + trace) + dot(skew, e.v),
                           add_scaled(add_scaled(symmetric, skew, e.w), e.v, R(1) - trace));
}

/* Adds into the columns' gradients. That of e is times_outer_square(columns, grad). */
RG_KERNEL void times_outer_square_vjp(quaternion e, quaternion grad, vec3 *grad_columns) {
    vec3 skew = add_scaled(scale(e.v, grad.w), grad.v, e.w);
    real trace = e.w * grad.w - dot(e.v, grad.v);
    add_outer(grad_columns, e.v, grad.v);
    add_outer(grad_columns, grad.v, e.v);
    accumulate(&grad_columns[0], make3(trace, skew.z, -skew.y));
    accumulate(&grad_columns[1], make3(-skew.z, trace, skew.x));
    accumulate(&grad_columns[2], make3(skew.y, -skew.x, trace));
}

/* Shepperd's method takes the column of 4 q q^T with the largest diagonal entry. Multiplying once
 * more moves toward the rotation nearest an inexact matrix, and gives that one's derivative, which
 * does not jump with the choice of column. The result has w >= 0. */
typedef struct matrix_quaternion {
    quaternion choice, column, result;
    real factor;
} matrix_quaternion;

RG_KERNEL matrix_quaternion quaternion_of_matrix(const vec3 *columns) {
    real x = columns[0].x, y = columns[1].y, z = columns[2].z;
    real most = larger(larger(x, y), z);
    real is_w = keep(x + y + z >= most, R(1)), is_x = keep(x == most, R(1) - is_w);
    real is_y = keep(y == most, R(1) - is_w - is_x);
    matrix_quaternion m;
    m.choice = make_quaternion(is_w, make3(is_x, is_y, R(1) - is_w - is_x - is_y));
    m.column = times_outer_square(columns, m.choice);
    quaternion refined = times_outer_square(columns, m.column);
    m.factor = sign_of_w(refined) / root(dot_quaternions(refined, refined));
    m.result = scale_quaternion(refined, m.factor);
    return m;
}

RG_KERNEL void quaternion_of_matrix_vjp(const vec3 *columns, const matrix_quaternion *m,
                                        quaternion grad, vec3 *grad_columns) {
    versor normalized = {m->result, m->factor};
    quaternion grad_refined = normalize_quaternion_vjp(normalized, grad);
    times_outer_square_vjp(m->column, grad_refined, grad_columns);
    times_outer_square_vjp(m->choice, times_outer_square(columns, grad_refined), grad_columns);
}

#endif
