/* The operation reduce_items: one loss for each item of a batch, from those of its elements. */
#include "backend/task.h"
#include "points/reduction.h"

typedef struct summary {
    double value;
    int64_t count;
    int64_t winner; /* of a maximum: its row, or -1 */
} summary;

/* Each of these is NULL unless it takes part. */
typedef struct reduced_arrays {
    scalar *values, *weights, *base, *loss, *total;
} reduced_arrays;

typedef struct reduction {
    rg_items items;
    int kind;
    bool is_jvp;
    const uint8_t *valid;
    reduced_arrays given, derivatives;
    summary *blocks, *results;
} reduction;

RG_KERNEL double weighted(const reduction *r, const scalar *values, int64_t row) {
    return r->given.weights ? (double)values[row] * r->given.weights[row] : values[row];
}

RG_KERNEL double tangent_of_row(const reduction *r, int64_t row) {
    const reduced_arrays *d = &r->derivatives;
    return (d->values ? weighted(r, d->values, row) : 0) +
           (d->weights ? (double)d->weights[row] * r->given.values[row] : 0);
}

/* A NaN wins, so that it shows. */
RG_KERNEL void raise_to(summary *best, double value, int64_t row) {
    if (best->winner < 0 || (best->value == best->value && !(value <= best->value))) {
        best->value = value;
        best->winner = row;
    }
}

/* In eight parts, which vectorize. Only blocks with weights or gaps go row by row. */
RG_KERNEL double sum_of_block(const reduction *r, int64_t begin, int64_t end, bool is_whole) {
    double parts[8] = {0};
    int64_t row = begin;
    for (; is_whole && !r->is_jvp && !r->given.weights && row + 8 <= end; row += 8)
        for (int k = 0; k < 8; k++)
            parts[k] += r->given.values[row + k];
    for (; row < end; row++)
        if (!r->valid || r->valid[row])
            parts[(row - begin) & 7] +=
                r->is_jvp ? tangent_of_row(r, row) : weighted(r, r->given.values, row);
    for (int k = 1; k < 8; k++)
        parts[0] += parts[k];
    return parts[0];
}

RG_KERNEL void summarize_block(const reduction *r, int64_t block) {
    int64_t begin, end;
    rg_rows_of_block(&r->items, block, &begin, &end);
    uint16_t gaps = 0;
    for (int64_t row = begin; r->valid && row < end; row++)
        gaps = (uint16_t)(gaps + !r->valid[row]);
    summary s = {0, RG_MAX(end - begin, 0) - gaps, -1};
    if (r->kind != RG_REDUCE_MAX && (r->given.loss || r->given.total))
        s.value = sum_of_block(r, begin, end, !gaps);
    for (int64_t row = begin; r->kind == RG_REDUCE_MAX && row < end; row++)
        if (!r->valid || r->valid[row])
            raise_to(&s, weighted(r, r->given.values, row), row);
    r->blocks[block] = s;
}

RG_TASK(summarize_block, reduction)

RG_KERNEL double cotangent_of_item(const reduction *r, int64_t item) {
    const reduced_arrays *d = &r->derivatives;
    return (d->loss ? (double)d->loss[item] : 0) + (d->total ? (double)*d->total : 0);
}

RG_KERNEL void summarize_item(const reduction *r, int64_t item) {
    summary s = {0, 0, -1};
    for (int64_t k = rg_first_block(&r->items, item); k < rg_first_block(&r->items, item + 1);
         k++) {
        s.count += r->blocks[k].count;
        if (r->kind != RG_REDUCE_MAX)
            s.value += r->blocks[k].value;
        else if (r->blocks[k].count)
            raise_to(&s, r->blocks[k].value, r->blocks[k].winner);
    }
    if (r->kind == RG_REDUCE_MEAN && s.count)
        s.value /= (double)s.count;
    bool takes_base = r->given.base;
    if (takes_base && r->kind == RG_REDUCE_MAX) {
        takes_base = s.winner < 0 || (s.value == s.value && !(s.value > r->given.base[item]));
        s.value = takes_base ? 0 : s.value;
        s.winner = takes_base ? -1 : s.winner;
    }
    if (r->is_jvp && s.winner >= 0)
        s.value = tangent_of_row(r, s.winner);
    const scalar *base = r->is_jvp ? r->derivatives.base : r->given.base;
    s.value += takes_base && base ? base[item] : 0;
    r->results[item] = s;
    if (r->given.loss)
        r->given.loss[item] = (scalar)s.value;
    if (!r->is_jvp && r->derivatives.base)
        r->derivatives.base[item] = takes_base ? (scalar)cotangent_of_item(r, item) : 0;
}

RG_TASK(summarize_item, reduction)

RG_KERNEL void add_items(const reduction *r, int64_t only) {
    double total = 0;
    for (int64_t item = 0; item < r->items.count; item++)
        total += r->results[item].value;
    r->given.total[only] = (scalar)total;
}

RG_TASK(add_items, reduction)

