/* The operation point_sizes: the spacing and dimension of a cloud, and a radius for each point. */
#include "backend/atomic.h"
#include "backend/items.h"
#include "backend/task.h"
#include "math/elementary.h"

enum { POINTS, FIRST, RADIUS, SPACING, MEAN_SPACING, SPACING_RANGE, DIMENSION, DISTINCT_COUNT };
enum { COVERAGE, FACTOR, GROWTH };

enum { RADIUS_NEIGHBOR = 8, DIMENSION_NEIGHBORS = 10, MOST_SAMPLES = 20000 };

#define LEAST_NORMAL (RG_DOUBLE ? DBL_MIN : FLT_MIN)

RG_KERNEL bool is_measurable(scalar squared) {
    return (squared >= R(LEAST_NORMAL)) & (squared <= R(RG_SCALAR_MAX));
}

/* ---- The dimension ---- */

typedef struct dimension_survey {
    const scalar *points;
    int64_t rows, columns, samples;
    int32_t *finite_so_far;
    scalar *queries;
    scalar *distances; /* squared: of each query to itself, and to its neighbors */
    scalar *growths;   /* by query: the sum of ln(dK / dj), or -1 */
    scalar *dimension;
    int32_t *distinct_count;
} dimension_survey;

RG_KERNEL void flag_finite_point(const dimension_survey *s, int64_t row) {
    bool finite = true;
    for (int64_t k = 0; k < s->columns; k++)
        finite &= is_finite(s->points[row * s->columns + k]) != 0;
    s->finite_so_far[row] = finite;
}

RG_TASK(flag_finite_point, dimension_survey)

RG_KERNEL int64_t finite_points(const dimension_survey *s) {
    return s->rows ? s->finite_so_far[s->rows - 1] : 0;
}

/* One from each of equal runs of the finite points, at a place that follows no grid. */
RG_KERNEL void draw_dimension_query(const dimension_survey *s, int64_t sample) {
    int64_t count = finite_points(s), begin = sample * count / s->samples;
    uint64_t length = (uint64_t)((sample + 1) * count / s->samples - begin);
    int64_t rank = begin + (int64_t)(((uint64_t)sample * 0x9e3779b97f4a7c15U >> 32) * length >> 32);
    int64_t row = 0;
    for (int64_t span = s->rows; span > 1; span -= span / 2)
        row += s->finite_so_far[row + span / 2 - 1] <= rank ? span / 2 : 0;
    for (int64_t k = 0; k < s->columns; k++)
        s->queries[sample * s->columns + k] = length ? s->points[row * s->columns + k] : R(NAN);
}

RG_TASK(draw_dimension_query, dimension_survey)

RG_KERNEL void measure_growth(const dimension_survey *s, int64_t sample) {
    const scalar *squared = s->distances + sample * (DIMENSION_NEIGHBORS + 1);
    bool counts = is_measurable(squared[1]) && is_measurable(squared[DIMENSION_NEIGHBORS]);
    scalar last = counts ? logarithm(squared[DIMENSION_NEIGHBORS]) : 0, sum = 0;
    for (int j = 1; j < DIMENSION_NEIGHBORS && counts; j++)
        sum += larger(last - logarithm(squared[j]), 0);
    s->growths[sample] = counts ? sum / 2 : -1;
}

RG_TASK(measure_growth, dimension_survey)

RG_KERNEL void finish_dimension(const dimension_survey *s, int64_t only) {
    double sum = 0, count = 0;
    for (int64_t i = 0; i < s->samples; i++) {
        sum += larger(s->growths[i], 0);
        count += s->growths[i] >= 0;
    }
    s->dimension[only] = sum > 0 ? (scalar)((DIMENSION_NEIGHBORS - 1) * count / sum) : R(NAN);
    if (s->distinct_count)
        *s->distinct_count = (int32_t)finite_points(s);
}

RG_TASK(finish_dimension, dimension_survey)

/* ---- Quantiles, whose bits are found a digit at a time from the top ---- */

