/* Finds the taps of flat textures and cube maps. Their coordinates are u, v and the level. */
#ifndef RG_RASTER_LOOKUP_H
#define RG_RASTER_LOOKUP_H

#include "math/elementary.h"
#include "raster/cube_map.h"
#include "raster/taps.h"

#define HALF_OVER_LN_2 0.72134752044448170368

typedef struct lookup {
    /* Set by the caller. `blends` is within a level, and `mixes` between two. */
    bool is_cube, moves, blends, mixes;
    int32_t height, width, levels, face_texels;
    int wraps[2];
    ints first_texel;

    taps taps;
    real uv[2];
    /* Of a cube map: the face, and the direction in its frame over its z. */
    cube_face face;
    real across[2], per_z;
    /* The gradients of the level of detail: by the longer step, and by a direction. */
    mask steps_down;
    vec3 lod_by_step, lod_by_place;
} lookup;

/* An equivalent coordinate near the texture, found without rounding. */
RG_KERNEL real near_texture(real u, int wrap) {
    if (wrap == WRAP_CLAMP || wrap == WRAP_BORDER)
        return smaller(larger(u, R(-1)), R(2));
    real periods = wrap == WRAP_MIRROR ? u * R(0.5) : u;
    real all_whole = with_sign_of(R((int64_t)1 << RG_MANTISSA_BITS), u);
    real rest = keep(absolute(periods) < absolute(all_whole),
                     periods - ((periods + all_whole) - all_whole));
    return wrap == WRAP_MIRROR ? rest + rest : rest;
}

/* Negative for the border. */
RG_KERNEL ints wrapped(ints i, ints size, int wrap) {
    if (wrap == WRAP_REPEAT)
        return pick_int(i < 0, i + size, pick_int(i >= size, i - size, i));
    if (wrap == WRAP_BORDER)
        return pick_int(i < size, i, splat_int(-1));
    i = pick_int(i < 0, wrap == WRAP_MIRROR ? ~i : splat_int(0), i);
    return pick_int(i < size, i, size - 1);
}

RG_KERNEL ints floor_of(real x) {
    ints whole = RG_CONVERT(x, ints);
    return pick_int(RG_CONVERT(whole, real) > x, whole - 1, whole);
}

/* Before the bias and the clamp. NaN stays NaN. */
RG_KERNEL real lod_from_steps(lookup *s, const vec3 *steps) {
    real per_unit = s->is_cube ? R(0.5) * s->per_z : R(1);
    real width = R(s->width) * per_unit, height = R(s->height) * per_unit;
    real x[2], y[2], squares[2];
    for (int k = 0; k < 2; k++) {
        x[k] = width * (steps[k].x - s->across[0] * steps[k].z);
        y[k] = height * (steps[k].y - s->across[1] * steps[k].z);
        squares[k] = x[k] * x[k] + y[k] * y[k];
    }
    mask down = s->steps_down = squares[1] > squares[0];
    real square = smaller(larger(pick(down, squares[1], squares[0]), R(0x1p-100)), R(0x1p100));
    if (s->moves) {
        real per_square = R(2 * HALF_OVER_LN_2) / square;
        real by_x = pick(down, x[1], x[0]) * per_square * width;
        real by_y = pick(down, y[1], y[0]) * per_square * height;
        s->lod_by_step = make3(by_x, by_y, -(by_x * s->across[0] + by_y * s->across[1]));
        s->lod_by_place = scale(s->lod_by_step, -pick(down, steps[1].z, steps[0].z) * s->per_z);
        s->lod_by_place.z -= R(2 * HALF_OVER_LN_2) * s->per_z;
    }
    return pick(squares[0] + squares[1] >= R(0), logarithm(square) * R(HALF_OVER_LN_2), R(NAN));
}

/* Moves taps that are past their face's edge. One past a corner is the mean of the others. */
RG_KERNEL void cross_seams(lookup *s, ints column, ints line, ints side, ints first, mask used) {
    taps *t = &s->taps;
    real spare = R(0);
    vec3 spare_slope = zero3();
    for (int k = 0, at = t->count; k < 4; k++, at++) {
        ints i = column + (k & 1), j = line + (k >> 1), index;
        mask missing = ((i < 0) | (i >= side)) & ((j < 0) | (j >= side));
        cube_texel(&index, &s->face, i, j, side, s->face_texels);
        t->rows[at] = pick_int(used & invert(missing), first + index, splat_int(NO_TEXEL));
        spare = pick(missing, t->weights[at], spare);
        if (s->moves)
            spare_slope = pick3(missing, t->slopes[at], spare_slope);
    }
    for (int at = t->count; at < t->count + 4; at++) {
        t->weights[at] += spare * R(1.0 / 3);
        if (s->moves)
            t->slopes[at] = add_scaled(t->slopes[at], spare_slope, R(1.0 / 3));
    }
}

