/* Each corner adds its face's tangent to its group, and then makes the sum its own. */
#include "backend/row.h"
#include "math/elementary.h"
#include "shade/ports.h"
#include "shade/uv_frame.h"

typedef struct tangent_sum_state {
    ints group, corners[3]; /* its own corner comes first */
    uv_frame frame;
    polar sides[2];
    real angle;
} tangent_sum_state;

RG_ROUTINE void load_corner(const row *r, tangent_sum_state *s) {
    ints slot = slot_numbers(r), first = owner_of(r, TANGENT_GROUP) * 3;
    vec3 corners[3], uv[3];
#pragma GCC unroll 1
    for (int k = 0; k < 3; k++) {
        real place[2];
        s->corners[k] = first + pick_int(slot + k > 2, slot + k - 3, slot + k);
        corners[k] = gather3(r, TANGENT_CORNERS, s->corners[k]);
        gather(r, TANGENT_UV, s->corners[k], place, 2);
        uv[k] = make3(place[0], place[1], R(0));
    }
    s->group = load_int(r, TANGENT_GROUP);
    s->frame =
        frame_of_uv(corners, uv, has(r, TANGENT_NORMALS) ? load3(r, TANGENT_NORMALS) : zero3());
    for (int k = 0; k < 2; k++)
        s->sides[k] = normalize(s->frame.edges[k]);
    vec3 across = cross(s->sides[0].unit, s->sides[1].unit);
    s->angle = keep(is_direction(s->frame.face_normal),
                    angle_of(root(dot(across, across)), dot(s->sides[0].unit, s->sides[1].unit)));
}

RG_KERNEL mask tangent_sum_load(row *r, tangent_sum_state *s) {
    load_corner(r, s);
    return is_finite3(s->frame.tangent.unit) & is_finite3(s->frame.normal.unit);
}

RG_ROUTINE void tangent_sum_forward(row *r, const tangent_sum_state *s) {
    vec3 pull = scale(s->frame.tangent.unit, s->angle), n = s->frame.normal.unit;
    real sum[3] = {pull.x, pull.y, pull.z}, frame[4] = {n.x, n.y, n.z, s->frame.sign};
    emit_sum(r, TANGENT_SUMS, &s->group, NULL, 1, sum, 3);
    emit(r, TANGENT_FRAMES, frame, 4);
}

RG_ROUTINE void tangent_sum_vjp(row *r, const tangent_sum_state *s) {
    const uv_frame *f = &s->frame;
    real by_sum[3], by_frame[4];
    cotangent_of_sum(r, TANGENT_SUMS, &s->group, NULL, 1, by_sum, 3);
    cotangent(r, TANGENT_FRAMES, by_frame, 4);
    vec3 by_normal = normalize_vjp(f->normal, from_array(by_frame));
    vec3 by_tangent = normalize_vjp(f->tangent, scale(from_array(by_sum), s->angle * f->turning));
    real by_angle = dot(from_array(by_sum), f->tangent.unit);
    vec3 grad[3];
    for (int k = 0; k < 2; k++)
        grad[k + 1] = add_scaled(scale(by_tangent, k ? -f->steps[0].y : f->steps[1].y),
                                 cross(f->face_normal.unit, s->sides[k].unit),
                                 (k ? by_angle : -by_angle) * s->sides[k].inverse_length);
    cross_vjp(f->edges[0], f->edges[1], keep3(f->is_flat, by_normal), &grad[1], &grad[2]);
    grad[0] = negate(add(grad[1], grad[2]));
    real by_v[3] = {R(0), -dot(by_tangent, f->edges[1]), dot(by_tangent, f->edges[0])};
    by_v[0] = -(by_v[1] + by_v[2]);
#pragma GCC unroll 1
    for (int k = 0; k < 3; k++) {
        real by_uv[2] = {R(0), by_v[k]};
        sink3_at(r, TANGENT_CORNERS, k, s->corners[k], grad[k]);
        sink_at(r, TANGENT_UV, k, s->corners[k], by_uv, 2);
    }
    sink3(r, TANGENT_NORMALS, keep3(invert(f->is_flat), by_normal));
}

RG_ROW_KERNEL(tangent_sum)

typedef struct tangent_state {
    ints group;
    mask is_authored, is_arbitrary;
    vec3 normal, raw;
    polar tangent;
    real sign;
} tangent_state;

RG_ROUTINE void load_tangent(const row *r, tangent_state *s) {
    real frame[4], authored[4] = {R(0), R(0), R(0), R(0)};
    load(r, TANGENT_FRAMES, frame, 4);
    if (has(r, TANGENT_AUTHORED))
        load(r, TANGENT_AUTHORED, authored, 4);
    s->group = load_int(r, TANGENT_GROUP);
    s->is_authored = absolute(authored[3]) > R(0.5);
    s->sign = with_sign_of(R(1), pick(s->is_authored, authored[3], frame[3]));
    vec3 n = s->normal = from_array(frame);
    s->raw = pick3(s->is_authored, from_array(authored), gather3(r, TANGENT_SUMS, s->group));
    vec3 across = cross(n, normalize(s->raw).unit);
    s->is_arbitrary = invert(dot(across, across) > R(0x1p-30));
    mask along_x = absolute(n.x) < R(0.75);
    s->raw = pick3(s->is_arbitrary, make3(keep(along_x, R(1)), keep(invert(along_x), R(1)), R(0)),
                   s->raw);
    s->tangent = normalize(add_scaled(s->raw, n, -dot(n, s->raw)));
}

RG_KERNEL mask tangent_load(row *r, tangent_state *s) {
    load_tangent(r, s);
    return all_lanes();
}

RG_KERNEL void tangent_forward(row *r, const tangent_state *s) {
    real result[4] = {s->tangent.unit.x, s->tangent.unit.y, s->tangent.unit.z, s->sign};
    emit(r, TANGENT_RESULT, result, 4);
}

RG_ROUTINE void tangent_vjp(row *r, const tangent_state *s) {
    real grad[4];
    cotangent(r, TANGENT_RESULT, grad, 4);
    vec3 by_rest = normalize_vjp(s->tangent, from_array(grad));
    real by_along = -dot(by_rest, s->normal);
    vec3 by_raw = keep3(invert(s->is_arbitrary), add_scaled(by_rest, s->normal, by_along));
    vec3 by_normal = add_scaled(scale(by_rest, -dot(s->normal, s->raw)), s->raw, by_along);
    vec3 by_given = keep3(s->is_authored, by_raw);
    real by_frame[4] = {by_normal.x, by_normal.y, by_normal.z, R(0)};
    real by_authored[4] = {by_given.x, by_given.y, by_given.z, R(0)};
    sink(r, TANGENT_FRAMES, by_frame, 4);
    sink(r, TANGENT_AUTHORED, by_authored, 4);
    sink3_at(r, TANGENT_SUMS, 0, s->group, keep3(invert(s->is_authored), by_raw));
}

RG_ROW_KERNEL(tangent)
