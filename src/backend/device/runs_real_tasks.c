#include "backend/device/runs.h"
#include "backend/task.h"

typedef struct listed_runs {
    const int32_t *indices;
    scalar *values;
    int64_t rows, width;
} listed_runs;

/* An index stands for one column of RG_RUN_ROWS rows. */
RG_KERNEL void fold_runs(const listed_runs *r, int64_t index) {
    scalar *column = r->values + index % r->width;
    int64_t first = index / r->width * RG_RUN_ROWS, limit = RG_MIN(first + RG_RUN_ROWS, r->rows);
    for (int64_t end; first < limit; first = end) {
        for (end = first + 1; end < limit && r->indices[end] == RG_CONTINUES_RUN;)
            end++;
        double total = 0;
        for (int64_t part = first; part < RG_MIN(first + RG_RUN_PARTS, end); part++) {
            scalar sum = 0;
            for (int64_t row = part; row < end; row += RG_RUN_PARTS)
                sum += column[row * r->width];
            total += (double)sum;
        }
        column[first * r->width] = (scalar)total;
    }
}

RG_TASK(fold_runs, listed_runs)

#if RG_HOST
void RG_ENTRY(rg_fold_runs)(const rg_scatter *scatter, int64_t rows, rg_arena *arena) {
    launch_fold_runs(
        arena, (rows + RG_RUN_ROWS - 1) / RG_RUN_ROWS * scatter->width,
        &(listed_runs){scatter->term_index, scatter->term_value, rows, scatter->width});
}
#endif
