/* The primitives of real.h with one lane, in plain C. */
#ifndef RG_MATH_REAL_SCALAR_H
#define RG_MATH_REAL_SCALAR_H

#define RG_LANES 1
#define RG_HAS_FMA (!RG_HOST)

typedef scalar real;
typedef double wide;
typedef scalar_int ints;
typedef scalar_int mask;

#define LANE(value, lane) ((&(value))[lane])
#define RG_CONVERT(value, type) ((type)(value))

RG_KERNEL real splat(scalar a) { return a; }
RG_KERNEL ints splat_int(scalar_int a) { return a; }
RG_KERNEL wide splat_wide(double a) { return a; }
RG_KERNEL ints lane_numbers(void) { return 0; }
RG_KERNEL wide widen(real a) { return a; }
RG_KERNEL real narrow(wide a) { return (real)a; }
RG_KERNEL unsigned mask_bits(mask m) { return m != 0; }
RG_KERNEL ints pick_int(mask m, ints a, ints b) { return m ? a : b; }

RG_KERNEL ints to_bits(real a) {
    ints bits;
    memcpy(&bits, &a, sizeof bits);
    return bits;
}

RG_KERNEL real from_bits(ints bits) {
    real a;
    memcpy(&a, &bits, sizeof a);
    return a;
}

RG_KERNEL real smaller(real a, real b) { return a < b ? a : b; }
RG_KERNEL real larger(real a, real b) { return a > b ? a : b; }

#if RG_HOST
RG_KERNEL real rough_multiply_add(real a, real b, real c) { return a * b + c; }
#else
/* The register's name tells a check of the PTX that the fusing is meant. */
#define RG_FUSED(type)                                                                             \
    "{.reg ." type " meant; fma.rn." type " meant, %1, %2, %3; mov." type " %0, meant;}"

RG_KERNEL wide wide_fma(wide a, wide b, wide c) {
    asm(RG_FUSED("f64") : "=d"(a) : "d"(a), "d"(b), "d"(c));
    return a;
}

RG_KERNEL real rough_multiply_add(real a, real b, real c) {
#if RG_DOUBLE
    return wide_fma(a, b, c);
#else
    asm(RG_FUSED("f32") : "=f"(a) : "f"(a), "f"(b), "f"(c));
    return a;
#endif
}
#endif

RG_KERNEL wide wide_root(wide a) { return sqrt(a); }

#if RG_DOUBLE
RG_KERNEL real root(real a) { return sqrt(a); }
RG_KERNEL real larger_magnitude(real a, real b) { return larger(fabs(a), fabs(b)); }
#else
RG_KERNEL real root(real a) { return sqrtf(a); }
RG_KERNEL real larger_magnitude(real a, real b) { return larger(fabsf(a), fabsf(b)); }
#endif

#endif
