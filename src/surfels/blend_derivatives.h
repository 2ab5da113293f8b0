/* The derivatives of blending one ray, between its outputs and its hits' t, alpha and normals.
 * Its layers may come as one run or a span at a time, which gives the same bits. */
#ifndef RG_SURFELS_BLEND_DERIVATIVES_H
#define RG_SURFELS_BLEND_DERIVATIVES_H

#include "surfels/blend.h"

/* What depends on all of a ray's layers. Means are weighted by w. */
typedef struct layered_ray {
    const rg_job *job;
    int64_t row;
    scalar transmittance, per_alpha, mean_t, mean_normal[3];
} layered_ray;

RG_KERNEL layered_ray layered_ray_of(const rg_job *job, int64_t row, const totals *sums) {
    layered_ray r = {job, row, sums->transmittance,
                     sums->alpha > 4 / RG_SCALAR_MAX ? 1 / sums->alpha : 0};
    r.mean_t = sums->depth * r.per_alpha;
    for (int k = 0; k < 3; k++)
        r.mean_normal[k] = sums->normal[k] * r.per_alpha;
    return r;
}

/* Of a layer_run's arrays. A VJP writes the first three and a JVP reads them. */
typedef struct run_derivatives {
    scalar *t, *alpha, *normals, *weights;
} run_derivatives;

/* ---- Reverse ---- */

RG_KERNEL scalar cotangent_of(const layered_ray *r, int port) {
    return rg_wants(r->job, port) ? *derivative_at(r->job, port, r->row) : 0;
}

/* The ray's share of the gradient of the origins, the directions or the background. */
RG_KERNEL void write_ray_gradient(const rg_job *job, int port, int64_t row,
                                  const double *gradient) {
    const rg_port_data *p = &job->ports[port];
    scalar *out = p->broadcast ? (scalar *)p->term_value + 3 * (row - job->chunk_first)
                               : derivative_at(job, port, row);
    for (int k = 0; k < 3; k++)
        out[k] = (scalar)gradient[k];
}

/* In four sums on every SIMD level. */
RG_KERNEL scalar dot_rows(const scalar *a, const scalar *b, int width) {
    int k = 0;
#if RG_LANES > 1
    typedef scalar four __attribute__((vector_size(4 * sizeof(scalar)), aligned(sizeof(scalar))));
    four sums = {0};
    for (; k + 4 <= width; k += 4)
        sums += *(const four *)(a + k) * *(const four *)(b + k);
#else
    scalar sums[4] = {0};
    for (; k + 4 <= width; k += 4)
        for (int part = 0; part < 4; part++)
            sums[part] += a[k + part] * b[k + part];
#endif
    scalar sum = width < 4 ? 0 : (sums[0] + sums[2]) + (sums[1] + sums[3]);
    for (; k < width; k++)
        sum += a[k] * b[k];
    return sum;
}

RG_KERNEL void outer_product(scalar *restrict rows, const scalar *basis, int harmonics,
                             const scalar *color) {
    ptrdiff_t k = 0;
    for (; k + RG_LANES <= harmonics; k += RG_LANES) {
        real b = load_lanes(basis + k);
        real columns[3] = {b * splat(color[0]), b * splat(color[1]), b * splat(color[2])};
        store_rows(rows + 3 * k, columns, 3);
    }
    for (; k < harmonics; k++)
        for (int channel = 0; channel < 3; channel++)
            rows[3 * k + channel] = basis[k] * color[channel];
}

/* Returns the gradient of the transmittance that the ray leaves. With harmonics, `coefficients`
 * gets that of their blend, unless the ray has no layers. */
RG_KERNEL scalar start_ray_vjp(const layered_ray *r, int32_t layers,
                               scalar *restrict coefficients) {
    const rg_job *job = r->job;
    scalar behind = cotangent_of(r, RENDER_TRANSMITTANCE);
    if (!rg_wants(job, RENDER_COLOR))
        return behind;
    const scalar *grad = derivative_at(job, RENDER_COLOR, r->row);
    if (layers && rg_harmonics_in(job, COLORS))
        outer_product(coefficients, value_at(job, RENDER_BASIS, r->row),
                      rg_harmonics_in(job, COLORS), grad);
    for (int k = 0; k < RG_MOST_HARMONICS && rg_wants(job, RENDER_BASIS); k++)
        derivative_at(job, RENDER_BASIS, r->row)[k] = 0;
    bool shows = shows_background(job, r->row);
    if (rg_wants(job, BACKGROUND)) {
        scalar part = r->transmittance;
        double seen[3] = {part * grad[0], part * grad[1], part * grad[2]}, unseen[3] = {0, 0, 0};
        write_ray_gradient(job, BACKGROUND, r->row, shows ? seen : unseen);
    }
    return shows ? behind + dot_rows(grad, value_at(job, BACKGROUND, r->row), 3) : behind;
}

