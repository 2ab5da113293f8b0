/* Rays from a transmitter to a point of a wedge, and on along its Keller cone to the cells of a
 * map. They only find where paths end. The diffraction kernel then gives those their power, between
 * the last two kernels here. */
#include "propagate/coverage_antenna.h"
#include "propagate/coverage_cells.h"
#include "propagate/emitter.h"
#include "propagate/lane_kernel.h"
#include "wave/formulas/wedge.h"

typedef struct edge_launcher {
    map_cells cells;
    lattice rays;
} edge_launcher;

RG_KERNEL void prepare_edge_launcher(const rg_job *job, edge_launcher *l) {
    prepare_cells(job, &l->cells);
    l->rays = lattice_of(job->options[COVER_SEED], job->options[COVER_SAMPLES]);
}

typedef struct edge_draw {
    ints wedge;
    real fraction, over_chance; /* along the wedge; 0 if none is lit */
} edge_draw;

/* Consecutive rays go along the wedges, one after another. */
RG_KERNEL edge_draw draw_edge_point(const row *r, wide share) {
    const rg_port_data *shares = port_of(r, COVER_SHARES);
    int32_t total = ((const int32_t *)shares->value)[shares->length - 1];
    ints mark = RG_CONVERT(share * (double)total, ints), before, after;
    mark = pick_int(mark < total, mark, splat_int(total - 1));
    edge_draw d;
    d.wedge = shape_of(r, COVER_SHARES, mark, &before);
    gather_ints(r, COVER_SHARES, d.wedge + (total > 0), &after, 1);
    real own = RG_CONVERT(after - before, real);
    d.fraction = narrow(share * (double)total - RG_CONVERT(before, wide)) * reciprocal_or_zero(own);
    d.over_chance = R(total) * reciprocal_or_zero(own);
    return d;
}

RG_KERNEL vec3 at_azimuth(const wedge_frame *f, real share) {
    cplx turn = phasor(share * f->exterior * R(0.5 / RG_PI));
    return add_scaled(scale(f->tangent.unit, turn.re), f->normal, turn.im);
}

RG_KERNEL void edge_takeoff(row *r, const edge_launcher *l) {
    wide ray = RG_CONVERT(pick_int(lanes_in_use(r), row_numbers(r), splat_int(0)), wide) +
               (double)rg_dim(&r->job->dims, FLIGHT_FIRST_RAY);
    edge_draw d = draw_edge_point(r, lattice_share(&l->rays, ray));
    wedge w = {gather3(r, COVER_START, d.wedge), gather3(r, COVER_END, d.wedge),
               gather3(r, COVER_N0, d.wedge), gather3(r, COVER_N1, d.wedge)};
    wedge_frame f;
    frame_wedge(&w, &f);
    vec3 source = shared_vector(r, PATH_SOURCE, 0),
         point = add_scaled(w.start, sub(w.end, w.start), d.fraction);
    polar arriving = normalize(sub(point, source));
    vec3 across_edge = cross(arriving.unit, f.edge.unit);
    real sine_square = dot(across_edge, across_edge);
    vec3 leaving =
        add_scaled(scale(f.edge.unit, dot(arriving.unit, f.edge.unit)),
                   at_azimuth(&f, lattice_turns(&l->rays, ray) + R(0.5)), root(sine_square));
    /* Both legs are tested a few of the search's roundings off the edge. */
    vec3 from_origin = absolute3(sub(point, shared_vector(r, FLIGHT_SCENE_ORIGIN, 0)));
    real size = largest_component(from_origin) + f.edge.length + arriving.length;
    point = add_scaled(point, at_azimuth(&f, R(0.5)), size * R(0x1p-21));

    real weight = sine_square * f.edge.length * f.exterior * d.over_chance *
                  arriving.inverse_length * R(1 / r->job->options[COVER_SAMPLES]);
    mask flies = lanes_in_use(r) & (weight > R(0)) & is_finite(weight) &
                 heads_for_cells(&l->cells, point, leaving);
    set_off(r, flies, row_numbers(r), source, source, normalize(sub(point, source)).unit);
    write_state3(r, STATE_EDGE_POINT, point);
    write_state3(r, STATE_CONE_DIRECTION, leaving);
    write_state(r, STATE_HAS_LEFT, R(0));
    write_state(r, STATE_WEDGE, from_bits(d.wedge));
    write_state(r, STATE_EDGE_WEIGHT, weight);
    write_state(r, STATE_EDGE_DISTANCE, arriving.length);
}

RG_PREPARED_LANE_KERNEL(edge_takeoff, edge_launcher, prepare_edge_launcher)

