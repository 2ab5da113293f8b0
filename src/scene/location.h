/* Where a ray meets the face that the search found for it. */
#ifndef RG_SCENE_LOCATION_H
#define RG_SCENE_LOCATION_H

#include "accel/triangle.h"

typedef struct location {
    vec3 weights, p;
    real t;
} location;

RG_KERNEL real blend_wide(const wide *weights, real a, real b, real c) {
    return narrow(weights[0] * widen(a) + weights[1] * widen(b) + weights[2] * widen(c));
}

/* Repeats the search's test. That ran on float32 in object space, so here a winner can be just
 * outside its face, or even parallel to the ray. */
RG_KERNEL void locate(const vec3 *corners, vec3 origin, vec3 direction, location *s) {
    dominant_axis axis = find_dominant_axis(direction);
    vec3 turned[3] = {dominant_last(axis, corners[0]), dominant_last(axis, corners[1]),
                      dominant_last(axis, corners[2])};
    crossing c =
        cross_triangle(dominant_last(axis, origin), dominant_last(axis, direction), turned);
    s->t = narrow(c.t);
    s->weights =
        add(make3(narrow(c.weights[0]), narrow(c.weights[1]), narrow(c.weights[2])), zero3());
    s->p = make3(blend_wide(c.weights, corners[0].x, corners[1].x, corners[2].x),
                 blend_wide(c.weights, corners[0].y, corners[1].y, corners[2].y),
                 blend_wide(c.weights, corners[0].z, corners[1].z, corners[2].z));
    mask finite = is_finite(s->t) & is_finite3(s->weights);
    mask kept = finite & (RG_DOUBLE ? all_lanes() : c.inside);
    if (all_of(kept))
        return;
    vec3 weights = pick3(finite, larger3(s->weights, zero3()), make3(R(1), R(1), R(1)));
    s->weights =
        pick3(kept, s->weights, scale(weights, R(1) / (weights.x + weights.y + weights.z)));
    s->p = pick3(kept, s->p, blend(corners, s->weights));
    polar along = normalize(direction);
    s->t = pick(kept, s->t, dot(sub(s->p, origin), along.unit) * along.inverse_length);
}

#endif
