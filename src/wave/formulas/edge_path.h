/* The shortest path from a source to a target by way of up to three edges, and its derivatives. */
#ifndef RG_WAVE_FORMULAS_EDGE_PATH_H
#define RG_WAVE_FORMULAS_EDGE_PATH_H

#include "wave/formulas/wedge.h"

enum { MOST_EDGES = 3, MOST_LEGS = MOST_EDGES + 1 };

/* Edge j lies between points j and j + 2, and between legs j and j + 1. In a lane that has fewer
 * edges than `order`, the spare points are at the target, so that the spare legs are zero. */
typedef struct edge_path {
    wide3 points[MOST_EDGES + 2];
    wide length;

    /* Given, as are the last two members. */
    wide3 source, target;
    wide fractions[MOST_EDGES]; /* of the way from start to end; found unless has_fractions */
    wedge wedges[MOST_EDGES];
    mask present[MOST_LEGS]; /* by edge; false from `order` on */

    wedge_frame frames[MOST_EDGES];
    polar legs[MOST_LEGS];
    edge_view views[MOST_EDGES];
    mask exists, is_within[MOST_EDGES]; /* the first takes the edges for whole lines */
    int order;
    bool has_fractions;
} edge_path;

typedef struct edge_path_gradient {
    wedge_frame_gradient frames[MOST_EDGES];
    real fractions[MOST_EDGES];
    vec3 points[MOST_EDGES + 2], directions[MOST_LEGS];
    real lengths[MOST_LEGS];
    edge_view_gradient views[MOST_EDGES];
} edge_path_gradient;

RG_KERNEL mask is_last_edge(const edge_path *p, int j) {
    return p->present[j] & invert(p->present[j + 1]);
}

/* The fraction of an edge at which the two legs make equal angles with it (Keller, 1962). */
RG_KERNEL real keller_fraction(const wedge *w, const wedge_frame *f, vec3 source, vec3 target) {
    vec3 from = sub(source, w->start), to = sub(target, w->start);
    vec3 from_across = cross(f->edge.unit, from), to_across = cross(f->edge.unit, to);
    real near = root(dot(from_across, from_across)), far = root(dot(to_across, to_across));
    real along = far * dot(from, f->edge.unit) + near * dot(to, f->edge.unit);
    return along * reciprocal_or_zero(near + far) * f->edge.inverse_length;
}

/* Of finite points. Products with 0 and 1 are exact. */
RG_KERNEL wide3 pick_wide3(mask m, wide3 a, wide3 b) {
    wide chosen = widen(keep(m, R(1)));
    return wide_add_scaled(wide_scale(a, chosen), b, 1.0 - chosen);
}

/* Points and legs, from the fractions. A point rounded off its edge would shift the phase. */
RG_ROUTINE void place_edge_points(edge_path *p) {
    p->points[0] = p->source;
    p->length = splat_wide(0);
    for (int j = 0; j <= p->order; j++) {
        p->points[j + 1] = p->target;
        if (j < p->order) {
            wide3 start = widen3(p->wedges[j].start);
            wide3 edge = wide_sub(widen3(p->wedges[j].end), start);
            p->points[j + 1] = wide_add_scaled(start, edge, p->fractions[j]);
            if (j)
                p->points[j + 1] = pick_wide3(p->present[j], p->points[j + 1], p->target);
        }
        wide3 way = wide_sub(p->points[j + 1], p->points[j]);
        wide length = wide_length(way);
        p->length += length;
        p->legs[j].length = narrow(length);
        p->legs[j].inverse_length = reciprocal_or_zero(p->legs[j].length);
        p->legs[j].unit = scale(narrow3(way), p->legs[j].inverse_length);
    }
}

/* The derivative of the length by the distance along edge j. */
RG_KERNEL real length_slope(const edge_path *p, int j) {
    return keep(p->present[j],
                dot(p->frames[j].edge.unit, sub(p->legs[j].unit, p->legs[j + 1].unit)));
}

