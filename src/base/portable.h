/* Lets one text compile as C for the host and, under nvcc, as C++ for a device.
 *   RG_KERNEL   a formula, always inlined
 *   RG_ROUTINE  a long formula, never inlined, so that its many uses compile quickly
 *   RG_INLINE   any other function that a device may call
 *   RG_HOST     false under nvcc, to hide the host's part of a file */
#ifndef RG_BASE_PORTABLE_H
#define RG_BASE_PORTABLE_H

#include <stdint.h>

#ifdef __CUDACC__
#define RG_HOST 0
#define RG_KERNEL static __device__ __forceinline__
#define RG_ROUTINE static __device__ __noinline__
#define RG_INLINE static __device__ inline
#define _Alignas alignas
#define _Static_assert static_assert
#define restrict __restrict__
RG_KERNEL int rg_lowest_bit(uint32_t bits) { return __ffs((int)bits) - 1; }
RG_KERNEL int rg_leading_zeros(uint64_t bits) { return __clzll((long long)bits); }
#else
#define RG_HOST 1
#if defined(__NO_INLINE__) || defined(RG_QUICK_BUILD) /* for builds that only check */
#define RG_KERNEL static inline
#else
#define RG_KERNEL static inline __attribute__((always_inline))
#endif
#define RG_ROUTINE static __attribute__((noinline, unused))
#define RG_INLINE static inline
/* Neither takes 0. */
RG_KERNEL int rg_lowest_bit(uint32_t bits) { return __builtin_ctz(bits); }
RG_KERNEL int rg_leading_zeros(uint64_t bits) { return __builtin_clzll(bits); }
#endif

/* In a file that is compiled more than once: the name of this build's entry point. */
#define RG_ENTRY(name) RG_JOIN(name, RG_BUILD)
#define RG_JOIN(name, build) RG_JOIN_EXPANDED(name, build)
#define RG_JOIN_EXPANDED(name, build) name##_##build

/* Declares a function of a *_real_tasks.c file, and `name` as an array of it by precision. */
#define RG_REAL_BUILDS(type, name)                                                                 \
    type name##_f32, name##_f64;                                                                   \
    static type *const name[2] = {name##_f32, name##_f64}

#endif
