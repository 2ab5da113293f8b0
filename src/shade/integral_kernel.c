/* Sums given samples of light under a given BRDF. */
#include "backend/row.h"
#include "shade/ports.h"
#include "shade/shadow_bits.h"
#include "shade/triple.h"

typedef struct integral_state {
    polar normal;
    real side; /* -1 where the normal is turned, and 0 where the surface is not seen */
} integral_state;

typedef struct light_term {
    mask counts;
    polar direction;
    vec3 brdf, value;
    real cosine, weight;
} light_term;

RG_KERNEL mask integral_load(row *r, integral_state *s) {
    s->normal = normalize(load3(r, INTEGRAL_NORMALS));
    s->side = R(1);
    if (has(r, INTEGRAL_VIEW)) {
        real cosine = dot(s->normal.unit, normalize(load3(r, INTEGRAL_VIEW)).unit);
        s->side = pick(cosine > R(0), R(1),
                       keep(cosine < R(0), R(r->job->options[INTEGRAL_TWO_SIDED] != 0 ? -1 : 0)));
    }
    return all_lanes();
}

/* A sample that does not count is zeros, whatever its arrays hold. */
RG_ROUTINE void load_term(const row *r, const integral_state *s, int sample, light_term *t) {
    vec3 given[3];
#pragma GCC unroll 1
    for (int k = 0; k < 3; k++)
        given[k] = load_slot3(r, INTEGRAL_BRDF + k, sample);
    mask counts =
        load_slot_flag(r, INTEGRAL_VALID, sample) &
        is_unshadowed(r, INTEGRAL_SHADOWS, (int)r->job->options[INTEGRAL_FIRST_LAMP] + sample);
    t->direction = normalize(keep3(counts & is_finite3(given[1]), given[1]));
    t->cosine = dot(s->normal.unit, t->direction.unit) * s->side;
    t->counts = t->cosine > R(0);
    t->weight = R(1);
    if (has(r, INTEGRAL_WEIGHT))
        load_columns(r, INTEGRAL_WEIGHT, sample, &t->weight, 1);
    t->cosine = keep(t->counts, t->cosine);
    t->weight = keep(t->counts, t->weight);
    t->brdf = keep3(t->counts, given[0]);
    t->value = keep3(t->counts, given[2]);
}

RG_ROUTINE void integral_forward(row *r, const integral_state *s) {
    vec3 color = has(r, INTEGRAL_BASE) ? load3(r, INTEGRAL_BASE) : zero3();
    for (int sample = 0; r->pass == RG_FORWARD && sample < rg_dim(&r->job->dims, 'Q'); sample++) {
        light_term t;
        load_term(r, s, sample, &t);
        color = add_scaled(color, times(t.brdf, t.value), t.cosine * t.weight);
    }
    emit3(r, INTEGRAL_COLOR, color);
}

RG_ROUTINE void integral_vjp(row *r, const integral_state *s) {
    vec3 grad = cotangent3(r, INTEGRAL_COLOR), by_normal = zero3();
    for (int sample = 0; sample < rg_dim(&r->job->dims, 'Q'); sample++) {
        light_term t;
        load_term(r, s, sample, &t);
        real by_gain = dot(grad, times(t.brdf, t.value)), by_weight = by_gain * t.cosine;
        real by_cosine = by_gain * t.weight * s->side;
        vec3 by_product = scale(grad, t.cosine * t.weight);
        vec3 grads[3] = {times(by_product, t.value),
                         normalize_vjp(t.direction, scale(s->normal.unit, by_cosine)),
                         times(by_product, t.brdf)};
        by_normal = add_scaled(by_normal, t.direction.unit, by_cosine);
#pragma GCC unroll 1
        for (int k = 0; k < 3; k++)
            sink_slot3(r, INTEGRAL_BRDF + k, sample, grads[k]);
        sink_columns(r, INTEGRAL_WEIGHT, sample, &by_weight, 1);
    }
    sink3(r, INTEGRAL_NORMALS, normalize_vjp(s->normal, by_normal));
    sink3(r, INTEGRAL_BASE, grad);
}

RG_ROW_KERNEL(integral)
