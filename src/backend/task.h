/* Tasks: plain functions of an index and a struct of arguments, which run on any device.
 *
 * Files named *_tasks.c are compiled once for the host and once for CUDA, and *_real_tasks.c twice
 * each, as `real` is float or double. In one of them,
 *
 *   RG_KERNEL void NAME(const TYPE *arguments, int64_t index) { ... }
 *   RG_TASK(NAME, TYPE)
 *
 * gives the host's part of the file, under #if RG_HOST, the function
 *
 *   launch_NAME(rg_arena *arena, int64_t count, const TYPE *arguments)
 *
 * NAME must be unique in the library. Indices run in any order and at the same time. Arguments are
 * copied, so they may point to the device's memory only, and the host may not read that. */
#ifndef RG_BACKEND_TASK_H
#define RG_BACKEND_TASK_H

#include "backend/backend.h"
#include "math/real.h"

/* The rg_task of this build, to pass to other functions. */
#define RG_TASK_OF(name) RG_ENTRY(rg_task_##name)

#if RG_HOST
#define RG_TASK_OVER(name, type, range_function)                                                   \
    static void name##_on_host(const void *arguments, int64_t begin, int64_t end) {                \
        const type unaliased = *(const type *)arguments;                                           \
        range_function(&unaliased, begin, end);                                                    \
    }                                                                                              \
    const rg_task RG_TASK_OF(name) = {#name, RG_DOUBLE, sizeof(type), name##_on_host};             \
    __attribute__((unused)) static void launch_##name(rg_arena *arena, int64_t count,              \
                                                      const type *arguments) {                     \
        rg_launch(arena, &RG_TASK_OF(name), count, arguments);                                     \
    }
#else
#include "backend/cuda/entry.cuh"
#define RG_TASK_OVER(name, type, range_function)                                                   \
    RG_CUDA_ENTRY(RG_TASK_OF(name), #name, RG_DOUBLE, type, range_function)
#endif

#define RG_TASK(name, type)                                                                        \
    RG_KERNEL void name##_range(const type *arguments, int64_t begin, int64_t end) {               \
        for (int64_t index = begin; index < end; index++)                                          \
            name(arguments, index);                                                                \
    }                                                                                              \
    RG_TASK_OVER(name, type, name##_range)

/* For NAME(arguments, begin, end), whose own loops may suit the host better. */
#define RG_RANGE_TASK(name, type) RG_TASK_OVER(name, type, name)

#endif
