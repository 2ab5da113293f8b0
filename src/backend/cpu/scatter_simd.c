/* Exact accumulation for the scatter-add; see backend.h for the arithmetic. */
#define RG_EIGHT_LANES_AT_MOST

#include "backend/cpu/scatter.h"
#include "backend/cpu/simd.h"
#include "math/compress.h"

typedef float floats __attribute__((vector_size(16), aligned(4)));
typedef int32_t exponents __attribute__((vector_size(16)));
typedef double doubles __attribute__((vector_size(32), aligned(8)));
typedef uint64_t words __attribute__((vector_size(32), aligned(8)));

typedef struct cell {
    exponents largest; /* biased, as in the terms' own format */
    words sum[];
} cell;

enum { BATCH = 512, FEW_ROWS = 1024, LEAST_DOUBLE_EXPONENT = 2 * RG_KEPT_BITS + 2 };

typedef enum step { CLEAR, FIND_LARGEST, ADD, FOLD, ADD_IN_ORDER } step;

/* Adding this leaves a double's nearest whole number in the low bits of its mantissa. */
#define ROUNDER 0x1.8p52
#define ROUNDER_BITS UINT64_C(0x4338000000000000)

/* What the loops need, with precision and cell count as constants once inlined. */
typedef struct layout {
    rg_scatter scatter;
    bool is_double;
    int cells_per_row;
} layout;

RG_KERNEL cell *cell_at(const layout *l, int64_t row, int group) {
    size_t bytes = rg_cell_bytes(l->is_double ? RG_FLOAT64 : RG_FLOAT32);
    return (cell *)((char *)l->scatter.cells + (size_t)(row * l->cells_per_row + group) * bytes);
}

RG_KERNEL doubles *totals_at(const layout *l, int64_t row, int group) {
    return (doubles *)l->scatter.totals + row * l->cells_per_row + group;
}

RG_KERNEL exponents larger_exponents(exponents a, exponents b) {
#if RG_VECTOR_BYTES >= 32
    return (exponents)_mm_max_epi32((__m128i)a, (__m128i)b);
#else
    exponents greater = a > b;
    return (a & greater) | (b & ~greater);
#endif
}

/* Columns past the row's width hold the next term's values; they are summed and never read. */
RG_KERNEL doubles load_term(const layout *l, int64_t term, int group, exponents *exponent) {
    int64_t first = term * l->scatter.width + (int64_t)group * RG_CELL_COLUMNS;
    if (l->is_double) {
        doubles value = *(const doubles *)((const double *)l->scatter.term_value + first);
        *exponent = __builtin_convertvector((words)value >> 52, exponents) & 0x7ff;
        return value;
    }
    floats value = *(const floats *)((const float *)l->scatter.term_value + first);
    *exponent = (exponents)value >> 23 & 0xff;
#if RG_VECTOR_BYTES >= 32
    return _mm256_cvtps_pd(value);
#else
    return __builtin_convertvector(value, doubles);
#endif
}

/* The bits of the power of two that one unit of the cell's first word stands for. */
RG_KERNEL words unit_bits(const layout *l, exponents largest) {
    exponents least = {0};
    largest = l->is_double ? larger_exponents(largest, least + LEAST_DOUBLE_EXPONENT)
                           : largest + (1023 - 127);
#if RG_VECTOR_BYTES >= 32
    return (words)_mm256_cvtepu32_epi64((__m128i)(largest - RG_KEPT_BITS)) << 52;
#else
    return __builtin_convertvector(largest - RG_KEPT_BITS, words) << 52;
#endif
}

RG_KERNEL doubles per_unit_of(const layout *l, const cell *c) {
    return (doubles)((UINT64_C(2046) << 52) - unit_bits(l, c->largest));
}

