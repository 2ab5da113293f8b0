/* The field that a map's transmitter sends along a unit direction: the sum of its antennas', each
 * times its precoding weight. */
#ifndef RG_PROPAGATE_COVERAGE_ANTENNA_H
#define RG_PROPAGATE_COVERAGE_ANTENNA_H

#include "propagate/coverage.h"
#include "wave/radio/pattern_table.h"

RG_KERNEL real shared_number(const row *r, int port, int64_t index) {
    return splat(((const scalar *)port_of(r, port)->value)[index]);
}

RG_KERNEL vec3 shared_vector(const row *r, int port, int64_t index) {
    return make3(shared_number(r, port, 3 * index), shared_number(r, port, 3 * index + 1),
                 shared_number(r, port, 3 * index + 2));
}

/* What does not depend on the direction, and is worth keeping. */
typedef struct mounted_antenna {
    pose device;
    cplx first_slant;
} mounted_antenna;

RG_KERNEL cplx slant_turn(const row *r, int slant) {
    return phasor(shared_number(r, COVER_SLANTS, slant) * R(0.5 / RG_PI));
}

RG_KERNEL mounted_antenna mount_antenna(const rg_job *job) {
    row r = start_row(job, RG_FORWARD, 0, 1);
    mounted_antenna m = {pose_of(shared_vector(&r, COVER_ORIENTATION, 0)), slant_turn(&r, 0)};
    return m;
}

/* The antennas of one slant. They differ only in phase, which `factor` sums. */
typedef struct subarray {
    antenna_view view;
    lobe formula;
    pattern_lookup table;
    transverse pattern, weighted; /* the second is times the factor */
    cplx factor;
} subarray;

RG_KERNEL cplx precoding_weight(const row *r, int64_t antenna) {
    return c_make(shared_number(r, COVER_PRECODING, 2 * antenna),
                  shared_number(r, COVER_PRECODING, 2 * antenna + 1));
}

RG_KERNEL cplx element_phase(const row *r, const subarray *s, int element) {
    real turns = dot(s->view.local.radial, shared_vector(r, COVER_ELEMENTS, element));
    return all_of(turns == R(0)) ? c_real(R(1)) : phasor(turns);
}

RG_ROUTINE void view_subarray(const row *r, const mounted_antenna *m, int slant, vec3 direction,
                              subarray *s) {
    const double *options = r->job->options;
    s->view.device = m->device;
    s->view.slant = slant ? slant_turn(r, slant) : m->first_slant;
    view_centered_antenna(direction, splat_int(options[COVER_MODEL] == 1) != 0, &s->view);
    bool is_measured = has(r, COVER_TABLE);
    pattern_lobe(splat_int(is_measured ? PATTERN_MEASURED : (scalar_int)options[COVER_PATTERN]),
                 &s->view.local, &s->formula);
    s->pattern.along[0] = c_real(s->formula.amplitude);
    s->pattern.along[1] = c_zero();
    s->table.measured = is_finite3(s->view.local.radial);
    s->table.port = COVER_TABLE;
    s->table.zeniths = size_of(r, 'T');
    s->table.azimuths = size_of(r, 'H');
    if (is_measured)
        interpolate_pattern(r, splat_int(0), &s->view.local, &s->table, &s->pattern);
    s->factor = c_zero();
    for (int element = 0; element < size_of(r, 'A'); element++)
        c_accumulate(&s->factor, c_mul(precoding_weight(r, slant * size_of(r, 'A') + element),
                                       element_phase(r, s, element)));
    for (int k = 0; k < 2; k++)
        s->weighted.along[k] = c_mul(s->pattern.along[k], s->factor);
}

