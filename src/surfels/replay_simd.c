/* The derivatives of blending, for a range of a chunk's rays. The disc kernel has those of each
 * hit's t, alpha and normal. */
#include "surfels/blend.h"

enum { HITS_AT_A_TIME = 256, FEW_ELEMENTS = 1 << 15 };

/* One ray's part of the chunk. Means are weighted by w. */
typedef struct layered_ray {
    const rg_job *job;
    int64_t row;
    int32_t first;
    weighted_hits hits;
    const scalar *t, *alpha, *normals;
    const scalar *before; /* the transmittance at each hit */
    scalar transmittance, per_alpha, mean_t, mean_normal[3];
} layered_ray;

static void list_found_layers(void *taker, rg_layers *layers) {
    rg_replay *replay = taker;
    int32_t first = replay->starts[layers->row - replay->first_row] + layers->before;
    memcpy((int32_t *)replay->discs.ports[DISC_ID].value + first, layers->list->ids,
           (size_t)layers->count * sizeof(int32_t));
}

/* Returns false if the saved counts and ids cannot be those of these rays. */
static bool list_hits(rg_replay *replay, int64_t begin, int64_t end) {
    const rg_job *job = replay->job;
    const rg_port_data *saved = &job->ports[RENDER_IDS];
    int32_t *restrict ids = replay->discs.ports[DISC_ID].value;
    int32_t *restrict rays = replay->discs.ports[DISC_RAY].value;
    bool complete = true, fine = true;
    for (int64_t ray = begin; ray < end; ray++) {
        int32_t first = replay->starts[ray], count = replay->starts[ray + 1] - first;
        int64_t row = (replay->first_row + ray) * saved->width;
        complete &= count <= saved->width;
        for (int32_t i = 0; i < count; i++) {
            ids[first + i] = count <= saved->width ? ((const int32_t *)saved->value)[row + i] : -1;
            rays[first + i] = (int32_t)ray;
        }
    }
    if (!complete) {
        rg_surfel_search search = rg_start_surfel_search(job, RG_LAYERS);
        search.limits = job->ports[RENDER_COUNT].value;
        search.known_layers = saved->width;
        search.take = list_found_layers;
        search.taker = replay;
        rg_search_surfels(&search, replay->first_row + begin, replay->first_row + end);
    }
    for (int32_t hit = replay->starts[begin], last = replay->starts[end]; hit < last; hit++)
        fine &= (uint32_t)ids[hit] < (uint32_t)job->ports[CENTERS].length;
    return fine;
}

RG_KERNEL layered_ray weigh_ray(const rg_replay *replay, int64_t ray) {
    const rg_job *discs = &replay->discs;
    int32_t first = replay->starts[ray], count = replay->starts[ray + 1] - first;
    scalar *weights = (scalar *)replay->weights + first;
    scalar *before = (scalar *)replay->scratch[0] + first;
    layered_ray r = {replay->job,
                     replay->first_row + ray,
                     first,
                     {(const int32_t *)discs->ports[DISC_ID].value + first, weights, count},
                     value_at(discs, DISC_T, first),
                     value_at(discs, DISC_ALPHA, first),
                     rg_wants(replay->job, RENDER_NORMAL) ? value_at(discs, DISC_N, first) : NULL,
                     before};
    totals sums = {1};
    weigh_hits(&sums, count, r.t, r.alpha, r.normals, weights, before);
    r.transmittance = sums.transmittance;
    r.per_alpha = sums.alpha > 4 / RG_SCALAR_MAX ? 1 / sums.alpha : 0;
    r.mean_t = sums.depth * r.per_alpha;
    for (int k = 0; k < 3; k++)
        r.mean_normal[k] = sums.normal[k] * r.per_alpha;
    return r;
}

/* ---- Reverse ---- */

RG_KERNEL scalar cotangent_of(const layered_ray *r, int port) {
    return rg_wants(r->job, port) ? *derivative_at(r->job, port, r->row) : 0;
}

