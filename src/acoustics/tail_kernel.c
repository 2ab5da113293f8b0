/* What happens to rays of sound at takeoff and at the end of each leg.
 *
 * One ray serves all bands. It scatters by the chances of one of them, and each band weighs it by
 * the balance heuristic (Wilkie et al., 2014), so no weight exceeds the number of bands. */
#include "acoustics/box.h"
#include "acoustics/pattern.h"
#include "acoustics/tail.h"
#include "acoustics/tail_motion.h"
#include "acoustics/walls.h"
#include "backend/atomic.h"
#include "propagate/emitter.h"
#include "propagate/flight_state.h"

/* The walk has forgotten its source after so many legs. */
enum { SETTLING_LEGS = 3 };

RG_KERNEL double setting(const row *r, int which) { return r->job->options[TAIL_OPTIONS + which]; }
RG_KERNEL int64_t dimension(const row *r, char letter) { return rg_dim(&r->job->dims, letter); }
RG_KERNEL ints source_of(const row *r) { return splat_int((scalar_int)dimension(r, TAIL_SOURCE)); }
RG_KERNEL bool is_replay(const row *r) { return dimension(r, TAIL_REPLAYS) != 0; }

RG_KERNEL bool walls_move(const row *r) { return dimension(r, TAIL_MOVES) != 0; }

/* Moving walls can bring in what arrives a little too late. */
RG_KERNEL double bins_heard(const row *r) {
    double bins = setting(r, TAIL_BINS);
    return walls_move(r) ? bins + bins / (TIME_PARTS - 1) + 2 : bins;
}

RG_KERNEL int leg_in_batch(const row *r) {
    return leg_number(r) % (int)dimension(r, TAIL_LEGS_AT_ONCE);
}

RG_KERNEL void weigh_by_pattern(const row *r, int first, char azimuths, ints device, vec3 direction,
                                real *energy) {
    if (!has(r, first + PATTERN_ORIENTATION))
        return;
    pattern_view v;
    view_pattern(r, first, azimuths, device, direction, &v);
    EACH_BAND(k) { energy[k] *= v.gains[k] * v.gains[k]; }
}

typedef vec3 sound_takeoff_state;

RG_KERNEL mask sound_takeoff_load(row *r, vec3 *source) {
    *source = gather3(r, PATH_SOURCE, source_of(r));
    return lanes_in_use(r) & is_finite3(*source);
}

RG_KERNEL void sound_takeoff_forward(row *r, const vec3 *source) {
    vec3 direction = lattice_direction(r->job, dimension(r, FLIGHT_FIRST_RAY),
                                       pick_int(r->live, row_numbers(r), splat_int(0)));
    set_off(r, r->live, row_numbers(r), *source, *source, direction);
    write_state(r, STATE_DISTANCE, R(0));
    write_state(r, STATE_SCATTERED, R(0));
    for (int column = STATE_DELAY + is_replay(r); column < STATE_SOUND_REALS && walls_move(r);
         column++)
        write_state(r, column, column == STATE_START_FACE ? from_bits(splat_int(-1)) : R(0));
    real energy[BANDS];
    EACH_BAND(k) { energy[k] = R(1); }
    weigh_by_pattern(r, TAIL_SOURCE_PATTERN, 'A', source_of(r), direction, energy);
    EACH_BAND(k) {
        write_state(r, STATE_ENERGY + k, energy[k]);
        write_state(r, STATE_LIKELIHOOD + k, R(1));
        if (!is_replay(r))
            write_state(r, STATE_ADJOINT + k, R(0));
    }
}

RG_FORWARD_KERNEL(sound_takeoff)

typedef struct sound_ray {
    ints ray, face, material;
    mask hits, was_scattered;
    vec3 origin, direction;
    real distance, length; /* before this leg, and of it */
    four_words bits;
    real energy[BANDS], likelihood[BANDS], adjoint[BANDS];
    real delay, stretch; /* as the adjoint, for the distance and for the logarithm of `length` */
} sound_ray;

