/* A sum that needs one pass over its terms and does not depend on their order (after Demmel and
 * Nguyen's reproducible summation).
 *
 * The exponents are cut into fixed bins of 32 bits. A sum has a word for the bin of its largest
 * term and for the next lower, or in float64 the next two, and rounds each term to the last. So it
 * keeps at least 31 bits (float64: 63) below that term, and each word adds exactly.
 *
 * The first word also holds the offset 1.5 * 2^52 units of its bin, whose exponent names the bin.
 * A term that is not finite, or is 2^973 or more, makes the sum NaN. */
#ifndef RG_SURFELS_BINNED_SUM_H
#define RG_SURFELS_BINNED_SUM_H

#include "math/real.h"
#include "surfels/sums.h"

enum { SUM_WORDS = RG_SUM_WORDS(RG_DOUBLE) };

/* One register of doubles, since compilers do badly at choosing in a `wide` of two. */
#if RG_LANES == 1
#define SUM_LANES 1
typedef double doubles;
typedef uint64_t word_bits;
#define WHERE(condition) (-(word_bits)(condition))
#else
#define SUM_LANES (RG_VECTOR_BYTES / 8)
typedef double doubles __attribute__((vector_size(RG_VECTOR_BYTES)));
typedef uint64_t word_bits __attribute__((vector_size(RG_VECTOR_BYTES)));
#define WHERE(condition) ((word_bits)(condition))
#endif

#define EXPONENT(biased) ((uint64_t)(biased) << 52)
#define AND_A_HALF (UINT64_C(1) << 51)
#define TOO_LARGE 0x1p973 /* for the highest bin */
#define BIN_STEP 0x1p32
#define EMPTY_SUM 0x1.8p-958 /* the offset whose third word counts the smallest subnormals */

RG_KERNEL word_bits bits_in(doubles a) {
    word_bits bits;
    memcpy(&bits, &a, sizeof bits);
    return bits;
}

RG_KERNEL doubles with_bits(word_bits bits) {
    doubles a;
    memcpy(&a, &bits, sizeof a);
    return a;
}

RG_KERNEL doubles choose(word_bits where, doubles a, doubles b) {
    return with_bits((bits_in(a) & where) | (bits_in(b) & ~where));
}

RG_KERNEL doubles offset_in(doubles first_word) {
    return with_bits((bits_in(first_word) & EXPONENT(2047)) | AND_A_HALF);
}

/* That of the lowest bin of which the term is less than 2^31 units. */
RG_KERNEL doubles offset_for(doubles term) {
    return with_bits(((bits_in(term) + EXPONENT(52)) & EXPONENT(2048 - 32)) | EXPONENT(1) |
                     AND_A_HALF);
}

/* What a term adds to each word of a sum whose offset is high enough for it. */
RG_KERNEL void split_term(doubles term, doubles offset, doubles *parts) {
    if (RG_DOUBLE)
        term = with_bits(bits_in(term) | WHERE(term >= TOO_LARGE) | WHERE(term <= -TOO_LARGE));
#pragma GCC unroll 3
    for (int k = 0; k < SUM_WORDS; k++) {
        parts[k] = (term + offset) - offset;
        term -= parts[k];
        offset *= 1 / BIN_STEP;
    }
}

/* Returns the offset, now at least `needed`. Earlier terms have no part in a higher bin, so on
 * reaching one the words just move down. */
RG_KERNEL doubles raise_sum(doubles *words, doubles needed) {
    doubles offset = offset_in(words[0]);
    word_bits rises = WHERE(needed > offset), twice = WHERE(needed > offset * BIN_STEP);
    word_bits first = bits_in(words[0] - offset);
    if (RG_DOUBLE) {
        doubles far = with_bits(first & ~WHERE(needed > offset * (BIN_STEP * BIN_STEP)));
        words[SUM_WORDS - 1] = choose(rises, choose(twice, far, words[1]), words[SUM_WORDS - 1]);
    }
    words[1] = choose(rises, with_bits(first & ~twice), words[1]);
    words[0] = choose(rises, needed, words[0]);
    return choose(rises, needed, offset);
}

RG_KERNEL void add_to_sum(doubles *words, doubles offset, doubles term) {
    doubles parts[SUM_WORDS];
    split_term(term, offset, parts);
#pragma GCC unroll 3
    for (int k = 0; k < SUM_WORDS; k++)
        words[k] += parts[k];
}

/* A surfel's harmonics share a bin, which spares them most of this work. No harmonic exceeds 1, so
 * this bounds a hit's terms, given the color's gradient. If it is too large, the weight is made NaN
 * and all of them alike. */
RG_KERNEL scalar bound_harmonics(const scalar *grad, scalar *weight) {
    scalar bound = 0, zero = 0;
    for (int k = 0; k < 3; k++) {
        bound = RG_MAX(bound, RG_MAX(grad[k], -grad[k]));
        zero *= grad[k];
    }
    bound = (bound + zero) * RG_MAX(*weight, -*weight);
    *weight = (double)bound < TOO_LARGE ? *weight : (scalar)NAN;
    return bound;
}

RG_KERNEL doubles value_of_sum(const doubles *words) {
    doubles lower = RG_DOUBLE ? words[1] + words[SUM_WORDS - 1] : words[1];
    return (words[0] - offset_in(words[0])) + lower;
}

#endif
