/* What a wedge's faces do to a field, in the edge-fixed basis.
 *
 * A face is met by whichever of the two rays is nearer to it in azimuth, which makes the
 * coefficient reciprocal, and on each shadow boundary equal to the ray that ends there. */
#ifndef RG_WAVE_FORMULAS_WEDGE_FACES_H
#define RG_WAVE_FORMULAS_WEDGE_FACES_H

#include "math/complex.h"
#include "wave/formulas/wedge.h"

/* Components along beta and phi. */
typedef struct edge_vector {
    cplx at[2];
} edge_vector;

typedef struct edge_matrix {
    cplx at[2][2];
} edge_matrix;

RG_KERNEL edge_vector zero_edge_vector(void) {
    edge_vector v = {{c_zero(), c_zero()}};
    return v;
}

RG_KERNEL edge_vector times_edge_vector(const edge_matrix *m, const edge_vector *v) {
    edge_vector product;
    for (int i = 0; i < 2; i++)
        product.at[i] = c_add(c_mul(m->at[i][0], v->at[0]), c_mul(m->at[i][1], v->at[1]));
    return product;
}

/* *total += weight v */
RG_KERNEL void add_edge_vector(edge_vector *total, const edge_vector *v, real weight) {
    for (int i = 0; i < 2; i++)
        total->at[i] = c_add(total->at[i], c_scale(v->at[i], weight));
}

RG_KERNEL real edge_inner(const edge_vector *a, const edge_vector *b) {
    return c_inner(a->at[0], b->at[0]) + c_inner(a->at[1], b->at[1]);
}

/* *total += a b. A factor that is `adjoint` is transposed and conjugated first. */
RG_ROUTINE void add_edge_product(edge_matrix *total, const edge_matrix *a, bool a_adjoint,
                                 const edge_matrix *b, bool b_adjoint) {
    for (int entry = 0; entry < 8; entry++) {
        int i = entry >> 2, j = entry >> 1 & 1, k = entry & 1;
        cplx left = a_adjoint ? c_conjugate(a->at[k][i]) : a->at[i][k];
        cplx right = b_adjoint ? c_conjugate(b->at[j][k]) : b->at[k][j];
        total->at[i][j] = c_add(total->at[i][j], c_mul(left, right));
    }
}

typedef struct face_view {
    real cosine; /* of incidence */
    /* With t the angle from the edge-fixed basis to that of TE and TM: sin^2 t, and sin t cos t
     * times `fade`. */
    real mix, skew;

    mask meets_arriving;
    real angle, angle_sine, angle_cosine; /* between the face and its ray, seen along the edge */
    real per_sine_squared;                /* of incidence */
    /* From -1 to 1 as phi passes phi' and the face changes rays; 1 in size on the boundaries. */
    real fade, per_span;
} face_view;

typedef struct face_view_gradient {
    real cosine, mix, skew;
} face_view_gradient;

RG_ROUTINE void view_face(const edge_view *v, real exterior, int face, face_view *f) {
    real turn = v->azimuths[LEAVING] - v->azimuths[ARRIVING];
    f->meets_arriving = face ? turn < R(0) : turn >= R(0);
    real azimuth = pick(f->meets_arriving, v->azimuths[ARRIVING], v->azimuths[LEAVING]);
    f->angle = face ? exterior - azimuth : azimuth;
    sine_cosine_of_turns(f->angle * R(0.5 / RG_PI), &f->angle_sine, &f->angle_cosine);
    f->cosine = v->sine * absolute(f->angle_sine);
    real a = v->cosine * f->angle_sine, b = f->angle_cosine;
    /* At normal incidence TE and TM are alike, and t is of no account. */
    f->per_sine_squared = R(1) / (a * a + b * b + R(RG_DOUBLE ? 1e-15 : 1e-7));
    f->per_span = reciprocal_or_zero(larger(absolute(turn), absolute(R(RG_PI) - R(2) * f->angle)));
    f->fade = turn * f->per_span;
    f->mix = a * a * f->per_sine_squared;
    f->skew = a * b * f->per_sine_squared * f->fade;
}

RG_ROUTINE void view_face_vjp(const edge_view *v, int face, const face_view *f,
                              const face_view_gradient *grad, edge_view_gradient *grad_v,
                              real *grad_exterior) {
    real a = v->cosine * f->angle_sine, b = f->angle_cosine;
    real shrink = R(2) * (grad->mix * f->mix + grad->skew * f->skew), faded = grad->skew * f->fade;
    real grad_a = (a * (R(2) * grad->mix - shrink) + b * faded) * f->per_sine_squared;
    real grad_b = (a * faded - b * shrink) * f->per_sine_squared;
    real turn = v->azimuths[LEAVING] - v->azimuths[ARRIVING], span = R(RG_PI) - R(2) * f->angle;
    real grad_turn = keep(absolute(turn) < absolute(span),
                          grad->skew * a * b * f->per_sine_squared * f->per_span);
    real grad_sine = grad_a * v->cosine + grad->cosine * with_sign_of(v->sine, f->angle_sine);
    real grad_angle = grad_sine * f->angle_cosine - grad_b * f->angle_sine +
                      grad_turn * f->fade * with_sign_of(R(2), span);
    grad_v->cosine += grad_a * f->angle_sine;
    grad_v->sine += grad->cosine * absolute(f->angle_sine);
    if (face) {
        *grad_exterior += grad_angle;
        grad_angle = -grad_angle;
    }
    grad_v->azimuths[ARRIVING] += keep(f->meets_arriving, grad_angle) - grad_turn;
    grad_v->azimuths[LEAVING] += keep(invert(f->meets_arriving), grad_angle) + grad_turn;
}

