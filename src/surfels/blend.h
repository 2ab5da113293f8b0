/* Weighted sums over one ray's hits. Each column is added in the order of the hits, and lanes run
 * across the columns. */
#ifndef RG_SURFELS_BLEND_H
#define RG_SURFELS_BLEND_H

#include "math/lane_memory.h"
#include "surfels/render.h"

/* Values, colors and features, from the port VALUES on; they blend into RENDER_INTENSITY on. */
enum { ATTRIBUTES = 3 };

typedef struct weighted_hits {
    const int32_t *ids; /* NULL for tables with a row per hit */
    const scalar *weights;
    int32_t count;
} weighted_hits;

/* The span that begins at this hit. */
RG_KERNEL weighted_hits span_from(weighted_hits hits, int32_t first) {
    weighted_hits span = {hits.ids + first, hits.weights + first,
                          RG_MIN(hits.count - first, RG_SPAN)};
    return span;
}

RG_KERNEL scalar *row_in(const rg_port_data *port, void *array, int64_t row) {
    return (scalar *)array + (port->broadcast ? 0 : row * port->width);
}

RG_KERNEL scalar *value_at(const rg_job *job, int port, int64_t row) {
    return row_in(&job->ports[port], job->ports[port].value, row);
}

RG_KERNEL scalar *derivative_at(const rg_job *job, int port, int64_t row) {
    return row_in(&job->ports[port], job->ports[port].derivative, row);
}

RG_KERNEL bool is_nan_at(const rg_job *job, int port, int64_t row) {
    return job->ports[port].value && isnan(*value_at(job, port, row));
}

/* A ray that misses sees it too, unless it is inactive or no ray at all. */
RG_KERNEL bool shows_background(const rg_job *job, int64_t row) {
    if (!rg_wants(job, RENDER_COLOR) || !job->ports[BACKGROUND].value ||
        !rg_is_active(&job->ports[RAY_ACTIVE], row))
        return false;
    const scalar *o = value_at(job, RAY_ORIGINS, row), *d = value_at(job, RAY_DIRECTIONS, row);
    scalar zero_if_finite = 0;
    for (int k = 0; k < 3; k++)
        zero_if_finite += o[k] * 0 + d[k] * 0;
    return zero_if_finite == 0 && (d[0] != 0 || d[1] != 0 || d[2] != 0) &&
           !is_nan_at(job, RAY_TMIN, row) && !is_nan_at(job, RAY_TMAX, row);
}

RG_KERNEL const scalar *hit_row(weighted_hits hits, int32_t i, const scalar *table,
                                int64_t stride) {
    return table + (hits.ids ? hits.ids[i] : i) * stride;
}

/* For a constant width of up to 4. */
RG_KERNEL void add_few_columns(scalar *sums, weighted_hits hits, const scalar *table,
                               int64_t stride, int width) {
    scalar sum[4];
    for (int k = 0; k < width; k++)
        sum[k] = sums[k];
    for (int32_t i = 0; i < hits.count; i++)
        for (int k = 0; k < width; k++)
            sum[k] += hits.weights[i] * hit_row(hits, i, table, stride)[k];
    for (int k = 0; k < width; k++)
        sums[k] = sum[k];
}

/* For a constant 1 or 3 vectors. */
RG_KERNEL void add_column_lanes(scalar *sums, weighted_hits hits, const scalar *table,
                                int64_t stride, int vectors) {
    real sum[3];
    for (ptrdiff_t k = 0; k < vectors; k++)
        sum[k] = load_lanes(sums + k * RG_LANES);
    for (int32_t i = 0; i < hits.count; i++)
        for (ptrdiff_t k = 0; k < vectors; k++)
            sum[k] +=
                splat(hits.weights[i]) * load_lanes(table + hits.ids[i] * stride + k * RG_LANES);
    for (ptrdiff_t k = 0; k < vectors; k++)
        store_lanes(sums + k * RG_LANES, sum[k]);
}

/* Adds the first `width` columns of the hits' rows to `sums`. */
RG_INLINE void add_columns(scalar *sums, weighted_hits hits, const scalar *table, int64_t stride,
                           int width) {
    int k = 0;
    for (; k + 3 * RG_LANES <= width; k += 3 * RG_LANES)
        add_column_lanes(sums + k, hits, table + k, stride, 3);
    for (; k + RG_LANES <= width; k += RG_LANES)
        add_column_lanes(sums + k, hits, table + k, stride, 1);
    for (; k + 4 <= width; k += 4)
        add_few_columns(sums + k, hits, table + k, stride, 4);
    for (; k + 3 <= width; k += 3)
        add_few_columns(sums + k, hits, table + k, stride, 3);
    for (; k < width; k++)
        add_few_columns(sums + k, hits, table + k, stride, 1);
}

/* That of its blend, and a constant unless it is the features'. */
RG_KERNEL int attribute_width(const rg_job *job, int port) {
    return port == VALUES ? 1 : port == COLORS ? 3 : job->ports[FEATURES].width;
}

/* Adds the blend of an attribute, or of its tangent, to `out`. Colors are linear in the harmonics'
 * coefficients, so those are blended first and meet the ray's basis only once in each span. */