enum { NEAR_P10, NEAR_MEDIAN, NEAR_P90, FAR_MEDIAN, QUANTILES };
enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

typedef struct quantile {
    scalar_int bits; /* those found so far */
    int32_t rank;    /* among the values that begin with them */
    int32_t total, counts[DIGITS];
} quantile;

typedef struct sizing {
    const scalar *ends; /* of each point, d1 and d8, squared */
    const int32_t *first;
    int64_t rows;
    quantile *quantiles;
    int shift;
    double *block_sums;
    const scalar *dimension;
    scalar uncovered, factor, growth;
    scalar *scales; /* the median radius, and the median of d8 */
    scalar *radius, *spacing, *mean_spacing, *spacing_range;
} sizing;

/* Or -1, if the value is out of the running. */
RG_KERNEL int digit_of(const sizing *s, int which, scalar_int found, int64_t row) {
    scalar value = s->ends[2 * row + (which == FAR_MEDIAN)];
    scalar_int digit = (to_bits(value) ^ found) >> s->shift;
    return (is_measurable(value) & (digit < DIGITS)) ? (int)digit : -1;
}

RG_KERNEL void count_quantile_digits(const sizing *s, int64_t begin, int64_t end) {
    for (int which = 0; which < QUANTILES; which++) {
        quantile *q = &s->quantiles[which];
        scalar_int found = q->bits;
#if RG_HOST
        int32_t counts[DIGITS] = {0};
        for (int64_t row = begin; row < end; row++) {
            int digit = digit_of(s, which, found, row);
            if (digit >= 0)
                counts[digit]++;
        }
        for (int digit = 0; digit < DIGITS; digit++)
            if (counts[digit])
                (void)rg_add_count(&q->counts[digit], counts[digit]);
#else
        for (int64_t row = begin; row < end; row++) {
            int digit = digit_of(s, which, found, row);
            if (digit >= 0)
                (void)rg_add_count(&q->counts[digit], 1);
        }
#endif
    }
}

RG_RANGE_TASK(count_quantile_digits, sizing)

RG_KERNEL void choose_quantile_digit(const sizing *s, int64_t which) {
    quantile *q = &s->quantiles[which];
    if (s->shift == 8 * RG_SCALAR_BYTES - DIGIT_BITS) {
        for (int digit = 0; digit < DIGITS; digit++)
            q->total += q->counts[digit];
        int64_t tenths = which == NEAR_P10 ? 1 : which == NEAR_P90 ? 9 : 5;
        q->rank = (int32_t)(RG_MAX(q->total - 1, 0) * tenths / 10);
    }
    scalar_int digit = 0;
    for (; q->total && q->rank >= q->counts[digit]; digit++)
        q->rank -= q->counts[digit];
    q->bits |= digit << s->shift;
    for (int k = 0; k < DIGITS; k++)
        q->counts[k] = 0;
}

RG_TASK(choose_quantile_digit, sizing)

/* ---- Radii ---- */

RG_KERNEL void sum_nearest_distances(const sizing *s, int64_t block) {
    double sum = 0;
    for (int64_t row = block * RG_BLOCK_ROWS; row < RG_MIN((block + 1) * RG_BLOCK_ROWS, s->rows);
         row++)
        sum += is_measurable(s->ends[2 * row]) ? root(s->ends[2 * row]) : 0;
    s->block_sums[block] = sum;
}

RG_TASK(sum_nearest_distances, sizing)

RG_KERNEL scalar distance_at(const sizing *s, int which) {
    return root(from_bits(s->quantiles[which].bits));
}

/* Balls of `factor` times the spacing leave 2^-(factor^D) of a random sample's set uncovered. */
RG_KERNEL scalar covering_factor(const sizing *s) {
    scalar dimension = is_finite(*s->dimension) ? larger(*s->dimension, 1) : 2;
    scalar halvings = larger(-logarithm(s->uncovered) * R(1.44269504088896340736), R(LEAST_NORMAL));
    return exponential(logarithm(halvings) / dimension);
}

