/* Takes a field along a path of edges. Three steps, with adjoints in the reverse order:
 *
 *   aim_at_edge     for each edge; gives the cosine at which each face is met
 *   (the caller)    sets each edge's walls
 *   diffract        gives the field, but for the factor lambda / (4 pi) and the carrier */
#ifndef RG_WAVE_FORMULAS_DIFFRACTED_FIELD_H
#define RG_WAVE_FORMULAS_DIFFRACTED_FIELD_H

#include "wave/formulas/edge_ends.h"
#include "wave/formulas/edge_waves.h"

/* An edge's spring is this times the phase of its detour, per distance parameter. The value is
 * fitted to the exact field of two knife edges. */
#define RG_SPRING_PER_DETOUR 2.5

typedef struct diffraction {
    /* Given. */
    bool has_slope, is_finite, transmits, for_adjoint, has_passages;
    real wavenumber;
    cvec3 incident, incident_slope;
    lit_edge edges[MOST_EDGES];
    edge_matrix passages[MOST_EDGES]; /* of the walls on the leg into each edge but the first */

    real root_wavenumber;
    edge_coupling coupling;
    edge_setting settings[MOST_EDGES];
    edge_waves waves[MOST_EDGES];
    edge_ends ends[MOST_EDGES];
    cplx factors[MOST_EDGES], products[MOST_EDGES + 1]; /* the amplitude times those before */
    real margins[MOST_EDGES]; /* 1 less the detour's phase, or 0; the root of the closeness */
    real rim_shares[MOST_EDGES][2][2];
    vec3 last_basis[2];
    cvec3 unscaled;
} diffraction;

typedef struct diffraction_gradient {
    real wavenumber;
    cvec3 incident, incident_slope;
    lit_edge_gradient edges[MOST_EDGES];
    edge_matrix passages[MOST_EDGES];
} diffraction_gradient;

RG_KERNEL edge_vector components_in(const ray_basis *basis, cvec3 v, real factor) {
    edge_vector parts = {
        {c_scale(cv_along(v, basis->beta), factor), c_scale(cv_along(v, basis->phi.unit), factor)}};
    return parts;
}

RG_KERNEL cvec3 components_in_vjp(const ray_basis *basis, cvec3 v, real factor,
                                  const edge_vector *grad, ray_basis_gradient *grad_basis) {
    cplx on_beta = c_scale(grad->at[0], factor), on_phi = c_scale(grad->at[1], factor);
    accumulate(&grad_basis->beta, cv_axis_gradient(v, on_beta));
    accumulate(&grad_basis->phi, cv_axis_gradient(v, on_phi));
    return cv_add(cv_on(basis->beta, on_beta), cv_on(basis->phi.unit, on_phi));
}

/* The detour's phase, over the distance parameter. */
RG_KERNEL real detour_rate(const diffraction *d, int j) {
    real bend = d->settings[j].width * d->edges[j].nearest;
    return R(0.5) * bend * bend;
}

RG_KERNEL void couple_path(const edge_path *p, diffraction *d) {
    edge_coupling *c = &d->coupling;
    for (int j = 0; j <= p->order; j++)
        c->in.inverse_lengths[j] = p->legs[j].inverse_length;
    for (int j = 0; j < p->order; j++) {
        d->settings[j].width = d->root_wavenumber * p->views[j].sine;
        c->in.springs[j] = R(RG_SPRING_PER_DETOUR) * detour_rate(d, j);
        c->parities[j] = R(1);
        if (!j)
            continue;
        const edge_view *before = &p->views[j - 1], *view = &p->views[j];
        vec3 phi = view->bases[ARRIVING].phi.unit;
        c->in.cosines[j] = pick(p->present[j], dot(phi, before->bases[LEAVING].phi.unit), R(1));
        c->in.sines[j] = keep(p->present[j], dot(phi, before->bases[LEAVING].beta));
        c->parities[j] = pick(d->edges[j].nearest_term < splat_int(UTD_REFLECTED), R(1), R(-1));
    }
    couple_edges(p, c);
}

/* Whether a leg joins two edges along a face of each. */
RG_KERNEL mask grazes(const edge_path *p, int leg) {
    if (!leg || leg == p->order)
        return splat_int(0);
    return p->present[leg] & p->views[leg - 1].is_along_face[LEAVING] &
           p->views[leg].is_along_face[ARRIVING];
}

/* Such a wave holds its own reflection, which each of the two edges adds. */
RG_KERNEL real grazing_factor(const edge_path *p, int leg) {
    return pick(grazes(p, leg), R(0.5), R(1));
}

RG_KERNEL mask grazes_face(const edge_path *p, int j, int ray, int face) {
    mask is_first = p->views[j].azimuths[ray] < R(1);
    return grazes(p, j + ray) & (face ? invert(is_first) : is_first);
}

RG_KERNEL void weigh_rims(const edge_path *p, diffraction *d, int j) {
    for (int ray = 0; ray < 2 && p->order > 1; ray++) {
        for (int face = 0; face < 2; face++)
            d->rim_shares[j][ray][face] =
                keep(grazes_face(p, j, ray, face), d->margins[j] * d->margins[j]);
        weigh_rim(&d->edges[j].coefficient, ray, d->rim_shares[j][ray]);
    }
}

