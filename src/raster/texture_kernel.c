/* Looks up flat textures and cube maps at given places. */
#include "raster/canvas.h"
#include "raster/lookup.h"

typedef lookup texture_state;

RG_KERNEL int option_of(const row *r, int option) { return (int)r->job->options[option]; }
RG_KERNEL int32_t size_of(const row *r, char letter) {
    return (int32_t)rg_dim(&r->job->dims, letter);
}

/* A place has two coordinates, or on a cube three. */
RG_KERNEL vec3 read_place(const row *r, const texture_state *s, const void *array) {
    real v[3] = {R(0), R(0), R(0)};
    if (array && s->is_cube)
        read_own_rows(r, TAP_PLACES, array, v, 3);
    else if (array)
        read_own_rows(r, TAP_PLACES, array, v, 2);
    return from_array(v);
}

RG_KERNEL void read_steps(const row *r, const texture_state *s, const void *array, vec3 *steps) {
    real v[6];
    if (s->is_cube) {
        read_own_rows(r, TAP_STEPS, array, v, 6);
        steps[0] = from_array(v);
        steps[1] = from_array(v + 3);
    } else {
        read_own_rows(r, TAP_STEPS, array, v, 4);
        steps[0] = make3(v[0], v[1], R(0));
        steps[1] = make3(v[2], v[3], R(0));
    }
}

RG_KERNEL ints first_texel_of_item(const row *r, bool is_cube) {
    int32_t rows = size_of(r, TEXTURE_ITEM_ROWS);
    if (rows >= r->job->rows)
        return splat_int(0);
    uint32_t item = (uint32_t)r->first;
    ints ahead = pick_int(lanes_in_use(r), lane_numbers(), splat_int(0));
    (void)take_digit(&item, &ahead, rows);
    return (ahead + (int32_t)item) * ((is_cube ? 6 : 1) * size_of(r, TEXTURE_IMAGE_TEXELS));
}

RG_ROUTINE void look_up(const row *r, texture_state *s, mask *live) {
    s->blends = option_of(r, TEXTURE_FILTER);
    s->mixes = option_of(r, TEXTURE_MIP_FILTER);
    s->height = size_of(r, 'H');
    s->width = size_of(r, 'W');
    s->levels = size_of(r, TEXTURE_LEVEL_COUNT);
    s->face_texels = size_of(r, TEXTURE_IMAGE_TEXELS);
    for (int axis = 0; axis < 2; axis++)
        s->wraps[axis] = s->is_cube ? WRAP_CLAMP : option_of(r, TEXTURE_WRAP_U + axis);
    s->first_texel = first_texel_of_item(r, s->is_cube);
    vec3 place = read_place(r, s, port_of(r, TAP_PLACES)->value), steps[2];
    real bias = splat((scalar)r->job->options[TEXTURE_BIAS]);
    if (has(r, TAP_STEPS))
        read_steps(r, s, port_of(r, TAP_STEPS)->value, steps);
    else
        bias += load_or(r, TAP_LOD, R(-INFINITY));
    find_taps(s, &place, has(r, TAP_STEPS) ? steps : NULL, &bias, live);
}

RG_KERNEL mask texture_load(row *r, texture_state *s) {
    mask live = rows_to_look_up(r);
    s->is_cube = port_of(r, TAP_PLACES)->width == 3;
    s->moves = r->wanted & (RG_BIT(TAP_PLACES) | RG_BIT(TAP_STEPS) | RG_BIT(TAP_LOD));
    s->taps.count = 0;
    s->taps.spoiled = splat_int(0);
    if (any_of(live))
        look_up(r, s, &live);
    return live;
}

RG_KERNEL void texture_forward(row *r, const texture_state *s) { emit_taps(r, &s->taps, NULL); }

RG_KERNEL void texture_jvp(row *r, const texture_state *s) {
    vec3 rates = zero3();
    if (s->moves && s->taps.count) {
        rates = read_place(r, s, wanted_derivative(r, TAP_PLACES));
        if (s->is_cube) {
            vec3 d = into_face(&s->face, rates);
            rates = make3((d.x - s->across[0] * d.z) * s->per_z * R(0.5),
                          (d.y - s->across[1] * d.z) * s->per_z * R(0.5), dot(s->lod_by_place, d));
        }
        if (wants(r, TAP_LOD))
            read_own_rows(r, TAP_LOD, port_of(r, TAP_LOD)->derivative, &rates.z, 1);
        if (wants(r, TAP_STEPS)) {
            vec3 steps[2];
            read_steps(r, s, port_of(r, TAP_STEPS)->derivative, steps);
            vec3 step = pick3(s->steps_down, steps[1], steps[0]);
            rates.z += dot(s->lod_by_step, s->is_cube ? into_face(&s->face, step) : step);
        }
    }
    emit_taps(r, &s->taps, s->moves ? &rates : NULL);
}

RG_KERNEL void texture_vjp(row *r, const texture_state *s) {
    vec3 grad = taps_vjp(r, &s->taps, s->moves);
    vec3 by_place = grad, steps[2] = {zero3(), zero3()};
    if (s->moves && s->taps.count) {
        vec3 by_step = scale(s->lod_by_step, grad.z);
        if (s->is_cube) {
            vec3 by_uv = make3(grad.x, grad.y, -(grad.x * s->across[0] + grad.y * s->across[1]));
            by_place = add_scaled(scale(by_uv, s->per_z * R(0.5)), s->lod_by_place, grad.z);
            by_place = out_of_face(&s->face, by_place);
            by_step = out_of_face(&s->face, by_step);
        }
        steps[0] = keep3(invert(s->steps_down), by_step);
        steps[1] = keep3(s->steps_down, by_step);
    }
    sink(r, TAP_LOD, &grad.z, 1);
    if (s->is_cube) {
        real v[6] = {steps[0].x, steps[0].y, steps[0].z, steps[1].x, steps[1].y, steps[1].z};
        sink3(r, TAP_PLACES, by_place);
        sink(r, TAP_STEPS, v, 6);
    } else {
        real uv[2] = {grad.x, grad.y}, v[4] = {steps[0].x, steps[0].y, steps[1].x, steps[1].y};
        sink(r, TAP_PLACES, uv, 2);
        sink(r, TAP_STEPS, v, 4);
    }
}

RG_ROW_PASS(texture, forward_pass, RG_FORWARD, texture_forward)
RG_ROW_PASS(texture, vjp_pass, RG_VJP, texture_vjp)
RG_ROW_PASS(texture, jvp_pass, RG_JVP, texture_jvp)
RG_ENTRY_OF_PASSES(texture)
