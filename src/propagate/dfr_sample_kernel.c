/* Samples paths that end on a receiver grid. A lane only finds where its path ends; the field is
 * then that of the path to this point, like any other.
 *
 * Consecutive samples share a state, and later edges too while there are samples enough for each
 * choice. That gives each its fair number, in a run that Sobol's sequence spreads evenly. */
#include "math/sobol.h"
#include "propagate/dfr_lane_rows.h"
#include "propagate/dfr_sampling.h"
#include "wave/formulas/mirror.h"

typedef struct sampler {
    receiver_grid grid;
    int strategy;
    bool follows_cones, is_plain;
    double samples;
    four_words shifts; /* of the whole run: of Sobol's points, and of its division among states */

    /* The states of the last rows, as the next ones mostly have the same. */
    ints place, state[LINEUP_WIDTH];
    vec3 source;
    wedge first;
    wedge_frame frame;
} sampler;

enum { FOR_POINTS, FOR_EDGES, FOR_SHIFTS };

RG_KERNEL uint32_t dimension_for(const rg_job *lanes, int use) {
    int strategy = (int)lanes->options[SAMPLING_STRATEGY];
    return (uint32_t)(16 * use + 4 * lanes->ports[LANES_EDGES].width + strategy);
}

RG_KERNEL uint64_t first_sample(const row *r) {
    return (uint64_t)((int64_t)r->job->options[SAMPLING_FIRST] + r->first);
}

RG_ROUTINE void draw_words(const row *r, int use, four_words *out) {
    *out = random_words((uint64_t)r->job->options[SAMPLING_SEED], first_sample(r),
                        dimension_for(r->job, use));
}

RG_KERNEL void prepare_sampler(const rg_job *lanes, sampler *s) {
    s->grid = grid_of(lanes->options + SAMPLING_GRID);
    s->strategy = (int)lanes->options[SAMPLING_STRATEGY];
    s->follows_cones = s->strategy == RG_DFR_KELLER || s->strategy == RG_DFR_SUFFIX;
    s->is_plain = rg_lanes_are_plain(lanes);
    s->samples = lanes->options[s->follows_cones ? SAMPLING_CONE : SAMPLING_DIRECT];
    four_words counter = {{splat_word(0), splat_word(0),
                           splat_word(dimension_for(lanes, FOR_SHIFTS)), splat_word(0)}};
    s->shifts = philox_rounds(counter, (uint64_t)lanes->options[SAMPLING_SEED], 10);
    s->place = splat_int(-1);
}

/* In (0, 1). */
RG_KERNEL real unit_of(words bits) {
    return (RG_CONVERT(RG_CONVERT(bits >> 9, ints), real) + R(0.5)) * R(0x1p-23);
}

RG_KERNEL ints choice_of(words bits, uint32_t choices) {
    return RG_CONVERT(high_product(bits, choices), ints);
}

/* Takes one of `choices` by a share in [0, 1), and leaves the share within that choice. */
RG_KERNEL ints take_choice(wide *share, double choices) {
    ints choice = RG_CONVERT(*share * choices, ints);
    scalar_int last = (scalar_int)RG_MAX(choices - 1, 0);
    choice = pick_int(choice < last, choice, splat_int(last));
    *share = *share * choices - RG_CONVERT(choice, wide);
    return choice;
}

RG_ROUTINE void fetch_states(const row *r, ints place, sampler *s) {
    s->place = place;
    gather_ints(r, LANES_LINEUP, place, s->state, LINEUP_WIDTH);
    if (!s->is_plain)
        return;
    s->source = gather3(r, LANES_SOURCE, id_or_first(s->state[LINEUP_SOURCE]));
    gather_lane_wedge(r, s->state[LINEUP_EDGES], &s->first);
    if (s->follows_cones)
        frame_wedge(&s->first, &s->frame);
    else
        s->frame.edge = normalize(sub(s->first.end, s->first.start));
}

RG_KERNEL void draw_later_edges(const row *r, const sampler *s, wide share, ints *edges) {
    double chains = live_states(r->job);
    uint32_t choices = edge_choices(r->job);
    four_words random;
    draw_words(r, FOR_EDGES, &random);
    for (int slot = given_edges(r->job); slot < order_of(r); slot++) {
        chains *= choices;
        edges[slot] = chains <= s->samples ? take_choice(&share, choices)
                                           : choice_of(random.w[slot], choices);
        if (has(r, LANES_NEXT_EDGES))
            gather_ints(r, LANES_NEXT_EDGES, edges[slot], &edges[slot], 1);
    }
}

