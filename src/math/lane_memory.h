/* Moves rows between row-major arrays and lanes. Loading often costs more than the arithmetic, so
 * the common widths use whole-vector loads and shuffles. */
#ifndef RG_MATH_LANE_MEMORY_H
#define RG_MATH_LANE_MEMORY_H

#include "math/real.h"

#define RG_AVX_FLOATS (RG_LANES >= 8 && !RG_DOUBLE)

#if RG_LANES == 1 /* A device would copy memory of unknown alignment a byte at a time. */
RG_KERNEL real load_lanes(const void *source) { return *(const real *)source; }
RG_KERNEL void store_lanes(void *target, real value) { *(real *)target = value; }
RG_KERNEL ints load_int_lanes(const int32_t *source) { return *source; }
RG_KERNEL void store_int_lanes(int32_t *target, ints value) { *target = (int32_t)value; }
#else
typedef int32_t packed_ints __attribute__((vector_size(4 * RG_LANES)));

RG_KERNEL real load_lanes(const void *source) {
    real value;
    memcpy(&value, source, sizeof value);
    return value;
}

RG_KERNEL void store_lanes(void *target, real value) { memcpy(target, &value, sizeof value); }

RG_KERNEL ints load_int_lanes(const int32_t *source) {
    packed_ints packed;
    memcpy(&packed, source, sizeof packed);
    return RG_CONVERT(packed, ints);
}

RG_KERNEL void store_int_lanes(int32_t *target, ints value) {
    packed_ints packed = RG_CONVERT(value, packed_ints);
    memcpy(target, &packed, sizeof packed);
}

/* Shuffle patterns. Triples take two steps each way, as they span three vectors. */
#define RG_EVERY_SECOND(i, k) (2 * (i) + (k))
#define RG_ZIP(i, part) (((part)*RG_LANES + (i)) / 2 + (i) % 2 * RG_LANES)
#define RG_THIRDS_OF_TWO(i, k) ((3 * (i) + (k)) % (2 * RG_LANES))
#define RG_THIRDS_OF_LAST(i, k) (3 * (i) + (k) < 2 * RG_LANES ? (i) : 3 * (i) + (k)-RG_LANES)
#define RG_FLAT(i, part) ((part)*RG_LANES + (i))
#define RG_WEAVE_XY(i, part) (RG_FLAT(i, part) / 3 + RG_FLAT(i, part) % 3 % 2 * RG_LANES)
#define RG_WEAVE_Z(i, part) (RG_FLAT(i, part) % 3 == 2 ? RG_LANES + RG_FLAT(i, part) / 3 : (i))
#define RG_UNWEAVE(a, b, c, k)                                                                     \
    RG_SHUFFLE(RG_SHUFFLE(a, b, RG_THIRDS_OF_TWO, k), c, RG_THIRDS_OF_LAST, k)
#define RG_WEAVE(v, part)                                                                          \
    RG_SHUFFLE(RG_SHUFFLE((v)[0], (v)[1], RG_WEAVE_XY, part), (v)[2], RG_WEAVE_Z, part)
#endif

#if RG_AVX_FLOATS
/* Transposes a 4x4 matrix in each group of four lanes. */
RG_KERNEL void transpose_fours(const real *in, real *out) {
    real low01 = RG_X86(unpacklo)(in[0], in[1]), high01 = RG_X86(unpackhi)(in[0], in[1]);
    real low23 = RG_X86(unpacklo)(in[2], in[3]), high23 = RG_X86(unpackhi)(in[2], in[3]);
    out[0] = RG_X86(shuffle)(low01, low23, 0x44);
    out[1] = RG_X86(shuffle)(low01, low23, 0xee);
    out[2] = RG_X86(shuffle)(high01, high23, 0x44);
    out[3] = RG_X86(shuffle)(high01, high23, 0xee);
}

/* fours[0], fours[step], fours[2 step]... side by side. */
RG_KERNEL real join_fours(const __m128 *fours, ptrdiff_t step) {
    __m256 low = _mm256_set_m128(fours[step], fours[0]);
#if RG_LANES == 16
    return _mm512_insertf32x8(_mm512_castps256_ps512(low),
                              _mm256_set_m128(fours[3 * step], fours[2 * step]), 1);
#else
    return low;
#endif
}

