#include "backend/cpu/scatter.h"

#include "backend/cpu/simd.h"

#include <string.h>

RG_FLOAT_BUILDS(rg_range_function, rg_scatter_work);

enum { LEAST_WORK = 4096, SAMPLES = 64, ROW_ALIGNMENT = 16 };

void rg_reserve_host_cells(rg_scatter *scatter, bool several_chunks, rg_arena *arena) {
    size_t cells = (size_t)scatter->length * (size_t)rg_cells_per_row(scatter->width);
    scatter->cells = rg_arena_take(arena, cells * rg_cell_bytes(scatter->precision));
    scatter->totals =
        several_chunks ? rg_arena_take(arena, cells * RG_CELL_COLUMNS * sizeof(double)) : NULL;
}

/* Cuts the target where a sample says that the terms divide evenly. Where indices rise or fall with
 * the rows, as in most meshes and images, each thread then gets the terms that it made itself. */
static void choose_owners(rg_scatter_chunk *chunk, int owners) {
    int32_t sorted[SAMPLES] = {0}, first = -1, last = -1;
    int count = 0;
    for (int64_t k = 0; k < SAMPLES && owners > 1; k++) {
        int32_t row = chunk->scatter->term_index[(2 * k + 1) * chunk->terms / SAMPLES / 2];
        if (row < 0)
            continue;
        first = first < 0 ? row : first;
        last = row;
        int i = count++;
        for (; i > 0 && sorted[i - 1] > row; i--)
            sorted[i] = sorted[i - 1];
        sorted[i] = row;
    }
    for (int32_t k = 0, begin = 0; k < owners; k++) {
        int32_t *owned = chunk->owned[first > last ? owners - 1 - k : k];
        owned[0] = begin;
        owned[1] = begin = k + 1 < owners
                               ? sorted[(k + 1) * count / owners] / ROW_ALIGNMENT * ROW_ALIGNMENT
                               : (int32_t)RG_MIN(chunk->scatter->length, INT32_MAX);
    }
}

static void run_phase(rg_scatter_chunk *chunk, rg_scatter_phase phase, int64_t count,
                      int64_t grain) {
    chunk->phase = phase;
    (void)rg_for_each(count, grain, rg_scatter_work[rg_simd_level()], chunk, NULL);
}

void rg_scatter_on_host(const rg_scatter *scatter, int64_t terms, bool first_chunk, bool last_chunk,
                        int threads) {
    rg_scatter_chunk chunk = {
        .scatter = scatter, .terms = terms, .sparse = terms < scatter->length};
    int64_t useful = RG_MIN(scatter->length / ROW_ALIGNMENT, terms / LEAST_WORK);
    useful = RG_MIN(useful, threads);
    int owners = (int)RG_MAX(RG_MIN(useful, RG_MAX_OWNERS), 1);
    choose_owners(&chunk, owners);
    int64_t grain = rg_grain(scatter->length, LEAST_WORK, INT32_MAX);
    if (first_chunk && (scatter->totals || chunk.sparse || scatter->in_order))
        run_phase(&chunk, RG_SCATTER_START, scatter->length, grain);
    run_phase(&chunk, RG_SCATTER_ADD, owners, 1);
    if (last_chunk && scatter->totals)
        run_phase(&chunk, RG_SCATTER_FINISH, scatter->length, grain);
}