/* Returns the gradient of the closeness, as does edge_factor_vjp. */
RG_KERNEL real weigh_rims_vjp(const edge_path *p, const diffraction *d, int j,
                              edge_coefficient *grad_c) {
    real grad_closeness = R(0), grad_shares[2];
    for (int ray = 0; ray < 2 && p->order > 1; ray++) {
        weigh_rim_vjp(&d->edges[j].coefficient, ray, d->rim_shares[j][ray], grad_c, grad_shares);
        for (int face = 0; face < 2; face++)
            grad_closeness += keep(grazes_face(p, j, ray, face), grad_shares[face]);
    }
    return grad_closeness;
}

RG_KERNEL cplx edge_factor(const edge_path *p, diffraction *d, int j) {
    if (!d->is_finite)
        return c_real(grazing_factor(p, j));
    edge_ends ends = {narrow(p->fractions[j]), p->frames[j].edge.length, d->settings[j].width,
                      d->coupling.out.reaches[j], d->margins[j] * d->margins[j]};
    d->ends[j] = ends;
    cplx factor = c_scale(edge_ends_factor(&ends, NULL, NULL), grazing_factor(p, j));
    return c_pick(p->present[j], factor, c_real(R(1)));
}

RG_KERNEL const edge_matrix *passage_into(const diffraction *d, int j) {
    return d->has_passages ? &d->passages[j] : NULL;
}

RG_KERNEL cvec3 over_j(cvec3 v) { return cv_make(v.im, negate(v.re)); }

RG_ROUTINE cvec3 diffract(const edge_path *p, diffraction *d) {
    d->root_wavenumber = root(d->wavenumber);
    couple_path(p, d);
    const ray_basis *first = &p->views[0].bases[ARRIVING];
    d->waves[0].field = components_in(first, d->incident, R(1));
    if (d->has_slope)
        d->waves[0].slope =
            components_in(first, over_j(d->incident_slope), R(1) / d->root_wavenumber);
    d->products[0] = c_real(d->coupling.out.amplitude);
    for (int j = 0; j < p->order; j++) {
        edge_setting *s = &d->settings[j];
        s->distance = d->coupling.out.distances[j];
        s->is_sheet = p->frames[j].is_sheet;
        s->transmits = d->transmits;
        s->derivatives = d->for_adjoint + (d->has_slope || p->order > 1);
        weigh_edge(s, &d->edges[j]);
        d->margins[j] = larger(R(1) - detour_rate(d, j) * s->distance, R(0));
        weigh_rims(p, d, j);
        pass_edge(p, j, &d->edges[j].coefficient, &d->coupling, passage_into(d, j), d->has_slope,
                  &d->waves[j]);
        d->factors[j] = edge_factor(p, d, j);
        d->products[j + 1] = c_mul(d->products[j], d->factors[j]);
        const ray_basis *basis = &p->views[j].bases[LEAVING];
        d->last_basis[0] = j ? pick3(p->present[j], basis->beta, d->last_basis[0]) : basis->beta;
        d->last_basis[1] =
            j ? pick3(p->present[j], basis->phi.unit, d->last_basis[1]) : basis->phi.unit;
    }
    const edge_vector *sent = &d->waves[p->order - 1].sent;
    d->unscaled =
        cv_add(cv_on(d->last_basis[0], sent->at[0]), cv_on(d->last_basis[1], sent->at[1]));
    return cv_mul(d->unscaled, d->products[p->order]);
}

/* The gradients of what the coupling and the edges have in common. */
typedef struct shared_gradient {
    coupling_inputs in;
    coupling_outputs out;
    real widths[MOST_EDGES], detour_rates[MOST_EDGES];
} shared_gradient;

RG_KERNEL real edge_factor_vjp(const edge_path *p, const diffraction *d, int j, cplx grad,
                               shared_gradient *shared, edge_path_gradient *grad_p) {
    edge_ends grad_ends;
    grad = c_keep(p->present[j], c_scale(grad, grazing_factor(p, j)));
    (void)edge_ends_factor(&d->ends[j], &grad, &grad_ends);
    grad_p->fractions[j] += grad_ends.fraction;
    grad_p->frames[j].length += grad_ends.length;
    shared->widths[j] += grad_ends.width;
    shared->out.reaches[j] += grad_ends.reach;
    return grad_ends.closeness;
}

