/* Composites each ray's samples front to back. A sample's weight is its alpha times what those
 * before it let pass. Nothing divides by that, so opaque samples have exact derivatives. */
#include "backend/task.h"
#include "raster/compositing.h"

typedef struct compositing {
    rg_pass pass;
    int64_t samples, channels;
    const int32_t *index, *offsets;
    /* By port; NULL where absent or not wanted. A VJP has the colors' gradients by sample. */
    scalar *values[COMPOSITE_PORTS], *derivatives[COMPOSITE_PORTS];
} compositing;

RG_KERNEL int64_t first_sample(const compositing *c, int64_t ray) {
    return c->offsets ? c->offsets[ray] : ray * c->samples;
}

RG_KERNEL scalar entry_or_zero(const scalar *array, int64_t i) { return array ? array[i] : 0; }

/* The depth of a sample, or its tangent. `reached` sums the spans. */
RG_KERNEL scalar next_depth(scalar *const *arrays, int64_t i, double *reached) {
    if (!arrays[LAYER_SPANS])
        return entry_or_zero(arrays[LAYER_DEPTHS], i);
    *reached += arrays[LAYER_SPANS][i];
    return (scalar)*reached - R(0.5) * arrays[LAYER_SPANS][i];
}

/* The values or tangents of alpha, depth, and `count` channels, at most four, from `first`. */
RG_KERNEL void composite_channels(const compositing *c, int64_t ray, int64_t first, int count,
                                  bool is_jvp) {
    scalar *const *results = is_jvp ? c->derivatives : c->values;
    scalar sums[4] = {0, 0, 0, 0}, depth = 0;
    double passed = 1, passed_rate = 0, reached = 0, reached_rate = 0;
    for (int64_t i = first_sample(c, ray), end = first_sample(c, ray + 1); i < end; i++) {
        if (c->index && c->index[i] < 0)
            continue;
        int64_t at = (c->index ? c->index[i] : i) * c->channels + first;
        double alpha = c->values[LAYER_ALPHA][i];
        scalar weight = (scalar)(passed * alpha), factor = weight;
        if (is_jvp) {
            double rate =
                passed_rate * alpha + passed * entry_or_zero(c->derivatives[LAYER_ALPHA], i);
            passed_rate -= rate;
            factor = (scalar)rate;
        }
        passed *= 1 - alpha;
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++)
            if (k < count) {
                sums[k] += factor * c->values[LAYER_COLORS][at + k];
                if (is_jvp)
                    sums[k] += weight * entry_or_zero(c->derivatives[LAYER_COLORS], at + k);
            }
        if (results[COMPOSITE_DEPTH])
            depth += factor * next_depth(c->values, i, &reached);
        if (is_jvp)
            depth += weight * next_depth(c->derivatives, i, &reached_rate);
    }
    for (int k = 0; k < 4; k++)
        if (k < count)
            results[COMPOSITE_COLOR][ray * c->channels + first + k] = sums[k];
    if (results[COMPOSITE_ALPHA])
        results[COMPOSITE_ALPHA][ray] = (scalar)(is_jvp ? -passed_rate : 1 - passed);
    if (results[COMPOSITE_DEPTH])
        results[COMPOSITE_DEPTH][ray] = depth;
}

