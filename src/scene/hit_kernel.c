/* Evaluates a ray against the face that the search found for it. */
#include "math/facing.h"
#include "scene/location.h"
#include "scene/placed_face.h"

typedef struct hit_state {
    placed_face face;
    vec3 direction;
    location at;

    normal_map normal_map;
    vec3 normal_sums[3], vertex_normals[3];
    polar mapped[3], blended;
    mask smooth;

    ints texels[3];
    vec3 uv[3]; /* z is 0 */
    mask has_uv;
} hit_state;

RG_KERNEL void load_shading_normal(const row *r, hit_state *s) {
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        s->normal_sums[k] = gather3(r, HIT_NORMAL_SUMS, s->face.vertices[k]);
    bool mapped = !s->face.untransformed || r->pass != RG_FORWARD;
    if (mapped)
        s->normal_map = make_normal_map(&s->face.to_world);
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        vec3 sum = mapped ? blend(s->normal_map.columns, s->normal_sums[k]) : s->normal_sums[k];
        s->mapped[k] = normalize(add(sum, zero3()));
        s->vertex_normals[k] = s->mapped[k].unit;
    }
    s->blended = normalize(blend(s->vertex_normals, s->at.weights));
    s->smooth = (s->blended.length > R(0)) & invert(has_flag(&s->face, RG_USES_FACE_NORMALS));
}

RG_KERNEL void load_uv(const row *r, hit_state *s) {
    const placed_face *f = &s->face;
    mask listed = has_flag(f, RG_HAS_FACE_UV) & is_row_of(r, HIT_FACE_UV, f->face);
    ints face_uv[3] = {splat_int(0), splat_int(0), splat_int(0)};
    if (any_of(listed))
        gather_ints(r, HIT_FACE_UV, pick_int(listed, f->face, splat_int(0)), face_uv, 3);
    s->has_uv = has_flag(f, RG_HAS_UV);
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        ints texel = pick_int(listed, face_uv[k], f->vertices[k] + f->shape_row[RG_SHAPE_UV_SHIFT]);
        s->texels[k] = pick_int(s->has_uv & is_row_of(r, HIT_MESH_UV, texel), texel, splat_int(0));
        real uv[2];
        gather(r, HIT_MESH_UV, s->texels[k], uv, 2);
        s->uv[k] = make3(keep(s->has_uv, uv[0]), keep(s->has_uv, uv[1]), R(0));
    }
}

/* In a stage with slots, a ray has several hits. */
RG_KERNEL vec3 load_of_ray(const row *r, int port) {
    return r->job->slots > 1 ? gather3(r, port, owner_of(r, port)) : load3(r, port);
}

RG_KERNEL void sink_of_ray(row *r, int port, vec3 grad) {
    const rg_port_data *p = port_of(r, port);
    if (wants(r, port) && (r->job->slots > 1 || p->broadcast || p->term_index))
        sink3_at(r, port, 0, owner_of(r, port), grad);
    else
        sink3(r, port, grad);
}

RG_KERNEL mask hit_load(row *r, hit_state *s) {
    mask live = load_placed_face(r, load_int(r, HIT_SHAPE), load_int(r, HIT_FACE), &s->face);
    vec3 origin = load_of_ray(r, HIT_ORIGINS);
    s->direction = load_of_ray(r, HIT_DIRECTIONS);
    locate(s->face.corners, origin, s->direction, &s->at);
    if (wants(r, HIT_N))
        load_shading_normal(r, s);
    if (wants(r, HIT_UV))
        load_uv(r, s);
    return live;
}

RG_KERNEL void hit_forward(row *r, const hit_state *s) {
    emit_or(r, HIT_T, &s->at.t, 1, R(INFINITY));
    emit3(r, HIT_P, s->at.p);
    emit3(r, HIT_BARYCENTRIC, s->at.weights);
    emit3(r, HIT_GEO_N, s->face.normal.unit);
    if (wants(r, HIT_N))
        emit3(r, HIT_N, pick3(s->smooth, s->blended.unit, s->face.normal.unit));
    if (wants(r, HIT_UV)) {
        vec3 blended = blend(s->uv, s->at.weights);
        real uv[2] = {blended.x, blended.y};
        emit(r, HIT_UV, uv, 2);
    }
}