/* In four sums on every SIMD level. */
RG_KERNEL scalar dot_rows(const scalar *a, const scalar *b, int width) {
    typedef scalar four __attribute__((vector_size(4 * sizeof(scalar)), aligned(sizeof(scalar))));
    four sums = {0};
    int k = 0;
    for (; k + 4 <= width; k += 4)
        sums += *(const four *)(a + k) * *(const four *)(b + k);
    scalar sum = width < 4 ? 0 : (sums[0] + sums[2]) + (sums[1] + sums[3]);
    for (; k < width; k++)
        sum += a[k] * b[k];
    return sum;
}

/* Adds to the weights' gradients, given that of the first `width` columns of a blended row. */
RG_KERNEL void weights_vjp(weighted_hits hits, const rg_port_data *table, int width,
                           const scalar *restrict grad, scalar *restrict grad_weights) {
    for (int32_t i = 0; i < hits.count && grad_weights; i++)
        grad_weights[i] += dot_rows(grad, hit_row(hits, i, table->value, table->width), width);
}

static void harmonics_vjp(const rg_replay *replay, const layered_ray *r, const scalar *grad,
                          scalar *grad_weights) {
    const rg_port_data *colors = &r->job->ports[COLORS];
    const scalar *basis = value_at(r->job, RENDER_BASIS, r->row);
    int harmonics = rg_harmonics_in(r->job, COLORS);
    scalar *terms =
        (scalar *)replay->coefficient_terms + (r->row - replay->first_row) * 3 * harmonics;
    for (int k = 0; k < harmonics && r->hits.count; k++)
        for (int channel = 0; channel < 3; channel++)
            terms[3 * k + channel] = basis[k] * grad[channel];
    if (harmonics == RG_MOST_HARMONICS)
        weights_vjp(r->hits, colors, 3 * RG_MOST_HARMONICS, terms, grad_weights);
    else
        weights_vjp(r->hits, colors, 3 * harmonics, terms, grad_weights);
    if (!rg_wants(r->job, RENDER_BASIS))
        return;
    scalar sums[3 * RG_MOST_HARMONICS] = {0};
    add_columns(sums, r->hits, colors->value, colors->width, 3 * harmonics);
    scalar *grad_basis = derivative_at(r->job, RENDER_BASIS, r->row);
    for (ptrdiff_t k = 0; k < RG_MOST_HARMONICS; k++)
        grad_basis[k] = r->hits.count ? dot_rows(sums + 3 * k, grad, 3) : 0;
}

/* The attribute's own gradient is left to the sums, which need only the weights. */
RG_KERNEL void attribute_vjp(const rg_replay *replay, const layered_ray *r, int port,
                             scalar *grad_weights) {
    const rg_port_data *table = &r->job->ports[port];
    if (!rg_wants(r->job, rg_blend_of(port)) || !table->value)
        return;
    const scalar *grad = derivative_at(r->job, rg_blend_of(port), r->row);
    if (rg_harmonics_in(r->job, port))
        harmonics_vjp(replay, r, grad, grad_weights);
    else
        weights_vjp(r->hits, table, attribute_width(r->job, port), grad, grad_weights);
}

RG_KERNEL void background_vjp(const rg_replay *replay, const layered_ray *r) {
    const rg_scatter *sum = &replay->ray_sums[BACKGROUND];
    int64_t ray = r->row - replay->first_row;
    int32_t index = r->job->ports[BACKGROUND].broadcast ? 0 : (int32_t)ray;
    sum->term_index[ray] = shows_background(r->job, r->row) ? index : -1;
    for (int k = 0; k < 3; k++)
        ((scalar *)sum->term_value)[3 * ray + k] =
            r->transmittance * derivative_at(r->job, RENDER_COLOR, r->row)[k];
}