/* a (1 - (d w + w d) / 2) b / s, for a leg s d and its dual direction w. */
RG_KERNEL real leg_stiffness(const polar *way, vec3 dual, vec3 a, vec3 b) {
    real along = dot(a, way->unit) * dot(b, dual) + dot(a, dual) * dot(b, way->unit);
    return (dot(a, b) - R(0.5) * along) * way->inverse_length;
}

/* Divides x by the length's second derivatives in the distances along the edges, a tridiagonal
 * matrix. They are the true ones if the duals are the legs' directions. */
RG_ROUTINE void divide_by_stiffness(const edge_path *p, const vec3 *duals, real *x) {
    real ratios[MOST_EDGES], coupling = R(0);
    for (int j = 0; j < p->order; j++) {
        vec3 axis = p->frames[j].edge.unit;
        real pivot = leg_stiffness(&p->legs[j], duals[j], axis, axis) +
                     leg_stiffness(&p->legs[j + 1], duals[j + 1], axis, axis);
        if (j) {
            pivot -= coupling * ratios[j - 1];
            x[j] += coupling * x[j - 1];
        }
        real inverse = keep(p->present[j], reciprocal_or_zero(pivot));
        x[j] *= inverse;
        if (j + 1 < p->order) {
            coupling = keep(p->present[j + 1], leg_stiffness(&p->legs[j + 1], duals[j + 1], axis,
                                                             p->frames[j + 1].edge.unit));
            ratios[j] = coupling * inverse;
        }
    }
    for (int j = p->order - 2; j >= 0; j--)
        x[j] += ratios[j] * x[j + 1];
}

/* Where edges meet, the shortest path may run through their corner, and is then no path. */
RG_KERNEL mask has_distinct_points(const edge_path *p) {
    mask distinct = all_lanes();
    for (int j = 1; j < p->order; j++)
        distinct &= (p->legs[j].length > R(1e-6) * narrow(p->length)) | invert(p->present[j]);
    return distinct;
}

/* Newton's method overshoots on a sum of lengths, unless each leg's direction is an unknown of its
 * own that stays in the unit ball (Chan, Golub and Mulet, 1999). A lane stops by itself, so that
 * its bits do not depend on the others. Returns the lanes that arrived. */
RG_ROUTINE mask shorten_edge_path(edge_path *p, mask wanted) {
    enum { MOST_STEPS = 40 };
    vec3 duals[MOST_LEGS] = {zero3(), zero3(), zero3(), zero3()};
    mask arrived = invert(p->present[1]), moving = wanted & p->present[1];
    /* At map coordinates, the rounding of the points limits how well directions are known. */
    real blur = largest_component(absolute3(narrow3(p->source))) * R(0x1p-50);
    for (int count = 0; count < MOST_STEPS && any_of(moving); count++) {
        real steps[MOST_EDGES], worst = R(0), noise = R(0);
        for (int j = 0; j < p->order; j++) {
            steps[j] = -length_slope(p, j);
            worst += absolute(steps[j]);
        }
        divide_by_stiffness(p, duals, steps);
        vec3 behind = zero3();
        for (int j = 0; j <= p->order; j++) {
            vec3 ahead = zero3();
            if (j < p->order) {
                ahead = scale(p->frames[j].edge.unit, steps[j]);
                p->fractions[j] += widen(keep(moving, steps[j] * p->frames[j].edge.inverse_length));
            }
            const polar *way = &p->legs[j];
            vec3 stretch = scale(sub(ahead, behind), way->inverse_length);
            vec3 dual = add(way->unit, add_scaled(stretch, duals[j], -dot(way->unit, stretch)));
            duals[j] = scale(dual, R(1) / root(larger(dot(dual, dual), R(1))));
            noise += blur * way->inverse_length;
            behind = ahead;
        }
        place_edge_points(p);
        arrived |= moving & (worst < larger(noise, R(RG_DOUBLE ? 1e-11 : 3e-6)));
        moving &= invert(arrived) & has_distinct_points(p);
    }
    return arrived;
}

