/* What kernels that translate.py has turned into C run on. */
#ifndef TESTS_PTX_MACHINE_H
#define TESTS_PTX_MACHINE_H

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef float f32;
typedef double f64;

typedef union reg {
    u64 u64;
    u32 u32;
    u16 u16;
    u8 u8;
    s64 s64;
    s32 s32;
    s16 s16;
    s8 s8;
    f64 f64;
    f32 f32;
} reg;

/* As a GPU does, these fault on an access that is not aligned to its whole size. */
static inline void *aligned(u64 address, u64 bytes) {
    if (address % bytes)
        abort();
    return (void *)address;
}

static inline void *within(u64 address, u64 bytes, const void *block, u64 block_bytes) {
    if (address < (u64)block || address + bytes > (u64)block + block_bytes)
        abort();
    return aligned(address, bytes);
}

/* -0 is less than +0, and a NaN loses. */
static inline f64 minimum(f64 a, f64 b) {
    return b != b || a < b || (a == b && signbit(a)) ? a : b;
}
static inline f64 maximum(f64 a, f64 b) { return -minimum(-a, -b); }

static inline f64 add_toward_zero(f64 a, f64 b) {
    f64 sum = a + b, from_b = sum - a, error = (a - (sum - from_b)) + (b - from_b);
    return isfinite(sum) && error != 0 && signbit(error) != signbit(sum) ? nextafter(sum, 0) : sum;
}

/* A conversion to an integer saturates. NaN gives 0 from float32 to 32 bits, or else the top bit.
 */
#define SATURATED(type, least, most, top)                                                          \
    static inline type to_##type(f64 a, int is_double) {                                           \
        return a != a              ? (type)(is_double || sizeof(type) == 8 ? top : 0)              \
               : a <= (f64)(least) ? (least)                                                       \
               : a >= (f64)(most)  ? (most)                                                        \
                                   : (type)a;                                                       \
    }
SATURATED(s32, INT32_MIN, INT32_MAX, UINT32_C(1) << 31)
SATURATED(u32, 0, UINT32_MAX, UINT32_C(1) << 31)
SATURATED(s64, INT64_MIN, INT64_MAX, UINT64_C(1) << 63)
SATURATED(u64, 0, UINT64_MAX, UINT64_C(1) << 63)

static inline u64 shift_left(u64 a, u32 count) { return count < 64 ? a << count : 0; }
static inline u64 shift_right(u64 a, u32 count) { return count < 64 ? a >> count : 0; }
static inline s64 shift_signed(s64 a, u32 count) { return a >> (count < 64 ? count : 63); }
static inline u64 low_bits(u32 count) { return shift_left(1, count) - 1; }

static inline u64 insert_bits(u64 field, u64 base, u32 first, u32 count) {
    u64 mask = shift_left(low_bits(count), first);
    return (base & ~mask) | (shift_left(field, first) & mask);
}

static inline u32 reversed(u32 a) {
    u32 result = 0;
    for (int bit = 0; bit < 32; bit++)
        result |= (a >> bit & 1) << (31 - bit);
    return result;
}

static inline u32 permuted(u32 a, u32 b, u32 selectors) {
    u32 result = 0;
    for (int k = 0; k < 4; k++, selectors >>= 4) {
        u8 byte = (u8)(((u64)b << 32 | a) >> 8 * (selectors & 7));
        result |= (u32)(u8)(selectors & 8 ? -(byte >> 7) : byte) << 8 * k;
    }
    return result;
}

#endif
