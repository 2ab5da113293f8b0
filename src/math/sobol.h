/* The first two dimensions of Sobol's sequence. Any run of it is spread evenly over the square. */
#ifndef RG_MATH_SOBOL_H
#define RG_MATH_SOBOL_H

#include "math/random.h"

/* The index's bits reversed, and the same after their product with Pascal's triangle modulo 2. */
RG_KERNEL void sobol_pair(words index, words *pair) {
    uint32_t lower = 0xffffU;
    pair[0] = index;
#pragma GCC unroll 5
    for (int shift = 16; shift; shift /= 2, lower ^= lower << shift)
        pair[0] = (pair[0] >> shift & lower) | (pair[0] & lower) << shift;
    pair[1] = pair[0];
    lower = 0xffffU;
#pragma GCC unroll 5
    for (int shift = 16; shift; shift /= 2, lower ^= lower << shift)
        pair[1] ^= (pair[1] & lower) << shift;
}

#endif
