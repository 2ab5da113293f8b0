/* A lookup as a weighted sum of up to eight texels. The weights depend on three coordinates. */
#ifndef RG_RASTER_TAPS_H
#define RG_RASTER_TAPS_H

#include "raster/channels.h"
#include "raster/texture.h"

enum { MOST_TAPS = 8, NO_TEXEL = -1, BORDER_TEXEL = -2 };

typedef struct taps {
    int count;
    mask spoiled; /* lanes whose value is NaN */
    ints rows[MOST_TAPS];
    real weights[MOST_TAPS];
    vec3 slopes[MOST_TAPS]; /* set only if the coordinates have derivatives */
} taps;

RG_KERNEL const void *wanted_derivative(const row *r, int port) {
    return wants(r, port) ? port_of(r, port)->derivative : NULL;
}

/* Either array may be NULL, for zeros. */
RG_KERNEL channels fetch(const void *texels, const void *border, channel_group g, ints rows) {
    channels texel = no_channels();
    mask inside = rows >= 0;
    if (texels)
        gather_channels(&texel, texels, g, pick_int(inside, rows, splat_int(0)));
    if (all_of(inside))
        return texel;
    texel = keep_channels(inside, texel);
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++)
        if (border && k < g.count)
            texel.c[k] = pick(rows == BORDER_TEXEL, splat(((const scalar *)border)[g.first + k]),
                              texel.c[k]);
    return texel;
}

RG_ROUTINE void add_taps(channels *total, const taps *t, const real *weights, const void *texels,
                         const void *border, channel_group g) {
    channels sum = *total;
    for (int k = 0; k < t->count; k++)
        sum = plus_scaled(sum, fetch(texels, border, g, t->rows[k]), weights[k]);
    *total = sum;
}

/* In a large array, asking for all taps first lets their misses of the cache overlap. */
RG_KERNEL void prefetch_taps(const rg_port_data *texels, const taps *t) {
#if RG_LANES > 1
    if (texels->length * texels->width < 1 << 21)
        return;
    for (int k = 0; k < t->count; k += 2) /* the next tap is mostly the next texel */
        for (int lane = 0; lane < RG_LANES; lane++)
            __builtin_prefetch((const scalar *)texels->value +
                               (int64_t)RG_MAX(LANE(t->rows[k], lane), 0) * texels->width);
#else
    (void)texels;
    (void)t;
#endif
}

/* The forward pass, or the JVP. `rates` are the coordinates' tangents, or NULL. */
RG_KERNEL void emit_taps(const row *r, const taps *t, const vec3 *rates) {
    const rg_port_data *texels = port_of(r, TAP_TEXELS), *out = port_of(r, TAP_VALUES);
    const void *border = port_of(r, TAP_BORDER)->value;
    real weight_rates[MOST_TAPS];
    prefetch_taps(texels, t);
    for (int k = 0; rates && k < t->count; k++)
        weight_rates[k] = keep(t->rows[k] != NO_TEXEL, dot(t->slopes[k], *rates));
    for (int first = 0; first < texels->width; first += 4) {
        channel_group g = group_at(texels->width, first);
        channels sum = no_channels();
        if (r->pass == RG_JVP)
            add_taps(&sum, t, t->weights, wanted_derivative(r, TAP_TEXELS),
                     wanted_derivative(r, TAP_BORDER), g);
        if (t->count && (r->pass == RG_FORWARD || rates))
            add_taps(&sum, t, rates ? weight_rates : t->weights, texels->value, border, g);
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++)
            sum.c[k] = pick(r->live, sum.c[k], r->pass == RG_JVP ? R(0) : keep(t->spoiled, R(NAN)));
        store_channels(r->pass == RG_JVP ? out->derivative : out->value, g, r->first, r->count,
                       &sum);
    }
}

/* The rows to look up: the active ones, and in a VJP only those with a cotangent. */
RG_KERNEL mask rows_to_look_up(const row *r) {
    mask active = load_flag(r, TAP_ACTIVE), matters = splat_int(0);
    const rg_port_data *out = port_of(r, TAP_VALUES);
    if (r->pass != RG_VJP || !any_of(active))
        return active;
    for (int first = 0; first < out->width; first += 4) {
        channels given;
        load_channels(&given, out->derivative, group_at(out->width, first), r->first, r->count);
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++)
            matters |= given.c[k] != R(0);
    }
    return active & matters;
}

/* Terms are listed run by run, so that their order does not depend on where batches are cut. */
RG_KERNEL int64_t place_of_tap(const row *r, int tap) {
    int64_t own = r->first - r->job->chunk_first, run = own & -(int64_t)RG_RUN_ROWS;
    return run * rg_dim(&r->job->dims, TAP_COUNT) +
           tap * RG_MIN(r->job->chunk_rows - run, (int64_t)RG_RUN_ROWS) + (own - run);
}

RG_KERNEL void list_tap(const row *r, int tap, ints rows, channel_group g, channels values) {
    const rg_port_data *p = port_of(r, TAP_TEXELS);
    int64_t at = place_of_tap(r, tap);
    store_some_ints(p->term_index + at, rows, 1, r->count);
    store_channels(p->term_value, g, at, r->count, &values);
}

/* Sinks the gradients of texels and border. If `moves`, returns that of the coordinates. */
RG_KERNEL vec3 taps_vjp(const row *r, const taps *t, bool moves) {
    const rg_port_data *texels = port_of(r, TAP_TEXELS);
    vec3 grad = zero3();
    if (moves)
        prefetch_taps(texels, t);
    for (int first = 0; first < texels->width && t->count; first += 4) {
        channel_group g = group_at(texels->width, first);
        channels given;
        load_channels(&given, port_of(r, TAP_VALUES)->derivative, g, r->first, r->count);
        real on_border = R(0);
        for (int k = 0; k < t->count; k++) {
            ints rows = pick_int(r->live, t->rows[k], splat_int(NO_TEXEL));
            on_border += keep(rows == BORDER_TEXEL, t->weights[k]);
            if (moves) {
                channels texel = fetch(texels->value, port_of(r, TAP_BORDER)->value, g, t->rows[k]);
                grad = add_scaled(grad, t->slopes[k],
                                  keep(rows != NO_TEXEL, dot_channels(given, texel)));
            }
            if (wants(r, TAP_TEXELS))
                list_tap(r, k, pick_int(rows >= 0, rows, splat_int(-1)), g,
                         plus_scaled(no_channels(), given, t->weights[k]));
        }
        if (wants(r, TAP_BORDER))
            list_channels(r, TAP_BORDER, 0, pick_int(on_border > R(0), splat_int(0), splat_int(-1)),
                          g, plus_scaled(no_channels(), given, on_border));
    }
    return grad;
}

#endif
