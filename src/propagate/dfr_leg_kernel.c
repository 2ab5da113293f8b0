/* The points and segments whose visibility decides about a lane. Those to a source end there. */
#include "propagate/dfr_lane_rows.h"

RG_KERNEL void meet_lane_edge(row *r) {
    wedge w;
    wedge_frame f;
    gather_lane_wedge(r, lane_edge(r, 0), &w);
    f.edge = normalize(sub(w.end, w.start));
    vec3 source = named_by_lane(r, DIFFRACTION_SOURCE_ID, LANES_SOURCE);
    emit_flag(r, LANES_OPEN,
              load_flag(r, LANES_OPEN) & meet_edge(r, &w, &f, source, lane_target(r)));
}

RG_LANE_KERNEL(meet_lane_edge)

RG_ROUTINE vec3 off_lane_edge(const row *r, ints edge, vec3 point, vec3 toward) {
    wedge w;
    w.start = gather3(r, LANES_START, id_or_first(edge));
    w.end = gather3(r, LANES_END, id_or_first(edge));
    return off_edge(&w, point, toward);
}

/* Leg LANES_STEP of a solved path: the one that leaves the point of the slot before. */
RG_KERNEL void lane_leg(row *r) {
    int leg = whole_option(r, LANES_STEP), order = order_of(r);
    ints edge = lane_edge(r, RG_MIN(RG_MAX(leg, 1), order) - 1);
    vec3 start = lane_point(r, RG_MAX(leg - 1, 0));
    vec3 end = leg ? lane_target(r) : named_by_lane(r, DIFFRACTION_SOURCE_ID, LANES_SOURCE);
    if (leg && leg < order) {
        ints next = lane_edge(r, leg);
        end = pick3(next >= 0, off_lane_edge(r, next, lane_point(r, leg), start), end);
    }
    if (leg <= order)
        start = off_lane_edge(r, edge, start, end);
    emit_leg(r, start, end, load_flag(r, LANES_OPEN) & (edge >= 0));
}

RG_LANE_KERNEL(lane_leg)

RG_ROUTINE mask is_faced(const wedge *w, vec3 point) {
    return is_outside(w, normalize(sub(w->end, w->start)).unit, point);
}

/* Probe LANES_STEP of LANES_STEPS between a pending lane's last edge and what comes before it: a
 * source or another edge. Step -1 only asks whether the two face each other anywhere. */
RG_KERNEL void lane_probe(row *r) {
    int probe = whole_option(r, LANES_STEP), order = order_of(r);
    wedge last, before;
    gather_lane_wedge(r, lane_edge(r, order - 1), &last);
    if (order > 1) {
        gather_lane_wedge(r, lane_edge(r, order - 2), &before);
    } else {
        before.start = before.end = named_by_lane(r, DIFFRACTION_SOURCE_ID, LANES_SOURCE);
    }
    /* Steps of the golden ratio on the earlier edge make a lattice with even ones on the last. */
    double turns = 0.5 + 0.6180339887498949 * probe;
    double fractions[2] = {(probe + 0.5) / r->job->options[LANES_STEPS], turns - (int)turns};
    mask faces[2] = {splat_int(0), order > 1 ? splat_int(0) : all_lanes()};
    vec3 here = zero3(), there = zero3();
    for (int end = 0; end <= (probe < 0 && order > 1); end++) {
        here = along_wedge(&last, R(probe < 0 ? end : fractions[0]));
        there = along_wedge(&before, R(probe < 0 ? end : fractions[1]));
        faces[0] |= is_faced(&last, there);
        if (order > 1)
            faces[1] |= is_faced(&before, here);
    }
    mask open = load_flag(r, LANES_PENDING) & faces[0] & faces[1];
    emit_flag(r, probe < 0 ? LANES_PENDING : LANES_OPEN, open);
    if (probe >= 0)
        emit_leg(r, off_edge(&last, here, there), off_edge(&before, there, here), open);
}

RG_LANE_KERNEL(lane_probe)
