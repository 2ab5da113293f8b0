/* The parts of the theory that are operations of their own. */
#include "wave/formulas/utd.h"
#include "wave/formulas/wedge.h"
#include "wave/materials.h"
#include "wave/utd_ports.h"

typedef real transition_state;

RG_KERNEL mask transition_load(row *r, real *x) {
    load(r, TRANSITION_X, x, 1);
    return is_finite(*x);
}

RG_KERNEL void transition_forward(row *r, const real *x) {
    emit_complex(r, TRANSITION_VALUE, transition_function(*x));
}

RG_KERNEL void transition_vjp(row *r, const real *x) {
    real grad = transition_function_vjp(*x, cotangent_complex(r, TRANSITION_VALUE));
    sink(r, TRANSITION_X, &grad, 1);
}

RG_ROW_KERNEL(transition)

typedef struct wedge_coefficient_state {
    real inputs[COEFFICIENT_SOFT];
    real sharpness, size, cotangent; /* sqrt(L) / sin beta, and cot beta */
    shadow_boundaries boundaries;
    utd_term terms[UTD_TERMS];
    cplx soft, hard;
} wedge_coefficient_state;

RG_ROUTINE mask wedge_coefficient_load(row *r, wedge_coefficient_state *s) {
    const real *in = s->inputs;
    mask live = all_lanes();
    for (int port = 0; port < COEFFICIENT_SOFT; port++) {
        load(r, port, &s->inputs[port], 1);
        live &= is_finite(in[port]) & (in[port] >= R(0));
    }
    real exterior = in[COEFFICIENT_EXTERIOR], slack = R(RG_COPLANAR_ANGLE);
    cplx beta = c_turn(in[COEFFICIENT_BETA] * R(0.5 / RG_PI));
    s->sharpness = root(R(2) * wavenumber(in[COEFFICIENT_FREQUENCY]) * in[COEFFICIENT_DISTANCE]);
    s->size = root(in[COEFFICIENT_DISTANCE]) / beta.im;
    s->cotangent = beta.re / beta.im;
    measure_boundaries(exterior, &in[COEFFICIENT_SOURCE_AZIMUTH], &s->boundaries);
    for (int i = 0; i < UTD_TERMS; i++)
        evaluate_utd_term(&s->boundaries, i, s->sharpness, r->pass != RG_FORWARD, &s->terms[i]);
    cplx incident = c_add(s->terms[0].value, s->terms[1].value);
    cplx reflected = c_add(s->terms[2].value, s->terms[3].value);
    s->soft = c_scale(c_sub(incident, reflected), s->size);
    s->hard = c_scale(c_add(incident, reflected), s->size);
    return live & (exterior >= R(RG_PI) - slack) & (exterior <= R(2 * RG_PI) + slack) &
           (larger(in[COEFFICIENT_SOURCE_AZIMUTH], in[COEFFICIENT_TARGET_AZIMUTH]) <=
            exterior + slack) &
           (in[COEFFICIENT_BETA] < R(RG_PI)) & (beta.im > R(1e-6)) & is_finite(s->sharpness);
}

RG_KERNEL void wedge_coefficient_forward(row *r, const wedge_coefficient_state *s) {
    emit_complex(r, COEFFICIENT_SOFT, s->soft);
    emit_complex(r, COEFFICIENT_HARD, s->hard);
}

