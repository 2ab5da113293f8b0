/* The waves that pass from edge to edge. Beside the field travels its slope across the ray, which
 * each later edge diffracts too. */
#ifndef RG_WAVE_FORMULAS_EDGE_WAVES_H
#define RG_WAVE_FORMULAS_EDGE_WAVES_H

#include "wave/formulas/edge_coupling.h"
#include "wave/formulas/edge_diffraction.h"

/* Those at one edge, within an array of them. Slopes are over j sqrt(k). */
typedef struct edge_waves {
    edge_vector field, slope;     /* arriving */
    edge_vector sent, sent_slope; /* leaving */
    /* `field` without the previous edge's leaving rim, and `sent` with this one's. */
    edge_vector bare_field, rimmed;
    edge_vector launched;        /* the part of sent_slope from this edge, before it is weighted */
    edge_vector passing, passed; /* the part from the edge before, on either side of this one */
} edge_waves;

/* From the basis in which a wave left the edge before j, to that in which it arrives at j. */
RG_KERNEL edge_vector turn_basis(real cosine, real sine, const edge_vector *v) {
    edge_vector turned = {{c_sub(c_scale(v->at[0], cosine), c_scale(v->at[1], sine)),
                           c_add(c_scale(v->at[0], sine), c_scale(v->at[1], cosine))}};
    return turned;
}

/* `passage` is what walls on the way do to it, in the second basis, or NULL. */
RG_ROUTINE void carry_wave(const coupling_inputs *in, int j, const edge_matrix *passage,
                           const edge_vector *v, edge_vector *arriving) {
    edge_vector turned = turn_basis(in->cosines[j], in->sines[j], v);
    *arriving = passage ? times_edge_vector(passage, &turned) : turned;
}

/* What the leg into an edge gains. */
typedef struct leg_gradient {
    coupling_inputs *in;
    edge_matrix *passage;
} leg_gradient;

RG_ROUTINE void carry_wave_vjp(const coupling_inputs *in, int j, const edge_matrix *passage,
                               const edge_vector *v, const edge_vector *grad_arriving,
                               leg_gradient grad_leg, edge_vector *grad_v) {
    edge_vector grad = *grad_arriving;
    if (passage) {
        edge_vector turned = turn_basis(in->cosines[j], in->sines[j], v);
        grad = zero_edge_vector();
        for (int k = 0; k < 4; k++) {
            c_accumulate(&grad_leg.passage->at[k / 2][k % 2],
                         pull(grad_arriving->at[k / 2], turned.at[k % 2]));
            c_accumulate(&grad.at[k % 2],
                         pull(grad_arriving->at[k / 2], passage->at[k / 2][k % 2]));
        }
    }
    edge_vector back = turn_basis(in->cosines[j], -in->sines[j], &grad);
    add_edge_vector(grad_v, &back, R(1));
    grad_leg.in->cosines[j] += edge_inner(&grad, v);
    grad_leg.in->sines[j] += c_inner(grad.at[1], v->at[0]) - c_inner(grad.at[0], v->at[1]);
}

/* *total += weight j v */
RG_KERNEL void add_quadrature(edge_vector *total, const edge_vector *v, real weight) {
    edge_vector turned = {{c_times_j(v->at[0]), c_times_j(v->at[1])}};
    add_edge_vector(total, &turned, weight);
}

RG_KERNEL real quadrature_inner(const edge_vector *grad, const edge_vector *v) {
    return c_inner(grad->at[0], c_times_j(v->at[0])) + c_inner(grad->at[1], c_times_j(v->at[1]));
}