RG_KERNEL void share_cotangents(const reduction *r, int64_t begin, int64_t end) {
    const reduced_arrays *d = &r->derivatives;
    for (int64_t item = rg_item_of(r->items.offsets, r->items.count, begin); begin < end; item++) {
        summary s = r->results[item];
        double parts = r->kind == RG_REDUCE_MEAN && s.count ? (double)s.count : 1;
        scalar share = (scalar)(cotangent_of_item(r, item) / parts);
        int64_t stop = RG_MIN(rg_first_row(&r->items, item + 1), end);
        bool is_even = r->kind != RG_REDUCE_MAX && !r->given.weights &&
                       s.count == rg_first_row(&r->items, item + 1) - rg_first_row(&r->items, item);
        for (; is_even && d->values && begin < stop; begin++)
            d->values[begin] = share;
        for (; begin < stop; begin++) {
            bool counts =
                r->kind == RG_REDUCE_MAX ? begin == s.winner : !r->valid || r->valid[begin];
            scalar weight = r->given.weights ? r->given.weights[begin] : 1;
            if (d->values)
                d->values[begin] = counts ? share * weight : 0;
            if (d->weights)
                d->weights[begin] = counts ? share * r->given.values[begin] : 0;
        }
    }
}

RG_RANGE_TASK(share_cotangents, reduction)

#if RG_HOST
static void summarize_blocks(void *data, int64_t begin, int64_t end) {
    summarize_block_on_host(data, begin, end);
}

rg_procedure RG_ENTRY(rg_reduce_rows);
rg_status RG_ENTRY(rg_reduce_rows)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    bool backward = job->pass == RG_VJP;
    reduction r = {rg_items_of(job, REDUCED_OFFSETS, job->rows),
                   (int)job->options[0],
                   job->pass == RG_JVP,
                   p[REDUCED_VALID].value,
                   {p[REDUCED_VALUES].value, p[REDUCED_WEIGHTS].value, p[REDUCED_BASE].value,
                    backward ? NULL : rg_result_of(job, REDUCED_LOSS),
                    backward ? NULL : rg_result_of(job, REDUCED_TOTAL)},
                   {rg_derivative_of(job, REDUCED_VALUES), rg_derivative_of(job, REDUCED_WEIGHTS),
                    rg_derivative_of(job, REDUCED_BASE), rg_derivative_of(job, REDUCED_LOSS),
                    rg_derivative_of(job, REDUCED_TOTAL)}};
    r.blocks = rg_arena_take(arena, (size_t)rg_block_count(&r.items) * sizeof(summary));
    r.results = rg_arena_take(arena, (size_t)r.items.count * sizeof(summary));
    int64_t blocks = r.items.count ? rg_block_count(&r.items) : 0;
    if (arena->queue)
        launch_summarize_block(arena, blocks, &r);
    else if (!arena->measuring) /* a task's usual grain would leave a million rows to one thread */
        (void)rg_for_each(blocks, rg_grain(blocks, 64, 1024), summarize_blocks, &r, NULL);
    launch_summarize_item(arena, r.items.count, &r);
    launch_add_items(arena, r.given.total != NULL, &r);
    launch_share_cotangents(arena, backward && r.items.count ? job->rows : 0, &r);
    return RG_OK;
}
#endif

#if RG_HOST && !RG_DOUBLE
RG_REAL_PROCEDURE(reduce_rows)

rg_status rg_reduce_costs(const rg_job *job, rg_arena *arena) { return reduce_rows(job, arena); }

enum { VALUES, VALID, WEIGHTS, OFFSETS, BASE, LOSS };

static rg_status match_weights(const rg_call *call, rg_plan *plan) {
    long long elements = rg_dim(&plan->dims, 'E');
    if (call->arrays[WEIGHTS].dtype && rg_dim(&plan->dims, 'N') != elements)
        return RG_FAIL(RG_INVALID_ARGUMENT, "weights must have %lld entries, not %lld", elements,
                       (long long)rg_dim(&plan->dims, 'N'));
    return rg_count_items(&call->arrays[OFFSETS], "offsets", plan);
}

static rg_status check_items(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    return rg_check_items(&call->arrays[OFFSETS], "offsets", rg_dim(&plan->dims, 'E'), arena);
}

const rg_op rg_op_reduce_items = {
    .name = "reduce_items",
    .arrays = {{"values", "E", RG_DIFFERENTIABLE},
               {"valid", "E", RG_OPTIONAL, RG_FLAG},
               {"weights", "N", RG_OPTIONAL | RG_DIFFERENTIABLE},
               RG_ITEM_OFFSETS,
               {"base", "B", RG_OPTIONAL | RG_DIFFERENTIABLE},
               RG_LOSSES},
    .options = {RG_REDUCTION_OPTION},
    .resolve = match_weights,
    .check = check_items,
    .stages = {RG_REDUCTION_STAGE(
        'E', VALUES, OFFSETS, LOSS, [REDUCED_VALID] = {RG_READS, VALID},
        [REDUCED_WEIGHTS] = {RG_READS, WEIGHTS}, [REDUCED_BASE] = {RG_READS, BASE})}};

RG_TYPED_FUNCTIONS(rg_reduce_items, reduce_items, rg_reduction)
#endif
