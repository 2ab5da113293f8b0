/* The primitives of real.h on SIMD lanes: vector extensions, and intrinsics where those lack an
 * operation. A file whose lanes are the slots of a tree node first defines RG_EIGHT_LANES_AT_MOST.
 */
#ifndef RG_MATH_REAL_LANES_H
#define RG_MATH_REAL_LANES_H

#if RG_VECTOR_BYTES / RG_SCALAR_BYTES == 16 && !defined(RG_EIGHT_LANES_AT_MOST)
#define RG_LANES 16
#define RG_EACH_LANE(F, x)                                                                         \
    F(0, x), F(1, x), F(2, x), F(3, x), F(4, x), F(5, x), F(6, x), F(7, x), F(8, x), F(9, x),      \
        F(10, x), F(11, x), F(12, x), F(13, x), F(14, x), F(15, x)
#elif RG_VECTOR_BYTES / RG_SCALAR_BYTES >= 8
#define RG_LANES 8
#define RG_EACH_LANE(F, x) F(0, x), F(1, x), F(2, x), F(3, x), F(4, x), F(5, x), F(6, x), F(7, x)
#elif RG_VECTOR_BYTES / RG_SCALAR_BYTES == 4
#define RG_LANES 4
#define RG_EACH_LANE(F, x) F(0, x), F(1, x), F(2, x), F(3, x)
#else
#define RG_LANES 2
#define RG_EACH_LANE(F, x) F(0, x), F(1, x)
#endif
#define RG_REAL_BYTES (RG_LANES * RG_SCALAR_BYTES)

typedef scalar real __attribute__((vector_size(RG_REAL_BYTES)));
typedef double wide __attribute__((vector_size(RG_LANES * 8)));
typedef scalar_int ints __attribute__((vector_size(RG_REAL_BYTES)));
typedef ints mask;

#define LANE(value, lane) ((value)[lane])
#define RG_CONVERT(value, type) __builtin_convertvector(value, type)

/* Lane i of the result is lane INDEX(i, x) of a followed by b. */
#ifdef __clang__
#define RG_SHUFFLE(a, b, INDEX, x) __builtin_shufflevector(a, b, RG_EACH_LANE(INDEX, x))
#else
#define RG_SHUFFLE(a, b, INDEX, x) __builtin_shuffle(a, b, (ints){RG_EACH_LANE(INDEX, x)})
#endif

#if defined(__x86_64__)
#if RG_VECTOR_BYTES == 16
#include <emmintrin.h> /* which is much quicker to read */
#else
#include <immintrin.h>
#endif
#if RG_REAL_BYTES == 64 && RG_DOUBLE
#define RG_X86(name) _mm512_##name##_pd
#elif RG_REAL_BYTES == 64
#define RG_X86(name) _mm512_##name##_ps
#elif RG_REAL_BYTES == 32 && RG_DOUBLE
#define RG_X86(name) _mm256_##name##_pd
#elif RG_REAL_BYTES == 32
#define RG_X86(name) _mm256_##name##_ps
#elif RG_DOUBLE
#define RG_X86(name) _mm_##name##_pd
#else
#define RG_X86(name) _mm_##name##_ps
#endif
#define RG_HAS_FMA (RG_VECTOR_BYTES >= 32)
#else
#include <arm_neon.h>
#if RG_DOUBLE
#define RG_NEON(name) name##_f64
#else
#define RG_NEON(name) name##_f32
#endif
#define RG_HAS_FMA 1
#endif

#define RG_SAME(lane, x) (x)
#define RG_PLUS(lane, x) ((lane) + (x))

RG_KERNEL real splat(scalar a) { return (real){RG_EACH_LANE(RG_SAME, a)}; }
RG_KERNEL ints splat_int(scalar_int a) { return (ints){RG_EACH_LANE(RG_SAME, a)}; }
RG_KERNEL wide splat_wide(double a) { return (wide){RG_EACH_LANE(RG_SAME, a)}; }
RG_KERNEL ints lane_numbers(void) { return (ints){RG_EACH_LANE(RG_PLUS, 0)}; }
RG_KERNEL ints to_bits(real a) { return (ints)a; }
RG_KERNEL real from_bits(ints bits) { return (real)bits; }
RG_KERNEL ints pick_int(mask m, ints a, ints b) { return (m & a) | (~m & b); }
RG_KERNEL real narrow(wide a) { return RG_CONVERT(a, real); }

