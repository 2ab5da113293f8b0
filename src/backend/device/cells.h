/* What the device's scatter-add hands to its tasks. */
#ifndef RG_BACKEND_DEVICE_CELLS_H
#define RG_BACKEND_DEVICE_CELLS_H

#include "backend/backend.h"

#define RG_CELL_BYTES(is_double) ((is_double) ? 24 : 16)

typedef struct rg_scatter_batch {
    rg_scatter scatter;
    int64_t rows;
    int64_t run, runs; /* a thread merges the terms of this many rows; so many runs cover them */
    bool has_totals, is_last, is_sparse;
} rg_scatter_batch;

void rg_add_batch_f32(rg_scatter_batch *batch, rg_arena *arena);
void rg_add_batch_f64(rg_scatter_batch *batch, rg_arena *arena);

#endif