RG_KERNEL void composite_vjp(const compositing *c, int64_t ray, int64_t channels) {
    scalar *const *grads = c->derivatives;
    const scalar *given = grads[COMPOSITE_COLOR] ? grads[COMPOSITE_COLOR] + ray * channels : NULL;
    scalar by_alpha_sum = entry_or_zero(grads[COMPOSITE_ALPHA], ray);
    scalar by_depth = entry_or_zero(grads[COMPOSITE_DEPTH], ray);
    int64_t begin = first_sample(c, ray), end = first_sample(c, ray + 1);
    double passed = 1, reached = 0;
    for (int64_t i = begin; i < end; i++) {
        bool is_there = !c->index || c->index[i] >= 0;
        double alpha = c->values[LAYER_ALPHA][i];
        scalar weight = (scalar)(passed * alpha);
        for (int64_t k = 0; given && grads[LAYER_COLORS] && is_there && k < channels; k++)
            grads[LAYER_COLORS][i * channels + k] = weight * given[k];
        if (grads[LAYER_DEPTHS])
            grads[LAYER_DEPTHS][i] = is_there ? weight * by_depth : 0;
        /* These two wait here for the way back. */
        if (grads[LAYER_SPANS])
            grads[LAYER_SPANS][i] = weight * by_depth;
        if (grads[LAYER_ALPHA])
            grads[LAYER_ALPHA][i] = is_there ? (scalar)passed : 0;
        passed *= 1 - alpha;
        reached += grads[COMPOSITE_DEPTH] ? entry_or_zero(c->values[LAYER_SPANS], i) : 0;
    }
    double behind = 0, by_later_depths = 0;
    for (int64_t i = end - 1; i >= begin; i--) {
        if (grads[LAYER_SPANS]) {
            scalar own = grads[LAYER_SPANS][i];
            grads[LAYER_SPANS][i] = (scalar)by_later_depths + R(0.5) * own;
            by_later_depths += own;
        }
        if (!grads[LAYER_ALPHA] || (c->index && c->index[i] < 0))
            continue;
        scalar by_weight = by_alpha_sum;
        for (int64_t k = 0; given && k < channels; k++)
            by_weight +=
                given[k] * c->values[LAYER_COLORS][(c->index ? c->index[i] : i) * channels + k];
        if (grads[COMPOSITE_DEPTH]) {
            scalar span = entry_or_zero(c->values[LAYER_SPANS], i);
            by_weight += by_depth * (c->values[LAYER_SPANS] ? (scalar)reached - R(0.5) * span
                                                            : c->values[LAYER_DEPTHS][i]);
            reached -= span;
        }
        double alpha = c->values[LAYER_ALPHA][i];
        grads[LAYER_ALPHA][i] *= (scalar)(by_weight - behind);
        behind = behind * (1 - alpha) + alpha * by_weight;
    }
}

RG_KERNEL void composite_ray(const compositing *c, int64_t ray) {
    bool is_jvp = c->pass == RG_JVP;
    int64_t channels = (is_jvp ? c->derivatives : c->values)[COMPOSITE_COLOR] ? c->channels : 0;
    if (c->pass == RG_VJP && c->channels == 3)
        composite_vjp(c, ray, 3);
    else if (c->pass == RG_VJP)
        composite_vjp(c, ray, c->channels);
    else if (!is_jvp && channels == 3)
        composite_channels(c, ray, 0, 3, false);
    else
        for (int64_t first = 0; !first || first < channels; first += 4)
            composite_channels(c, ray, first, (int)RG_MIN(channels - first, 4), is_jvp);
}

RG_TASK(composite_ray, compositing)

#if RG_HOST
static void composite_range(void *data, int64_t begin, int64_t end) {
    RG_TASK_OF(composite_ray).run(data, begin, end);
}

rg_status RG_ENTRY(rg_composite)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *ports = job->ports, *colors = &ports[LAYER_COLORS];
    int64_t samples = rg_dim(&job->dims, ALL_SAMPLES);
    compositing c = {job->pass, rg_dim(&job->dims, RAY_SAMPLES), colors->width,
                     ports[LAYER_INDEX].value, ports[LAYER_OFFSETS].value};
    for (int port = 0; port < COMPOSITE_PORTS; port++) {
        c.values[port] = ports[port].value;
        c.derivatives[port] = job->wanted & RG_BIT(port) ? ports[port].derivative : NULL;
    }
    if (c.values[LAYER_DEPTHS]) {
        if (job->pass == RG_VJP && c.derivatives[LAYER_SPANS])
            rg_fill(arena, c.derivatives[LAYER_SPANS], 0, (size_t)samples * sizeof(scalar));
        c.values[LAYER_SPANS] = c.derivatives[LAYER_SPANS] = NULL;
    }
    bool scatters =
        job->pass == RG_VJP && (job->wanted & RG_BIT(LAYER_COLORS)) && ports[LAYER_INDEX].width;
    rg_scatter sum = {colors->derivative,       colors->length,  colors->width, job->precision, 1,
                      ports[LAYER_INDEX].value, .in_order = true};
    if (scatters)
        c.derivatives[LAYER_COLORS] = sum.term_value =
            rg_arena_take(arena, (size_t)(samples * c.channels) * sizeof(scalar));
    if (arena->queue) {
        launch_composite_ray(arena, job->rows, &c);
    } else if (!arena->measuring) { /* a few long rays are worth sharing among threads */
        int64_t least = RG_MAX(8192 * job->rows / RG_MAX(samples, 1), 1);
        RG_TRY(rg_for_each(job->rows, least, composite_range, &c, &job->watch));
    }
    if (scatters)
        rg_scatter_add(&sum, samples, true, true, arena);
    return RG_OK;
}
#endif