/* Starts the weights' gradients with what alpha, depth and the normal give them. */
RG_KERNEL void means_vjp(const rg_job *discs, const layered_ray *r, scalar *restrict grad_weights) {
    scalar grad_depth = cotangent_of(r, RENDER_DEPTH) * r->per_alpha;
    scalar grad_alpha = cotangent_of(r, RENDER_ALPHA);
    grad_alpha += r->job->ports[VALUES].value ? 0 : cotangent_of(r, RENDER_INTENSITY);
    scalar *restrict grad_t = derivative_at(discs, DISC_T, r->first);
    for (int32_t i = 0; i < r->hits.count; i++) {
        grad_weights[i] = grad_alpha + grad_depth * (r->t[i] - r->mean_t);
        grad_t[i] = grad_depth * r->hits.weights[i];
    }
    for (int k = 0; k < 3 && r->normals; k++) {
        scalar grad = derivative_at(r->job, RENDER_NORMAL, r->row)[k] * r->per_alpha;
        scalar *grad_normals = derivative_at(discs, DISC_N, r->first);
        for (int32_t i = 0; i < r->hits.count; i++) {
            grad_weights[i] += grad * (r->normals[3 * i + k] - r->mean_normal[k]);
            grad_normals[3 * i + k] = grad * r->hits.weights[i];
        }
    }
}

/* From back to front, `behind` is the gradient of the transmittance that a hit leaves. */
RG_KERNEL void ray_vjp(const rg_replay *replay, const layered_ray *r, bool reaches_discs) {
    scalar *grad_weights = reaches_discs ? (scalar *)replay->scratch[1] + r->first : NULL;
    if (reaches_discs)
        means_vjp(&replay->discs, r, grad_weights);
#pragma GCC unroll 3
    for (int port = VALUES; port < VALUES + ATTRIBUTES; port++)
        attribute_vjp(replay, r, port, grad_weights);
    if (rg_wants(r->job, BACKGROUND))
        background_vjp(replay, r);
    if (!reaches_discs)
        return;
    scalar behind = cotangent_of(r, RENDER_TRANSMITTANCE);
    if (shows_background(r->job, r->row))
        behind += dot_rows(derivative_at(r->job, RENDER_COLOR, r->row),
                           value_at(r->job, BACKGROUND, r->row), 3);
    scalar *grad_alpha = derivative_at(&replay->discs, DISC_ALPHA, r->first);
    for (int32_t i = r->hits.count - 1; i >= 0; i--) {
        grad_alpha[i] = r->before[i] * (grad_weights[i] - behind);
        behind = behind * (1 - r->alpha[i]) + grad_weights[i] * r->alpha[i];
    }
}

/* ---- Forward ---- */

static void attribute_jvp(const layered_ray *r, int port, weighted_hits rates) {
    const rg_job *job = r->job;
    const rg_port_data *table = &job->ports[port];
    scalar *out = derivative_at(job, rg_blend_of(port), r->row);
    const scalar *basis = rg_harmonics_in(job, port) ? value_at(job, RENDER_BASIS, r->row) : NULL;
    clear_attribute(job, port, out);
    for (int factor = 0; factor < (basis && rg_wants(job, RENDER_BASIS) ? 3 : 2); factor++)
        add_attribute(job, port,
                      factor != 1           ? table->value
                      : rg_wants(job, port) ? table->derivative
                                            : NULL,
                      factor == 0 ? rates : r->hits,
                      factor == 2 ? derivative_at(job, RENDER_BASIS, r->row) : basis, out);
}

/* The tangent of a weighted mean of one column of the hits. */
RG_KERNEL scalar mean_jvp(const layered_ray *r, const scalar *rates, const scalar *values,
                          const scalar *tangents, ptrdiff_t stride, scalar mean) {
    scalar sum = 0;
    for (int32_t i = 0; i < r->hits.count; i++)
        sum += rates[i] * (values[i * stride] - mean) + r->hits.weights[i] * tangents[i * stride];
    return sum * r->per_alpha;
}

