/* Elementary functions of our own, since libm's last bit differs between platforms. */
#ifndef RG_MATH_ELEMENTARY_H
#define RG_MATH_ELEMENTARY_H

#include "math/real.h"

#define RG_PI 3.14159265358979323846

/* To the nearest whole number, for |a| < 2^(mantissa bits - 1). */
RG_KERNEL real round_small(real a) {
    real shift = R(1.5 * (double)((int64_t)1 << RG_MANTISSA_BITS));
    return (a + shift) - shift;
}

/* Sine and cosine of 2 pi turns, exact at quarter turns: Taylor series on an eighth of a turn. */
RG_KERNEL void sine_cosine_of_turns(real turns, real *sine, real *cosine) {
    real quarters = R(4) * (turns - round_small(turns));
    real quadrant = round_small(quarters);
    real angle = (quarters - quadrant) * R(1.57079632679489661923), square = angle * angle;
    real s = R(1), c = R(1);
    for (int k = RG_DOUBLE ? 16 : 10; k > 0; k -= 2) {
        s = R(1) - s * square * R(1.0 / (k * (k + 1)));
        c = R(1) - c * square * R(1.0 / (k * (k - 1)));
    }
    s = s * angle;
    mask odd = absolute(quadrant) == R(1);
    real flip = pick(odd, quadrant, R(1) - absolute(quadrant));
    *sine = flip * pick(odd, c, s) + R(0);
    *cosine = flip * pick(odd, -s, c) + R(0);
}

/* 2^n for a whole n within the range of normal numbers. */
RG_KERNEL real power_of_two(real n) {
    return from_bits((RG_CONVERT(n, ints) + RG_EXPONENT_BIAS) << RG_MANTISSA_BITS);
}

/* e^a to about an ulp, by a Taylor series around the nearest power of two. NaN gives 0. */
RG_KERNEL real exponential(real a) {
    a = smaller(larger(a, R(RG_DOUBLE ? -760 : -110)), R(RG_DOUBLE ? 760 : 110));
    real n = round_small(a * R(1.44269504088896340736));
    /* The first part of ln 2 is short, so that its product is exact. */
    real rest = (a - n * R(0.693145751953125)) - n * R(1.42860682030941723212e-6);
    real sum = R(0);
    double factorial = RG_DOUBLE ? 6227020800.0 : 5040.0;
#pragma GCC unroll 13
    for (int k = RG_DOUBLE ? 13 : 7; k > 0; factorial /= k, k--)
        sum = (sum + R(1 / factorial)) * rest;
    real half = round_small(n * R(0.5));
    return (sum + R(1)) * power_of_two(half) * power_of_two(n - half);
}

/* ln a for a normal, positive a, to a few ulp: the series of 2 atanh((m - 1) / (m + 1)). */
RG_KERNEL real logarithm(real a) {
    ints bits = to_bits(a) - to_bits(R(0.70710678118654752440));
    real n = RG_CONVERT(bits >> RG_MANTISSA_BITS, real);
    real m = from_bits(to_bits(a) - (bits & -((scalar_int)1 << RG_MANTISSA_BITS)));
    real z = (m - R(1)) / (m + R(1)), square = z * z, sum = R(0);
#pragma GCC unroll 10
    for (int k = RG_DOUBLE ? 10 : 4; k > 0; k--)
        sum = (sum + R(1.0 / (2 * k + 1))) * square;
    return n * R(0.69314718055994530942) + R(2) * (z + z * sum);
}

/* atan2 of finite numbers, to a few ulp; 0 at the origin. */
RG_KERNEL real angle_of(real y, real x) {
    real low = smaller(absolute(x), absolute(y)), high = larger(absolute(x), absolute(y));
    mask turned = low > high * R(0.41421356237309504880);
    real tangent = pick(turned, low - high, low) / pick(turned, low + high, high);
    real square = tangent * tangent, sum = R(0);
#pragma GCC unroll 20
    for (int k = RG_DOUBLE ? 20 : 8; k > 0; k--)
        sum = (R(1.0 / (2 * k + 1)) - sum) * square;
    real angle = keep(high > R(0), tangent - tangent * sum) + keep(turned, R(RG_PI / 4));
    angle = pick(absolute(y) > absolute(x), R(RG_PI / 2) - angle, angle);
    return with_sign_of(pick(x < R(0), R(RG_PI) - angle, angle), y);
}

#endif
