#include "backend/stage.h"

#include "backend/backend.h"
#include "backend/cpu/simd.h"

enum { LEAST_GRAIN = 1024, MOST_GRAIN = 16384 };

typedef struct launch {
    rg_kernel *kernel;
    const rg_job *job;
} launch;

static void run_rows(void *data, int64_t begin, int64_t end) {
    const launch *l = data;
    l->kernel(l->job, l->job->chunk_first + begin, l->job->chunk_first + end);
}

static rg_status run_chunk(const rg_stage *stage, const rg_job *job, const rg_watch *watch) {
    launch l = {(*stage->kernel)[rg_simd_level()][job->precision == RG_FLOAT64], job};
    int64_t grain = rg_grain(job->chunk_rows, LEAST_GRAIN, MOST_GRAIN);
    grain = (grain + RG_RUN_ROWS - 1) / RG_RUN_ROWS * RG_RUN_ROWS;
    return rg_for_each(job->chunk_rows, grain, run_rows, &l, watch);
}

/* How many terms each row adds into this port's array in this pass; 0 if it does not scatter. */
static int scattered_terms(const rg_stage *stage, const rg_job *job, int port) {
    bool output = job->outputs & RG_BIT(port);
    if (output == (job->pass == RG_VJP))
        return 0;
    if (stage->ports[port].terms == RG_REPEATS)
        return job->ports[port].length != job->rows;
    return job->ports[port].broadcast ? 1 : stage->ports[port].terms;
}

static rg_status run_kernel(const rg_stage *stage, rg_job *job, rg_arena *arena) {
    rg_scatter scatters[RG_MAX_PORTS];
    int terms[RG_MAX_PORTS], count = 0;
    for (uint32_t left = job->wanted; left; left &= left - 1) {
        int port = __builtin_ctz(left);
        rg_port_data *data = &job->ports[port];
        terms[count] = scattered_terms(stage, job, port);
        if (!terms[count])
            continue;
        rg_scatter *scatter = &scatters[count];
        *scatter = (rg_scatter){.target = job->pass == RG_FORWARD ? data->value : data->derivative,
                                .length = data->length,
                                .width = data->width,
                                .precision = job->precision};
        rg_scatter_reserve(scatter, RG_MIN(job->rows, RG_CHUNK_ROWS) * terms[count++],
                           job->rows > RG_CHUNK_ROWS, arena);
        data->term_index = scatter->term_index;
        data->term_value = scatter->term_value;
    }
    if (arena->measuring)
        return RG_OK;

    job->chunk_first = 0;
    job->chunk_rows = job->rows;
    if (!count)
        return run_chunk(stage, job, &job->watch);
    for (bool last = false; !last; job->chunk_first += RG_CHUNK_ROWS) {
        job->chunk_rows = RG_MIN(job->rows - job->chunk_first, RG_CHUNK_ROWS);
        int64_t done = job->chunk_first + job->chunk_rows;
        last = done == job->rows;
        RG_TRY(run_chunk(stage, job, NULL));
        for (int i = 0; i < count; i++)
            rg_scatter_add(&scatters[i], job->chunk_rows * terms[i], job->chunk_first == 0, last);
        RG_TRY(rg_report_progress(&job->watch, last ? 1 : (double)done / (double)job->rows));
    }
    return RG_OK;
}

rg_status rg_run_stage(const rg_stage *stage, rg_job *job, rg_arena *arena) {
    size_t mark = arena->used;
    rg_status status = stage->kernel ? run_kernel(stage, job, arena) : stage->procedure(job, arena);
    arena->used = mark;
    return status;
}
