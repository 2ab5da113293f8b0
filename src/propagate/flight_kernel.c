/* What happens to rays in flight before their first search, and after each. */
#include "propagate/emitter.h"
#include "propagate/flight_state.h"
#include "wave/materials.h"

RG_KERNEL bool has_fields(const row *r) {
    return port_of(r, FLIGHT_STATE)->width == STATE_FIELD_REALS;
}

RG_ROUTINE void put_last_leg(const row *r, mask lanes, ints ray, vec3 origin, vec3 direction) {
    put3(r, CHAIN_LAST_ORIGIN, mask_bits(lanes), ray, origin);
    put3(r, CHAIN_LAST_DIRECTION, mask_bits(lanes), ray, direction);
}

/* ---- Takeoff ---- */

RG_KERNEL receiver_grid grid_in(const row *r) { return grid_of(r->job->options); }

/* A last leg that cannot reach the grid needs no search. */
RG_KERNEL mask matters(const row *r, int next_leg, vec3 point, vec3 direction) {
    if (next_leg < bounces_of(r))
        return all_lanes();
    receiver_grid grid = grid_in(r);
    return cross_grid(&grid, point, direction, R(INFINITY)).cell >= 0;
}

RG_KERNEL void write_length(const row *r, wide length) {
    write_state(r, STATE_LENGTH, narrow(length));
    write_state(r, STATE_LENGTH + 1, narrow(length - widen(narrow(length))));
}

typedef struct takeoff_state {
    vec3 source, direction, axis;
} takeoff_state;

RG_KERNEL vec3 input_of_rays(const row *r, int port, int64_t first, ints step) {
    const rg_port_data *p = port_of(r, port);
    real v[3];
    if (p->length > 1 && r->job->options[RAYS_STRIDE] == 1)
        load_some_rows(v, (const scalar *)p->value + 3 * (first + r->first), 3, r->count);
    else
        read_indexed_rows(r, port, (const scalar *)p->value + (p->length > 1 ? 3 * first : 0), step,
                          v, 3);
    return from_array(v);
}

RG_KERNEL mask takeoff_load(row *r, takeoff_state *s) {
    int64_t first = rg_dim(&r->job->dims, FLIGHT_FIRST_RAY);
    ints step = pick_int(lanes_in_use(r), row_numbers(r), splat_int(0)) *
                (scalar_int)r->job->options[RAYS_STRIDE];
    s->source = input_of_rays(r, PATH_SOURCE, first, step);
    s->direction = has(r, PATH_DIRECTION) ? input_of_rays(r, PATH_DIRECTION, first, step)
                                          : lattice_direction(r->job, first, step);
    s->axis = has(r, PATH_TX_AXIS) ? input_of_rays(r, PATH_TX_AXIS, first, step) : zero3();
    mask live = lanes_in_use(r) & is_finite3(s->source) & is_finite3(s->axis) &
                is_finite3(s->direction) & (largest_component(absolute3(s->direction)) > R(0));
    if (has(r, PATH_ACTIVE)) {
        uint8_t flags[RG_LANES];
        for (int lane = 0; lane < RG_LANES; lane++)
            flags[lane] = rg_is_active(port_of(r, PATH_ACTIVE), first + LANE(step, lane));
        live &= load_some_flags(flags, RG_LANES);
    }
    return live;
}

RG_KERNEL void takeoff_forward(row *r, const takeoff_state *s) {
    if (!has_fields(r)) {
        set_off(r, r->live, row_numbers(r), s->source, s->source, s->direction);
        write_state3(r, STATE_IMAGE, s->source);
        if (bounces_of(r) == 0)
            put_last_leg(r, r->live, row_numbers(r), s->source, s->direction);
        return;
    }
    vec3 direction = normalize(s->direction).unit;
    set_off(r, r->live & matters(r, 0, s->source, direction), row_numbers(r), s->source, s->source,
            direction);
    write_field(r, cv_real(polarize(s->axis, direction, is_isotropic(r))));
    write_length(r, splat_wide(0));
    write_state(r, STATE_WEIGHT, R(1));
}