RG_KERNEL void edge_leg(row *r, steering_state *s) {
    const map_cells *cells = &s->cells;
    const landing *l = end_leg(r, s);
    vec3 edge_point = read_state3(r, STATE_EDGE_POINT), point = l->out.next.origin;
    mask has_left = read_state(r, STATE_HAS_LEFT) > R(0);
    cell_crossing c = cross_cells(cells, l, (l->ray >= 0) & has_left);
    if (any_of(c.cell >= 0)) {
        real distance = normalize(sub(c.point, edge_point)).length;
        real swept = distance * (distance + read_state(r, STATE_EDGE_DISTANCE));
        list_cells(r, &c);
        record_crossing(r, &c, read_state(r, STATE_EDGE_WEIGHT) * swept / c.section,
                        to_bits(read_state(r, STATE_WEDGE)), R(0));
    }
    mask arrives = (l->ray >= 0) & invert(has_left) &
                   invert(l->hits & (dot(sub(edge_point, point), l->in.direction) > R(0)));
    mask passes = is_on_cell(cells, l);
    vec3 origin = point, direction = l->in.direction;
    if (any_of(passes)) {
        origin = leave_face(r, l, direction);
        direction = pick3(has_left, direction, normalize(sub(edge_point, origin)).unit);
    }
    write_state(r, STATE_HAS_LEFT, keep(has_left | arrives, R(1)));
    set_off(r, arrives | passes, l->ray, pick3(arrives, edge_point, origin),
            pick3(arrives, edge_point, point),
            pick3(arrives, read_state3(r, STATE_CONE_DIRECTION), direction));
}

RG_PREPARED_LANE_KERNEL(edge_leg, steering_state, prepare_steering)

/* ---- The antenna's field toward the Keller point of a crossing's path ---- */

typedef struct edge_aim_state {
    recalled crossing;
    mounted_antenna antenna;
    polar edge, departure;
    vec3 ends[2]; /* the source and the target, from the edge's start */
    polar radii[2];
    real share, span; /* of the way along the edge between the two ends, and that way */
} edge_aim_state;

RG_ROUTINE mask edge_aim_load(row *r, edge_aim_state *s) {
    mask live = recall_crossing(r, &s->crossing);
    s->antenna = mount_antenna(r->job);
    vec3 start = gather3(r, COVER_START, s->crossing.id);
    s->edge = normalize(sub(gather3(r, COVER_END, s->crossing.id), start));
    s->ends[0] = sub(shared_vector(r, PATH_SOURCE, 0), start);
    s->ends[1] = sub(s->crossing.point, start);
    for (int k = 0; k < 2; k++)
        s->radii[k] = normalize(across(s->ends[k], s->edge.unit));
    s->share = s->radii[0].length / (s->radii[0].length + s->radii[1].length);
    s->span = dot(sub(s->ends[1], s->ends[0]), s->edge.unit);
    s->departure =
        normalize(sub(scale(s->edge.unit, s->span * s->share), across(s->ends[0], s->edge.unit)));
    return live & is_direction(s->departure);
}

RG_ROUTINE void edge_aim_forward(row *r, const edge_aim_state *s) {
    bool is_needed = r->pass == RG_FORWARD && any_of(r->live);
    emit_field(r, AIMED_FIELD, is_needed ? radiate(r, &s->antenna, s->departure.unit) : cv_zero());
    emit3(r, AIMED_TARGET, s->crossing.point);
    emit_ints(r, AIMED_WEDGE, &s->crossing.id, 1);
}

RG_ROUTINE void edge_aim_vjp(row *r, const edge_aim_state *s) {
    vec3 axis = s->edge.unit;
    vec3 grad = normalize_vjp(s->departure, radiate_vjp(r, &s->antenna, s->departure.unit,
                                                        cotangent_field(r, AIMED_FIELD)));
    real along = dot(grad, axis), grad_span = along * s->share;
    real per_radius = along * s->span / (s->radii[0].length + s->radii[1].length);
    vec3 grad_radii[2] = {sub(scale(s->radii[0].unit, per_radius * (R(1) - s->share)), grad),
                          scale(s->radii[1].unit, -per_radius * s->share)};
    vec3 grad_axis =
        add_scaled(scale(grad, s->span * s->share), sub(s->ends[1], s->ends[0]), grad_span);
    vec3 grad_ends[2] = {scale(axis, -grad_span), scale(axis, grad_span)};
    for (int k = 0; k < 2; k++) /* a short dipole's field is its axis across a direction */
        polarize_vjp(s->ends[k], axis, false, grad_radii[k], &grad_ends[k], &grad_axis);
    vec3 grad_edge = normalize_vjp(s->edge, grad_axis);
    sink3_at(r, PATH_SOURCE, 0, splat_int(0), grad_ends[0]);
    sink3_at(r, COVER_START, 0, s->crossing.id,
             negate(add(grad_edge, add(grad_ends[0], grad_ends[1]))));
    sink3_at(r, COVER_END, 0, s->crossing.id, grad_edge);
}

RG_ROW_KERNEL(edge_aim)

/* ---- A path's power, times its weight, into its cell ---- */

typedef recalled edge_deposit_state;

RG_KERNEL mask edge_deposit_load(row *r, recalled *c) { return recall_crossing(r, c); }

RG_KERNEL void edge_deposit_forward(row *r, const recalled *c) {
    real terms[2] = {R(0), R(0)};
    if (r->pass != RG_FORWARD) {
        emit_sum(r, COVER_GAIN, &c->cell, NULL, 1, terms, 1);
        return;
    }
    with_square(c->value * load_or(r, AIMED_POWER, R(0)), terms);
    emit_sum(r, COVER_GAIN, &c->cell, NULL, 1, terms, 2);
}

RG_KERNEL void edge_deposit_vjp(row *r, const recalled *c) {
    real grad;
    cotangent_of_sum(r, COVER_GAIN, &c->cell, NULL, 1, &grad, 1);
    grad *= c->value;
    sink(r, AIMED_POWER, &grad, 1);
}

RG_ROW_KERNEL(edge_deposit)
