/* A device's sum in order: a stable sort by row, and then a thread for each element. */
#include "backend/device/scatter.h"
#include "backend/task.h"

typedef struct ordered_sum {
    rg_scatter scatter;
    int64_t count;
    uint64_t *rows;
    int32_t *terms;
} ordered_sum;

RG_KERNEL void key_terms_by_row(const ordered_sum *s, int64_t term) {
    int32_t row = s->scatter.term_index[term];
    s->rows[term] = (uint64_t)(row < 0 ? s->scatter.length : row);
    s->terms[term] = (int32_t)term;
}

RG_KERNEL void add_sorted_terms(const ordered_sum *s, int64_t index) {
    int64_t width = s->scatter.width, first = index / width, column = index % width;
    uint64_t row = s->rows[first];
    if ((int64_t)row == s->scatter.length || (first && s->rows[first - 1] == row))
        return;
    rg_dtype precision = s->scatter.precision;
    int64_t element = (int64_t)row * width + column, end = first + 1;
    /* Knowing the end lets the loads of a long run overlap. */
    int64_t reach = 1;
    for (; end + reach <= s->count && s->rows[end + reach - 1] == row; reach *= 2)
        end += reach;
    end += rg_keys_below(s->rows + end, RG_MIN(reach, s->count - end), row + 1);
    double sum = rg_read_real(s->scatter.target, precision, element);
    float narrow_sum = (float)sum;
    for (int64_t i = first; i < end; i++) {
        int64_t at = s->terms[i] * width + column;
        if (precision == RG_FLOAT64)
            sum += ((const double *)s->scatter.term_value)[at];
        else
            narrow_sum += ((const float *)s->scatter.term_value)[at];
    }
    rg_write_real(s->scatter.target, precision, element,
                  precision == RG_FLOAT64 ? sum : narrow_sum);
}

RG_TASK(key_terms_by_row, ordered_sum)
RG_TASK(add_sorted_terms, ordered_sum)

#if RG_HOST
void rg_add_in_order_on_device(const rg_scatter *scatter, int64_t terms, bool first_batch,
                               rg_arena *arena) {
    size_t mark = arena->used,
           row_bytes = (size_t)scatter->width * rg_dtype_size(scatter->precision);
    ordered_sum s = {*scatter, terms};
    s.rows = rg_arena_take(arena, (size_t)terms * sizeof *s.rows);
    s.terms = rg_arena_take(arena, (size_t)terms * sizeof *s.terms);
    if (first_batch)
        rg_fill(arena, scatter->target, 0, (size_t)scatter->length * row_bytes);
    launch_key_terms_by_row(arena, terms, &s);
    rg_sort(s.rows, s.terms, terms, 64 - rg_leading_zeros((uint64_t)scatter->length | 1), arena);
    launch_add_sorted_terms(arena, terms * scatter->width, &s);
    arena->used = mark;
}
#endif
