/* The smooth function of a ray and a surfel that it hits. */
#ifndef RG_SURFELS_HIT_H
#define RG_SURFELS_HIT_H

#include "math/facing.h"
#include "surfels/disc.h"

typedef struct disc_hit {
    disc_crossing crossing;
    struct disc disc;
    vec3 direction;
    polar normal;
    real side, opacity, weight, cap;
} disc_hit;

/* Given its disc and opacity. */
RG_KERNEL void cross_hit(disc_hit *h, vec3 origin, vec3 direction, double alpha_cap) {
    h->direction = direction;
    h->crossing = cross_disc(widen3(origin), widen3(direction), &h->disc);
    h->weight = gaussian_weight(&h->crossing);
    h->cap = R(alpha_cap);
}

/* What its normal and all derivatives need besides. */
RG_KERNEL void orient_hit(disc_hit *h, bool face_forward) {
    h->normal = normalize(accurate_cross(h->disc.tangents[0], h->disc.tangents[1]));
    h->side = face_forward ? with_sign_of(R(1), -narrow(h->crossing.per_volume)) : R(1);
}

RG_KERNEL real alpha_of_hit(const disc_hit *h) {
    return capped_alpha(h->opacity, h->weight, h->cap);
}

RG_KERNEL vec3 normal_of_hit(const disc_hit *h) {
    return add(scale(h->normal.unit, h->side), zero3());
}

typedef struct hit_inputs {
    vec3 origin, direction;
    struct disc disc;
    real opacity;
} hit_inputs;

typedef struct hit_outputs {
    real t, alpha;
    vec3 n, p;
    real weight, opacity, uv[2];
} hit_outputs;

/* The hit slides along the ray to stay on the plane, as on a triangle with the corners center,
 * center + tangent_u and center + tangent_v. */
RG_KERNEL hit_inputs hit_vjp(const disc_hit *h, const hit_outputs *grad, bool with_normal) {
    hit_inputs in;
    real a = h->crossing.a, b = h->crossing.b;
    real grad_alpha = keep(h->opacity * h->weight <= h->cap, grad->alpha);
    real inward = (grad->weight + grad_alpha * h->opacity) * h->weight;
    in.opacity = grad->opacity + grad_alpha * h->weight;

    vec3 gradients[3];
    weight_gradients(h->disc.tangents, h->normal, gradients);
    vec3 grad_slip = add_scaled(scale(gradients[1], grad->uv[0] - inward * a), gradients[2],
                                grad->uv[1] - inward * b);
    vec3 grad_p = add(grad->p, grad_slip);
    real grad_t = grad->t + dot(grad_p, h->direction);
    vec3 grad_gap = scale(h->normal.unit, grad_t / bounded_facing(h->normal.unit, h->direction));
    in.origin = sub(grad_p, grad_gap);
    in.direction = scale(in.origin, h->crossing.t);
    in.disc.center = sub(grad_gap, grad_slip);
    in.disc.tangents[0] = scale(in.disc.center, a);
    in.disc.tangents[1] = scale(in.disc.center, b);
    if (with_normal)
        cross_vjp(h->disc.tangents[0], h->disc.tangents[1],
                  normalize_vjp(h->normal, scale(grad->n, h->side)), &in.disc.tangents[0],
                  &in.disc.tangents[1]);
    return in;
}

#endif