/* A mirror reverses one axis of the basis. A ray that passes is one ray, whichever end is nearer.
 */
RG_KERNEL void face_signs(const face_view *f, int face, bool reflects, real *flip,
                          real *handedness) {
    *flip = R(reflects ? -1 : 1);
    *handedness = reflects ? R(1) : with_sign_of(R(1), f->fade) * R(1 - 2 * face);
}

/* The face's reflection or transmission, from its `factors` for TE and TM. */
RG_ROUTINE void face_matrix(const face_view *f, int face, bool reflects, const cplx *factors,
                            edge_matrix *m) {
    real flip, handedness;
    face_signs(f, face, reflects, &flip, &handedness);
    cplx contrast = c_sub(c_scale(factors[1], flip), factors[0]);
    m->at[0][0] = c_add(factors[0], c_scale(contrast, f->mix));
    m->at[0][1] = c_scale(contrast, -handedness * f->skew);
    m->at[1][0] = c_scale(m->at[0][1], flip);
    m->at[1][1] = c_sub(factors[1], c_scale(contrast, flip * f->mix));
}

/* Sets grad_factors. */
RG_ROUTINE void face_matrix_vjp(const face_view *f, int face, bool reflects, const cplx *factors,
                                const edge_matrix *grad, face_view_gradient *grad_f,
                                cplx *grad_factors) {
    real flip, handedness;
    face_signs(f, face, reflects, &flip, &handedness);
    cplx contrast = c_sub(c_scale(factors[1], flip), factors[0]);
    cplx diagonal = c_sub(grad->at[0][0], c_scale(grad->at[1][1], flip));
    cplx crossed = c_scale(c_add(grad->at[0][1], c_scale(grad->at[1][0], flip)), -handedness);
    cplx grad_contrast = c_add(c_scale(diagonal, f->mix), c_scale(crossed, f->skew));
    grad_f->mix += c_inner(diagonal, contrast);
    grad_f->skew += c_inner(crossed, contrast);
    grad_factors[0] = c_sub(grad->at[0][0], grad_contrast);
    grad_factors[1] = c_add(grad->at[1][1], c_scale(grad_contrast, flip));
}

RG_KERNEL void weigh_edge_matrix(edge_matrix *result, const edge_matrix *m, real weight) {
    for (int entry = 0; entry < 4; entry++)
        result->at[entry >> 1][entry & 1] = c_scale(m->at[entry >> 1][entry & 1], weight);
}

/* -1 where the ray crosses this face and then the other. */
RG_KERNEL real crossing_weight(mask is_sheet, const face_view *first) {
    return keep(invert(is_sheet) & first->meets_arriving, R(-1));
}

/* *m -= T, for the ray that goes on past the incident boundary. It crosses both faces, or the one
 * wall of a sheet, for which the two faces' `passes` are averaged. */
RG_ROUTINE void subtract_passage(mask is_sheet, const face_view *faces, const edge_matrix *passes,
                                 edge_matrix *m) {
    for (int face = 0; face < 2; face++) {
        edge_matrix then;
        weigh_edge_matrix(&then, &passes[1 - face], crossing_weight(is_sheet, &faces[face]));
        then.at[0][0].re -= keep(is_sheet, R(0.5));
        then.at[1][1].re -= keep(is_sheet, R(0.5));
        add_edge_product(m, &then, false, &passes[face], false);
    }
}

RG_ROUTINE void subtract_passage_vjp(mask is_sheet, const face_view *faces,
                                     const edge_matrix *passes, const edge_matrix *grad,
                                     edge_matrix *grad_passes) {
    for (int face = 0; face < 2; face++)
        weigh_edge_matrix(&grad_passes[face], grad, keep(is_sheet, R(-0.5)));
    for (int face = 0; face < 2; face++) {
        edge_matrix share;
        weigh_edge_matrix(&share, grad, crossing_weight(is_sheet, &faces[face]));
        add_edge_product(&grad_passes[face], &passes[1 - face], true, &share, false);
        add_edge_product(&grad_passes[1 - face], &share, false, &passes[face], true);
    }
}

#endif
