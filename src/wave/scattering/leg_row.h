/* A leg's last stretch, in a kernel for the rough vertex. */
#ifndef RG_WAVE_SCATTERING_LEG_ROW_H
#define RG_WAVE_SCATTERING_LEG_ROW_H

#include "wave/materials.h"
#include "wave/scattering/legs.h"

typedef struct scatter_leg {
    wide3 gap;   /* from the vertex to the point before it */
    wide before; /* the length up to that point */
    polar away;  /* the gap's direction and length */
    vec3 axis;
    cvec3 field; /* at the vertex, without carrier or spreading */
    mask direct;
} scatter_leg;

typedef struct leg_gradient {
    vec3 away;   /* of the unit vector */
    real length; /* of the whole scatter_leg */
    cvec3 field;
} leg_gradient;

RG_KERNEL bool is_isotropic(const row *r) { return r->job->options[LEGS_ISOTROPIC] != 0; }
RG_KERNEL real leg_length(const scatter_leg *l) { return narrow(l->before) + l->away.length; }

/* `side` is 0 for the source and 1 for the target. Returns the rows that have such a leg. */
RG_ROUTINE mask load_leg(const row *r, int side, const wide3 *vertex, scatter_leg *l) {
    vec3 point;
    l->before = splat_wide(0);
    l->field = cv_zero();
    l->direct = all_lanes();
    if (has(r, LEG_RELAY + side)) {
        real relay[RELAY_WIDTH];
        load(r, LEG_RELAY + side, relay, RELAY_WIDTH);
        point = from_array(relay + RELAY_POINT);
        l->field = cv_from_array(relay + RELAY_FIELD);
        l->before = widen(relay[RELAY_LENGTH]) + widen(relay[RELAY_LENGTH + 1]);
        l->direct = relay[RELAY_LENGTH] == R(0);
    } else {
        point = load3(r, LEG_END + side);
    }
    l->gap = wide_sub(widen3(point), *vertex);
    vec3 gap = narrow3(l->gap);
    l->away = normalize(keep3(is_finite3(gap), gap));
    l->axis = has(r, LEG_AXIS + side) ? load3(r, LEG_AXIS + side) : zero3();
    if (any_of(l->direct))
        l->field =
            cv_pick(l->direct, cv_real(polarize(l->axis, l->away.unit, is_isotropic(r))), l->field);
    return (l->away.length > R(0)) & is_finite3(l->axis) & cv_is_finite(l->field);
}

/* Sinks the leg's own gradients, and returns the vertex's. */
RG_ROUTINE vec3 leg_vjp(row *r, int side, const scatter_leg *l, const leg_gradient *grad) {
    vec3 grad_axis = zero3(), grad_away = grad->away;
    polarize_vjp(l->axis, l->away.unit, is_isotropic(r), keep3(l->direct, grad->field.re),
                 &grad_axis, &grad_away);
    sink3(r, LEG_AXIS + side, grad_axis);
    vec3 grad_point = add_scaled(normalize_vjp(l->away, grad_away), l->away.unit, grad->length);
    sink3(r, LEG_END + side, grad_point);
    real relay[RELAY_WIDTH] = {grad_point.x, grad_point.y, grad_point.z};
    cv_to_array(cv_keep(invert(l->direct), grad->field), relay + RELAY_FIELD);
    relay[RELAY_LENGTH] = grad->length;
    sink(r, LEG_RELAY + side, relay, RELAY_WIDTH);
    return negate(grad_point);
}

#endif
