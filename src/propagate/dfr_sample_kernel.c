/* Samples paths that end on a receiver grid. A lane only finds where its path ends, and a weight;
 * the path itself is then solved for that point, like any other. */
#include "math/random.h"
#include "propagate/dfr_lane_rows.h"
#include "propagate/dfr_sampling.h"
#include "wave/formulas/edge_path.h"
#include "wave/formulas/mirror.h"

RG_KERNEL int live_states(const row *r) {
    return *(const int32_t *)port_of(r, LANES_LIVE_STATES)->value;
}

/* The lineup's width is that of the states. Later edges are drawn from this many. */
RG_KERNEL int given_edges(const row *r) { return (int)rg_dim(&r->job->dims, 'O'); }
RG_KERNEL uint32_t edge_choices(const row *r) { return (uint32_t)rg_dim(&r->job->dims, 'H'); }

/* In (0, 1). */
RG_KERNEL real unit_of(words bits) {
    return (RG_CONVERT(RG_CONVERT(bits >> 9, ints), real) + R(0.5)) * R(0x1p-23);
}

RG_KERNEL ints choice_of(words bits, uint32_t choices) {
    return RG_CONVERT(high_product(bits, choices), ints);
}

/* The first two dimensions of Sobol's sequence: an index's bits reversed, and the same after their
 * product with Pascal's triangle modulo 2. */
RG_KERNEL void sobol_pair(words index, words *pair) {
    pair[0] = pair[1] = index;
    uint32_t lower = 0xffffU;
    for (int shift = 16; shift; shift /= 2, lower ^= lower << shift)
        pair[1] ^= pair[1] >> shift & lower;
    for (int k = 0; k < 2; k++) {
        lower = 0xffffU;
        for (int shift = 16; shift; shift /= 2, lower ^= lower << shift)
            pair[k] = (pair[k] >> shift & lower) | (pair[k] & lower) << shift;
    }
}

RG_ROUTINE void draw_words(const row *r, uint32_t use, four_words *out) {
    const double *options = r->job->options;
    uint32_t dimension =
        16 * use + 4 * (uint32_t)order_of(r) + (uint32_t)options[SAMPLING_STRATEGY];
    *out = random_words((uint64_t)options[SAMPLING_SEED],
                        (uint64_t)options[SAMPLING_FIRST] + (uint64_t)r->first, dimension);
}

RG_KERNEL double sample_count(const row *r) {
    bool is_direct = whole_option(r, SAMPLING_STRATEGY) == RG_DFR_DIRECT;
    return r->job->options[is_direct ? SAMPLING_DIRECT : SAMPLING_CONE];
}

/* Takes one of `choices` by a share in [0, 1), and leaves the share within that choice. */
RG_KERNEL ints take_choice(wide *share, double choices) {
    ints choice = RG_CONVERT(*share * choices, ints);
    scalar_int last = (scalar_int)RG_MAX(choices - 1, 0);
    choice = pick_int(choice < last, choice, splat_int(last));
    *share = *share * choices - RG_CONVERT(choice, wide);
    return choice;
}

/* The first two words place a sample, and the third moves it among its neighbors. */
RG_KERNEL void draw_sample(const row *r, four_words *random) {
    const double *options = r->job->options;
    int strategy = whole_option(r, SAMPLING_STRATEGY);
    draw_words(r, 0, random);
    if (options[SAMPLING_SOBOL] != 0) {
        uint32_t first = (uint32_t)((uint64_t)options[SAMPLING_FIRST] + (uint64_t)r->first);
        sobol_pair(RG_CONVERT(lane_numbers(), words) + first, random->w);
        four_words shift = {{splat_word((uint32_t)strategy), splat_word((uint32_t)order_of(r)),
                             splat_word(~0U), splat_word(0)}};
        shift = philox_rounds(shift, (uint64_t)options[SAMPLING_SEED], 4);
        for (int k = 0; k < 2; k++)
            random->w[k] ^= shift.w[k];
    }
}

/* Consecutive samples share a state, and later edges too while there are samples enough for each
 * choice. That gives each its fair number, in a run that Sobol's sequence spreads evenly. */
