/* Evaluates edges: each one for itself, and the winners of a search against their queries. */
#include "accel/closest.h"
#include "scene/edge_ports.h"
#include "scene/placed_edge.h"

RG_KERNEL void emit_edge_ids(const row *r, const placed_edge *e, ints id) {
    ints offset;
    gather_ints(r, ID_OFFSETS, e->shape, &offset, 1);
    id -= offset;
    emit_ints(r, ID_SHAPE, &e->shape, 1);
    emit_ints(r, ID_EDGE, &id, 1);
    emit_flag(r, ID_IS_BOUNDARY, edge_has(e, RG_IS_BOUNDARY));
}

typedef struct edge_info_state {
    placed_edge edge;
    vec3 vectors[3]; /* from the start to the other points */
    polar along, normals[2];
    real signs[2];
} edge_info_state;

RG_KERNEL mask edge_info_load(row *r, edge_info_state *s) {
    mask live = load_placed_edge(r, row_numbers(r), 4, &s->edge);
    for (int k = 0; k < 3; k++)
        s->vectors[k] = edge_vector(&s->edge, k + 1);
    s->along = normalize(s->vectors[0]);
    for (int k = 0; k < 2; k++) {
        s->signs[k] = pick(edge_has(&s->edge, RG_FIRST_RUNS_FORWARD << k), R(1), R(-1));
        s->normals[k] = normalize(
            add(scale(accurate_cross(s->vectors[0], s->vectors[k + 1]), s->signs[k]), zero3()));
    }
    return live;
}

RG_KERNEL void edge_info_forward(row *r, const edge_info_state *s) {
    ints id = row_numbers(r);
    emit_edge_ids(r, &s->edge, id);
    emit_ints(r, INFO_GLOBAL_EDGE, &id, 1);
    emit3(r, INFO_START, s->edge.points[0]);
    emit3(r, INFO_EDGE, s->vectors[0]);
    emit3(r, INFO_END, s->edge.points[1]);
    emit(r, INFO_LENGTH, &s->along.length, 1);
    emit3(r, INFO_NORMAL0, s->normals[0].unit);
    emit3(r, INFO_NORMAL1, s->normals[1].unit);
    emit3(r, INFO_OPPOSITE, s->edge.points[2]);
}

RG_KERNEL void edge_info_vjp(row *r, const edge_info_state *s) {
    real grad_length;
    cotangent(r, INFO_LENGTH, &grad_length, 1);
    vec3 grad_vectors[3] = {add_scaled(cotangent3(r, INFO_EDGE), s->along.unit, grad_length),
                            zero3(), zero3()};
    for (int k = 0; k < 2; k++)
        cross_vjp(s->vectors[0], s->vectors[k + 1],
                  scale(normalize_vjp(s->normals[k], cotangent3(r, INFO_NORMAL0 + k)), s->signs[k]),
                  &grad_vectors[0], &grad_vectors[k + 1]);
    vec3 grad_points[4] = {cotangent3(r, INFO_START), cotangent3(r, INFO_END),
                           cotangent3(r, INFO_OPPOSITE), zero3()};
    for (int k = 0; k < 3; k++) {
        accumulate(&grad_points[k + 1], grad_vectors[k]);
        accumulate(&grad_points[0], negate(grad_vectors[k]));
    }
    sink_placed_edge(r, &s->edge, 4, grad_points);
}

RG_ROW_KERNEL(edge_info)

/* A point is a ray that cannot move. The direction is scaled by `to_unit`, as in the search. */
typedef struct near_edge_state {
    ints id;
    placed_edge edge;
    vec3 origin, direction;
    real to_unit, reach;
    approach pair;
    polar gap;
} near_edge_state;

