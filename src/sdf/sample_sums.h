/* The samples' gradient. The general scatter-add would take 80 bytes for each sample, though few
 * are near the surface. So hits are sorted by cell instead, and summed in an order that they fix.
 *
 * A cell's terms are added in double in the order of their rays. Each whole block of BLOCK_TERMS
 * is set aside as one term of the next level, so that a device can share out a crowded cell. The
 * levels' remainders are then added from the lowest, and cells are added in their own order. */
#ifndef RG_SDF_SAMPLE_SUMS_H
#define RG_SDF_SAMPLE_SUMS_H

#include "sdf/ports.h"

enum { CORNERS = 8, BLOCK_BITS = 6, BLOCK_TERMS = 1 << BLOCK_BITS };
enum { SUM_LEVELS = 31 / BLOCK_BITS + 1 };

/* The first of the sorted keys [low, high) that is at least `cell`, or else `high`. */
RG_KERNEL int64_t first_key_from(const uint64_t *keys, int64_t low, int64_t high, int64_t cell) {
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if ((int64_t)keys[middle] < cell)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#if RG_HOST
static inline int64_t offset_of_corner(const rg_job *job, int corner) {
    int64_t line = rg_dim(&job->dims, 'Z'), plane = line * rg_dim(&job->dims, 'Y');
    return (corner >> 2) * plane + (corner >> 1 & 1) * line + (corner & 1);
}

/* Enough for the number of samples too. */
static inline int cell_key_bits(const rg_job *job) {
    return 64 - rg_leading_zeros((uint64_t)job->ports[GRID_VALUES].length | 1);
}
#endif

/* `terms` is [N, CORNERS]. */
void rg_sum_samples_on_device(const rg_job *job, const void *terms, rg_arena *arena);

#endif
