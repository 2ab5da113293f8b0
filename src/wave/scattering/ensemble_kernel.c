/* The mean power that a sample of a rough surface sends along two legs. */
#include "wave/scattering/ensemble.h"
#include "wave/scattering/leg_row.h"
#include "wave/scattering/table_row.h"

/* A leg as the surface sees it. */
typedef struct rough_leg {
    scatter_leg leg;
    vec3 basis[2]; /* s and p */
    cplx amounts[2];
    real powers[2], length;
    mask borrows; /* it is along the normal, and takes the other's plane */
} rough_leg;

typedef struct ensemble_state {
    rough_leg legs[2];
    table_stencil stencil;
    bearing bearings[2];
    polar normal, bitangent;
    vec3 tangent, frame[3];
    real side, area, scale, per_distance, brdf[2], weighted, gain;
    mask found;
} ensemble_state;

/* Surfaces have two sides, so z is turned toward the source. */
RG_KERNEL void load_frame(const row *r, ensemble_state *s) {
    s->normal = normalize(load3(r, ROUGH_NORMAL));
    s->side = pick(dot(s->normal.unit, s->legs[0].leg.away.unit) < R(0), R(-1), R(1));
    vec3 z = scale(s->normal.unit, s->side);
    mask by_x = absolute(z.x) < R(0.8);
    s->tangent = has(r, ROUGH_TANGENT) ? load3(r, ROUGH_TANGENT)
                                       : make3(keep(by_x, R(1)), keep(invert(by_x), R(1)), R(0));
    s->bitangent = normalize(accurate_cross(z, s->tangent));
    s->frame[0] = cross(s->bitangent.unit, z);
    s->frame[1] = s->bitangent.unit;
    s->frame[2] = z;
}

RG_KERNEL void split_powers(ensemble_state *s, int side) {
    rough_leg *l = &s->legs[side];
    bearing *own = &s->bearings[side], *other = &s->bearings[1 - side];
    l->borrows = (own->inverse_sine == R(0)) & (other->inverse_sine > R(0));
    own->x = pick(l->borrows, -other->x, own->x);
    own->y = pick(l->borrows, -other->y, own->y);
    l->basis[TE] = add_scaled(scale(s->frame[1], own->x), s->frame[0], -own->y);
    l->basis[TM] = cross(l->basis[TE], l->leg.away.unit);
    for (int k = TE; k <= TM; k++) {
        l->amounts[k] = cv_along(l->leg.field, l->basis[k]);
        l->powers[k] = c_norm(l->amounts[k]);
    }
    l->length = leg_length(&l->leg);
}

RG_ROUTINE mask ensemble_load(row *r, ensemble_state *s) {
    wide3 vertex = widen3(load3(r, ROUGH_POSITION));
    mask live = load_flag(r, TABLE_ACTIVE) & load_leg(r, 0, &vertex, &s->legs[0].leg) &
                load_leg(r, 1, &vertex, &s->legs[1].leg);
    load_frame(r, s);
    live &= (s->bitangent.length > R(0)) & is_finite3(s->frame[0]);
    for (int side = 0; side < 2; side++)
        s->bearings[side] =
            bearing_of(keep3(live, dot_each(s->frame, s->legs[side].leg.away.unit)));
    for (int side = 0; side < 2; side++)
        split_powers(s, side);
    if (has(r, ROUGH_INCIDENT_POWER))
        load(r, ROUGH_INCIDENT_POWER, s->legs[0].powers, 2);

    mask above = live & (s->bearings[0].cosine > R(0)) & (s->bearings[1].cosine > R(0));
    s->found = look_up(r, above, &s->bearings[0], &s->bearings[1], &s->stencil);
    s->weighted = R(0);
    for (int k = TE; k <= TM; k++) {
        s->brdf[k] = keep(s->found, s->stencil.values[1][k]);
        s->weighted += s->brdf[k] * s->legs[0].powers[k] * s->legs[1].powers[k];
    }
    s->area = load_or(r, ROUGH_AREA, R(1));
    real free_space = has(r, ROUGH_SCALE) ? R(0) : spreading(R(1), load_frequency(r));
    s->scale = load_or(r, ROUGH_SCALE, free_space * free_space);
    real product = s->legs[0].length * s->legs[1].length;
    s->per_distance = R(1) / (product * product);
    s->gain = s->weighted * s->bearings[0].cosine * s->bearings[1].cosine * s->area * s->scale *
                  s->per_distance +
              R(0);
    return live & is_finite(s->gain) & is_finite(product);
}

RG_ROUTINE void ensemble_forward(row *r, const ensemble_state *s) {
    real amplitude = root(larger(s->gain, R(0))), length = s->legs[0].length + s->legs[1].length;
    emit(r, ROUGH_GAIN, &s->gain, 1);
    emit(r, ROUGH_AMPLITUDE, &amplitude, 1);
    emit_or(r, ROUGH_LENGTH, &length, 1, R(INFINITY));
    emit_flag(r, ROUGH_KEEP, s->gain > R(r->job->options[ROUGH_THRESHOLD]));
    emit_flag(r, ROUGH_VALID, all_lanes());
}

