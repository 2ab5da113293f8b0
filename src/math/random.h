/* Counter-based random numbers: Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). They are a
 * function of a seed and a counter, so no thread count or order of work can change them. */
#ifndef RG_MATH_RANDOM_H
#define RG_MATH_RANDOM_H

#include "math/real.h"

/* Seeds are whole numbers up to this, so that an option can hold one. */
#define RG_MAX_SEED 9007199254740992.0

/* 32 bits for each lane, in either precision. */
#if RG_LANES > 1
typedef uint32_t words __attribute__((vector_size(RG_LANES * 4)));
typedef uint64_t word_pairs __attribute__((vector_size(RG_LANES * 4)));
#else
typedef uint32_t words;
#endif

typedef struct four_words {
    words w[4];
} four_words;

RG_KERNEL words splat_word(uint32_t a) { return RG_CONVERT(splat_int(0), words) + a; }

RG_KERNEL words high_product(words a, uint32_t b) {
#if RG_LANES > 1
    word_pairs even = ((word_pairs)a & 0xffffffffU) * b, odd = ((word_pairs)a >> 32) * b;
    return (words)(even >> 32 | odd >> 32 << 32);
#else
    return (uint32_t)((uint64_t)a * b >> 32);
#endif
}

/* Ten rounds make random numbers; fewer serve as a hash. */
RG_KERNEL four_words philox_rounds(four_words c, uint64_t key, int rounds) {
    uint32_t low = (uint32_t)key, high = (uint32_t)(key >> 32);
    for (int round = 0; round < rounds; round++, low += 0x9e3779b9U, high += 0xbb67ae85U) {
        four_words next = {{high_product(c.w[2], 0xcd9e8d57U) ^ c.w[1] ^ low, c.w[2] * 0xcd9e8d57U,
                            high_product(c.w[0], 0xd2511f53U) ^ c.w[3] ^ high,
                            c.w[0] * 0xd2511f53U}};
        c = next;
    }
    return c;
}

/* 128 bits for each row first + step, where 0 <= step < 2^31. Each use in a row takes its own
 * `dimension`. */
RG_KERNEL four_words random_words_at(uint64_t seed, uint64_t first, ints step, uint32_t dimension) {
    words low = RG_CONVERT(step, words) + (uint32_t)first;
    words carry = (~low & splat_word((uint32_t)first)) >> 31;
    four_words counter = {
        {low, carry + (uint32_t)(first >> 32), splat_word(dimension), splat_word(0)}};
    return philox_rounds(counter, seed, 10);
}

RG_KERNEL four_words random_words(uint64_t seed, uint64_t first, uint32_t dimension) {
    return random_words_at(seed, first, lane_numbers(), dimension);
}

/* In [0, 1), from the top 24 bits. */
RG_KERNEL real uniform_of_word(words bits) {
    return RG_CONVERT(RG_CONVERT(bits >> 8, ints), real) * R(0x1p-24);
}

/* In [0, 1), from the top 53 bits of two words. */
RG_KERNEL double uniform_of_words(uint32_t high, uint32_t low) {
    return (double)(int64_t)((uint64_t)high << 21 | low >> 11) * 0x1p-53;
}

#endif
