/* What a back end provides: for_each, sort, scan and scatter-add. Operations are written against
 * these alone.
 *
 * A function that takes an arena works on that arena's device, and does nothing while it measures.
 * On a CUDA device it only enqueues; if that fails, the rest is skipped and the call fails. */
#ifndef RG_BACKEND_BACKEND_H
#define RG_BACKEND_BACKEND_H

#include "base/buffer.h"
#include "base/job.h"
#include "base/provider.h"

/* ---- The host's threads ---- */

typedef void rg_range_function(void *data, int64_t begin, int64_t end);

/* Covers [0, count) with ranges that begin at multiples of `grain` and are at most that long, in
 * any order and on any thread. While the threads are busy, as in a nested call, the caller does
 * all the work. Fails only if `watch`, which may be NULL, cancels. */
rg_status rg_for_each(int64_t count, int64_t grain, rg_range_function *function, void *data,
                      const rg_watch *watch);

/* A grain between `least` and `most`, a multiple of 64, that gives each thread several ranges. */
int64_t rg_grain(int64_t count, int64_t least, int64_t most);

rg_status rg_report_progress(const rg_watch *watch, double fraction);

/* ---- Any device ---- */

/* The work of one call on a CUDA device. */
typedef struct rg_queue {
    int32_t device;
    void *stream;
    bool allow_nondeterministic;
    rg_status status;
    /* Once values are being checked: a word that a failed check sets, to stop all later tasks. */
    int32_t *gate;
    rg_deferred_error *deferred;
    const char *operation;
} rg_queue;

/* NULL stands for an arena of the host's that is not measuring, here and in rg_launch. */
static inline int32_t rg_device_of(const rg_arena *arena) {
    return arena && arena->queue ? arena->queue->device : RG_CPU;
}

/* Runs a task for the indices [0, count); see task.h. */
void rg_launch(rg_arena *arena, const rg_task *task, int64_t count, const void *arguments);

/* The same, for a job's rows and with its progress reports. */
rg_status rg_launch_rows(rg_arena *arena, const rg_task *task, const rg_job *job,
                         const void *arguments);

/* On a CUDA device only: starts a thread for each of the indices [first, end). */
void rg_launch_span(rg_arena *arena, const rg_task *task, int64_t first, int64_t end,
                    const void *arguments);

void rg_fill(rg_arena *arena, void *target, uint8_t byte, size_t bytes);
void rg_copy(rg_arena *arena, void *target, const void *source, size_t bytes);

/* Adds two blocks of reals that have the type and shape of `like`. */
void rg_add_into(rg_arena *arena, const rg_array *like, void *total, const void *term);

/* Sorts pairs by the low `key_bits` of their keys, keeping the order of equal ones. The other bits
 * must be 0. */
void rg_sort(uint64_t *keys, int32_t *values, int64_t count, int key_bits, rg_arena *arena);

/* How many of these sorted keys are less than `key`. */
RG_KERNEL int64_t rg_keys_below(const uint64_t *keys, int64_t count, uint64_t key) {
    int64_t low = 0;
    while (low < count) {
        int64_t middle = low + (count - low) / 2;
        if (keys[middle] < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Replaces each value by the sum of those up to and including it. */
void rg_scan(int32_t *values, int64_t count, rg_arena *arena);

/* Scatter-add whose result does not depend on the order of terms within a chunk. For each element
 * a chunk's terms are rounded 39 bits (float64: 78) below the largest and added as integers;
 * chunks are added in order in float64. An element with a non-finite term becomes NaN. */
typedef struct rg_scatter {
    void *target; /* [length, width], overwritten */
    int64_t length;
    int width;
    rg_dtype precision;
    int terms;           /* of each row. In a batch, term k of row i is at k * rows + i */
    int32_t *term_index; /* the row of the target that each term adds to, or -1 */
    void *term_value;    /* [terms, width] */
    void *cells;
    double *totals; /* NULL if there is only one batch */
    /* Instead, terms are added straight to the target, in the order of the list. That needs no
     * memory for each element. Batches differ among devices, and must not affect that order. */
    bool in_order;
} rg_scatter;

/* Where chunks are cut decides the last bits, so this is the same on every device. With up to 16
 * terms a row, 2^20 terms of 40 bits fit an int64. */
enum { RG_CHUNK_ROWS = 1 << 16, RG_KEPT_BITS = 39 };

/* The most rows that a batch may have, in whole chunks. The first five fields must be set. */
int64_t rg_scatter_batch_rows(const rg_scatter *scatter, const rg_arena *arena);

/* Takes memory for batches of `rows`. */
void rg_scatter_reserve(rg_scatter *scatter, int64_t rows, bool several_batches, rg_arena *arena);
void rg_scatter_add(const rg_scatter *scatter, int64_t rows, bool first_batch, bool last_batch,
                    rg_arena *arena);

/* ---- Making and changing objects ---- */

typedef rg_status rg_work(void *data, rg_arena *arena);

/* Calls `work` on a measuring arena, and then on a real one in `scratch`, which may be NULL.
 * Returns when the device has finished. */
rg_status rg_do_work(int32_t device, rg_buffer *scratch, rg_work *work, void *data);

/* Within such work, never in a query: waits, and copies from the arena's device to the host. */
rg_status rg_read_back(rg_arena *arena, void *target, const void *source, size_t bytes);

#endif
