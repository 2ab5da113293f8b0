/* Rays from a transmitter to the cells of its map. At each wall a ray reflects, passes or scatters,
 * by chances that follow the power of each, and its field grows to make up for the other two. */
#include "propagate/coverage_antenna.h"
#include "propagate/coverage_cells.h"
#include "propagate/emitter.h"
#include "propagate/lane_kernel.h"
#include "wave/rough_walls.h"

/* A whole number and its reciprocal, spread over the lanes just once. */
typedef struct divisor {
    wide value, inverse;
} divisor;

typedef struct launcher {
    map_cells cells;
    lattice rays;
    divisor band;
    wide stride, first_ray;
} launcher;

RG_ROUTINE void prepare_launcher(const rg_job *job, launcher *l) {
    prepare_cells(job, &l->cells);
    l->rays = lattice_of(job->options[COVER_SEED], job->options[COVER_SAMPLES]);
    l->band.value = splat_wide((double)rg_dim(&job->dims, COVER_BAND));
    l->band.inverse = 1.0 / l->band.value;
    l->stride = splat_wide((double)rg_dim(&job->dims, COVER_STRIDE));
    l->first_ray = splat_wide((double)rg_dim(&job->dims, FLIGHT_FIRST_RAY));
}

RG_KERNEL wide multiple_below(wide a, const divisor *b) {
    return nearest_whole((a + 0.5) * b->inverse - 0.5) * b->value;
}

/* In a band of a Fibonacci number of rays, steps of the number before it go round in order. So
 * rays in a row are neighbors, and can be searched as packets. A last, short band stays as it is.
 */
RG_KERNEL wide neighborly_index(const launcher *l, wide ray) {
    wide first = multiple_below(ray, &l->band), stepped = (ray - first) * l->stride;
    wide index = first + (stepped - multiple_below(stepped, &l->band));
    mask is_whole = narrow(l->rays.samples - l->band.value - first) >= R(0);
    return ray + (index - ray) * widen(keep(is_whole, R(1)));
}

RG_KERNEL void cover_takeoff(row *r, const launcher *l) {
    wide ray = RG_CONVERT(row_numbers(r), wide) + l->first_ray;
    vec3 source = shared_vector(r, PATH_SOURCE, 0);
    vec3 direction = lattice_point(&l->rays, neighborly_index(l, ray));
    mask flies = lanes_in_use(r) & is_finite3(source);
    if (!whole_option(r, COVER_MAX_DEPTH))
        flies &= heads_for_cells(&l->cells, source, direction);
    set_off(r, flies, row_numbers(r), source, source, direction);
    write_state(r, STATE_DEPTH, R(0));
}

RG_PREPARED_LANE_KERNEL(cover_takeoff, launcher, prepare_launcher)

RG_KERNEL void add_crossing(const row *r, const cell_crossing *c, cvec3 field, ints ray,
                            real depth) {
    real amplitude = spreading(R(1), load_frequency(r)), terms[2];
    real value = cv_norm(field) * (amplitude * amplitude) *
                 (R(4 * RG_PI / r->job->options[COVER_SAMPLES]) / c->section);
    list_cells(r, c);
    if (has(r, COVER_RECORDS)) {
        record_crossing(r, c, value, ray, depth);
        return;
    }
    with_square(value, terms);
    store_some_rows((scalar *)port_of(r, COVER_GAIN)->term_value + 2 * first_term(r), terms, 2,
                    r->count);
}

typedef struct turning {
    mask goes_on, passes, scatters;
    cvec3 field;
    vec3 direction;
} turning;

/* Chances keep four bits, so that they stay the same under a small change of any input. The map is
 * then smooth there, and its derivatives are its own. */
RG_KERNEL real as_chance(const row *r, int option, real power) {
    ints kept = to_bits(power) & -((scalar_int)1 << (RG_MANTISSA_BITS - 3));
    return whole_option(r, option) ? from_bits(kept) : R(0);
}

/* In (0, 1). */
RG_KERNEL real open_uniform(words bits) { return uniform_of_word(bits | 256); }

/* Lambert's law is drawn exactly, and other lobes evenly, as they do not vanish at the horizon. */
RG_ROUTINE void scatter_ray(const landing *l, const roughness *m, const four_words *random,
                            turning *t) {
    mask is_lobed = m->exponents[FORWARD_LOBE] > R(0);
    real draw = open_uniform(random->w[1]), cosine = pick(is_lobed, draw, root(draw));
    cplx around = c_scale(phasor(uniform_of_word(random->w[2])), root(R(1) - cosine * cosine));
    vec3 axes[3] = {normalize(l->placed.edges[0]).unit, zero3(), l->out.normal};
    axes[1] = cross(axes[2], axes[0]);
    vec3 leaving = blend(axes, make3(around.re, around.im, cosine));
    real density = pick(is_lobed, R(0.5), cosine) * R(1 / RG_PI);
    real share = diffuse_lobe(m, l->in.direction, leaving, l->normal) / density;
    cvec3 field = divert_field(t->field, t->direction, leaving, m->cross_share);
    t->field = cv_pick(t->scatters, cv_scale(field, root(share)), t->field);
    t->direction = pick3(t->scatters, leaving, t->direction);
}