RG_KERNEL void finish_spacing(const sizing *s, int64_t only) {
    scalar spacing = distance_at(s, NEAR_MEDIAN);
    if (s->spacing)
        s->spacing[only] = spacing;
    if (s->spacing_range) {
        s->spacing_range[0] = distance_at(s, NEAR_P10);
        s->spacing_range[1] = distance_at(s, NEAR_P90);
    }
    double sum = 0;
    for (int64_t block = 0; s->mean_spacing && block * RG_BLOCK_ROWS < s->rows; block++)
        sum += s->block_sums[block];
    if (s->mean_spacing)
        *s->mean_spacing = (scalar)(sum / RG_MAX(s->quantiles[NEAR_MEDIAN].total, 1));
    if (!s->radius)
        return;
    scalar radius =
        spacing > 0 ? spacing * (s->factor > 0 ? s->factor : covering_factor(s)) : R(0.01);
    s->scales[0] = smaller(larger(radius, R(64 * LEAST_NORMAL)), R(RG_SCALAR_MAX / 64));
    s->scales[1] = distance_at(s, FAR_MEDIAN);
}

RG_TASK(finish_spacing, sizing)

RG_KERNEL void size_point(const sizing *s, int64_t row) {
    const scalar *ends = s->ends + 2 * (s->first ? s->first[row] : row);
    scalar ratio = s->scales[1] > 0 && is_finite(ends[0]) ? root(ends[1]) / s->scales[1] : 1;
    s->radius[row] = s->scales[0] * smaller(larger(ratio, R(0.02)), s->growth);
}

RG_TASK(size_point, sizing)

#if RG_HOST
#include "points/neighbor_search.h"

static rg_status search(const rg_job *job, rg_neighbor_batch batch, int64_t rows,
                        const rg_watch *watch, rg_arena *arena) {
    int32_t whole[2] = {0, (int32_t)rows};
    size_t mark = arena->used;
    batch.index = job->object;
    batch.query_offsets = whole;
    batch.radius = INFINITY;
    RG_TRY(rg_find_neighbors(&batch, rows, watch, arena));
    arena->used = mark;
    return RG_OK;
}

static scalar *take_scalars(rg_arena *arena, int64_t count) {
    return rg_arena_take(arena, (size_t)count * sizeof(scalar));
}

static rg_status estimate_dimension(const rg_job *job, scalar *dimension, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    size_t mark = arena->used;
    dimension_survey s = {p[POINTS].value,        job->rows,
                          p[POINTS].width,        RG_MIN(job->rows, MOST_SAMPLES),
                          .dimension = dimension, p[DISTINCT_COUNT].value};
    s.finite_so_far = rg_arena_take(arena, (size_t)s.rows * sizeof *s.finite_so_far);
    s.queries = take_scalars(arena, s.samples * s.columns);
    s.distances = take_scalars(arena, s.samples * (DIMENSION_NEIGHBORS + 1));
    s.growths = take_scalars(arena, s.samples);
    launch_flag_finite_point(arena, s.rows, &s);
    rg_scan(s.finite_so_far, s.rows, arena);
    launch_draw_dimension_query(arena, s.samples, &s);
    rg_neighbor_batch batch = {
        .queries = s.queries, .k = DIMENSION_NEIGHBORS + 1, .distances = s.distances};
    RG_TRY(search(job, batch, s.samples, &(rg_watch){job->watch.context, job->watch.start}, arena));
    launch_measure_growth(arena, s.samples, &s);
    launch_finish_dimension(arena, 1, &s);
    arena->used = mark;
    return RG_OK;
}