RG_KERNEL void add_attribute(const rg_job *job, int port, const scalar *table, weighted_hits hits,
                             const scalar *basis, scalar *out) {
    int harmonics = rg_harmonics_in(job, port), stride = job->ports[port].width;
    if (!table || !hits.count)
        return;
    if (!basis) {
        if (port == FEATURES)
            add_columns(out, hits, table, stride, stride);
        else
            add_few_columns(out, hits, table, stride, attribute_width(job, port));
        return;
    }
    for (int32_t first = 0; first < hits.count; first += RG_SPAN) {
        scalar sums[3 * RG_MOST_HARMONICS] = {0};
        add_columns(sums, span_from(hits, first), table, stride, 3 * harmonics);
        add_few_columns(out, (weighted_hits){NULL, basis, harmonics}, sums, 3, 3);
    }
}

RG_KERNEL void clear_attribute(const rg_job *job, int port, scalar *out) {
    for (int k = 0, width = attribute_width(job, port); k < width; k++)
        out[k] = 0;
}

/* The sums of w, w t and w n. */
typedef struct totals {
    scalar transmittance, alpha, depth, normal[3];
} totals;

/* Consecutive layers of a ray, evaluated. `normals` is NULL unless the normal is wanted. */
typedef struct layer_run {
    int32_t count;
    const int32_t *ids;
    const scalar *t, *alpha, *normals;
    scalar *weights;
    scalar *before; /* the transmittance at each; NULL in a forward pass */
} layer_run;

RG_KERNEL weighted_hits hits_of_run(const layer_run *run, const scalar *weights) {
    weighted_hits hits = {run->ids, weights, run->count};
    return hits;
}

/* Sets the run's weights and `before`, and adds it to the totals. */
RG_KERNEL void weigh_hits(totals *sums, const layer_run *run) {
    const scalar *t = run->t, *alpha = run->alpha, *normals = run->normals;
    scalar *weights = run->weights, *before = run->before;
    int32_t count = run->count;
    scalar transmittance = sums->transmittance, coverage = sums->alpha, depth = sums->depth;
    for (int32_t i = 0; i < count; i++) {
        scalar weight = weights[i] = transmittance * alpha[i];
        if (before)
            before[i] = transmittance;
        transmittance *= 1 - alpha[i];
        coverage += weight;
        depth += weight * t[i];
    }
    sums->transmittance = transmittance;
    sums->alpha = coverage;
    sums->depth = depth;
    if (normals)
        add_few_columns(sums->normal, (weighted_hits){NULL, weights, count}, normals, 3, 3);
}

RG_KERNEL int32_t listed_hits(const rg_job *job) {
    return rg_wants(job, RENDER_IDS) ? job->ports[RENDER_IDS].width : 0;
}

/* The forward pass, for a run that follows `earlier` layers, which must be whole spans. */
RG_KERNEL void blend_run(const rg_job *job, int64_t row, const layer_run *run, int32_t earlier,
                         totals *sums) {
    if (!earlier)
        *sums = (totals){1};
    weigh_hits(sums, run);
#pragma GCC unroll 3
    for (int port = VALUES; port < VALUES + ATTRIBUTES; port++) {
        if (!rg_wants(job, rg_blend_of(port)))
            continue;
        scalar *out = value_at(job, rg_blend_of(port), row);
        if (!earlier)
            clear_attribute(job, port, out);
        add_attribute(job, port, (const scalar *)job->ports[port].value,
                      hits_of_run(run, run->weights),
                      rg_harmonics_in(job, port) ? value_at(job, RENDER_BASIS, row) : NULL, out);
    }
    int32_t width = listed_hits(job), *restrict ids = (int32_t *)job->ports[RENDER_IDS].value;
    for (int32_t i = 0, count = RG_MIN(run->count, width - earlier); i < count; i++)
        ids[row * width + earlier + i] = run->ids[i];
}

/* Ends the forward pass of a ray with `count` layers. */
RG_INLINE void write_totals(const rg_job *job, const rg_surfel_cloud *cloud, int64_t row,
                            const totals *sums, int32_t count) {
    if (rg_wants(job, RENDER_INTENSITY) && !job->ports[VALUES].value)
        *value_at(job, RENDER_INTENSITY, row) = sums->alpha;
    if (shows_background(job, row))
        add_few_columns(value_at(job, RENDER_COLOR, row),
                        (weighted_hits){NULL, &sums->transmittance, 1},
                        value_at(job, BACKGROUND, row), 3, 3);
    if (rg_wants(job, RENDER_ALPHA))
        *value_at(job, RENDER_ALPHA, row) = sums->alpha;
    if (rg_wants(job, RENDER_TRANSMITTANCE))
        *value_at(job, RENDER_TRANSMITTANCE, row) = sums->transmittance;
    if (rg_wants(job, RENDER_DEPTH))
        *value_at(job, RENDER_DEPTH, row) = sums->alpha > 0 ? sums->depth / sums->alpha : INFINITY;
    for (int k = 0; k < 3 && rg_wants(job, RENDER_NORMAL); k++)
        value_at(job, RENDER_NORMAL, row)[k] = sums->alpha > 0 ? sums->normal[k] / sums->alpha : 0;
    if (rg_wants(job, RENDER_COUNT))
        ((int32_t *)job->ports[RENDER_COUNT].value)[row] = count;
    if (rg_wants(job, RENDER_FULL))
        ((uint8_t *)job->ports[RENDER_FULL].value)[row] = count == rg_most_layers(cloud);
    int32_t width = listed_hits(job), *restrict ids = (int32_t *)job->ports[RENDER_IDS].value;
    for (int32_t i = count; i < width; i++)
        ids[row * width + i] = -1;
}

#endif
