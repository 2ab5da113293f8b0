/* What one edge of a path does to the field that reaches it. */
#ifndef RG_WAVE_FORMULAS_EDGE_DIFFRACTION_H
#define RG_WAVE_FORMULAS_EDGE_DIFFRACTION_H

#include "wave/formulas/edge_path.h"
#include "wave/formulas/slab.h"
#include "wave/formulas/utd.h"
#include "wave/formulas/wedge_faces.h"

/* The coefficient is a sum of three matrices, I - T and each face's reflection, with weights. */
enum { EDGE_PARTS = 3 };

typedef struct edge_coefficient {
    edge_matrix parts[EDGE_PARTS];
    cplx values[EDGE_PARTS];
    cplx slopes[EDGE_PARTS];  /* their derivatives by phi, over sqrt(k) sin beta */
    cplx rims[2][EDGE_PARTS]; /* by ray; see weigh_rim */
} edge_coefficient;

typedef struct lit_edge {
    shadow_boundaries boundaries;
    real nearest; /* the angle from the nearest boundary, and that boundary's term */
    ints nearest_term;
    face_view faces[2];

    /* For the caller to set, at each face's cosine. T is relative to the same way through vacuum.
     */
    response walls[2];

    real sharpness, per_width;
    utd_term terms[UTD_TERMS];
    edge_matrix passes[2];
    edge_coefficient coefficient;
} lit_edge;

typedef struct lit_edge_gradient {
    real angles[UTD_TERMS], nearest;
    face_view_gradient faces[2];
    response walls[2];
    edge_coefficient coefficient;
} lit_edge_gradient;

RG_KERNEL int part_of_term(int term) { return term < UTD_REFLECTED ? 0 : term - 1; }

/* Rounded angles cannot tell the side of a boundary that is this close. A ray along a face is its
 * own reflection, so the two must be lit or not together. */
RG_KERNEL void settle_close_calls(const edge_path *p, int j, shadow_boundaries *b) {
    mask close[UTD_TERMS], any = splat_int(0);
    for (int i = 0; i < UTD_TERMS; i++)
        any |= close[i] = absolute(b->angles[i]) < R(1e-3);
    if (!any_of(any))
        return;
    real sides[3];
    boundary_sides(&p->wedges[j], &p->points[j], &p->points[j + 2], sides);
    b->lit[0] = pick_int(close[0], sides[0] < R(0), b->lit[0]);
    b->lit[1] = pick_int(close[1], sides[0] > R(0), b->lit[1]);
    const mask *along = p->views[j].is_along_face;
    mask grazing = (along[LEAVING] & p->present[j + 1]) | (j ? along[ARRIVING] : splat_int(0)) |
                   ((sides[0] == R(0)) & (along[ARRIVING] | along[LEAVING]));
    for (int i = UTD_REFLECTED; i < UTD_TERMS; i++) {
        mask lit = pick_int(grazing & (close[0] | close[1]),
                            pick_int(close[0], b->lit[0], b->lit[1]), sides[i - 1] >= R(0));
        b->lit[i] = pick_int(close[i], lit, b->lit[i]);
    }
}

/* The first step, which needs only geometry. */
RG_ROUTINE void aim_at_edge(const edge_path *p, int j, lit_edge *e) {
    measure_boundaries(p->frames[j].exterior, p->views[j].azimuths, &e->boundaries);
    settle_close_calls(p, j, &e->boundaries);
    e->nearest = e->boundaries.angles[0];
    e->nearest_term = splat_int(0);
    for (int i = 1; i < UTD_TERMS; i++) {
        mask nearer = absolute(e->boundaries.angles[i]) < absolute(e->nearest);
        e->nearest = pick(nearer, e->boundaries.angles[i], e->nearest);
        e->nearest_term = pick_int(nearer, splat_int(i), e->nearest_term);
    }
    for (int face = 0; face < 2; face++)
        view_face(&p->views[j], p->frames[j].exterior, face, &e->faces[face]);
}

