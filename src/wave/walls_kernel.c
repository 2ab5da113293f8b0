/* One wall without a scene: its terms, and what it does to a field. */
#include "wave/materials.h"
#include "wave/walls.h"

RG_KERNEL cplx term_of(const response *terms, int k) {
    return k < 2 ? terms->r[k] : terms->t[k - 2];
}

RG_KERNEL void emit_terms(const row *r, int port, const response *terms) {
    for (int k = 0; k < 4; k++)
        emit_complex(r, port + k, term_of(terms, k));
}

RG_KERNEL response cotangent_terms(const row *r, int port) {
    response grad;
    for (int k = 0; k < 4; k++)
        *(k < 2 ? &grad.r[k] : &grad.t[k - 2]) = cotangent_complex(r, port + k);
    return grad;
}

RG_KERNEL ints load_material(const row *r, int port) {
    return has(r, port) ? load_int(r, port) : splat_int(0);
}

typedef struct fresnel_terms_state {
    layer medium;
    real cosine, frequency, per_siemens, loss;
} fresnel_terms_state;

RG_KERNEL mask fresnel_terms_load(row *r, fresnel_terms_state *s) {
    layer *l = &s->medium;
    load(r, FRESNEL_COSINE, &s->cosine, 1);
    load(r, FRESNEL_FREQUENCY, &s->frequency, 1);
    load(r, FRESNEL_EPS_R, &l->eps_r, 1);
    l->sigma = load_or(r, FRESNEL_SIGMA, R(0));
    l->mu_r = load_or(r, FRESNEL_MU_R, R(1));
    l->thickness = load_or(r, FRESNEL_THICKNESS, R(INFINITY));
    s->per_siemens = loss_per_siemens(s->frequency);
    s->loss = loss_of(l, s->per_siemens);
    return load_flag(r, FRESNEL_ACTIVE) & is_finite(s->cosine) & (s->frequency >= R(1e-3)) &
           (s->frequency <= R(1e18)) & (absolute(l->eps_r) <= R(1e9)) & (l->mu_r >= R(1e-9)) &
           (l->mu_r <= R(1e9)) & (l->sigma >= R(-INFINITY)) & (l->thickness >= R(-INFINITY));
}

RG_KERNEL void fresnel_terms_forward(row *r, const fresnel_terms_state *s) {
    response terms = uniform_response(R(0), R(0));
    if (r->pass == RG_FORWARD)
        slab(&s->medium, s->cosine, s->frequency, &terms);
    emit_complex(r, FRESNEL_PERMITTIVITY, c_make(s->medium.eps_r, -s->loss));
    emit_terms(r, FRESNEL_TERMS, &terms);
    emit_flag(r, FRESNEL_VALID, all_lanes());
}

RG_KERNEL void fresnel_terms_vjp(row *r, const fresnel_terms_state *s) {
    response grad = cotangent_terms(r, FRESNEL_TERMS);
    cplx grad_eta = cotangent_complex(r, FRESNEL_PERMITTIVITY);
    grad_eta.im = keep(is_finite(s->medium.sigma) & (s->medium.sigma >= R(0)), grad_eta.im);
    layer by;
    real grad_cosine = R(0), grad_frequency = grad_eta.im * s->loss / s->frequency;
    slab_vjp(&s->medium, s->cosine, s->frequency, &grad, &by, &grad_cosine, &grad_frequency);
    real grads[6] = {grad_cosine,
                     grad_frequency,
                     by.eps_r + grad_eta.re,
                     by.sigma - grad_eta.im * s->per_siemens,
                     by.mu_r,
                     by.thickness};
    for (int k = 0; k < 6; k++)
        sink(r, FRESNEL_COSINE + k, &grads[k], 1);
}

RG_ROW_KERNEL(fresnel_terms)

typedef struct layer_stack_state {
    response terms;
    real cosine;
    ints material;
} layer_stack_state;