RG_KERNEL void add_units(const layout *l, words *sums, doubles units) {
    doubles shifted = units + ROUNDER;
    sums[0] += (words)shifted - ROUNDER_BITS;
    if (l->is_double)
        sums[1] += (words)((units - (shifted - ROUNDER)) * 0x1p39 + ROUNDER) - ROUNDER_BITS;
}

/* Signed words to the nearest doubles, in halves, as AVX2 has no such instruction. */
RG_KERNEL doubles words_to_doubles(words w) {
    words biased = w + (UINT64_C(1) << 63);
    doubles high = (doubles)((biased >> 32) + ROUNDER_BITS) - (ROUNDER + 0x1p31);
    return high * 0x1p32 + ((doubles)((biased & 0xffffffff) + ROUNDER_BITS) - ROUNDER);
}

RG_KERNEL doubles cell_value(const layout *l, const cell *c) {
    doubles units = words_to_doubles(c->sum[0]);
    if (l->is_double)
        units += words_to_doubles(c->sum[1]) * 0x1p-39;
    words not_finite = __builtin_convertvector(c->largest == (l->is_double ? 0x7ff : 0xff), words);
    return (doubles)((words)(units * (doubles)unit_bits(l, c->largest)) | not_finite);
}

RG_KERNEL void write_target(const layout *l, int64_t row, int group, doubles value) {
    int first = group * RG_CELL_COLUMNS;
    for (int k = 0; k < RG_CELL_COLUMNS && first + k < l->scatter.width; k++)
        rg_write_real(l->scatter.target, l->is_double ? RG_FLOAT64 : RG_FLOAT32,
                      row * l->scatter.width + first + k, value[k]);
}

RG_KERNEL void clear_cell(const layout *l, cell *c) {
    c->largest = (exponents){0};
    for (int k = 0; k <= (int)l->is_double; k++)
        c->sum[k] = (words){0};
}

RG_KERNEL void visit(const layout *l, step what, int64_t row, int64_t term) {
    for (int group = 0; group < l->cells_per_row; group++) {
        cell *c = cell_at(l, row, group);
        exponents exponent;
        if (what == CLEAR) {
            clear_cell(l, c);
        } else if (what == FIND_LARGEST) {
            (void)load_term(l, term, group, &exponent);
            c->largest = larger_exponents(c->largest, exponent);
        } else if (what == ADD) {
            add_units(l, c->sum, load_term(l, term, group, &exponent) * per_unit_of(l, c));
        } else if (l->scatter.totals) {
            *totals_at(l, row, group) += cell_value(l, c);
            clear_cell(l, c); /* the row may come again, and the next chunk needs it clear */
        } else {
            write_target(l, row, group, cell_value(l, c));
        }
    }
}

/* Rays that miss leave long runs of terms without a row. */
RG_KERNEL void add_plainly(const layout *l, int width, const int32_t *terms, int count,
                           int64_t first) {
    for (int i = 0; i < count; i++) {
        int64_t term = first + terms[i], from = term * width;
        int64_t to = (int64_t)l->scatter.term_index[term] * width;
        for (int k = 0; k < width; k++)
            if (l->is_double)
                ((double *)l->scatter.target)[to + k] +=
                    ((double *)l->scatter.term_value)[from + k];
            else
                ((float *)l->scatter.target)[to + k] += ((float *)l->scatter.term_value)[from + k];
    }
}

RG_KERNEL void add_in_order(const layout *l, const int32_t *terms, int count, int64_t first) {
    int width = l->scatter.width;
    if (width == 1)
        add_plainly(l, 1, terms, count, first);
    else if (width == 3)
        add_plainly(l, 3, terms, count, first);
    else if (width == 4)
        add_plainly(l, 4, terms, count, first);
    else
        add_plainly(l, width, terms, count, first);
}

RG_KERNEL bool has_no_row(const int32_t *rows, int length) {
    int32_t signs = -1;
    for (int i = 0; i < length; i++)
        signs &= rows[i];
    return signs < 0;
}

