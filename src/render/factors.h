/* A pixel's parameters: its material's constants times attributes and textures. Lanes take their
 * materials in turns, so within a turn all have the same factors and samplers. */
#ifndef RG_RENDER_FACTORS_H
#define RG_RENDER_FACTORS_H

#include "raster/lookup.h"
#include "render/spot.h"

#define PLACE_INPUTS (RG_BIT(PIXEL_WEIGHTS) | RG_BIT(PIXEL_SLOPES) | RG_BIT(PIXEL_ATTRIBUTES))

typedef struct painting {
    ints material, kind, flags;
    mask varies_width; /* by a factor */
    real slots[RG_SLOTS];
    real before[RG_MOST_FACTORS][3], values[RG_MOST_FACTORS][3]; /* only for derivatives */
    vec3 slopes[2];                       /* of the weights, for a step right, and down */
    real bump_edges[2][2], bump_sizes[2]; /* a bump map's uv along the edges, and its texels */
} painting;

typedef struct painting_gradient {
    real slots[RG_SLOTS], bump_edges[2][2];
    vec3 weights, slopes[2];
} painting_gradient;

/* One attribute at the corners. It is kept from factor to factor. */
typedef struct corner_values {
    int attribute;
    mask present;
    ints rows[3];
    channels at[3];
} corner_values;

RG_KERNEL vec3 channel_at_corners(const corner_values *c, int channel) {
    return make3(c->at[0].c[channel], c->at[1].c[channel], c->at[2].c[channel]);
}

RG_KERNEL channel_group all_channels(const row *r, int port) {
    return group_at(port_of(r, port)->width, 0);
}

RG_KERNEL void load_corner_values(const row *r, const spot *s, const int32_t *factor,
                                  corner_values *c) {
    if (c->attribute == factor[RG_FACTOR_ATTRIBUTE])
        return;
    c->attribute = factor[RG_FACTOR_ATTRIBUTE];
    const rg_port_data *index = port_of(r, PIXEL_ATTRIBUTE_INDEX);
    c->present = gather_corner_rows(
        (const int32_t *)index->value + (int64_t)c->attribute * index->width, s->face, c->rows);
    for (int k = 0; k < 3; k++)
        gather_channels(&c->at[k], port_of(r, PIXEL_ATTRIBUTES)->value,
                        all_channels(r, PIXEL_ATTRIBUTES), c->rows[k]);
}

/* Narrows `lanes` to those that have taps. */
RG_ROUTINE void tap_factor(const row *r, const spot *s, const painting *p, const int32_t *factor,
                           const corner_values *c, lookup *l, mask *lanes) {
    l->is_cube = false;
    l->blends = factor[RG_FACTOR_FILTER];
    l->mixes = factor[RG_FACTOR_MIP_FILTER];
    l->height = factor[RG_FACTOR_HEIGHT];
    l->width = factor[RG_FACTOR_WIDTH];
    l->levels = factor[RG_FACTOR_LEVELS];
    l->wraps[0] = factor[RG_FACTOR_WRAP_U];
    l->wraps[1] = factor[RG_FACTOR_WRAP_V];
    l->first_texel = splat_int(factor[RG_FACTOR_FIRST_TEXEL]);
    vec3 u = channel_at_corners(c, 0), v = channel_at_corners(c, 1), steps[2];
    vec3 place = make3(dot(u, s->weights), dot(v, s->weights), R(0));
    int side = factor[RG_FACTOR_SLOT] - RG_SLOT_HEIGHTS;
    if (side >= 0)
        *(side < 2 ? &place.x : &place.y) +=
            R(side % 2 ? -1 : 1) / R(side < 2 ? l->width : l->height);
    for (int k = 0; k < 2; k++)
        steps[k] = make3(dot(u, p->slopes[k]), dot(v, p->slopes[k]), R(0));
    bool has_steps = has(r, PIXEL_SLOPES) && l->levels > 1;
    real bias = R(has_steps ? 0 : -INFINITY);
    find_taps(l, &place, has_steps ? steps : NULL, &bias, lanes);
}