RG_KERNEL mask layer_stack_load(row *r, layer_stack_state *s) {
    load(r, STACK_COSINE, &s->cosine, 1);
    s->material = load_material(r, STACK_MATERIAL);
    s->terms = uniform_response(R(0), R(0));
    if (r->pass == RG_FORWARD || (r->wanted >> STACK_POWERS & 15))
        respond(r, s->material, s->cosine, &s->terms);
    return load_flag(r, STACK_ACTIVE) & is_finite(s->cosine) & is_material(r, s->material);
}

RG_KERNEL void layer_stack_forward(row *r, const layer_stack_state *s) {
    emit_terms(r, STACK_TERMS, &s->terms);
    for (int k = 0; k < 4; k++) {
        real power = c_norm(term_of(&s->terms, k));
        emit(r, STACK_POWERS + k, &power, 1);
    }
    emit_flag(r, STACK_VALID, all_lanes());
}

RG_KERNEL void layer_stack_vjp(row *r, const layer_stack_state *s) {
    response grad = cotangent_terms(r, STACK_TERMS);
    for (int k = 0; k < 4; k++) {
        real grad_power;
        cotangent(r, STACK_POWERS + k, &grad_power, 1);
        if (wants(r, STACK_POWERS + k))
            c_accumulate(k < 2 ? &grad.r[k] : &grad.t[k - 2],
                         c_scale(term_of(&s->terms, k), R(2) * grad_power));
    }
    real grad_cosine = R(0), grad_frequency = R(0);
    respond_vjp(r, 0, s->material, s->cosine, &grad, &grad_cosine, &grad_frequency);
    sink(r, STACK_COSINE, &grad_cosine, 1);
    sink_frequency(r, grad_frequency);
}

RG_ROW_KERNEL(layer_stack)

typedef struct jones_state {
    encounter met;
    polar direction, normal;
    cvec3 field;
} jones_state;

RG_KERNEL bool transmits(const row *r) { return r->job->options[0] != 0; }

RG_KERNEL mask jones_load(row *r, jones_state *s) {
    s->direction = normalize(load3(r, JONES_DIRECTION));
    s->normal = normalize(load3(r, JONES_NORMAL));
    s->met.field = load_field(r, JONES_FIELD);
    s->met.direction = s->direction.unit;
    s->met.normal = s->normal.unit;
    s->met.material = load_material(r, JONES_MATERIAL);
    s->field = meet_wall(r, &s->met, transmits(r));
    return load_flag(r, JONES_ACTIVE) & is_direction(s->direction) & is_direction(s->normal) &
           cv_is_finite(s->met.field) & is_material(r, s->met.material);
}

RG_KERNEL void jones_forward(row *r, const jones_state *s) {
    emit_field(r, JONES_NEW_FIELD, s->field);
    emit3(r, JONES_NEW_DIRECTION,
          transmits(r) ? s->met.direction : mirror(s->met.direction, s->met.normal));
    emit_flag(r, JONES_VALID, all_lanes());
}

RG_KERNEL void jones_vjp(row *r, const jones_state *s) {
    vec3 grad_direction = cotangent3(r, JONES_NEW_DIRECTION), grad_normal = zero3();
    if (!transmits(r))
        grad_direction = mirror_vjp(s->met.direction, s->met.normal, grad_direction, &grad_normal);
    real grad_frequency = R(0);
    sink_field(r, JONES_FIELD,
               meet_wall_vjp(r, 0, &s->met, transmits(r), cotangent_field(r, JONES_NEW_FIELD),
                             &grad_direction, &grad_normal, &grad_frequency));
    sink3(r, JONES_DIRECTION, normalize_vjp(s->direction, grad_direction));
    sink3(r, JONES_NORMAL, normalize_vjp(s->normal, grad_normal));
    sink_frequency(r, grad_frequency);
}

RG_ROW_KERNEL(jones)