RG_FORWARD_KERNEL(takeoff)

/* ---- The end of a leg ---- */

typedef landing chain_leg_state;

RG_KERNEL mask chain_leg_load(row *r, landing *l) {
    land(r, read_state3(r, STATE_IMAGE), l);
    return l->ray >= 0;
}

/* In one loop over the lanes, since stores are a third of the work. */
RG_KERNEL void put_bounces(const row *r, unsigned lanes, ints at, const landing *l) {
    vec3 vectors[3] = {l->out.next.origin, l->out.normal, l->out.next.image};
    RG_LIKE_LANES scalar staged[3][3 * RG_LANES], t[RG_LANES];
    scalar *targets[3];
    RG_LIKE_LANES int32_t places[RG_LANES], faces[RG_LANES];
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        real v[3] = {vectors[k].x, vectors[k].y, vectors[k].z};
        store_rows(staged[k], v, 3);
        targets[k] = (scalar *)port_of(r, CHAIN_POINT + k)->value;
    }
    store_lanes(t, l->out.t);
    store_int_lanes(places, at);
    store_int_lanes(faces, l->face);
    int32_t *all_faces = (int32_t *)port_of(r, PATH_FACES)->value;
    scalar *all_t = (scalar *)port_of(r, CHAIN_T)->value;
    for (; lanes; lanes &= lanes - 1) {
        ptrdiff_t lane = rg_lowest_bit(lanes), place = places[lane];
        all_faces[place] = faces[lane];
        if (all_t)
            all_t[place] = t[lane];
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++)
            if (targets[k])
                memcpy(targets[k] + 3 * place, staged[k] + 3 * lane, 3 * sizeof(scalar));
    }
}

RG_KERNEL void chain_leg_forward(row *r, const landing *l) {
    unsigned lanes = mask_bits(l->hits);
    int slot = leg_number(r), slots = bounces_of(r);
    if (slot == slots) {
        put(r, CHAIN_LAST_T, lanes, l->ray, &l->out.t, 1);
        put_id(r, CHAIN_LAST_FACE, lanes, l->ray, l->face);
        return;
    }
    const leg *next = &l->out.next;
    put_bounces(r, lanes, l->ray * slots + slot, l);
    if (has(r, CHAIN_LAST_ORIGIN) || has(r, CHAIN_LAST_DIRECTION)) {
        leg last = pick_leg(l->hits, next, &l->in);
        put_last_leg(r, slot + 1 == slots ? r->live : r->live & invert(l->hits), l->ray,
                     last.origin, last.direction);
    }
    set_off(r, l->hits, l->ray, l->origin, next->origin, next->direction);
    write_state3(r, STATE_IMAGE, next->image);
}

RG_FORWARD_KERNEL(chain_leg)

/* ---- Rays that carry a field across a grid ---- */

typedef struct field_leg_state {
    wide length;
    landing l;
    cvec3 field;
    real weight;
} field_leg_state;

RG_KERNEL mask field_leg_load(row *r, field_leg_state *s) {
    land(r, zero3(), &s->l);
    s->field = read_field(r);
    s->length = widen(read_state(r, STATE_LENGTH)) + widen(read_state(r, STATE_LENGTH + 1));
    s->weight = read_state(r, STATE_WEIGHT);
    return s->l.ray >= 0;
}

