/* The solid angle of a curtain that hangs from a segment; see winding.h. */
#ifndef RG_ACCEL_CURTAIN_H
#define RG_ACCEL_CURTAIN_H

#include "math/elementary.h"
#include "math/vector.h"

/* A number whose exact sign says on which side of a -> b the point lies, seen from above: positive
 * on the left. The point counts as moved by (e, e^2), so it is 0 only for a vertical segment. */
RG_KERNEL real side_from_above(vec3 point, vec3 a, vec3 b, wide *area) {
    wide x = widen(point.x), y = widen(point.y);
    *area = difference_of_products(widen(a.x) - x, widen(b.y) - y, widen(a.y) - y, widen(b.x) - x);
    real side = narrow(*area * (RG_DOUBLE ? 1 : 0x1p400)); /* so that narrowing cannot underflow */
    return pick(side != R(0), side, pick(a.y != b.y, a.y - b.y, b.x - a.x));
}

/* A direction's stereographic projection from the zenith, as (x, y) / z with none of them large. */
RG_KERNEL vec3 project_from_zenith(vec3 v) {
    real to_unit = unit_scale(larger(absolute(v.x), absolute(v.y)));
    real x = v.x * to_unit, y = v.y * to_unit,
         z = smaller(larger(v.z * to_unit, R(-1e15)), R(1e15));
    real squared = x * x + y * y, sum = root(squared + z * z) + absolute(z);
    vec3 above = make3(pick(squared > R(0), x, R(-1)), y, squared / sum);
    real per_sum = reciprocal_or_zero(sum);
    return pick3(v.z > R(0), above, make3(x * per_sum, y * per_sum, R(1)));
}

/* In turns, between -1/2 and 1/2. It jumps where the segment passes over the point, exactly when
 * the count of faces above does. */
RG_KERNEL real curtain_angle(vec3 point, vec3 a, vec3 b) {
    wide area;
    vec3 u = project_from_zenith(sub(a, point)), v = project_from_zenith(sub(b, point));
    real sine = with_sign_of(absolute(u.x * v.y - u.y * v.x), side_from_above(point, a, b, &area));
    return angle_of(sine, dot(u, v)) * R(0.5 / RG_PI);
}

#endif