RG_ROUTINE void aim_at_edge_vjp(const edge_path *p, int j, const lit_edge *e,
                                lit_edge_gradient *grad, edge_path_gradient *grad_p) {
    for (int face = 0; face < 2; face++)
        view_face_vjp(&p->views[j], face, &e->faces[face], &grad->faces[face], &grad_p->views[j],
                      &grad_p->frames[j].exterior);
    for (int i = 0; i < UTD_TERMS; i++)
        grad->angles[i] += keep(e->nearest_term == i, grad->nearest);
    measure_boundaries_vjp(&e->boundaries, grad->angles, &grad_p->frames[j].exterior,
                           grad_p->views[j].azimuths);
}

typedef struct edge_setting {
    real width;    /* sqrt(k) sin beta */
    real distance; /* L / sin^2 beta */
    mask is_sheet;
    int derivatives; /* as for evaluate_utd_term */
    bool transmits;
} edge_setting;

/* The second step: the coefficient, without its factor sqrt(distance). */
RG_ROUTINE void weigh_edge(const edge_setting *s, lit_edge *e) {
    edge_coefficient *c = &e->coefficient;
    e->sharpness = s->width * root(s->distance + s->distance);
    e->per_width = reciprocal_or_zero(s->width);
    c->values[0] = c->slopes[0] = c_zero();
    for (int i = 0; i < UTD_TERMS; i++) {
        utd_term *term = &e->terms[i];
        int part = part_of_term(i);
        evaluate_utd_term(&e->boundaries, i, e->sharpness, s->derivatives, term);
        c->values[part] = part ? term->value : c_add(c->values[0], term->value);
        if (!s->derivatives)
            continue;
        cplx slope = c_scale(term->slope, turn_with_leaving(i) * e->per_width);
        c->slopes[part] = part ? slope : c_add(c->slopes[0], slope);
    }
    c->parts[0].at[0][0] = c->parts[0].at[1][1] = c_real(R(1));
    c->parts[0].at[0][1] = c->parts[0].at[1][0] = c_zero();
    for (int face = 0; face < 2; face++) {
        face_matrix(&e->faces[face], face, true, e->walls[face].r, &c->parts[1 + face]);
        if (s->transmits)
            face_matrix(&e->faces[face], face, false, e->walls[face].t, &e->passes[face]);
    }
    if (s->transmits)
        subtract_passage(s->is_sheet, e->faces, e->passes, &c->parts[0]);
}

RG_ROUTINE void weigh_edge_vjp(const edge_setting *s, const lit_edge *e, lit_edge_gradient *grad,
                               real *grad_width, real *grad_distance, real *grad_exterior) {
    const edge_coefficient *grad_c = &grad->coefficient;
    edge_matrix grad_passes[2];
    if (s->transmits)
        subtract_passage_vjp(s->is_sheet, e->faces, e->passes, &grad_c->parts[0], grad_passes);
    for (int face = 0; face < 2; face++) {
        face_matrix_vjp(&e->faces[face], face, true, e->walls[face].r, &grad_c->parts[1 + face],
                        &grad->faces[face], grad->walls[face].r);
        if (s->transmits)
            face_matrix_vjp(&e->faces[face], face, false, e->walls[face].t, &grad_passes[face],
                            &grad->faces[face], grad->walls[face].t);
    }
    real grad_sharpness = R(0);
    for (int i = 0; i < UTD_TERMS; i++) {
        int part = part_of_term(i);
        cplx grad_slope = c_scale(grad_c->slopes[part], turn_with_leaving(i) * e->per_width);
        grad->angles[i] += utd_term_vjp(&e->terms[i], &grad_c->values[part], &grad_slope,
                                        grad_exterior, &grad_sharpness);
        *grad_width -= c_inner(grad_slope, e->terms[i].slope) * e->per_width;
    }
    *grad_width += grad_sharpness * e->sharpness * e->per_width;
    *grad_distance += R(0.5) * grad_sharpness * e->sharpness / s->distance;
}

/* A leg may run along a face that two edges share. The term N (I + M) of that face's boundaries is
 * then halved, which leaves a whole step only for the part of a field that M keeps. The rest should
 * be zero on the face, but with lossy faces is not. So near the boundary it gets N (I - M) too.
 * `shares` has, by face, 0 or the closeness to the boundary. */
