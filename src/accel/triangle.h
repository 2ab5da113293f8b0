/* The ray-triangle test: shear space so that the ray becomes the z axis, then see which side of
 * each edge the origin lies on (Woop, Benthin and Wald, 2013).
 *
 * It runs in double with exact signs. Triangles that share an edge or a corner compute the same
 * numbers for it, so no ray passes between them. And t is right to float32 rounding, for slivers
 * and huge triangles too, so a hit always lies in its padded box: no tree can cull a winner, and
 * every search that uses this test equals brute force. */
#ifndef RG_ACCEL_TRIANGLE_H
#define RG_ACCEL_TRIANGLE_H

#include "accel/box.h"
#include "math/vector.h"

/* Which component of a direction is largest. If neither of these, z. */
typedef struct dominant_axis {
    mask is_x, is_y;
} dominant_axis;

RG_KERNEL dominant_axis find_dominant_axis(vec3 direction) {
    vec3 size = absolute3(direction);
    dominant_axis axis = {(size.x >= size.y) & (size.x >= size.z),
                          (size.y > size.x) & (size.y >= size.z)};
    return axis;
}

/* Rotates the components so that the dominant one comes last, as the tests below expect. */
RG_KERNEL vec3 dominant_last(dominant_axis axis, vec3 v) {
    return pick3(axis.is_x, make3(v.y, v.z, v.x), pick3(axis.is_y, make3(v.z, v.x, v.y), v));
}

RG_KERNEL vec3 dominant_restored(dominant_axis axis, vec3 v) {
    return dominant_last((dominant_axis){axis.is_y, axis.is_x}, v);
}

/* A triangle as seen along a line. Each side has the sign of the opposite corner's weight. */
typedef struct sheared {
    wide x[3], y[3], z[3], sides[3];
} sheared;

RG_KERNEL sheared shear_triangle(vec3 origin, const wide *direction, const vec3 *corners) {
    sheared s;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        s.z[k] = widen(corners[k].z) - widen(origin.z);
        s.x[k] = (widen(corners[k].x) - widen(origin.x)) * direction[2] - direction[0] * s.z[k];
        s.y[k] = (widen(corners[k].y) - widen(origin.y)) * direction[2] - direction[1] * s.z[k];
    }
    s.sides[0] = difference_of_products(s.x[2], s.y[1], s.y[2], s.x[1]);
    s.sides[1] = difference_of_products(s.x[0], s.y[2], s.y[0], s.x[2]);
    s.sides[2] = difference_of_products(s.x[1], s.y[0], s.y[1], s.x[0]);
    return s;
}

/* Where a ray's line meets a triangle's plane. Not finite if the two are parallel. */
typedef struct crossing {
    wide weights[3], t;
    mask inside;
} crossing;

RG_KERNEL crossing cross_triangle(vec3 origin, vec3 direction, const vec3 *corners) {
    wide d[3] = {widen(direction.x), widen(direction.y), widen(direction.z)};
    sheared s = shear_triangle(origin, d, corners);
    wide per_t = 1.0 / ((s.sides[0] + s.sides[1] + s.sides[2]) * d[2]), per_weight = per_t * d[2];
    crossing c;
    c.t = (s.sides[0] * s.z[0] + s.sides[1] * s.z[1] + s.sides[2] * s.z[2]) * per_t;
    c.inside = all_lanes();
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        c.weights[k] = s.sides[k] * per_weight;
        c.inside &= narrow(c.weights[k]) >= R(0);
    }
    return c;
}

/* `outside` is negative where the sides all have one sign, and is off by less than `margin`. */
typedef struct rough_sides {
    real outside, margin;
} rough_sides;

/* `shear` is direction.xy / direction.z.
 *
 * With u = 2^-24, reach the largest |x| or |y|, and size the largest of that and |z|, each x and y
 * is off by under 9 u size, 2 of them from rounding a segment's direction, and each side by under
 * 48 u size (reach + 4 u size). */
RG_KERNEL rough_sides rough_sides_of(vec3 origin, real shear_x, real shear_y, const vec3 *corners) {
    real x[3], y[3], z[3];
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        z[k] = origin.z - corners[k].z;
        x[k] = rough_multiply_add(shear_x, z[k], corners[k].x - origin.x);
        y[k] = rough_multiply_add(shear_y, z[k], corners[k].y - origin.y);
    }
    real a = rough_multiply_add(x[2], y[1], -(y[2] * x[1]));
    real b = rough_multiply_add(x[0], y[2], -(y[0] * x[2]));
    real c = rough_multiply_add(x[1], y[0], -(y[1] * x[0]));
    real reach = larger(larger(larger_magnitude(x[0], y[0]), larger_magnitude(x[1], y[1])),
                        larger_magnitude(x[2], y[2]));
    real size = larger(larger_magnitude(z[0], z[1]), larger_magnitude(z[2], reach));
    real margin = rough_multiply_add(size * R(0x1.8p-19),
                                     rough_multiply_add(size, R(0x1p-22), reach), R(FLT_MIN));
    rough_sides sides = {smaller(-smaller(smaller(a, b), c), larger(larger(a, b), c)), margin};
    return sides;
}

/* A cheap filter, true wherever cross_triangle is inside and seldom elsewhere; false for NaN
 * corners. */
RG_KERNEL mask may_cross_triangle(vec3 origin, real shear_x, real shear_y, const vec3 *corners) {
    rough_sides sides = rough_sides_of(origin, shear_x, shear_y, corners);
    return sides.outside <= sides.margin;
}

/* rg_padded_box, in lanes. */
RG_KERNEL void pad_boxes(real *low, real *high) {
    real by_size = largest_component(sub(from_array(high), from_array(low))) * R(RG_PAD_BY_SIZE);
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        real pad = larger_magnitude(low[axis], high[axis]) * R(RG_PAD_BY_POSITION) + by_size;
        low[axis] -= pad;
        high[axis] += pad;
    }
}

/* The cross product of the edges from corner 0. */
RG_KERNEL void wide_normal(const vec3 *corners, wide *normal) {
    wide a[3] = {widen(corners[1].x) - widen(corners[0].x),
                 widen(corners[1].y) - widen(corners[0].y),
                 widen(corners[1].z) - widen(corners[0].z)};
    wide b[3] = {widen(corners[2].x) - widen(corners[0].x),
                 widen(corners[2].y) - widen(corners[0].y),
                 widen(corners[2].z) - widen(corners[0].z)};
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        normal[k] = a[(k + 1) % 3] * b[(k + 2) % 3] - b[(k + 1) % 3] * a[(k + 2) % 3];
}

/* Whether the corners are exactly in line, as far as double can tell. */
RG_KERNEL mask has_zero_area(const vec3 *corners) {
    wide normal[3];
    wide_normal(corners, normal);
    mask zero = all_lanes();
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) /* scaled up so that narrowing cannot underflow */
        zero &= narrow(normal[k] * 0x1p400) == R(0);
    return zero;
}

#endif
