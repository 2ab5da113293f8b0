/* Lists the edges that can be drawn, and on a CUDA device draws from them. */
#include "backend/check.h"
#include "backend/task.h"
#include "math/random.h"
#include "visibility/edge_sampling.h"

/* Lengths are summed within blocks and then over them, on every device alike. */
enum { BLOCK = 256 };

typedef struct tally {
    double total;
    int64_t count;
} tally;

typedef struct listing {
    const void *lengths, *weights;
    const uint64_t *keys;
    rg_dtype precision;
    int64_t edges, blocks;
    tally *before; /* each block; a last entry has the whole, with no count if that is not finite */
    rg_edge_span *spans;
    int32_t *table, *firsts;
} listing;

/* With `spans`, lists the block's after those before it. */
RG_KERNEL tally walk_block(const listing *l, int64_t block, rg_edge_span *spans) {
    tally own = {0, 0}, before = spans ? l->before[block] : own;
    for (int64_t edge = block * BLOCK; edge < RG_MIN((block + 1) * BLOCK, l->edges); edge++) {
        double size = rg_read_real(l->lengths, l->precision, edge);
        size *= l->weights ? rg_read_real(l->weights, l->precision, edge) : 1;
        own.total += size;
        rg_edge_span span = {before.total + own.total, (int32_t)edge, 1};
        if (spans && size > 0)
            spans[before.count + own.count] = span;
        own.count += size > 0;
    }
    return own;
}

RG_KERNEL void tally_block(const listing *l, int64_t block) {
    l->before[block + 1] = walk_block(l, block, NULL);
}

RG_KERNEL void tally_blocks(const listing *l, int64_t only) {
    tally sum = {0, 0};
    l->before[only] = sum;
    l->spans[-1].end = 0;
    for (int64_t block = 1; block <= l->blocks; block++) {
        sum.total += l->before[block].total;
        sum.count += l->before[block].count;
        l->before[block] = sum;
    }
    if (!isfinite(sum.total) || !isfinite(rg_buckets_per_length(sum.count, sum.total)))
        l->before[l->blocks].count = 0;
}

RG_KERNEL void list_spans(const listing *l, int64_t block) { (void)walk_block(l, block, l->spans); }

RG_KERNEL int64_t table_size(int64_t count) {
    return (int64_t)1 << (64 - rg_leading_zeros((uint64_t)(2 * count + 1)));
}

/* An outline may be several edges at once: the two sides of a seam, the pairs of faces around a
 * non-manifold edge, or the edges of shapes that touch. It must still count only once. */
RG_KERNEL void count_copies(const listing *l, int64_t begin, int64_t end) {
    int64_t count = l->before[l->blocks].count;
    uint64_t last = (uint64_t)table_size(count) - 1;
    for (int64_t i = begin; i < RG_MIN(end, count); i++) {
#if RG_HOST
        __builtin_prefetch(&l->table[l->keys[l->spans[RG_MIN(i + 16, count - 1)].edge] & last], 1);
#endif
        uint64_t key = l->keys[l->spans[i].edge], place = key & last;
        int32_t first;
        while ((first = rg_claim(&l->table[place], (int32_t)i)) >= 0 &&
               l->keys[l->spans[first].edge] != key)
            place = (place + 1) & last;
        l->firsts[i] = first;
        if (first >= 0)
            (void)rg_arrive(&l->spans[first].copies);
    }
}

RG_KERNEL void share_copies(const listing *l, int64_t begin, int64_t end) {
    for (int64_t i = begin, stop = RG_MIN(end, l->before[l->blocks].count); i < stop; i++)
        if (l->firsts[i] >= 0)
            l->spans[i].copies = l->spans[l->firsts[i]].copies;
}

RG_TASK(tally_block, listing)
RG_TASK(tally_blocks, listing)
RG_TASK(list_spans, listing)
RG_RANGE_TASK(count_copies, listing)
RG_RANGE_TASK(share_copies, listing)

typedef struct drawing {
    rg_job job;
    const rg_edge_span *spans;
    const tally *whole;
} drawing;

RG_KERNEL void draw_edge(const drawing *d, int64_t row) {
    const rg_job *job = &d->job;
    tally whole = *d->whole;
    if (!whole.count) {
        rg_store_draw(job, row, -1, 0, 0, 0);
        return;
    }
    int32_t count = (int32_t)job->options[SAMPLING_COUNT];
    four_words random = random_words((uint64_t)job->options[SAMPLING_SEED], (uint64_t)row, 0);
    double place = ((int32_t)(row % count) + uniform_of_words(random.w[0], random.w[1])) *
                   (whole.total / count);
    const rg_edge_span *span = d->spans;
    for (int64_t left = whole.count; left > 1; left -= left / 2)
        span += span[left / 2 - 1].end <= place ? left / 2 : 0;
    const void *weights = job->ports[DRAW_WEIGHTS].value;
    double density = span->copies * (1 / whole.total);
    rg_store_draw(job, row, span->edge, rg_share_between(span[-1].end, span->end, place),
                  weights ? density * rg_read_real(weights, job->precision, span->edge) : density,
                  span->copies);
}

