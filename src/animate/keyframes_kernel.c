/* Values between keys, by glTF's rules. A row is a channel at a time. It works out its whole
 * quaternion; a plain channel stands in the w of one. */
#include "animate/keyframes.h"
#include "animate/quaternion.h"
#include "backend/row.h"
#include "math/elementary.h"
#include "raygrad/deformation.h"

/* The result blends the two keys' values, the first's tangent out and the second's tangent in. */
enum { KEY_TERMS = 4 };

typedef struct keyframe_state {
    int group, terms;
    bool is_arc;
    ints keys[2], elements[2], component;
    real laps, span, u, u_rate; /* u runs from 0 to 1 between the keys */
    versor ends[2];
    real side, arc_square;
    quaternion points[KEY_TERMS], sum;
    real weights[KEY_TERMS], by_u[KEY_TERMS], by_arc[2];
} keyframe_state;

RG_KERNEL int port_of_term(int term) {
    return term < 2 ? KEY_VALUES : term == 2 ? KEY_OUT_TANGENTS : KEY_IN_TANGENTS;
}

RG_KERNEL mask find_keys(const row *r, keyframe_state *s, real t) {
    const scalar *times = (const scalar *)port_of(r, KEY_TIMES)->value;
    int64_t last = port_of(r, KEY_TIMES)->length - 1;
    scalar period = times[last] - times[0];
    real start = R(0), end = R(0);
    s->laps = R(0);
    s->keys[0] = s->keys[1] = splat_int(0);
    for (int lane = 0; lane < RG_LANES; lane++) {
        if (r->job->options[KEY_LOOP] != 0 && last) {
            LANE(s->laps, lane) = (scalar)floor((double)((LANE(t, lane) - times[0]) / period));
            LANE(t, lane) -= LANE(s->laps, lane) * period;
        }
        int64_t key = 0;
        for (int64_t left = last; left > 1; left -= left / 2)
            key += times[key + left / 2] <= LANE(t, lane) ? left / 2 : 0;
        LANE(s->keys[0], lane) = (scalar_int)key;
        LANE(s->keys[1], lane) = (scalar_int)RG_MIN(key + 1, last);
        LANE(start, lane) = times[key];
        LANE(end, lane) = times[RG_MIN(key + 1, last)];
    }
    s->span = end - start;
    s->u = pick(t >= end, R(1), keep(t > start, (t - start) / s->span));
    s->u_rate = keep((t >= start) & (t <= end), reciprocal_or_zero(s->span));
    if (r->job->options[KEY_INTERPOLATION] == RG_STEP_KEYS) {
        s->u = keep(t >= end, R(1));
        s->u_rate = R(0);
    }
    return absolute(t) >= R(0);
}

/* sin(x) / x and its derivative, both by the square of x, up to a quarter turn. */
RG_ROUTINE real sinc_of_square(const real *square, real *slope) {
    real value = R(1);
    *slope = R(0);
    for (int k = RG_DOUBLE ? 22 : 12; k > 0; k -= 2) {
        *slope = (*slope * *square + value) * R(-1.0 / (k * (k + 1)));
        value = R(1) - value * *square * R(1.0 / (k * (k + 1)));
    }
    return value;
}

/* Slerp's weights, but for a common factor: sin(u arc) / arc, which is smooth at no arc. */
RG_KERNEL void weigh_arc(keyframe_state *s) {
    for (int k = 0; k < 2; k++)
        s->ends[k] = normalize_quaternion(s->points[k]);
    s->side = pick(dot_quaternions(s->ends[0].unit, s->ends[1].unit) < R(0), R(-1), R(1));
    s->points[0] = s->ends[0].unit;
    s->points[1] = scale_quaternion(s->ends[1].unit, s->side);
    quaternion apart = add_quaternions(s->points[0], scale_quaternion(s->points[1], R(-1)));
    quaternion joined = add_quaternions(s->points[0], s->points[1]);
    real arc =
        R(2) * angle_of(root(dot_quaternions(apart, apart)), root(dot_quaternions(joined, joined)));
    s->arc_square = arc * arc;
    for (int k = 0; k < 2; k++) {
        real share = s->weights[k], square = share * share * s->arc_square, slope;
        real sinc = sinc_of_square(&square, &slope);
        s->weights[k] *= sinc;
        s->by_u[k] *= sinc + R(2) * square * slope;
        s->by_arc[k] = share * share * share * slope;
    }
}

/* The tangents' weights still lack the span. */
RG_KERNEL void weigh_cubic(keyframe_state *s) {
    real u = s->u, v = R(1) - u;
    s->weights[0] = v * v * (R(1) + R(2) * u);
    s->weights[1] = u * u * (R(1) + R(2) * v);
    s->weights[2] = u * v * v;
    s->weights[3] = -u * u * v;
    s->by_u[0] = R(-6) * u * v;
    s->by_u[1] = R(6) * u * v;
    s->by_u[2] = v * (v - R(2) * u);
    s->by_u[3] = u * (u - R(2) * v);
}

