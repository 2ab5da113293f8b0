/* What the row kernels on a batch of lanes share. No row of theirs is inert: a closed lane keeps
 * its ids, and LANES_OPEN tells. */
#ifndef RG_PROPAGATE_DFR_LANE_ROWS_H
#define RG_PROPAGATE_DFR_LANE_ROWS_H

#include "propagate/dfr_lanes.h"
#include "propagate/lane_kernel.h"
#include "wave/formulas/edge_path.h"

RG_KERNEL int order_of(const row *r) { return port_of(r, LANES_EDGES)->width; }
RG_KERNEL ints id_or_first(ints id) { return pick_int(id >= 0, id, splat_int(0)); }

RG_KERNEL ints lane_edge(const row *r, int slot) {
    return order_of(r) == 1 ? load_int(r, LANES_EDGES) : load_slot_int(r, LANES_EDGES, slot);
}

RG_KERNEL vec3 lane_point(const row *r, int slot) {
    return port_of(r, LANES_POINTS)->width == 3 ? load3(r, LANES_POINTS)
                                                : load_slot3(r, LANES_POINTS, slot);
}

/* The row of a table that one of the lane's ids names. */
RG_KERNEL vec3 named_by_lane(const row *r, int column, int table) {
    ints ids[4];
    load_ints(r, LANES_IDS, ids, 4);
    return gather3(r, table, id_or_first(ids[column]));
}

RG_KERNEL vec3 lane_target(const row *r) {
    return named_by_lane(r, DIFFRACTION_TARGET_ID,
                         has(r, LANES_RECEIVERS) ? LANES_RECEIVERS : LANES_TARGET);
}

RG_ROUTINE void gather_lane_wedge(const row *r, ints id, wedge *w) {
    vec3 *vectors[4] = {&w->start, &w->end, &w->n0, &w->n1};
    for (int k = 0; k < 4; k++)
        *vectors[k] = gather3(r, LANES_START + k, id_or_first(id));
}

RG_KERNEL vec3 along_wedge(const wedge *w, real fraction) {
    return add_scaled(w->start, sub(w->end, w->start), fraction);
}

/* A little more lenient than the diffraction kernel. A point on the edge's line is not outside. */
RG_KERNEL mask is_outside(const wedge *w, vec3 axis, vec3 point) {
    vec3 way = sub(point, w->start), across = add_scaled(way, axis, -dot(way, axis));
    real height = larger(dot(across, w->n0), dot(across, w->n1));
    return (height > R(0)) |
           (height * height < R(2 * RG_COPLANAR_ANGLE * RG_COPLANAR_ANGLE) * dot(across, across));
}

/* Solves a lane of rg_lanes_are_plain, and returns where it may have a path. Of the frame, only
 * the edge is read. */
RG_KERNEL mask meet_edge(const row *r, const wedge *w, const wedge_frame *f, vec3 source,
                         vec3 target) {
    real fraction = keller_fraction(w, f, source, target);
    emit3(r, LANES_POINTS, along_wedge(w, fraction));
    return (fraction >= R(0)) & (fraction <= R(1)) & is_outside(w, f->edge.unit, source) &
           is_outside(w, f->edge.unit, target);
}

/* Where the test of a leg from an edge begins. A search spares the face that a leg ends on only
 * within the rounding of its own corners, and a merged edge may be far longer than that face. The
 * point stays on the leg, so that one which grazes something is still blocked. */
RG_KERNEL vec3 off_edge(const wedge *w, vec3 point, vec3 toward) {
    vec3 way = sub(toward, point);
    real share = largest_component(absolute3(sub(w->end, w->start))) * R(0x1p-16) /
                 largest_component(absolute3(way));
    return add_scaled(point, way, smaller(share, R(0.25)));
}

RG_KERNEL void emit_leg(const row *r, vec3 start, vec3 end, mask has_leg) {
    emit3(r, LANES_LEG_START, start);
    emit3(r, LANES_LEG_END, end);
    emit_flag(r, LANES_HAS_LEG, has_leg);
}

#endif
