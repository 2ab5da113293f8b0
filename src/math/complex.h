/* Complex numbers and complex vectors, with their adjoints.
 * The gradient of z is dL/dRe z + j dL/dIm z. So for an analytic w = f(z), it is that of w times
 * the conjugate of f'(z), which is what `pull` computes. */
#ifndef RG_MATH_COMPLEX_H
#define RG_MATH_COMPLEX_H

#include "math/elementary.h"
#include "math/vector.h"

typedef struct cplx {
    real re, im;
} cplx;

RG_KERNEL cplx c_make(real re, real im) {
    cplx z = {re, im};
    return z;
}

RG_KERNEL cplx c_real(real re) { return c_make(re, R(0)); }
RG_KERNEL cplx c_zero(void) { return c_real(R(0)); }
RG_KERNEL cplx c_add(cplx a, cplx b) { return c_make(a.re + b.re, a.im + b.im); }
RG_KERNEL cplx c_sub(cplx a, cplx b) { return c_make(a.re - b.re, a.im - b.im); }
RG_KERNEL cplx c_negate(cplx a) { return c_make(-a.re, -a.im); }
RG_KERNEL cplx c_conjugate(cplx a) { return c_make(a.re, -a.im); }
RG_KERNEL cplx c_times_j(cplx a) { return c_make(-a.im, a.re); }
RG_KERNEL cplx c_scale(cplx a, real s) { return c_make(a.re * s, a.im * s); }
RG_KERNEL void c_accumulate(cplx *total, cplx term) { *total = c_add(*total, term); }

RG_KERNEL cplx c_pick(mask m, cplx a, cplx b) {
    return c_make(pick(m, a.re, b.re), pick(m, a.im, b.im));
}

RG_KERNEL cplx c_keep(mask m, cplx a) { return c_pick(m, a, c_zero()); }

/* Re(a conj b): the gradient of a real x, if a is that of z and b is dz/dx. */
RG_KERNEL real c_inner(cplx a, cplx b) { return a.re * b.re + a.im * b.im; }
RG_KERNEL real c_norm(cplx a) { return c_inner(a, a); } /* |a|^2 */

RG_KERNEL cplx c_mul(cplx a, cplx b) {
    return c_make(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

RG_KERNEL cplx pull(cplx grad, cplx derivative) {
    return c_make(c_inner(grad, derivative), grad.im * derivative.re - grad.re * derivative.im);
}

/* 1 / a, or 0 if |a|^2 is 0 or out of range. */
RG_KERNEL cplx c_inverse(cplx a) { return c_scale(c_conjugate(a), reciprocal_or_zero(c_norm(a))); }

/* e^(j 2 pi turns) */
RG_KERNEL cplx c_turn(real turns) {
    cplx z;
    sine_cosine_of_turns(turns, &z.im, &z.re);
    return z;
}

/* The root with Re >= 0 and Im <= 0, of a nonzero a with Im <= 0. */
RG_KERNEL cplx c_decaying_root(cplx a) {
    real large = root(R(0.5) * (root(c_norm(a)) + absolute(a.re)));
    real small = R(0.5) * absolute(a.im) / large;
    mask right = a.re >= R(0);
    return c_make(pick(right, large, small), -pick(right, small, large));
}

typedef struct cvec3 {
    vec3 re, im;
} cvec3;

RG_KERNEL cvec3 cv_make(vec3 re, vec3 im) {
    cvec3 v = {re, im};
    return v;
}

RG_KERNEL cvec3 cv_real(vec3 re) { return cv_make(re, zero3()); }
RG_KERNEL cvec3 cv_zero(void) { return cv_real(zero3()); }
RG_KERNEL cvec3 cv_add(cvec3 a, cvec3 b) { return cv_make(add(a.re, b.re), add(a.im, b.im)); }
RG_KERNEL cvec3 cv_scale(cvec3 a, real s) { return cv_make(scale(a.re, s), scale(a.im, s)); }
RG_KERNEL void cv_accumulate(cvec3 *total, cvec3 term) { *total = cv_add(*total, term); }
RG_KERNEL real cv_inner(cvec3 a, cvec3 b) { return dot(a.re, b.re) + dot(a.im, b.im); }
RG_KERNEL real cv_norm(cvec3 a) { return cv_inner(a, a); }
RG_KERNEL mask cv_is_finite(cvec3 a) { return is_finite3(a.re) & is_finite3(a.im); }

RG_KERNEL cvec3 cv_pick(mask m, cvec3 a, cvec3 b) {
    return cv_make(pick3(m, a.re, b.re), pick3(m, a.im, b.im));
}

RG_KERNEL cvec3 cv_keep(mask m, cvec3 a) { return cv_pick(m, a, cv_zero()); }

/* The component of a along a real axis, and the vector z axis. Each is the other's adjoint. */
RG_KERNEL cplx cv_along(cvec3 a, vec3 axis) { return c_make(dot(a.re, axis), dot(a.im, axis)); }
RG_KERNEL cvec3 cv_on(vec3 axis, cplx z) { return cv_make(scale(axis, z.re), scale(axis, z.im)); }

/* The gradient of the axis: of cv_along given (a, its result's gradient), and of cv_on given (its
 * result's gradient, z). */
RG_KERNEL vec3 cv_axis_gradient(cvec3 a, cplx z) {
    return add_scaled(scale(a.re, z.re), a.im, z.im);
}

RG_KERNEL cvec3 cv_mul(cvec3 a, cplx z) {
    return cv_make(add_scaled(scale(a.re, z.re), a.im, -z.im),
                   add_scaled(scale(a.re, z.im), a.im, z.re));
}

/* The gradients of a and of z in cv_mul(a, z). */
RG_KERNEL cvec3 cv_pull(cvec3 grad, cplx z) { return cv_mul(grad, c_conjugate(z)); }

RG_KERNEL cplx cv_factor_gradient(cvec3 grad, cvec3 a) {
    return c_make(cv_inner(grad, a), dot(grad.im, a.re) - dot(grad.re, a.im));
}

/* From and to the six numbers of a [3, 2] row. */
RG_KERNEL cvec3 cv_from_array(const real *v) {
    return cv_make(make3(v[0], v[2], v[4]), make3(v[1], v[3], v[5]));
}

RG_KERNEL void cv_to_array(cvec3 a, real *v) {
    v[0] = a.re.x;
    v[1] = a.im.x;
    v[2] = a.re.y;
    v[3] = a.im.y;
    v[4] = a.re.z;
    v[5] = a.im.z;
}

#endif