/* Whether a point near a microphone is in the part of its ball that it sees. */
RG_KERNEL mask is_in_reach(const scalar *reach, vec3 offset) {
    real distance = root(dot(offset, offset)), last = R(REACH_SIDE - 1);
    real down = (R(1) - offset.z * reciprocal_or_zero(distance)) * R(0.5 * REACH_SIDE);
    real around = argument(c_make(offset.x, offset.y)) * R(0.5 / RG_PI * REACH_SIDE);
    ints line = RG_CONVERT(smaller(larger(down, R(0)), last), ints);
    ints column = RG_CONVERT(smaller(larger(around + R(0.5 * REACH_SIDE), R(0)), last), ints);
    return distance < table_entries(reach, REACH_CELLS, line * (scalar_int)REACH_SIDE + column);
}

/* A leg adds the length of its chord in the ball, if one random point of that is in reach. */
RG_ROUTINE void hear_chord(row *r, sound_ray *s, int32_t mic, vec3 place, mask heard, real along,
                           real half_chord) {
    const scalar *reach =
        (const scalar *)port_of(r, TAIL_REACH)->value + (int64_t)mic * REACH_WIDTH;
    real from = larger(along - half_chord, R(0));
    real chord = smaller(along + half_chord, s->length) - from;
    vec3 point = add_scaled(sub(s->origin, place), s->direction,
                            from + chord * uniform_of_word(s->bits.w[3]));
    /* Nothing may arrive before the direct sound. */
    vec3 direct = sub(gather3(r, PATH_SOURCE, source_of(r)), place);
    real bins_per_meter = splat((scalar)(1 / (setting(r, TAIL_SPEED) * setting(r, TAIL_INTERVAL))));
    real bin = larger(s->distance + along, root(dot(direct, direct)) + R(1) / bins_per_meter) *
               bins_per_meter;
    heard &= (chord > R(0)) & (bin < splat((scalar)bins_heard(r)));
    heard &= is_in_reach(reach, point);
    if (!any_of(heard))
        return;
    int64_t link = dimension(r, TAIL_SOURCE) * dimension(r, 'R') + mic;
    real share = chord * splat(reach[REACH_CELLS] * (scalar)(0.25 / RG_PI / setting(r, TAIL_RAYS)));
    real terms[BANDS], values[BANDS];
    EACH_BAND(k) { terms[k] = share * s->energy[k] * s->likelihood[k]; }
    weigh_by_pattern(r, TAIL_MICROPHONE_PATTERN, 'D', splat_int(mic), negate(s->direction), terms);
    bin = keep(heard, bin);
    real spread = bin * R(1.0 / TIME_PARTS) + R(1);
    real per_meter = bins_per_meter / (spread + spread);
    /* A chord's own interval, and then those that a later arrival takes from and adds to. */
    for (int part = 0; part < (walls_move(r) ? 3 : 1); part++) {
        real interval = bin + spread * R(part == 2 ? 1 : -part);
        mask counts =
            heard & (interval >= R(0)) & (interval < splat((scalar)setting(r, TAIL_BINS)));
        ints cell =
            RG_CONVERT(keep(counts, interval), ints) + (scalar_int)(link * dimension(r, 'J'));
        real by_delay = part == 0 ? R(0) : part == 1 ? -per_meter : per_meter;
        real by_stretch = part == 0 ? R(-2) : by_delay * along;
        if (r->pass == RG_VJP) {
            read_bands(r, TAIL_ENERGY, port_of(r, TAIL_ENERGY)->derivative, cell, values);
            EACH_BAND(k) {
                real worth = keep(counts, values[k] * terms[k]),
                     owed = is_replay(r) ? -worth : worth;
                s->adjoint[k] += part ? R(0) : owed;
                s->delay += owed * by_delay;
                s->stretch += worth * by_stretch;
            }
            continue;
        }
        EACH_BAND(k) {
            real rate = (part ? by_delay * s->delay : s->adjoint[k]) + by_stretch * s->stretch;
            values[k] = r->pass == RG_JVP ? terms[k] * rate : terms[k];
        }
        int term = (part * (int)dimension(r, TAIL_LEGS_AT_ONCE) + leg_in_batch(r)) *
                       (int)dimension(r, 'R') +
                   mic;
        WITH_BANDS(list_term, r, TAIL_ENERGY, term, pick_int(counts, cell, splat_int(-1)), values);
    }
}

