#include "backend/stage.h"

#include "backend/backend.h"
#include "backend/cpu/scatter.h"
#include "backend/cpu/simd.h"
#include "backend/device/runs.h"

#include <string.h>

RG_REAL_BUILDS(rg_run_fold_function, rg_fold_runs);

enum { LEAST_GRAIN = 1024, MOST_GRAIN = 16384 };

/* With more terms than this for each element, plain sums would round too much. */
enum { MOST_PLAIN_TERMS = 1024 };

typedef struct launch {
    rg_kernel *kernel;
    const rg_job *job;
    const rg_sums *sums;
} launch;

/* Each thread clears the terms that it is about to list, so they stay in its cache. */
static void clear_terms(const rg_sums *sums, int64_t rows, int64_t begin, int64_t end) {
    for (int i = 0; i < sums->count; i++) {
        const rg_port *port = &sums->stage->ports[sums->ports[i]];
        int32_t *index = sums->scatters[i].term_index;
        size_t bytes = (size_t)(end - begin) * sizeof *index;
        int terms = port->times ? sums->scatters[i].terms : 0;
        if (port->in_order)
            memset(index + begin * terms, -1, bytes * (size_t)terms);
        for (int term = 0; term < terms && !port->in_order; term++)
            memset(index + term * rows + begin, -1, bytes);
    }
}

static void run_rows(void *data, int64_t begin, int64_t end) {
    const launch *l = data;
    clear_terms(l->sums, l->job->chunk_rows, begin, end);
    l->kernel(l->job, l->job->chunk_first + begin, l->job->chunk_first + end);
}

void rg_launch_kernel(const rg_row_kernel *kernel, const rg_job *job, rg_arena *arena) {
    bool is_double = job->precision == RG_FLOAT64;
    rg_task task = {kernel->name, RG_ROW_VARIANT(job->pass, is_double), sizeof *job,
                    (rg_task_function *)kernel->builds[0][is_double]};
    rg_launch_span(arena, &task, job->chunk_first, job->chunk_first + job->chunk_rows, job);
}

static rg_status run_batch(const rg_sums *sums, const rg_job *job, const rg_watch *watch,
                           rg_arena *arena) {
    const rg_stage *stage = sums->stage;
    if (arena->queue) {
        rg_begin_terms(sums, job, arena);
        rg_launch_kernel(stage->kernel, job, arena);
        return RG_OK;
    }
    launch l = {stage->kernel->builds[rg_simd_level()][job->precision == RG_FLOAT64], job, sums};
    int64_t grain = rg_grain(job->chunk_rows, LEAST_GRAIN, MOST_GRAIN);
    grain = (grain + RG_RUN_ROWS - 1) / RG_RUN_ROWS * RG_RUN_ROWS;
    return rg_for_each(job->chunk_rows, grain, run_rows, &l, watch);
}

/* How many terms each row adds into this port's array in this pass; 0 if it does not scatter. */
static int scattered_terms(const rg_stage *stage, const rg_job *job, int port) {
    bool output = job->outputs & RG_BIT(port);
    if (output == (job->pass == RG_VJP))
        return 0;
    int terms = stage->ports[port].terms;
    if (terms == RG_REPEATS)
        return job->ports[port].length != job->rows;
    for (const char *letter = stage->ports[port].times; letter && *letter; letter++)
        terms *= (int)RG_MAX(rg_dim(&job->dims, *letter), 1);
    return job->ports[port].broadcast && !stage->ports[port].times ? 1 : terms;
}

/* Returns the most rows that a batch may have. */
static int64_t find_sums(rg_sums *sums, const rg_stage *stage, const rg_job *job,
                         const rg_arena *arena) {
    int64_t batch_rows = job->rows;
    sums->stage = stage;
    sums->count = 0;
    sums->has_begun = false;
    for (uint32_t left = job->wanted; left; left &= left - 1) {
        int port = rg_lowest_bit(left), terms = scattered_terms(stage, job, port);
        if (!terms)
            continue;
        const rg_port_data *data = &job->ports[port];
        sums->ports[sums->count] = port;
        sums->scatters[sums->count] =
            (rg_scatter){job->pass == RG_FORWARD ? data->value : data->derivative, data->length,
                         data->width, job->precision, terms};
        sums->scatters[sums->count].in_order =
            stage->ports[port].in_order && job->rows * terms <= MOST_PLAIN_TERMS * data->length;
        int64_t most = rg_scatter_batch_rows(&sums->scatters[sums->count++], arena);
        batch_rows = RG_MIN(batch_rows, most);
    }
    return batch_rows;
}

