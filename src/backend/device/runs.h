/* Run sums on a CUDA device; see backend/run_sum.h. Each row lists a term of its own, and these are
 * then added up as the host would have. */
#ifndef RG_BACKEND_DEVICE_RUNS_H
#define RG_BACKEND_DEVICE_RUNS_H

#include "backend/backend.h"

enum { RG_RUN_PARTS = 16 };

/* As a term's index: it belongs to the run of the row before. The scatter-add passes it by. */
enum { RG_CONTINUES_RUN = -2 };

/* Leaves each run's sum in its first term. */
typedef void rg_run_fold_function(const rg_scatter *scatter, int64_t rows, rg_arena *arena);

#endif
