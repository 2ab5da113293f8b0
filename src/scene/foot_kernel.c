/* Evaluates a point against the face that the search found nearest. */
#include "accel/closest.h"
#include "scene/placed_face.h"
#include "scene/proximity.h"

typedef struct foot_state {
    placed_face face;
    ints prim;
    vec3 weights, gap; /* the latter from the point to the face */
    mask interior;
    real distance;
    vec3 slope; /* of the distance, by the point */
} foot_state;

RG_KERNEL mask foot_load(row *r, foot_state *s) {
    ints id = load_int(r, FOOT_FACE), offset;
    ints shape = shape_of(r, FOOT_OFFSETS, id, &offset);
    s->prim = id - offset;
    mask live = load_placed_face(r, shape, id, &s->face);
    const placed_face *f = &s->face;
    vec3 point = load3(r, FOOT_POINTS);
    s->weights = nearest_weights(point, f->corners);
    s->gap = gap_to_triangle(point, f->corners, s->weights);

    /* Over a face, whatever of the gap is not along the normal is rounding. The exception is a
     * sliver as thin as that rounding, whose normal says little. */
    real reach = largest_component(absolute3(sub(f->corners[0], point))) +
                 largest_component(larger3(absolute3(f->edges[0]), absolute3(f->edges[1])));
    real rounding = reach * R(4 * RG_EPSILON);
    vec3 upright = scale(f->normal.unit, dot(s->gap, f->normal.unit));
    s->interior = (s->weights.x > R(0)) & (s->weights.y > R(0)) & (s->weights.z > R(0));
    s->gap = pick3(s->interior & (largest_component(absolute3(sub(s->gap, upright))) <= rounding),
                   upright, s->gap);

    polar gap = normalize(s->gap);
    mask inside = load_flag(r, FOOT_INSIDE);
    s->distance = pick(inside, R(0) - gap.length, gap.length);
    s->slope = pick3(inside, gap.unit, negate(gap.unit));
    if (r->job->options[FOOT_IS_SIGNED] != 0) {
        /* A point is on the surface as nearly as its own coordinates can say. */
        rounding += largest_component(absolute3(point)) * R(2 * RG_EPSILON);
        s->slope = pick3(gap.length <= rounding, f->normal.unit, s->slope);
    }
    return live;
}

RG_KERNEL void foot_forward(row *r, const foot_state *s) {
    real squared = squared_length(s->gap);
    emit_or(r, FOOT_DISTANCE, &s->distance, 1, R(INFINITY));
    emit_or(r, FOOT_DIST2, &squared, 1, R(INFINITY));
    emit3(r, FOOT_POINT, blend(s->face.corners, s->weights));
    emit3(r, FOOT_BARYCENTRIC, s->weights);
    emit_ints(r, FOOT_SHAPE, &s->face.shape, 1);
    emit_ints(r, FOOT_PRIM, &s->prim, 1);
    emit_flag(r, FOOT_VALID, all_lanes());
}

/* How each weight changes as the point moves: within the face, along a side, or at a corner not. */
RG_KERNEL void free_weight_gradients(const foot_state *s, vec3 *gradients) {
    const placed_face *f = &s->face;
    mask used[3] = {s->weights.x > R(0), s->weights.y > R(0), s->weights.z > R(0)};
    vec3 on_sides[3] = {zero3(), zero3(), zero3()};
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        int next = (k + 1) % 3;
        vec3 side = keep3(used[k] & used[next], sub(f->corners[next], f->corners[k]));
        side = scale(side, reciprocal_or_zero(squared_length(side)));
        accumulate(&on_sides[next], side);
        accumulate(&on_sides[k], negate(side));
    }
    weight_gradients(f->edges, f->normal, gradients);
    for (int k = 0; k < 3; k++)
        gradients[k] = pick3(s->interior, gradients[k], on_sides[k]);
}

/* The gap stays square to the face or side. With g the weights' gradients and c the corners,
 *   dw[i] = g[i] . (dp - sum of w[k] dc[k] - sum of g[k] (gap . dc[k])). */
RG_KERNEL void foot_vjp(row *r, const foot_state *s) {
    const placed_face *f = &s->face;
    real grad_distance, grad_squared;
    cotangent(r, FOOT_DISTANCE, &grad_distance, 1);
    cotangent(r, FOOT_DIST2, &grad_squared, 1);
    vec3 grad_point = add_scaled(scale(s->slope, grad_distance), s->gap, R(-2) * grad_squared);
    vec3 grad_foot = cotangent3(r, FOOT_POINT), grad_corners[3] = {zero3(), zero3(), zero3()};
    if (wants(r, FOOT_POINT) || wants(r, FOOT_BARYCENTRIC)) {
        vec3 gradients[3];
        free_weight_gradients(s, gradients);
        vec3 grad_weights =
            add(cotangent3(r, FOOT_BARYCENTRIC),
                make3(R(0), dot(grad_foot, f->edges[0]), dot(grad_foot, f->edges[1])));
        vec3 slip = blend(gradients, grad_weights);
        accumulate(&grad_point, slip);
        add_outer(grad_corners, dot_each(gradients, slip), negate(s->gap));
    }
    add_outer(grad_corners, s->weights, sub(grad_foot, grad_point));
    affine grad_to_world = zero_affine();
    sink3(r, FOOT_POINTS, grad_point);
    sink_placed_face(r, f, grad_corners, &grad_to_world);
}

RG_ROW_KERNEL(foot)
