/* Diffuse scattering by the effective roughness model (Degli-Esposti et al., 2007).
 *
 * A patch dA that would reflect the field E if it were smooth sends, to a distance r,
 *     divert_field(E) * scattering * sqrt(diffuse_lobe * cos(incidence) * dA) / r.
 * Directions are those of travel. They and the normal, of either sign, have unit length, and the
 * adjoints are right for changes that keep it. */
#ifndef RG_WAVE_FORMULAS_DIFFUSE_H
#define RG_WAVE_FORMULAS_DIFFUSE_H

#include "math/complex.h"
#include "wave/formulas/mirror.h"

enum { FORWARD_LOBE, BACKWARD_LOBE };

/* As a row of the array `diffuse` in raygrad/wave.h. The exponents are whole numbers up to 100. */
typedef struct roughness {
    real scattering, cross_share, forward_share;
    real exponents[2]; /* a forward one of 0 stands for Lambert's law */
} roughness;

/* The integral of ((1 + cos psi) / 2)^exponent over the hemisphere, about an axis at `cosine` from
 * the normal, and its derivative by that. The binomial series ends by itself in each lane. */
RG_ROUTINE real lobe_integral(real exponent, real cosine, real *slope) {
    real n = exponent + R(1), sine_square = R(1) - cosine * cosine;
    real binomial = power_of_two(-exponent), term = R(1), partial = R(0), sum = R(0);
    *slope = R(0);
    for (int k = 2; any_of(n >= R(k)); k += 2) {
        binomial *= (n - R(k - 2)) * (n - R(k - 1)) * R(1.0 / (k * (k - 1)));
        partial += term;
        sum += binomial * partial;
        *slope += binomial * term * R(k - 1);
        term *= sine_square * R((k - 1.0) / k);
    }
    *slope *= R(2 * RG_PI) / n;
    return (R(1) + cosine * sum) * (R(2 * RG_PI) / n);
}

typedef struct lobe_parts {
    real cosines[2]; /* of incidence, and of the leaving direction; both about the lit side */
    vec3 normal;     /* on that side */
    real heights[2], height_slopes[2], integrals[2], integral_slopes[2];
    real over_total, value;
} lobe_parts;

RG_ROUTINE void find_lobe(const roughness *m, vec3 arriving, vec3 leaving, vec3 normal,
                          lobe_parts *p) {
    memset(p, 0, sizeof *p);
    p->normal = pick3(dot(arriving, normal) > R(0), negate(normal), normal);
    p->cosines[0] = -dot(arriving, p->normal);
    p->cosines[1] = dot(leaving, p->normal);
    p->value = p->cosines[1] * R(1 / RG_PI);
    mask is_lobed = m->exponents[FORWARD_LOBE] > R(0);
    if (any_of(is_lobed)) {
        real height = R(0), total = R(0);
        for (int k = FORWARD_LOBE; k <= BACKWARD_LOBE; k++) {
            vec3 axis = k == FORWARD_LOBE ? mirror(arriving, normal) : negate(arriving);
            real share = k == FORWARD_LOBE ? m->forward_share : R(1) - m->forward_share;
            real base = larger(R(0.5) + R(0.5) * dot(axis, leaving), R(1e-12));
            p->heights[k] = exponential(m->exponents[k] * logarithm(base));
            p->height_slopes[k] = share * R(0.5) * m->exponents[k] * p->heights[k] / base;
            p->integrals[k] = lobe_integral(m->exponents[k], p->cosines[0], &p->integral_slopes[k]);
            p->integral_slopes[k] *= share;
            height += share * p->heights[k];
            total += share * p->integrals[k];
        }
        p->over_total = keep(is_lobed, R(1) / total);
        p->value = pick(is_lobed, height * p->over_total, p->value);
    }
    p->value = keep(p->cosines[1] > R(0), p->value);
}

/* The share of the scattered power per steradian. It integrates to 1, and is 0 behind the wall. */
RG_KERNEL real diffuse_lobe(const roughness *m, vec3 arriving, vec3 leaving, vec3 normal) {
    lobe_parts p;
    find_lobe(m, arriving, leaving, normal, &p);
    return p.value;
}

