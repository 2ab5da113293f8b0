/* The number types that formulas are written over.
 *
 * A kernel file is compiled once per precision (RG_DOUBLE) and SIMD level (RG_VECTOR_BYTES).
 *   scalar  float or double
 *   real    RG_LANES scalars, one for each row in flight
 *   wide    as many doubles; arithmetic only, so narrow it before comparing
 *   ints    as many integers
 *   mask    what comparing gives; combine with & and |, negate with invert, use with pick
 * Every function here gives the same bits in each lane at every width. */
#ifndef RG_MATH_REAL_H
#define RG_MATH_REAL_H

#include "base/portable.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef RG_DOUBLE
#define RG_DOUBLE 0
#endif
#ifndef RG_VECTOR_BYTES
#define RG_VECTOR_BYTES 0
#endif

#if RG_DOUBLE
typedef double scalar;
typedef int64_t scalar_int;
#define RG_SCALAR_BYTES 8
#define RG_SCALAR_MAX DBL_MAX
#define RG_MANTISSA_BITS 52
#define RG_EXPONENT_BIAS 1023
#else
typedef float scalar;
typedef int32_t scalar_int;
#define RG_SCALAR_BYTES 4
#define RG_SCALAR_MAX FLT_MAX
#define RG_MANTISSA_BITS 23
#define RG_EXPONENT_BIAS 127
#endif

#if RG_VECTOR_BYTES
#include "math/real_lanes.h"
#else
#include "math/real_scalar.h"
#endif

/* For an array that is stored as lanes and read back by elements, or the other way. A store across
 * two cache lines is not forwarded to loads, which halves the speed of a gather. */
#define RG_LIKE_LANES _Alignas(sizeof(real))

#define R(constant) splat((scalar)(constant))

RG_KERNEL mask invert(mask m) {
#if defined(RG_X86) && RG_LANES == 2
    __asm__("" : "+x"(m)); /* gcc 12 can crash if it merges this with the comparison before */
#endif
    return m == splat_int(0);
}

RG_KERNEL bool any_of(mask m) { return mask_bits(m) != 0; }
RG_KERNEL bool all_of(mask m) { return mask_bits(m) == (1U << RG_LANES) - 1; }
RG_KERNEL mask all_lanes(void) { return invert(splat_int(0)); }

RG_KERNEL real pick(mask m, real a, real b) {
    return from_bits(pick_int(m, to_bits(a), to_bits(b)));
}

RG_KERNEL real keep(mask m, real a) { return pick(m, a, R(0)); }
RG_KERNEL real absolute(real a) { return from_bits(to_bits(a) & ~to_bits(R(-0.0))); }
RG_KERNEL mask is_finite(real a) { return absolute(a) <= R(RG_SCALAR_MAX); }

RG_KERNEL real with_sign_of(real magnitude, real sign) {
    return from_bits(to_bits(magnitude) | (to_bits(sign) & to_bits(R(-0.0))));
}

/* The order of pairs, by their reals and then their integers. */
RG_KERNEL mask precedes(real a, ints a_id, real b, ints b_id) {
    return (a < b) | ((a == b) & (a_id < b_id));
}

/* 1 / a, or 0 where that is not finite. */
RG_KERNEL real reciprocal_or_zero(real a) {
    real inverse = R(1) / a;
    return keep(is_finite(inverse), inverse);
}

/* A power of two that brings a finite a >= 0 near 1, so that its square stays in range. */
RG_KERNEL real unit_scale(real a) {
    ints exponent = to_bits(smaller(a, R(RG_SCALAR_MAX / 2))) >> RG_MANTISSA_BITS;
    return from_bits((splat_int((scalar_int)2 * RG_EXPONENT_BIAS) - exponent) << RG_MANTISSA_BITS);
}

/* The rounding error of `product` = a * b, exactly (Dekker, 1971, where there is no fma). */
RG_KERNEL wide product_error(wide a, wide b, wide product) {
#if RG_HAS_FMA
    return wide_fma(a, b, -product);
#else
    wide a_big = a * 134217729.0, b_big = b * 134217729.0;
    wide a_high = a_big - (a_big - a), b_high = b_big - (b_big - b);
    wide a_low = a - a_high, b_low = b - b_high;
    return ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low;
#endif
}

/* a b - c d with two roundings of relative error and so the exact sign, however the products
 * cancel (Cornea, Harrison and Tang, 2002). Swapping the products negates it exactly. */
RG_KERNEL wide difference_of_products(wide a, wide b, wide c, wide d) {
    wide first = a * b, second = c * d;
    return (first - second) + (product_error(a, b, first) - product_error(c, d, second));
}

#endif