RG_ROUTINE void wedge_coefficient_vjp(row *r, const wedge_coefficient_state *s) {
    cplx soft = cotangent_complex(r, COEFFICIENT_SOFT),
         hard = cotangent_complex(r, COEFFICIENT_HARD);
    real grad[COEFFICIENT_SOFT] = {R(0), R(0), R(0)}, grad_angles[UTD_TERMS], grad_sharpness = R(0);
    for (int i = 0; i < UTD_TERMS; i++) {
        cplx sum = i < UTD_REFLECTED ? c_add(hard, soft) : c_sub(hard, soft);
        cplx grad_value = c_scale(sum, s->size), grad_slope = c_zero();
        grad_angles[i] = utd_term_vjp(&s->terms[i], &grad_value, &grad_slope,
                                      &grad[COEFFICIENT_EXTERIOR], &grad_sharpness);
    }
    measure_boundaries_vjp(&s->boundaries, grad_angles, &grad[COEFFICIENT_EXTERIOR],
                           &grad[COEFFICIENT_SOURCE_AZIMUTH]);
    real by_size = c_inner(soft, s->soft) + c_inner(hard, s->hard);
    real by_sharpness = grad_sharpness * s->sharpness;
    grad[COEFFICIENT_DISTANCE] =
        R(0.5) * (by_size + by_sharpness) * reciprocal_or_zero(s->inputs[COEFFICIENT_DISTANCE]);
    grad[COEFFICIENT_BETA] = -by_size * s->cotangent;
    grad[COEFFICIENT_FREQUENCY] =
        R(0.5) * by_sharpness * reciprocal_or_zero(s->inputs[COEFFICIENT_FREQUENCY]);
    for (int port = 0; port < COEFFICIENT_SOFT; port++)
        sink(r, port, &grad[port], 1);
}

RG_ROW_KERNEL(wedge_coefficient)

/* Face 0 is the triangle (start, end, opposite 0), and face 1 is (end, start, opposite 1). */
typedef struct wedge_normals_state {
    mask is_boundary;
    vec3 edge, arms[2];
    polar normals[2];
} wedge_normals_state;

RG_ROUTINE mask wedge_normals_load(row *r, wedge_normals_state *s) {
    bool has_second = has(r, NORMALS_OPPOSITE + 1);
    s->is_boundary = has_second && !has(r, NORMALS_BOUNDARY) ? splat_int(0)
                     : has_second                            ? load_flag(r, NORMALS_BOUNDARY)
                                                             : all_lanes();
    vec3 start = load3(r, NORMALS_START);
    s->edge = sub(load3(r, NORMALS_END), start);
    mask live = is_finite3(s->edge);
    for (int face = 0; face < 2; face++) {
        s->arms[face] = sub(load3(r, NORMALS_OPPOSITE + (face && has_second)), start);
        s->arms[face] = pick3(s->is_boundary, s->arms[0], s->arms[face]);
        s->normals[face] =
            normalize(scale(accurate_cross(s->edge, s->arms[face]), R(1 - 2 * face)));
        live &= is_finite3(s->normals[face].unit);
    }
    return live;
}

RG_KERNEL void wedge_normals_forward(row *r, const wedge_normals_state *s) {
    for (int face = 0; face < 2; face++)
        emit3(r, NORMALS_OUT + face, s->normals[face].unit);
}

RG_ROUTINE void wedge_normals_vjp(row *r, const wedge_normals_state *s) {
    vec3 grad_edge = zero3(), grads[4] = {zero3(), zero3(), zero3(), zero3()};
    vec3 *grad_arms = &grads[NORMALS_OPPOSITE];
    for (int face = 0; face < 2; face++) {
        vec3 grad = normalize_vjp(s->normals[face], cotangent3(r, NORMALS_OUT + face));
        cross_vjp(s->edge, s->arms[face], scale(grad, R(1 - 2 * face)), &grad_edge,
                  &grad_arms[face]);
    }
    grads[NORMALS_START] = negate(add(grad_edge, add(grad_arms[0], grad_arms[1])));
    grads[NORMALS_END] = grad_edge;
    accumulate(&grad_arms[0], keep3(s->is_boundary, grad_arms[1]));
    grad_arms[1] = keep3(invert(s->is_boundary), grad_arms[1]);
    for (int port = 0; port < NORMALS_BOUNDARY; port++)
        sink3(r, port, grads[port]);
}

RG_ROW_KERNEL(wedge_normals)