RG_KERNEL void pass_microphones(row *r, sound_ray *s) {
    mask counts = r->live;
    if (leg_number(r) <= setting(r, TAIL_ORDER))
        counts &= s->was_scattered;
    const scalar *places = (const scalar *)port_of(r, TAIL_MICROPHONES)->value;
    real radius = splat((scalar)setting(r, TAIL_RADIUS));
    int32_t microphones = any_of(counts) ? (int32_t)dimension(r, 'R') : 0;
    for (int32_t mic = 0; mic < microphones; mic++, places += 3) {
        vec3 place = make3(splat(places[0]), splat(places[1]), splat(places[2]));
        vec3 offset = sub(place, s->origin);
        real along = dot(offset, s->direction);
        real spare = radius * radius - (dot(offset, offset) - along * along);
        mask heard = counts & (spare > R(0)) & (along > -radius) & (along < s->length + radius);
        if (any_of(heard))
            hear_chord(r, s, mic, place, heard, along, root(keep(heard, spare)));
    }
}

/* The derivatives of the logarithm of a ray's weight, by each of a wall's arrays. */
RG_KERNEL void differentiate_wall(row *r, sound_ray *s, const sound_wall *w, mask scatters) {
    for (int port = WALL_ABSORPTION; port <= WALL_IMPEDANCE; port++) {
        real slopes[BANDS], tangents[BANDS];
        if (!wants(r, port))
            continue;
        EACH_BAND(k) {
            real chance = w->scattering[k];
            if (port == WALL_ABSORPTION)
                slopes[k] = -reciprocal_or_zero(R(1) - w->absorption[k]);
            else if (port == WALL_SCATTERING)
                slopes[k] = keep((chance > R(0)) & (chance < R(1)),
                                 R(1) / pick(scatters, chance, chance - R(1)));
            else
                slopes[k] = R(2) * rigidity_slope(w, k) * w->cosine;
        }
        if (r->pass == RG_JVP) {
            read_bands(r, port, port_of(r, port)->derivative, s->material, tangents);
            EACH_BAND(k) { s->adjoint[k] += slopes[k] * tangents[k]; }
        } else {
            EACH_BAND(k) { slopes[k] *= s->adjoint[k]; }
            sink_bands_at(r, port, leg_in_batch(r), pick_int(s->hits, s->material, splat_int(-1)),
                          slopes);
        }
    }
}

/* Returns the lanes that scatter, and ends those that have nothing left. */
RG_KERNEL mask meet_sound_wall(row *r, sound_ray *s, real cosine) {
    sound_wall w;
    load_sound_wall(r, s->material, cosine, &w);
    real chance = w.scattering[0], mean = R(0), strongest = R(0);
    /* Rays take the bands in turn. Lanes have no integer division. */
    real number = RG_CONVERT(s->ray + (scalar_int)(dimension(r, FLIGHT_FIRST_RAY) % BANDS), real);
    real band = number - R(BANDS) * round_small(number * R(1.0 / BANDS) - R(3.0 / BANDS));
    EACH_BAND(k) { chance = pick(band == R(k), w.scattering[k], chance); }
    mask scatters = uniform_of_word(s->bits.w[0]) < chance;
    if (r->pass != RG_FORWARD)
        differentiate_wall(r, s, &w, scatters);
    EACH_BAND(k) {
        s->likelihood[k] *= pick(scatters, w.scattering[k], R(1) - w.scattering[k]);
        mean += s->likelihood[k];
    }
    real per_mean = R(bands_of(r)) / mean;
    EACH_BAND(k) { /* subnormal numbers are slow */
        real energy = s->energy[k] * returned_energy(&w, k), ratio = s->likelihood[k] * per_mean;
        write_state(r, STATE_ENERGY + k, keep(energy > R(1e-22), energy));
        write_state(r, STATE_LIKELIHOOD + k, keep(ratio > R(1e-8), ratio));
        strongest = larger(energy, strongest);
    }
    real farthest =
        splat((scalar)(bins_heard(r) * setting(r, TAIL_INTERVAL) * setting(r, TAIL_SPEED) +
                       setting(r, TAIL_RADIUS)));
    s->hits &= (strongest > R(1e-22)) & (s->distance + s->length < farthest);
    return scatters;
}

