/* The CPU scatter-add's work for one thread. Rows of the target are dealt in blocks to owners;
 * each owner picks its own terms out of the list, so no two threads share a cell. */
#ifndef RG_BACKEND_CPU_SCATTER_H
#define RG_BACKEND_CPU_SCATTER_H

#include "backend/backend.h"

/* A cell serves four neighboring columns: their exponents, then one or two int64 words each. */
enum { RG_CELL_COLUMNS = 4, RG_OWNER_BLOCK_BITS = 7 };

static inline int rg_cells_per_row(int width) {
    return (width + RG_CELL_COLUMNS - 1) / RG_CELL_COLUMNS;
}

static inline size_t rg_cell_bytes(rg_dtype precision) {
    return (size_t)RG_CELL_COLUMNS * (precision == RG_FLOAT64 ? 20 : 12);
}

typedef struct rg_scatter_chunk {
    const rg_scatter *scatter;
    int64_t terms;
    int owners; /* a power of two */
    bool first, last;
} rg_scatter_chunk;

#endif
