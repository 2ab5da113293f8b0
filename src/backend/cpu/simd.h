/* Run-time choice among the builds of a kernel file. CMake compiles each once per level. */
#ifndef RG_BACKEND_CPU_SIMD_H
#define RG_BACKEND_CPU_SIMD_H

#include "base/operation.h"

/* The levels of this build, from the lowest; CMake defines one RG_WITH for each. */
#ifdef RG_WITH_sse2
#define RG_LEVEL_1(F, a, b) F(sse2, a, b)
#elif defined(RG_WITH_neon)
#define RG_LEVEL_1(F, a, b) F(neon, a, b)
#else
#define RG_LEVEL_1(F, a, b)
#endif
#ifdef RG_WITH_avx2
#define RG_LEVEL_2(F, a, b) F(avx2, a, b)
#else
#define RG_LEVEL_2(F, a, b)
#endif
#ifdef RG_WITH_avx512
#define RG_LEVEL_3(F, a, b) F(avx512, a, b)
#else
#define RG_LEVEL_3(F, a, b)
#endif
#define RG_EACH_LEVEL(F, a, b)                                                                     \
    F(scalar, a, b) RG_LEVEL_1(F, a, b) RG_LEVEL_2(F, a, b) RG_LEVEL_3(F, a, b)

/* The selected level's position in RG_EACH_LEVEL. */
int rg_simd_level(void);

#define RG_DECLARE_FLOAT(level, type, name) type name##_##level##_f32;
#define RG_DECLARE_BOTH(level, type, name) type name##_##level##_f32, name##_##level##_f64;
#define RG_LIST_FLOAT(level, type, name) name##_##level##_f32,
#define RG_LIST_BOTH(level, type, name) {name##_##level##_f32, name##_##level##_f64},

/* Defines `name`, an array by level, for an entry point that is built as float only. */
#define RG_FLOAT_BUILDS(type, name)                                                                \
    RG_EACH_LEVEL(RG_DECLARE_FLOAT, type, name)                                                    \
    static type *const name[] = {RG_EACH_LEVEL(RG_LIST_FLOAT, type, name)}

/* Defines `name`, an array by level and then precision. */
#define RG_BUILDS(type, name)                                                                      \
    RG_EACH_LEVEL(RG_DECLARE_BOTH, type, name)                                                     \
    static type *const name[RG_MAX_SIMD_LEVELS][2] = {RG_EACH_LEVEL(RG_LIST_BOTH, type, name)}

/* Defines `name`, the rg_row_kernel of that entry point. */
#define RG_ROW_BUILDS(name)                                                                        \
    RG_EACH_LEVEL(RG_DECLARE_BOTH, rg_kernel, name)                                                \
    static const rg_row_kernel name = {#name, {RG_EACH_LEVEL(RG_LIST_BOTH, rg_kernel, name)}}

#endif
