/* The arguments of the tasks in row_products_kernel.c. */
#ifndef RG_ANIMATE_ROW_PRODUCTS_H
#define RG_ANIMATE_ROW_PRODUCTS_H

#include "base/job.h"

/* target[m] = base[m] + the sum over k of weights[m, k] rows[k], in the order of k. */
typedef struct row_mix {
    void *target;
    const void *base, *weights, *rows; /* absent bases are 0, and absent weights 1 */
    int64_t targets, terms, columns;
    int64_t base_step, weight_steps[2];
} row_mix;

enum { DOT_COLUMNS = 2048, DOT_GROUP = 4 };

/* parts[c, m, k] = the dot product of left[m] and right[k] over the c-th DOT_COLUMNS. */
typedef struct row_dots {
    void *parts;
    const void *left, *right;
    int64_t lefts, rights, columns;
} row_dots;

/* target[i, k] = the sum over c of parts[i, c, k]. */
typedef struct part_fold {
    void *target;
    const void *parts;
    int64_t count, width;
} part_fold;

#if RG_HOST
/* Sets `target` [lefts, rights] to the whole dot products; `dots.parts` is left unset. */
rg_status rg_dot_all_rows(const rg_job *job, rg_arena *arena, row_dots dots, void *target);
#endif

#endif
