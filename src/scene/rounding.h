/* How far the points of a face or an edge may be from where searches see them. */
#ifndef RG_SCENE_ROUNDING_H
#define RG_SCENE_ROUNDING_H

#include "math/vector.h"

RG_KERNEL vec3 farthest_from(const vec3 *points, int count, vec3 center) {
    vec3 most = absolute3(sub(points[0], center));
    for (int k = 1; k < count; k++)
        most = larger3(most, absolute3(sub(points[k], center)));
    return most;
}

/* One rounding for each world axis, from the points' size in the world and in their own space.
 * Searches measure those from the scene's `origin` and the shape's `frame`. */
RG_KERNEL vec3 rounding_error(const affine *to_world, const vec3 *local, const vec3 *placed,
                              int count, vec3 origin, vec3 frame) {
    const vec3 *c = to_world->columns;
    vec3 stretch[3] = {absolute3(c[0]), absolute3(c[1]), absolute3(c[2])};
    vec3 near = add(farthest_from(placed, count, origin),
                    blend(stretch, farthest_from(local, count, frame)));
    vec3 far =
        add(absolute3(origin), blend(stretch, absolute3(frame))); /* only float64 has these */
    return add_scaled(scale(near, R(0x1p-24)), far, R(0x1p-53));
}

#endif
