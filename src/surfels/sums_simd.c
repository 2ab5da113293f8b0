/* The host's loops for sums.h. A surfel belongs to one thread, and lanes run across its columns. */
#define RG_EIGHT_LANES_AT_MOST

#include "surfels/binned_sum.h"
#include "surfels/blend.h"
#include "surfels/replay.h"

/* A list of rows is worked off in batches, prefetching a batch ahead. */
enum { LIST = 1024, BATCH = 16, AHEAD = 48, STAGED_COLUMNS = 64, ROWS_TOGETHER = 16 };

typedef scalar staged_rows[BATCH][STAGED_COLUMNS];

#if RG_LANES == 1
typedef scalar scalars;
#else
typedef scalar scalars
    __attribute__((vector_size(SUM_LANES * sizeof(scalar)), aligned(sizeof(scalar))));
#endif

RG_KERNEL doubles widen_terms(scalars terms) {
#if RG_VECTOR_BYTES == 32 && !RG_DOUBLE
    return _mm256_cvtps_pd(terms); /* gcc would convert each half and join them */
#elif RG_VECTOR_BYTES == 64
    return widen(terms);
#else
    return RG_CONVERT(terms, doubles);
#endif
}

RG_KERNEL void store_values(scalar *out, doubles values) {
    *(scalars *)out = RG_CONVERT(values, scalars);
}

RG_KERNEL double *sums_in(const rg_surfel_sums *sums, int32_t row) {
    return sums->words + (int64_t)row * SUM_WORDS * sums->width;
}

RG_KERNEL void prefetch_words(const double *column, ptrdiff_t width) {
#pragma GCC unroll 3
    for (ptrdiff_t k = 0; k < SUM_WORDS; k++)
        __builtin_prefetch(column + k * width, 1);
}

RG_KERNEL void load_words(doubles *words, const double *column, ptrdiff_t width) {
#pragma GCC unroll 3
    for (ptrdiff_t k = 0; k < SUM_WORDS; k++)
        memcpy(&words[k], column + k * width, sizeof(doubles));
}

RG_KERNEL void store_words(double *column, const doubles *words, ptrdiff_t width) {
#pragma GCC unroll 3
    for (ptrdiff_t k = 0; k < SUM_WORDS; k++)
        memcpy(column + k * width, &words[k], sizeof(doubles));
}

/* The part of a port's summand that lies in the staged columns from `first` on. */
typedef struct overlap {
    int32_t own, staged, width; /* where it begins in each */
} overlap;

RG_KERNEL overlap overlap_of(const rg_surfel_sums *sums, int port, int32_t first) {
    rg_summand s = sums->summands[port];
    int32_t begin = RG_MAX(s.offset, first);
    return (overlap){begin - s.offset, begin - first,
                     RG_MIN(s.offset + s.width, first + STAGED_COLUMNS) - begin};
}

RG_KERNEL void scale_row(scalar *restrict out, const scalar *terms, scalar weight, int width) {
    int k = 0;
    for (; k + RG_LANES <= width; k += RG_LANES)
        store_lanes(out + k, splat(weight) * load_lanes(terms + k));
    for (; k < width; k++)
        out[k] = weight * terms[k];
}

/* An attribute's term is the hit's weight times a row of its ray's. */
RG_KERNEL void stage_terms(const rg_replay *replay, int port, overlap o, const int32_t *hits,
                           int count, int width, staged_rows staged) {
    const rg_job *job = replay->job;
    const int32_t *rays = replay->discs.ports[DISC_RAY].value;
    const scalar *weights = replay->weights;
    const scalar *terms = port < VALUES ? replay->discs.ports[port].term_value
                                        : derivative_at(job, rg_blend_of(port), replay->first_row);
    int64_t stride = replay->sums->summands[port].width;
    terms += o.own;
    for (int i = 0; i < count && port < VALUES; i++)
        memcpy(staged[i] + o.staged, terms + hits[i] * stride, (size_t)width * sizeof *terms);
    for (int i = 0; i < count && port >= VALUES; i++)
        scale_row(staged[i] + o.staged, terms + rays[hits[i]] * stride, weights[hits[i]], width);
}

/* Where a hit's terms go. A surfel's first hit finds anything there, and takes it for empty. */
typedef struct target {
    int32_t row;
    int32_t is_first;
} target;

