/* The search on a CUDA device, with a ray to each thread. */
#define RG_ONE_SLOT

#include "backend/task.h"
#include "sdf/search.h"
#include "sdf/stages.h"

RG_KERNEL void cross_grid(const grid_search *s, slots at) {
    const lattice *l = &s->lattice;
    real relaxation = R(s->job->options[TRACE_RELAXATION]);
    ints max_steps = (scalar_int)s->job->options[TRACE_MAX_STEPS];
    if (s->exact) {
        do
            aim_walk(l, at);
        while (!walk(l, at));
        if (get_int(at, RAY_CELL) >= 0)
            find_root(l, at);
    } else {
        do {
            aim_march(l, at);
            take_sample(l, at);
        } while (!march(at, relaxation, max_steps));
    }
}

RG_KERNEL void trace_grids(const rg_job *job, int64_t index, bool exact) {
    grid_search s = start_grid_search(job, exact);
    row r = start_row(job, RG_FORWARD, index, index + 1);
    pool own;
    slots at = {&own, 0};
    scalar t = INFINITY;
    int32_t cell = -1, steps = 0;
    for (int32_t grid = 0; grid < s.visits; grid++) {
        if (!enter_grid(&s, &r, grid, t, at))
            continue;
        cross_grid(&s, at);
        steps += (int32_t)get_int(at, RAY_STEPS);
        keep_nearer_hit(&own, 0, &t, &cell);
    }
    emit_hits(&s, &r, t, cell, steps);
}

RG_KERNEL void march_grids(const rg_job *job, int64_t index) { trace_grids(job, index, false); }
RG_KERNEL void walk_grids(const rg_job *job, int64_t index) { trace_grids(job, index, true); }

RG_TASK(march_grids, rg_job)
RG_TASK(walk_grids, rg_job)

#if RG_HOST
void RG_ENTRY(rg_launch_grid_rays)(const rg_job *job, rg_arena *arena) {
    (job->options[TRACE_EXACT] != 0 ? launch_walk_grids : launch_march_grids)(arena, job->rows,
                                                                              job);
}
#endif
