/* Appends the selected lanes of a vector to a list, without branches. */
#ifndef RG_MATH_COMPRESS_H
#define RG_MATH_COMPRESS_H

#include "math/lane_memory.h"

/* For each 8-bit mask, the positions of its set bits, lowest first. */
extern const uint8_t rg_set_bit_positions[256][8];

RG_KERNEL int count_bits(unsigned bits) {
#if RG_HOST
    return __builtin_popcount(bits);
#else
    return __popc(bits);
#endif
}

#if RG_VECTOR_BYTES >= 32
typedef int32_t eight_ints __attribute__((vector_size(32)));

#define RG_EIGHT_NUMBERS ((eight_ints){0, 1, 2, 3, 4, 5, 6, 7})

RG_KERNEL eight_ints load_eight(const void *source) {
    return (eight_ints)_mm256_loadu_si256(source);
}
RG_KERNEL void store_eight(void *target, eight_ints values) {
    _mm256_storeu_si256(target, (__m256i)values);
}

RG_KERNEL eight_ints permute_eight(eight_ints values, eight_ints lanes) {
    return (eight_ints)_mm256_permutevar8x32_epi32((__m256i)values, (__m256i)lanes);
}

RG_KERNEL eight_ints compress_eight(eight_ints values, unsigned selected) {
#if RG_VECTOR_BYTES == 64
    return (eight_ints)_mm256_mask_compress_epi32((__m256i)values, (__mmask8)selected,
                                                  (__m256i)values);
#else
    __m128i positions = _mm_loadl_epi64((const __m128i *)rg_set_bit_positions[selected]);
    return permute_eight(values, (eight_ints)_mm256_cvtepu8_epi32(positions));
#endif
}
#endif

/* May write all RG_LANES entries, whatever is selected. */
RG_KERNEL void store_selected(int32_t *list, ints values, unsigned selected) {
#if RG_LANES == 16
    store_int_lanes(list, (ints)_mm512_mask_compress_epi32((__m512i)values, (__mmask16)selected,
                                                           (__m512i)values));
#elif RG_AVX_FLOATS
    store_int_lanes(list, compress_eight(values, selected));
#else
    for (int lane = 0; lane < RG_LANES; lane++) {
        *list = (int32_t)LANE(values, lane);
        list += selected >> lane & 1;
    }
#endif
}

#endif