RG_KERNEL mask has_prefix(const row *r, ints source) {
    const rg_port_data *prefix = port_of(r, LANES_PREFIX_PRIM);
    ints all = splat_int(-1);
    for (int lane = 0; lane < RG_LANES && prefix->value && prefix->length; lane++)
        for (int slot = 0; slot < prefix->width; slot++)
            LANE(all, lane) &= lane_ints(r->job, LANES_PREFIX_PRIM, LANE(source, lane))[slot];
    return all >= 0;
}

RG_KERNEL void emit_ids(const row *r, const ints *ids) {
#if RG_AVX_FLOATS
    real bits[4] = {from_bits(ids[0]), from_bits(ids[1]), from_bits(ids[2]), from_bits(ids[3])};
    emit(r, LANES_IDS, bits, 4);
#else
    emit_ints(r, LANES_IDS, ids, 4);
#endif
}

/* Makes the point where a ray meets the grid the lane's target, and returns where there is one. */
RG_KERNEL mask land(const row *r, const receiver_grid *grid, vec3 origin, vec3 direction,
                    ints *ids) {
    grid_crossing crossing = cross_grid(grid, origin, direction, R(INFINITY));
    ids[DIFFRACTION_CELL] = crossing.cell;
    emit3(r, LANES_TARGET, crossing.point);
    return crossing.cell >= 0;
}

typedef struct departure {
    vec3 point, arriving;
    real share; /* of the exterior angle */
} departure;

/* Sends a lane on along the Keller cone: to the grid, or as a leg into the scene. */
RG_KERNEL mask leave_edge(const row *r, const receiver_grid *grid, const wedge *w,
                          const wedge_frame *f, const departure *d, mask open, ints *ids) {
    vec3 across = cross(d->arriving, f->edge.unit);
    real sine, cosine;
    sine_cosine_of_turns(d->share * f->exterior * R(0.5 / RG_PI), &sine, &cosine);
    vec3 leaving = add_scaled(scale(f->edge.unit, dot(d->arriving, f->edge.unit)),
                              add_scaled(scale(f->tangent.unit, cosine), f->normal, sine),
                              root(dot(across, across)));
    if (whole_option(r, SAMPLING_STRATEGY) == RG_DFR_KELLER)
        return open & land(r, grid, d->point, leaving, ids);
    vec3 far = add_scaled(d->point, leaving, R(r->job->options[SAMPLING_REACH]));
    emit3(r, LANES_TARGET, d->point);
    emit3(r, LANES_DIRECTION, leaving);
    emit_leg(r, off_edge(w, d->point, far), far, open);
    return open;
}

RG_KERNEL void emit_point(const row *r, int slot, vec3 point) {
    real v[3] = {point.x, point.y, point.z};
    if (port_of(r, LANES_POINTS)->width == 3)
        emit3(r, LANES_POINTS, point);
    else
        emit_columns(r, LANES_POINTS, 3 * slot, v, 3);
}

/* Unless it is plain, the lane gets its point of the last edge as its target for now, and in its
 * weight the share of the exterior angle. */
RG_KERNEL mask start_cone(const row *r, const sampler *s, const ints *edges, const real *within,
                          mask open, ints *ids) {
    if (s->is_plain) {
        vec3 point = along_wedge(&s->first, within[0]);
        departure d = {point, normalize(sub(point, s->source)).unit, within[1]};
        emit_point(r, 0, point);
        open &= is_outside(&s->first, s->frame.edge.unit, s->source);
        return leave_edge(r, &s->grid, &s->first, &s->frame, &d, open, ids);
    }
    wedge last;
    gather_lane_wedge(r, edges[order_of(r) - 1], &last);
    emit_ints(r, LANES_EARLIER_EDGES, edges, order_of(r) - 1);
    emit3(r, LANES_TARGET, along_wedge(&last, within[0]));
    emit(r, LANES_WEIGHT, &within[1], 1);
    return open;
}

/* Where a sample falls: among the states, in a cell, and in the unit square of that or a cone. */
typedef struct draw {
    ints place, steps[2];
    wide share; /* within its state */
    real within[2];
} draw;

RG_KERNEL draw draw_sample(const row *r, const sampler *s) {
    ints lane = pick_int(lanes_in_use(r), lane_numbers(), splat_int(0));
    const int32_t *resolution = s->grid.resolution;
    draw d;
    d.share = RG_CONVERT(lane, wide) + (double)(int64_t)first_sample(r);
    if (s->strategy == RG_DFR_CENTERS) {
        double cells = (double)resolution[0] * resolution[1];
        d.place = RG_CONVERT((d.share + 0.5) / cells, ints);
        wide cell = d.share - RG_CONVERT(d.place, wide) * cells;
        d.steps[1] = RG_CONVERT((cell + 0.5) / (double)resolution[0], ints);
        d.steps[0] = RG_CONVERT(cell, ints) - d.steps[1] * resolution[0];
        d.within[0] = d.within[1] = R(0.5);
        return d;
    }
    four_words random;
    if (r->job->options[SAMPLING_SOBOL] != 0)
        sobol_pair(RG_CONVERT(lane, words) + (uint32_t)first_sample(r), random.w);
    else
        draw_words(r, FOR_POINTS, &random);
    d.share = (d.share + widen(unit_of(s->shifts.w[2]))) * (1 / s->samples);
    d.place = take_choice(&d.share, live_states(r->job));
    for (int k = 0; k < 2; k++) {
        uint32_t cells = s->follows_cones ? 1 : (uint32_t)resolution[k];
        words bits = random.w[k] ^ s->shifts.w[k];
        d.steps[k] = choice_of(bits, cells);
        d.within[k] = unit_of(bits * cells);
    }
    return d;
}