RG_KERNEL void ray_jvp(const rg_replay *replay, const layered_ray *r) {
    const rg_job *job = r->job, *discs = &replay->discs;
    const scalar *alpha_rates = derivative_at(discs, DISC_ALPHA, r->first);
    scalar *rates = (scalar *)replay->scratch[1] + r->first, transmittance = 0, alpha = 0;
    for (int32_t i = 0; i < r->hits.count; i++) {
        rates[i] = transmittance * r->alpha[i] + r->before[i] * alpha_rates[i];
        transmittance = transmittance * (1 - r->alpha[i]) - r->before[i] * alpha_rates[i];
        alpha += rates[i];
    }
    for (int port = VALUES; port < VALUES + ATTRIBUTES; port++)
        if (rg_wants(job, rg_blend_of(port)))
            attribute_jvp(r, port, (weighted_hits){r->hits.ids, rates, r->hits.count});
    if (rg_wants(job, RENDER_INTENSITY) && !job->ports[VALUES].value)
        *derivative_at(job, RENDER_INTENSITY, r->row) = alpha;
    for (int k = 0; k < 3 && shows_background(r->job, r->row); k++) {
        scalar own = rg_wants(job, BACKGROUND) ? derivative_at(job, BACKGROUND, r->row)[k] : 0;
        derivative_at(job, RENDER_COLOR, r->row)[k] +=
            transmittance * value_at(job, BACKGROUND, r->row)[k] + r->transmittance * own;
    }
    if (rg_wants(job, RENDER_ALPHA))
        *derivative_at(job, RENDER_ALPHA, r->row) = alpha;
    if (rg_wants(job, RENDER_TRANSMITTANCE))
        *derivative_at(job, RENDER_TRANSMITTANCE, r->row) = transmittance;
    if (rg_wants(job, RENDER_DEPTH))
        *derivative_at(job, RENDER_DEPTH, r->row) =
            mean_jvp(r, rates, r->t, derivative_at(discs, DISC_T, r->first), 1, r->mean_t);
    for (int k = 0; k < 3 && r->normals; k++)
        derivative_at(job, RENDER_NORMAL, r->row)[k] =
            mean_jvp(r, rates, r->normals + k, derivative_at(discs, DISC_N, r->first) + k, 3,
                     r->mean_normal[k]);
}

/* Prefetches the hits' surfels, which are scattered over their arrays. */
RG_KERNEL void prefetch_hits(const rg_replay *replay, int64_t begin, int64_t end) {
    const int32_t *ids = replay->discs.ports[DISC_ID].value;
    for (int port = CENTERS; port <= FEATURES; port++) {
        const rg_port_data *table = &replay->job->ports[port];
        if (!table->value || table->length * table->width < FEW_ELEMENTS)
            continue;
        for (int32_t hit = replay->starts[begin]; hit < replay->starts[end]; hit++)
            __builtin_prefetch((const scalar *)table->value + (int64_t)ids[hit] * table->width);
    }
}

static void differentiate_rays(const rg_replay *replay, int64_t begin, int64_t end) {
    const rg_job *job = replay->job;
    int32_t first = replay->starts[begin], last = replay->starts[end];
    rg_job values = replay->discs;
    values.pass = RG_FORWARD;
    values.wanted = values.outputs;
    RG_ENTRY(rg_disc_kernel)(&values, first, last);
    bool reaches_discs = replay->discs.wanted != replay->discs.outputs;
    if (job->pass == RG_JVP)
        RG_ENTRY(rg_disc_kernel)(&replay->discs, first, last);
    for (int64_t ray = begin; ray < end; ray++) {
        layered_ray r = weigh_ray(replay, ray);
        if (job->pass == RG_VJP)
            ray_vjp(replay, &r, reaches_discs);
        else
            ray_jvp(replay, &r);
    }
    if (job->pass == RG_VJP && reaches_discs)
        RG_ENTRY(rg_disc_kernel)(&replay->discs, first, last);
}

/* A few rays at a time, so that their surfels stay in the cache from one step to the next. */
void RG_ENTRY(rg_replay_surfels)(void *data, int64_t begin, int64_t end) {
    rg_replay *replay = data;
    if (!list_hits(replay, begin, end)) {
        atomic_store(&replay->mismatched, true);
        return;
    }
    for (int64_t first = begin, last = begin; first < end; first = last) {
        while (last < end && replay->starts[last] - replay->starts[first] < HITS_AT_A_TIME)
            last++;
        prefetch_hits(replay, first, last);
        differentiate_rays(replay, first, last);
    }
}