RG_KERNEL void draw_later_edges(const row *r, wide share, ints *edges) {
    double chains = live_states(r);
    four_words random;
    draw_words(r, 1, &random);
    for (int slot = given_edges(r); slot < order_of(r); slot++) {
        chains *= edge_choices(r);
        edges[slot] = chains <= sample_count(r) ? take_choice(&share, edge_choices(r))
                                                : choice_of(random.w[slot], edge_choices(r));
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

RG_ROUTINE void emit_lane_ints(const row *r, int port, const ints *values) {
    int width = port_of(r, port)->width;
#if RG_AVX_FLOATS
    if (width == 4) {
        real bits[4] = {from_bits(values[0]), from_bits(values[1]), from_bits(values[2]),
                        from_bits(values[3])};
        emit(r, port, bits, 4);
        return;
    }
#endif
    emit_ints(r, port, values, width);
}

/* Gives a lane its source and edges. One that follows a cone gets a point of its last edge as its
 * target for now, and in its weight the share of the exterior angle at which it will leave. */
RG_KERNEL void draw_lane(row *r) {
    int strategy = whole_option(r, SAMPLING_STRATEGY), order = order_of(r);
    receiver_grid grid = grid_of(r->job->options + SAMPLING_GRID);
    ints lane = pick_int(lanes_in_use(r), lane_numbers(), splat_int(0));
    wide sample = RG_CONVERT(lane, wide) + (r->job->options[SAMPLING_FIRST] + (double)r->first);
    ints place, steps[2], state[LINEUP_WIDTH];
    real within[2] = {R(0.5), R(0.5)};
    if (strategy == RG_DFR_CENTERS) {
        double states = (double)port_of(r, LANES_LINEUP)->length;
        ints cell = RG_CONVERT((sample + 0.5) / states, ints);
        place = RG_CONVERT(sample - RG_CONVERT(cell, wide) * states, ints);
        steps[1] = RG_CONVERT((RG_CONVERT(cell, wide) + 0.5) / (double)grid.resolution[0], ints);
        steps[0] = cell - steps[1] * grid.resolution[0];
    } else {
        four_words random;
        draw_sample(r, &random);
        sample = (sample + widen(unit_of(random.w[2]))) * (1 / sample_count(r));
        place = take_choice(&sample, live_states(r));
        for (int k = 0; k < 2; k++) {
            uint32_t cells = strategy == RG_DFR_DIRECT ? (uint32_t)grid.resolution[k] : 1;
            steps[k] = choice_of(random.w[k], cells);
            within[k] = unit_of(random.w[k] * cells);
        }
    }
    gather_ints(r, LANES_LINEUP, place, state, LINEUP_WIDTH);
    mask open = place < live_states(r);
    ints *edges = state + LINEUP_EDGES;
    if (order > given_edges(r)) {
        draw_later_edges(r, sample, edges);
        open &= splat_int(edge_choices(r) > 0) != 0;
    }
    ints ids[4] = {state[LINEUP_SOURCE], row_numbers(r), splat_int(-1),
                   steps[1] * grid.resolution[0] + steps[0]};
    if (strategy == RG_DFR_CENTERS)
        ids[DIFFRACTION_CELL] +=
            pick_int(has_prefix(r, id_or_first(state[LINEUP_SOURCE])) & open,
                     splat_int(grid.resolution[0] * grid.resolution[1]), splat_int(0));
    emit_lane_ints(r, LANES_IDS, ids);
    emit_lane_ints(r, LANES_EDGES, edges);
    emit_flag(r, LANES_OPEN, open);
    if (strategy == RG_DFR_DIRECT || strategy == RG_DFR_CENTERS) {
        emit3(r, LANES_TARGET,
              grid_point(&grid, RG_CONVERT(steps[0], real) + within[0],
                         RG_CONVERT(steps[1], real) + within[1]));
        return;
    }
    wedge last;
    gather_lane_wedge(r, edges[order - 1], &last);
    emit_lane_ints(r, LANES_EARLIER_EDGES, edges);
    emit3(r, LANES_TARGET, along_wedge(&last, within[0]));
    emit(r, LANES_WEIGHT, &within[1], 1);
}

RG_LANE_KERNEL(draw_lane)

/* Makes the point where a ray meets the grid the lane's target. */
RG_ROUTINE void land(const row *r, vec3 origin, vec3 direction, ints mirror_id, mask open) {
    receiver_grid grid = grid_of(r->job->options + SAMPLING_GRID);
    ints ids[4];
    grid_crossing crossing = cross_grid(&grid, origin, direction, R(INFINITY));
    load_ints(r, LANES_IDS, ids, 4);
    ids[DIFFRACTION_CELL] = crossing.cell;
    ids[DIFFRACTION_MIRROR_ID] = mirror_id;
    emit_lane_ints(r, LANES_IDS, ids);
    emit3(r, LANES_TARGET, crossing.point);
    emit_flag(r, LANES_OPEN, open & (ids[DIFFRACTION_CELL] >= 0));
}

/* Sends a drawn lane on along the Keller cone: to the grid, or as a leg into the scene. */
RG_KERNEL void leave_lane_edge(row *r) {
    int order = order_of(r);
    wedge w;
    wedge_frame f;
    gather_lane_wedge(r, lane_edge(r, order - 1), &w);
    frame_wedge(&w, &f);
    vec3 point = load3(r, LANES_TARGET);
    vec3 arriving =
        order > 1
            ? load3(r, LANES_DIRECTION)
            : normalize(sub(point, named_by_lane(r, DIFFRACTION_SOURCE_ID, LANES_SOURCE))).unit;
    vec3 across = cross(arriving, f.edge.unit);
    real sine, cosine;
    sine_cosine_of_turns(load_or(r, LANES_WEIGHT, R(0)) * f.exterior * R(0.5 / RG_PI), &sine,
                         &cosine);
    vec3 leaving = add_scaled(scale(f.edge.unit, dot(arriving, f.edge.unit)),
                              add_scaled(scale(f.tangent.unit, cosine), f.normal, sine),
                              root(dot(across, across)));
    mask open = load_flag(r, LANES_OPEN);
    if (whole_option(r, SAMPLING_STRATEGY) == RG_DFR_KELLER) {
        land(r, point, leaving, splat_int(-1), open);
        return;
    }
    emit3(r, LANES_DIRECTION, leaving);
    vec3 far = add_scaled(point, leaving, R(r->job->options[SAMPLING_REACH]));
    emit_leg(r, off_edge(&w, point, far), far, open);
}

RG_LANE_KERNEL(leave_lane_edge)

/* Reflects that leg at what it has hit. */
RG_KERNEL void reflect_lane(row *r) {
    ints face = load_int(r, LANES_HIT);
    mask open = load_flag(r, LANES_OPEN) & (face >= 0) &
                (face < (scalar_int)port_of(r, LANES_PLANE_POINT)->length);
    face = pick_int(open, face, splat_int(0));
    vec3 on_plane = gather3(r, LANES_PLANE_POINT, face),
         normal = gather3(r, LANES_PLANE_NORMAL, face);
    vec3 point = load3(r, LANES_TARGET), leaving = load3(r, LANES_DIRECTION);
    real distance = dot(sub(on_plane, point), normal) / dot(leaving, normal);
    land(r, add_scaled(point, leaving, distance), mirror(leaving, normal), face, open);
}

RG_LANE_KERNEL(reflect_lane)

/* The density of a solved path's target, per area, among the rays of its last edge's cone. The
 * area that they sweep grows with the curvature of the length up to that edge, along it. */
RG_KERNEL real cone_density(const row *r, const receiver_grid *grid) {
    int order = order_of(r);
    vec3 from = named_by_lane(r, DIFFRACTION_SOURCE_ID, LANES_SOURCE), earlier_axis = zero3();
    real curvature = R(0);
    wedge_frame f;
    polar leg;
    for (int slot = 0; slot < order; slot++) {
        wedge w;
        gather_lane_wedge(r, lane_edge(r, slot), &w);
        frame_wedge(&w, &f);
        vec3 point = lane_point(r, slot), axis = f.edge.unit;
        leg = normalize(sub(point, from));
        real coupling = leg_stiffness(&leg, leg.unit, earlier_axis, axis);
        real pivot = curvature + leg_stiffness(&leg, leg.unit, earlier_axis, earlier_axis);
        curvature = leg_stiffness(&leg, leg.unit, axis, axis) -
                    coupling * coupling * reciprocal_or_zero(pivot);
        from = point;
        earlier_axis = axis;
    }
    vec3 across = cross(leg.unit, f.edge.unit);
    real distance = R(0);
    for (int slot = order; slot <= port_of(r, LANES_POINTS)->width / 3; slot++) {
        vec3 point =
            3 * slot < port_of(r, LANES_POINTS)->width ? lane_point(r, slot) : lane_target(r);
        leg = normalize(sub(point, from));
        distance += leg.length;
        from = point;
    }
    real swept = distance * (dot(across, across) + distance * curvature);
    return absolute(to_grid_axes(grid, leg.unit).z) / (f.edge.length * f.exterior * swept);
}

/* The balance heuristic (Veach and Guibas, 1995): one over the samples that both strategies
 * together expect in the cell. */
RG_KERNEL void weigh_lane(row *r) {
    const double *options = r->job->options;
    receiver_grid grid = grid_of(options + SAMPLING_GRID);
    double chains = live_states(r);
    for (int slot = given_edges(r); slot < order_of(r); slot++)
        chains *= edge_choices(r);
    real expected = R(options[SAMPLING_DIRECT] / grid.resolution[0] / grid.resolution[1]);
    if (options[SAMPLING_CONE] > 0)
        expected += R(options[SAMPLING_CONE] * grid.cell_area) * cone_density(r, &grid);
    real weight = keep(expected > R(0), R(chains) * reciprocal_or_zero(expected));
    if (whole_option(r, SAMPLING_STRATEGY) == RG_DFR_CENTERS)
        weight = R(1);
    emit(r, LANES_WEIGHT, &weight, 1);
}

RG_LANE_KERNEL(weigh_lane)
