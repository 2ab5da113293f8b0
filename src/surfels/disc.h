/* The ray-surfel test, by Cramer's rule (Moller and Trumbore, 1997).
 *
 * It runs in double, where products of floats neither overflow nor cancel badly. So a hit lies in
 * its padded box, no tree can cull one, and every search that uses this test equals brute force. */
#ifndef RG_SURFELS_DISC_H
#define RG_SURFELS_DISC_H

#include "math/elementary.h"
#include "math/vector.h"
#include "raygrad/surfels.h"

typedef struct disc {
    vec3 center, tangents[2];
} disc;

typedef struct wide3 {
    wide x, y, z;
} wide3;

RG_KERNEL wide3 widen3(vec3 a) {
    wide3 w = {widen(a.x), widen(a.y), widen(a.z)};
    return w;
}

RG_KERNEL wide wide_dot(wide3 a, wide3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

RG_KERNEL wide3 wide_cross(wide3 a, wide3 b) {
    wide3 w = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
    return w;
}

/* Where a ray's line meets a disc's plane. Not finite if the two are parallel. */
typedef struct disc_crossing {
    real t, a, b, radius_squared;
    wide per_volume; /* 1 / (direction . (tangent_u x tangent_v)) */
} disc_crossing;

RG_KERNEL disc_crossing cross_disc(wide3 origin, wide3 direction, const disc *d) {
    wide3 center = widen3(d->center), u = widen3(d->tangents[0]), v = widen3(d->tangents[1]);
    wide3 gap = {center.x - origin.x, center.y - origin.y, center.z - origin.z};
    wide3 normal = wide_cross(u, v), moment = wide_cross(gap, direction);
    disc_crossing c;
    c.per_volume = 1.0 / wide_dot(direction, normal);
    c.t = narrow(wide_dot(gap, normal) * c.per_volume);
    c.a = narrow(wide_dot(moment, v) * c.per_volume);
    c.b = R(0) - narrow(wide_dot(moment, u) * c.per_volume);
    c.radius_squared = c.a * c.a + c.b * c.b;
    return c;
}

RG_KERNEL real largest_magnitude(vec3 a) {
    return larger_magnitude(larger_magnitude(a.x, a.y), a.z);
}

/* About 1 / (cosine of the incidence * sine between the tangents), which is what errors in the
 * crossing grow by. `speed` is the direction's largest magnitude. */
RG_KERNEL real obliqueness(const disc *d, const disc_crossing *c, wide speed) {
    wide size = widen(largest_magnitude(d->tangents[0])) * widen(largest_magnitude(d->tangents[1]));
    return absolute(narrow(size * speed * c->per_volume));
}

/* Past this, as far as float32 can tell, the ray is parallel or the disc has no area. */
#define MOST_OBLIQUENESS 0x1p22

RG_KERNEL real gaussian_weight(const disc_crossing *c) {
    return exponential(R(-0.5) * c->radius_squared);
}

RG_KERNEL real capped_alpha(real opacity, real weight, real cap) {
    return smaller(opacity * weight, cap);
}

/* ln a for a finite a >= 1, to float32 rounding, by the series of artanh. */
RG_KERNEL real logarithm_above_one(real a) {
    ints whole = (to_bits(a) - to_bits(R(0.70710678118654752440))) >> RG_MANTISSA_BITS;
    real rest = from_bits(to_bits(a) - (whole << RG_MANTISSA_BITS));
    real ratio = (rest - R(1)) / (rest + R(1)), sum = R(0);
    for (int k = 9; k > 0; k -= 2)
        sum = sum * (ratio * ratio) + R(2.0 / k);
    return RG_CONVERT(whole, real) * R(0.69314718055994530942) + sum * ratio;
}

/* The largest a^2 + b^2 of a hit, or -1. At 16 standard deviations the weight is 0 in float32. */
RG_KERNEL real reach_squared(real opacity, const rg_surfel_options *options) {
    real least = R(options->alpha_min), ratio = opacity / least;
    real most = R(options->cutoff < 16 ? options->cutoff * options->cutoff : 256);
    mask bounded = (opacity >= least) & is_finite(ratio);
    real own = R(2) * logarithm_above_one(pick(bounded, ratio, R(1)));
    return pick(bounded, smaller(own, most), pick(opacity >= least, most, R(-1)));
}

#endif