/* What a hit's weight multiplies to give its term of an attribute's gradient. */
RG_KERNEL const scalar *blend_gradient(const layered_ray *r, int port, const scalar *coefficients) {
    return rg_harmonics_in(r->job, port) ? coefficients
                                         : derivative_at(r->job, rg_blend_of(port), r->row);
}

/* Adds to the weights' gradients, given that of the first `width` columns of a blended row. */
RG_KERNEL void weights_vjp(const layer_run *run, const rg_port_data *table, int width,
                           const scalar *restrict grad, scalar *restrict grad_weights) {
    for (int32_t i = 0; i < run->count; i++)
        grad_weights[i] += dot_rows(
            grad, (const scalar *)table->value + (int64_t)run->ids[i] * table->width, width);
}

/* The attribute's own gradient is left to the sums, which need only the weights. */
RG_KERNEL void attribute_vjp(const layered_ray *r, const layer_run *run, int port,
                             const scalar *coefficients, scalar *grad_weights) {
    const rg_port_data *table = &r->job->ports[port];
    if (!rg_wants(r->job, rg_blend_of(port)) || !table->value)
        return;
    const scalar *grad = blend_gradient(r, port, coefficients);
    int harmonics = rg_harmonics_in(r->job, port);
    if (!harmonics)
        weights_vjp(run, table, attribute_width(r->job, port), grad, grad_weights);
    else if (harmonics == RG_MOST_HARMONICS)
        weights_vjp(run, table, 3 * RG_MOST_HARMONICS, grad, grad_weights);
    else
        weights_vjp(run, table, 3 * harmonics, grad, grad_weights);
}

RG_INLINE void basis_vjp(const layered_ray *r, weighted_hits hits) {
    const rg_port_data *colors = &r->job->ports[COLORS];
    const scalar *grad = derivative_at(r->job, RENDER_COLOR, r->row);
    scalar *grad_basis = derivative_at(r->job, RENDER_BASIS, r->row);
    for (int32_t span = (hits.count + RG_SPAN - 1) / RG_SPAN - 1; span >= 0; span--) {
        scalar sums[3 * RG_MOST_HARMONICS] = {0};
        add_columns(sums, span_from(hits, span * RG_SPAN), (const scalar *)colors->value,
                    colors->width, 3 * rg_harmonics_in(r->job, COLORS));
        for (ptrdiff_t k = 0; k < RG_MOST_HARMONICS; k++)
            grad_basis[k] += dot_rows(sums + 3 * k, grad, 3);
    }
}

/* Starts the weights' gradients with what alpha, depth and the normal give them. */
RG_KERNEL void means_vjp(const layered_ray *r, const layer_run *run, const run_derivatives *grad) {
    scalar grad_depth = cotangent_of(r, RENDER_DEPTH) * r->per_alpha;
    scalar grad_alpha = cotangent_of(r, RENDER_ALPHA);
    grad_alpha += r->job->ports[VALUES].value ? 0 : cotangent_of(r, RENDER_INTENSITY);
    scalar *restrict grad_weights = grad->weights, *restrict grad_t = grad->t;
    for (int32_t i = 0; i < run->count; i++) {
        grad_weights[i] = grad_alpha + grad_depth * (run->t[i] - r->mean_t);
        grad_t[i] = grad_depth * run->weights[i];
    }
    for (int k = 0; k < 3 && run->normals; k++) {
        scalar grad_mean = derivative_at(r->job, RENDER_NORMAL, r->row)[k] * r->per_alpha;
        for (int32_t i = 0; i < run->count; i++) {
            grad_weights[i] += grad_mean * (run->normals[3 * i + k] - r->mean_normal[k]);
            grad->normals[3 * i + k] = grad_mean * run->weights[i];
        }
    }
}

/* Runs go from back to front, and `behind` is the gradient of the transmittance that one leaves. */
RG_KERNEL void run_vjp(const layered_ray *r, const layer_run *run, const run_derivatives *grad,
                       const scalar *coefficients, scalar *behind) {
    if (rg_wants(r->job, RENDER_BASIS))
        basis_vjp(r, hits_of_run(run, run->weights));
    if (!rg_reaches_discs(r->job))
        return;
    means_vjp(r, run, grad);
#pragma GCC unroll 3
    for (int port = VALUES; port < VALUES + ATTRIBUTES; port++)
        attribute_vjp(r, run, port, coefficients, grad->weights);
    for (int32_t i = run->count - 1; i >= 0; i--) {
        grad->alpha[i] = run->before[i] * (grad->weights[i] - *behind);
        *behind = *behind * (1 - run->alpha[i]) + grad->weights[i] * run->alpha[i];
    }
}

