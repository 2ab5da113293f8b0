#include "backend/device/scatter.h"

#include "backend/device/cells.h"

/* One chunk cannot keep a large device busy, so a batch has as many as there are cells for. */
enum { MOST_CHUNKS = 16, MOST_CELLS = 1 << 23, MOST_TERM_ELEMENTS = 1 << 26 };

/* With so many terms for each row of the target, atomics would queue up. */
enum { CROWDED = 64, LONG_RUN = 32 };

static size_t elements_of(const rg_scatter *scatter) {
    return (size_t)scatter->length * (size_t)scatter->width;
}

static int64_t chunks_in(int64_t rows) { return (rows + RG_CHUNK_ROWS - 1) / RG_CHUNK_ROWS; }

static size_t cell_bytes(const rg_scatter *scatter, int64_t rows) {
    return (size_t)chunks_in(rows) * elements_of(scatter) *
           RG_CELL_BYTES(scatter->precision == RG_FLOAT64);
}

int64_t rg_device_batch_rows(const rg_scatter *scatter) {
    int64_t term_elements = (int64_t)RG_CHUNK_ROWS * scatter->terms * RG_MAX(scatter->width, 1);
    int64_t chunks = RG_MIN(MOST_CELLS / RG_MAX((int64_t)elements_of(scatter), 1),
                            MOST_TERM_ELEMENTS / term_elements);
    return RG_MAX(RG_MIN(chunks, MOST_CHUNKS), 1) * RG_CHUNK_ROWS;
}

void rg_reserve_device_cells(rg_scatter *scatter, int64_t rows, bool several_batches,
                             rg_arena *arena) {
    bool exact = !arena->queue->allow_nondeterministic;
    scatter->cells = rg_arena_take(arena, exact ? cell_bytes(scatter, rows) : 0);
    scatter->totals = exact && several_batches
                          ? rg_arena_take(arena, elements_of(scatter) * sizeof(double))
                          : NULL;
}

void rg_scatter_on_device(const rg_scatter *scatter, int64_t rows, bool first_batch,
                          bool last_batch, rg_arena *arena) {
    int64_t terms = rows * scatter->terms, run = terms > CROWDED * scatter->length ? LONG_RUN : 1;
    rg_scatter_batch batch = {*scatter,
                              rows,
                              run,
                              (rows + run - 1) / run,
                              .has_totals = scatter->totals != NULL,
                              .is_last = last_batch,
                              .is_sparse = rows <= RG_CHUNK_ROWS && 2 * terms < scatter->length};
    if (first_batch && arena->queue->allow_nondeterministic)
        rg_fill(arena, scatter->target, 0,
                elements_of(scatter) * rg_dtype_size(scatter->precision));
    else if (first_batch)
        rg_fill(arena, scatter->cells, 0, cell_bytes(scatter, rows));
    if (first_batch && scatter->totals)
        rg_fill(arena, scatter->totals, 0, elements_of(scatter) * sizeof(double));
    (scatter->precision == RG_FLOAT64 ? rg_add_batch_f64 : rg_add_batch_f32)(&batch, arena);
}