/* out[k] = rows[lane][k] */
RG_KERNEL void columns_of_fours(real *out, const __m128 *rows) {
    real joined[4] = {join_fours(rows, 4), join_fours(rows + 1, 4), join_fours(rows + 2, 4),
                      join_fours(rows + 3, 4)};
    transpose_fours(joined, out);
}

RG_KERNEL __m128 load_up_to_four(const float *source, int count) {
    if (count >= 4)
        return _mm_loadu_ps(source);
#if RG_VECTOR_BYTES == 64
    return _mm_maskz_loadu_ps((__mmask8)((1 << count) - 1), source);
#else
    return _mm_maskload_ps(source, _mm_setr_epi32(-1, -(count > 1), -(count > 2), 0));
#endif
}
#endif

#define RG_ACROSS(lane, step) (((lane) ^ (step)) % RG_LANES)

/* Each lane gets the least of all. */
RG_KERNEL real least_of_lanes(real v) {
#if RG_LANES > 1
    v = RG_LANES > 8 ? smaller(v, RG_SHUFFLE(v, v, RG_ACROSS, 8)) : v;
    v = RG_LANES > 4 ? smaller(v, RG_SHUFFLE(v, v, RG_ACROSS, 4)) : v;
    v = RG_LANES > 2 ? smaller(v, RG_SHUFFLE(v, v, RG_ACROSS, 2)) : v;
    v = smaller(v, RG_SHUFFLE(v, v, RG_ACROSS, 1));
#endif
    return v;
}

#if !RG_DOUBLE
/* out[k] = rows[lane][k] for k < 4. */
RG_KERNEL void gather_fours(real *out, const float *const *rows) {
#if RG_AVX_FLOATS
    __m128 fours[RG_LANES];
#pragma GCC unroll 16
    for (int lane = 0; lane < RG_LANES; lane++)
        fours[lane] = _mm_loadu_ps(rows[lane]);
    columns_of_fours(out, fours);
#else
    for (int k = 0; k < 4; k++)
        for (int lane = 0; lane < RG_LANES; lane++)
            LANE(out[k], lane) = rows[lane][k];
#endif
}

/* out[k] = the least lane of v[k], for k < 8. */
RG_KERNEL void least_of_eight(float out[8], const real v[8]) {
#if RG_LANES == 16
    real halves[4], columns[4];
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
        real both = smaller(_mm512_shuffle_f32x4(v[k], v[k + 4], 0x44),
                            _mm512_shuffle_f32x4(v[k], v[k + 4], 0xee));
        halves[k] =
            smaller(_mm512_shuffle_f32x4(both, both, 0x88), _mm512_shuffle_f32x4(both, both, 0xdd));
    }
    transpose_fours(halves, columns);
    _mm256_storeu_ps(out, _mm512_castps512_ps256(smaller(smaller(columns[0], columns[1]),
                                                         smaller(columns[2], columns[3]))));
#elif RG_LANES == 8
    real halves[4], columns[4];
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++)
        halves[k] = smaller(_mm256_blend_ps(v[k], v[k + 4], 0xf0),
                            _mm256_permute2f128_ps(v[k], v[k + 4], 0x21));
    transpose_fours(halves, columns);
    store_lanes(out, smaller(smaller(columns[0], columns[1]), smaller(columns[2], columns[3])));
#else
    for (int k = 0; k < 8; k++) {
        real least = least_of_lanes(v[k]);
        out[k] = LANE(least, 0);
    }
#endif
}
#endif

/* out[k] = array[index * stride + k], for k < width. Every index must be in range. */
RG_KERNEL void gather_strided(real *out, const scalar *array, ints index, int stride, int width) {
#if RG_AVX_FLOATS
    RG_LIKE_LANES int32_t rows[RG_LANES];
    store_int_lanes(rows, index);
    __asm__("" : "+m"(rows)); /* reloading the indices is cheaper than extracting them */
#pragma GCC unroll 4
    for (int first = 0; first < width; first += 4) {
        __m128 fours[RG_LANES];
        real columns[4];
#pragma GCC unroll 16
        for (int lane = 0; lane < RG_LANES; lane++)
            fours[lane] =
                load_up_to_four(array + (int64_t)rows[lane] * stride + first, width - first);
        columns_of_fours(columns, fours);
        for (int k = 0; k < 4 && first + k < width; k++)
            out[first + k] = columns[k];
    }
#elif RG_LANES > 1
#define RG_GATHERED(lane, k) array[(int64_t)index[lane] * stride + (k)]
    for (int k = 0; k < width; k++)
        out[k] = (real){RG_EACH_LANE(RG_GATHERED, k)};
#else
    for (int k = 0; k < width; k++)
        out[k] = array[(int64_t)index * stride + k];
#endif
}

