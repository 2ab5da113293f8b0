/* A sum that needs one pass over its terms and does not depend on their order (after Demmel and
 * Nguyen's reproducible summation).
 *
 * The exponents are cut into fixed bins of 32 bits. A sum has a word for the bin of its largest
 * term and for the next lower, or in float64 the next two, and rounds each term to the last. So it
 * keeps at least 31 bits (float64: 63) below that term, and each word adds up to 2^19 terms
 * exactly.
 *
 * The first word also holds the offset 1.5 * 2^52 units of its bin, whose exponent names the bin.
 * A term that is not finite, or is 2^973 or more, makes the sum NaN. */
#ifndef RG_SURFELS_BINNED_SUM_H
#define RG_SURFELS_BINNED_SUM_H

#include "math/real.h"
#include "surfels/sums.h"

enum { SUM_WORDS = RG_SUM_WORDS(RG_DOUBLE) };

#if RG_LANES == 1
typedef uint64_t wide_bits;
typedef int64_t signed_bits;
#else
typedef uint64_t wide_bits __attribute__((vector_size(sizeof(wide))));
typedef int64_t signed_bits __attribute__((vector_size(sizeof(wide))));
#endif

#define EXPONENT(biased) ((uint64_t)(biased) << 52)
#define AND_A_HALF (UINT64_C(1) << 51)
#define BIN_STEP EXPONENT(32)
#define EMPTY_SUM (EXPONENT(65) | AND_A_HALF) /* its third word counts the smallest subnormals */

RG_KERNEL wide_bits bits_of_wide(wide a) {
    wide_bits bits;
    memcpy(&bits, &a, sizeof bits);
    return bits;
}

RG_KERNEL wide wide_of_bits(wide_bits bits) {
    wide a;
    memcpy(&a, &bits, sizeof a);
    return a;
}

RG_KERNEL wide_bits ones_if_negative(wide_bits a) { return (wide_bits)((signed_bits)a >> 63); }

/* Offsets order as their bits do, and NaN is the highest. */
RG_KERNEL wide_bits offset_in(wide first_word) {
    return (bits_of_wide(first_word) & EXPONENT(2047)) | AND_A_HALF;
}

/* That of the lowest bin of which the term is less than 2^31 units. */
RG_KERNEL wide_bits offset_for(wide term) {
    wide_bits bin = ((bits_of_wide(term) & EXPONENT(2047)) + EXPONENT(52)) & ~(BIN_STEP - 1);
    return ((bin | ones_if_negative(bin) | EXPONENT(1)) & EXPONENT(2047)) | AND_A_HALF;
}

/* What a term adds to each word of a sum whose offset is high enough for it. */
RG_KERNEL void split_term(wide term, wide_bits offset, wide *parts) {
#pragma GCC unroll 3
    for (int k = 0; k < SUM_WORDS; k++, offset -= BIN_STEP) {
        parts[k] = (term + wide_of_bits(offset)) - wide_of_bits(offset);
        term -= parts[k];
    }
}

/* Earlier terms have no part in a higher bin, so on reaching one the words just move down. */
RG_KERNEL void add_to_sum(wide *words, wide term) {
    wide_bits offset = offset_in(words[0]), needed = offset_for(term), moved[SUM_WORDS];
    wide_bits rises = ones_if_negative(offset - needed);
    moved[0] = bits_of_wide(words[0] - wide_of_bits(offset));
#pragma GCC unroll 2
    for (int k = 1; k < SUM_WORDS; k++)
        moved[k] = bits_of_wide(words[k]);
#pragma GCC unroll 3
    for (int step = 0; step < SUM_WORDS; step++) {
        wide_bits moves = ones_if_negative(offset - needed + step * BIN_STEP);
#pragma GCC unroll 2
        for (int k = SUM_WORDS - 1; k > step; k--)
            moved[k] ^= (moved[k] ^ moved[k - 1]) & moves;
        moved[step] &= ~moves;
    }
    offset ^= (offset ^ needed) & rises;
    wide parts[SUM_WORDS];
    split_term(term, offset, parts);
#pragma GCC unroll 3
    for (int k = 0; k < SUM_WORDS; k++)
        words[k] = wide_of_bits(moved[k]) + parts[k];
    words[0] += wide_of_bits(offset);
}

RG_KERNEL wide value_of_sum(const wide *words) {
    wide lower = RG_DOUBLE ? words[1] + words[SUM_WORDS - 1] : words[1];
    return (words[0] - wide_of_bits(offset_in(words[0]))) + lower;
}

#endif