RG_KERNEL real span_of_term(const keyframe_state *s, int term) { return term < 2 ? R(1) : s->span; }

RG_ROUTINE mask keyframe_load(row *r, keyframe_state *s) {
    real t;
    gather(r, KEY_T, owner_of(r, KEY_T), &t, 1);
    mask live = find_keys(r, s, t);
    s->group = (int)rg_dim(&r->job->dims, KEY_GROUP);
    s->terms = r->job->options[KEY_INTERPOLATION] == RG_CUBIC_KEYS ? KEY_TERMS : 2;
    s->is_arc = s->group > 1 && r->job->options[KEY_INTERPOLATION] == RG_LINEAR_KEYS;
    ints channel = slot_numbers(r);
    s->component = channel & (s->group - 1);
    for (int k = 0; k < 2; k++) {
        s->elements[k] = s->keys[k] * r->job->slots + channel - s->component;
        s->weights[k] = k ? s->u : R(1) - s->u;
        s->by_u[k] = R(k ? 1 : -1);
    }
    for (int term = 0; term < s->terms; term++) {
        real point[4] = {R(0), R(0), R(0), R(0)};
        for (int k = 0; k < s->group; k++)
            gather(r, port_of_term(term), s->elements[term % 2] + k, point + k, 1);
        s->points[term] = quaternion_from_array(point);
    }
    if (s->terms == KEY_TERMS)
        weigh_cubic(s);
    if (s->is_arc)
        weigh_arc(s);
    s->sum = scale_quaternion(s->points[0], s->weights[0]);
    for (int k = 1; k < s->terms; k++)
        s->sum = add_quaternions(
            s->sum, scale_quaternion(s->points[k], s->weights[k] * span_of_term(s, k)));
    return live;
}

RG_ROUTINE void keyframe_forward(row *r, const keyframe_state *s) {
    real components[4];
    quaternion_to_array(s->group > 1 ? normalize_quaternion(s->sum).unit : s->sum, components);
    for (int k = 1; k < s->group; k++)
        components[0] = pick(s->component == k, components[k], components[0]);
    emit(r, KEY_RESULT, components, 1);
}

RG_KERNEL void times_vjp(row *r, const keyframe_state *s, real grad_u, real grad_span) {
    real grad_t = grad_u * s->u_rate, grad_end = grad_span - grad_t * s->u;
    real grads[4] = {-grad_t - grad_end, grad_end, grad_t * s->laps, -grad_t * s->laps};
    ints last = splat_int((scalar_int)port_of(r, KEY_TIMES)->length - 1);
    ints keys[4] = {s->keys[0], s->keys[1], splat_int(0), last};
    sink_at(r, KEY_T, 0, owner_of(r, KEY_T), &grad_t, 1);
#pragma GCC unroll 1
    for (int k = 0; k < 4; k++)
        sink_at(r, KEY_TIMES, k, keys[k], grads + k, 1);
}

RG_ROUTINE void keyframe_vjp(row *r, const keyframe_state *s) {
    real given, components[4], grad_u = R(0), grad_span = R(0), grad_arc = R(0);
    cotangent(r, KEY_RESULT, &given, 1);
    for (int k = 0; k < 4; k++)
        components[k] = keep(s->component == k, given);
    quaternion grad = quaternion_from_array(components);
    if (s->group > 1)
        grad = normalize_quaternion_vjp(normalize_quaternion(s->sum), grad);
    for (int k = 0; k < s->terms; k++) {
        real along = dot_quaternions(grad, s->points[k]);
        grad_u += along * s->by_u[k] * span_of_term(s, k);
        grad_span += k < 2 ? R(0) : along * s->weights[k];
        grad_arc += s->is_arc ? along * s->by_arc[k] : R(0);
    }
    times_vjp(r, s, grad_u, grad_span);
    for (int term = 0; term < s->terms; term++) {
        quaternion own = scale_quaternion(grad, s->weights[term] * span_of_term(s, term));
        if (s->is_arc) {
            real slope, grad_cosine = R(-2) * grad_arc / sinc_of_square(&s->arc_square, &slope);
            own = add_quaternions(own, scale_quaternion(s->points[1 - term], grad_cosine));
            own = scale_quaternion(own, term ? s->side : R(1));
            own = normalize_quaternion_vjp(s->ends[term], own);
        }
        quaternion_to_array(own, components);
        for (int k = 0; k < s->group; k++)
            sink_at(r, port_of_term(term), (term == 1) * s->group + k, s->elements[term % 2] + k,
                    components + k, 1);
    }
}

RG_ROW_KERNEL(keyframe)
