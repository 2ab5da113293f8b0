#include "mesh/corner_sums.h"

#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "mesh/ports.h"

typedef struct listing {
    rg_kernel *kernel;
    const rg_job *job;
} listing;

static void list_terms(void *data, int64_t begin, int64_t end) {
    const listing *l = data;
    l->kernel(l->job, l->job->chunk_first + begin, l->job->chunk_first + end);
}

/* The corners themselves say where the terms go, so the kernel lists values alone. */
static rg_status add_to_vertices(const rg_row_kernel *kernel, int port, rg_job *job,
                                 rg_arena *arena) {
    rg_port_data *target = &job->ports[port], *index = &job->ports[CORNER_INDEX];
    rg_scatter sum = {rg_result_of(job, port), target->length, target->width,
                      job->precision,          index->width,   .in_order = true};
    int64_t most = RG_MIN(job->rows, rg_scatter_batch_rows(&sum, arena));
    rg_scatter_reserve(&sum, most, job->rows > most, arena);
    target->term_value = sum.term_value;
    listing l = {kernel->builds[rg_simd_level()][job->precision == RG_FLOAT64], job};
    job->chunk_first = 0;
    for (bool last = false; !last; job->chunk_first += most) {
        job->chunk_rows = RG_MIN(most, job->rows - job->chunk_first);
        int64_t done = job->chunk_first + job->chunk_rows;
        last = done == job->rows || arena->measuring;
        if (arena->queue)
            rg_launch_kernel(kernel, job, arena);
        else if (!arena->measuring)
            (void)rg_for_each(job->chunk_rows, rg_grain(job->chunk_rows, 1024, 16384), list_terms,
                              &l, NULL);
        sum.term_index = (int32_t *)index->value + job->chunk_first * index->width;
        rg_scatter_add(&sum, job->chunk_rows, !job->chunk_first, last, arena);
        if (!last)
            RG_TRY(rg_report_progress(&job->watch, (double)done / (double)job->rows));
    }
    return RG_OK;
}

rg_status rg_run_over_corners(const rg_stage *stage, const rg_job *job, rg_arena *arena) {
    rg_job own = *job;
    uint32_t results = job->pass == RG_VJP ? job->wanted & ~job->outputs : job->outputs;
    uint32_t left = results;
    while (left && !stage->ports[rg_lowest_bit(left)].terms)
        left &= left - 1;
    int port = left ? rg_lowest_bit(left) : 0;
    int64_t terms = job->rows * job->ports[CORNER_INDEX].width;
    if (!left || job->slots > 1 || !terms || !rg_adds_plainly(terms, job->ports[port].length))
        return rg_run_stage(stage, &own, arena);
    if (results != RG_BIT(port)) { /* the others have a pass of their own */
        own.wanted &= ~RG_BIT(port);
        own.outputs &= own.wanted;
        RG_TRY(rg_run_stage(stage, &own, arena));
    }
    own.wanted = (job->wanted & ~results) | RG_BIT(port);
    own.outputs = job->outputs & own.wanted;
    return add_to_vertices(stage->kernel, port, &own, arena);
}