/* Takes the lanes of one material out of `left`, and returns its traits. */
RG_KERNEL const int32_t *next_material(const row *r, const painting *p, mask *left, mask *lanes) {
    scalar_int material = LANE(p->material, rg_lowest_bit(mask_bits(*left)));
    *lanes = *left & (p->material == material);
    *left &= invert(*lanes);
    return (const int32_t *)port_of(r, PIXEL_TRAITS)->value + (int64_t)material * RG_TRAIT_COLUMNS;
}

RG_KERNEL const int32_t *factor_of(const row *r, const int32_t *traits, int number) {
    return (const int32_t *)port_of(r, PIXEL_FACTORS)->value +
           (int64_t)(traits[RG_TRAIT_FIRST_FACTOR] + number) * RG_FACTOR_COLUMNS;
}

RG_KERNEL int channel_of(const int32_t *factor, int k) {
    return factor[RG_FACTOR_CHANNEL] + k * factor[RG_FACTOR_STEP];
}

RG_KERNEL void note_bump_map(painting *p, const int32_t *factor, const corner_values *c,
                             mask lanes) {
    for (int axis = 0; axis < 2; axis++) {
        real size = R(factor[axis ? RG_FACTOR_HEIGHT : RG_FACTOR_WIDTH]);
        p->bump_sizes[axis] = pick(lanes, size, p->bump_sizes[axis]);
        for (int k = 0; k < 2; k++)
            p->bump_edges[k][axis] =
                pick(lanes, c->at[k + 1].c[axis] - c->at[0].c[axis], p->bump_edges[k][axis]);
    }
}

RG_KERNEL void apply_factor(const row *r, const spot *s, painting *p, const int32_t *factor,
                            int number, corner_values *c, mask lanes) {
    load_corner_values(r, s, factor, c);
    mask has_value = lanes & c->present;
    channels sum = no_channels();
    if (factor[RG_FACTOR_LEVELS]) {
        lookup l;
        l.moves = false;
        tap_factor(r, s, p, factor, c, &l, &has_value);
        prefetch_taps(port_of(r, PIXEL_TEXELS), &l.taps);
        add_taps(&sum, &l.taps, l.taps.weights, port_of(r, PIXEL_TEXELS)->value, NULL,
                 all_channels(r, PIXEL_TEXELS));
    } else {
        for (int k = 0; k < 4; k++)
            sum.c[k] = dot(channel_at_corners(c, k), s->weights);
    }
    if (factor[RG_FACTOR_SLOT] == RG_SLOT_HEIGHTS)
        note_bump_map(p, factor, c, has_value);
    if (factor[RG_FACTOR_SLOT] == RG_SLOT_NORMAL_TEXEL)
        p->flags = pick_int(lanes & invert(has_value), p->flags & ~RG_NORMAL_MAPPED, p->flags);
    for (int k = 0; k < factor[RG_FACTOR_COUNT]; k++) {
        real *slot = &p->slots[factor[RG_FACTOR_SLOT] + k];
        real value = pick(has_value, sum.c[channel_of(factor, k)], R(1));
        if (r->pass != RG_FORWARD) {
            p->before[number][k] = pick(lanes, *slot, p->before[number][k]);
            p->values[number][k] = pick(lanes, value, p->values[number][k]);
        }
        *slot *= value;
        if (slot == &p->slots[RG_SLOT_WIDTH])
            p->varies_width |= lanes;
    }
}

RG_KERNEL void clear_painting(const row *r, painting *p) {
    p->kind = p->flags = p->varies_width = splat_int(0);
#pragma GCC unroll 32
    for (int k = 0; k < RG_SLOTS; k++)
        p->slots[k] = R(1);
    p->slopes[0] = p->slopes[1] = zero3();
    for (int k = 0; k < 2; k++)
        p->bump_sizes[k] = p->bump_edges[k][0] = p->bump_edges[k][1] = R(0);
    for (int k = 0; r->pass != RG_FORWARD && k < (int)r->job->options[PIXEL_MOST_FACTORS]; k++)
        for (int c = 0; c < 3; c++)
            p->before[k][c] = p->values[k][c] = R(0);
}

