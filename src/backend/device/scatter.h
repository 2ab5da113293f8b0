/* The scatter-add of a CUDA device, where a batch may be several chunks. */
#ifndef RG_BACKEND_DEVICE_SCATTER_H
#define RG_BACKEND_DEVICE_SCATTER_H

#include "backend/backend.h"

int64_t rg_device_batch_rows(const rg_scatter *scatter);
void rg_reserve_device_cells(rg_scatter *scatter, int64_t rows, bool several_batches,
                             rg_arena *arena);
/* Takes its memory as it runs, so it must be measured too. */
void rg_add_in_order_on_device(const rg_scatter *scatter, int64_t terms, bool first_batch,
                               rg_arena *arena);

void rg_scatter_on_device(const rg_scatter *scatter, int64_t rows, bool first_batch,
                          bool last_batch, rg_arena *arena);

#endif
