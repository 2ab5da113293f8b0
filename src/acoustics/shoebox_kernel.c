/* A box's image sources (Allen and Berkley, 1979), and reverberation times in any room. */
#include "acoustics/walls.h"
#include "math/random.h"
#include "math/wide_vector.h"

RG_KERNEL real side_of_box(const row *r, int axis) {
    return splat(((const scalar *)port_of(r, SHOEBOX_SIZE)->value)[axis]);
}

RG_KERNEL ints material_of_wall(const row *r, int64_t wall) {
    const int32_t *ids = (const int32_t *)port_of(r, PATH_FACE_MATERIAL)->value;
    return splat_int(ids ? ids[wall] : 0);
}

typedef struct shoebox_state {
    ints tx, rx, cell[3];
    ints meetings[SHOEBOX_WALLS];
    real flips[3], arrival[3];
    polar line; /* from the microphone to the image */
    real delay, amplitude[BANDS];
} shoebox_state;

/* It depends on the cell alone, so every link and every order sees the same images. */
RG_KERNEL four_words jitter_of_cell(const row *r, const ints *cell) {
    four_words counter = {{RG_CONVERT(cell[0], words), RG_CONVERT(cell[1], words),
                           RG_CONVERT(cell[2], words), splat_word(0)}};
    if (r->job->options[SHOEBOX_JITTER] == 0)
        return counter;
    return philox_rounds(counter, (uint64_t)r->job->options[SHOEBOX_SEED], 10);
}

RG_KERNEL void find_image(const row *r, shoebox_state *s) {
    real source[3], target[3], jitter = splat((scalar)r->job->options[SHOEBOX_JITTER]);
    gather(r, PATH_SOURCE, s->tx, source, 3);
    gather(r, SOUND_TARGET, s->rx, target, 3);
    four_words bits = jitter_of_cell(r, s->cell);
    jitter = keep((s->cell[0] | s->cell[1] | s->cell[2]) != 0, jitter);
    wide line[3];
    for (int axis = 0; axis < 3; axis++) {
        ints cell = s->cell[axis], odd = cell & 1, count = pick_int(cell < 0, -cell, cell);
        s->meetings[2 * axis + 1] = (count + pick_int(cell > 0, odd, splat_int(0))) >> 1;
        s->meetings[2 * axis + 0] = count - s->meetings[2 * axis + 1];
        s->flips[axis] = pick(odd != 0, R(-1), R(1));
        line[axis] = widen(RG_CONVERT(cell + odd, real)) * widen(side_of_box(r, axis)) +
                     widen(s->flips[axis] * source[axis]) - widen(target[axis]) +
                     widen(jitter * (R(2) * uniform_of_word(bits.w[axis]) - R(1)));
    }
    wide3 whole = make_wide3(line[0], line[1], line[2]);
    s->line = normalize(narrow3(whole));
    s->delay = narrow(wide_length(whole) / r->job->options[SHOEBOX_SPEED]);
    s->arrival[0] = s->line.unit.x;
    s->arrival[1] = s->line.unit.y;
    s->arrival[2] = s->line.unit.z;
}

/* A wall is left to the first that reflects alike. Returns that one. */
RG_KERNEL int first_wall_like(const row *r, int wall) {
    const int32_t *ids = (const int32_t *)port_of(r, PATH_FACE_MATERIAL)->value;
    int first = has(r, WALL_IMPEDANCE) ? wall / 2 * 2 : 0;
    while (ids && ids[first] != ids[wall])
        first++;
    return first;
}

RG_ROUTINE mask shoebox_load(row *r, shoebox_state *s) {
    s->tx = load_int(r, SOUND_TX);
    s->rx = load_int(r, SOUND_RX);
    load_ints(r, SOUND_STEPS, s->cell, 3);
    find_image(r, s);
    spread_sound(r, s->line.length, s->amplitude);
    for (int wall = SHOEBOX_WALLS - 1; wall >= 0; wall--) {
        if (first_wall_like(r, wall) != wall) {
            s->meetings[first_wall_like(r, wall)] += s->meetings[wall];
            continue;
        }
        real factors[BANDS];
        mirror_sound(r, material_of_wall(r, wall), absolute(s->arrival[wall / 2]), factors);
        for (ints left = s->meetings[wall]; any_of(left > 0); left = left >> 1)
            EACH_BAND(k) {
                s->amplitude[k] *= pick((left & 1) != 0, factors[k], R(1));
                factors[k] *= keep(absolute(factors[k]) > R(1e-15), factors[k]);
            }
    }
    return is_direction(s->line);
}