RG_KERNEL void count_visit(row *r, const sound_ray *s) {
    real visit[2] = {R(1), keep(s->hits, s->length)};
    ints last = splat_int((scalar_int)setting(r, WALK_MATERIALS));
    if (leg_number(r) >= SETTLING_LEGS)
        list_term(r, TAIL_VISITS, leg_in_batch(r), pick_int(s->hits, s->material, last), visit, 2);
}

/* Lambert's law: the normal plus a point of the unit sphere. */
RG_KERNEL vec3 scattered_direction(vec3 normal, const four_words *bits) {
    real z = R(1) - R(2) * uniform_of_word(bits->w[1]), radius = root(R(1) - z * z);
    cplx around = phasor(uniform_of_word(bits->w[2]));
    return add_scaled(make3(radius * around.re, radius * around.im, z), normal, R(1 + 1e-5));
}

/* A shoebox needs no search, and no care for where the next leg starts. */
RG_KERNEL void land_in_box(const row *r, landing *l) {
    const scalar *sides = (const scalar *)port_of(r, TAIL_BOX)->value;
    vec3 size = make3(splat(sides[0]), splat(sides[1]), splat(sides[2]));
    l->ray = read_id(r, STATE_RAY);
    l->hits = r->live;
    l->in.origin = read_state3(r, STATE_LAST_POINT);
    vec3 d = l->in.direction = read_search_row(r, STATE_DIRECTIONS);
    l->out.t = leave_box(size, l->in.origin, d, &l->face);
    ints axis = l->face >> 1;
    real inward = pick((l->face & 1) != 0, R(-1), R(1));
    l->normal = make3(keep(axis == 0, inward), keep(axis == 1, inward), keep(axis == 2, inward));
    l->out.normal = l->normal;
    l->out.next.direction = mirror(d, l->normal);
    l->origin = smaller3(larger3(add_scaled(l->in.origin, d, l->out.t), zero3()), size);
    l->out.next.origin = l->origin;
}

RG_KERNEL real sum_of_bands(const row *r, const real *values) {
    real sum = R(0);
    EACH_BAND(k) { sum += values[k]; }
    return sum;
}

/* The two halves of a leg among moving walls, before its microphones and after its wall. A JVP goes
 * forward with the tangents; a VJP has collected the gradients by the end. */
RG_ROUTINE void begin_moving_leg(row *r, sound_ray *s, const landing *l, leg_gradients *g) {
    real was_turned = read_state(r, STATE_WAS_TURNED);
    s->delay = read_state(r, STATE_DELAY);
    g->departure = was_turned * sum_of_bands(r, s->adjoint);
    if (r->pass != RG_JVP)
        return;
    const leg_gradients length = {R(1), R(0), R(0)}, departure = {R(0), was_turned, R(0)};
    real odds = has(r, TAIL_BOX) ? move_leg(r, 0, l, departure) : R(0);
    s->stretch = move_leg(r, 0, l, length);
    EACH_BAND(k) { s->adjoint[k] += odds; }
}

RG_ROUTINE void end_moving_leg(row *r, sound_ray *s, const landing *l, leg_gradients g,
                               mask scatters) {
    real length = keep(l->hits, s->length), turns = keep(scatters, R(1));
    if (r->pass == RG_JVP) {
        const leg_gradients arrival = {R(0), R(0), turns};
        real odds = has(r, TAIL_BOX) ? move_leg(r, 0, l, arrival) : R(0);
        s->delay += s->stretch * length;
        EACH_BAND(k) { s->adjoint[k] += odds; }
    } else if (is_replay(r)) {
        g.length = s->stretch + s->delay * length;
        g.arrival = turns * sum_of_bands(r, s->adjoint);
        (void)move_leg(r, leg_in_batch(r), l, g);
    }
    write_state(r, STATE_DELAY, s->delay);
    write_state(r, STATE_WAS_TURNED, turns);
    write_state(r, STATE_START_FACE, from_bits(l->face));
    if (!has(r, TAIL_BOX))
        write_state3(r, STATE_START_WEIGHTS, l->at.weights);
}

