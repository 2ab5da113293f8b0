/* Draws points from a list of edges, with one random number each. */
#include "backend/cpu/simd.h"
#include "math/random.h"
#include "visibility/edge_sampling.h"

enum { BLOCK = 64 };

/* Each step is a loop of its own, so that lookups overlap and the rest vectorizes. */
typedef struct block {
    double place[BLOCK], start[BLOCK], end[BLOCK], density[BLOCK];
    int32_t span[BLOCK], copies[BLOCK];
} block;

RG_KERNEL void choose_places(const rg_edge_lottery *lottery, int64_t first, block *b) {
    const double *options = lottery->job->options;
    uint32_t bits[2][BLOCK];
    for (int i = 0; i < BLOCK; i += RG_LANES) {
        four_words random =
            random_words((uint64_t)options[SAMPLING_SEED], (uint64_t)(first + i), 0);
        memcpy(bits[0] + i, &random.w[0], sizeof(words));
        memcpy(bits[1] + i, &random.w[1], sizeof(words));
    }
    int32_t count = (int32_t)options[SAMPLING_COUNT], strata[BLOCK];
    for (int32_t i = 0, next = (int32_t)(first % count); i < BLOCK;
         i++, next = next + 1 < count ? next + 1 : 0)
        strata[i] = next;
    double width = lottery->total / count;
    for (int i = 0; i < BLOCK; i++) {
        b->place[i] = (strata[i] + uniform_of_words(bits[0][i], bits[1][i])) * width;
        b->span[i] = (int32_t)(b->place[i] * lottery->buckets_per_length);
    }
}

RG_KERNEL void find_spans(const rg_edge_lottery *lottery, int count, block *b, int32_t *edges) {
    const rg_edge_span *spans = lottery->spans, *last = spans + lottery->count - 1;
    for (int i = 0; i < count; i++) {
        b->span[i] = lottery->guide[b->span[i]];
        __builtin_prefetch(spans + b->span[i] - 1);
        __builtin_prefetch(spans + b->span[i] + 1);
    }
    for (int i = 0; i < count; i++) {
        const rg_edge_span *span = spans + b->span[i];
        span += (span < last) & (span->end <= b->place[i]); /* which nearly always does */
        while (span->end <= b->place[i] && span < last)
            span++;
        b->start[i] = span[-1].end;
        b->end[i] = span->end;
        b->copies[i] = span->copies;
        edges[i] = span->edge;
    }
}

RG_KERNEL void store_reals(const rg_job *job, int port, int64_t first, int count,
                           const double *values) {
    float *restrict narrow_values = job->precision == RG_FLOAT32 ? job->ports[port].value : NULL;
    for (int i = 0; narrow_values && i < count; i++)
        narrow_values[first + i] = (float)values[i];
    if (job->precision == RG_FLOAT64)
        memcpy((double *)job->ports[port].value + first, values, (size_t)count * sizeof *values);
}

RG_KERNEL void draw_block(const rg_edge_lottery *lottery, int64_t first, int count) {
    const rg_job *job = lottery->job;
    int32_t *edges = (int32_t *)job->ports[DRAW_EDGE].value + first;
    block b;
    choose_places(lottery, first, &b);
    find_spans(lottery, count, &b, edges);
    double per_total = 1 / lottery->total;
    for (int i = 0; i < count; i++) {
        b.place[i] = rg_share_between(b.start[i], b.end[i], b.place[i]);
        b.density[i] = b.copies[i] * per_total;
    }
    for (int i = 0; i < count && job->ports[DRAW_WEIGHTS].value; i++)
        b.density[i] *= rg_read_real(job->ports[DRAW_WEIGHTS].value, job->precision, edges[i]);
    store_reals(job, DRAW_SHARE, first, count, b.place);
    store_reals(job, DRAW_PDF, first, count, b.density);
    uint8_t *restrict coincides = job->ports[DRAW_COINCIDES].value;
    for (int i = 0; i < count && coincides; i++)
        coincides[first + i] = b.copies[i] > 1;
}

void RG_ENTRY(rg_draw_from_lottery)(void *data, int64_t begin, int64_t end) {
    const rg_edge_lottery *lottery = data;
    for (int64_t row = begin; !lottery->count && row < end; row++)
        rg_store_draw(lottery->job, row, -1, 0, 0, 0);
    for (int64_t first = begin; lottery->count && first < end; first += BLOCK)
        draw_block(lottery, first, (int)RG_MIN(BLOCK, end - first));
}
