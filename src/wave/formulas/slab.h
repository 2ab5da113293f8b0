/* Fresnel terms, one layer in vacuum (Airy), and layers put together.
 *
 * Reflection refers to the s and p vectors of jones.h, so a perfect conductor has -1 for TE and +1
 * for TM. A stack is its layers with no vacuum between them. That is the usual recursion over
 * interfaces in another order, and has only decaying exponentials too. */
#ifndef RG_WAVE_FORMULAS_SLAB_H
#define RG_WAVE_FORMULAS_SLAB_H

#include "wave/formulas/carrier.h"

enum { TE, TM };

#define LEAST_INCIDENCE_COSINE 1e-6

/* An infinite thickness is a half-space, and an infinite sigma a perfect conductor. */
typedef struct layer {
    real eps_r, sigma, mu_r, thickness;
} layer;

/* Amplitudes reflected and transmitted, by polarization. */
typedef struct response {
    cplx r[2], t[2];
} response;

RG_KERNEL response uniform_response(real r, real t) {
    response same = {{c_real(r), c_real(r)}, {c_real(t), c_real(t)}};
    return same;
}

RG_KERNEL response pick_response(mask m, const response *a, const response *b) {
    response chosen = {{c_pick(m, a->r[TE], b->r[TE]), c_pick(m, a->r[TM], b->r[TM])},
                       {c_pick(m, a->t[TE], b->t[TE]), c_pick(m, a->t[TM], b->t[TM])}};
    return chosen;
}

/* A layer as a wave from vacuum sees it. */
typedef struct medium {
    cplx eta;          /* the complex relative permittivity */
    cplx g;            /* sqrt(mu eta - sin^2) */
    real cosine;       /* clamped */
    real per_siemens;  /* -Im eta / sigma */
    real depth;        /* k times the thickness */
    cplx delay, echo;  /* P = e^(-j g depth), and 1 - P^2 */
    mask is_conductor; /* a perfect one */
} medium;

RG_KERNEL real loss_per_siemens(real frequency) {
    return R(1 / (2 * RG_PI * RG_VACUUM_PERMITTIVITY)) / frequency;
}

/* -Im eta. The bounds here and below keep squares in range, and are far from any material. */
RG_KERNEL real loss_of(const layer *l, real per_siemens) {
    return smaller(larger(l->sigma, R(0)) * per_siemens, R(1e18) / larger(l->mu_r, R(1)));
}

RG_KERNEL medium enter_layer(const layer *l, real cosine, real frequency) {
    medium m;
    m.cosine = smaller(larger(absolute(cosine), R(LEAST_INCIDENCE_COSINE)), R(1));
    m.is_conductor = l->sigma > R(RG_SCALAR_MAX);
    m.per_siemens = loss_per_siemens(frequency);
    real loss = loss_of(l, m.per_siemens);
    m.eta = c_make(l->eps_r, -loss);
    cplx square = c_make((l->mu_r * l->eps_r - R(1)) + m.cosine * m.cosine, -l->mu_r * loss);
    square.re = pick(larger_magnitude(square.re, square.im) < R(1e-12), R(1e-12), square.re);
    m.g = c_decaying_root(square);

    m.depth = wavenumber(frequency) * larger(l->thickness, R(0));
    mask passes = (m.depth * m.g.im > R(RG_DOUBLE ? -700 : -80)) & invert(m.is_conductor);
    m.depth = keep(passes, m.depth);
    m.delay = c_zero();
    m.echo = c_real(R(1));
    if (!any_of(passes))
        return m;
    real x = m.depth * m.g.im, size = keep(passes, exponential(x));
    m.delay = c_scale(c_turn(m.depth * m.g.re * R(-0.5 / RG_PI)), size);
    /* 1 - e^(2x) by its series where it would cancel, as in a thin film. */
    real series = R(-2) * x * (R(1) + x * (R(1) + x * R(2.0 / 3) * (R(1) + x * R(0.5))));
    real lost = pick(passes & (x > R(RG_DOUBLE ? -1e-4 : -0.02)), series, R(1) - size * size);
    m.echo = c_make(lost + R(2) * m.delay.im * m.delay.im, R(-2) * m.delay.re * m.delay.im);
    m.delay = c_keep(passes, m.delay);
    m.echo = c_pick(passes, m.echo, c_real(R(1)));
    return m;
}

/* The half-space's r = (a - g) / (a + g), where a is mu cos for TE and eta cos for TM. */
typedef struct fresnel {
    cplx r, rest;          /* and 1 - r^2, without cancellation */
    cplx share_a, share_g; /* a / (a + g) and g / (a + g) */
    cplx over_sum;         /* 1 / (a + g) */
    cplx over_echoes;      /* the layer's 1 / (1 - r^2 P^2) */
} fresnel;

RG_KERNEL fresnel fresnel_term(const layer *l, const medium *m, int polarization) {
    fresnel f;
    cplx a = c_scale(polarization == TE ? c_real(l->mu_r) : m->eta, m->cosine);
    f.over_sum = c_inverse(c_add(a, m->g));
    f.share_a = c_mul(a, f.over_sum);
    f.share_g = c_mul(m->g, f.over_sum);
    f.r = c_pick(m->is_conductor, c_real(R(polarization == TE ? -1 : 1)),
                 c_mul(c_sub(a, m->g), f.over_sum));
    f.rest = c_scale(c_mul(f.share_a, f.share_g), R(4));
    mask opaque = (m->delay.re == R(0)) & (m->delay.im == R(0));
    f.over_echoes = c_real(R(1));
    if (!all_of(opaque))
        f.over_echoes = c_pick(opaque, f.over_echoes,
                               c_inverse(c_add(f.rest, c_mul(c_mul(f.r, f.r), m->echo))));
    return f;
}