/* ---- Forward. `rates` has the tangents of the totals, less those of the means. ---- */

RG_KERNEL void start_ray_jvp(const layered_ray *r, totals *rates) {
    *rates = (totals){0};
    for (int port = VALUES; port < VALUES + ATTRIBUTES; port++)
        if (rg_wants(r->job, rg_blend_of(port)))
            clear_attribute(r->job, port, derivative_at(r->job, rg_blend_of(port), r->row));
}

RG_INLINE void attribute_jvp(const layered_ray *r, int port, weighted_hits hits,
                             weighted_hits rates) {
    const rg_job *job = r->job;
    const rg_port_data *table = &job->ports[port];
    const void *tangents = rg_wants(job, port) ? table->derivative : NULL;
    scalar *out = derivative_at(job, rg_blend_of(port), r->row);
    const scalar *basis = rg_harmonics_in(job, port) ? value_at(job, RENDER_BASIS, r->row) : NULL;
    for (int32_t first = 0; first < hits.count; first += RG_SPAN)
        for (int factor = 0; factor < (basis && rg_wants(job, RENDER_BASIS) ? 3 : 2); factor++)
            add_attribute(job, port, (const scalar *)(factor == 1 ? tangents : table->value),
                          span_from(factor == 0 ? rates : hits, first),
                          factor == 2 ? derivative_at(job, RENDER_BASIS, r->row) : basis, out);
}

/* Adds to the tangent of a weighted mean of one column of the hits. */
RG_KERNEL scalar mean_jvp(scalar sum, const layer_run *run, const scalar *rates,
                          const scalar *values, const scalar *tangents, ptrdiff_t stride,
                          scalar mean) {
    for (int32_t i = 0; i < run->count; i++)
        sum += rates[i] * (values[i * stride] - mean) + run->weights[i] * tangents[i * stride];
    return sum;
}

RG_KERNEL void run_jvp(const layered_ray *r, const layer_run *run, const run_derivatives *rate,
                       totals *rates) {
    for (int32_t i = 0; i < run->count; i++) {
        scalar own = run->before[i] * rate->alpha[i];
        rates->alpha += rate->weights[i] = rates->transmittance * run->alpha[i] + own;
        rates->transmittance = rates->transmittance * (1 - run->alpha[i]) - own;
    }
    for (int port = VALUES; port < VALUES + ATTRIBUTES; port++)
        if (rg_wants(r->job, rg_blend_of(port)))
            attribute_jvp(r, port, hits_of_run(run, run->weights), hits_of_run(run, rate->weights));
    if (rg_wants(r->job, RENDER_DEPTH))
        rates->depth = mean_jvp(rates->depth, run, rate->weights, run->t, rate->t, 1, r->mean_t);
    for (int k = 0; k < 3 && run->normals; k++)
        rates->normal[k] = mean_jvp(rates->normal[k], run, rate->weights, run->normals + k,
                                    rate->normals + k, 3, r->mean_normal[k]);
}

RG_KERNEL void finish_ray_jvp(const layered_ray *r, const totals *rates) {
    const rg_job *job = r->job;
    if (rg_wants(job, RENDER_INTENSITY) && !job->ports[VALUES].value)
        *derivative_at(job, RENDER_INTENSITY, r->row) = rates->alpha;
    for (int k = 0; k < 3 && shows_background(job, r->row); k++) {
        scalar own = rg_wants(job, BACKGROUND) ? derivative_at(job, BACKGROUND, r->row)[k] : 0;
        derivative_at(job, RENDER_COLOR, r->row)[k] +=
            rates->transmittance * value_at(job, BACKGROUND, r->row)[k] + r->transmittance * own;
    }
    if (rg_wants(job, RENDER_ALPHA))
        *derivative_at(job, RENDER_ALPHA, r->row) = rates->alpha;
    if (rg_wants(job, RENDER_TRANSMITTANCE))
        *derivative_at(job, RENDER_TRANSMITTANCE, r->row) = rates->transmittance;
    if (rg_wants(job, RENDER_DEPTH))
        *derivative_at(job, RENDER_DEPTH, r->row) = rates->depth * r->per_alpha;
    for (int k = 0; k < 3 && rg_wants(job, RENDER_NORMAL); k++)
        derivative_at(job, RENDER_NORMAL, r->row)[k] = rates->normal[k] * r->per_alpha;
}

#endif
