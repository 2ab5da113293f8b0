/* The factor for an edge that ends, a Fresnel integral: 1 or 0 as the edge point is on it or not,
 * plus a wave from each end. Those waves fade out toward a shadow boundary, so that the step there
 * keeps the size of the ray that it makes up for. */
#ifndef RG_WAVE_FORMULAS_EDGE_ENDS_H
#define RG_WAVE_FORMULAS_EDGE_ENDS_H

#include "wave/formulas/transition.h"

/* K(v) e^(-j v^2), for an end whose detour has the phase v^2, and if asked its derivative. A phase
 * too large to hold is taken at the limit. */
RG_ROUTINE cplx end_wave(real v, cplx *derivative) {
    real most = R((double)((int64_t)1 << (RG_MANTISSA_BITS - 2)));
    real turns = v * v * R(0.5 / RG_PI);
    cplx k[3], phase = c_turn(-smaller(turns, most));
    edge_wave(v, derivative != NULL, k);
    if (derivative) {
        cplx turning = c_scale(c_times_j(k[0]), keep(turns < most, R(-2) * v));
        *derivative = c_mul(c_add(k[1], turning), phase);
    }
    return c_mul(k[0], phase);
}

typedef struct edge_ends {
    real fraction, length; /* of the edge point, and the edge */
    real width, reach;     /* sqrt(k) sin beta, and the distance parameter along the edge */
    real closeness;        /* to a shadow boundary: 1 on it, 0 outside its transition zone */
} edge_ends;

/* With a `grad`, it also sets grad_e. */
RG_ROUTINE cplx edge_ends_factor(const edge_ends *e, const cplx *grad, edge_ends *grad_e) {
    real per_meter = e->width / root(e->reach + e->reach);
    real fade = R(1) - e->closeness;
    real grad_offsets[2], grad_logarithm = R(0);
    cplx waves = c_zero();
    for (int end = 0; end < 2; end++) {
        real offset = end ? R(1) - e->fraction : e->fraction;
        real v = absolute(offset) * e->length * per_meter;
        real weight = pick(offset >= R(0), R(-0.5), R(0.5));
        cplx derivative;
        waves = c_add(waves, c_scale(end_wave(v, grad ? &derivative : NULL), weight));
        real grad_v = grad ? c_inner(*grad, derivative) * fade : R(0);
        grad_offsets[end] = R(-0.5) * grad_v * e->length * per_meter;
        grad_logarithm += grad_v * weight * v;
    }
    if (grad) {
        grad_e->fraction = grad_offsets[0] - grad_offsets[1];
        grad_e->length = grad_logarithm * reciprocal_or_zero(e->length);
        grad_e->width = grad_logarithm * reciprocal_or_zero(e->width);
        grad_e->reach = R(-0.5) * grad_logarithm / e->reach;
        grad_e->closeness = -c_inner(*grad, waves);
    }
    real within = keep((e->fraction >= R(0)) & (e->fraction <= R(1)), R(1));
    return c_make(within + waves.re * fade, waves.im * fade);
}

#endif
