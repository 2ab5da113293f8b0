/* Products of matrices with long rows, each summed in a fixed order. */
#include "animate/row_products.h"
#include "backend/lane_task.h"
#include "math/lane_memory.h"

enum { MIX_COLUMNS = 1024, DOT_PARTS = 16 };

RG_KERNEL void add_rows(const row_mix *x, int64_t m, int64_t k, int count, int64_t begin,
                        int64_t end) {
    scalar weights[4], *target = (scalar *)x->target + m * x->columns;
    const scalar *rows = (const scalar *)x->rows + k * x->columns;
    for (int i = 0; i < count; i++) {
        int64_t at = m * x->weight_steps[0] + (k + i) * x->weight_steps[1];
        weights[i] = x->weights ? ((const scalar *)x->weights)[at] : 1;
    }
    for (; begin + RG_LANES <= end; begin += RG_LANES) {
        real sum = load_lanes(target + begin);
#pragma GCC unroll 4
        for (int i = 0; i < count; i++)
            sum += splat(weights[i]) * load_lanes(rows + i * x->columns + begin);
        store_lanes(target + begin, sum);
    }
    for (; begin < end; begin++)
        for (int i = 0; i < count; i++)
            target[begin] += weights[i] * rows[i * x->columns + begin];
}

/* An index is a column. Four rows at a time stay in the cache while all targets take them. */
RG_KERNEL void mix_rows(const row_mix *x, int64_t begin, int64_t end) {
    for (int64_t stop; begin < end; begin = stop) {
        stop = RG_MIN(begin + MIX_COLUMNS, end);
        for (int64_t m = 0; m < x->targets && x->base != x->target; m++) {
            scalar *target = (scalar *)x->target + m * x->columns + begin;
            size_t bytes = (size_t)(stop - begin) * sizeof(scalar);
            if (x->base)
                memcpy(target, (const scalar *)x->base + m * x->base_step + begin, bytes);
            else
                memset(target, 0, bytes);
        }
        int64_t k = 0;
        for (; k + 4 <= x->terms; k += 4)
            for (int64_t m = 0; m < x->targets; m++)
                add_rows(x, m, k, 4, begin, stop);
        for (; k < x->terms; k++)
            for (int64_t m = 0; m < x->targets; m++)
                add_rows(x, m, k, 1, begin, stop);
    }
}

RG_LANE_TASK(mix_rows, row_mix)

/* Column i adds into part i % DOT_PARTS, so the bits do not depend on the lanes. */
RG_KERNEL void dot_group(const row_dots *d, int64_t chunk, int64_t m, int64_t k) {
    int64_t first = chunk * DOT_COLUMNS, count = RG_MIN(d->columns - first, DOT_COLUMNS);
    int64_t whole = count / DOT_PARTS * DOT_PARTS;
    const scalar *left = (const scalar *)d->left + m * d->columns + first, *right[DOT_GROUP];
    for (int i = 0; i < DOT_GROUP; i++)
        right[i] = (const scalar *)d->right + RG_MIN(k + i, d->rights - 1) * d->columns + first;
    scalar parts[DOT_GROUP][DOT_PARTS];
    for (int part = 0; part < DOT_PARTS; part += RG_LANES) {
        real sums[DOT_GROUP] = {R(0), R(0), R(0), R(0)};
        for (int64_t at = part; at < whole; at += DOT_PARTS)
#pragma GCC unroll 4
            for (int i = 0; i < DOT_GROUP; i++)
                sums[i] += load_lanes(left + at) * load_lanes(right[i] + at);
        for (int i = 0; i < DOT_GROUP; i++)
            store_lanes(&parts[i][part], sums[i]);
    }
    for (int i = 0; i < DOT_GROUP && k + i < d->rights; i++) {
        double total = 0;
        for (int part = 0; part < DOT_PARTS; part++)
            total += (double)parts[i][part];
        for (int64_t at = whole; at < count; at++)
            total += (double)(left[at] * right[i][at]);
        ((scalar *)d->parts)[(chunk * d->lefts + m) * d->rights + k + i] = (scalar)total;
    }
}

RG_KERNEL void dot_rows(const row_dots *d, int64_t begin, int64_t end) {
    int64_t groups = (d->rights + DOT_GROUP - 1) / DOT_GROUP;
    for (int64_t i = begin; i < end; i++)
        dot_group(d, i / d->lefts / groups, i % d->lefts, i / d->lefts % groups * DOT_GROUP);
}

RG_LANE_TASK(dot_rows, row_dots)

RG_KERNEL void fold_parts(const part_fold *f, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end;) {
        int64_t column = i % f->width;
        const scalar *parts = (const scalar *)f->parts + (i - column) * f->count + column;
        int count = (int)RG_MIN(RG_MIN(end - i, f->width - column), RG_LANES);
        wide total = splat_wide(0);
        for (int64_t c = 0; c < f->count; c++) {
            real part;
            load_some_rows(&part, parts + c * f->width, 1, count);
            total += widen(part);
        }
        real sum = narrow(total);
        store_some_rows((scalar *)f->target + i, &sum, 1, count);
        i += count;
    }
}

RG_LANE_TASK(fold_parts, part_fold)