/* The one row that these terms add to, or -1 if there are several or none. */
RG_KERNEL int32_t only_row(const int32_t *rows, int length) {
    int32_t most = -1;
    uint32_t least = UINT32_MAX;
    for (int i = 0; i < length; i++) {
        most = RG_MAX(most, rows[i]);
        least = RG_MIN(least, (uint32_t)rows[i]);
    }
    return least == (uint32_t)most ? most : -1;
}

/* Single floats that all add to one element, as for a frequency or a material, in loops that
 * vectorize. Terms of no row count as zeros. */
RG_KERNEL void visit_alike(const layout *l, step what, int32_t row, int64_t first, int length) {
    const int32_t *rows = l->scatter.term_index + first;
    const int32_t *values = (const int32_t *)l->scatter.term_value + first;
    cell *c = cell_at(l, row, 0);
    double per_unit = per_unit_of(l, c)[0];
    int32_t largest = c->largest[0];
    uint64_t sum = c->sum[0][0];
    for (int i = 0; i < length; i++) {
        union {
            int32_t bits;
            float value;
        } term = {values[i] & -(rows[i] >= 0)};
        union {
            double value;
            uint64_t bits;
        } shifted = {term.value * per_unit + ROUNDER};
        if (what == FIND_LARGEST)
            largest = RG_MAX(largest, term.bits >> 23 & 0xff);
        else
            sum += shifted.bits - ROUNDER_BITS;
    }
    c->largest[0] = largest;
    c->sum[0][0] = sum;
}

/* Wider terms that all add to one row, as for a material, with its cells in registers. */
RG_KERNEL void visit_one_row(const layout *l, step what, int32_t row, int64_t first, int length) {
    const int32_t *rows = l->scatter.term_index + first;
    for (int group = 0; group < l->cells_per_row; group++) {
        cell *c = cell_at(l, row, group);
        exponents largest = c->largest, exponent;
        doubles per_unit = per_unit_of(l, c);
        words sums[2] = {{0}, {0}};
        for (int i = 0; i < length; i++) {
            if (rows[i] < 0)
                continue;
            doubles value = load_term(l, first + i, group, &exponent);
            if (what == FIND_LARGEST)
                largest = larger_exponents(largest, exponent);
            else
                add_units(l, sums, value * per_unit);
        }
        c->largest = largest;
        for (int k = 0; k <= (int)l->is_double; k++)
            c->sum[k] += sums[k];
    }
}

/* Returns how many it has visited. */
RG_KERNEL int64_t visit_terms(const layout *l, step what, const rg_scatter_chunk *chunk,
                              int32_t begin, int32_t end) {
    const int32_t *rows = l->scatter.term_index;
    int64_t visited = 0;
    for (int64_t first = 0; first < chunk->terms; first += BATCH) {
        int32_t mine[BATCH + RG_LANES];
        int count = 0, length = (int)RG_MIN(BATCH, chunk->terms - first);
        if (rows[first] < 0 && has_no_row(rows + first, length))
            continue;
        bool is_single = !l->is_double && l->scatter.width == 1;
        bool may_be_alike =
            (what == FIND_LARGEST || what == ADD) && (is_single || l->scatter.length < FEW_ROWS);
        int32_t only = may_be_alike ? only_row(rows + first, length) : -1;
        if (only >= begin && only < end) {
            if (is_single)
                visit_alike(l, what, only, first, length);
            else
                visit_one_row(l, what, only, first, length);
            visited += length;
            continue;
        }
        for (int i = 0; i < length; i += RG_LANES) {
            ints row = load_some_ints(rows + first + i, 1, RG_MIN(RG_LANES, length - i));
            ints position = lane_numbers() + i;
            unsigned selected = mask_bits((row >= begin) & (row < end) & (position < length));
            store_selected(mine + count, position, selected);
            count += count_bits(selected);
        }
        if (what == ADD_IN_ORDER)
            add_in_order(l, mine, count, first);
        for (int i = 0; i < count && what != ADD_IN_ORDER; i++)
            visit(l, what, rows[first + mine[i]], first + mine[i]);
        visited += count;
    }
    return visited;
}

