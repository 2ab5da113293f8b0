/* Outlines as seen from points of the scene. */
#include "visibility/outline.h"

typedef struct measure_in_world_state {
    placed_edge edge;
    real length;
} measure_in_world_state;

RG_KERNEL mask measure_in_world_load(row *r, measure_in_world_state *s) {
    mask live = load_placed_edge(r, row_numbers(r), 2, &s->edge) & load_flag(r, MEASURE_MASK);
    s->length = normalize(edge_vector(&s->edge, 1)).length;
    return live & (s->length > R(0));
}

RG_KERNEL void measure_in_world_forward(row *r, const measure_in_world_state *s) {
    emit_measure(r, &s->edge, s->length);
}

RG_FORWARD_KERNEL(measure_in_world)

typedef struct aim_at_outlines_state {
    vec3 start, end;
} aim_at_outlines_state;

/* Edges that coincide share their samples' weight, so all of them must count if any might. */
RG_KERNEL mask aim_at_outlines_load(row *r, aim_at_outlines_state *s) {
    placed_edge e;
    real t;
    mask live = load_placed_edge(r, load_int(r, AIM_DRAWN), 4, &e) & load_owned_flag(r, AIM_ACTIVE);
    load(r, AIM_SHARE, &t, 1);
    s->start = load_owned3(r, AIM_POINTS);
    s->end = point_on_edge(&e, t);
    return live & (is_outline(r, &e, s->start, true) | load_flag(r, AIM_COINCIDES));
}

RG_KERNEL void aim_at_outlines_forward(row *r, const aim_at_outlines_state *s) {
    emit3(r, AIM_START, s->start);
    emit3(r, AIM_END, s->end);
    emit_flag(r, AIM_OUTLINES, r->live);
}

RG_FORWARD_KERNEL(aim_at_outlines)

typedef struct secondary_sample_state {
    edge_sample sample;
    vec3 origin, normal;
    real tmin;
} secondary_sample_state;

RG_KERNEL mask secondary_sample_load(row *r, secondary_sample_state *s) {
    mask live = load_flag(r, SECONDARY_SEEN) & lanes_in_use(r);
    if (!any_of(live)) {
        memset(s, 0, sizeof *s);
        return live;
    }
    placed_edge e;
    s->sample.id = load_int(r, SAMPLE_DRAWN);
    live &= load_placed_edge(r, pick_int(live, s->sample.id, splat_int(-1)), 2, &e);
    load(r, SAMPLE_SHARE, &s->sample.t, 1);
    load(r, SAMPLE_DENSITY, &s->sample.pdf, 1);
    s->origin = load_owned3(r, SECONDARY_POINTS);
    vec3 point = point_on_edge(&e, s->sample.t);
    polar way = normalize(sub(point, s->origin));
    polar across = normalize(accurate_cross(normalize(edge_vector(&e, 1)).unit, way.unit));
    s->normal = across.unit;
    s->sample.weight = across.length * way.inverse_length * (way.inverse_length / s->sample.pdf) /
                       R(r->job->options[SAMPLING_COUNT]);
    /* Nothing lies before the edge, so the rays can skip the surface that they start on. */
    s->tmin = R(0.5) * way.length;
    real angle = clearance(r, &e, s->origin, point, s->normal) * way.inverse_length;
    part_directions(way.unit, scale(s->normal, angle), s->sample.directions);
    return live & (s->sample.weight > R(0)) & is_finite(s->sample.weight) & (angle < R(0.125));
}

RG_KERNEL void secondary_sample_forward(row *r, const secondary_sample_state *s) {
    emit_sample(r, &s->sample);
    emit3(r, SAMPLE_NORMAL, s->normal);
    emit3(r, SAMPLE_ORIGINS, s->origin);
    emit(r, SECONDARY_TMIN, &s->tmin, 1);
}

RG_FORWARD_KERNEL(secondary_sample)

typedef struct secondary_motion_state {
    moving_point moving;
    vec3 normal;
    real x_dot_n;
} secondary_motion_state;

RG_KERNEL mask secondary_motion_load(row *r, secondary_motion_state *s) {
    mask live = load_moving_point(r, &s->moving);
    s->normal = load3(r, MOTION_NORMAL);
    s->x_dot_n = dot(s->normal, sub(s->moving.point, load_owned3(r, MOTION_VIEWER)));
    return live & is_finite(s->x_dot_n);
}

RG_KERNEL void secondary_motion_forward(row *r, const secondary_motion_state *s) {
    emit3(r, MOTION_POINT, s->moving.point);
    emit(r, MOTION_X_DOT_N, &s->x_dot_n, 1);
}

RG_KERNEL void secondary_motion_vjp(row *r, const secondary_motion_state *s) {
    real grad;
    cotangent(r, MOTION_X_DOT_N, &grad, 1);
    sink_moving_point(r, &s->moving, scale(s->normal, grad));
    sink_owned3(r, MOTION_VIEWER, scale(s->normal, -grad));
}

RG_ROW_KERNEL(secondary_motion)
