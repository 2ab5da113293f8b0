/* The field along a straight path through several walls. */
#include "wave/materials.h"
#include "wave/walls.h"

typedef struct through_state {
    cvec3 arriving[RG_MAX_WALLS_IN_A_ROW];
    cplx terms[RG_MAX_WALLS_IN_A_ROW][2];
    polar path;
    vec3 tx_axis, rx_axis, receiver;
    cvec3 passed, field; /* before and after the factor of free space */
    cplx free_space, coefficient;
    real length, free_length, power;
} through_state;

typedef struct pierced_wall {
    mask valid;
    ints material;
    polar normal;
    real cosine;
} pierced_wall;

RG_KERNEL int wall_count(const row *r) { return port_of(r, THROUGH_NORMAL)->width / 3; }
RG_KERNEL bool is_set(const row *r, int option) { return r->job->options[option] != 0; }

/* Returns whether any lane has the wall. */
RG_ROUTINE bool load_wall(const row *r, int slot, vec3 direction, pierced_wall *w) {
    w->valid = load_slot_flag(r, THROUGH_WALL_VALID, slot);
    if (!any_of(w->valid))
        return false;
    w->material =
        has(r, THROUGH_MATERIAL) ? load_slot_int(r, THROUGH_MATERIAL, slot) : splat_int(0);
    w->material = pick_int(w->valid, w->material, splat_int(-1));
    w->normal = normalize(keep3(w->valid, load_slot3(r, THROUGH_NORMAL, slot)));
    w->cosine = -dot(direction, w->normal.unit);
    return true;
}

RG_ROUTINE void pass_walls(const row *r, through_state *s, mask *live) {
    vec3 source = load3(r, THROUGH_SOURCE), target = load3(r, THROUGH_TARGET);
    s->path = normalize(sub(target, source));
    s->tx_axis = load3(r, THROUGH_TX_AXIS);
    s->rx_axis = load3(r, THROUGH_RX_AXIS);
    s->power = load_or(r, THROUGH_POWER, R(1));
    *live = load_flag(r, THROUGH_ACTIVE) & is_direction(s->path) & is_finite3(s->tx_axis) &
            is_finite3(s->rx_axis) & is_finite(s->power);
    vec3 direction = s->path.unit;
    s->passed = cv_real(polarize(s->tx_axis, direction, is_set(r, THROUGH_ISOTROPIC)));
    s->receiver = polarize(s->rx_axis, direction, is_set(r, THROUGH_ISOTROPIC));
    wide length = wide_distance(target, source), free_length = length;
    for (int slot = 0; slot < wall_count(r); slot++) {
        pierced_wall w;
        if (!load_wall(r, slot, direction, &w))
            continue;
        *live &= invert(w.valid) | is_direction(w.normal);
        response terms;
        respond(r, w.material, w.cosine, &terms);
        s->arriving[slot] = s->passed;
        s->terms[slot][TE] = terms.t[TE];
        s->terms[slot][TM] = terms.t[TM];
        s->passed = cv_pick(w.valid, transmit_field(s->passed, direction, w.normal.unit, terms.t),
                            s->passed);
        if (!is_set(r, THROUGH_THIN_WALLS))
            free_length -= wall_thickness(r, w.material) * widen(absolute(w.cosine));
    }
    s->length = narrow(length);
    s->free_length = narrow(free_length);
    real frequency = load_frequency(r);
    s->free_space = c_scale(carrier(free_length, frequency), spreading(s->length, frequency));
    s->field = cv_mul(s->passed, s->free_space);
    s->coefficient = cv_along(s->field, s->receiver);
    *live &= cv_is_finite(s->field);
}

RG_KERNEL mask through_load(row *r, through_state *s) {
    mask live;
    pass_walls(r, s, &live);
    return live;
}

RG_KERNEL void through_forward(row *r, const through_state *s) {
    real gain = c_norm(s->coefficient) * s->power, delay = s->length * R(1 / RG_LIGHT_SPEED);
    emit_field(r, THROUGH_FIELD, s->field);
    emit_complex(r, THROUGH_COEFFICIENT, s->coefficient);
    emit_complex(r, THROUGH_PATH_FIELD, c_scale(s->coefficient, root(s->power)));
    emit(r, THROUGH_GAIN, &gain, 1);
    emit_or(r, THROUGH_LENGTH, &s->length, 1, R(INFINITY));
    emit_or(r, THROUGH_DELAY, &delay, 1, R(INFINITY));
    emit3(r, THROUGH_DIRECTION, s->path.unit);
    emit_flag(r, THROUGH_VALID, all_lanes());
}

