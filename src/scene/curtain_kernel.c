/* A winding number up to a whole number, as a sum with a slot for each open edge. */
#include "accel/curtain.h"
#include "accel/tree.h"
#include "scene/placed_edge.h"
#include "scene/proximity.h"

typedef struct curtain_state {
    placed_edge edge;
    vec3 point;
    ints owner;
} curtain_state;

RG_KERNEL mask curtain_load(row *r, curtain_state *s) {
    mask live = load_owned_flag(r, CURTAIN_ACTIVE);
    ints id = slot_numbers(r);
    s->point = load_owned3(r, CURTAIN_POINTS);
    s->owner = owner_of(r, CURTAIN_SUM);
    if (has(r, CURTAIN_SHAPES)) {
        ints shape, first, end;
        gather_ints(r, CURTAIN_SHAPES, owner_of(r, CURTAIN_SHAPES), &shape, 1);
        shape = pick_int(live, shape, splat_int(0));
        gather_ints(r, CURTAIN_OFFSETS, shape, &first, 1);
        gather_ints(r, CURTAIN_OFFSETS, shape + 1, &end, 1);
        id += first;
        live &= id < end;
    }
    return live & load_placed_edge(r, id, 2, &s->edge) & is_finite3(s->point) &
           (largest_component(absolute3(s->point)) <= R(4 * RG_MAX_COORDINATE));
}

RG_KERNEL void curtain_forward(row *r, const curtain_state *s) {
    real turns = -curtain_angle(s->point, s->edge.points[0], s->edge.points[1]);
    emit_sum(r, CURTAIN_SUM, &s->owner, NULL, 1, &turns, 1);
}

/* The solid angle that a moving edge sweeps: the law of Biot and Savart. What the curtains add to
 * that cancels from edge to edge, as a rim is made of loops. */
RG_KERNEL void curtain_vjp(row *r, const curtain_state *s) {
    real grad;
    cotangent_of_sum(r, CURTAIN_SUM, &s->owner, NULL, 1, &grad, 1);
    polar a = normalize(sub(s->edge.points[0], s->point)),
          b = normalize(sub(s->edge.points[1], s->point));
    vec3 middle = add(a.unit, b.unit);
    vec3 swept = scale(cross(a.unit, b.unit), reciprocal_or_zero(dot(middle, middle)));
    swept = scale(swept, grad * R(-0.5 / RG_PI));
    vec3 grad_points[2] = {scale(swept, a.inverse_length), scale(swept, b.inverse_length)};
    sink_placed_edge(r, &s->edge, 2, grad_points);
    sink_owned3(r, CURTAIN_POINTS, negate(add(grad_points[0], grad_points[1])));
}

RG_ROW_KERNEL(curtain)