/* R = r (1 - P^2) / (1 - r^2 P^2) and T = (1 - r^2) P / (1 - r^2 P^2). */
RG_ROUTINE void slab(const layer *l, real cosine, real frequency, response *out) {
    medium m = enter_layer(l, cosine, frequency);
    for (int k = TE; k <= TM; k++) {
        fresnel f = fresnel_term(l, &m, k);
        out->r[k] = c_mul(c_mul(f.r, m.echo), f.over_echoes);
        out->t[k] = c_mul(c_mul(f.rest, m.delay), f.over_echoes);
    }
}

/* Overwrites grad_layer. A clamped value has no gradient, but one at its bound has. */
RG_ROUTINE void slab_vjp(const layer *l, real cosine, real frequency, const response *grad,
                         layer *grad_layer, real *grad_cosine, real *grad_frequency) {
    medium m = enter_layer(l, cosine, frequency);
    cplx grad_delay = c_zero(), grad_g = c_zero(), grad_a[2];
    for (int k = TE; k <= TM; k++) {
        fresnel f = fresnel_term(l, &m, k);
        /* dR/dr = echo same, dT/dr = echo other; dR/dP = rest other, dT/dP = rest same. */
        cplx same = c_sub(c_scale(f.over_echoes, R(2)), c_real(R(1)));
        cplx other = c_scale(c_mul(c_mul(f.r, m.delay), f.over_echoes), R(-2));
        cplx grad_r = pull(c_add(pull(grad->r[k], same), pull(grad->t[k], other)),
                           c_mul(m.echo, f.over_echoes));
        c_accumulate(&grad_delay, pull(c_add(pull(grad->r[k], other), pull(grad->t[k], same)),
                                       c_mul(f.rest, f.over_echoes)));
        grad_r = c_keep(invert(m.is_conductor), pull(c_scale(grad_r, R(2)), f.over_sum));
        grad_a[k] = pull(grad_r, f.share_g);
        grad_g = c_sub(grad_g, pull(grad_r, f.share_a));
    }
    cplx grad_path = c_times_j(pull(grad_delay, m.delay)); /* of g depth */
    c_accumulate(&grad_g, c_scale(grad_path, m.depth));
    real grad_depth = c_inner(grad_path, m.g);
    cplx grad_square = c_scale(pull(grad_g, c_inverse(m.g)), R(0.5));
    cplx grad_eta = c_add(c_scale(grad_square, l->mu_r), c_scale(grad_a[TM], m.cosine));

    grad_layer->eps_r = grad_eta.re;
    grad_layer->sigma = keep(l->sigma >= R(0), -grad_eta.im * m.per_siemens);
    grad_layer->mu_r = c_inner(grad_square, m.eta) + grad_a[TE].re * m.cosine;
    grad_layer->thickness = keep(l->thickness >= R(0), grad_depth * wavenumber(frequency));
    real grad_clamped =
        R(2) * m.cosine * grad_square.re + grad_a[TE].re * l->mu_r + c_inner(grad_a[TM], m.eta);
    *grad_cosine +=
        keep(absolute(cosine) == m.cosine, pick(cosine < R(0), -grad_clamped, grad_clamped));
    *grad_frequency += (grad_depth * m.depth - grad_eta.im * m.eta.im) / frequency;
}

/* A slab in front of any stack: R = Rs + Ts^2 Rb / (1 - Rs Rb) and T = Ts Tb / (1 - Rs Rb). */
RG_KERNEL cplx transmission_with_echoes(const response *front, const response *behind, int k,
                                        cplx *over_echoes) {
    *over_echoes = c_inverse(c_sub(c_real(R(1)), c_mul(front->r[k], behind->r[k])));
    return c_mul(front->t[k], *over_echoes);
}

RG_KERNEL response stack(const response *front, const response *behind) {
    response both;
    for (int k = TE; k <= TM; k++) {
        cplx over_echoes, into = transmission_with_echoes(front, behind, k, &over_echoes);
        both.r[k] = c_add(front->r[k], c_mul(c_mul(into, behind->r[k]), front->t[k]));
        both.t[k] = c_mul(into, behind->t[k]);
    }
    return both;
}

/* Overwrites both gradients. */
RG_KERNEL void stack_vjp(const response *front, const response *behind, const response *grad,
                         response *grad_front, response *grad_behind) {
    for (int k = TE; k <= TM; k++) {
        cplx over_echoes, into = transmission_with_echoes(front, behind, k, &over_echoes);
        cplx grad_back = pull(grad->r[k], front->t[k]); /* of into times Rb */
        cplx grad_into = c_add(pull(grad_back, behind->r[k]), pull(grad->t[k], behind->t[k]));
        cplx grad_entry = pull(grad_into, over_echoes), grad_loop = pull(grad_entry, into);
        grad_front->r[k] = c_add(grad->r[k], pull(grad_loop, behind->r[k]));
        grad_front->t[k] = c_add(grad_entry, pull(grad->r[k], c_mul(into, behind->r[k])));
        grad_behind->r[k] = c_add(pull(grad_back, into), pull(grad_loop, front->r[k]));
        grad_behind->t[k] = pull(grad->t[k], into);
    }
}

#endif