RG_ROUTINE void paint(const row *r, const spot *s, mask left, painting *p) {
    clear_painting(r, p);
    p->material = splat_int(0);
    if (has(r, PIXEL_FACE_MATERIAL))
        gather_ints(r, PIXEL_FACE_MATERIAL, s->face, &p->material, 1);
    if (has(r, PIXEL_SLOPES)) {
        real v[6];
        load(r, PIXEL_SLOPES, v, 6);
        p->slopes[0] = make3(v[0], v[2], v[4]);
        p->slopes[1] = make3(v[1], v[3], v[5]);
    }
    corner_values c;
    c.attribute = -1;
    for (mask lanes; any_of(left);) {
        const int32_t *traits = next_material(r, p, &left, &lanes);
        const scalar *constants = (const scalar *)port_of(r, PIXEL_MATERIALS)->value +
                                  (traits - (const int32_t *)port_of(r, PIXEL_TRAITS)->value) /
                                      RG_TRAIT_COLUMNS * MATERIAL_COLUMNS;
#pragma GCC unroll 16
        for (int k = 0; k < MATERIAL_COLUMNS; k++)
            p->slots[k] = pick(lanes, splat(constants[k]), p->slots[k]);
        p->kind = pick_int(lanes, splat_int(traits[RG_TRAIT_KIND]), p->kind);
        p->flags = pick_int(lanes, splat_int(traits[RG_TRAIT_FLAGS]), p->flags);
        for (int number = 0; number < traits[RG_TRAIT_FACTORS]; number++)
            apply_factor(r, s, p, factor_of(r, traits, number), number, &c, lanes);
    }
}

/* ---- The adjoint ---- */

/* As sink_at, at a place in the list of terms, for some lanes; the others keep their terms. */
RG_ROUTINE void sink_lanes(row *r, int port, int64_t at, mask lanes, ints rows,
                           const channels *grad) {
    const rg_port_data *p = port_of(r, port);
    channel_group g = all_channels(r, port);
    if (r->pass == RG_JVP) {
        channels tangent = fetch(p->derivative, NULL, g, pick_int(lanes, rows, splat_int(-1)));
        r->sum += keep(lanes, dot_channels(*grad, tangent));
        return;
    }
    ints listed = load_some_ints(p->term_index + at, 1, r->count);
    channels merged = *grad;
    if (any_of(listed >= 0)) {
        load_channels(&merged, p->term_value, g, at, r->count);
        for (int k = 0; k < 4; k++)
            merged.c[k] = pick(lanes, grad->c[k], merged.c[k]);
    }
    store_some_ints(p->term_index + at, pick_int(lanes, rows, listed), 1, r->count);
    store_channels(p->term_value, g, at, r->count, &merged);
}

