/* Starts rays just off the surfaces that others have hit.
 *
 * The search is exact for the float32 points it is given, so an origin need only clear the rounding
 * of p, of the face's corners, and of its own way into the search. Near a concave edge it must
 * also clear the other wall, so it keeps away from its face's edges, and it backs off toward where
 * the ray came from, for walls that stand on the face without sharing an edge. */
#ifndef RG_SCENE_SPAWN_H
#define RG_SCENE_SPAWN_H

#include "scene/placed_face.h"
#include "scene/rounding.h"

/* In units of the float32 rounding error of the face's coordinates. The inset serves wedges down
 * to about five degrees. */
#define OFFSET 5
#define RETREAT 16
#define INSET 128
#define MOST_SHIFT (16 * INSET)

/* Moves straight away from edge k until its weight is `least`, at most half way to another edge. */
RG_KERNEL vec3 leave_edge(vec3 weights, real weight, real least, const vec3 *gradients,
                          polar away) {
    vec3 rate = dot_each(gradients, away.unit);
    real step = (least - weight) * away.inverse_length;
    real w[3] = {weights.x, weights.y, weights.z}, rates[3] = {rate.x, rate.y, rate.z};
    for (int k = 0; k < 3; k++)
        step = pick(rates[k] < R(0), smaller(step, w[k] / (R(-2) * rates[k])), step);
    return add_scaled(weights, rate, larger(step, R(0)));
}

/* Weights of a point near these that is `margin` inside every edge, or as far as the face allows.
 */
RG_KERNEL vec3 inset(vec3 weights, const vec3 *gradients, real margin) {
    vec3 ones = make3(R(1.01), R(1.01), R(1.01)); /* for bounds on lengths, which need no root */
    if (all_of((weights.x > margin * dot(absolute3(gradients[0]), ones)) &
               (weights.y > margin * dot(absolute3(gradients[1]), ones)) &
               (weights.z > margin * dot(absolute3(gradients[2]), ones))))
        return weights;
    polar away[3] = {normalize(gradients[0]), normalize(gradients[1]), normalize(gradients[2])};
    vec3 least = scale(make3(away[0].length, away[1].length, away[2].length), margin);
    least = scale(least, R(1) / larger(least.x + least.y + least.z, R(1)));
    if (!any_of((weights.x < least.x) | (weights.y < least.y) | (weights.z < least.z)))
        return weights;
    vec3 moved = leave_edge(weights, weights.x, least.x, gradients, away[0]);
    moved = leave_edge(moved, moved.y, least.y, gradients, away[1]);
    moved = leave_edge(moved, moved.z, least.z, gradients, away[2]);
    /* In a corner that is not enough; the other weights make room in proportion. */
    vec3 excess = larger3(sub(moved, least), zero3());
    real room = R(1) - (least.x + least.y + least.z);
    moved = add_scaled(least, excess, room * reciprocal_or_zero(excess.x + excess.y + excess.z));
    return pick3((weights.x < least.x) | (weights.y < least.y) | (weights.z < least.z), moved,
                 weights);
}

/* For a ray from `source` that has hit p, and leaves along `direction`. The ports are of the
 * scene's frames and origin. */
RG_KERNEL vec3 spawn_origin(const row *r, int frames_port, int origin_port, const placed_face *f,
                            vec3 p, vec3 weights, vec3 source, vec3 direction) {
    vec3 gradients[3];
    vec3 error =
        rounding_error(&f->to_world, f->local, f->corners, 3, gather3(r, origin_port, splat_int(0)),
                       gather3(r, frames_port, f->shape));
    real unit = largest_component(error);

    weight_gradients(f->edges, f->normal, gradients);
    polar back = normalize(sub(source, p));
    real retreat = smaller(R(RETREAT) * unit, R(0.5) * back.length);
    vec3 moved = add_scaled(weights, dot_each(gradients, back.unit), retreat);
    vec3 change = sub(inset(moved, gradients, R(INSET) * unit), weights);
    vec3 shift = add_scaled(scale(f->edges[0], change.y), f->edges[1], change.z);
    if (!all_of(largest_component(absolute3(shift)) < R(0.5 * MOST_SHIFT) * unit))
        shift = scale(shift, smaller(R(MOST_SHIFT) * unit / normalize(shift).length, R(1)));

    real offset = R(OFFSET) * dot(absolute3(f->normal.unit), error) + R(0x1p-16) * unit;
    offset = with_sign_of(offset, dot(f->normal.unit, direction) + R(0));
    return add(p, add_scaled(shift, f->normal.unit, offset));
}

#endif