RG_KERNEL void find_targets(rg_replay *replay, const int32_t *hits, int count, target *targets) {
    const int32_t *ids = replay->discs.ports[DISC_ID].value;
    int32_t *sum_rows = replay->sum_rows, unseen[LIST + 1], unseen_count = 0;
    for (int i = 0; i < count; i++) {
        int32_t id = unseen[unseen_count] = ids[hits[i]], row = sum_rows[id];
        unseen_count += targets[i].is_first = row < 0;
        sum_rows[id] = RG_MAX(row, 0);
    }
    int32_t next = unseen_count ? atomic_fetch_add(&replay->rows_in_use, unseen_count) : 0;
    for (int i = 0; i < unseen_count; i++)
        sum_rows[unseen[i]] = next + i;
    for (int i = 0; i < count; i++)
        targets[i].row = sum_rows[ids[hits[i]]];
}

RG_KERNEL word_bits where_first(target t) { return (word_bits){0} - (uint64_t)t.is_first; }

RG_KERNEL void empty_words(doubles *words, word_bits where, doubles offset) {
    words[0] = choose(where, offset, words[0]);
#pragma GCC unroll 2
    for (int k = 1; k < SUM_WORDS; k++)
        words[k] = with_bits(bits_in(words[k]) & ~where);
}

RG_KERNEL void add_batch(const rg_replay *replay, const int32_t *hits, const target *targets,
                         int count, staged_rows staged) {
    const rg_surfel_sums sums = *replay->sums;
    for (int32_t first = 0; first < sums.plain; first += STAGED_COLUMNS) {
        for (int port = CENTERS; port <= FEATURES; port++) {
            overlap o = overlap_of(&sums, port, first);
            if (rg_harmonics_in(replay->job, port))
                continue;
            if (o.width == 1)
                stage_terms(replay, port, o, hits, count, 1, staged);
            else if (o.width == 3)
                stage_terms(replay, port, o, hits, count, 3, staged);
            else if (o.width > 0)
                stage_terms(replay, port, o, hits, count, o.width, staged);
        }
        int32_t width = RG_MIN(sums.plain - first, STAGED_COLUMNS);
        for (int i = 0; i < count; i++) {
            double *row = sums_in(&sums, targets[i].row) + first;
            const double *later = sums_in(&sums, targets[i + AHEAD].row) + first;
            word_bits is_first = where_first(targets[i]);
            for (int k = 0; k < width; k += SUM_LANES) {
                doubles words[SUM_WORDS];
                prefetch_words(later + k, sums.width);
                load_words(words, row + k, sums.width);
                empty_words(words, is_first, (doubles){0} + EMPTY_SUM);
                doubles term = widen_terms(*(const scalars *)(staged[i] + k));
                add_to_sum(words, raise_sum(words, offset_for(term)), term);
                store_words(row + k, words, sums.width);
            }
        }
    }
}

/* The padding gets whatever follows a ray's terms. */
RG_KERNEL void add_harmonics(const rg_replay *replay, const int32_t *hits, const target *targets,
                             int count) {
    const rg_surfel_sums sums = *replay->sums;
    const rg_summand colors = sums.summands[COLORS];
    const scalar *grads = derivative_at(replay->job, RENDER_COLOR, replay->first_row);
    for (int i = 0; i < count; i++) {
        int64_t ray = ((const int32_t *)replay->discs.ports[DISC_RAY].value)[hits[i]];
        const scalar *terms = (const scalar *)replay->coefficient_terms + ray * colors.width;
        scalar weight = ((const scalar *)replay->weights)[hits[i]];
        double *row = sums_in(&sums, targets[i].row) + colors.offset;
        const double *later = sums_in(&sums, targets[i + AHEAD / 2].row) + colors.offset;
        doubles words[SUM_WORDS], zero = {0};
        doubles needed = offset_for(zero + bound_harmonics(grads + 3 * ray, &weight));
        word_bits is_first = where_first(targets[i]);
        doubles offset = choose(is_first, zero + EMPTY_SUM, offset_in(zero + *row));
        word_bits rises = WHERE(needed > offset), moves = rises & ~is_first;
        for (int k = 0; LANE(moves, 0) && k < colors.width; k += SUM_LANES) {
            load_words(words, row + k, sums.width);
            (void)raise_sum(words, needed);
            store_words(row + k, words, sums.width);
        }
        offset = choose(rises, needed, offset);
        for (int k = 0; k < colors.width; k += SUM_LANES) {
            prefetch_words(later + k, sums.width);
            load_words(words, row + k, sums.width);
            empty_words(words, is_first, offset);
            add_to_sum(words, offset, widen_terms(weight * *(const scalars *)(terms + k)));
            store_words(row + k, words, sums.width);
        }
    }
}

