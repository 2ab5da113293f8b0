/* Tasks that use lanes. In a *_kernel.c file,
 *
 *   RG_KERNEL void NAME(const TYPE *arguments, int64_t begin, int64_t end) { ... }
 *   RG_LANE_TASK(NAME, TYPE)
 *
 * and in a plain file, RG_LANE_LAUNCHER(NAME, TYPE) then defines
 *
 *   rg_status launch_NAME(const rg_job *, rg_arena *, int64_t count, int64_t cost, const TYPE *)
 *
 * where `cost` is roughly the cycles that an index takes. TYPE must be the same in all builds, and
 * results must not depend on where ranges begin. The rest is as in task.h. */
#ifndef RG_BACKEND_LANE_TASK_H
#define RG_BACKEND_LANE_TASK_H

#include "backend/backend.h"

#if RG_HOST
#include "backend/cpu/simd.h"

#define RG_LANE_TASK(name, type)                                                                   \
    void RG_ENTRY(rg_##name)(const void *arguments, int64_t begin, int64_t end) {                  \
        const type unaliased = *(const type *)arguments;                                           \
        name(&unaliased, begin, end);                                                              \
    }

rg_status rg_launch_lanes(const rg_job *job, rg_arena *arena, rg_task task,
                          rg_task_function *const builds[][2], int64_t count, int64_t cost,
                          const void *arguments);

#define RG_LANE_LAUNCHER(name, type)                                                               \
    RG_BUILDS(rg_task_function, rg_##name);                                                        \
    static rg_status launch_##name(const rg_job *job, rg_arena *arena, int64_t count,              \
                                   int64_t cost, const type *arguments) {                          \
        return rg_launch_lanes(job, arena, (rg_task){#name, 0, sizeof(type)}, rg_##name, count,    \
                               cost, arguments);                                                   \
    }
#else
#include "backend/cuda/entry.cuh"
#define RG_LANE_TASK(name, type)                                                                   \
    RG_CUDA_ENTRY(RG_ENTRY(rg_task_##name), #name, RG_DOUBLE, type, name)
#endif

#endif