/* Fills in all that is not given, in the `wanted` lanes. */
RG_ROUTINE void find_edge_path(edge_path *p, mask wanted) {
    for (int j = 0; j < p->order; j++) {
        frame_wedge(&p->wedges[j], &p->frames[j]);
        if (!p->has_fractions)
            p->fractions[j] = widen(keller_fraction(&p->wedges[j], &p->frames[j],
                                                    narrow3(p->source), narrow3(p->target)));
    }
    place_edge_points(p);
    p->exists = wanted & is_finite(narrow(p->length));
    if (p->order > 1 && !p->has_fractions)
        p->exists &= shorten_edge_path(p, p->exists);
    p->exists &= has_distinct_points(p);
    for (int j = 0; j < p->order; j++) {
        mask joins_edges[2] = {j ? all_lanes() : splat_int(0), p->present[j + 1]};
        view_edge(&p->frames[j], &p->legs[j], joins_edges, &p->views[j]);
        real fraction = narrow(p->fractions[j]);
        p->exists &= p->views[j].is_outside | invert(p->present[j]);
        p->is_within[j] = ((fraction >= R(0)) & (fraction <= R(1))) | invert(p->present[j]);
    }
}

/* Moves the gradients of the legs to their points. */
RG_ROUTINE void edge_legs_vjp(const edge_path *p, edge_path_gradient *grad) {
    for (int j = 0; j <= p->order; j++) {
        vec3 grad_leg = add_scaled(normalize_vjp(p->legs[j], grad->directions[j]), p->legs[j].unit,
                                   grad->lengths[j]);
        accumulate(&grad->points[j + 1], grad_leg);
        grad->points[j] = sub(grad->points[j], grad_leg);
        grad->directions[j] = zero3();
        grad->lengths[j] = R(0);
    }
}

/* The points slide so that each length_slope stays zero: the implicit function theorem. */
RG_KERNEL void sliding_vjp(const edge_path *p, edge_path_gradient *grad) {
    vec3 directions[MOST_LEGS];
    real pulls[MOST_EDGES];
    for (int j = 0; j <= p->order; j++)
        directions[j] = p->legs[j].unit;
    for (int j = 0; j < p->order; j++)
        pulls[j] = dot(grad->points[j + 1], p->frames[j].edge.unit) +
                   grad->fractions[j] * p->frames[j].edge.inverse_length;
    divide_by_stiffness(p, directions, pulls);
    for (int j = 0; j < p->order; j++) {
        vec3 pull = scale(p->frames[j].edge.unit, pulls[j]);
        accumulate(&grad->frames[j].axis, scale(sub(directions[j + 1], directions[j]), pulls[j]));
        grad->directions[j] = sub(grad->directions[j], pull);
        accumulate(&grad->directions[j + 1], pull);
    }
    edge_legs_vjp(p, grad);
}

/* Uses up `grad`, in which `grad_length` is not yet counted, and sets the other gradients. */
RG_ROUTINE void find_edge_path_vjp(const edge_path *p, edge_path_gradient *grad, real grad_length,
                                   wedge *grad_wedges, vec3 *grad_source, vec3 *grad_target) {
    for (int j = 0; j < p->order; j++)
        view_edge_vjp(&p->frames[j], &p->legs[j], &p->views[j], &grad->views[j], &grad->frames[j],
                      &grad->directions[j]);
    edge_legs_vjp(p, grad);
    if (!p->has_fractions)
        sliding_vjp(p, grad);
    /* Sliding leaves the length as it is, and the carrier's large gradient would only add noise. */
    for (int j = 0; j <= p->order; j++)
        grad->lengths[j] = grad_length;
    edge_legs_vjp(p, grad);

    *grad_source = grad->points[0];
    *grad_target = grad->points[p->order + 1];
    for (int j = 0; j < p->order; j++) {
        vec3 grad_point = keep3(p->present[j], grad->points[j + 1]);
        accumulate(grad_target, keep3(invert(p->present[j]), grad->points[j + 1]));
        grad_wedges[j].end = scale(grad_point, narrow(p->fractions[j]));
        grad_wedges[j].start = sub(grad_point, grad_wedges[j].end);
        grad_wedges[j].n0 = grad_wedges[j].n1 = zero3();
        frame_wedge_vjp(&p->wedges[j], &p->frames[j], &grad->frames[j], &grad_wedges[j]);
    }
}

#endif
