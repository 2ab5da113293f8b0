#include "backend/stage.h"

#include "backend/backend.h"
#include "backend/cpu/simd.h"
#include "backend/device/runs.h"

RG_REAL_BUILDS(rg_run_fold_function, rg_fold_runs);

enum { LEAST_GRAIN = 1024, MOST_GRAIN = 16384 };

typedef struct launch {
    rg_kernel *kernel;
    const rg_job *job;
} launch;

static void run_rows(void *data, int64_t begin, int64_t end) {
    const launch *l = data;
    l->kernel(l->job, l->job->chunk_first + begin, l->job->chunk_first + end);
}

static void launch_on_device(const rg_stage *stage, const rg_job *job, rg_arena *arena) {
    bool is_double = job->precision == RG_FLOAT64;
    rg_task task = {stage->kernel->name, RG_ROW_VARIANT(job->pass, is_double), sizeof *job,
                    (rg_task_function *)stage->kernel->builds[0][is_double]};
    rg_launch_span(arena, &task, job->chunk_first, job->chunk_first + job->chunk_rows, job);
}

static rg_status run_batch(const rg_stage *stage, const rg_job *job, const rg_watch *watch,
                           rg_arena *arena) {
    if (arena->queue) {
        launch_on_device(stage, job, arena);
        return RG_OK;
    }
    launch l = {stage->kernel->builds[rg_simd_level()][job->precision == RG_FLOAT64], job};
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
    rg_port_data *ports[RG_MAX_PORTS];
    bool has_pieces[RG_MAX_PORTS]; /* of runs */
    int count = 0;
    int64_t batch_rows = job->rows;
    for (uint32_t left = job->wanted; left; left &= left - 1) {
        int port = rg_lowest_bit(left), terms = scattered_terms(stage, job, port);
        if (!terms)
            continue;
        has_pieces[count] = arena->queue && stage->sums_runs && stage->ports[port].terms == 1;
        rg_port_data *data = ports[count] = &job->ports[port];
        scatters[count] = (rg_scatter){job->pass == RG_FORWARD ? data->value : data->derivative,
                                       data->length, data->width, job->precision, terms};
        int64_t most = rg_scatter_batch_rows(&scatters[count++], arena);
        batch_rows = RG_MIN(batch_rows, most);
    }
    for (int i = 0; i < count; i++) {
        rg_scatter_reserve(&scatters[i], batch_rows, job->rows > batch_rows, arena);
        ports[i]->term_index = scatters[i].term_index;
        ports[i]->term_value = scatters[i].term_value;
    }
    if (arena->measuring)
        return RG_OK;

    job->chunk_first = 0;
    job->chunk_rows = job->rows;
    if (!count)
        return run_batch(stage, job, &job->watch, arena);
    for (bool last = false; !last; job->chunk_first += batch_rows) {
        job->chunk_rows = RG_MIN(job->rows - job->chunk_first, batch_rows);
        int64_t done = job->chunk_first + job->chunk_rows;
        last = done == job->rows;
        RG_TRY(run_batch(stage, job, NULL, arena));
        for (int i = 0; i < count; i++) {
            if (has_pieces[i])
                rg_fold_runs[job->precision == RG_FLOAT64](&scatters[i], job->chunk_rows, arena);
            rg_scatter_add(&scatters[i], job->chunk_rows, job->chunk_first == 0, last, arena);
        }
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
