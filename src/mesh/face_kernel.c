/* What one face gives: to itself, and to its vertices and edges. */
#include "math/elementary.h"
#include "mesh/corners.h"
#include "mesh/face_shape.h"
#include "mesh/ports.h"
#include "raygrad/mesh_geometry.h"

typedef struct face_measures_state {
    face_shape shape;
    ints corners[3]; /* a row that is a corner comes first */
    vec3 points[3];
    real along; /* the dot product of the scaled edges */
    real weight;
    int weighting, terms;
} face_measures_state;

RG_ROUTINE void measure_face(const row *r, face_measures_state *s) {
    s->terms = r->job->slots == 1 ? 3 : 1;
    if (s->terms == 3) {
        load_ints(r, FACE_CORNERS, s->corners, 3);
    } else {
        ints own[3], slot = slot_numbers(r);
        gather_ints(r, FACE_CORNERS, owner_of(r, FACE_CORNERS), own, 3);
        for (int k = 0; k < 3; k++)
            s->corners[k] = pick_int(slot == 0, own[k],
                                     pick_int(slot == 1, own[(k + 1) % 3], own[(k + 2) % 3]));
    }
    gather_corners(r, FACE_VERTICES, s->corners, 3, s->points);
    s->shape = shape_of_face(s->points[0], s->points[1], s->points[2], R(r->job->options[0]));
    s->along = dot(s->shape.edges[0], s->shape.edges[1]);
    s->weighting = port_of(r, FACE_NORMAL_SUMS)->width ? (int)r->job->options[1] : RG_BY_AREA;
    s->weight = s->weighting == RG_BY_ANGLE  ? angle_of(s->shape.span, s->along)
                : s->weighting == RG_BY_AREA ? s->shape.area
                                             : R(1);
    s->weight = keep(s->shape.valid, s->weight);
}

RG_KERNEL mask face_measures_load(row *r, face_measures_state *s) {
    measure_face(r, s);
    return s->shape.finite;
}

/* From corner 1 to corner 2, scaled as the other edges are. */
RG_KERNEL vec3 far_edge(const face_measures_state *s) {
    return scale(sub(s->points[2], s->points[1]), s->shape.to_unit);
}

RG_KERNEL vec3 corner_cotangents(const face_measures_state *s, vec3 far) {
    const face_shape *f = &s->shape;
    return scale(make3(s->along, -dot(f->edges[0], far), dot(f->edges[1], far)), f->per_span);
}

/* Adds to the gradients of the two edges, and returns that of the span. Both include to_unit. */
RG_KERNEL real corner_cotangents_vjp(const face_measures_state *s, vec3 grad_cotangents,
                                     vec3 *grad_edges) {
    const face_shape *f = &s->shape;
    vec3 far = far_edge(s), grad = scale(scale(grad_cotangents, f->per_span), f->to_unit);
    vec3 grad_far = add_scaled(scale(f->edges[1], grad.z), f->edges[0], -grad.y);
    accumulate(&grad_edges[0], sub(add_scaled(scale(f->edges[1], grad.x), far, -grad.y), grad_far));
    accumulate(&grad_edges[1], add(add_scaled(scale(f->edges[0], grad.x), far, grad.z), grad_far));
    return -dot(grad, corner_cotangents(s, far));
}

RG_KERNEL void face_measures_forward(row *r, const face_measures_state *s) {
    const face_shape *f = &s->shape;
    emit3(r, FACE_NORMAL, f->normal);
    emit(r, FACE_AREA, &f->area, 1);
    emit_flag(r, FACE_VALID, f->valid);
    vec3 pull = scale(f->normal, s->weight);
    real sums[4] = {pull.x, pull.y, pull.z, s->weight};
    emit_to_corners(r, FACE_NORMAL_SUMS, s->corners, s->terms, sums, 4);
    emit_to_corners(r, FACE_AREA_SUMS, s->corners, 3, &f->area, 1);
    if (wants(r, FACE_COTANGENTS))
        emit3(r, FACE_COTANGENTS, corner_cotangents(s, far_edge(s)));
}