static void reserve_sums(rg_sums *sums, rg_job *job, int64_t rows, bool several_batches,
                         rg_arena *arena) {
    for (int i = 0; i < sums->count; i++) {
        rg_scatter_reserve(&sums->scatters[i], rows, several_batches, arena);
        job->ports[sums->ports[i]].term_index = sums->scatters[i].term_index;
        job->ports[sums->ports[i]].term_value = sums->scatters[i].term_value;
    }
}

void rg_begin_terms(const rg_sums *sums, const rg_job *job, rg_arena *arena) {
    const rg_stage *stage = sums->stage;
    for (int i = 0; i < sums->count && job->chunk_rows; i++)
        if (stage->ports[sums->ports[i]].times)
            rg_fill(arena, sums->scatters[i].term_index, 0xff,
                    (size_t)(job->chunk_rows * sums->scatters[i].terms) * sizeof(int32_t));
}

typedef struct batch_of_terms {
    const rg_sums *sums;
    int64_t rows;
    bool last;
} batch_of_terms;

static void add_whole_sums(void *data, int64_t begin, int64_t end) {
    const batch_of_terms *b = data;
    for (const rg_scatter *s = b->sums->scatters + begin; s < b->sums->scatters + end; s++)
        rg_scatter_on_host(s, b->rows * s->terms, !b->sums->has_begun, b->last, 1);
}

void rg_add_terms(rg_sums *sums, const rg_job *job, bool last, rg_arena *arena) {
    const rg_stage *stage = sums->stage;
    /* Threads that share a sum each read all its indices, and cannot share a short one at all. */
    bool one_each = !arena->queue && !arena->measuring && job->chunk_rows > LEAST_GRAIN &&
                    sums->count > 2 * rg_get_num_threads();
    if (one_each)
        (void)rg_for_each(sums->count, 1, add_whole_sums,
                          &(batch_of_terms){sums, job->chunk_rows, last}, NULL);
    for (int i = 0; i < sums->count && !one_each; i++) {
        const rg_port *port = &stage->ports[sums->ports[i]];
        if (arena->queue && stage->sums_runs && port->terms == 1 && !port->times)
            rg_fold_runs[job->precision == RG_FLOAT64](&sums->scatters[i], job->chunk_rows, arena);
        rg_scatter_add(&sums->scatters[i], job->chunk_rows, !sums->has_begun, last, arena);
    }
    sums->has_begun = true;
}

static rg_status add_batch(rg_sums *sums, const rg_job *job, bool last, rg_arena *arena) {
    RG_TRY(run_batch(sums, job, NULL, arena));
    rg_add_terms(sums, job, last, arena);
    return RG_OK;
}

void rg_open_sums(rg_sums *sums, const rg_stage *stage, rg_job *job, rg_arena *arena) {
    (void)find_sums(sums, stage, job, arena);
    reserve_sums(sums, job, job->rows, true, arena);
}

rg_status rg_add_to_sums(rg_sums *sums, rg_job *job, int64_t rows, rg_arena *arena) {
    if (arena->measuring || !rows)
        return RG_OK;
    job->chunk_first = 0;
    job->chunk_rows = rows;
    for (int i = 0; i < sums->count; i++)
        sums->scatters[i].terms = scattered_terms(sums->stage, job, sums->ports[i]);
    return add_batch(sums, job, false, arena);
}

void rg_close_sums(rg_sums *sums, rg_arena *arena) {
    for (int i = 0; i < sums->count && !arena->measuring; i++)
        rg_scatter_add(&sums->scatters[i], 0, !sums->has_begun, true, arena);
}

static rg_status run_kernel(const rg_stage *stage, rg_job *job, rg_arena *arena) {
    rg_sums sums;
    int64_t batch_rows = find_sums(&sums, stage, job, arena);
    reserve_sums(&sums, job, batch_rows, job->rows > batch_rows, arena);
    for (int i = 0; i < sums.count && arena->measuring; i++)
        if (sums.scatters[i].in_order)
            rg_scatter_add(&sums.scatters[i], batch_rows, true, true, arena);
    if (arena->measuring)
        return RG_OK;

    job->chunk_first = 0;
    job->chunk_rows = job->rows;
    if (!sums.count)
        return run_batch(&sums, job, &job->watch, arena);
    for (bool last = false; !last; job->chunk_first += batch_rows) {
        job->chunk_rows = RG_MIN(job->rows - job->chunk_first, batch_rows);
        int64_t done = job->chunk_first + job->chunk_rows;
        last = done == job->rows;
        RG_TRY(add_batch(&sums, job, last, arena));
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
