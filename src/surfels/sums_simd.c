/* The loops of sums.h. */
#include "math/lane_memory.h"
#include "surfels/sums.h"

enum { BATCH = 128, ROWS_TOGETHER = 16, MOST_PREFETCHED_BYTES = 512 };

RG_KERNEL void add_row(double *totals, const scalar *terms, scalar weight, int width) {
    int k = 0;
    for (; k + RG_LANES <= width; k += RG_LANES) {
        wide sum;
        memcpy(&sum, totals + k, sizeof sum);
        sum += widen(splat(weight) * load_lanes(terms + k));
        memcpy(totals + k, &sum, sizeof sum);
    }
    for (; k < width; k++)
        totals[k] += (double)(weight * terms[k]);
}

RG_KERNEL void add_terms(const rg_surfel_sums *sums, const rg_summand *summand, const int32_t *hits,
                         int count, int width) {
    const scalar *terms = summand->terms, *weights = sums->weights;
    double *totals = sums->totals + summand->offset;
    for (int i = 0; i < count; i++) {
        int32_t hit = hits[i];
        double *row = totals + (int64_t)sums->ids[hit] * sums->width;
        if (summand->by_ray)
            add_row(row, terms + (int64_t)sums->rays[hit] * width, weights[hit], width);
        else
            add_row(row, terms + (int64_t)hit * width, 1, width);
    }
}

RG_KERNEL void add_batch(const rg_surfel_sums *sums, const int32_t *hits, int count) {
    size_t bytes = RG_MIN((size_t)sums->width * sizeof(double), MOST_PREFETCHED_BYTES);
    for (int i = 0; i < count; i++) {
        const char *row = (const char *)(sums->totals + (int64_t)sums->ids[hits[i]] * sums->width);
        for (size_t at = 0; at < bytes; at += RG_CACHE_LINE)
            __builtin_prefetch(row + at, 1);
        __builtin_prefetch(row + bytes - 1, 1);
    }
    for (const rg_summand *s = sums->summands; s < sums->summands + sums->count; s++)
        if (s->width == 1)
            add_terms(sums, s, hits, count, 1);
        else if (s->width == 3)
            add_terms(sums, s, hits, count, 3);
        else
            add_terms(sums, s, hits, count, s->width);
}

/* Runs over owners. A hash deals out the surfels, since those in view may be neighbors. */
void RG_ENTRY(rg_add_surfel_terms)(void *data, int64_t begin, int64_t end) {
    const rg_surfel_sums sums = *(const rg_surfel_sums *)data;
    for (int32_t hit = 0; hit < sums.hits;) {
        int32_t mine[BATCH];
        int count = 0;
        for (; hit < sums.hits && count < BATCH; hit++) {
            uint32_t hash = (uint32_t)sums.ids[hit] / ROWS_TOGETHER * 0x9e3779b1U;
            int64_t owner = (int64_t)hash * sums.owners >> 32;
            mine[count] = hit;
            count += (owner >= begin) & (owner < end);
        }
        add_batch(&sums, mine, count);
    }
}

/* These two run over surfels. */
void RG_ENTRY(rg_clear_surfel_sums)(void *data, int64_t begin, int64_t end) {
    const rg_surfel_sums *sums = data;
    memset(sums->totals + begin * sums->width, 0,
           (size_t)((end - begin) * sums->width) * sizeof(double));
}

RG_KERNEL void round_rows(const rg_surfel_sums *sums, const rg_summand *summand, int64_t begin,
                          int64_t end, int width, int stored) {
    for (int64_t id = begin; id < end; id++) {
        const double *totals = sums->totals + id * sums->width + summand->offset;
        scalar *out = (scalar *)summand->target->derivative + id * stored;
        for (int k = 0; k < width; k++)
            out[k] = (scalar)totals[k];
        for (int k = width; k < stored; k++)
            out[k] = 0;
    }
}

void RG_ENTRY(rg_round_surfel_sums)(void *data, int64_t begin, int64_t end) {
    const rg_surfel_sums *sums = data;
    for (int64_t first = begin; first < end; first += BATCH)
        for (const rg_summand *s = sums->summands; s < sums->summands + sums->count; s++) {
            int64_t last = RG_MIN(first + BATCH, end);
            if (s->target->width == 1)
                round_rows(sums, s, first, last, 1, 1);
            else if (s->target->width == 3)
                round_rows(sums, s, first, last, 3, 3);
            else
                round_rows(sums, s, first, last, s->width, s->target->width);
        }
}