RG_ROUTINE void end_sound_leg(row *r) {
    landing l;
    sound_ray s;
    if (has(r, TAIL_BOX))
        land_in_box(r, &l);
    else
        land(r, zero3(), &l);
    s.ray = l.ray;
    s.hits = l.hits & r->live;
    s.material = pick_int(s.hits, material_of_face(r, l.face), splat_int(0));
    s.origin = l.in.origin;
    s.direction = l.in.direction;
    s.length = pick(s.hits, l.out.t, R(INFINITY));
    s.distance = read_state(r, STATE_DISTANCE);
    s.was_scattered = read_state(r, STATE_SCATTERED) > R(0);
    s.bits =
        random_words_at((uint64_t)setting(r, TAIL_SEED), (uint64_t)dimension(r, FLIGHT_FIRST_RAY),
                        pick_int(r->live, s.ray, splat_int(0)), (uint32_t)leg_number(r) + 1);
    mask scatters = all_lanes();
    if (has(r, WALL_ABSORPTION)) {
        EACH_BAND(k) {
            s.energy[k] = read_state(r, STATE_ENERGY + k);
            s.likelihood[k] = read_state(r, STATE_LIKELIHOOD + k);
            s.adjoint[k] = read_state(r, STATE_ADJOINT + k);
        }
        leg_gradients motion = {R(0), R(0), R(0)};
        s.delay = s.stretch = R(0);
        if (walls_move(r))
            begin_moving_leg(r, &s, &l, &motion);
        pass_microphones(r, &s);
        scatters = meet_sound_wall(r, &s, absolute(dot(s.direction, l.normal)));
        if (walls_move(r))
            end_moving_leg(r, &s, &l, motion, scatters);
        EACH_BAND(k) { write_state(r, STATE_ADJOINT + k, s.adjoint[k]); }
    } else {
        count_visit(r, &s);
    }
    vec3 direction = l.out.next.direction;
    if (any_of(scatters))
        direction = pick3(scatters, scattered_direction(l.out.normal, &s.bits), direction);
    set_off(r, s.hits, s.ray, l.origin, l.out.next.origin, normalize(direction).unit);
    write_state(r, STATE_DISTANCE, s.distance + s.length);
    write_state(r, STATE_SCATTERED, keep(s.was_scattered | scatters, R(1)));
    int32_t *going = (int32_t *)port_of(r, TAIL_GOING)->value;
    if (going && any_of(s.hits) && !rg_peek(going))
        (void)rg_exchange(going, 1);
}

RG_INLINE void sound_leg_pass(const rg_job *job, int64_t begin, int64_t end) {
    for (int64_t first = begin; first < end; first += RG_LANES) {
        row r = start_row(job, job->pass, first, end);
        r.live = read_id(&r, STATE_RAY) >= 0;
        if (any_of(r.live))
            end_sound_leg(&r);
    }
}

RG_ONE_PASS_KERNEL(sound_leg)

/* ---- The air's loss, by the middle of each interval; a row is one of those ---- */

typedef struct sound_damping_state {
    real length, kept[BANDS], damped[BANDS];
} sound_damping_state;

RG_ROUTINE mask sound_damping_load(row *r, sound_damping_state *s) {
    const double *options = r->job->options;
    s->length = (RG_CONVERT(slot_numbers(r), real) + R(0.5)) *
                splat((scalar)(options[TAIL_SPEED] * options[TAIL_INTERVAL]));
    WITH_BANDS(load, r, TAIL_ENERGY, s->damped);
    EACH_BAND(k) {
        s->kept[k] = exponential(R(-2) * air_damping(r, splat_int(k)) * s->length);
        s->damped[k] *= s->kept[k];
    }
    return all_lanes();
}

RG_KERNEL void sound_damping_forward(row *r, const sound_damping_state *s) {
    emit_bands(r, TAIL_DAMPED, s->damped);
}

RG_ROUTINE void sound_damping_vjp(row *r, const sound_damping_state *s) {
    real grad[BANDS];
    cotangent_bands(r, TAIL_DAMPED, grad);
    EACH_BAND(k) {
        sink_number_at(r, WALL_AIR, k, splat_int(k),
                       grad[k] * s->damped[k] * s->length * R(-2 * NEPERS_PER_DECIBEL));
        grad[k] *= s->kept[k];
    }
    WITH_BANDS(sink, r, TAIL_ENERGY, grad);
}

RG_ROW_KERNEL(sound_damping)