/* Appends the taps of one level. `share` is its weight, and `by_lod` the slope of that. */
RG_ROUTINE void tap_level(lookup *s, ints level, mask used, real share, real by_lod) {
    taps *t = &s->taps;
    ints first = s->first_texel, sizes[2], low[2], ends[2][2];
    for (int k = 0; any_of(level > k); k++)
        first += pick_int(
            level > k,
            splat_int((scalar_int)(side_at_level(s->height, k) * side_at_level(s->width, k))),
            splat_int(0));
    bool blends = s->blends;
    real parts[2][2], sides[2];
#pragma GCC unroll 2
    for (int axis = 0; axis < 2; axis++) {
        ints size = splat_int(axis ? s->height : s->width) >> level;
        sizes[axis] = pick_int(size > 0, size, splat_int(1));
        sides[axis] = RG_CONVERT(sizes[axis], real);
        real x = s->uv[axis] * sides[axis] - R(blends ? 0.5 : 0);
        low[axis] = floor_of(x);
        parts[axis][1] = x - RG_CONVERT(low[axis], real);
        parts[axis][0] = R(1) - parts[axis][1];
        ends[axis][0] = wrapped(low[axis], sizes[axis], s->wraps[axis]);
        ends[axis][1] = wrapped(low[axis] + 1, sizes[axis], s->wraps[axis]);
    }
    ints on_face = s->is_cube ? first + face_number(&s->face) * s->face_texels : first;
    int count = t->count;
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
        int i = k & 1, j = k >> 1;
        ints texel = on_face + ends[1][j] * sizes[0] + ends[0][i];
        texel = pick_int((ends[0][i] | ends[1][j]) < 0, splat_int(BORDER_TEXEL), texel);
        real weight = blends ? parts[0][i] * parts[1][j] : R(1), tilt = blends ? share : R(0);
        t->rows[count + k] = pick_int(used, texel, splat_int(NO_TEXEL));
        t->weights[count + k] = weight * share;
        if (s->moves)
            t->slopes[count + k] =
                make3((i ? tilt : -tilt) * sides[0] * parts[1][j],
                      (j ? tilt : -tilt) * sides[1] * parts[0][i], weight * by_lod);
    }
    if (s->is_cube && blends &&
        any_of(((low[0] | low[1]) < 0) | (low[0] + 1 >= sizes[0]) | (low[1] + 1 >= sizes[1])))
        cross_seams(s, low[0], low[1], sizes[0], first, used);
    t->count += blends ? 4 : 1;
}

/* Narrows `live` to the lanes that have taps. The level is *bias, plus what `steps` give unless
 * that is NULL. */
RG_ROUTINE void find_taps(lookup *s, const vec3 *given_place, const vec3 *steps, const real *bias,
                          mask *live) {
    vec3 place = *given_place, own_steps[2];
    s->taps.count = 0;
    mask active = *live, sound = is_finite3(place);
    place = keep3(sound, place);
    s->across[0] = s->across[1] = s->per_z = R(0);
    if (s->is_cube) {
        s->face = face_toward(place);
        place = into_face(&s->face, place);
        *live &= place.z > R(0);
        s->per_z = reciprocal_or_zero(place.z);
    }
#pragma GCC unroll 2
    for (int axis = 0; axis < 2; axis++) {
        real u = axis ? place.y : place.x;
        if (s->is_cube)
            s->across[axis] = keep(place.z > R(0), u / place.z);
        s->uv[axis] =
            s->is_cube ? (s->across[axis] + R(1)) * R(0.5) : near_texture(u, s->wraps[axis]);
    }
    s->steps_down = splat_int(0);
    s->lod_by_step = s->lod_by_place = zero3();

    for (int k = 0; k < 2 && steps; k++)
        own_steps[k] = s->is_cube ? into_face(&s->face, steps[k]) : steps[k];
    real lod = steps ? lod_from_steps(s, own_steps) + *bias : *bias;
    sound &= absolute(lod) >= R(0);
    s->taps.spoiled = active & invert(sound);
    *live &= sound;
    bool mixes = s->mixes;
    real top = R(s->levels - 1);
    mask between = mixes ? *live & (lod >= R(0)) & (lod < top) : splat_int(0);
    lod = keep(*live, smaller(larger(lod, R(0)), top));
    ints level = RG_CONVERT(mixes ? lod : lod + R(0.5), ints);
    real upper = keep(between, lod - RG_CONVERT(level, real)), by_lod = keep(between, R(1));
    tap_level(s, level, *live, R(1) - upper, -by_lod);
    if (any_of(between))
        tap_level(s, pick_int(between, level + 1, level), between, upper, by_lod);
    if (s->moves) {
        s->lod_by_step = keep3(between & is_finite3(s->lod_by_step), s->lod_by_step);
        s->lod_by_place = keep3(between & is_finite3(s->lod_by_place), s->lod_by_place);
    }
}

#endif
