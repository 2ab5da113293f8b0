#include "backend/row.h"
#include "visibility/span.h"

typedef polar span_state;

RG_KERNEL mask span_load(row *r, span_state *s) {
    *s = normalize(sub(load3(r, SPAN_TARGETS), load3(r, SPAN_ORIGINS)));
    mask reached = load_flag(r, SPAN_REACHED);
    return r->job->options[PENETRATE_STRICT] ? reached : reached | load_flag(r, SPAN_OVERFLOW);
}

RG_KERNEL void span_forward(row *r, const span_state *s) {
    emit_or(r, SPAN_DISTANCE, &s->length, 1, R(INFINITY));
    emit3(r, SPAN_DIRECTION, s->unit);
}

RG_KERNEL void span_vjp(row *r, const span_state *s) {
    real grad_distance;
    cotangent(r, SPAN_DISTANCE, &grad_distance, 1);
    vec3 grad =
        add_scaled(normalize_vjp(*s, cotangent3(r, SPAN_DIRECTION)), s->unit, grad_distance);
    sink3(r, SPAN_ORIGINS, negate(grad));
    sink3(r, SPAN_TARGETS, grad);
}

RG_ROW_KERNEL(span)