RG_KERNEL void shading_normal_vjp(row *r, const hit_state *s, vec3 grad_n, vec3 *grad_weights,
                                  affine *grad_to_world) {
    vec3 grad_normals[3] = {zero3(), zero3(), zero3()}, grad_map[3] = {zero3(), zero3(), zero3()};
    blend_vjp(s->vertex_normals, s->at.weights, normalize_vjp(s->blended, grad_n), grad_normals,
              grad_weights);
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        vec3 grad_sum = zero3();
        blend_vjp(s->normal_map.columns, s->normal_sums[k],
                  normalize_vjp(s->mapped[k], grad_normals[k]), grad_map, &grad_sum);
        sink3_at(r, HIT_NORMAL_SUMS, k, s->face.vertices[k], grad_sum);
    }
    if (wants(r, SCENE_TRANSFORMS))
        make_normal_map_vjp(&s->face.to_world, s->normal_map.factor, grad_map, grad_to_world);
}

RG_KERNEL void uv_vjp(row *r, const hit_state *s, vec3 *grad_weights) {
    real grad[2];
    cotangent(r, HIT_UV, grad, 2);
    vec3 grad_uv[3] = {zero3(), zero3(), zero3()};
    blend_vjp(s->uv, s->at.weights, keep3(s->has_uv, make3(grad[0], grad[1], R(0))), grad_uv,
              grad_weights);
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        real pair[2] = {grad_uv[k].x, grad_uv[k].y};
        sink_at(r, HIT_MESH_UV, k, s->texels[k], pair, 2);
    }
}

/* The hit slides along the ray to stay on the plane. With q the motion of the face's own point at
 * these weights and m its normal:  dt = m.(q - do - t dd) / m.d,  dp = do + t dd + d dt,  and the
 * weights change with the slip dp - q. */
RG_KERNEL void hit_vjp(row *r, const hit_state *s) {
    const placed_face *f = &s->face;
    affine grad_to_world = zero_affine();
    vec3 grad_corners[3] = {zero3(), zero3(), zero3()};
    vec3 grad_weights = cotangent3(r, HIT_BARYCENTRIC), grad_normal = cotangent3(r, HIT_GEO_N);
    if (wants(r, HIT_N)) {
        vec3 grad_n = cotangent3(r, HIT_N);
        accumulate(&grad_normal, keep3(invert(s->smooth), grad_n));
        shading_normal_vjp(r, s, keep3(s->smooth, grad_n), &grad_weights, &grad_to_world);
    }
    if (wants(r, HIT_UV))
        uv_vjp(r, s, &grad_weights);
    if (wants(r, HIT_GEO_N) || wants(r, HIT_N))
        face_normal_vjp(f, grad_normal, grad_corners);

    vec3 grad_slip = zero3();
    if (wants(r, HIT_BARYCENTRIC) || wants(r, HIT_N) || wants(r, HIT_UV)) {
        vec3 gradients[3];
        weight_gradients(f->edges, f->normal, gradients);
        grad_slip = blend(gradients, grad_weights);
    }
    vec3 grad_p = add(cotangent3(r, HIT_P), grad_slip);
    real grad_t;
    cotangent(r, HIT_T, &grad_t, 1);
    grad_t += dot(grad_p, s->direction);

    vec3 grad_gap = scale(f->normal.unit, grad_t / bounded_facing(f->normal.unit, s->direction));
    vec3 grad_origin = sub(grad_p, grad_gap);
    add_outer(grad_corners, s->at.weights, sub(grad_gap, grad_slip));
    sink_of_ray(r, HIT_ORIGINS, grad_origin);
    sink_of_ray(r, HIT_DIRECTIONS, scale(grad_origin, s->at.t));
    sink_placed_face(r, f, grad_corners, &grad_to_world);
}

RG_ROW_KERNEL(hit)
