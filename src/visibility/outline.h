/* Edges as outlines: whether what is seen may jump there, and rays on either side
 * (Li, Aittala, Durand and Lehtinen, 2018). */
#ifndef RG_VISIBILITY_OUTLINE_H
#define RG_VISIBILITY_OUTLINE_H

#include "math/elementary.h"
#include "math/random.h"
#include "scene/placed_edge.h"
#include "scene/rounding.h"
#include "visibility/edge_sampling.h"

/* The side of the plane through the edge and the viewer that face k lies on. A face is always
 * worked out from its corners in the order of their indices, and one seen edge-on is tipped by a
 * fixed rule, so its three edges agree on which way it faces. The viewer is a point or a
 * direction. */
RG_KERNEL mask side_of_face(const placed_edge *e, int k, vec3 viewer, bool is_point) {
    mask before = e->vertices[2 + k]<e->vertices[0], after = e->vertices[2 + k]> e->vertices[1];
    vec3 third = e->points[2 + k], low = pick3(before, third, e->points[0]);
    vec3 middle = pick3(before, e->points[0], pick3(after, e->points[1], third));
    vec3 u = sub(middle, low), v = sub(pick3(after, third, e->points[1]), low);
    real to_unit = unit_scale(largest_component(absolute3(u)));
    vec3 normal = accurate_cross(scale(u, to_unit), scale(v, to_unit));
    real facing = dot(normal, is_point ? sub(viewer, low) : viewer);
    real tipped = pick(normal.x != R(0), normal.x, pick(normal.y != R(0), normal.y, normal.z));
    return (pick(facing != R(0), facing, tipped) < R(0)) ^ (before | after);
}

RG_KERNEL mask is_crease(const placed_edge *e, double angle) {
    if (angle >= RG_PI)
        return splat_int(0);
    vec3 along = normalize(edge_vector(e, 1)).unit;
    vec3 a = normalize(cross(along, edge_vector(e, 2))).unit;
    vec3 b = normalize(cross(edge_vector(e, 3), along)).unit;
    return angle_of(absolute(dot(cross(a, b), along)), dot(a, b)) > R(angle);
}

RG_KERNEL mask is_outline(const row *r, const placed_edge *e, vec3 viewer, bool is_point) {
    return edge_has(e, RG_IS_BOUNDARY) | is_crease(e, r->job->options[SAMPLING_CREASE]) |
           invert(side_of_face(e, 0, viewer, is_point) ^ side_of_face(e, 1, viewer, is_point));
}

RG_KERNEL words fold_to_word(real a) {
    ints bits = to_bits(a + R(0));
#if RG_DOUBLE
    return RG_CONVERT(bits, words) * 0x9e3779b9U + RG_CONVERT(bits >> 32, words);
#else
    return RG_CONVERT(bits, words);
#endif
}

RG_KERNEL void emit_measure(row *r, const placed_edge *e, real length) {
    emit(r, MEASURE_LENGTH, &length, 1);
    words sums[2] = {splat_word(0), splat_word(0)};
    for (int end = 0; end < 2 && any_of(r->live); end++) {
        vec3 p = e->points[end];
        four_words point = {
            {fold_to_word(p.x), fold_to_word(p.y), fold_to_word(p.z), splat_word(0)}};
        four_words hash = philox_rounds(point, 0, 5);
        sums[0] += hash.w[0];
        sums[1] += hash.w[2];
    }
    ints key[2] = {RG_CONVERT(sums[0], ints), RG_CONVERT(sums[1], ints)};
    emit_ints(r, MEASURE_KEY, key, 2);
}

RG_KERNEL vec3 point_on_edge(const placed_edge *e, real t) {
    return add_scaled(scale(e->points[0], R(1) - t), e->points[1], t);
}

/* How far a ray from `origin` must aim from the edge's `point`, along the unit `normal`, for the
 * search to see it pass on that side. */
RG_KERNEL real clearance(const row *r, const placed_edge *e, vec3 origin, vec3 point, vec3 normal) {
    vec3 center = gather3(r, SAMPLE_SCENE_ORIGIN, splat_int(0));
    vec3 error = rounding_error(&e->to_world, e->local, e->points, 2, center,
                                gather3(r, SAMPLE_FRAMES, e->shape));
    vec3 way = add(absolute3(sub(origin, center)), absolute3(sub(point, origin)));
    error = add_scaled(error, way, R(0x1p-24));
    return R(4) * dot(absolute3(normal), error) + R(0.25) * largest_component(error);
}

/* Unit vectors to either side of one, by a `step` at right angles to it. */
RG_KERNEL void part_directions(vec3 middle, vec3 step, vec3 *directions) {
    real shrink = R(1) / root(R(1) + dot(step, step));
    directions[0] = scale(sub(middle, step), shrink);
    directions[1] = scale(add(middle, step), shrink);
}

/* What every sample has. */
typedef struct edge_sample {
    ints id;
    real t, pdf, weight;
    vec3 directions[2];
} edge_sample;

RG_KERNEL void emit_sample(row *r, const edge_sample *s) {
    emit_ints(r, SAMPLE_EDGE, &s->id, 1);
    emit(r, SAMPLE_T, &s->t, 1);
    emit(r, SAMPLE_PDF, &s->pdf, 1);
    emit(r, SAMPLE_WEIGHT, &s->weight, 1);
    emit_flag(r, SAMPLE_VALID, r->live);
    emit3(r, SAMPLE_DIRECTIONS_N, s->directions[0]);
    emit3(r, SAMPLE_DIRECTIONS_P, s->directions[1]);
}

/* A sample's point, which keeps its place along the edge as that moves. */
typedef struct moving_point {
    placed_edge edge;
    real t;
    vec3 point;
} moving_point;

RG_KERNEL mask load_moving_point(const row *r, moving_point *m) {
    mask live = load_placed_edge(r, load_int(r, MOTION_EDGE), 2, &m->edge);
    load(r, MOTION_T, &m->t, 1);
    m->point = point_on_edge(&m->edge, m->t);
    return live & is_finite3(m->point);
}

/* `grad` is what the point has gained through x_dot_n. */
RG_KERNEL void sink_moving_point(row *r, const moving_point *m, vec3 grad) {
    accumulate(&grad, cotangent3(r, MOTION_POINT));
    vec3 grad_ends[2] = {scale(grad, R(1) - m->t), scale(grad, m->t)};
    sink_placed_edge(r, &m->edge, 2, grad_ends);
}

#endif