RG_ROUTINE cvec3 radiate(const row *r, const mounted_antenna *m, vec3 direction) {
    cvec3 field = cv_zero();
    for (int slant = 0; slant < size_of(r, 'P'); slant++) {
        subarray s;
        view_subarray(r, m, slant, direction, &s);
        transverse own = antenna_field(&s.view, &s.weighted);
        cv_accumulate(&field, cv_add(cv_on(s.view.world.theta_hat, own.along[0]),
                                     cv_on(s.view.world.phi_hat, own.along[1])));
    }
    return field;
}

/* Returns the gradient of the direction, in the device's frame. */
RG_KERNEL vec3 array_factor_vjp(row *r, int slant, const subarray *s, cplx grad) {
    vec3 grad_local = zero3();
    for (int element = 0; element < size_of(r, 'A'); element++) {
        int antenna = slant * (int)size_of(r, 'A') + element;
        cplx by_weight = pull(grad, element_phase(r, s, element));
        real grad_turns =
            R(2 * RG_PI) * c_inner(by_weight, c_times_j(precoding_weight(r, antenna)));
        real v[2] = {by_weight.re, by_weight.im};
        sink_at(r, COVER_PRECODING, antenna, splat_int(antenna), v, 2);
        sink3_at(r, COVER_ELEMENTS, antenna, splat_int(element),
                 scale(s->view.local.radial, grad_turns));
        accumulate(&grad_local, scale(shared_vector(r, COVER_ELEMENTS, element), grad_turns));
    }
    return grad_local;
}

/* What the direction gains as theta-hat and phi-hat turn with it. */
RG_KERNEL vec3 basis_vjp(const heading *b, const transverse *field, cvec3 grad) {
    vec3 by_theta = cv_axis_gradient(grad, field->along[0]);
    vec3 by_phi = cv_axis_gradient(grad, field->along[1]);
    real twist = dot(by_theta, b->phi_hat) - dot(by_phi, b->theta_hat);
    return heading_vjp(b, -dot(by_theta, b->radial),
                       b->zenith.re * twist - b->zenith.im * dot(by_phi, b->radial));
}

/* Sinks the antenna's gradients, and returns the direction's. */
RG_ROUTINE vec3 radiate_vjp(row *r, const mounted_antenna *m, vec3 direction, cvec3 grad_field) {
    vec3 grad_direction = zero3(), grad_orientation = zero3();
    for (int slant = 0; slant < size_of(r, 'P'); slant++) {
        subarray s;
        view_subarray(r, m, slant, direction, &s);
        const heading *world = &s.view.world;
        transverse own = antenna_field(&s.view, &s.weighted), grad_pattern;
        transverse grad_own = {
            {cv_along(grad_field, world->theta_hat), cv_along(grad_field, world->phi_hat)}};
        transverse grad = antenna_field_vjp(&s.view, &grad_own);
        cplx grad_factor = c_zero();
        for (int k = 0; k < 2; k++) {
            grad_pattern.along[k] = pull(grad.along[k], s.factor);
            c_accumulate(&grad_factor, pull(grad.along[k], s.pattern.along[k]));
        }
        real grad_theta = grad_pattern.along[0].re * s.formula.by_theta;
        real grad_phi = grad_pattern.along[0].re * s.formula.by_phi;
        if (has(r, COVER_TABLE))
            interpolate_pattern_vjp(r, slant, &s.table, &grad_pattern, &grad_theta, &grad_phi);
        antenna_gradient by;
        view_antenna_vjp(&s.view, &s.weighted, &grad, grad_theta, grad_phi, &by);
        sink_at(r, COVER_SLANTS, slant, splat_int(slant), &by.slant, 1);
        vec3 sweep = blend(s.view.device.axes, array_factor_vjp(r, slant, &s, grad_factor));
        accumulate(&grad_direction,
                   add(add(by.direction, sweep), basis_vjp(world, &own, grad_field)));
        accumulate(&grad_orientation,
                   add(by.orientation, pose_vjp(&s.view.device, cross(sweep, direction))));
    }
    sink3_at(r, COVER_ORIENTATION, 0, splat_int(0), grad_orientation);
    return grad_direction;
}

#endif
