#ifndef RG_BACKEND_STAGE_H
#define RG_BACKEND_STAGE_H

#include "backend/backend.h"
#include "base/operation.h"

/* Runs one pass of one stage, with the scatter-adds that its ports need. */
rg_status rg_run_stage(const rg_stage *stage, rg_job *job, rg_arena *arena);

/* On a CUDA device only: starts the kernel on the rows of the job's chunk. */
void rg_launch_kernel(const rg_row_kernel *kernel, const rg_job *job, rg_arena *arena);

/* For a procedure that makes rows as it goes: runs a row kernel on one batch after another, while
 * the arrays that it adds into stay open. Memory does not grow with the number of batches.
 *
 * On opening, job->rows is the most that a batch will have, within rg_scatter_batch_rows, and
 * job->dims has the largest values of the ports' `times`; they may be lower for a batch. The order
 * of a chunk's rows does not matter to the bits, and neither do inert rows, so the host may drop
 * those. Which rows share a chunk does matter, and must be the same on every device. */
typedef struct rg_sums {
    const rg_stage *stage;
    rg_scatter scatters[RG_MAX_PORTS];
    int ports[RG_MAX_PORTS], count;
    bool has_begun;
} rg_sums;

void rg_open_sums(rg_sums *sums, const rg_stage *stage, rg_job *job, rg_arena *arena);
rg_status rg_add_to_sums(rg_sums *sums, rg_job *job, int64_t rows, rg_arena *arena);

/* Instead of rg_add_to_sums, for a caller that runs the kernel itself between these two. It must
 * have set job->chunk_first to 0, and chunk_rows to the batch's rows. */
void rg_begin_terms(const rg_sums *sums, const rg_job *job, rg_arena *arena);
void rg_add_terms(rg_sums *sums, const rg_job *job, bool last, rg_arena *arena);

void rg_close_sums(rg_sums *sums, rg_arena *arena);

#endif
