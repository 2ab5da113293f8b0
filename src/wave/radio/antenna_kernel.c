/* Antennas at the ends of paths. */
#include "wave/radio/pattern_table.h"

typedef struct antenna_state {
    antenna_view view;
    polar direction;
    lobe formula;
    transverse pattern;
    ints path, device, antenna;
    pattern_lookup table;
} antenna_state;

RG_KERNEL mask antenna_load(row *r, antenna_state *s) {
    ints slot = slot_numbers(r), span[2], kind[2];
    s->path = owner_of(r, ANTENNA_DIRECTION);
    gather_ints(r, ANTENNA_DEVICE, s->path, &s->device, 1);
    gather_ints(r, ANTENNA_SPAN, s->device, span, 2);
    mask live = (slot < span[1]) & (span[0] >= 0) & (span[0] < size_of(r, 'E') - slot);
    s->antenna = pick_int(live, span[0], -slot) + slot;
    gather_ints(r, ANTENNA_KIND, s->antenna, kind, 2);
    real slant;
    gather(r, ANTENNA_SLANT, s->antenna, &slant, 1);
    s->direction = normalize(gather3(r, ANTENNA_DIRECTION, s->path));
    view_antenna(s->direction.unit, gather3(r, ANTENNA_ORIENTATION, s->device),
                 gather3(r, ANTENNA_OFFSET, s->antenna), slant, kind[1] == 1, &s->view);
    live &= is_direction(s->direction) & is_finite(s->view.twist.re + s->view.phase.re) &
            (kind[0] >= 0) & (kind[0] < PATTERN_MEASURED + size_of(r, 'K'));
    pattern_lobe(kind[0], &s->view.local, &s->formula);
    s->pattern.along[0] = c_real(s->formula.amplitude);
    s->pattern.along[1] = c_zero();
    s->table.port = ANTENNA_TABLES;
    s->table.zeniths = (scalar_int)r->job->options[ANTENNA_ZENITHS];
    s->table.azimuths = (scalar_int)r->job->options[ANTENNA_AZIMUTHS];
    s->table.measured = live & (kind[0] >= (scalar_int)PATTERN_MEASURED);
    if (any_of(s->table.measured))
        interpolate_pattern(
            r, pick_int(s->table.measured, kind[0], splat_int(PATTERN_MEASURED)) - PATTERN_MEASURED,
            &s->view.local, &s->table, &s->pattern);
    return live;
}

RG_KERNEL void antenna_forward(row *r, const antenna_state *s) {
    real v[4];
    transverse field = antenna_field(&s->view, &s->pattern);
    transverse_to(&field, v);
    emit(r, ANTENNA_FIELD, v, 4);
}

RG_KERNEL void antenna_vjp(row *r, const antenna_state *s) {
    real v[4];
    cotangent(r, ANTENNA_FIELD, v, 4);
    transverse grad_field = transverse_from(v), grad = antenna_field_vjp(&s->view, &grad_field);
    real grad_theta = grad.along[0].re * s->formula.by_theta;
    real grad_phi = grad.along[0].re * s->formula.by_phi;
    if (any_of(s->table.measured))
        interpolate_pattern_vjp(r, 0, &s->table, &grad, &grad_theta, &grad_phi);
    antenna_gradient by;
    view_antenna_vjp(&s->view, &s->pattern, &grad, grad_theta, grad_phi, &by);
    sink_owned3(r, ANTENNA_DIRECTION, normalize_vjp(s->direction, by.direction));
    sink3_at(r, ANTENNA_ORIENTATION, 0, s->device, by.orientation);
    sink3_at(r, ANTENNA_OFFSET, 0, s->antenna, by.offset);
    sink_at(r, ANTENNA_SLANT, 0, s->antenna, &by.slant, 1);
}

RG_ROW_KERNEL(antenna)

typedef struct element_state {
    ints device;
    pose turn;
    vec3 arm; /* from the center, in meters */
    real frequency, wavelength;
} element_state;

RG_KERNEL mask element_load(row *r, element_state *s) {
    s->device = load_int(r, ELEMENT_DEVICE);
    s->turn = pose_of(gather3(r, ELEMENT_ORIENTATION, s->device));
    s->frequency = splat(*(const scalar *)port_of(r, ELEMENT_FREQUENCY)->value);
    s->wavelength = R(RG_LIGHT_SPEED) / s->frequency;
    s->arm = blend(s->turn.axes, scale(load3(r, ELEMENT_OFFSET), s->wavelength));
    return all_lanes();
}

