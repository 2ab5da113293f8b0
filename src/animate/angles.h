/* Rotation vectors and Euler angles, to and from unit quaternions, with their adjoints. */
#ifndef RG_ANIMATE_ANGLES_H
#define RG_ANIMATE_ANGLES_H

#include "animate/quaternion.h"
#include "math/elementary.h"

#define EPSILON (RG_DOUBLE ? DBL_EPSILON : FLT_EPSILON)

/* Where an angle is too large to tell turns apart, it counts as 0. */
RG_KERNEL void halve_angle(real angle, real *sine, real *cosine) {
    real turns = angle * R(0.25 / RG_PI);
    sine_cosine_of_turns(keep(absolute(turns) < R(0.5 / EPSILON), turns), sine, cosine);
}

/* A turn about an axis, with the sine and cosine of half its angle. */
typedef struct turn {
    vec3 axis; /* zero if the angle is */
    real angle, sine, cosine;
} turn;

RG_KERNEL turn turn_of_vector(vec3 vector) {
    polar p = normalize(vector);
    turn t = {p.unit, p.length, R(0), R(0)};
    halve_angle(t.angle, &t.sine, &t.cosine);
    return t;
}

/* By at most half a turn, for a q with w >= 0. */
RG_KERNEL turn turn_of_quaternion(quaternion q) {
    polar p = normalize(q.v);
    turn t = {p.unit, R(2) * angle_of(p.length, q.w), p.length, q.w};
    return t;
}

/* The quaternion's vector part over the rotation vector. */
RG_KERNEL real sine_per_angle(const turn *t) {
    return pick(t->angle < R(EPSILON), R(0.5), t->sine / t->angle);
}

/* The Jacobians split into parts along and across the axis, and neither part divides by zero. */
RG_KERNEL vec3 turn_of_vector_vjp(const turn *t, quaternion grad) {
    real across = sine_per_angle(t);
    real along = (t->cosine * R(0.5) - across) * dot(t->axis, grad.v) - t->sine * R(0.5) * grad.w;
    return add_scaled(scale(grad.v, across), t->axis, along);
}

RG_KERNEL quaternion turn_of_quaternion_vjp(const turn *t, vec3 grad_vector) {
    real across = R(1) / sine_per_angle(t), along = dot(t->axis, grad_vector);
    return make_quaternion(
        R(-2) * t->sine * along,
        add_scaled(scale(grad_vector, across), t->axis, (t->cosine * R(2) - across) * along));
}

/* Angles about the fixed axes i, j and then i or k. Intrinsic ones are those in reverse.
 * The formulas work in the basis (i, j, handedness k), which is right-handed. */
typedef struct euler_order {
    int i, j, k;
    bool repeats, intrinsic;
    scalar handedness;
} euler_order;

RG_KERNEL euler_order make_euler_order(const double *axes, bool intrinsic) {
    int i = (int)axes[intrinsic ? 2 : 0], j = (int)axes[1];
    euler_order o = {
        i, j, 3 - i - j, axes[0] == axes[2], intrinsic, j == (i + 1) % 3 ? (scalar)1 : (scalar)-1};
    return o;
}

RG_KERNEL quaternion into_basis(const euler_order *o, quaternion q) {
    real v[3] = {q.v.x, q.v.y, q.v.z};
    return make_quaternion(q.w, make3(v[o->i], v[o->j], v[o->k] * o->handedness));
}

RG_KERNEL quaternion out_of_basis(const euler_order *o, quaternion q) {
    real v[3];
    v[o->i] = q.v.x;
    v[o->j] = q.v.y;
    v[o->k] = q.v.z * o->handedness;
    return make_quaternion(q.w, from_array(v));
}

RG_KERNEL vec3 in_fixed_order(const euler_order *o, vec3 angles) {
    return o->intrinsic ? make3(angles.z, angles.y, angles.x) : angles;
}

RG_KERNEL vec3 third_axis(const euler_order *o) {
    return o->repeats ? make3(R(1), R(0), R(0)) : make3(R(0), R(0), splat(o->handedness));
}

/* In the order's basis. */
typedef struct euler_product {
    quaternion last, whole;
} euler_product;

RG_KERNEL euler_product multiply_euler(const euler_order *o, vec3 angles) {
    vec3 fixed = in_fixed_order(o, angles), s, c;
    halve_angle(fixed.x, &s.x, &c.x);
    halve_angle(fixed.y, &s.y, &c.y);
    halve_angle(fixed.z, &s.z, &c.z);
    quaternion first_two = make_quaternion(c.x * c.y, make3(s.x * c.y, c.x * s.y, -s.x * s.y));
    quaternion last = make_quaternion(c.z, scale(third_axis(o), s.z));
    euler_product product = {last, multiply_quaternions(last, first_two)};
    return product;
}