RG_KERNEL void gather_rows(real *out, const scalar *array, ints index, int width) {
    gather_strided(out, array, index, width, width);
}

/* The two by two elements from array[index] on, in an array of `width` columns. */
RG_KERNEL void gather_square(real *out, const scalar *array, ints index, ptrdiff_t width) {
#if RG_AVX_FLOATS
    RG_LIKE_LANES int32_t firsts[RG_LANES];
    store_int_lanes(firsts, index);
    __asm__("" : "+m"(firsts));
    __m128 fours[RG_LANES];
#pragma GCC unroll 16
    for (int lane = 0; lane < RG_LANES; lane++) {
        __m128 top = _mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)(array + firsts[lane])));
        fours[lane] = _mm_movelh_ps(top, _mm_castsi128_ps(_mm_loadl_epi64(
                                             (const __m128i *)(array + width + firsts[lane]))));
    }
    columns_of_fours(out, fours);
#else
    gather_strided(out, array, index, 1, 2);
    gather_strided(out + 2, array + width, index, 1, 2);
#endif
}

/* table[index]. A short table is shuffled in a register instead. */
RG_KERNEL real table_entries(const scalar *table, int64_t length, ints index) {
#if RG_AVX_FLOATS && RG_LANES == 16
    if (length <= RG_LANES)
        return _mm512_permutexvar_ps((__m512i)index,
                                     _mm512_maskz_loadu_ps((__mmask16)((1U << length) - 1), table));
#elif RG_AVX_FLOATS
    if (length <= RG_LANES)
        return _mm256_permutevar8x32_ps(
            _mm256_maskload_ps(table, (__m256i)(lane_numbers() < (int32_t)length)), (__m256i)index);
#endif
    real value = splat(table[0]);
    if (length > 1)
        gather_rows(&value, table, index, 1);
    return value;
}

RG_KERNEL void gather_int_rows(ints *out, const int32_t *array, ints index, int width) {
#if RG_AVX_FLOATS
    real bits[4];
    gather_rows(bits, (const float *)array, index, width);
    for (int k = 0; k < width; k++)
        out[k] = to_bits(bits[k]);
#elif RG_LANES > 1
    int stride = width;
    for (int k = 0; k < width; k++)
        out[k] = (ints){RG_EACH_LANE(RG_GATHERED, k)};
#else
    for (int k = 0; k < width; k++)
        out[k] = array[(int64_t)index * width + k];
#endif
}

/* Reads RG_LANES consecutive rows. */
RG_KERNEL void load_rows(real *out, const scalar *rows, int width) {
    if (width == 1) {
        out[0] = load_lanes(rows);
#if RG_LANES > 1
    } else if (width == 2) {
        real a = load_lanes(rows), b = load_lanes(rows + RG_LANES);
        out[0] = RG_SHUFFLE(a, b, RG_EVERY_SECOND, 0);
        out[1] = RG_SHUFFLE(a, b, RG_EVERY_SECOND, 1);
    } else if (width == 3) {
        real a = load_lanes(rows), b = load_lanes(rows + RG_LANES);
        real c = load_lanes(rows + (ptrdiff_t)2 * RG_LANES);
        out[0] = RG_UNWEAVE(a, b, c, 0);
        out[1] = RG_UNWEAVE(a, b, c, 1);
        out[2] = RG_UNWEAVE(a, b, c, 2);
#endif
    } else {
        gather_rows(out, rows, lane_numbers(), width);
    }
}

