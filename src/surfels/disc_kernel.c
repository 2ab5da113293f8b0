/* Evaluates a ray against a surfel that the search found for it. */
#include "backend/row.h"
#include "math/facing.h"
#include "surfels/disc.h"
#include "surfels/ports.h"

typedef struct disc_state {
    disc_crossing crossing;
    ints id, rays[2]; /* the rows of the origins and the directions, if those are gathered */
    disc disc;
    vec3 direction;
    polar normal;
    real side, opacity, weight, cap;
} disc_state;

RG_KERNEL vec3 load_ray_part(const row *r, int port, disc_state *s) {
    if (!has(r, DISC_RAY))
        return load3(r, port);
    s->rays[port] = port_of(r, port)->broadcast ? splat_int(0) : load_int(r, DISC_RAY);
    return gather3(r, port, s->rays[port]);
}

RG_KERNEL void sink_ray_part(row *r, int port, const disc_state *s, vec3 grad) {
    if (has(r, DISC_RAY))
        sink3_at(r, port, 0, s->rays[port], grad);
    else
        sink3(r, port, grad);
}

RG_KERNEL mask disc_load(row *r, disc_state *s) {
    const rg_surfel_options *options = &((const rg_surfel_cloud *)r->job->object)->options;
    ints id = load_int(r, DISC_ID);
    mask live = (id >= 0) & (id < (scalar_int)port_of(r, CENTERS)->length);
    s->id = pick_int(live, id, splat_int(0));
    s->disc.center = gather3(r, CENTERS, s->id);
    s->disc.tangents[0] = gather3(r, TANGENT_U, s->id);
    s->disc.tangents[1] = gather3(r, TANGENT_V, s->id);
    gather(r, OPACITY, s->id, &s->opacity, 1);
    vec3 origin = load_ray_part(r, RAY_ORIGINS, s);
    s->direction = load_ray_part(r, RAY_DIRECTIONS, s);
    s->crossing = cross_disc(widen3(origin), widen3(s->direction), &s->disc);
    s->weight = gaussian_weight(&s->crossing);
    s->cap = R(options->alpha_cap);
    if (wants(r, DISC_N) || r->pass != RG_FORWARD) {
        s->normal = normalize(accurate_cross(s->disc.tangents[0], s->disc.tangents[1]));
        s->side =
            options->face_forward ? with_sign_of(R(1), -narrow(s->crossing.per_volume)) : R(1);
    }
    return live;
}

RG_KERNEL void disc_forward(row *r, const disc_state *s) {
    const disc *d = &s->disc;
    real uv[2] = {s->crossing.a, s->crossing.b}, value = R(1);
    real alpha = smaller(s->opacity * s->weight, s->cap);
    emit_or(r, DISC_T, &s->crossing.t, 1, R(INFINITY));
    emit3(r, DISC_P,
          add(d->center, add_scaled(scale(d->tangents[0], uv[0]), d->tangents[1], uv[1])));
    if (wants(r, DISC_N))
        emit3(r, DISC_N, add(scale(s->normal.unit, s->side), zero3()));
    emit(r, DISC_UV, uv, 2);
    emit(r, DISC_WEIGHT, &s->weight, 1);
    emit(r, DISC_OPACITY, &s->opacity, 1);
    emit(r, DISC_ALPHA, &alpha, 1);
    if (wants(r, DISC_VALUE) && has(r, VALUES))
        gather(r, VALUES, s->id, &value, 1);
    emit(r, DISC_VALUE, &value, 1);
}

RG_KERNEL real cotangent1(const row *r, int port) {
    real value;
    cotangent(r, port, &value, 1);
    return value;
}

/* The hit slides along the ray to stay on the plane, as on a triangle with the corners center,
 * center + tangent_u and center + tangent_v. */
RG_KERNEL void disc_vjp(row *r, const disc_state *s) {
    real a = s->crossing.a, b = s->crossing.b, grad_uv[2], grad_value = cotangent1(r, DISC_VALUE);
    real grad_alpha = keep(s->opacity * s->weight <= s->cap, cotangent1(r, DISC_ALPHA));
    real grad_opacity = cotangent1(r, DISC_OPACITY) + grad_alpha * s->weight;
    real inward = (cotangent1(r, DISC_WEIGHT) + grad_alpha * s->opacity) * s->weight;
    sink_at(r, VALUES, 0, s->id, &grad_value, 1);
    sink_at(r, OPACITY, 0, s->id, &grad_opacity, 1);

    cotangent(r, DISC_UV, grad_uv, 2);
    vec3 gradients[3];
    weight_gradients(s->disc.tangents, s->normal, gradients);
    vec3 grad_slip = add_scaled(scale(gradients[1], grad_uv[0] - inward * a), gradients[2],
                                grad_uv[1] - inward * b);
    vec3 grad_p = add(cotangent3(r, DISC_P), grad_slip);
    real grad_t = cotangent1(r, DISC_T) + dot(grad_p, s->direction);
    vec3 grad_gap = scale(s->normal.unit, grad_t / bounded_facing(s->normal.unit, s->direction));
    vec3 grad_origin = sub(grad_p, grad_gap), grad_center = sub(grad_gap, grad_slip);
    vec3 grad_u = scale(grad_center, a), grad_v = scale(grad_center, b);
    if (wants(r, DISC_N))
        cross_vjp(s->disc.tangents[0], s->disc.tangents[1],
                  normalize_vjp(s->normal, scale(cotangent3(r, DISC_N), s->side)), &grad_u,
                  &grad_v);
    sink_ray_part(r, RAY_ORIGINS, s, grad_origin);
    sink_ray_part(r, RAY_DIRECTIONS, s, scale(grad_origin, s->crossing.t));
    sink3_at(r, CENTERS, 0, s->id, grad_center);
    sink3_at(r, TANGENT_U, 0, s->id, grad_u);
    sink3_at(r, TANGENT_V, 0, s->id, grad_v);
}

RG_ROW_KERNEL(disc)