RG_KERNEL void element_forward(row *r, const element_state *s) {
    emit3(r, ELEMENT_POSITION, add(gather3(r, ELEMENT_CENTER, s->device), s->arm));
}

RG_KERNEL void element_vjp(row *r, const element_state *s) {
    vec3 grad = cotangent3(r, ELEMENT_POSITION);
    real grad_frequency = -dot(grad, s->arm) / s->frequency;
    sink3(r, ELEMENT_OFFSET, scale(dot_each(s->turn.axes, grad), s->wavelength));
    sink3_at(r, ELEMENT_CENTER, 0, s->device, grad);
    sink3_at(r, ELEMENT_ORIENTATION, 0, s->device, pose_vjp(&s->turn, cross(s->arm, grad)));
    sink_at(r, ELEMENT_FREQUENCY, 0, splat_int(0), &grad_frequency, 1);
}

RG_ROW_KERNEL(element)

typedef struct couple_state {
    transverse transfer[2], rx, tx;
    ints path, rx_antenna, tx_antenna;
} couple_state;

RG_KERNEL mask couple_load(row *r, couple_state *s) {
    scalar_int columns = size_of(r, 'A');
    ints pair = slot_numbers(r), receiver = small_quotient(pair, columns);
    s->path = owner_of(r, COUPLE_TRANSFER);
    s->rx_antenna = s->path * size_of(r, 'B') + receiver;
    s->tx_antenna = (s->path - receiver) * columns + pair;
    real matrix[8];
    gather(r, COUPLE_TRANSFER, s->path, matrix, 8);
    s->transfer[0] = transverse_from(matrix);
    s->transfer[1] = transverse_from(matrix + 4);
    s->rx = gather_transverse(r, COUPLE_RX, s->rx_antenna);
    s->tx = gather_transverse(r, COUPLE_TX, s->tx_antenna);
    return all_lanes();
}

RG_KERNEL cplx product_of(const transverse *a, const transverse *b) {
    return c_add(c_mul(a->along[0], b->along[0]), c_mul(a->along[1], b->along[1]));
}

RG_KERNEL void couple_forward(row *r, const couple_state *s) {
    transverse arriving = {
        {product_of(&s->transfer[0], &s->tx), product_of(&s->transfer[1], &s->tx)}};
    emit_complex(r, COUPLE_A, product_of(&s->rx, &arriving));
}

RG_KERNEL void couple_vjp(row *r, const couple_state *s) {
    cplx grad = cotangent_complex(r, COUPLE_A);
    transverse grad_rx, grad_tx = {{c_zero(), c_zero()}}, grad_row;
    real v[8];
    for (int i = 0; i < 2; i++) {
        cplx arriving = pull(grad, s->rx.along[i]);
        grad_rx.along[i] = pull(grad, product_of(&s->transfer[i], &s->tx));
        for (int j = 0; j < 2; j++) {
            grad_row.along[j] = pull(arriving, s->tx.along[j]);
            c_accumulate(&grad_tx.along[j], pull(arriving, s->transfer[i].along[j]));
        }
        transverse_to(&grad_row, i ? v + 4 : v);
    }
    sink_at(r, COUPLE_TRANSFER, 0, s->path, v, 8);
    transverse_to(&grad_rx, v);
    sink_at(r, COUPLE_RX, 0, s->rx_antenna, v, 4);
    transverse_to(&grad_tx, v);
    sink_at(r, COUPLE_TX, 0, s->tx_antenna, v, 4);
}

RG_ROW_KERNEL(couple)

typedef struct angles_state {
    polar direction;
    heading way;
} angles_state;

RG_KERNEL mask angles_load(row *r, angles_state *s) {
    s->direction = normalize(load3(r, ANGLES_DIRECTION));
    s->way = heading_of(s->direction.unit);
    return is_direction(s->direction);
}

RG_KERNEL void angles_forward(row *r, const angles_state *s) {
    real theta = argument(s->way.zenith), phi = argument(s->way.azimuth);
    emit(r, ANGLES_THETA, &theta, 1);
    emit(r, ANGLES_PHI, &phi, 1);
}

RG_KERNEL void angles_vjp(row *r, const angles_state *s) {
    real theta, phi;
    cotangent(r, ANGLES_THETA, &theta, 1);
    cotangent(r, ANGLES_PHI, &phi, 1);
    sink3(r, ANGLES_DIRECTION, normalize_vjp(s->direction, heading_vjp(&s->way, theta, phi)));
}

RG_ROW_KERNEL(angles)
