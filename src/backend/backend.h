/* The four things a back end provides. Operations are written against these alone. */
#ifndef RG_BACKEND_BACKEND_H
#define RG_BACKEND_BACKEND_H

#include "base/job.h"

typedef void rg_range_function(void *data, int64_t begin, int64_t end);

/* Covers [0, count) with ranges that begin at multiples of `grain` and are at most that long, in
 * any order and on any thread. While the threads are busy, as in a nested call, the caller does
 * all the work. Fails only if `watch`, which may be NULL, cancels. */
rg_status rg_for_each(int64_t count, int64_t grain, rg_range_function *function, void *data,
                      const rg_watch *watch);

/* A grain between `least` and `most`, a multiple of 64, that gives each thread several ranges. */
int64_t rg_grain(int64_t count, int64_t least, int64_t most);

rg_status rg_report_progress(const rg_watch *watch, double fraction);

/* Sorts pairs by the low `key_bits` of their keys, keeping the order of equal ones. */
void rg_sort(uint64_t *keys, int32_t *values, int64_t count, int key_bits, rg_arena *arena);

/* Replaces each value by the sum of those up to and including it. */
void rg_scan(int32_t *values, int64_t count);

/* Scatter-add whose result does not depend on the order of terms within a chunk. For each element
 * a chunk's terms are rounded 39 bits (float64: 78) below the largest and added as integers;
 * chunks are added in order in float64. An element with a non-finite term becomes NaN. */
typedef struct rg_scatter {
    void *target; /* [length, width], overwritten */
    int64_t length;
    int width;
    rg_dtype precision;
    int32_t *term_index; /* the row of the target that each term adds to, or -1 */
    void *term_value;    /* [terms, width] */
    void *cells;
    double *totals; /* NULL if there is only one chunk */
} rg_scatter;

/* Where chunks are cut decides the last bits, so this is the same on every device. With up to 16
 * terms a row, 2^20 terms of 40 bits fit an int64. */
enum { RG_CHUNK_ROWS = 1 << 16 };

/* Takes memory for `terms` terms a chunk; the first four fields must be set. */
void rg_scatter_reserve(rg_scatter *scatter, int64_t terms, bool several_chunks, rg_arena *arena);
void rg_scatter_add(const rg_scatter *scatter, int64_t terms, bool first_chunk, bool last_chunk);

#endif
