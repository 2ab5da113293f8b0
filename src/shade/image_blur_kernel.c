/* A symmetric filter along one axis. It first takes what lies outside as zeros. A clamped border
 * then adds the weights that fell outside, times the places at the ends. */
#include "backend/lane_task.h"
#include "math/elementary.h"
#include "math/lane_memory.h"
#include "shade/image.h"

RG_KERNEL void weigh_gaussian(const gaussian *g, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    scalar *weights = (scalar *)g->filters, *slopes = weights + filter_length(g->radius);
    double sigma = *(const scalar *)g->sigma, total = isnan(sigma) ? sigma : 0, moment = 0;
    for (int64_t k = 0; k <= g->radius; k++) {
        double square = k ? (double)(k * k) / (sigma * sigma) : 0;
        real weight = exponential(R(-0.5 * square));
        weights[k] = LANE(weight, 0);
        slopes[k] = k && weights[k] > 0 ? (scalar)(square / sigma) : 0; /* of its logarithm */
        total += (k ? 2 : 1) * (double)weights[k];
        moment += 2 * (double)weights[k] * (double)slopes[k];
    }
    double rate = g->rate ? *(const scalar *)g->rate : 1, tail = 0, tail_slope = 0;
    for (int64_t k = g->radius; k >= 0; k--) {
        double weight = (double)weights[k] / total;
        double slope = rate * weight * ((double)slopes[k] - moment / total);
        weights[k] = (scalar)weight;
        slopes[k] = (scalar)slope;
        weights[g->radius + 1 + k] = (scalar)tail;
        slopes[g->radius + 1 + k] = (scalar)tail_slope;
        tail += weight;
        tail_slope += slope;
    }
}

RG_LANE_TASK(weigh_gaussian, gaussian)

RG_ROUTINE real load_across_end(const scalar *line, int64_t at, int64_t length) {
    int64_t safe = RG_MAX(RG_MIN(at, length - RG_LANES), 0);
    scalar staged[3 * RG_LANES] = {0};
    if (length >= RG_LANES)
        store_lanes(staged + RG_LANES, load_lanes(line + safe));
    else
        memcpy(staged + RG_LANES, line, (size_t)length * sizeof(scalar));
    return load_lanes(staged + RG_LANES + at - safe);
}

RG_KERNEL real load_within(const scalar *line, int64_t at, int64_t length) {
    if (at >= 0 && at + RG_LANES <= length)
        return load_lanes(line + at);
    return at + RG_LANES <= 0 || at >= length ? R(0) : load_across_end(line, at, length);
}

/* `count` vectors from `at` on. Inside, no tap reaches past an end. */
RG_KERNEL void filter_lanes(const line_filter *f, const scalar *line, int64_t at, bool is_inside,
                            int count, real *sums) {
    const scalar *weights = (const scalar *)f->filter;
    int64_t length = f->places * f->step, reach = RG_MIN(f->radius, f->places - 1);
#define TAP(at) (is_inside ? load_lanes(line + (at)) : load_within(line, at, length))
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        sums[i] = splat(weights[0]) * TAP(at + i * RG_LANES);
    for (int64_t k = 1; k <= reach; k++)
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++) {
            int64_t center = at + i * RG_LANES;
            sums[i] += splat(weights[k]) * (TAP(center - k * f->step) + TAP(center + k * f->step));
        }
#undef TAP
}

RG_KERNEL void filter_span(const line_filter *f, const scalar *line, scalar *target, int64_t at,
                           int64_t end) {
    int64_t margin = f->radius * f->step, inner_end = RG_MIN(f->places * f->step - margin, end);
    while (at < end) {
        real sums[4];
        if (at >= margin && at + (int64_t)4 * RG_LANES <= inner_end) {
            filter_lanes(f, line, at, true, 4, sums);
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++, at += RG_LANES)
                store_lanes(target + at, f->adds ? sums[i] + load_lanes(target + at) : sums[i]);
            continue;
        }
        int count = (int)RG_MIN(end - at, RG_LANES);
        filter_lanes(f, line, at, false, 1, sums);
        if (f->adds) {
            load_some_rows(sums + 1, target + at, 1, count);
            sums[0] += sums[1];
        }
        store_some_rows(target + at, sums, 1, count);
        at += count;
    }
}

/* What the span gains from one end of the line. */
RG_KERNEL void add_tails(const line_filter *f, const scalar *line, scalar *target, int64_t begin,
                         int64_t end, bool is_last) {
    const scalar *tails = (const scalar *)f->filter + f->radius + 1;
    int64_t edge = is_last ? (f->places - 1) * f->step : 0, inward = is_last ? -f->step : f->step;
    for (int64_t k = 0; k < RG_MIN(f->radius, f->places); k++) {
        int64_t from = edge + (f->is_transposed ? k * inward : 0);
        int64_t to = edge + (f->is_transposed ? 0 : k * inward);
        for (int64_t i = RG_MAX(begin, to); i < RG_MIN(end, to + f->step); i++)
            target[i] += tails[k] * line[from + i - to];
    }
}

/* An index is a number of the target. */
RG_KERNEL void filter_lines(const line_filter *f, int64_t begin, int64_t end) {
    int64_t length = f->places * f->step;
    for (int64_t first = begin / length * length; first < end; first += length) {
        const scalar *line = (const scalar *)f->source + first;
        scalar *target = (scalar *)f->target + first;
        int64_t from = RG_MAX(begin - first, 0), to = RG_MIN(end - first, length);
        filter_span(f, line, target, from, to);
        for (int is_last = 0; is_last < 2 && f->clamps; is_last++)
            add_tails(f, line, target, from, to, is_last);
    }
}

RG_LANE_TASK(filter_lines, line_filter)