RG_KERNEL wide widen(real a) {
#if RG_VECTOR_BYTES == 64 && RG_REAL_BYTES == 32
    return _mm512_cvtps_pd(a); /* gcc would convert each half and join them */
#else
    return RG_CONVERT(a, wide);
#endif
}

/* smaller and larger give b when the two are equal or either is NaN.
 * rough_multiply_add is fused on some levels only: use it for bounds, never for results. */
#ifdef RG_X86
RG_KERNEL real smaller(real a, real b) { return RG_X86(min)(a, b); }
RG_KERNEL real larger(real a, real b) { return RG_X86(max)(a, b); }
RG_KERNEL real root(real a) { return RG_X86(sqrt)(a); }

RG_KERNEL unsigned mask_bits(mask m) {
#if RG_REAL_BYTES == 64
    return RG_DOUBLE ? _mm512_movepi64_mask((__m512i)m) : _mm512_movepi32_mask((__m512i)m);
#else
    return (unsigned)RG_X86(movemask)(from_bits(m));
#endif
}

RG_KERNEL real rough_multiply_add(real a, real b, real c) {
#if RG_HAS_FMA
    return RG_X86(fmadd)(a, b, c);
#else
    return a * b + c;
#endif
}
#else
RG_KERNEL real smaller(real a, real b) { return (real)pick_int((mask)(a < b), (ints)a, (ints)b); }
RG_KERNEL real larger(real a, real b) { return (real)pick_int((mask)(a > b), (ints)a, (ints)b); }
RG_KERNEL real root(real a) { return RG_NEON(vsqrtq)(a); }
RG_KERNEL real rough_multiply_add(real a, real b, real c) { return RG_NEON(vfmaq)(c, a, b); }

RG_KERNEL unsigned mask_bits(mask m) {
    ints bits = m & (splat_int(1) << lane_numbers());
#if RG_DOUBLE
    return (unsigned)(bits[0] | bits[1]);
#else
    return (unsigned)vaddvq_s32(bits);
#endif
}
#endif

RG_KERNEL wide wide_root(wide a) {
#if RG_DOUBLE
    return root(a);
#elif RG_VECTOR_BYTES == 64 && RG_REAL_BYTES == 32
    return _mm512_sqrt_pd(a);
#else
    typedef double half __attribute__((vector_size(RG_VECTOR_BYTES)));
    union {
        wide whole;
        half halves[2];
    } x = {a};
    for (int i = 0; i < 2; i++)
#if RG_VECTOR_BYTES == 64
        x.halves[i] = _mm512_sqrt_pd(x.halves[i]);
#elif RG_VECTOR_BYTES == 32
        x.halves[i] = _mm256_sqrt_pd(x.halves[i]);
#elif defined(RG_X86)
        x.halves[i] = _mm_sqrt_pd(x.halves[i]);
#else
        x.halves[i] = vsqrtq_f64(x.halves[i]);
#endif
    return x.whole;
#endif
}

/* max(|a|, |b|). Levels disagree when either is NaN. */
RG_KERNEL real larger_magnitude(real a, real b) {
#if RG_VECTOR_BYTES == 64
    return RG_X86(range)(a, b, 11);
#else
    ints magnitude = ~to_bits(splat((scalar)-0.0));
    return larger(from_bits(to_bits(a) & magnitude), from_bits(to_bits(b) & magnitude));
#endif
}

#if RG_HAS_FMA
RG_KERNEL wide wide_fma(wide a, wide b, wide c) {
#if RG_DOUBLE
    return rough_multiply_add(a, b, c);
#elif RG_VECTOR_BYTES == 64 && RG_REAL_BYTES == 32
    return _mm512_fmadd_pd(a, b, c);
#else
    typedef double half __attribute__((vector_size(RG_VECTOR_BYTES)));
    union {
        wide whole;
        half halves[2];
    } x = {a}, y = {b}, z = {c};
    for (int i = 0; i < 2; i++)
#if RG_VECTOR_BYTES == 64
        z.halves[i] = _mm512_fmadd_pd(x.halves[i], y.halves[i], z.halves[i]);
#elif defined(RG_X86)
        z.halves[i] = _mm256_fmadd_pd(x.halves[i], y.halves[i], z.halves[i]);
#else
        z.halves[i] = vfmaq_f64(z.halves[i], x.halves[i], y.halves[i]);
#endif
    return z.whole;
#endif
}
#endif

#endif