/* The first edge is given its field, and its slope if it `has_slope`. */
RG_KERNEL void pass_edge(const edge_path *p, int j, const edge_coefficient *c,
                         const edge_coupling *coupling, const edge_matrix *passage, bool has_slope,
                         edge_waves *w) {
    const coupling_inputs *in = &coupling->in;
    const real *weights = coupling->out.slope_weights;
    w->sent = zero_edge_vector();
    if (j) {
        carry_wave(in, j, passage, &w[-1].rimmed, &w->field);
        carry_wave(in, j, passage, &w[-1].sent, &w->bare_field);
        carry_wave(in, j, passage, &w[-1].sent_slope, &w->slope);
        apply_edge(c, BY_ARRIVING_RIM, &w->bare_field, &w->sent);
    }
    apply_edge(c, BY_VALUE, &w->field, &w->sent);
    if (j || has_slope)
        apply_edge(c, BY_ARRIVING_SLOPE, &w->slope, &w->sent);
    for (int i = 0; i < 2 && j; i++)
        w->sent.at[i] = c_pick(p->present[j], w->sent.at[i], w->field.at[i]);
    if (j + 1 == p->order)
        return;
    w->rimmed = w->sent;
    w->launched = w->passed = w->sent_slope = zero_edge_vector();
    apply_edge(c, BY_LEAVING_RIM, &w->field, &w->rimmed);
    apply_edge(c, BY_LEAVING_SLOPE, &w->field, &w->launched);
    add_quadrature(&w->sent_slope, &w->launched, weights[j + j]);
    if (!j)
        return;
    carry_wave(in, j, passage, &w[-1].launched, &w->passing);
    apply_edge(c, ON_ODD_WAVE, &w->passing, &w->passed);
    add_quadrature(&w->sent_slope, &w->passed, weights[1]);
}

RG_KERNEL void pass_edge_vjp(const edge_path *p, int j, const edge_coefficient *c,
                             const edge_coupling *coupling, const edge_matrix *passage,
                             bool has_slope, const edge_waves *w, edge_waves *grad,
                             edge_coefficient *grad_c, leg_gradient grad_leg, real *grad_weights) {
    const coupling_inputs *in = &coupling->in;
    const real *weights = coupling->out.slope_weights;
    if (j + 1 < p->order) {
        if (j) {
            grad_weights[1] = quadrature_inner(&grad->sent_slope, &w->passed);
            add_quadrature(&grad->passed, &grad->sent_slope, -weights[1]);
            apply_edge_vjp(c, ON_ODD_WAVE, &w->passing, &grad->passed, grad_c, &grad->passing);
            carry_wave_vjp(in, j, passage, &w[-1].launched, &grad->passing, grad_leg,
                           &grad[-1].launched);
        }
        grad_weights[j + j] = quadrature_inner(&grad->sent_slope, &w->launched);
        add_quadrature(&grad->launched, &grad->sent_slope, -weights[j + j]);
        apply_edge_vjp(c, BY_LEAVING_SLOPE, &w->field, &grad->launched, grad_c, &grad->field);
        apply_edge_vjp(c, BY_LEAVING_RIM, &w->field, &grad->rimmed, grad_c, &grad->field);
        add_edge_vector(&grad->sent, &grad->rimmed, R(1));
    }
    for (int i = 0; i < 2 && j; i++) {
        c_accumulate(&grad->field.at[i], c_keep(invert(p->present[j]), grad->sent.at[i]));
        grad->sent.at[i] = c_keep(p->present[j], grad->sent.at[i]);
    }
    if (j || has_slope)
        apply_edge_vjp(c, BY_ARRIVING_SLOPE, &w->slope, &grad->sent, grad_c, &grad->slope);
    apply_edge_vjp(c, BY_VALUE, &w->field, &grad->sent, grad_c, &grad->field);
    if (j) {
        apply_edge_vjp(c, BY_ARRIVING_RIM, &w->bare_field, &grad->sent, grad_c, &grad->bare_field);
        carry_wave_vjp(in, j, passage, &w[-1].rimmed, &grad->field, grad_leg, &grad[-1].rimmed);
        carry_wave_vjp(in, j, passage, &w[-1].sent, &grad->bare_field, grad_leg, &grad[-1].sent);
        carry_wave_vjp(in, j, passage, &w[-1].sent_slope, &grad->slope, grad_leg,
                       &grad[-1].sent_slope);
    }
}

#endif