/* Each angle's gradient is the torque about its axis, as the later turns have left it. */
RG_KERNEL vec3 multiply_euler_vjp(const euler_order *o, const euler_product *p, quaternion grad) {
    vec3 torque = multiply_quaternions(grad, conjugate(p->whole)).v;
    vec3 whole[3], last[3];
    rotation_columns(p->whole, whole);
    rotation_columns(p->last, last);
    vec3 about = make3(dot(torque, whole[0]), dot(torque, last[1]), dot(torque, third_axis(o)));
    return in_fixed_order(o, scale(about, R(0.5)));
}

/* A quaternion as two complex numbers, whose arguments are half the sum and half the difference of
 * the outer angles, and whose ratio gives the middle one (Bernardes and Viollet, 2022). */
typedef struct euler_parts {
    real sum[2], difference[2], sum_size, difference_size;
    mask no_sum, no_difference; /* gimbal lock: that part is rounding noise */
} euler_parts;

RG_KERNEL euler_parts split_euler(const euler_order *o, quaternion q) {
    euler_parts p;
    p.sum[0] = o->repeats ? q.w : q.w - q.v.y;
    p.sum[1] = o->repeats ? q.v.x : q.v.x + q.v.z;
    p.difference[0] = o->repeats ? q.v.y : q.v.y + q.w;
    p.difference[1] = o->repeats ? q.v.z : q.v.z - q.v.x;
    p.sum_size = root(p.sum[0] * p.sum[0] + p.sum[1] * p.sum[1]);
    p.difference_size = root(p.difference[0] * p.difference[0] + p.difference[1] * p.difference[1]);
    p.no_sum = p.sum_size < p.difference_size * R(4 * EPSILON);
    p.no_difference = p.difference_size < p.sum_size * R(4 * EPSILON);
    return p;
}

/* In gimbal lock the lost argument is this times the other, which makes the last angle 0. */
RG_KERNEL real locked_ratio(const euler_order *o) { return R(o->intrinsic ? 1 : -1); }

RG_KERNEL vec3 euler_angles(const euler_order *o, quaternion q) {
    euler_parts p = split_euler(o, q);
    real a = pick(p.no_sum, p.difference[0], p.sum[0]);
    real b = pick(p.no_sum, p.difference[1] * locked_ratio(o), p.sum[1]);
    real c = pick(p.no_difference, a, p.difference[0]);
    real d = pick(p.no_difference, b * locked_ratio(o), p.difference[1]);
    real middle = angle_of(o->repeats ? p.difference_size : R(2) * (q.w * q.v.y - q.v.x * q.v.z),
                           o->repeats ? p.sum_size : p.sum_size * p.difference_size);
    real last = angle_of(b * c + a * d, a * c - b * d);
    return in_fixed_order(o, make3(angle_of(b * c - a * d, a * c + b * d),
                                   o->repeats ? middle * R(2) : middle,
                                   (o->repeats ? last : last * o->handedness) + R(0)));
}

/* Of a complex number's modulus and argument; zero where it is `lost`. */
RG_KERNEL void polar_form_vjp(const real *z, real size, mask lost, real grad_size,
                              real grad_argument, real *grad_z) {
    real inverse = keep(invert(lost), R(1) / size), across = grad_argument * inverse;
    grad_z[0] = (z[0] * grad_size - z[1] * across) * inverse;
    grad_z[1] = (z[1] * grad_size + z[0] * across) * inverse;
}

RG_KERNEL quaternion euler_angles_vjp(const euler_order *o, quaternion q, vec3 grad_angles) {
    euler_parts p = split_euler(o, q);
    vec3 grad = in_fixed_order(o, grad_angles);
    real grad_last = o->repeats ? grad.z : grad.z * o->handedness;
    real by_sum = grad_last + grad.x, by_difference = grad_last - grad.x;
    real by_middle = o->repeats ? grad.y * R(2) : grad.y, s[2], d[2];
    polar_form_vjp(p.sum, p.sum_size, p.no_sum, -by_middle * p.difference_size,
                   by_sum + keep(p.no_difference, by_difference * locked_ratio(o)), s);
    polar_form_vjp(p.difference, p.difference_size, p.no_difference, by_middle * p.sum_size,
                   by_difference + keep(p.no_sum, by_sum * locked_ratio(o)), d);
    return o->repeats ? make_quaternion(s[0], make3(s[1], d[0], d[1]))
                      : make_quaternion(s[0] + d[0], make3(s[1] - d[1], d[0] - s[0], s[1] + d[1]));
}

#endif