RG_ROUTINE void turn_at_wall(const row *r, const landing *l, cvec3 field, turning *t) {
    vec3 direction = l->in.direction;
    ints material = material_of_face(r, l->face);
    response amplitudes;
    respond_as(r, material, -dot(direction, l->normal), splat_int(0), &amplitudes);
    real gain = gather_or(r, MATERIAL_GAIN,
                          pick_int(is_material(r, material), material, splat_int(0)), R(1));
    roughness rough;
    gather_roughness(r, COVER_DIFFUSE, material, &rough);

    s_part s = find_s_part(field, direction, l->normal);
    real on_s = c_norm(s.amount) * dot(s.axis, s.axis), on_p = larger(cv_norm(field) - on_s, R(0));
    real smooth = on_s * c_norm(amplitudes.r[TE]) + on_p * c_norm(amplitudes.r[TM]);
    real reflected = as_chance(r, COVER_REFLECTION, smooth * gain * gain);
    real scattered = as_chance(r, COVER_SCATTERING, smooth * rough.scattering * rough.scattering);
    real passed = as_chance(r, COVER_TRANSMISSION,
                            on_s * c_norm(amplitudes.t[TE]) + on_p * c_norm(amplitudes.t[TM]));
    real total = reflected + scattered + passed;

    four_words random = random_words_at((uint64_t)r->job->options[COVER_SEED],
                                        (uint64_t)rg_dim(&r->job->dims, FLIGHT_FIRST_RAY), l->ray,
                                        (uint32_t)leg_number(r) + 1);
    real draw = open_uniform(random.w[0]) * total;
    t->passes = draw < passed;
    t->scatters = invert(t->passes) & (draw < passed + scattered);
    real chance = pick(t->passes, passed, pick(t->scatters, scattered, reflected));
    t->goes_on = (chance > R(0)) & is_finite(total);

    real factor = root(total / chance);
    cplx terms[2];
    for (int k = TE; k <= TM; k++)
        terms[k] =
            c_scale(c_pick(t->passes, amplitudes.t[k],
                           c_scale(amplitudes.r[k], pick(t->scatters, rough.scattering, gain))),
                    factor);
    t->field = cv_pick(t->passes, transmit_field(field, direction, l->normal, terms),
                       reflect_field(field, direction, l->normal, terms));
    t->direction = pick3(t->passes, direction, l->out.next.direction);
    if (any_of(t->scatters))
        scatter_ray(l, &rough, &random, t);
}

RG_KERNEL void record_turn(const row *r, const landing *l, const turning *t, mask lanes,
                           real depth) {
    ints at = l->ray * whole_option(r, COVER_MAX_DEPTH) + RG_CONVERT(keep(lanes, depth), ints);
    ints turn = pick_int(t->passes, splat_int(TURN_PASSES),
                         pick_int(t->scatters, splat_int(TURN_SCATTERS), splat_int(TURN_REFLECTS)));
    put_id(r, COVER_STEPS, mask_bits(lanes), at, l->face * 4 + turn);
    if (any_of(lanes & t->scatters))
        put3(r, COVER_ANCHORS, mask_bits(lanes & t->scatters), at, l->at.weights);
}

typedef struct ray_steering {
    steering_state shared;
    mounted_antenna antenna;
} ray_steering;

RG_KERNEL void prepare_ray_steering(const rg_job *job, ray_steering *s) {
    prepare_steering(job, &s->shared);
    if (!rg_dim(&job->dims, FLIGHT_LEG))
        s->antenna = mount_antenna(job);
}

RG_KERNEL void cover_leg(row *r, ray_steering *s) {
    const map_cells *cells = &s->shared.cells;
    const landing *l = end_leg(r, &s->shared);
    real depth = read_state(r, STATE_DEPTH), most = R(whole_option(r, COVER_MAX_DEPTH));
    mask counts = (l->ray >= 0) & (depth >= R(whole_option(r, COVER_LINE_OF_SIGHT) ? 0 : 1));
    cell_crossing c = cross_cells(cells, l, counts);
    mask goes_on = is_on_cell(cells, l), turns = l->hits & invert(goes_on) & (depth < most);
    if (!any_of(goes_on | turns | (c.cell >= 0))) { /* as for most of the sky */
        end_rays(r);
        return;
    }
    cvec3 field = leg_number(r) ? read_field(r) : radiate(r, &s->antenna, l->in.direction);
    if (any_of(c.cell >= 0))
        add_crossing(r, &c, field, l->ray, depth);

    vec3 point = l->out.next.origin, direction = l->in.direction;
    mask strays = splat_int(0);
    if (any_of(turns)) {
        turning t;
        turn_at_wall(r, l, field, &t);
        turns &= t.goes_on;
        mask is_last = turns & (depth + R(1) == most);
        if (any_of(is_last))
            turns &= invert(is_last) | heads_for_cells(cells, point, t.direction);
        if (has(r, COVER_RECORDS))
            record_turn(r, l, &t, turns, depth);
        field = cv_pick(turns, t.field, field);
        direction = pick3(turns, t.direction, direction);
        write_state(r, STATE_DEPTH, depth + keep(turns, R(1)));
        goes_on |= turns;
        strays = turns & (t.passes | t.scatters);
    }
    write_field(r, field);
    set_off(r, goes_on, l->ray, any_of(goes_on) ? leave_face(r, l, direction) : point, point,
            direction);
    store_int_lanes(state_ints(r->job, STATE_SHAPE) + r->first, strays & 1);
}

RG_PREPARED_LANE_KERNEL(cover_leg, ray_steering, prepare_ray_steering)
