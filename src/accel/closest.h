/* The closest points of triangles, segments and rays. Nothing here multiplies more than two
 * lengths, so float32 serves from 1e-18 to 1e18. */
#ifndef RG_ACCEL_CLOSEST_H
#define RG_ACCEL_CLOSEST_H

#include "math/vector.h"

#define RG_EPSILON (RG_DOUBLE ? DBL_EPSILON : FLT_EPSILON)

/* NaN gives 0. */
RG_KERNEL real clamp_to(real value, real most) { return smaller(larger(value, R(0)), most); }

RG_KERNEL real squared_length(vec3 a) { return dot(a, a); }

/* Where along a segment the origin is nearest, from 0 at `start` to 1 at start + edge. */
RG_KERNEL real nearest_fraction(vec3 start, vec3 edge) {
    return clamp_to(-dot(start, edge) / squared_length(edge), R(1));
}

/* Exact at both ends, so that segments which share one tie there. */
RG_KERNEL vec3 between(vec3 a, vec3 b, real fraction) {
    return add_scaled(scale(a, R(1) - fraction), b, fraction);
}

/* A triangle's plane, in which its corners are (0, 0), (1, 0) and (apex, 1). */
typedef struct triangle_plane {
    real squared_base, squared_height;
} triangle_plane;

/* The fraction of the side from (0, 0) to (run, rise) that is nearest to (x, y), and the squared
 * distance within the plane. */
RG_KERNEL real nearest_on_side(triangle_plane plane, real run, real x, real y, real *squared) {
    real weighted = plane.squared_base * run;
    real fraction = clamp_to(
        (weighted * x + plane.squared_height * y) / (weighted * run + plane.squared_height), R(1));
    x -= fraction * run;
    y -= fraction;
    *squared = plane.squared_base * x * x + plane.squared_height * y * y;
    return fraction;
}

/* The barycentric weights of the triangle's point nearest to `point`; none is negative.
 * Orthogonalizing both the second edge and the point keeps slivers as accurate as other faces, and
 * sides are compared within the plane, where a distant point does not drown their differences. */
RG_KERNEL vec3 nearest_weights(vec3 point, const vec3 *corners) {
    vec3 base = sub(corners[1], corners[0]), other = sub(corners[2], corners[0]);
    vec3 offset = sub(point, corners[0]);
    triangle_plane plane;
    plane.squared_base = squared_length(base);
    real per_base = R(1) / larger(plane.squared_base, R(RG_DOUBLE ? DBL_MIN : FLT_MIN));
    real x = dot(offset, base) * per_base, apex = dot(other, base) * per_base;
    vec3 height = add_scaled(other, base, -apex);
    plane.squared_height = squared_length(height);
    real y = dot(add_scaled(offset, base, -x), height) /
             larger(plane.squared_height, R(RG_DOUBLE ? DBL_MIN : FLT_MIN));

    real on_base = clamp_to(x, R(1)), past = x - on_base, to_left, to_right;
    real to_base = plane.squared_base * past * past + plane.squared_height * y * y;
    real on_left = nearest_on_side(plane, apex, x, y, &to_left);
    real on_right = nearest_on_side(plane, apex - R(1), x - R(1), y, &to_right);
    vec3 weights = pick3(to_left < to_base, make3(R(1) - on_left, R(0), on_left),
                         make3(R(1) - on_base, on_base, R(0)));
    weights = pick3(to_right < smaller(to_left, to_base), make3(R(0), R(1) - on_right, on_right),
                    weights);
    real second = x - y * apex, first = R(1) - second - y;
    return pick3((first > R(0)) & (second > R(0)) & (y > R(0)), make3(first, second, y), weights);
}

/* From the point to the triangle's point with these weights. */
RG_KERNEL vec3 gap_to_triangle(vec3 point, const vec3 *corners, vec3 weights) {
    vec3 relative[3] = {sub(corners[0], point), sub(corners[1], point), sub(corners[2], point)};
    return blend(relative, weights);
}

/* The closest pair of a ray and a segment; `gap` goes from the ray to the segment. */
typedef struct approach {
    real along_ray, along_edge;
    vec3 gap;
    mask parallel;
} approach;

RG_KERNEL approach approach_point(vec3 point, vec3 start, vec3 end) {
    vec3 from = sub(start, point);
    approach a;
    a.along_ray = R(0);
    a.along_edge = nearest_fraction(from, sub(end, start));
    a.gap = between(from, sub(end, point), a.along_edge);
    a.parallel = splat_int(0);
    return a;
}

/* The direction must be near unit length. Of a parallel ray's closest pairs, this is the first. */
RG_KERNEL approach approach_ray(vec3 origin, vec3 direction, real reach, vec3 start, vec3 end) {
    vec3 from = sub(start, origin), to = sub(end, origin), edge = sub(end, start);
    real per_length = R(1) / squared_length(direction), advance = dot(edge, direction) * per_length;
    vec3 across = add_scaled(edge, direction, -advance);
    vec3 aside = add_scaled(from, direction, -dot(from, direction) * per_length);
    approach a;
    a.parallel = squared_length(across) <= squared_length(edge) * R(16 * RG_EPSILON * RG_EPSILON);
    a.along_edge = pick(a.parallel, keep(advance < R(0), R(1)), nearest_fraction(aside, across));
    real unclamped = dot(between(from, to, a.along_edge), direction) * per_length;
    a.along_ray = clamp_to(unclamped, reach);
    vec3 on_ray = scale(direction, a.along_ray);
    a.along_edge =
        pick(a.along_ray == unclamped, a.along_edge, nearest_fraction(sub(from, on_ray), edge));
    a.gap = sub(between(from, to, a.along_edge), on_ray);
    return a;
}

#endif