/* Writes RG_LANES consecutive rows. */
RG_KERNEL void store_rows(scalar *rows, const real *values, int width) {
    if (width == 1) {
        store_lanes(rows, values[0]);
#if RG_LANES > 1
    } else if (width == 2) {
        store_lanes(rows, RG_SHUFFLE(values[0], values[1], RG_ZIP, 0));
        store_lanes(rows + RG_LANES, RG_SHUFFLE(values[0], values[1], RG_ZIP, 1));
    } else if (width == 3) {
        store_lanes(rows, RG_WEAVE(values, 0));
        store_lanes(rows + RG_LANES, RG_WEAVE(values, 1));
        store_lanes(rows + (ptrdiff_t)2 * RG_LANES, RG_WEAVE(values, 2));
#endif
#if RG_AVX_FLOATS
    } else if (width >= 4) {
#pragma GCC unroll 4
        for (int next = 0; next < width; next += 4) {
            int first = next + 4 <= width ? next : width - 4; /* the last four may overlap */
            union {
                real whole[4];
                __m128 fours[4][RG_LANES / 4];
            } turned;
            transpose_fours(values + first, turned.whole);
#pragma GCC unroll 16
            for (ptrdiff_t lane = 0; lane < RG_LANES; lane++)
                _mm_storeu_ps(rows + lane * width + first, turned.fours[lane % 4][lane / 4]);
        }
#endif
    } else {
        for (int lane = 0; lane < RG_LANES; lane++)
            for (int k = 0; k < width; k++)
                rows[lane * width + k] = LANE(values[k], lane);
    }
}

/* Reads `count` rows, at least one; the spare lanes repeat the last. */
RG_KERNEL void load_some_rows(real *out, const scalar *rows, int width, int count) {
    if (RG_LANES == 1 || count == RG_LANES) {
        load_rows(out, rows, width);
    } else if (count == 1) {
        for (int k = 0; k < width; k++)
            out[k] = splat(rows[k]);
    } else {
        ints last = splat_int(count - 1);
        gather_rows(out, rows, pick_int(lane_numbers() < last, lane_numbers(), last), width);
    }
}

enum { RG_MAX_WIDTH = 16 };

RG_KERNEL void store_some_rows(scalar *rows, const real *values, int width, int count) {
    RG_LIKE_LANES scalar staged[RG_LANES * RG_MAX_WIDTH];
    bool whole = RG_LANES == 1 || count == RG_LANES;
    store_rows(whole ? rows : staged, values, width);
    if (!whole)
        memcpy(rows, staged, sizeof(scalar) * (size_t)(width * count));
}

RG_KERNEL void store_strided(scalar *rows, int stride, const real *values, int width, int count) {
    RG_LIKE_LANES scalar staged[RG_LANES * RG_MAX_WIDTH];
    store_rows(staged, values, width);
    for (ptrdiff_t lane = 0; lane < RG_LANES && lane < count; lane++)
        memcpy(rows + lane * stride, staged + lane * width, sizeof(scalar) * (size_t)width);
}

RG_KERNEL ints load_some_ints(const int32_t *rows, int width, int count) {
    if (count == RG_LANES && width == 1)
        return load_int_lanes(rows);
    RG_LIKE_LANES int32_t staged[RG_LANES];
    for (int lane = 0; lane < RG_LANES; lane++)
        staged[lane] = rows[(ptrdiff_t)(lane < count ? lane : count - 1) * width];
    return load_int_lanes(staged);
}

RG_KERNEL void store_some_ints(int32_t *rows, ints value, int width, int count) {
    if (count == RG_LANES && width == 1)
        store_int_lanes(rows, value);
    else
        for (int lane = 0; lane < RG_LANES && lane < count; lane++)
            rows[(ptrdiff_t)lane * width] = (int32_t)LANE(value, lane);
}

RG_KERNEL mask load_some_flags(const uint8_t *flags, int count) {
#if RG_LANES == 16
    if (count == RG_LANES)
        return (ints)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)flags)) != 0;
#endif
    RG_LIKE_LANES int32_t staged[RG_LANES];
    for (int lane = 0; lane < RG_LANES; lane++)
        staged[lane] = flags[lane < count ? lane : count - 1];
    return load_int_lanes(staged) != splat_int(0);
}

RG_KERNEL void store_some_flags(uint8_t *flags, mask value, int count) {
#if RG_LANES == 16
    _mm512_mask_cvtepi32_storeu_epi8(flags, (__mmask16)((1U << count) - 1),
                                     (__m512i)((value < 0) & 1));
#else
    /* Puts bit k alone in byte k, then carries it to that byte's top and down to its bottom. */
    uint64_t bits = mask_bits(value);
    uint64_t spread = (bits * 0x0101010101010101U & 0x8040201008040201U) + 0x7f7f7f7f7f7f7f7fU;
    uint64_t bytes = spread >> 7 & 0x0101010101010101U;
    if (RG_LANES == 1 || count == RG_LANES)
        memcpy(flags, &bytes, RG_LANES);
    else
        memcpy(flags, &bytes, (size_t)count);
#endif
}

#endif
