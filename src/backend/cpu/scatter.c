#include "backend/cpu/scatter.h"

#include "backend/cpu/simd.h"

#include <string.h>

RG_FLOAT_BUILDS(rg_range_function, rg_scatter_owners);

enum { MAX_OWNERS = 16, TERMS_PER_OWNER = 4096, READ_PAST_END = 32 };

void rg_scatter_reserve(rg_scatter *scatter, int64_t terms, bool several_chunks, rg_arena *arena) {
    size_t cells = (size_t)scatter->length * (size_t)rg_cells_per_row(scatter->width);
    size_t term_bytes = (size_t)scatter->width * rg_dtype_size(scatter->precision);
    scatter->term_index = rg_arena_take(arena, (size_t)terms * sizeof(int32_t));
    scatter->term_value = rg_arena_take(arena, (size_t)terms * term_bytes + READ_PAST_END);
    scatter->cells = rg_arena_take(arena, cells * rg_cell_bytes(scatter->precision));
    scatter->totals =
        several_chunks ? rg_arena_take(arena, cells * RG_CELL_COLUMNS * sizeof(double)) : NULL;
}

void rg_scatter_add(const rg_scatter *scatter, int64_t terms, bool first_chunk, bool last_chunk) {
    rg_scatter_chunk chunk = {scatter, terms, 1, first_chunk, last_chunk};
    int64_t useful =
        RG_MIN(scatter->length >> RG_OWNER_BLOCK_BITS, (terms + scatter->length) / TERMS_PER_OWNER);
    while (chunk.owners < MAX_OWNERS &&
           (int64_t)chunk.owners * 2 <= RG_MIN(useful, rg_get_num_threads()))
        chunk.owners *= 2;
    (void)rg_for_each(chunk.owners, 1, rg_scatter_owners[rg_simd_level()], &chunk, NULL);
}
