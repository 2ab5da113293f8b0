/* Paths at baseband, and the steps that arrange and scale their values. */
#include "wave/radio/rows.h"

typedef struct relative_delay_state {
    real delay;
    ints own, first;
} relative_delay_state;

RG_KERNEL mask relative_delay_load(row *r, relative_delay_state *s) {
    real start = R(0);
    load(r, DELAY_TAU, &s->delay, 1);
    s->own = row_numbers(r);
    s->first = splat_int(0);
    if (has(r, DELAY_FIRST)) {
        s->first = load_int(r, DELAY_FIRST);
        gather(r, DELAY_TAU, s->first, &start, 1);
    }
    s->own = pick_int(lanes_in_use(r), s->own, splat_int(0));
    s->delay -= start;
    return all_lanes();
}

RG_KERNEL void relative_delay_forward(row *r, const relative_delay_state *s) {
    emit(r, DELAY_RESULT, &s->delay, 1);
}

RG_KERNEL void relative_delay_vjp(row *r, const relative_delay_state *s) {
    real grad;
    cotangent(r, DELAY_RESULT, &grad, 1);
    /* A first path's delay is 0 whatever happens; its two terms would swamp the others. */
    grad = has(r, DELAY_FIRST) ? keep(s->own != s->first, grad) : grad;
    real grad_start = has(r, DELAY_FIRST) ? -grad : R(0);
    sink_at(r, DELAY_TAU, 0, s->own, &grad, 1);
    sink_at(r, DELAY_TAU, 1, s->first, &grad_start, 1);
}

RG_ROW_KERNEL(relative_delay)

typedef struct baseband_state {
    cplx turn, value;
    real delay, frequency, time;
    ints path, coefficient;
} baseband_state;

RG_KERNEL mask baseband_load(row *r, baseband_state *s) {
    scalar_int steps = (scalar_int)r->job->options[BASEBAND_STEPS];
    ints slot = slot_numbers(r), pair = small_quotient(slot, steps);
    s->path = owner_of(r, BASEBAND_DELAY);
    s->coefficient = s->path * size_of(r, 'S') + pair;
    real a[2], doppler;
    gather(r, BASEBAND_A, s->coefficient, a, 2);
    gather(r, BASEBAND_DELAY, s->path, &s->delay, 1);
    gather(r, BASEBAND_DOPPLER, s->path, &doppler, 1);
    gather(r, BASEBAND_FREQUENCY, splat_int(0), &s->frequency, 1);
    wide time = widen(RG_CONVERT(slot - pair * steps, real)) * r->job->options[BASEBAND_INTERVAL];
    s->time = narrow(time);
    s->turn = phasor(part_of_turn(widen(doppler) * time - widen(s->frequency) * widen(s->delay)));
    s->value = c_mul(c_make(a[0], a[1]), s->turn);
    return all_lanes();
}

RG_KERNEL void baseband_forward(row *r, const baseband_state *s) {
    emit_complex(r, BASEBAND_RESULT, s->value);
}

RG_KERNEL void baseband_vjp(row *r, const baseband_state *s) {
    cplx grad = cotangent_complex(r, BASEBAND_RESULT), grad_a = pull(grad, s->turn);
    real turns = R(2 * RG_PI) * c_inner(grad, c_times_j(s->value));
    real by[] = {grad_a.re, grad_a.im, -turns * s->frequency, turns * s->time, -turns * s->delay};
    sink_at(r, BASEBAND_A, 0, s->coefficient, by, 2);
    sink_at(r, BASEBAND_DELAY, 0, s->path, by + 2, 1);
    sink_at(r, BASEBAND_DOPPLER, 0, s->path, by + 3, 1);
    sink_at(r, BASEBAND_FREQUENCY, 0, splat_int(0), by + 4, 1);
}

RG_ROW_KERNEL(baseband)

typedef struct place_state {
    ints index;
    mask taken;
} place_state;

RG_KERNEL mask place_load(row *r, place_state *s) {
    ints index = load_int(r, PLACE_INDEX);
    s->taken = index >= 0;
    s->index = pick_int(s->taken, index, splat_int(0));
    return all_lanes();
}

RG_KERNEL void place_forward(row *r, const place_state *s) {
    real value;
    gather(r, PLACE_VALUES, s->index, &value, 1);
    value = pick(s->taken, value, load_or(r, PLACE_FILL, R(0)));
    emit(r, PLACE_RESULT, &value, 1);
}

RG_KERNEL void place_vjp(row *r, const place_state *s) {
    real grad;
    cotangent(r, PLACE_RESULT, &grad, 1);
    real taken = keep(s->taken, grad), left = keep(invert(s->taken), grad);
    sink(r, PLACE_FILL, &left, 1);
    r->live = s->taken; /* there may be no values to add into */
    sink_at(r, PLACE_VALUES, 0, s->index, &taken, 1);
    r->live = all_lanes();
}

RG_ROW_KERNEL(place)

typedef struct link_energy_state {
    cplx value;
    ints link;
} link_energy_state;

RG_KERNEL mask link_energy_load(row *r, link_energy_state *s) {
    s->value = load_pair(r, ENERGY_VALUES);
    gather_ints(r, ENERGY_LINK, owner_of(r, ENERGY_LINK), &s->link, 1);
    return all_lanes();
}

RG_KERNEL void link_energy_forward(row *r, const link_energy_state *s) {
    real energy = c_norm(s->value);
    emit_sum(r, ENERGY_SUM, &s->link, NULL, 1, &energy, 1);
}

RG_KERNEL void link_energy_vjp(row *r, const link_energy_state *s) {
    real grad;
    cotangent_of_sum(r, ENERGY_SUM, &s->link, NULL, 1, &grad, 1);
    sink_pair(r, ENERGY_VALUES, c_scale(s->value, R(2) * grad));
}

RG_ROW_KERNEL(link_energy)

typedef struct link_scale_state {
    link_energy_state own;
    real energy, factor;
} link_scale_state;

RG_KERNEL mask link_scale_load(row *r, link_scale_state *s) {
    (void)link_energy_load(r, &s->own);
    real wanted;
    gather(r, ENERGY_SUM, s->own.link, &s->energy, 1);
    gather(r, ENERGY_WEIGHT, s->own.link, &wanted, 1);
    s->factor = root(wanted) / root(s->energy);
    return s->energy > R(0);
}

RG_KERNEL void link_scale_forward(row *r, const link_scale_state *s) {
    emit_complex(r, ENERGY_RESULT, c_scale(s->own.value, s->factor));
}

RG_KERNEL void link_scale_vjp(row *r, const link_scale_state *s) {
    cplx grad = c_scale(cotangent_complex(r, ENERGY_RESULT), s->factor);
    real grad_energy = R(-0.5) * c_inner(grad, s->own.value) / s->energy;
    sink_pair(r, ENERGY_VALUES, grad);
    sink_at(r, ENERGY_SUM, 0, s->own.link, &grad_energy, 1);
}

RG_ROW_KERNEL(link_scale)