RG_ROUTINE void face_measures_vjp(row *r, const face_measures_state *s) {
    const face_shape *f = &s->shape;
    real grad_area, grad_sums[4], grad_area_sum;
    cotangent(r, FACE_AREA, &grad_area, 1);
    cotangent_of_sum(r, FACE_NORMAL_SUMS, s->corners, NULL, s->terms, grad_sums, 4);
    cotangent_of_sum(r, FACE_AREA_SUMS, s->corners, NULL, 3, &grad_area_sum, 1);
    vec3 grad_normal = add_scaled(cotangent3(r, FACE_NORMAL), from_array(grad_sums), s->weight);
    real grad_weight = dot(from_array(grad_sums), f->normal) + grad_sums[3];
    grad_area += grad_area_sum + (s->weighting == RG_BY_AREA ? grad_weight : R(0));

    vec3 grad[3] = {zero3(), zero3(), zero3()};
    real grad_span = R(0.5) * grad_area * f->from_unit;
    if (s->weighting == RG_BY_ANGLE) { /* which changes with along d(span) - span d(along) */
        real grad_turn = grad_weight / (s->along * s->along + f->span * f->span);
        grad_turn = keep(f->valid, grad_turn * f->to_unit);
        grad[1] = scale(f->edges[1], -grad_turn * f->span);
        grad[2] = scale(f->edges[0], -grad_turn * f->span);
        grad_span += grad_turn * s->along;
    }
    if (wants(r, FACE_COTANGENTS))
        grad_span += corner_cotangents_vjp(s, cotangent3(r, FACE_COTANGENTS), grad + 1);
    shape_of_face_vjp(f, grad_normal, grad_span, grad + 1);
    grad[0] = negate(add(grad[1], grad[2]));
    sink_listed_corners(r, s->corners, 3, grad);
}

RG_ROW_KERNEL(face_measures)

typedef struct vertex_sum_state {
    vec3 vector;
    polar polar;
    real per_divisor;
    bool squared;
} vertex_sum_state;

RG_KERNEL mask vertex_sum_load(row *r, vertex_sum_state *s) {
    real sums[4];
    load(r, VERTEX_SUMS, sums, 4);
    real divisor = has(r, VERTEX_AREAS) ? R(4) * load_or(r, VERTEX_AREAS, R(0)) : sums[3];
    s->per_divisor = keep(divisor > R(0), reciprocal_or_zero(divisor));
    s->vector = scale(from_array(sums), s->per_divisor);
    s->polar = normalize(s->vector);
    s->squared = r->job->options[1] != 0;
    /* Normals that cancel leave only rounding, which has no direction. */
    return port_of(r, VERTEX_NORMAL)->width ? s->polar.length > R(4 * RG_THINNEST_FACE)
                                            : all_lanes();
}

RG_KERNEL void vertex_sum_forward(row *r, const vertex_sum_state *s) {
    real length = s->squared ? dot(s->vector, s->vector) : s->polar.length;
    emit3(r, VERTEX_VECTOR, s->vector);
    emit(r, VERTEX_LENGTH, &length, 1);
    emit3(r, VERTEX_NORMAL, s->polar.unit);
}

RG_ROUTINE void vertex_sum_vjp(row *r, const vertex_sum_state *s) {
    real grad_length;
    cotangent(r, VERTEX_LENGTH, &grad_length, 1);
    vec3 slope = s->squared ? scale(s->vector, R(2)) : s->polar.unit;
    vec3 grad = add_scaled(cotangent3(r, VERTEX_VECTOR), slope, grad_length);
    grad = scale(add(grad, normalize_vjp(s->polar, cotangent3(r, VERTEX_NORMAL))), s->per_divisor);
    real grad_divisor = port_of(r, VERTEX_NORMAL)->width ? R(0) : -dot(grad, s->vector);
    real grad_sums[4] = {grad.x, grad.y, grad.z, has(r, VERTEX_AREAS) ? R(0) : grad_divisor};
    real grad_area = R(4) * grad_divisor;
    sink(r, VERTEX_SUMS, grad_sums, 4);
    sink(r, VERTEX_AREAS, &grad_area, 1);
}

RG_ROW_KERNEL(vertex_sum)