/* Runs over owners. A hash deals out the surfels, since those in view may be neighbors. */
void RG_ENTRY(rg_add_surfel_terms)(void *data, int64_t begin, int64_t end) {
    rg_replay *replay = data;
    const int32_t *ids = replay->discs.ports[DISC_ID].value;
    int64_t owners = replay->owners;
    int32_t mine[LIST];
    target targets[LIST + AHEAD] = {{0}};
    _Alignas(64) staged_rows staged = {{0}}; /* the padding is summed and never read */
    for (int32_t hit = 0, hits = replay->starts[replay->rays]; hit < hits;) {
        int count = 0;
        for (; hit < hits && count < LIST; hit++) {
            uint32_t hash = (uint32_t)ids[hit] / ROWS_TOGETHER * 0x9e3779b1U;
            int64_t owner = (int64_t)hash * owners >> 32;
            mine[count] = hit;
            count += (owner >= begin) & (owner < end);
        }
        for (int i = 0; i < count; i++)
            __builtin_prefetch(&replay->sum_rows[ids[mine[i]]], 1);
        find_targets(replay, mine, count, targets);
        for (int i = 0; i < count; i += BATCH)
            add_batch(replay, mine + i, targets + i, RG_MIN(count - i, BATCH), staged);
        if (replay->sums->summands[COLORS].width && rg_harmonics_in(replay->job, COLORS))
            add_harmonics(replay, mine, targets, count);
    }
}

RG_KERNEL void add_values(const rg_port_data *table, overlap o, const int32_t *ids, int count,
                          int width, staged_rows staged) {
    for (int i = 0; i < count; i++) {
        scalar *restrict out = (scalar *)table->derivative + (int64_t)ids[i] * table->width + o.own;
        for (int k = 0; k < width; k++)
            out[k] += staged[i][o.staged + k];
    }
}

RG_KERNEL void round_batch(const rg_replay *replay, const int32_t *ids, const int32_t *rows,
                           int count) {
    const rg_surfel_sums sums = *replay->sums;
    _Alignas(64) staged_rows staged;
    for (int32_t first = 0; first < sums.width; first += STAGED_COLUMNS) {
        int32_t width = RG_MIN(sums.width - first, STAGED_COLUMNS);
        for (int i = 0; i < count; i++)
            for (int k = 0; k < width; k += SUM_LANES) {
                doubles words[SUM_WORDS];
                prefetch_words(sums_in(&sums, rows[i + BATCH]) + first + k, sums.width);
                load_words(words, sums_in(&sums, rows[i]) + first + k, sums.width);
                store_values(staged[i] + k, value_of_sum(words));
            }
        for (int port = CENTERS; port <= FEATURES; port++) {
            overlap o = overlap_of(&sums, port, first);
            if (o.width == 3)
                add_values(&replay->job->ports[port], o, ids, count, 3, staged);
            else if (o.width > 0)
                add_values(&replay->job->ports[port], o, ids, count, o.width, staged);
        }
    }
}

RG_KERNEL void clear_gradients(const rg_replay *replay, int64_t begin, int64_t end) {
    for (int port = CENTERS; port <= FEATURES; port++)
        if (replay->sums->summands[port].width)
            memset(derivative_at(replay->job, port, begin), 0,
                   (size_t)((end - begin) * replay->job->ports[port].width) * sizeof(scalar));
}

/* Runs over surfels. */
void RG_ENTRY(rg_round_surfel_sums)(void *data, int64_t begin, int64_t end) {
    const rg_replay *replay = data;
    int32_t seen[LIST] = {0}, rows[LIST + BATCH] = {0};
    for (int64_t id = begin; id < end;) {
        int count = 0;
        int64_t first = id;
        for (; id < end && id < first + LIST; id++) {
            int32_t row = replay->sum_rows[id];
            seen[count] = (int32_t)id;
            rows[count] = RG_MAX(row, 0);
            count += row >= 0;
        }
        if (replay->job->chunk_first < RG_ROUND_RAYS)
            clear_gradients(replay, first, id);
        for (int i = 0; i < count; i += BATCH)
            round_batch(replay, seen + i, rows + i, RG_MIN(count - i, BATCH));
    }
}
