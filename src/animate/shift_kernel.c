#include "animate/compose.h"
#include "backend/row.h"

typedef struct shift_state {
    real value, gain, offset;
} shift_state;

RG_KERNEL mask shift_load(row *r, shift_state *s) {
    load(r, SHIFT_VALUES, &s->value, 1);
    load(r, SHIFT_GAIN, &s->gain, 1);
    load(r, SHIFT_OFFSET, &s->offset, 1);
    return all_lanes();
}

RG_KERNEL void shift_forward(row *r, const shift_state *s) {
    real result = s->value * s->gain + s->offset;
    emit(r, SHIFT_RESULT, &result, 1);
}

RG_KERNEL void shift_vjp(row *r, const shift_state *s) {
    real grad;
    cotangent(r, SHIFT_RESULT, &grad, 1);
    grad *= s->gain;
    sink(r, SHIFT_VALUES, &grad, 1);
}

RG_ROW_KERNEL(shift)