RG_TASK(draw_edge, drawing)

RG_KERNEL bool usable_weight(const rg_array *weights, int64_t i) {
    double weight = rg_read_real(weights->data, weights->dtype, i);
    return weight == 0 || (weight >= 1e-30 && weight <= 1e30);
}

RG_CHECK(usable_weight, rg_array)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "scene/scene.h"

RG_FLOAT_BUILDS(rg_range_function, rg_draw_from_lottery);

static void fill_guide(const rg_edge_lottery *lottery, int32_t *guide) {
    int64_t buckets = RG_BUCKETS_PER_SPAN * lottery->count + 1;
    memset(guide, 0, (size_t)(buckets + 1) * sizeof *guide);
    for (int64_t i = 0; i + 1 < lottery->count; i++)
        guide[(int64_t)(lottery->spans[i].end * lottery->buckets_per_length) + 1]++;
    for (int64_t bucket = 1; bucket < buckets; bucket++)
        guide[bucket] += guide[bucket - 1];
}

rg_status rg_draw_edges(const rg_job *job, rg_arena *arena) {
    int64_t edges = job->ports[DRAW_LENGTH].length;
    listing l = {job->ports[DRAW_LENGTH].value,
                 job->ports[DRAW_WEIGHTS].value,
                 job->ports[DRAW_KEY].value,
                 job->precision,
                 edges,
                 (edges + BLOCK - 1) / BLOCK};
    l.before = rg_arena_take(arena, (size_t)(l.blocks + 1) * sizeof *l.before);
    l.spans = (rg_edge_span *)rg_arena_take(arena, (size_t)(edges + 1) * sizeof *l.spans) + 1;
    l.firsts = rg_arena_take(arena, (size_t)edges * sizeof *l.firsts);
    l.table = rg_arena_take(arena, (size_t)(table_size(edges) + 2) * sizeof *l.table);
    if (arena->measuring || !job->rows)
        return RG_OK;
    launch_tally_block(arena, l.blocks, &l);
    launch_tally_blocks(arena, 1, &l);
    launch_list_spans(arena, l.blocks, &l);
    int64_t most = arena->queue ? edges : l.before[l.blocks].count;
    rg_fill(arena, l.table, 0xff, (size_t)table_size(most) * sizeof *l.table);
    launch_count_copies(arena, most, &l);
    launch_share_copies(arena, most, &l);
    if (arena->queue) {
        launch_draw_edge(arena, job->rows, &(drawing){*job, l.spans, &l.before[l.blocks]});
        return RG_OK;
    }
    double total = l.before[l.blocks].total;
    rg_edge_lottery lottery = {job,  l.spans, l.table,
                               most, total,   rg_buckets_per_length(most, total)};
    fill_guide(&lottery, l.table);
    return rg_for_each(job->rows, rg_grain(job->rows, 2048, 16384),
                       rg_draw_from_lottery[rg_simd_level()], &lottery, &job->watch);
}

rg_status rg_check_edge_weights(const rg_array *weights, rg_arena *arena) {
    int64_t bad = find_not_usable_weight(arena, weights->dtype ? rg_element_count(weights) : 0,
                                         weights, "weights", "must be 0 or from 1e-30 to 1e30");
    if (bad < 0)
        return RG_OK;
    return RG_FAIL(RG_INVALID_ARGUMENT, "weights[%lld] is %g, but must be 0 or from 1e-30 to 1e30",
                   (long long)bad, rg_read_real(weights->data, weights->dtype, bad));
}

rg_status rg_plan_edge_samples(const rg_call *call, rg_plan *plan, int weights) {
    const rg_array *given = &call->arrays[weights];
    int64_t count = (int64_t)call->options[SAMPLING_COUNT];
    int64_t listed = given->dtype ? rg_element_count(given) : 0;
    RG_TRY(rg_require_prepared(call, plan, RG_EDGES));
    if (given->dtype && listed != rg_dim(&plan->dims, 'E'))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "weights must have an entry for each of the %lld edges, not %lld",
                       (long long)rg_dim(&plan->dims, 'E'), (long long)listed);
    if (rg_dim_known(&plan->dims, 'N') && rg_dim(&plan->dims, 'N') * count > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "points times count must be under 2^31, not %lld",
                       (long long)(rg_dim(&plan->dims, 'N') * count));
    rg_set_dim(&plan->dims, 'K', count);
    return RG_OK;
}
#endif
