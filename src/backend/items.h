/* The items of a packed batch, cut into blocks of rows. Blocks count from their item's first row,
 * so a sum over them has the bits that the item would give alone. */
#ifndef RG_BACKEND_ITEMS_H
#define RG_BACKEND_ITEMS_H

#include "base/job.h"
#include "base/offsets.h"

enum { RG_BLOCK_ROWS = 256 };

typedef struct rg_items {
    const int32_t *offsets; /* NULL for one item */
    int64_t count, rows;
} rg_items;

/* Both take the number of items too, and then give the total. */
RG_INLINE int64_t rg_first_row(const rg_items *items, int64_t item) {
    return items->offsets ? items->offsets[item] : item * items->rows;
}
RG_INLINE int64_t rg_first_block(const rg_items *items, int64_t item) {
    return rg_first_row(items, item) / RG_BLOCK_ROWS + item;
}

RG_INLINE int64_t rg_block_count(const rg_items *items) {
    return items->rows / RG_BLOCK_ROWS + items->count;
}

/* An item's last block may be empty. */
RG_INLINE void rg_rows_of_block(const rg_items *items, int64_t block, int64_t *begin,
                                int64_t *end) {
    int64_t item = 0;
    for (int64_t span = items->count; span > 1; span -= span / 2)
        item += rg_first_block(items, item + span / 2) <= block ? span / 2 : 0;
    *begin = rg_first_row(items, item) + (block - rg_first_block(items, item)) * RG_BLOCK_ROWS;
    *end = RG_MIN(*begin + RG_BLOCK_ROWS, rg_first_row(items, item + 1));
}

#if RG_HOST
#include "backend/check.h"
#include "base/operation.h"

/* Sets the dimension B to the number of items, given optional offsets of length O. */
static inline rg_status rg_count_items(const rg_array *offsets, const char *name, rg_plan *plan) {
    long long count = offsets->dtype ? offsets->shape[0] - 1 : 1;
    if (count < 0)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s must start at 0, but is empty", name);
    if (rg_dim_known(&plan->dims, 'B') && rg_dim(&plan->dims, 'B') != count)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s must have %lld entries, one more than the items",
                       name, (long long)rg_dim(&plan->dims, 'B') + 1);
    rg_set_dim(&plan->dims, 'B', count);
    rg_set_dim(&plan->dims, 'O', count + 1);
    return RG_OK;
}

static inline rg_status rg_check_items(const rg_array *offsets, const char *name, int64_t rows,
                                       rg_arena *arena) {
    return offsets->dtype ? rg_check_offsets(offsets, name, rows, arena) : RG_OK;
}

static inline rg_items rg_items_of(const rg_job *job, int port, int64_t rows) {
    return (rg_items){job->ports[port].value, rg_dim(&job->dims, 'B'), rows};
}

/* A procedure's derivative array for a port, or NULL if it has none in this pass. */
static inline void *rg_derivative_of(const rg_job *job, int port) {
    return job->pass != RG_FORWARD && (job->wanted & RG_BIT(port)) ? job->ports[port].derivative
                                                                   : NULL;
}

/* Where a forward pass or a JVP writes an output, or NULL. */
static inline void *rg_result_of(const rg_job *job, int port) {
    return job->pass == RG_FORWARD ? job->ports[port].value : rg_derivative_of(job, port);
}

typedef rg_status rg_procedure(const rg_job *job, rg_arena *arena);

/* In a *_real_tasks.c file that defines RG_ENTRY(rg_NAME): the procedure NAME, for both precisions.
 */
#define RG_REAL_PROCEDURE(name)                                                                    \
    RG_REAL_BUILDS(rg_procedure, rg_##name);                                                       \
    static rg_status name(const rg_job *job, rg_arena *arena) {                                    \
        return rg_##name[job->precision == RG_FLOAT64](job, arena);                                \
    }
#endif

#endif