RG_KERNEL void weigh_rim(edge_coefficient *c, int ray, const real *shares) {
    for (int face = 0; face < 2; face++)
        c->rims[ray][1 + face] = c_scale(c->values[1 + face], -shares[face]);
    c->rims[ray][0] = c_negate(c_add(c->rims[ray][1], c->rims[ray][2]));
}

RG_KERNEL void weigh_rim_vjp(const edge_coefficient *c, int ray, const real *shares,
                             edge_coefficient *grad_c, real *grad_shares) {
    for (int face = 0; face < 2; face++) {
        cplx grad = c_sub(grad_c->rims[ray][0], grad_c->rims[ray][1 + face]);
        c_accumulate(&grad_c->values[1 + face], c_scale(grad, shares[face]));
        grad_shares[face] = c_inner(grad, c->values[1 + face]);
    }
}

/* How a coefficient acts on a vector. The derivative by phi' is that by phi with the sign of the
 * incident part changed, and a wave that is odd across the ray is reversed by reflection. */
typedef enum edge_action {
    BY_ARRIVING_RIM = ARRIVING,
    BY_LEAVING_RIM = LEAVING,
    BY_ARRIVING_SLOPE,
    BY_LEAVING_SLOPE,
    BY_VALUE,
    ON_ODD_WAVE
} edge_action;

#define RG_WEIGHTS_OF(c, action)                                                                   \
    ((action) >= BY_VALUE            ? (c)->values                                                 \
     : (action) >= BY_ARRIVING_SLOPE ? (c)->slopes                                                 \
                                     : (c)->rims[action])

RG_KERNEL real sign_of_part(edge_action action, int part) {
    return R(action == (part ? ON_ODD_WAVE : BY_ARRIVING_SLOPE) ? -1 : 1);
}

RG_KERNEL edge_matrix sum_of_parts(const edge_coefficient *c, edge_action action) {
    const cplx *weights = RG_WEIGHTS_OF(c, action);
    edge_matrix m = {{{c_zero(), c_zero()}, {c_zero(), c_zero()}}};
    for (int part = 0; part < EDGE_PARTS; part++) {
        cplx weight = c_scale(weights[part], sign_of_part(action, part));
        for (int i = 0; i < 2; i++)
            for (int j = 0; j < 2; j++)
                m.at[i][j] = c_add(m.at[i][j], c_mul(c->parts[part].at[i][j], weight));
    }
    return m;
}

/* Adds to the result. */
RG_ROUTINE void apply_edge(const edge_coefficient *c, edge_action action, const edge_vector *v,
                           edge_vector *result) {
    edge_matrix m = sum_of_parts(c, action);
    edge_vector product = times_edge_vector(&m, v);
    for (int i = 0; i < 2; i++)
        c_accumulate(&result->at[i], product.at[i]);
}

RG_ROUTINE void apply_edge_vjp(const edge_coefficient *c, edge_action action, const edge_vector *v,
                               const edge_vector *grad, edge_coefficient *grad_c,
                               edge_vector *grad_v) {
    edge_matrix m = sum_of_parts(c, action), grad_m;
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++) {
            grad_m.at[i][j] = pull(grad->at[i], v->at[j]);
            c_accumulate(&grad_v->at[j], pull(grad->at[i], m.at[i][j]));
        }
    const cplx *weights = RG_WEIGHTS_OF(c, action);
    cplx *grad_weights = RG_WEIGHTS_OF(grad_c, action);
    for (int part = 0; part < EDGE_PARTS; part++) {
        real sign = sign_of_part(action, part);
        cplx weight = c_scale(weights[part], sign), grad_weight = c_zero();
        for (int i = 0; i < 2; i++)
            for (int j = 0; j < 2; j++) {
                c_accumulate(&grad_c->parts[part].at[i][j], pull(grad_m.at[i][j], weight));
                c_accumulate(&grad_weight, pull(grad_m.at[i][j], c->parts[part].at[i][j]));
            }
        grad_weights[part] = c_add(grad_weights[part], c_scale(grad_weight, sign));
    }
}

#endif