RG_ROUTINE void shoebox_forward(row *r, const shoebox_state *s) {
    real departure[3];
    for (int axis = 0; axis < 3; axis++)
        departure[axis] = -s->flips[axis] * s->arrival[axis];
    emit_or(r, SOUND_DELAY, &s->delay, 1, R(-1));
    emit_bands(r, SOUND_AMPLITUDE, s->amplitude);
    emit(r, SOUND_DEPARTURE, departure, 3);
    emit(r, SOUND_ARRIVAL, s->arrival, 3);
}

RG_ROUTINE void shoebox_vjp(row *r, const shoebox_state *s) {
    real by_log[BANDS], grad_delay, by_departure[3], by_arrival[3];
    cotangent_bands(r, SOUND_AMPLITUDE, by_log);
    cotangent(r, SOUND_DELAY, &grad_delay, 1);
    cotangent(r, SOUND_DEPARTURE, by_departure, 3);
    cotangent(r, SOUND_ARRIVAL, by_arrival, 3);
    EACH_BAND(k) { by_log[k] *= s->amplitude[k]; }
    for (int wall = 0; wall < SHOEBOX_WALLS; wall++) {
        if (first_wall_like(r, wall) != wall)
            continue;
        real by_wall[BANDS], along = s->arrival[wall / 2];
        EACH_BAND(k) { by_wall[k] = by_log[k] * RG_CONVERT(s->meetings[wall], real); }
        by_arrival[wall / 2] +=
            with_sign_of(R(1), along) *
            mirror_sound_vjp(r, wall, material_of_wall(r, wall), absolute(along), by_wall);
    }
    real grad_length = spread_sound_vjp(r, s->line.length, by_log) +
                       grad_delay / splat((scalar)r->job->options[SHOEBOX_SPEED]);
    for (int axis = 0; axis < 3; axis++)
        by_arrival[axis] -= s->flips[axis] * by_departure[axis];
    vec3 grad =
        add_scaled(normalize_vjp(s->line, from_array(by_arrival)), s->line.unit, grad_length);
    real by_axis[3] = {grad.x, grad.y, grad.z};
    for (int axis = 0; axis < 3; axis++) {
        sink_number_at(r, SHOEBOX_SIZE, axis, splat_int(axis),
                       by_axis[axis] * RG_CONVERT(s->cell[axis] + (s->cell[axis] & 1), real));
        by_axis[axis] *= s->flips[axis];
    }
    sink_point_at(r, PATH_SOURCE, s->tx, from_array(by_axis));
    sink_point_at(r, SOUND_TARGET, s->rx, negate(grad));
}

RG_ROW_KERNEL(shoebox)

/* ---- Sabine's and Eyring's times; a row is a band ---- */

/* One kind of wall, and how often a diffuse field meets it. */
typedef struct wall_share {
    real visits, absorbed;
    real by_absorption, by_impedance;
    ints element;
} wall_share;

typedef struct reverberation_state {
    real visits, length, absorbed; /* the last is the mean */
    real losses[2], times[2];      /* by formula; the first are of a reflection, in nepers */
} reverberation_state;

RG_KERNEL int64_t kinds_of_wall(const row *r) { return rg_dim(&r->job->dims, 'W'); }

RG_KERNEL ints band_of_row(const row *r) {
    return pick_int(lanes_in_use(r), row_numbers(r), splat_int(0));
}