/* A leg that ends on the grid's plane crosses it, and one that starts there does not. */
RG_KERNEL void list_crossing(const row *r, const field_leg_state *s) {
    const landing *l = &s->l;
    receiver_grid grid = grid_in(r);
    real from = to_grid_axes(&grid, l->in.origin).z - splat(grid.position);
    real to = to_grid_axes(&grid, l->out.next.origin).z - splat(grid.position);
    mask reaches = r->live & invert(l->hits & (pick(from > R(0), to, -to) > R(0)));
    grid_crossing c = cross_grid(&grid, l->in.origin, l->in.direction, keep(reaches, R(INFINITY)));
    if (!any_of(c.cell >= 0))
        return;
    int64_t at = leg_number(r) * r->job->chunk_rows + r->first;
    store_some_ints((int32_t *)port_of(r, MAP_CELLS)->value + at, c.cell, 1, r->count);
    wide length = s->length + wide_distance(c.point, l->in.origin);
    real distance = narrow(length), frequency = load_frequency(r);
    real weight = s->weight * splat((scalar)r->job->options[RAYS_SOLID_ANGLE] / grid.cell_area) *
                  distance * distance / c.cosine;
    if (has(r, MAP_RECORDS)) {
        real record[RECORD_WIDTH] = {c.point.x, c.point.y, c.point.z, weight};
        store_some_rows((scalar *)port_of(r, MAP_RECORDS)->value + at * RECORD_WIDTH, record,
                        RECORD_WIDTH, r->count);
        store_some_ints((int32_t *)port_of(r, MAP_RECORDED_RAYS)->value + at, l->ray, 1, r->count);
        return;
    }
    real amplitude = spreading(distance, frequency), terms[6];
    if (wants(r, MAP_POWER)) {
        terms[0] = weight * amplitude * amplitude * cv_norm(s->field);
        store_some_rows((scalar *)port_of(r, MAP_POWER)->term_value + at, terms, 1, r->count);
    }
    if (wants(r, MAP_FIELD)) {
        cv_to_array(cv_mul(s->field, c_scale(carrier(length, frequency), weight * amplitude)),
                    terms);
        store_some_rows((scalar *)port_of(r, MAP_FIELD)->term_value + 6 * at, terms, 6, r->count);
    }
}

/* Returns the lanes that the threshold and the roulette spare. */
RG_KERNEL mask thin_out(const row *r, const field_leg_state *s, real power, real length) {
    const double *options = r->job->options;
    real amplitude = spreading(length, load_frequency(r));
    mask spared = options[MAP_THRESHOLD] > 0
                      ? power * amplitude * amplitude > splat((scalar)options[MAP_THRESHOLD])
                      : all_lanes();
    if (options[MAP_ROULETTE_DEPTH] == 0 || leg_number(r) + 1 < options[MAP_ROULETTE_DEPTH])
        return spared;
    real chance =
        larger(smaller(power * s->weight, splat((scalar)options[MAP_ROULETTE_CHANCE])), R(1e-8));
    four_words bits = random_words_at((uint64_t)options[RAYS_SEED],
                                      (uint64_t)rg_dim(&r->job->dims, FLIGHT_FIRST_RAY), s->l.ray,
                                      (uint32_t)leg_number(r) + 1);
    write_state(r, STATE_WEIGHT, s->weight / chance);
    return spared & (uniform_of_word(bits.w[0]) + uniform_of_word(bits.w[1]) * R(0x1p-24) < chance);
}

RG_KERNEL void field_leg_forward(row *r, const field_leg_state *s) {
    const landing *l = &s->l;
    const double *options = r->job->options;
    int slot = leg_number(r);
    if (slot || options[MAP_LINE_OF_SIGHT] != 0)
        list_crossing(r, s);
    if (slot == bounces_of(r))
        return;
    const leg *next = &l->out.next;
    encounter met = {s->field, l->in.direction, l->normal, material_of_face(r, l->face)};
    mask goes_on = l->hits & is_material(r, met.material) &
                   matters(r, slot + 1, next->origin, next->direction);
    wide length = s->length + wide_distance(next->origin, l->in.origin);
    bool thins = options[MAP_THRESHOLD] > 0 || options[MAP_ROULETTE_DEPTH] > 0;
    if (any_of(goes_on) && (thins || !has(r, MAP_RECORDS))) {
        cvec3 field = meet_wall(r, &met, false);
        write_field(r, field);
        if (thins)
            goes_on &= thin_out(r, s, cv_norm(field), narrow(length));
    }
    if (has(r, MAP_RECORDS))
        put_id(r, PATH_FACES, mask_bits(goes_on), l->ray * bounces_of(r) + slot, l->face);
    write_length(r, length);
    set_off(r, goes_on, l->ray, l->origin, next->origin, next->direction);
}

RG_FORWARD_KERNEL(field_leg)