/* Returns the gradient of the forward share, and adds into the others. */
RG_ROUTINE real diffuse_lobe_vjp(const roughness *m, vec3 arriving, vec3 leaving, vec3 normal,
                                 real grad, vec3 *grad_arriving, vec3 *grad_leaving,
                                 vec3 *grad_normal) {
    lobe_parts p;
    find_lobe(m, arriving, leaving, normal, &p);
    grad = keep(p.cosines[1] > R(0), grad);
    real grad_height = grad * p.over_total, grad_total = -grad_height * p.value;
    real grad_incidence = grad_total * (p.integral_slopes[0] + p.integral_slopes[1]);
    real grad_exit = keep(m->exponents[FORWARD_LOBE] <= R(0), grad * R(1 / RG_PI));
    real by_forward = grad_height * p.height_slopes[FORWARD_LOBE];
    real by_backward = grad_height * p.height_slopes[BACKWARD_LOBE];

    accumulate(grad_leaving,
               add_scaled(add_scaled(scale(p.normal, grad_exit), arriving, -by_backward),
                          mirror(arriving, normal), by_forward));
    accumulate(grad_arriving,
               mirror_vjp(arriving, normal, scale(leaving, by_forward), grad_normal));
    accumulate(grad_arriving, add_scaled(scale(p.normal, -grad_incidence), leaving, -by_backward));
    vec3 by_side = add_scaled(scale(leaving, grad_exit), arriving, -grad_incidence);
    accumulate(grad_normal, pick3(dot(arriving, normal) > R(0), negate(by_side), by_side));
    return grad_height * (p.heights[0] - p.heights[1]) +
           grad_total * (p.integrals[0] - p.integrals[1]);
}

/* The least rotation that takes the direction `from` to `to`, of a vector across the first. */
RG_KERNEL real over_half_turn(vec3 from, vec3 to) {
    return R(1) / larger(R(1) + dot(from, to), R(1e-12));
}

RG_KERNEL vec3 carry_across(vec3 v, vec3 from, vec3 to) {
    return add_scaled(v, add(from, to), -dot(v, to) * over_half_turn(from, to));
}

RG_ROUTINE vec3 divert_vector(vec3 v, vec3 mirrored, vec3 leaving, real cross_share) {
    v = carry_across(v, mirrored, leaving);
    return add_scaled(scale(v, root(R(1) - cross_share)), cross(leaving, v), root(cross_share));
}

/* Returns the gradient of v. A share of 0 or 1 leaves out the root that has no slope there. */
RG_ROUTINE vec3 divert_vector_vjp(vec3 v, vec3 mirrored, vec3 leaving, real cross_share, vec3 grad,
                                  vec3 *grad_mirrored, vec3 *grad_leaving, real *grad_share) {
    real kept = root(R(1) - cross_share), crossed = root(cross_share);
    vec3 carried = carry_across(v, mirrored, leaving), grad_carried = scale(grad, kept);
    *grad_share += R(0.5) * (dot(grad, cross(leaving, carried)) * reciprocal_or_zero(crossed) -
                             dot(grad, carried) * reciprocal_or_zero(kept));
    cross_vjp(leaving, carried, scale(grad, crossed), grad_leaving, &grad_carried);

    real over = over_half_turn(mirrored, leaving), amount = dot(v, leaving) * over;
    real grad_along = -dot(grad_carried, add(mirrored, leaving)) * over;
    vec3 by_sum = scale(grad_carried, -amount);
    accumulate(grad_mirrored, add_scaled(by_sum, leaving, -grad_along * amount));
    accumulate(grad_leaving,
               add_scaled(add_scaled(by_sum, mirrored, -grad_along * amount), v, grad_along));
    return add_scaled(grad_carried, leaving, grad_along);
}

/* Takes a reflected field from the mirror direction to `leaving`, and turns it about that until
 * `cross_share` of its power is cross-polar. It keeps its size, and needs no basis. */
RG_KERNEL cvec3 divert_field(cvec3 field, vec3 mirrored, vec3 leaving, real cross_share) {
    return cv_make(divert_vector(field.re, mirrored, leaving, cross_share),
                   divert_vector(field.im, mirrored, leaving, cross_share));
}

/* Returns the field's gradient, and adds into the others. */
RG_KERNEL cvec3 divert_field_vjp(cvec3 field, vec3 mirrored, vec3 leaving, real cross_share,
                                 cvec3 grad, vec3 *grad_mirrored, vec3 *grad_leaving,
                                 real *grad_share) {
    grad.re = divert_vector_vjp(field.re, mirrored, leaving, cross_share, grad.re, grad_mirrored,
                                grad_leaving, grad_share);
    grad.im = divert_vector_vjp(field.im, mirrored, leaving, cross_share, grad.im, grad_mirrored,
                                grad_leaving, grad_share);
    return grad;
}

#endif
