/* The CPU scatter-add's work for one thread. Each owns a range of the target's rows and picks its
 * own terms out of the list, so no two threads share a cell. */
#ifndef RG_BACKEND_CPU_SCATTER_H
#define RG_BACKEND_CPU_SCATTER_H

#include "backend/backend.h"

void rg_reserve_host_cells(rg_scatter *scatter, bool several_chunks, rg_arena *arena);
void rg_scatter_on_host(const rg_scatter *scatter, int64_t terms, bool first_chunk, bool last_chunk,
                        int threads);

/* A cell serves four neighboring columns: their exponents, then one or two int64 words each. */
enum { RG_CELL_COLUMNS = 4, RG_MAX_OWNERS = 16 };

static inline int rg_cells_per_row(int width) {
    return (width + RG_CELL_COLUMNS - 1) / RG_CELL_COLUMNS;
}

static inline size_t rg_cell_bytes(rg_dtype precision) {
    return (size_t)RG_CELL_COLUMNS * (precision == RG_FLOAT64 ? 20 : 12);
}

/* Starting and finishing run over rows of the target, and adding over owners. */
typedef enum rg_scatter_phase {
    RG_SCATTER_START,
    RG_SCATTER_ADD,
    RG_SCATTER_FINISH
} rg_scatter_phase;

typedef struct rg_scatter_chunk {
    const rg_scatter *scatter;
    rg_scatter_phase phase;
    int64_t terms;
    bool sparse; /* few terms for a long target, which touch only their own cells */
    int32_t owned[RG_MAX_OWNERS][2];
} rg_scatter_chunk;

#endif
