/* The costs of a face, of an edge, of a pair of faces, and of a face and a point. */
#include "accel/closest.h"
#include "mesh/corners.h"
#include "mesh/face_shape.h"
#include "mesh/ports.h"
#include "raygrad/losses.h"

typedef struct face_size_state {
    ints corners[3];
    vec3 points[3];
    face_shape shape; /* for a volume, only the edges, which are not scaled */
    bool is_volume;
} face_size_state;

RG_KERNEL mask face_size_load(row *r, face_size_state *s) {
    load_ints(r, SIZE_FACES, s->corners, 3);
    gather_corners(r, SIZE_VERTICES, s->corners, 3, s->points);
    s->is_volume = r->job->options[1] == RG_FACE_VOLUME;
    if (!s->is_volume) {
        s->shape = shape_of_face(s->points[0], s->points[1], s->points[2], R(0));
        return s->shape.finite;
    }
    s->shape.edges[0] = sub(s->points[1], s->points[0]);
    s->shape.edges[1] = sub(s->points[2], s->points[0]);
    return is_finite3(s->shape.edges[0]) & is_finite3(s->shape.edges[1]);
}

RG_KERNEL void face_size_forward(row *r, const face_size_state *s) {
    const vec3 *edges = s->shape.edges;
    real cost =
        s->is_volume ? dot(s->points[0], cross(edges[0], edges[1])) * R(1.0 / 6) : s->shape.area;
    emit(r, SIZE_COST, &cost, 1);
}

RG_KERNEL void face_size_vjp(row *r, const face_size_state *s) {
    const vec3 *edges = s->shape.edges;
    real grad_cost;
    cotangent(r, SIZE_COST, &grad_cost, 1);
    vec3 grad[3] = {zero3(), zero3(), zero3()}, grad_cross;
    if (s->is_volume) {
        grad[0] = scale(cross(edges[0], edges[1]), grad_cost * R(1.0 / 6));
        grad_cross = scale(s->points[0], grad_cost * R(1.0 / 6));
    } else {
        grad_cross = scale(s->shape.normal, R(0.5) * grad_cost * s->shape.from_unit);
    }
    cross_vjp(edges[0], edges[1], grad_cross, &grad[1], &grad[2]);
    grad[0] = sub(grad[0], add(grad[1], grad[2]));
    sink_listed_corners(r, s->corners, 3, grad);
}

RG_ROW_KERNEL(face_size)

typedef struct stretch_state {
    ints ends[2];
    polar edge;
    real excess;
} stretch_state;

RG_KERNEL mask stretch_load(row *r, stretch_state *s) {
    mask live = load_corners(r, STRETCH_EDGES, s->ends, 2);
    s->edge = normalize(
        sub(gather3(r, STRETCH_VERTICES, s->ends[1]), gather3(r, STRETCH_VERTICES, s->ends[0])));
    s->excess = s->edge.length - load_or(r, STRETCH_TARGET, R(0));
    return live & (s->ends[0] != s->ends[1]);
}

RG_KERNEL void stretch_forward(row *r, const stretch_state *s) {
    real cost = s->excess * s->excess;
    emit(r, STRETCH_COST, &cost, 1);
    emit_flag(r, STRETCH_VALID, all_lanes());
}

RG_KERNEL void stretch_vjp(row *r, const stretch_state *s) {
    real grad_target;
    cotangent(r, STRETCH_COST, &grad_target, 1);
    grad_target *= R(-2) * s->excess;
    vec3 grad[2] = {scale(s->edge.unit, grad_target), scale(s->edge.unit, -grad_target)};
    sink_listed_corners(r, s->ends, 2, grad);
    sink(r, STRETCH_TARGET, &grad_target, 1);
}

RG_ROW_KERNEL(stretch)

/* Both faces run along the edge the same way, so when they are flat their normals cancel. */
typedef struct hinge_state {
    ints corners[4];
    face_shape faces[2];
    vec3 bend;
} hinge_state;

RG_ROUTINE void measure_hinge(const row *r, hinge_state *s) {
    vec3 points[4];
    gather_corners(r, HINGE_VERTICES, s->corners, 4, points);
#pragma GCC unroll 1
    for (int k = 0; k < 2; k++)
        s->faces[k] = shape_of_face(points[0], points[1], points[2 + k], R(0));
    s->bend = add(s->faces[0].normal, s->faces[1].normal);
}

RG_KERNEL mask hinge_load(row *r, hinge_state *s) {
    mask live = load_corners(r, HINGE_CORNERS, s->corners, 4);
    measure_hinge(r, s);
    return live & s->faces[0].valid & s->faces[1].valid;
}

/* This is 1 - cosine, without its cancellation on smooth meshes. */
RG_KERNEL void hinge_forward(row *r, const hinge_state *s) {
    real cost = R(0.5) * dot(s->bend, s->bend);
    emit(r, HINGE_COST, &cost, 1);
    emit_flag(r, HINGE_VALID, all_lanes());
}

RG_ROUTINE void hinge_vjp(row *r, const hinge_state *s) {
    real grad_cost;
    cotangent(r, HINGE_COST, &grad_cost, 1);
    vec3 grad[4] = {zero3(), zero3(), zero3(), zero3()};
#pragma GCC unroll 1
    for (int k = 0; k < 2; k++) {
        vec3 grad_edges[2] = {zero3(), zero3()};
        shape_of_face_vjp(&s->faces[k], scale(s->bend, grad_cost), R(0), grad_edges);
        grad[0] = sub(grad[0], add(grad_edges[0], grad_edges[1]));
        accumulate(&grad[1], grad_edges[0]);
        grad[2 + k] = grad_edges[1];
    }
    sink_listed_corners(r, s->corners, 4, grad);
}

RG_ROW_KERNEL(hinge)

typedef struct face_gap_state {
    ints corners[3], index;
    vec3 weights, gap; /* the latter from the point to the face */
} face_gap_state;

RG_ROUTINE void measure_gap(const row *r, face_gap_state *s) {
    vec3 corners[3], point;
    load_ints(r, GAP_FACES, s->corners, 3);
    gather_corners(r, GAP_VERTICES, s->corners, 3, corners);
    gather_corners(r, GAP_POINTS, &s->index, 1, &point);
    s->weights = nearest_weights(point, corners);
    s->gap = gap_to_triangle(point, corners, s->weights);
}

RG_KERNEL mask face_gap_load(row *r, face_gap_state *s) {
    mask live = load_corners(r, GAP_INDEX, &s->index, 1);
    measure_gap(r, s);
    return live;
}

RG_KERNEL void face_gap_forward(row *r, const face_gap_state *s) {
    real squared = squared_length(s->gap);
    emit_or(r, GAP_DIST2, &squared, 1, R(INFINITY));
    emit_flag(r, GAP_VALID, all_lanes());
}

RG_KERNEL void face_gap_vjp(row *r, const face_gap_state *s) {
    real grad_squared;
    cotangent(r, GAP_DIST2, &grad_squared, 1);
    vec3 grad_point = scale(s->gap, R(-2) * grad_squared), grad[3] = {zero3(), zero3(), zero3()};
    add_outer(grad, s->weights, negate(grad_point));
    sink_corners(r, GAP_VERTICES, s->corners, 3, grad);
    sink_corners(r, GAP_POINTS, &s->index, 1, &grad_point);
}

RG_ROW_KERNEL(face_gap)
