/* Lists the edges that can be drawn. */
#include "backend/backend.h"
#include "backend/cpu/simd.h"
#include "scene/scene.h"
#include "visibility/edge_sampling.h"

#include <string.h>

RG_FLOAT_BUILDS(rg_range_function, rg_draw_from_lottery);

enum { BUCKETS_PER_SPAN = 2, LOOK_AHEAD = 16 };

static int64_t list_spans(const rg_job *job, rg_edge_span *spans) {
    const void *lengths = job->ports[DRAW_LENGTH].value, *weights = job->ports[DRAW_WEIGHTS].value;
    int64_t count = 0;
    double total = 0;
    for (int64_t edge = 0; edge < job->ports[DRAW_LENGTH].length; edge++) {
        double size = rg_read_real(lengths, job->precision, edge);
        size *= weights ? rg_read_real(weights, job->precision, edge) : 1;
        total += size;
        spans[count] = (rg_edge_span){total, (int32_t)edge, 0};
        count += size > 0;
    }
    return count;
}

static int64_t table_size(int64_t count) {
    int64_t size = 1;
    while (size < 2 * count)
        size *= 2;
    return size;
}

/* An outline may be several edges at once: the two sides of a seam, the pairs of faces around a
 * non-manifold edge, or the edges of shapes that touch. It must still count only once. */
static void count_copies(const uint64_t *keys, rg_edge_span *spans, int64_t count, int32_t *table,
                         int32_t *firsts) {
    uint64_t last = (uint64_t)table_size(count) - 1;
    memset(table, 0xff, (last + 1) * sizeof *table);
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(&table[keys[spans[RG_MIN(i + LOOK_AHEAD, count - 1)].edge] & last]);
        uint64_t key = keys[spans[i].edge], place = key & last;
        while (table[place] >= 0 && keys[spans[table[place]].edge] != key)
            place = (place + 1) & last;
        firsts[i] = table[place] = table[place] < 0 ? (int32_t)i : table[place];
        spans[firsts[i]].copies++;
    }
    for (int64_t i = 0; i < count; i++)
        spans[i].copies = spans[firsts[i]].copies;
}

static void fill_guide(const rg_edge_lottery *lottery, int32_t *guide) {
    int64_t buckets = BUCKETS_PER_SPAN * lottery->count + 1;
    memset(guide, 0, (size_t)(buckets + 1) * sizeof *guide);
    for (int64_t i = 0; i + 1 < lottery->count; i++)
        guide[(int64_t)(lottery->spans[i].end * lottery->buckets_per_length) + 1]++;
    for (int64_t bucket = 1; bucket < buckets; bucket++)
        guide[bucket] += guide[bucket - 1];
}

rg_status rg_draw_edges(const rg_job *job, rg_arena *arena) {
    int64_t edges = job->ports[DRAW_LENGTH].length;
    rg_edge_span *spans = rg_arena_take(arena, (size_t)(edges + 1) * sizeof *spans);
    int32_t *firsts = rg_arena_take(arena, (size_t)edges * sizeof *firsts);
    int32_t *table = rg_arena_take(arena, (size_t)(table_size(edges) + 2) * sizeof *table);
    if (arena->measuring || !job->rows)
        return RG_OK;
    spans++->end = 0;
    rg_edge_lottery lottery = {job, spans, table, list_spans(job, spans)};
    lottery.total = spans[lottery.count - 1].end;
    lottery.buckets_per_length = BUCKETS_PER_SPAN * (double)lottery.count / lottery.total;
    if (!isfinite(lottery.total) || !isfinite(lottery.buckets_per_length))
        lottery.count = 0;
    count_copies(job->ports[DRAW_KEY].value, spans, lottery.count, table, firsts);
    fill_guide(&lottery, table);
    return rg_for_each(job->rows, rg_grain(job->rows, 2048, 16384),
                       rg_draw_from_lottery[rg_simd_level()], &lottery, &job->watch);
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
    for (int64_t i = 0; i < listed; i++) {
        double weight = rg_read_real(given->data, given->dtype, i);
        if (!(weight == 0 || (weight >= 1e-30 && weight <= 1e30)))
            return RG_FAIL(RG_INVALID_ARGUMENT,
                           "weights[%lld] is %g, but must be 0 or from 1e-30 to 1e30", (long long)i,
                           weight);
    }
    if (rg_dim_known(&plan->dims, 'N') && rg_dim(&plan->dims, 'N') * count > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "points times count must be under 2^31, not %lld",
                       (long long)(rg_dim(&plan->dims, 'N') * count));
    rg_set_dim(&plan->dims, 'K', count);
    return RG_OK;
}