/* Returns the gradient of the wavenumber's root. */
RG_KERNEL real couple_path_vjp(const edge_path *p, const diffraction *d, shared_gradient *shared,
                               lit_edge_gradient *grad_edges, edge_path_gradient *grad_p) {
    couple_edges_vjp(p, &d->coupling, &shared->out, &shared->in);
    for (int j = 0; j <= p->order; j++) {
        real inverse = p->legs[j].inverse_length;
        grad_p->lengths[j] -= shared->in.inverse_lengths[j] * inverse * inverse;
    }
    real grad_root = R(0);
    for (int j = 0; j < p->order; j++) {
        real width = d->settings[j].width, nearest = d->edges[j].nearest;
        real grad_bend =
            width * nearest *
            (shared->detour_rates[j] + R(RG_SPRING_PER_DETOUR) * shared->in.springs[j]);
        real grad_width = shared->widths[j] + grad_bend * nearest;
        grad_edges[j].nearest = grad_bend * width;
        grad_p->views[j].sine += grad_width * d->root_wavenumber;
        grad_root += grad_width * p->views[j].sine;
        if (!j)
            continue;
        const ray_basis *before = &p->views[j - 1].bases[LEAVING];
        ray_basis_gradient *grad_before = &grad_p->views[j - 1].bases[LEAVING];
        vec3 phi = p->views[j].bases[ARRIVING].phi.unit;
        real grad_cosine = keep(p->present[j], shared->in.cosines[j]);
        real grad_sine = keep(p->present[j], shared->in.sines[j]);
        accumulate(&grad_before->phi, scale(phi, grad_cosine));
        accumulate(&grad_before->beta, scale(phi, grad_sine));
        accumulate(&grad_p->views[j].bases[ARRIVING].phi,
                   add_scaled(scale(before->phi.unit, grad_cosine), before->beta, grad_sine));
    }
    return grad_root;
}

/* Needs `for_adjoint`. Sets grad_d, and adds into grad_p. */
RG_ROUTINE void diffract_vjp(const edge_path *p, const diffraction *d, const cvec3 *grad,
                             diffraction_gradient *grad_d, edge_path_gradient *grad_p) {
    shared_gradient shared;
    edge_waves grad_waves[MOST_EDGES];
    memset(&shared, 0, sizeof shared);
    memset(grad_waves, 0, sizeof *grad_waves * (size_t)p->order);
    memset(grad_d->edges, 0, sizeof *grad_d->edges * (size_t)p->order);

    int last = p->order - 1;
    cplx grad_product = cv_factor_gradient(*grad, d->unscaled);
    cvec3 grad_unscaled = cv_pull(*grad, d->products[p->order]);
    vec3 grad_basis[2];
    for (int i = 0; i < 2; i++) {
        grad_waves[last].sent.at[i] = cv_along(grad_unscaled, d->last_basis[i]);
        grad_basis[i] = cv_axis_gradient(grad_unscaled, d->waves[last].sent.at[i]);
    }
    for (int j = last; j >= 0; j--) {
        ray_basis_gradient *grad_leaving = &grad_p->views[j].bases[LEAVING];
        accumulate(&grad_leaving->beta, keep3(is_last_edge(p, j), grad_basis[0]));
        accumulate(&grad_leaving->phi, keep3(is_last_edge(p, j), grad_basis[1]));
        real grad_closeness = R(0);
        if (d->is_finite)
            grad_closeness =
                edge_factor_vjp(p, d, j, pull(grad_product, d->products[j]), &shared, grad_p);
        grad_product = pull(grad_product, d->factors[j]);
        edge_coefficient *grad_c = &grad_d->edges[j].coefficient;
        leg_gradient grad_leg = {&shared.in, &grad_d->passages[j]};
        if (d->has_passages)
            memset(grad_leg.passage, 0, sizeof *grad_leg.passage);
        pass_edge_vjp(p, j, &d->edges[j].coefficient, &d->coupling, passage_into(d, j),
                      d->has_slope, &d->waves[j], &grad_waves[j], grad_c, grad_leg,
                      shared.out.slope_weights);
        grad_closeness += weigh_rims_vjp(p, d, j, grad_c);
        real grad_detour = R(-2) * d->margins[j] * grad_closeness;
        shared.detour_rates[j] = grad_detour * d->settings[j].distance;
        shared.out.distances[j] += grad_detour * detour_rate(d, j);
        weigh_edge_vjp(&d->settings[j], &d->edges[j], &grad_d->edges[j], &shared.widths[j],
                       &shared.out.distances[j], &grad_p->frames[j].exterior);
    }
    shared.out.amplitude = grad_product.re;
    real grad_root = couple_path_vjp(p, d, &shared, grad_d->edges, grad_p);

    const ray_basis *first = &p->views[0].bases[ARRIVING];
    ray_basis_gradient *grad_first = &grad_p->views[0].bases[ARRIVING];
    real per_root = R(1) / d->root_wavenumber;
    grad_d->incident =
        components_in_vjp(first, d->incident, R(1), &grad_waves[0].field, grad_first);
    grad_d->incident_slope = cv_zero();
    if (d->has_slope) {
        cvec3 turned = components_in_vjp(first, over_j(d->incident_slope), per_root,
                                         &grad_waves[0].slope, grad_first);
        grad_d->incident_slope = cv_scale(over_j(turned), R(-1));
        grad_root -= edge_inner(&grad_waves[0].slope, &d->waves[0].slope) * per_root;
    }
    grad_d->wavenumber = R(0.5) * grad_root * per_root;
}

#endif
