/* The parts of a BRDF that have no color: GGX's distribution (Walter and others, 2007) or Blinn and
 * Phong's, Smith's height-correlated visibility (Heitz, 2014), Schlick's weight, and the losses. */
#ifndef RG_SHADE_LOBES_H
#define RG_SHADE_LOBES_H

#include "math/elementary.h"
#include "math/vector.h"
#include "shade/energy_loss.h"

#define LEAST_ROUGHNESS R(0.001)

/* A surface point as one viewer sees it. Where it is not seen, its vectors are harmless. */
typedef struct microsurface {
    mask is_seen, is_classic;
    vec3 normal, view;
    real cosine, root;
    real roughness, alpha_squared, exponent;
    loss_point at_view;
    loss_memo *losses;
    bool has_classic, has_ggx; /* in any lane */
    bool roughens;             /* whether the roughness gets a gradient */
} microsurface;

typedef struct microsurface_gradient {
    vec3 normal, view;
    real cosine, root, roughness, alpha_squared, exponent;
    loss at_view, mean;
} microsurface_gradient;

RG_KERNEL real smith_root(const microsurface *m, real cosine) {
    return root(m->alpha_squared + (R(1) - m->alpha_squared) * cosine * cosine);
}

/* Returns the gradient of the cosine. */
RG_KERNEL real smith_root_vjp(const microsurface *m, real cosine, real value, real grad,
                              microsurface_gradient *g) {
    grad /= value;
    g->alpha_squared += R(0.5) * grad * (R(1) - cosine * cosine);
    return grad * (R(1) - m->alpha_squared) * cosine;
}

/* `is_classic`, `roughens` and `losses` are set. `width` is the roughness, or the exponent. */
RG_KERNEL void see_microsurface(microsurface *m, mask live, vec3 normal, vec3 view, real width) {
    vec3 up = make3(R(0), R(0), R(1));
    m->is_seen = live & (dot(normal, view) > R(0));
    m->normal = pick3(m->is_seen, normal, up);
    m->view = pick3(m->is_seen, view, up);
    m->cosine = dot(m->normal, m->view);
    m->has_classic = any_of(m->is_classic);
    m->has_ggx = !all_of(m->is_classic);
    m->exponent = keep(m->is_classic, larger(width, R(0)));
    m->roughness = pick(m->is_classic, R(1), smaller(larger(width, LEAST_ROUGHNESS), R(1)));
    real alpha = m->roughness * m->roughness;
    m->alpha_squared = alpha * alpha;
    m->root = smith_root(m, m->cosine);
    update_loss_memo(m->losses, &m->roughness, m->roughens);
    m->at_view = loss_at(&m->losses->curve, alpha, m->cosine);
}

/* Completes the gradients of the normal and the view, and returns that of `width`. */
RG_KERNEL real see_microsurface_vjp(const microsurface *m, real width, microsurface_gradient *g) {
    g->cosine += smith_root_vjp(m, m->cosine, m->root, g->root, g);
    g->cosine += loss_at_vjp(&m->losses->curve, m->roughens ? &m->losses->slopes : NULL,
                             m->roughness, m->cosine, &m->at_view, g->at_view, &g->roughness);
    accumulate(&g->normal, scale(m->view, g->cosine));
    accumulate(&g->view, scale(m->normal, g->cosine));
    if (!m->roughens)
        return R(0);
    real by_roughness = g->roughness + g->mean.missed * m->losses->slopes.mean.missed +
                        g->mean.passed * m->losses->slopes.mean.passed +
                        R(4) * m->roughness * m->roughness * m->roughness * g->alpha_squared;
    return pick(m->is_classic, keep(width >= R(0), g->exponent),
                keep(width == m->roughness, by_roughness));
}

/* A classic surface has a visibility and a missed part of 1, and the rest 0. */
typedef struct lobe_values {
    real distribution, visibility, schlick;
    loss lost;
} lobe_values;

typedef struct lobes {
    lobe_values value;
    mask is_lit;
    vec3 direction, sum, across; /* the sum with the view, and the normal's cross with that */
    real cosine, along, squared_length, length;
    real per_spread, ggx, root, smith, fourth;
    real log_cosine, power;
    loss_point at_light;
} lobes;

