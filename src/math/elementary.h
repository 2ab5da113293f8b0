/* Elementary functions of our own, since libm's last bit differs between platforms. */
#ifndef RG_MATH_ELEMENTARY_H
#define RG_MATH_ELEMENTARY_H

#include "math/real.h"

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

#endif
