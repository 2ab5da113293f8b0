/* The wedges that the path search may bend around. In a sequence, wedge w is the number of faces
 * plus w, and there are three at most. */
#ifndef RG_PROPAGATE_PATH_WEDGES_H
#define RG_PROPAGATE_PATH_WEDGES_H

#include "propagate/path_wedge_arrays.h"
#include "propagate/surfaces.h"
#include "wave/formulas/edge_path.h"

typedef struct rg_search_wedges {
    const void *vectors[WEDGE_PRIMS];
    const int32_t *prims[2];
    int64_t count;
    bool shadow_only; /* paths must bend into the shadow of each */
} rg_search_wedges;

typedef struct placed_wedge {
    wedge ends;
    wedge_frame frame;
    vec3 outward; /* from the edge, away from both faces */
    double slack;
} placed_wedge;

RG_ROUTINE void frame_placed_wedge(placed_wedge *w) {
    frame_wedge(&w->ends, &w->frame);
    w->outward = normalize(sub(cross(w->ends.n1, w->frame.edge.unit), w->frame.tangent.unit)).unit;
}

/* Its image runs the other way, so that n0 x e still points into face 0. */
RG_ROUTINE void mirror_wedge(const rg_face_plane *p, placed_wedge *w) {
    wedge image = {image_in(p, w->ends.end), image_in(p, w->ends.start),
                   mirror(w->ends.n0, p->normal), mirror(w->ends.n1, p->normal)};
    w->ends = image;
    frame_placed_wedge(w);
}

/* Returns whether it diffracts. */
RG_ROUTINE bool place_wedge(const rg_faces *f, const rg_search_wedges *wedges, int64_t index,
                            placed_wedge *w) {
    w->ends.start = point_in_search(f, wedges->vectors[0], index);
    w->ends.end = point_in_search(f, wedges->vectors[1], index);
    w->ends.n0 = read_point(wedges->vectors[2], f->precision, index);
    w->ends.n1 = read_point(wedges->vectors[3], f->precision, index);
    frame_placed_wedge(w);
    w->slack = f->planes[wedges->prims[0][index]].slack;
    return is_finite3(add(add(w->ends.start, w->ends.end), add(w->ends.n0, w->ends.n1))) &&
           w->frame.is_convex && w->frame.edge.length > 0;
}

RG_KERNEL vec3 nearest_on_edge(const placed_wedge *w, vec3 point) {
    double along = dot(sub(point, w->ends.start), w->frame.edge.unit);
    return add_scaled(w->ends.start, w->frame.edge.unit,
                      smaller(larger(along, 0), w->frame.edge.length));
}

/* Whether a point is in the open space around the wedge, and off the line of its edge. */
RG_KERNEL bool faces_wedge(const placed_wedge *w, vec3 point) {
    vec3 offset = sub(point, w->ends.start), off_line = cross(w->frame.edge.unit, offset);
    return larger(dot(offset, w->ends.n0), dot(offset, w->ends.n1)) >= 0 &&
           dot(off_line, off_line) > 256 * w->slack * w->slack;
}

/* Whether the wedge, taken as endless, hides one of two points from the other. */
RG_INLINE bool is_in_shadow(const placed_wedge *w, vec3 source, vec3 target) {
    double azimuths[2];
    for (int k = 0; k < 2; k++) {
        vec3 way = sub(k ? target : source, w->ends.start);
        azimuths[k] = angle_of(dot(way, w->frame.normal), dot(way, w->frame.tangent.unit));
        azimuths[k] += azimuths[k] < w->frame.exterior / 2 - RG_PI ? 2 * RG_PI : 0;
    }
    return absolute(azimuths[1] - azimuths[0]) >= RG_PI;
}

/* The shortest way around two or three wedges, as the evaluation will find it. */
RG_ROUTINE bool solve_edge_chain(const placed_wedge *wedges, int count, vec3 source, vec3 target,
                                 double *shares) {
    edge_path p;
    p.source = widen3(source);
    p.target = widen3(target);
    p.order = count;
    p.has_fractions = false;
    for (int k = 0; k < MOST_LEGS; k++)
        p.present[k] = k < count;
    for (int k = 0; k < count; k++)
        p.wedges[k] = wedges[k].ends;
    find_edge_path(&p, true);
    bool exists = p.exists;
    for (int k = 0; k < count; k++) {
        shares[k] = p.fractions[k];
        exists &= k == 0 || p.legs[k].length > 1e-4 * p.length;
    }
    return exists;
}

/* Returns whether the points are on their edges. They keep clear of the ends, so that rounding in
 * the evaluation leaves them there. */
RG_INLINE bool find_edge_points(const rg_faces *f, const placed_wedge *wedges, int count,
                                vec3 source, vec3 target, vec3 *points) {
    double shares[MOST_EDGES];
    if (count == 1)
        shares[0] = keller_fraction(&wedges->ends, &wedges->frame, source, target);
    else if (!solve_edge_chain(wedges, count, source, target, shares))
        return false;
    bool is_within = true;
    for (int k = 0; k < count; k++) {
        const placed_wedge *w = &wedges[k];
        double margin =
            f->precision == RG_FLOAT32 ? 4 * w->slack * w->frame.edge.inverse_length : 1e-12;
        is_within &= shares[k] >= margin && shares[k] <= 1 - margin;
        points[k] = add_scaled(w->ends.start, sub(w->ends.end, w->ends.start), shares[k]);
    }
    return is_within;
}

/* Whether a ray can leave some point of one edge for the other. It may run along a face. */
RG_INLINE bool can_reach(const placed_wedge *from, const placed_wedge *to) {
    double best = -INFINITY;
    for (int k = 0; k < 2; k++) {
        vec3 offset = sub(k ? to->ends.end : to->ends.start, from->ends.start);
        double height = larger(dot(offset, from->ends.n0), dot(offset, from->ends.n1));
        best = larger(best, height + RG_COPLANAR_ANGLE * root(dot(offset, offset)));
    }
    return best >= 0;
}

RG_KERNEL bool face_each_other(const placed_wedge *a, const placed_wedge *b) {
    return can_reach(a, b) && can_reach(b, a);
}

#if RG_HOST
static inline rg_search_wedges rg_wedges_at(const rg_port_data *p) {
    return (rg_search_wedges){{p[0].value, p[1].value, p[2].value, p[3].value},
                              {p[4].value, p[5].value},
                              p[0].value ? p[0].length : 0};
}
#endif

#endif