/* An impedance absorbs as Paris's formula for random incidence says. */
RG_ROUTINE void share_wall(const row *r, int64_t wall, wall_share *w) {
    bool is_box = !has(r, TIMES_VISITS);
    ints material = is_box ? material_of_wall(r, wall) : splat_int((scalar_int)wall);
    w->element = material * bands_of(r) + band_of_row(r);
    w->visits = is_box ? R(1) / side_of_box(r, (int)wall / 2)
                       : splat(((const scalar *)port_of(r, TIMES_VISITS)->value)[2 * wall]);
    real absorption, z = R(0);
    gather(r, WALL_ABSORPTION, w->element, &absorption, 1);
    if (has(r, WALL_IMPEDANCE))
        gather(r, WALL_IMPEDANCE, w->element, &z, 1);
    real per_z = reciprocal_or_zero(z), per_sum = R(1) / (R(1) + z);
    real mean_log = logarithm(R(1) + z) * per_z;
    real paris = R(8) * per_z * (R(1) + per_sum - R(2) * mean_log);
    real slope = per_z * (R(16) * per_z * (mean_log - per_sum) - R(8) * per_sum * per_sum - paris);
    mask is_small = z < R(1e-2); /* where those cancel */
    paris = pick(is_small, z * (R(8.0 / 3) + z * (R(4.8) * z - R(4))), paris);
    slope = pick(is_small, keep(z > R(0), R(8.0 / 3) + z * (R(14.4) * z - R(8))), slope);
    w->absorbed = absorption + (R(1) - absorption) * paris;
    w->by_absorption = R(1) - paris;
    w->by_impedance = (R(1) - absorption) * slope;
}

RG_KERNEL real time_of_one_meter(const row *r) {
    return splat((scalar)(120 * NEPERS_PER_DECIBEL / r->job->options[SOUND_SPEED]));
}

RG_ROUTINE mask reverberation_load(row *r, reverberation_state *s) {
    const scalar *visits = (const scalar *)port_of(r, TIMES_VISITS)->value;
    int64_t kinds = kinds_of_wall(r);
    wide count = splat_wide(visits ? visits[2 * kinds] : 0), absorbed = count;
    double length = visits ? 0 : 4;
    for (int64_t wall = 0; wall < kinds; wall++) {
        wall_share w;
        share_wall(r, wall, &w);
        count += widen(w.visits);
        absorbed += widen(w.visits) * widen(w.absorbed);
        length += visits ? visits[2 * wall + 1] : 0;
    }
    s->visits = narrow(count);
    s->length = splat((scalar)length);
    s->losses[0] = s->absorbed = narrow(absorbed / count);
    s->losses[1] = pick(s->absorbed < R(1), R(0) - logarithm(R(1) - s->absorbed), R(INFINITY));
    for (int k = 0; k < 2; k++)
        s->times[k] = time_of_one_meter(r) / (s->losses[k] * s->visits / s->length +
                                              R(2) * air_damping(r, band_of_row(r)));
    return s->length > R(0);
}

RG_KERNEL void reverberation_forward(row *r, const reverberation_state *s) {
    real values[3] = {s->times[0], s->times[1], s->length / s->visits};
    for (int k = 0; k < 3; k++)
        emit(r, TIMES_SABINE + k, &values[k], 1);
}

RG_ROUTINE void reverberation_vjp(row *r, const reverberation_state *s) {
    real grad, grad_air = R(0), grad_absorbed = R(0);
    cotangent(r, TIMES_FREE_PATH, &grad, 1);
    real grad_visits = -grad * s->length / (s->visits * s->visits);
    for (int k = 0; k < 2; k++) {
        cotangent(r, TIMES_SABINE + k, &grad, 1);
        real by_rate =
            keep(is_finite(s->times[k]), -grad * s->times[k] * s->times[k] / time_of_one_meter(r));
        grad_air += by_rate * R(2 * NEPERS_PER_DECIBEL);
        grad_visits += keep(is_finite(s->losses[k]), by_rate * s->losses[k] / s->length);
        grad_absorbed += by_rate / s->length * (k ? reciprocal_or_zero(R(1) - s->absorbed) : R(1));
    }
    sink_number_at(r, WALL_AIR, 0, band_of_row(r), grad_air);
    for (int64_t wall = 0; wall < kinds_of_wall(r); wall++) {
        wall_share w;
        share_wall(r, wall, &w);
        grad = grad_absorbed * w.visits;
        sink_number_at(r, WALL_ABSORPTION, (int)wall, w.element, grad * w.by_absorption);
        sink_number_at(r, WALL_IMPEDANCE, (int)wall, w.element, grad * w.by_impedance);
        grad = grad_visits + grad_absorbed * (w.absorbed - s->absorbed);
        sink_number_at(r, SHOEBOX_SIZE, (int)wall, splat_int((scalar_int)wall / 2),
                       -grad * w.visits * w.visits);
    }
}

RG_ROW_KERNEL(reverberation)
