/* Sums that make radio maps: of the powers of paths, and of other maps. */
#include "propagate/map_sums.h"
#include "wave/radio/rows.h"

typedef struct precoded_state {
    ints cell;
    cplx sum;
} precoded_state;

RG_KERNEL cplx coefficient_of(const row *r, int antenna) {
    real v[2];
    load_columns(r, PRECODED_A, 2 * antenna, v, 2);
    return c_make(v[0], v[1]);
}

RG_KERNEL cplx weight_of(const row *r, int antenna) {
    const scalar *weight =
        (const scalar *)port_of(r, PRECODED_WEIGHTS)->value + (ptrdiff_t)2 * antenna;
    return c_make(splat(weight[0]), splat(weight[1]));
}

RG_KERNEL mask precoded_load(row *r, precoded_state *s) {
    s->cell = load_int(r, PRECODED_CELL);
    s->sum = c_zero();
    for (int antenna = 0; antenna < size_of(r, 'A'); antenna++)
        c_accumulate(&s->sum, c_mul(coefficient_of(r, antenna), weight_of(r, antenna)));
    return all_lanes();
}

RG_KERNEL void precoded_forward(row *r, const precoded_state *s) {
    real power = c_norm(s->sum);
    emit_sum(r, PRECODED_POWER, &s->cell, NULL, 1, &power, 1);
}

RG_KERNEL void precoded_vjp(row *r, const precoded_state *s) {
    real grad_power;
    cotangent_of_sum(r, PRECODED_POWER, &s->cell, NULL, 1, &grad_power, 1);
    cplx grad = c_scale(s->sum, R(2) * grad_power);
    for (int antenna = 0; antenna < size_of(r, 'A'); antenna++) {
        cplx by_a = pull(grad, weight_of(r, antenna));
        cplx by_weight = pull(grad, coefficient_of(r, antenna));
        real v[4] = {by_a.re, by_a.im, by_weight.re, by_weight.im};
        sink_columns(r, PRECODED_A, 2 * antenna, v, 2);
        sink_at(r, PRECODED_WEIGHTS, antenna, splat_int(antenna), v + 2, 2);
    }
}

RG_ROW_KERNEL(precoded)

typedef struct combine_maps_state {
    real terms[2], sum, factor;
    ints map;
} combine_maps_state;

RG_KERNEL bool is_in_quadrature(const row *r) { return r->job->options[0] != 0; }

RG_KERNEL mask combine_maps_load(row *r, combine_maps_state *s) {
    for (int k = 0; k < 2; k++)
        s->terms[k] = load_or(r, COMBINED_FIRST + k, R(0));
    s->map = owner_of(r, COMBINED_FACTOR);
    s->factor = gather_or(r, COMBINED_FACTOR, s->map, R(1));
    s->sum = is_in_quadrature(r) ? normalize(make3(s->terms[0], s->terms[1], R(0))).length
                                 : s->terms[0] + s->terms[1];
    return all_lanes();
}

RG_KERNEL void combine_maps_forward(row *r, const combine_maps_state *s) {
    real result = s->factor * s->sum;
    emit(r, COMBINED_RESULT, &result, 1);
}

RG_KERNEL void combine_maps_vjp(row *r, const combine_maps_state *s) {
    real grad;
    cotangent(r, COMBINED_RESULT, &grad, 1);
    for (int k = 0; k < 2; k++) {
        real slope = is_in_quadrature(r) ? s->terms[k] * reciprocal_or_zero(s->sum) : R(1);
        real by_term = grad * s->factor * slope;
        sink(r, COMBINED_FIRST + k, &by_term, 1);
    }
    grad *= s->sum;
    sink_at(r, COMBINED_FACTOR, 0, s->map, &grad, 1);
}

RG_ROW_KERNEL(combine_maps)
