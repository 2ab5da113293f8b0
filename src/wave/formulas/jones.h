/* Polarized fields, as complex vectors in the world, and what a surface does to them.
 *
 * With s along normal x direction and p = s x direction, a surface multiplies the s part of a field
 * by its TE term and the rest by its TM term. Written so, it needs no basis at normal incidence,
 * where the two terms agree. Directions and normals have unit length, and a normal either sign. */
#ifndef RG_WAVE_FORMULAS_JONES_H
#define RG_WAVE_FORMULAS_JONES_H

#include "wave/formulas/mirror.h"
#include "wave/formulas/slab.h"

/* Below this sin^2, TE and TM differ by less than their rounding. */
#define LEAST_SINE_SQUARE (RG_DOUBLE ? 1e-16 : 1e-7)

RG_KERNEL vec3 across(vec3 v, vec3 direction) {
    return add_scaled(v, direction, -dot(v, direction));
}

/* An antenna's field along a direction: its axis projected across that. An isotropic one has unit
 * length, and points anywhere across a ray that runs along the axis. A zero axis gives zero. */
RG_ROUTINE vec3 polarize(vec3 axis, vec3 direction, bool isotropic) {
    if (!isotropic)
        return across(axis, direction);
    polar side = normalize(accurate_cross(direction, axis));
    mask along = (side.length == R(0)) & (largest_component(absolute3(axis)) > R(0));
    if (any_of(along)) {
        mask by_x = absolute(direction.x) < R(0.8);
        vec3 other = make3(keep(by_x, R(1)), keep(invert(by_x), R(1)), R(0));
        side.unit = pick3(along, normalize(cross(direction, other)).unit, side.unit);
    }
    return cross(side.unit, direction);
}

/* Right for changes that keep the direction a unit vector. */
RG_ROUTINE void polarize_vjp(vec3 axis, vec3 direction, bool isotropic, vec3 grad, vec3 *grad_axis,
                             vec3 *grad_direction) {
    if (isotropic) {
        polar side = normalize(accurate_cross(direction, axis));
        side.unit = cross(side.unit, direction);
        grad = normalize_vjp(side, grad);
    }
    accumulate(grad_axis, across(grad, direction));
    accumulate(grad_direction,
               negate(add_scaled(scale(grad, dot(axis, direction)), axis, dot(grad, direction))));
}

typedef struct s_part {
    vec3 axis;        /* normal x direction */
    real over_square; /* of its length */
    cplx amount;      /* of the axis in the field */
} s_part;

RG_KERNEL s_part find_s_part(cvec3 field, vec3 direction, vec3 normal) {
    s_part s;
    s.axis = cross(normal, direction);
    s.over_square = R(1) / larger(dot(s.axis, s.axis), R(LEAST_SINE_SQUARE));
    s.amount = c_scale(cv_along(field, s.axis), s.over_square);
    return s;
}

RG_KERNEL cvec3 jones_step(cvec3 field, vec3 direction, vec3 normal, cplx on_s, cplx on_rest) {
    s_part s = find_s_part(field, direction, normal);
    return cv_add(cv_mul(field, on_rest), cv_on(s.axis, c_mul(s.amount, c_sub(on_s, on_rest))));
}

/* Returns the field's gradient, and adds into the others; `grad_terms` are on_s and on_rest. */
RG_ROUTINE cvec3 jones_step_vjp(cvec3 field, vec3 direction, vec3 normal, cplx on_s, cplx on_rest,
                                cvec3 grad, vec3 *grad_direction, vec3 *grad_normal,
                                cplx *grad_terms) {
    s_part s = find_s_part(field, direction, normal);
    cplx excess = c_sub(on_s, on_rest), grad_added = cv_along(grad, s.axis);
    cplx grad_excess = pull(grad_added, s.amount);
    c_accumulate(&grad_terms[0], grad_excess);
    c_accumulate(&grad_terms[1], c_sub(cv_factor_gradient(grad, field), grad_excess));

    cplx grad_along = c_scale(pull(grad_added, excess), s.over_square);
    real stretch = keep(dot(s.axis, s.axis) > R(LEAST_SINE_SQUARE), c_inner(grad_along, s.amount));
    vec3 grad_axis =
        add(cv_axis_gradient(grad, c_mul(s.amount, excess)), cv_axis_gradient(field, grad_along));
    cross_vjp(normal, direction, add_scaled(grad_axis, s.axis, R(-2) * stretch), grad_normal,
              grad_direction);
    return cv_add(cv_pull(grad, on_rest), cv_on(s.axis, grad_along));
}

/* `t` and `r` below are those of a response, and the adjoints work as jones_step_vjp does. */
RG_KERNEL cvec3 transmit_field(cvec3 field, vec3 direction, vec3 normal, const cplx *t) {
    return jones_step(field, direction, normal, t[TE], t[TM]);
}

RG_KERNEL cvec3 transmit_field_vjp(cvec3 field, vec3 direction, vec3 normal, const cplx *t,
                                   cvec3 grad, vec3 *grad_direction, vec3 *grad_normal,
                                   cplx *grad_t) {
    return jones_step_vjp(field, direction, normal, t[TE], t[TM], grad, grad_direction, grad_normal,
                          grad_t);
}

/* The mirror image of the incoming p vector is minus the outgoing one. */
RG_KERNEL cvec3 reflect_field(cvec3 field, vec3 direction, vec3 normal, const cplx *r) {
    cvec3 weighted = jones_step(field, direction, normal, r[TE], c_negate(r[TM]));
    return cv_make(mirror(weighted.re, normal), mirror(weighted.im, normal));
}

RG_ROUTINE cvec3 reflect_field_vjp(cvec3 field, vec3 direction, vec3 normal, const cplx *r,
                                   cvec3 grad, vec3 *grad_direction, vec3 *grad_normal,
                                   cplx *grad_r) {
    cvec3 weighted = jones_step(field, direction, normal, r[TE], c_negate(r[TM]));
    grad.re = mirror_vjp(weighted.re, normal, grad.re, grad_normal);
    grad.im = mirror_vjp(weighted.im, normal, grad.im, grad_normal);
    cplx grad_terms[2] = {grad_r[TE], c_negate(grad_r[TM])};
    grad = jones_step_vjp(field, direction, normal, r[TE], c_negate(r[TM]), grad, grad_direction,
                          grad_normal, grad_terms);
    grad_r[TE] = grad_terms[0];
    grad_r[TM] = c_negate(grad_terms[1]);
    return grad;
}

#endif