RG_KERNEL void draw_lane(row *r, sampler *s) {
    draw d = draw_sample(r, s);
    if (any_of(d.place != s->place))
        fetch_states(r, d.place, s);
    mask open = d.place < live_states(r->job);
    ints edges[RG_MAX_DIFFRACTION_ORDER];
    memcpy(edges, s->state + LINEUP_EDGES, sizeof edges);
    if (order_of(r) > given_edges(r->job)) {
        draw_later_edges(r, s, d.share, edges);
        open &= splat_int(edge_choices(r->job) > 0) != 0;
    }
    const int32_t *resolution = s->grid.resolution;
    ints ids[4] = {s->state[LINEUP_SOURCE], row_numbers(r), splat_int(-1),
                   d.steps[1] * resolution[0] + d.steps[0]};
    if (s->strategy == RG_DFR_CENTERS)
        ids[DIFFRACTION_CELL] +=
            pick_int(has_prefix(r, id_or_first(ids[DIFFRACTION_SOURCE_ID])) & open,
                     splat_int((scalar_int)resolution[0] * resolution[1]), splat_int(0));
    if (s->follows_cones) {
        open = start_cone(r, s, edges, d.within, open, ids);
    } else {
        vec3 target = grid_point(&s->grid, RG_CONVERT(d.steps[0], real) + d.within[0],
                                 RG_CONVERT(d.steps[1], real) + d.within[1]);
        emit3(r, LANES_TARGET, target);
        if (s->is_plain)
            open &= meet_edge(r, &s->first, &s->frame, s->source, target);
    }
    emit_ids(r, ids);
    if (order_of(r) == 1)
        emit_ints(r, LANES_EDGES, edges, 1);
    else
        emit_ints(r, LANES_EDGES, edges, order_of(r));
    emit_flag(r, LANES_OPEN, open);
}

RG_PREPARED_LANE_KERNEL(draw_lane, sampler, prepare_sampler)

RG_KERNEL void prepare_grid(const rg_job *lanes, receiver_grid *grid) {
    *grid = grid_of(lanes->options + SAMPLING_GRID);
}

/* For lanes that are not plain, once the way to their last edge is known. */
RG_KERNEL void leave_lane_edge(row *r, const receiver_grid *grid) {
    wedge w;
    wedge_frame f;
    ints ids[4];
    gather_lane_wedge(r, lane_edge(r, order_of(r) - 1), &w);
    frame_wedge(&w, &f);
    load_ints(r, LANES_IDS, ids, 4);
    departure d = {load3(r, LANES_TARGET), load3(r, LANES_DIRECTION),
                   load_or(r, LANES_WEIGHT, R(0))};
    emit_flag(r, LANES_OPEN, leave_edge(r, grid, &w, &f, &d, load_flag(r, LANES_OPEN), ids));
    emit_ids(r, ids);
}

RG_PREPARED_LANE_KERNEL(leave_lane_edge, receiver_grid, prepare_grid)

/* Reflects the leg that has left the last edge at what it has hit. */
RG_KERNEL void reflect_lane(row *r, const receiver_grid *grid) {
    ints ids[4], face = load_int(r, LANES_HIT);
    mask open = load_flag(r, LANES_OPEN) & (face >= 0) &
                (face < (scalar_int)port_of(r, LANES_PLANE_POINT)->length);
    load_ints(r, LANES_IDS, ids, 4);
    face = ids[DIFFRACTION_MIRROR_ID] = pick_int(open, face, splat_int(0));
    vec3 normal = gather3(r, LANES_PLANE_NORMAL, face);
    vec3 point = load3(r, LANES_TARGET), leaving = load3(r, LANES_DIRECTION);
    real height = dot(sub(gather3(r, LANES_PLANE_POINT, face), point), normal);
    point = add_scaled(point, leaving, height / dot(leaving, normal));
    emit_point(r, order_of(r), point);
    emit_flag(r, LANES_OPEN, open & land(r, grid, point, mirror(leaving, normal), ids));
    emit_ids(r, ids);
}

RG_PREPARED_LANE_KERNEL(reflect_lane, receiver_grid, prepare_grid)