rg_procedure RG_ENTRY(rg_size_points);
rg_status RG_ENTRY(rg_size_points)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    uint32_t of_sample = RG_BIT(DIMENSION) | RG_BIT(DISTINCT_COUNT);
    scalar *dimension =
        job->wanted & RG_BIT(DIMENSION) ? p[DIMENSION].value : take_scalars(arena, 1);
    if (job->wanted & (of_sample | (job->options[FACTOR] > 0 ? 0 : RG_BIT(RADIUS))))
        RG_TRY(estimate_dimension(job, dimension, arena));
    if (!(job->wanted & ~of_sample))
        return RG_OK;

    scalar *ends = take_scalars(arena, 2 * job->rows);
    rg_neighbor_batch batch = {.queries = p[POINTS].value,
                               .skip_self = true,
                               .k = RADIUS_NEIGHBOR,
                               .distances = ends,
                               .ends_only = true};
    RG_TRY(search(job, batch, job->rows, &job->watch, arena));

    int64_t blocks = (job->rows + RG_BLOCK_ROWS - 1) / RG_BLOCK_ROWS;
    sizing s = {ends,
                p[FIRST].value,
                job->rows,
                .dimension = dimension,
                (scalar)(1 - job->options[COVERAGE]),
                (scalar)job->options[FACTOR],
                (scalar)job->options[GROWTH],
                .radius = p[RADIUS].value,
                p[SPACING].value,
                p[MEAN_SPACING].value,
                p[SPACING_RANGE].value};
    s.quantiles = rg_arena_take(arena, QUANTILES * sizeof *s.quantiles);
    s.block_sums = rg_arena_take(arena, (size_t)blocks * sizeof *s.block_sums);
    s.scales = take_scalars(arena, 2);
    rg_fill(arena, s.quantiles, 0, QUANTILES * sizeof *s.quantiles);
    for (s.shift = 8 * RG_SCALAR_BYTES - DIGIT_BITS; s.shift >= 0; s.shift -= DIGIT_BITS) {
        launch_count_quantile_digits(arena, s.rows, &s);
        launch_choose_quantile_digit(arena, QUANTILES, &s);
    }
    launch_sum_nearest_distances(arena, s.mean_spacing ? blocks : 0, &s);
    launch_finish_spacing(arena, 1, &s);
    launch_size_point(arena, s.radius ? s.rows : 0, &s);
    return RG_OK;
}
#endif

#if RG_HOST && !RG_DOUBLE
#include "raygrad/splats.h"

RG_REAL_PROCEDURE(size_points)

static rg_status require_one_cloud(const rg_call *call, rg_plan *plan) {
    if (call->options[COVERAGE] <= 0 || call->options[COVERAGE] >= 1)
        return RG_FAIL(RG_INVALID_ARGUMENT, "coverage must be between 0 and 1, not %g",
                       call->options[COVERAGE]);
    if (rg_dim(&plan->dims, 'B') != 1)
        return RG_FAIL(RG_INVALID_ARGUMENT, "points must be one cloud, not a batch");
    return RG_OK;
}

const rg_op rg_op_point_sizes = {
    .name = "point_sizes",
    .holder = &rg_point_index_holder,
    .arrays = {{"points", "R,D"},
               {"first", "R", RG_OPTIONAL, RG_INDEX, 'R'},
               {"radius", "R", RG_OUTPUT},
               {"spacing", "", RG_OUTPUT},
               {"mean_spacing", "", RG_OUTPUT},
               {"spacing_range", "2", RG_OUTPUT},
               {"dimension", "", RG_OUTPUT},
               {"distinct_count", "", RG_OUTPUT, RG_INDEX}},
    .options = {{"coverage", 0.95, 0, 1}, {"factor", 0, 0, FLT_MAX}, {"growth", 50, 1, 50}},
    .resolve = require_one_cloud,
    .stages = {{.procedure = size_points,
                .rows = 'R',
                .ports = {{RG_READS, POINTS},
                          {RG_READS, FIRST},
                          {RG_WRITES, RADIUS},
                          {RG_WRITES, SPACING},
                          {RG_WRITES, MEAN_SPACING},
                          {RG_WRITES, SPACING_RANGE},
                          {RG_WRITES, DIMENSION},
                          {RG_WRITES, DISTINCT_COUNT}}}}};

RG_TYPED_QUERY(rg_points_sizes, point_sizes, rg_point_index, rg_point_sizes)
#endif