/* For a unit direction. Where it is not lit, all is finite and to be ignored. */
RG_KERNEL void find_lobes(lobes *o, const microsurface *m, mask live, vec3 direction) {
    vec3 sum = add(direction, m->view);
    o->is_lit =
        live & m->is_seen & (dot(m->normal, direction) > R(0)) & (dot(sum, sum) > R(0x1p-60));
    o->direction = pick3(o->is_lit, direction, m->normal);
    o->sum = add(o->direction, m->view);
    o->cosine = dot(m->normal, o->direction);
    o->along = o->cosine + m->cosine;
    o->squared_length = dot(o->sum, o->sum);
    o->length = root(o->squared_length);
    lobe_values v = {R(0), R(1), R(0), {R(1), R(0)}};
    if (m->has_ggx) {
        o->across = cross(m->normal, o->sum);
        o->per_spread = R(1) / (dot(o->across, o->across) + m->alpha_squared * o->along * o->along);
        real ratio = o->squared_length * o->per_spread, rest = R(1) - R(0.5) * o->length;
        o->ggx = m->alpha_squared * R(1 / RG_PI) * ratio * ratio;
        o->root = smith_root(m, o->cosine);
        /* The bound keeps gradients finite, and holds within a microradian of the horizon. */
        o->smith = R(0.5) / larger(o->cosine * m->root + m->cosine * o->root, R(0x1p-40));
        o->fourth = (rest * rest) * (rest * rest);
        o->at_light = loss_at(&m->losses->curve, m->roughness * m->roughness, o->cosine);
        lobe_values of_ggx = {o->ggx, o->smith, o->fourth * rest, o->at_light.value};
        v = of_ggx;
    }
    if (m->has_classic) {
        mask classic = m->is_classic;
        o->log_cosine = logarithm(larger(o->along / o->length, R(0x1p-100)));
        o->power = exponential(m->exponent * o->log_cosine) * R(1 / (8 * RG_PI));
        v.distribution = pick(classic, (m->exponent + R(8)) * o->power, v.distribution);
        v.visibility = pick(classic, R(1), v.visibility);
        v.schlick = pick(classic, R(0), v.schlick);
        v.lost.missed = pick(classic, R(1), v.lost.missed);
        v.lost.passed = pick(classic, R(0), v.lost.passed);
    }
    o->value = v;
}

/* Returns the gradient of the direction. Those given must be 0 where it is not lit. */
RG_KERNEL vec3 find_lobes_vjp(const lobes *o, const microsurface *m, const lobe_values *grad,
                              real by_cosine, microsurface_gradient *g) {
    real by_along = R(0), by_squared_length = R(0);
    vec3 by_sum = zero3();
    if (m->has_ggx) {
        mask ggx = invert(m->is_classic);
        real by_log = keep(ggx, grad->distribution) * o->ggx;
        real by_spread = R(-2) * by_log * o->per_spread;
        by_squared_length += R(2) * by_log / o->squared_length -
                             R(1.25) * keep(ggx, grad->schlick) * o->fourth / o->length;
        g->alpha_squared += by_log / m->alpha_squared + by_spread * o->along * o->along;
        by_along += R(2) * by_spread * m->alpha_squared * o->along;
        cross_vjp(m->normal, o->sum, scale(o->across, R(2) * by_spread), &g->normal, &by_sum);

        real by_divisor =
            R(-2) * keep(ggx & (o->smith < R(0x1p39)), grad->visibility) * o->smith * o->smith;
        g->root += by_divisor * o->cosine;
        g->cosine += by_divisor * o->root;
        loss by_loss = {keep(ggx, grad->lost.missed), keep(ggx, grad->lost.passed)};
        by_cosine += by_divisor * m->root +
                     smith_root_vjp(m, o->cosine, o->root, by_divisor * m->cosine, g) +
                     loss_at_vjp(&m->losses->curve, m->roughens ? &m->losses->slopes : NULL,
                                 m->roughness, o->cosine, &o->at_light, by_loss, &g->roughness);
    }
    if (m->has_classic) {
        real by_power = keep(m->is_classic, grad->distribution) * o->power;
        real by_log = by_power * (m->exponent + R(8));
        g->exponent += by_power + by_log * o->log_cosine;
        by_along += by_log * m->exponent / larger(o->along, R(0x1p-100));
        by_squared_length -= R(0.5) * by_log * m->exponent / o->squared_length;
    }
    by_cosine += by_along;
    g->cosine += by_along;
    accumulate(&by_sum, scale(o->sum, R(2) * by_squared_length));
    accumulate(&g->view, by_sum);
    accumulate(&g->normal, scale(o->direction, by_cosine));
    return add_scaled(by_sum, m->normal, by_cosine);
}

#endif