/* Sinks the texels' gradients, and gives those of the corners' uv. */
RG_KERNEL void tap_factor_vjp(row *r, const spot *s, const painting *p, const int32_t *factor,
                              int number, const corner_values *c, mask *lanes, channels by_sum,
                              painting_gradient *g, channels *by_corners) {
    lookup l;
    l.moves = r->wanted & PLACE_INPUTS;
    if (!l.moves && !wants(r, PIXEL_TEXELS))
        return;
    tap_factor(r, s, p, factor, c, &l, lanes);
    const taps *t = &l.taps;
    vec3 by_place = zero3();
    int most =
        (int)(rg_dim(&r->job->dims, TAP_COUNT) / (int64_t)r->job->options[PIXEL_MOST_FACTORS]);
    for (int k = 0; k < t->count; k++) {
        channels by_texel = plus_scaled(no_channels(), by_sum, t->weights[k]);
        if (wants(r, PIXEL_TEXELS))
            sink_lanes(r, PIXEL_TEXELS, place_of_tap(r, most * number + k), t->rows[k] >= 0,
                       t->rows[k], &by_texel);
        if (l.moves) {
            channels texel = fetch(port_of(r, PIXEL_TEXELS)->value, NULL,
                                   all_channels(r, PIXEL_TEXELS), t->rows[k]);
            by_place = add_scaled(by_place, t->slopes[k],
                                  keep(t->rows[k] >= 0, dot_channels(by_sum, texel)));
        }
    }
    if (!l.moves)
        return;
    vec3 by_step = scale(l.lod_by_step, by_place.z),
         step = pick3(l.steps_down, p->slopes[1], p->slopes[0]);
    vec3 by_slope = zero3();
    for (int axis = 0; axis < 2; axis++) {
        real by_uv = keep(*lanes, axis ? by_place.y : by_place.x),
             along = keep(*lanes, axis ? by_step.y : by_step.x);
        vec3 corners = keep3(*lanes, channel_at_corners(c, axis));
        vec3 by_each = add_scaled(scale(s->weights, by_uv), step, along);
        by_corners[0].c[axis] = by_each.x;
        by_corners[1].c[axis] = by_each.y;
        by_corners[2].c[axis] = by_each.z;
        g->weights = add_scaled(g->weights, corners, by_uv);
        by_slope = add_scaled(by_slope, corners, along);
        for (int k = 0; k < 2 && factor[RG_FACTOR_SLOT] == RG_SLOT_HEIGHTS; k++) {
            by_corners[k + 1].c[axis] += g->bump_edges[k][axis];
            by_corners[0].c[axis] -= g->bump_edges[k][axis];
        }
    }
    accumulate(&g->slopes[0], keep3(invert(l.steps_down), by_slope));
    accumulate(&g->slopes[1], keep3(l.steps_down, by_slope));
}

RG_KERNEL void apply_factor_vjp(row *r, const spot *s, const painting *p, const int32_t *factor,
                                int number, corner_values *c, mask lanes, painting_gradient *g) {
    channels by_sum = no_channels(), by_corners[3] = {no_channels(), no_channels(), no_channels()};
    for (int k = 0; k < factor[RG_FACTOR_COUNT]; k++) {
        real *by_slot = &g->slots[factor[RG_FACTOR_SLOT] + k];
        by_sum.c[channel_of(factor, k)] += *by_slot * p->before[number][k];
        *by_slot *= pick(lanes, p->values[number][k], R(1));
    }
    load_corner_values(r, s, factor, c);
    lanes &= c->present;
    real weights[3];
    to_array(weights, s->weights);
    if (factor[RG_FACTOR_LEVELS]) {
        tap_factor_vjp(r, s, p, factor, number, c, &lanes, by_sum, g, by_corners);
    } else {
        vec3 by_weights = make3(dot_channels(by_sum, c->at[0]), dot_channels(by_sum, c->at[1]),
                                dot_channels(by_sum, c->at[2]));
        accumulate(&g->weights, keep3(lanes, by_weights));
        for (int k = 0; k < 3; k++)
            by_corners[k] = plus_scaled(by_corners[k], by_sum, weights[k]);
    }
    for (int k = 0; k < 3 && wants(r, PIXEL_ATTRIBUTES); k++)
        sink_lanes(r, PIXEL_ATTRIBUTES,
                   (3 * number + k) * r->job->chunk_rows + (r->first - r->job->chunk_first), lanes,
                   c->rows[k], &by_corners[k]);
}

/* Adds to the gradient of the weights, and sinks the rest. */
RG_ROUTINE void paint_vjp(row *r, const spot *s, const painting *p, painting_gradient *g) {
    corner_values c;
    c.attribute = -1;
    for (mask lanes, left = r->live & lanes_in_use(r); any_of(left);) {
        const int32_t *traits = next_material(r, p, &left, &lanes);
        for (int number = traits[RG_TRAIT_FACTORS] - 1; number >= 0; number--)
            apply_factor_vjp(r, s, p, factor_of(r, traits, number), number, &c, lanes, g);
    }
    sink_at(r, PIXEL_MATERIALS, 0, p->material, g->slots, MATERIAL_COLUMNS);
}

#endif
