/* The functions that programs may call. Unlike those of math/, they take any argument, as orbits
 * reach them all, and no result depends on the sign or payload of a NaN. */
#ifndef RG_FLAME_FUNCTIONS_H
#define RG_FLAME_FUNCTIONS_H

#include "math/elementary.h"
#include "math/random.h"

#define LEAST_NORMAL (RG_DOUBLE ? DBL_MIN : FLT_MIN)

RG_KERNEL mask is_number(real a) { return absolute(a) <= R(INFINITY); }

/* NaN gives `low`. */
RG_KERNEL real clamped(real a, real low, real high) { return smaller(larger(a, low), high); }

RG_KERNEL real whole_below(real a) {
#if RG_LANES >= 8
    return RG_X86(floor)(a);
#else
    real whole = R((int64_t)1 << RG_MANTISSA_BITS), size = absolute(a);
    real nearest = with_sign_of((size + whole) - whole, a);
    return pick(size < whole, nearest - keep(nearest > a, R(1)), a);
#endif
}

RG_KERNEL real any_exponential(real a) { return pick(is_number(a), exponential(a), a); }

RG_KERNEL real any_logarithm(real a) {
    real value = logarithm(clamped(a, R(LEAST_NORMAL), R(RG_SCALAR_MAX)));
    real other = pick(a == R(0), R(-INFINITY), pick(a > R(0), a, R(NAN)));
    return pick((a > R(0)) & is_finite(a), value, other);
}

RG_KERNEL real any_angle(real y, real x) {
    return pick(is_finite(x) & is_finite(y), angle_of(y, x), R(NAN));
}

RG_KERNEL void any_sine_cosine(real turns, real *sine, real *cosine) {
    mask small = absolute(turns) < R((int64_t)1 << (RG_MANTISSA_BITS - 1));
    sine_cosine_of_turns(pick(small, turns, turns * R(0)), sine, cosine);
}

/* ---- Hashes (Jarzynski and Olano, 2020) ---- */

/* Every NaN is hashed alike. */
RG_KERNEL words float_word(real a) {
    words bits;
    a = pick(is_number(a), a, R(INFINITY));
#if RG_DOUBLE
    for (int lane = 0; lane < RG_LANES; lane++) {
        float single = (float)LANE(a, lane);
        memcpy((uint32_t *)&bits + lane, &single, sizeof single);
    }
#else
    bits = RG_CONVERT(to_bits(a), words);
#endif
    return bits;
}

RG_KERNEL words scrambled_word(real a) { return float_word(a) * 1664525U + 1013904223U; }

RG_KERNEL real hash_fraction(words word) {
    return RG_CONVERT(RG_CONVERT(word & 0x7fffffU, ints), real) * R(0x1p-23);
}

RG_KERNEL real hash_one(real x) {
    words a = float_word(x) * 747796405U + 2891336453U;
    a = ((a >> ((a >> 28) + 4U)) ^ a) * 277803737U;
    return hash_fraction((a >> 22) ^ a);
}

RG_KERNEL real hash_two(real x, real y) {
    words a = scrambled_word(x), b = scrambled_word(y);
    for (int round = 0; round < 2; round++) {
        a += b * 1664525U;
        b += a * 1664525U;
        a ^= a >> 16;
        b ^= b >> 16;
    }
    return hash_fraction(a);
}

RG_KERNEL real hash_three(real x, real y, real z) {
    words a = scrambled_word(x), b = scrambled_word(y), c = scrambled_word(z);
    a += b * c;
    b += c * a;
    c += a * b;
    return hash_fraction((a ^ a >> 16) + (b ^ b >> 16) * (c ^ c >> 16));
}

/* ---- A chain's random numbers ----
 *
 * Philox would cost as much as the rest of a step, so it only makes each chain's 64-bit key. A draw
 * is that key, the step and the draw's number, passed through Wellons's mixer "lowbias32". */

typedef struct dice {
    words step, key;
} dice;

/* Programs count their draws from DRAW_PROGRAM, and a final one from DRAW_FINAL_PROGRAM. */
enum { DRAW_ENTROPY, DRAW_RESET, DRAW_FINAL = 6, DRAW_LENS, DRAW_PROGRAM = 16 };
enum { DRAW_FINAL_PROGRAM = 1 << 20 };

RG_KERNEL words mixed(words a) {
    a = (a ^ a >> 16) * 0x7feb352dU;
    a = (a ^ a >> 15) * 0x846ca68bU;
    return a ^ a >> 16;
}

/* The step's own word chooses its iterator. */
RG_KERNEL dice dice_at(const words *key, ints clock) {
    dice d = {mixed(mixed(RG_CONVERT(clock, words) + key[0]) ^ key[1]), key[0]};
    return d;
}

RG_KERNEL words drawn_word(dice d, uint32_t draw) {
    return mixed((d.step ^ d.key) + draw * 0x9e3779b9U);
}

/* With the key put in again, the draws of a step can take more than 2^32 values together. */
RG_KERNEL real drawn(dice d, uint32_t draw) {
    return uniform_of_word(mixed(drawn_word(d, draw) + d.key));
}

#endif
