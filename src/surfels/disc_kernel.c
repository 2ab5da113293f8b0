/* Evaluates a ray against a surfel that the search found for it. */
#include "backend/row.h"
#include "surfels/hit.h"
#include "surfels/ports.h"

typedef struct disc_state {
    disc_hit hit;
    ints id, rays[2]; /* the rows of the origins and the directions, if those are gathered */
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
    disc_hit *h = &s->hit;
    ints id = load_int(r, DISC_ID);
    mask live = (id >= 0) & (id < (scalar_int)port_of(r, CENTERS)->length);
    s->id = pick_int(live, id, splat_int(0));
    h->disc.center = gather3(r, CENTERS, s->id);
    h->disc.tangents[0] = gather3(r, TANGENT_U, s->id);
    h->disc.tangents[1] = gather3(r, TANGENT_V, s->id);
    gather(r, OPACITY, s->id, &h->opacity, 1);
    vec3 origin = load_ray_part(r, RAY_ORIGINS, s);
    cross_hit(h, origin, load_ray_part(r, RAY_DIRECTIONS, s), r->job->options[DISC_ALPHA_CAP]);
    if (wants(r, DISC_N) || r->pass != RG_FORWARD)
        orient_hit(h, r->job->options[DISC_FACE_FORWARD] != 0);
    return live;
}

RG_KERNEL void disc_forward(row *r, const disc_state *s) {
    const disc_hit *h = &s->hit;
    const disc *d = &h->disc;
    real uv[2] = {h->crossing.a, h->crossing.b}, value = R(1), alpha = alpha_of_hit(h);
    emit_or(r, DISC_T, &h->crossing.t, 1, R(INFINITY));
    emit3(r, DISC_P,
          add(d->center, add_scaled(scale(d->tangents[0], uv[0]), d->tangents[1], uv[1])));
    if (wants(r, DISC_N))
        emit3(r, DISC_N, normal_of_hit(h));
    emit(r, DISC_UV, uv, 2);
    emit(r, DISC_WEIGHT, &h->weight, 1);
    emit(r, DISC_OPACITY, &h->opacity, 1);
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

RG_KERNEL void disc_vjp(row *r, const disc_state *s) {
    hit_outputs grad = {cotangent1(r, DISC_T),      cotangent1(r, DISC_ALPHA),
                        cotangent3(r, DISC_N),      cotangent3(r, DISC_P),
                        cotangent1(r, DISC_WEIGHT), cotangent1(r, DISC_OPACITY)};
    cotangent(r, DISC_UV, grad.uv, 2);
    real grad_value = cotangent1(r, DISC_VALUE);
    hit_inputs in = hit_vjp(&s->hit, &grad, wants(r, DISC_N));
    sink_at(r, VALUES, 0, s->id, &grad_value, 1);
    sink_at(r, OPACITY, 0, s->id, &in.opacity, 1);
    sink_ray_part(r, RAY_ORIGINS, s, in.origin);
    sink_ray_part(r, RAY_DIRECTIONS, s, in.direction);
    sink3_at(r, CENTERS, 0, s->id, in.disc.center);
    sink3_at(r, TANGENT_U, 0, s->id, in.disc.tangents[0]);
    sink3_at(r, TANGENT_V, 0, s->id, in.disc.tangents[1]);
}

RG_ROW_KERNEL(disc)