/* Sets the gradients of the leg's field and direction, and returns that of its azimuth. */
RG_KERNEL real split_powers_vjp(const ensemble_state *s, int side, const real *grad_powers,
                                leg_gradient *grad, vec3 *grad_frame) {
    const rough_leg *l = &s->legs[side];
    bearing b = s->bearings[side];
    vec3 grad_basis[2];
    grad->field = cv_zero();
    grad->away = zero3();
    for (int k = TE; k <= TM; k++) {
        cplx grad_amount = c_scale(l->amounts[k], R(2) * grad_powers[k]);
        cv_accumulate(&grad->field, cv_on(l->basis[k], grad_amount));
        grad_basis[k] = cv_axis_gradient(l->leg.field, grad_amount);
    }
    cross_vjp(l->basis[TE], l->leg.away.unit, grad_basis[TM], &grad_basis[TE], &grad->away);
    add_outer(grad_frame, make3(-b.y, b.x, R(0)), grad_basis[TE]);
    return -dot(grad_basis[TE], add_scaled(scale(s->frame[0], b.x), s->frame[1], b.y));
}

RG_KERNEL void frame_vjp(row *r, const ensemble_state *s, vec3 *grad_frame) {
    vec3 grad_tangent = zero3();
    cross_vjp(s->frame[1], s->frame[2], grad_frame[0], &grad_frame[1], &grad_frame[2]);
    cross_vjp(s->frame[2], s->tangent, normalize_vjp(s->bitangent, grad_frame[1]), &grad_frame[2],
              &grad_tangent);
    sink3(r, ROUGH_TANGENT, grad_tangent);
    sink3(r, ROUGH_NORMAL, normalize_vjp(s->normal, scale(grad_frame[2], s->side)));
}

RG_ROUTINE void ensemble_vjp(row *r, const ensemble_state *s) {
    real given[3];
    for (int k = 0; k < 3; k++)
        cotangent(r, ROUGH_GAIN + k, &given[k], 1);
    real grad_gain = given[0] + given[1] * reciprocal_or_zero(R(2) * root(larger(s->gain, R(0))));
    real cosines = s->bearings[0].cosine * s->bearings[1].cosine;
    real grad_product = grad_gain * s->per_distance, size = s->area * s->scale;
    real grad_size = grad_product * s->weighted * cosines;
    real grad_factors[2] = {grad_size * s->scale, grad_size * s->area};
    for (int k = 0; k < 2; k++)
        sink(r, ROUGH_AREA + k, &grad_factors[k], 1);
    if (wants(r, MATERIAL_FREQUENCY))
        sink_frequency(r, has(r, ROUGH_SCALE) ? R(0)
                                              : R(-2) * grad_gain * s->gain / load_frequency(r));

    real grad_weighted = grad_product * size * cosines, grad_brdf[2], grad_powers[2][2];
    for (int k = TE; k <= TM; k++) {
        grad_brdf[k] = grad_weighted * s->legs[0].powers[k] * s->legs[1].powers[k];
        for (int side = 0; side < 2; side++)
            grad_powers[side][k] = grad_weighted * s->brdf[k] * s->legs[1 - side].powers[k];
    }
    sink(r, ROUGH_INCIDENT_POWER, grad_powers[0], 2);
    real axes[TABLE_AXES], grad_azimuths[2];
    look_up_vjp(r, s->found, &s->stencil, grad_brdf, axes);

    leg_gradient grads[2];
    vec3 grad_frame[3] = {zero3(), zero3(), zero3()}, grad_position = zero3();
    for (int side = 0; side < 2; side++)
        grad_azimuths[side] =
            axes[side ? AXIS_AZIMUTH_OUT : AXIS_AZIMUTH_IN] +
            split_powers_vjp(s, side, grad_powers[side], &grads[side], grad_frame);
    for (int side = 0; side < 2; side++) {
        const rough_leg *l = &s->legs[side];
        real grad_cosine = axes[side ? AXIS_COSINE_OUT : AXIS_COSINE_IN] +
                           grad_product * size * s->weighted * s->bearings[1 - side].cosine;
        real lent = keep(s->legs[1 - side].borrows, grad_azimuths[1 - side]);
        vec3 grad_local = bearing_vjp(s->bearings[side], grad_cosine, grad_azimuths[side] + lent);
        accumulate(&grads[side].away, blend(s->frame, grad_local));
        add_outer(grad_frame, grad_local, l->leg.away.unit);
        grads[side].length = given[2] - R(2) * grad_gain * s->gain / l->length;
        accumulate(&grad_position, leg_vjp(r, side, &l->leg, &grads[side]));
    }
    sink3(r, ROUGH_POSITION, grad_position);
    frame_vjp(r, s, grad_frame);
}

RG_ROW_KERNEL(ensemble)
