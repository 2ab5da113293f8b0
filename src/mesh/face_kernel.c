/* What one face gives: to itself, and to its vertices and edges. */
#include "math/elementary.h"
#include "mesh/corners.h"
#include "mesh/face_shape.h"
#include "mesh/ports.h"
#include "raygrad/mesh_geometry.h"

typedef struct face_measures_state {
    face_shape shape;
    ints corners[3]; /* a row that is a corner comes first */
    ints edge;       /* opposite that corner */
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
    s->edge = has(r, FACE_EDGES) ? load_int(r, FACE_EDGES) : splat_int(0);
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

RG_KERNEL void face_measures_forward(row *r, const face_measures_state *s) {
    const face_shape *f = &s->shape;
    emit3(r, FACE_NORMAL, f->normal);
    emit(r, FACE_AREA, &f->area, 1);
    emit_flag(r, FACE_VALID, f->valid);
    if (wants(r, FACE_VOLUME)) {
        real volume = dot(s->points[0], cross(f->edges[0], f->edges[1])) * R(1.0 / 6);
        volume = volume * f->from_unit * f->from_unit;
        emit(r, FACE_VOLUME, &volume, 1);
    }
    vec3 pull = scale(f->normal, s->weight);
    real sums[4] = {pull.x, pull.y, pull.z, s->weight}, cotangent = s->along * f->per_span;
    emit_sum(r, FACE_NORMAL_SUMS, s->corners, NULL, s->terms, sums, 4);
    emit_sum(r, FACE_COTANGENT_SUMS, &s->edge, NULL, 1, &cotangent, 1);
    emit_sum(r, FACE_AREA_SUMS, s->corners, NULL, 1, &f->area, 1);
}

RG_ROUTINE void face_measures_vjp(row *r, const face_measures_state *s) {
    const face_shape *f = &s->shape;
    real grad_area, grad_volume, grad_sums[4], grad_cotangent, grad_area_sum;
    cotangent(r, FACE_AREA, &grad_area, 1);
    cotangent(r, FACE_VOLUME, &grad_volume, 1);
    cotangent_of_sum(r, FACE_NORMAL_SUMS, s->corners, NULL, s->terms, grad_sums, 4);
    cotangent_of_sum(r, FACE_COTANGENT_SUMS, &s->edge, NULL, 1, &grad_cotangent, 1);
    cotangent_of_sum(r, FACE_AREA_SUMS, s->corners, NULL, 1, &grad_area_sum, 1);
    vec3 grad_normal = add_scaled(cotangent3(r, FACE_NORMAL), from_array(grad_sums), s->weight);
    real grad_weight = dot(from_array(grad_sums), f->normal) + grad_sums[3];
    grad_area += grad_area_sum + (s->weighting == RG_BY_AREA ? grad_weight : R(0));

    /* The angle and its cotangent both change with span d(along) - along d(span). */
    real grad_turn = grad_cotangent * f->per_span * f->per_span;
    if (s->weighting == RG_BY_ANGLE)
        grad_turn -= grad_weight / (s->along * s->along + f->span * f->span);
    grad_turn = keep(f->valid, grad_turn * f->to_unit);
    vec3 grad[3] = {zero3(), scale(f->edges[1], grad_turn * f->span),
                    scale(f->edges[0], grad_turn * f->span)};
    shape_of_face_vjp(f, grad_normal, R(0.5) * grad_area * f->from_unit - grad_turn * s->along,
                      grad + 1);
    if (wants(r, FACE_VOLUME)) {
        grad_volume = grad_volume * R(1.0 / 6) * f->from_unit;
        grad[0] = scale(cross(f->edges[0], f->edges[1]), grad_volume * f->from_unit);
        cross_vjp(f->edges[0], f->edges[1], scale(s->points[0], grad_volume), &grad[1], &grad[2]);
    }
    grad[0] = sub(grad[0], add(grad[1], grad[2]));
    sink_corners(r, FACE_VERTICES, s->corners, 3, grad);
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
    s->squared = r->job->options[0] != 0;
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