RG_KERNEL void clear_cells(const layout *l, int64_t begin, int64_t end) {
    memset(cell_at(l, begin, 0), 0,
           (size_t)((char *)cell_at(l, end, 0) - (char *)cell_at(l, begin, 0)));
}

/* With several chunks, cells are clear between them. With one, its terms clear what they need. */
RG_KERNEL void start(const layout *l, int64_t begin, int64_t end) {
    size_t rows = (size_t)(end - begin),
           row_bytes = (size_t)l->scatter.width * (l->is_double ? 8 : 4);
    if (!l->scatter.totals) {
        memset((char *)l->scatter.target + (size_t)begin * row_bytes, 0, rows * row_bytes);
        return;
    }
    memset(totals_at(l, begin, 0), 0, rows * (size_t)l->cells_per_row * sizeof(doubles));
    clear_cells(l, begin, end);
}

/* Whether any of the row's cells holds anything. */
RG_KERNEL bool is_touched(const layout *l, int64_t row) {
    uint64_t bits = 0;
    const uint64_t *held = (const uint64_t *)cell_at(l, row, 0);
    size_t bytes = rg_cell_bytes(l->is_double ? RG_FLOAT64 : RG_FLOAT32);
    for (size_t i = 0; i < (size_t)l->cells_per_row * (bytes / sizeof *held); i++)
        bits |= held[i];
    return bits != 0;
}

RG_KERNEL void add_owned(const layout *l, const rg_scatter_chunk *chunk, int32_t begin,
                         int32_t end) {
    if (l->scatter.in_order) {
        visit_terms(l, ADD_IN_ORDER, chunk, begin, end);
        return;
    }
    if (!l->scatter.totals && chunk->sparse)
        visit_terms(l, CLEAR, chunk, begin, end);
    else if (!l->scatter.totals)
        clear_cells(l, begin, end);
    int64_t terms = visit_terms(l, FIND_LARGEST, chunk, begin, end);
    bool is_sparse = chunk->sparse || (l->scatter.totals && 4 * terms < end - begin);
    if (terms)
        visit_terms(l, ADD, chunk, begin, end);
    if (terms && is_sparse)
        visit_terms(l, FOLD, chunk, begin, end);
    for (int64_t row = begin; row < end && !is_sparse; row++)
        if (!l->scatter.totals || is_touched(l, row))
            visit(l, FOLD, row, 0);
}

RG_KERNEL void run_phase(const layout *l, const rg_scatter_chunk *chunk, int64_t begin,
                         int64_t end) {
    if (chunk->phase == RG_SCATTER_START)
        start(l, begin, end);
    for (int64_t owner = begin; chunk->phase == RG_SCATTER_ADD && owner < end; owner++)
        add_owned(l, chunk, chunk->owned[owner][0], chunk->owned[owner][1]);
    for (int64_t row = begin; chunk->phase == RG_SCATTER_FINISH && row < end; row++)
        for (int group = 0; group < l->cells_per_row; group++)
            write_target(l, row, group, *totals_at(l, row, group));
}

void RG_ENTRY(rg_scatter_work)(void *data, int64_t begin, int64_t end) {
    const rg_scatter_chunk *chunk = data;
    const rg_scatter *scatter = chunk->scatter;
    int cells = rg_cells_per_row(scatter->width);
    if (scatter->precision == RG_FLOAT64)
        run_phase(&(layout){*scatter, true, cells}, chunk, begin, end);
    else if (cells == 1)
        run_phase(&(layout){*scatter, false, 1}, chunk, begin, end);
    else
        run_phase(&(layout){*scatter, false, cells}, chunk, begin, end);
}
