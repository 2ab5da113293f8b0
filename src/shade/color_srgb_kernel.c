/* The curve of IEC 61966-2-1. A row is one number. */
#include "backend/row.h"
#include "math/elementary.h"
#include "shade/color.h"

typedef struct srgb_state {
    real result, slope;
} srgb_state;

/* Both ways are written so that 1 stays exactly 1. */
RG_KERNEL mask srgb_load(row *r, srgb_state *s) {
    real x;
    load(r, SRGB_VALUES, &x, 1);
    bool encodes = r->job->options[SRGB_ENCODE] != 0;
    real base = encodes ? x : (x + R(0.055)) / (R(1) + R(0.055));
    mask is_curved = (x > R(encodes ? 0.0031308 : 0.04045)) & is_finite(x);
    base = pick(is_curved, base, R(1));
    real power = exponential(logarithm(base) * R(encodes ? 1 / 2.4 : 2.4));
    real gain = R(encodes ? 12.92 : 1 / 12.92);
    s->result = pick(is_curved, encodes ? power + R(0.055) * (power - R(1)) : power, x * gain);
    s->slope = pick(is_curved, R(encodes ? 1.055 / 2.4 : 2.4 / 1.055) * power / base, gain);
    if (r->job->options[SRGB_ALPHA] != 0) {
        scalar_int last = (scalar_int)rg_dim(&r->job->dims, 'C') - 1;
        mask is_alpha = ((lane_numbers() + (scalar_int)(r->first & last)) & last) == last;
        s->result = pick(is_alpha, x, s->result);
        s->slope = pick(is_alpha, R(1), s->slope);
    }
    return all_lanes();
}

RG_KERNEL void srgb_forward(row *r, const srgb_state *s) { emit(r, SRGB_RESULT, &s->result, 1); }

RG_KERNEL void srgb_vjp(row *r, const srgb_state *s) {
    real grad;
    cotangent(r, SRGB_RESULT, &grad, 1);
    grad *= s->slope;
    sink(r, SRGB_VALUES, &grad, 1);
}

RG_ROW_KERNEL(srgb)
