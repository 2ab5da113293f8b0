#include "backend/lane_task.h"

/* The cycles that make a range worth handing to another thread, and that it should not exceed. */
enum { LEAST_CYCLES = 1 << 14, MOST_CYCLES = 1 << 24, WIDEST = 16 };

typedef struct launch {
    rg_task_function *run;
    const void *arguments;
} launch;

static void run_range(void *data, int64_t begin, int64_t end) {
    const launch *l = data;
    l->run(l->arguments, begin, end);
}

rg_status rg_launch_lanes(const rg_job *job, rg_arena *arena, rg_task task,
                          rg_task_function *const builds[][2], int64_t count, int64_t cost,
                          const void *arguments) {
    task.variant = job->precision == RG_FLOAT64;
    task.run = builds[arena->queue ? 0 : rg_simd_level()][task.variant];
    if (arena->queue)
        rg_launch_span(arena, &task, 0, count, arguments);
    if (arena->queue || arena->measuring)
        return RG_OK;
    cost = RG_MAX(cost, 1);
    int64_t grain = RG_MIN(count / (4 * (int64_t)rg_get_num_threads()), MOST_CYCLES / cost);
    grain = RG_MAX(grain, LEAST_CYCLES / cost) + 1;
    grain += grain > WIDEST ? -grain & (WIDEST - 1) : 0;
    return rg_for_each(count, grain, run_range, &(launch){task.run, arguments}, &job->watch);
}
