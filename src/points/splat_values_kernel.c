/* The numbers that splat files store, to and from those that they stand for. */
#include "backend/row.h"
#include "math/elementary.h"
#include "raygrad/splats.h"

enum { VALUES, RESULT };

#define CONSTANT_HARMONIC 0.28209479177387814

typedef struct splat_value_state {
    real result, slope;
} splat_value_state;

RG_KERNEL real held_within(real x, real low, real high) { return smaller(larger(x, low), high); }

RG_ROUTINE void convert_value(int conversion, const real *value, splat_value_state *s) {
    real x = *value;
    if (conversion == RG_COLOR_TO_HARMONIC) {
        s->slope = R(1 / CONSTANT_HARMONIC);
        s->result = (x - R(0.5)) * s->slope;
    } else if (conversion == RG_HARMONIC_TO_COLOR) {
        s->slope = R(CONSTANT_HARMONIC);
        s->result = R(0.5) + x * s->slope;
    } else if (conversion == RG_OPACITY_TO_LOGIT) { /* float32 has no 1 - 1e-6 */
        real opaque = held_within(x, R(1e-6), R(1 - 1e-6)),
             clear = held_within(R(1) - x, R(1e-6), R(1 - 1e-6));
        s->result = logarithm(opaque / clear);
        s->slope = keep(opaque == x, R(1) / (opaque * clear));
    } else if (conversion == RG_LOGIT_TO_OPACITY) {
        s->result = R(1) / (R(1) + exponential(-x));
        s->slope = s->result * (R(1) - s->result);
    } else if (conversion == RG_SCALE_TO_LOGARITHM) {
        real scale = held_within(x, R(RG_DOUBLE ? DBL_MIN : FLT_MIN), R(RG_SCALAR_MAX));
        s->result = logarithm(scale);
        s->slope = keep(scale == x, R(1) / scale);
    } else if (conversion == RG_LOGARITHM_TO_SCALE) {
        s->result = s->slope = exponential(x);
    } else {
        s->result = round_small(R(255) * keep(x > R(0), smaller(x, R(1))));
        s->slope = R(0);
        return;
    }
    s->result = pick(x == x, s->result, x); /* NOLINT(misc-redundant-expression) */
}

RG_KERNEL mask splat_value_load(row *r, splat_value_state *s) {
    real value;
    load(r, VALUES, &value, 1);
    convert_value((int)r->job->options[0], &value, s);
    return all_lanes();
}

RG_KERNEL void splat_value_forward(row *r, const splat_value_state *s) {
    emit(r, RESULT, &s->result, 1);
}

RG_KERNEL void splat_value_vjp(row *r, const splat_value_state *s) {
    real grad;
    cotangent(r, RESULT, &grad, 1);
    grad *= s->slope;
    sink(r, VALUES, &grad, 1);
}

RG_ROW_KERNEL(splat_value)