RG_KERNEL mask near_edge_load(row *r, near_edge_state *s) {
    s->id = load_int(r, NEAR_GLOBAL_EDGE);
    mask live = load_placed_edge(r, s->id, 2, &s->edge);
    s->origin = load_owned3(r, NEAR_POINTS);
    s->direction = zero3();
    s->to_unit = s->reach = R(0);
    if (has(r, NEAR_DIRECTIONS)) {
        s->direction = load_owned3(r, NEAR_DIRECTIONS);
        s->to_unit = unit_scale(largest_component(absolute3(s->direction)));
        s->direction = scale(s->direction, s->to_unit);
        s->reach = R(INFINITY);
        if (has(r, NEAR_TMAX))
            gather(r, NEAR_TMAX, owner_of(r, NEAR_TMAX), &s->reach, 1);
        s->reach /= s->to_unit;
        s->pair =
            approach_ray(s->origin, s->direction, s->reach, s->edge.points[0], s->edge.points[1]);
    } else {
        s->pair = approach_point(s->origin, s->edge.points[0], s->edge.points[1]);
    }
    s->gap = normalize(s->pair.gap);
    return live;
}

RG_KERNEL void near_edge_forward(row *r, const near_edge_state *s) {
    real ray_t = s->pair.along_ray * s->to_unit;
    emit_edge_ids(r, &s->edge, s->id);
    emit_flag(r, NEAR_VALID, all_lanes());
    emit_or(r, NEAR_DISTANCE, &s->gap.length, 1, R(INFINITY));
    emit3(r, NEAR_POINT, add_scaled(s->origin, s->direction, s->pair.along_ray));
    emit(r, NEAR_RAY_T, &ray_t, 1);
    emit3(r, NEAR_EDGE_POINT, between(s->edge.points[0], s->edge.points[1], s->pair.along_edge));
    emit(r, NEAR_EDGE_T, &s->pair.along_edge, 1);
}

/* The gap stays square to each of the edge e and the direction d whose parameter is not clamped.
 * With duals of those that are free, (dual_e, dual_d), the parameters change by
 *   ds = -dual_e . slip - dual_e . (dual_e (gap . de) + dual_d (gap . dd)),  dt = -(the same for
 * d), where slip is the change of the gap at fixed parameters. The distance does not feel either.
 */
RG_KERNEL void near_edge_vjp(row *r, const near_edge_state *s) {
    real grad_distance, grad_s, grad_t, along_edge = s->pair.along_edge,
                                        along_ray = s->pair.along_ray;
    cotangent(r, NEAR_DISTANCE, &grad_distance, 1);
    cotangent(r, NEAR_EDGE_T, &grad_s, 1);
    cotangent(r, NEAR_RAY_T, &grad_t, 1);
    vec3 grad_on_edge = cotangent3(r, NEAR_EDGE_POINT), grad_on_ray = cotangent3(r, NEAR_POINT);
    vec3 e =
        keep3((along_edge > R(0)) & (along_edge < R(1)), sub(s->edge.points[1], s->edge.points[0]));
    vec3 d = keep3((along_ray > R(0)) & (along_ray < s->reach), s->direction);
    grad_s += dot(grad_on_edge, e);
    grad_t = grad_t * s->to_unit + dot(grad_on_ray, d);

    real per_d = reciprocal_or_zero(squared_length(d));
    polar across = normalize(
        keep3(invert(s->pair.parallel) | (per_d == R(0)), add_scaled(e, d, -dot(e, d) * per_d)));
    vec3 dual_e = scale(across.unit, across.inverse_length);
    vec3 dual_d = add_scaled(scale(d, per_d), dual_e, -dot(e, d) * per_d);
    vec3 pull = add_scaled(scale(dual_d, grad_t), dual_e, -grad_s);
    vec3 grad_gap = add_scaled(pull, s->gap.unit, grad_distance);
    vec3 grad_e = scale(s->pair.gap, dot(pull, dual_e));

    accumulate(&grad_on_edge, grad_gap);
    accumulate(&grad_on_ray, negate(grad_gap));
    vec3 grad_points[2] = {sub(scale(grad_on_edge, R(1) - along_edge), grad_e),
                           add_scaled(grad_e, grad_on_edge, along_edge)};
    sink_placed_edge(r, &s->edge, 2, grad_points);
    sink_owned3(r, NEAR_POINTS, grad_on_ray);
    sink_owned3(r, NEAR_DIRECTIONS,
                scale(add_scaled(scale(grad_on_ray, along_ray), s->pair.gap, dot(pull, dual_d)),
                      s->to_unit));
}

RG_ROW_KERNEL(near_edge)
