/* The scatter-add through integer atomics; see backend.h for the arithmetic. Each chunk of a batch
 * has a cell for every element of the target, and cells are clear between batches. */
#include "backend/atomic.h"
#include "backend/device/cells.h"
#include "backend/task.h"

typedef struct cell {
    uint64_t sum[1 + RG_DOUBLE];
    int32_t largest; /* a biased exponent plus 1, or 0 if nothing is added */
} cell;

_Static_assert(sizeof(cell) == RG_CELL_BYTES(RG_DOUBLE), "scatter.c reserves this much");

enum { NOT_FINITE = 2 * RG_EXPONENT_BIAS + 2, LEAST_DOUBLE_EXPONENT = 2 * RG_KEPT_BITS + 2 };

/* Adding this leaves a double's nearest whole number in the low bits of its mantissa. */
#define ROUNDER 0x1.8p52

RG_KERNEL uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

RG_KERNEL double power_of_exponent(int32_t biased) {
    uint64_t bits = (uint64_t)biased << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The biased float64 exponent of one unit of the cell's first word. */
RG_KERNEL int32_t unit_exponent(int32_t largest) {
    return (RG_DOUBLE ? RG_MAX(largest - 1, LEAST_DOUBLE_EXPONENT) : largest - 1 + (1023 - 127)) -
           RG_KEPT_BITS;
}

/* An index of a task over terms stands for one column of a run of them, in one chunk. */
typedef struct run {
    const int32_t *targets;
    const scalar *values;
    cell *cells;
    int32_t count;
} run;

RG_KERNEL run run_at(const rg_scatter_batch *b, int64_t index) {
    const rg_scatter *s = &b->scatter;
    uint32_t number = (uint32_t)index / (uint32_t)s->width, runs = (uint32_t)b->runs;
    int64_t column = (uint32_t)index % (uint32_t)s->width, row = (int64_t)(number % runs) * b->run;
    int64_t term = number / runs * b->rows + row;
    run r = {s->term_index + term, (const scalar *)s->term_value + term * s->width + column,
             (cell *)s->cells + row / RG_CHUNK_ROWS * s->length * s->width + column,
             (int32_t)RG_MIN(b->rows - row, b->run)};
    return r;
}

/* Whether the terms up to this one have to be handed in, as the next goes elsewhere. */
RG_KERNEL bool ends_streak(const run *r, int32_t k) {
    return k + 1 == r->count || r->targets[k + 1] != r->targets[k];
}

RG_KERNEL void find_largest_terms(const rg_scatter_batch *b, int64_t index) {
    run r = run_at(b, index);
    int64_t width = b->scatter.width;
    for (int32_t k = 0, largest = 0; k < r.count; k++) {
        if (r.targets[k] < 0)
            continue;
        scalar size = absolute(r.values[k * width]);
        largest =
            size == 0 ? largest : RG_MAX(largest, (int32_t)(to_bits(size) >> RG_MANTISSA_BITS) + 1);
        if (!ends_streak(&r, k))
            continue;
        int32_t *place = &r.cells[r.targets[k] * width].largest;
        if (largest > *(volatile int32_t *)place)
            rg_raise(place, largest);
        largest = 0;
    }
}

RG_TASK(find_largest_terms, rg_scatter_batch)

RG_KERNEL void add_terms_exactly(const rg_scatter_batch *b, int64_t index) {
    run r = run_at(b, index);
    int64_t width = b->scatter.width;
    uint64_t sum[2] = {0, 0};
    for (int32_t k = 0; k < r.count; k++) {
        if (r.targets[k] < 0)
            continue;
        cell *c = &r.cells[r.targets[k] * width];
        double units = r.values[k * width] * power_of_exponent(2046 - unit_exponent(c->largest));
        double shifted = units + ROUNDER;
        sum[0] += bits_of(shifted) - bits_of(ROUNDER);
        sum[1] += bits_of((units - (shifted - ROUNDER)) * 0x1p39 + ROUNDER) - bits_of(ROUNDER);
        for (int word = 0; word <= RG_DOUBLE && ends_streak(&r, k); word++) {
            if (sum[word])
                rg_add_word(&c->sum[word], sum[word]);
            sum[word] = 0;
        }
    }
}

RG_TASK(add_terms_exactly, rg_scatter_batch)

RG_KERNEL double take_value(cell *c, int32_t largest) {
    double units = (double)(int64_t)c->sum[0];
    if (RG_DOUBLE)
        units += (double)(int64_t)c->sum[RG_DOUBLE] * 0x1p-39;
    for (int word = 0; word <= RG_DOUBLE; word++)
        c->sum[word] = 0;
    return largest == NOT_FINITE ? (double)NAN : units * power_of_exponent(unit_exponent(largest));
}

RG_KERNEL void fold_cells(const rg_scatter_batch *b, int64_t element) {
    const rg_scatter *s = &b->scatter;
    double total = b->has_totals ? s->totals[element] : 0;
    for (int64_t chunk = 0; chunk * RG_CHUNK_ROWS < b->rows; chunk++) {
        cell *c = (cell *)s->cells + chunk * s->length * s->width + element;
        if (c->largest) {
            total += take_value(c, c->largest);
            c->largest = 0;
        }
    }
    if (b->is_last)
        ((scalar *)s->target)[element] = (scalar)total;
    else
        s->totals[element] = total;
}

RG_TASK(fold_cells, rg_scatter_batch)

/* For one chunk with far fewer terms than the target has rows. A cell's first term folds it. */
RG_KERNEL void fold_touched_cells(const rg_scatter_batch *b, int64_t index) {
    run r = run_at(b, index);
    cell *c = r.cells + (int64_t)RG_MAX(*r.targets, 0) * b->scatter.width;
    int32_t largest = *r.targets < 0 ? 0 : rg_exchange(&c->largest, 0);
    if (largest)
        b->scatter.totals[c - (cell *)b->scatter.cells] += take_value(c, largest);
}

RG_TASK(fold_touched_cells, rg_scatter_batch)

RG_KERNEL void add_terms_in_any_order(const rg_scatter_batch *b, int64_t index) {
    run r = run_at(b, index);
    int64_t width = b->scatter.width;
    scalar sum = 0, *column = (scalar *)b->scatter.target + (uint32_t)index % (uint32_t)width;
    for (int32_t k = 0; k < r.count; k++) {
        if (r.targets[k] < 0)
            continue;
        sum += r.values[k * width];
        if (!ends_streak(&r, k) || sum == 0)
            continue;
#if RG_DOUBLE
        rg_add_double(column + r.targets[k] * width, sum);
#else
        rg_add_float(column + r.targets[k] * width, sum);
#endif
        sum = 0;
    }
}

RG_TASK(add_terms_in_any_order, rg_scatter_batch)

#if RG_HOST
void RG_ENTRY(rg_add_batch)(rg_scatter_batch *b, rg_arena *arena) {
    const rg_scatter *s = &b->scatter;
    int64_t count = b->runs * s->terms * s->width;
    if (arena->queue->allow_nondeterministic) {
        launch_add_terms_in_any_order(arena, count, b);
        return;
    }
    launch_find_largest_terms(arena, count, b);
    launch_add_terms_exactly(arena, count, b);
    if (b->is_sparse && !b->is_last)
        launch_fold_touched_cells(arena, count, b);
    else
        launch_fold_cells(arena, s->length * s->width, b);
}
#endif
