/* What the searches of every device share. Boxes are exact and distances are never fused, so by
 * monotone rounding no point is nearer than its box. */
#ifndef RG_POINTS_DISTANCE_H
#define RG_POINTS_DISTANCE_H

#include "math/vector.h"

/* Copies a row of `columns` numbers to every stride-th of at least three; false unless finite. */
RG_KERNEL bool copy_point(scalar *target, ptrdiff_t stride, const scalar *row, int columns) {
    scalar zero = 0;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        zero += 0 * (target[k * stride] = k < columns ? row[k] : 0);
    for (int k = 3; k < columns; k++)
        zero += 0 * (target[k * stride] = row[k]);
    return zero == 0;
}

/* Lanes may hold boxes or points. With `low` and `high` swapped, it is to the farthest corner. */
RG_KERNEL real squared_gap(vec3 low, vec3 high, vec3 point) {
    vec3 gap = larger3(larger3(sub(low, point), sub(point, high)), zero3());
    return dot(gap, gap);
}

#endif
