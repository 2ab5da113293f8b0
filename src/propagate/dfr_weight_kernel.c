/* What a sampled path's power counts for in its cell. */
#include "propagate/dfr_lane_rows.h"
#include "propagate/dfr_sampling.h"

typedef struct weighing {
    receiver_grid grid;
    double chains;         /* of edges, among which the samples are shared */
    double direct_samples; /* in each cell */
    double cone_samples;   /* times a cell's area */
} weighing;

RG_KERNEL void prepare_weights(const rg_job *lanes, weighing *w) {
    const double *options = lanes->options;
    w->grid = grid_of(options + SAMPLING_GRID);
    w->chains = live_states(lanes);
    for (int slot = given_edges(lanes); slot < lanes->ports[LANES_EDGES].width; slot++)
        w->chains *= edge_choices(lanes);
    w->direct_samples = options[SAMPLING_DIRECT] / w->grid.resolution[0] / w->grid.resolution[1];
    w->cone_samples = options[SAMPLING_CONE] * w->grid.cell_area;
    if (options[SAMPLING_STRATEGY] == RG_DFR_CENTERS)
        w->chains = w->direct_samples = 1;
}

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
RG_KERNEL void weigh_lane(row *r, const weighing *w) {
    real expected = R(w->direct_samples);
    if (w->cone_samples > 0)
        expected += R(w->cone_samples) * cone_density(r, &w->grid);
    real weight = keep(expected > R(0), R(w->chains) * reciprocal_or_zero(expected));
    emit(r, LANES_WEIGHT, &weight, 1);
}

RG_PREPARED_LANE_KERNEL(weigh_lane, weighing, prepare_weights)
