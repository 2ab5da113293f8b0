/* How trees hold triangles without area. */
#ifndef RG_ACCEL_FLAT_TRIANGLE_H
#define RG_ACCEL_FLAT_TRIANGLE_H

#include "accel/triangle.h"
#include "accel/triangle_leaf.h"

/* Rounding to float32 can give a float64 triangle an area that it does not have. */
RG_INLINE bool has_zero_area_in_double(const rg_triangles *t, int64_t face) {
    const double *v = (const double *)t->vertices;
    const int32_t *corners = t->faces + 3 * face;
    double edges[2][3];
    for (int k = 0; k < 2; k++)
        for (int axis = 0; axis < 3; axis++)
            edges[k][axis] =
                v[3 * (int64_t)corners[k + 1] + axis] - v[3 * (int64_t)*corners + axis];
    bool zero = true;
    for (int k = 0; k < 3; k++)
        zero &= edges[0][k] * edges[1][(k + 1) % 3] == edges[1][k] * edges[0][(k + 1) % 3];
    return zero;
}

RG_KERNEL void keep_longest_side(mask flat, vec3 *c) {
    real sides[3];
    for (int k = 0; k < 3; k++)
        sides[k] = largest_component(absolute3(sub(c[(k + 1) % 3], c[(k + 2) % 3])));
    mask without_first = sides[0] > larger(sides[1], sides[2]);
    vec3 end = pick3(without_first | (sides[1] > sides[2]), c[2], c[1]);
    c[0] = pick3(flat & without_first, c[1], c[0]);
    c[1] = pick3(flat, end, c[1]);
    c[2] = pick3(flat, end, c[2]);
}

#endif
