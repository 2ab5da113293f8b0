/* A ray as the searches for nearest primitives see it. */
#ifndef RG_ACCEL_RAY_QUERY_H
#define RG_ACCEL_RAY_QUERY_H

#include "accel/closest.h"
#include "accel/point_query.h"

/* Scales the direction to about unit length by a power of two, which changes no rounding. */
RG_KERNEL bool read_direction(const rg_nearest_batch *batch, int64_t row, float direction[3],
                              float *reach) {
    float size = 0;
    bool finite = true;
    for (int k = 0; k < 3; k++) {
        direction[k] = (float)query_value(&batch->queries, &batch->directions, row, k);
        finite &= fabsf(direction[k]) <= 0x1p80F;
        size = RG_MAX(size, fabsf(direction[k]));
    }
    real to_unit = unit_scale(splat(size));
    for (int k = 0; k < 3; k++)
        direction[k] *= LANE(to_unit, 0);
    float tmax =
        batch->tmax.value ? (float)query_value(&batch->queries, &batch->tmax, row, 0) : INFINITY;
    *reach = tmax / LANE(to_unit, 0);
    return finite && size >= 0x1p-80F && tmax >= 0;
}

/* The ray lies behind the plane through its point nearest to a box's center, so the box's distance
 * from that plane is a bound. `error` covers the rounding here and in approach_ray. */
RG_KERNEL real least_squared_distance_from_ray(boxes b, const float *start, const float *heading,
                                               float reach) {
    vec3 origin = splat_point(start), direction = splat_point(heading);
    vec3 ones = make3(R(1), R(1), R(1)), half = scale(sub(b.high, b.low), R(0.5));
    vec3 center = add(sub(b.low, origin), half);
    real along = clamp_to(dot(center, direction) / squared_length(direction), splat(reach));
    vec3 gap = add_scaled(center, direction, -along);
    real size = dot(half, ones), error = (dot(absolute3(center), ones) + size) * R(0x1p-20);
    real length = root(squared_length(gap));
    real least = length - (dot(absolute3(gap), half) + R(2) * error * size) / length - R(2) * error;
    least = larger(least, R(0));
    return pick(size >= R(0), least * least, R(INFINITY));
}

#endif