/* Returns the gradient of the launched field. */
RG_KERNEL cvec3 walls_vjp(row *r, const through_state *s, cvec3 grad, real grad_free_length,
                          vec3 *grad_direction, real *grad_frequency) {
    vec3 direction = s->path.unit;
    real grad_inside = is_set(r, THROUGH_THIN_WALLS) ? R(0) : -grad_free_length;
    for (int slot = wall_count(r) - 1; slot >= 0; slot--) {
        pierced_wall w;
        vec3 grad_normal = zero3(), by_direction = zero3();
        if (load_wall(r, slot, direction, &w)) {
            response grad_terms = uniform_response(R(0), R(0));
            cvec3 before =
                transmit_field_vjp(s->arriving[slot], direction, w.normal.unit, s->terms[slot],
                                   grad, &by_direction, &grad_normal, grad_terms.t);
            grad = cv_pick(w.valid, before, grad);
            real grad_size = grad_inside * narrow(wall_thickness(r, w.material));
            real grad_cosine = pick(w.cosine < R(0), -grad_size, grad_size);
            wall_vjp(r, slot, w.material, w.cosine, &grad_terms, grad_inside * absolute(w.cosine),
                     &grad_cosine, grad_frequency);
            by_direction =
                add(*grad_direction, add_scaled(by_direction, w.normal.unit, -grad_cosine));
            *grad_direction = pick3(w.valid, by_direction, *grad_direction);
            grad_normal = normalize_vjp(w.normal, add_scaled(grad_normal, direction, -grad_cosine));
            grad_normal = keep3(w.valid, grad_normal);
        }
        sink_slot3(r, THROUGH_NORMAL, slot, grad_normal);
    }
    return grad;
}

RG_ROUTINE void through_vjp(row *r, const through_state *s) {
    real grad_gain, grad_length, grad_delay, amplitude = root(s->power);
    cotangent(r, THROUGH_GAIN, &grad_gain, 1);
    cotangent(r, THROUGH_LENGTH, &grad_length, 1);
    cotangent(r, THROUGH_DELAY, &grad_delay, 1);
    grad_length += grad_delay * R(1 / RG_LIGHT_SPEED);
    cplx grad_path_field = cotangent_complex(r, THROUGH_PATH_FIELD);
    real grad_power =
        grad_gain * c_norm(s->coefficient) +
        c_inner(grad_path_field, s->coefficient) * reciprocal_or_zero(R(2) * amplitude);
    cplx grad_coefficient =
        c_add(cotangent_complex(r, THROUGH_COEFFICIENT), c_scale(grad_path_field, amplitude));
    cvec3 grad_field =
        cv_add(cotangent_field(r, THROUGH_FIELD), cv_on(s->receiver, grad_coefficient));

    /* The gain has no phase, and is kept out of the carrier, whose k would magnify its rounding. */
    real frequency = load_frequency(r), grad_frequency = R(0), grad_free_length = R(0);
    carrier_vjp(s->free_length, frequency, s->free_space, cv_factor_gradient(grad_field, s->passed),
                &grad_free_length, &grad_frequency);
    cplx by_gain = c_scale(s->coefficient, R(2) * grad_gain * s->power);
    cv_accumulate(&grad_field, cv_on(s->receiver, by_gain));
    c_accumulate(&grad_coefficient, by_gain);
    spreading_vjp(s->length, frequency, s->free_space, cv_factor_gradient(grad_field, s->passed),
                  &grad_length, &grad_frequency);

    vec3 grad_direction = cotangent3(r, THROUGH_DIRECTION), grad_tx = zero3(), grad_rx = zero3();
    cvec3 grad_launched = walls_vjp(r, s, cv_pull(grad_field, s->free_space), grad_free_length,
                                    &grad_direction, &grad_frequency);
    bool isotropic = is_set(r, THROUGH_ISOTROPIC);
    polarize_vjp(s->tx_axis, s->path.unit, isotropic, grad_launched.re, &grad_tx, &grad_direction);
    polarize_vjp(s->rx_axis, s->path.unit, isotropic, cv_axis_gradient(s->field, grad_coefficient),
                 &grad_rx, &grad_direction);
    vec3 grad_target = add_scaled(normalize_vjp(s->path, grad_direction), s->path.unit,
                                  grad_length + grad_free_length);
    sink3(r, THROUGH_SOURCE, negate(grad_target));
    sink3(r, THROUGH_TARGET, grad_target);
    sink3(r, THROUGH_TX_AXIS, grad_tx);
    sink3(r, THROUGH_RX_AXIS, grad_rx);
    sink(r, THROUGH_POWER, &grad_power, 1);
    sink_frequency(r, grad_frequency);
}

RG_ROW_KERNEL(through)
