/* The rows of combine.h. None is inert: a miss is passed on like any other answer. */
#include "backend/row.h"
#include "mixed/combine.h"

/* What turns t into the part's own measure: 1 if it has no directions. */
RG_KERNEL polar load_speed(const row *r, int port) {
    polar same = {zero3(), R(1), R(1)};
    return has(r, port) ? normalize(load3(r, port)) : same;
}

typedef struct part_limit_state {
    real tmin, tmax;
} part_limit_state;

RG_KERNEL mask part_limit_load(row *r, part_limit_state *s) {
    real speed = load_speed(r, LIMIT_DIRECTIONS).length;
    real best = load_or(r, LIMIT_BEST, R(INFINITY));
    s->tmin = load_or(r, LIMIT_TMIN, R(0)) * speed;
    s->tmax = smaller(best, load_or(r, LIMIT_TMAX, R(INFINITY))) * speed; /* keeps a NaN tmax */
    return all_lanes();
}

RG_KERNEL void part_limit_forward(row *r, const part_limit_state *s) {
    emit(r, LIMIT_PART_TMIN, &s->tmin, 1);
    emit(r, LIMIT_PART_TMAX, &s->tmax, 1);
}

RG_FORWARD_KERNEL(part_limit)

typedef struct part_choice_state {
    mask won;
    ints id;
} part_choice_state;

RG_KERNEL mask part_choice_load(row *r, part_choice_state *s) {
    real t = load_or(r, PART_T, R(0)) / load_speed(r, PART_DIRECTIONS).length;
    s->id = load_int(r, PART_ID);
    s->won = (s->id >= 0) & (t < load_or(r, HIT_T, R(INFINITY)));
    return all_lanes();
}

RG_KERNEL void choose_id(const row *r, int port, mask won, ints own) {
    ints id = pick_int(won, own, has(r, port) ? load_int(r, port) : splat_int(-1));
    emit_ints(r, MERGED + port, &id, 1);
}

/* Each grid of a batch is a shape of one primitive, and a cloud is one shape of many. */
RG_KERNEL void part_choice_forward(row *r, const part_choice_state *s) {
    ints id = pick_int(s->won, s->id, splat_int(0));
    ints grid = has(r, PART_DIRECTIONS) ? id : splat_int(0);
    choose_id(r, HIT_SHAPE, s->won, grid + (scalar_int)r->job->options[FIRST_SHAPE_ID]);
    choose_id(r, HIT_PRIM, s->won, id - grid);
    choose_id(r, HIT_GLOBAL_PRIM, s->won, id + (scalar_int)r->job->options[FIRST_PRIM_ID]);
    emit_flag(r, CHOICE_VALID, s->won | is_finite(load_or(r, HIT_T, R(INFINITY))));
    emit_flag(r, CHOICE_WON, s->won);
}

RG_FORWARD_KERNEL(part_choice)

typedef struct part_merge_state {
    mask won;
    polar speed;
    real t; /* the part's, in lengths of the direction */
} part_merge_state;

RG_KERNEL mask part_merge_load(row *r, part_merge_state *s) {
    s->won = load_flag(r, MERGE_WON);
    s->speed = load_speed(r, PART_DIRECTIONS);
    s->t = load_or(r, PART_T, R(0)) / s->speed.length;
    return all_lanes();
}

/* `part` is -1 for a field that parts lack. Only a forward pass reads the fields' values. */
RG_KERNEL void merge_field(const row *r, mask won, int field, int part, int width) {
    real before[3] = {R(0), R(0), R(0)}, own[3] = {R(0), R(0), R(0)};
    if (!wants(r, MERGED + field))
        return;
    if (r->pass == RG_FORWARD && has(r, field))
        load(r, field, before, width);
    if (r->pass == RG_FORWARD && part >= 0 && has(r, part))
        load(r, part, own, width);
    for (int k = 0; k < width; k++)
        own[k] = pick(won, own[k], before[k]);
    emit(r, MERGED + field, own, width);
}

RG_KERNEL void part_merge_forward(row *r, const part_merge_state *s) {
    real t = pick(s->won, s->t, load_or(r, HIT_T, R(INFINITY)));
    emit(r, MERGED + HIT_T, &t, 1);
    merge_field(r, s->won, HIT_P, PART_P, 3);
    merge_field(r, s->won, HIT_WEIGHTS, -1, 3);
    merge_field(r, s->won, HIT_GEO_N, PART_N, 3);
    merge_field(r, s->won, HIT_N, PART_N, 3);
    merge_field(r, s->won, HIT_UV, PART_UV, 2);
}

/* Hands the earlier hits their share of a field's gradient, and adds the part's to `grad_part`. */
RG_KERNEL void merge_field_vjp(row *r, mask won, int field, real *grad_part, int width) {
    real grad[3];
    cotangent(r, MERGED + field, grad, width);
    for (int k = 0; k < width; k++) {
        grad_part[k] += keep(won, grad[k]);
        grad[k] = pick(won, R(0), grad[k]);
    }
    sink(r, field, grad, width);
}

RG_KERNEL void part_merge_vjp(row *r, const part_merge_state *s) {
    real grad_t = R(0), grad_p[3], grad_n[3], grad_uv[3], unused[3];
    for (int k = 0; k < 3; k++)
        grad_p[k] = grad_n[k] = grad_uv[k] = unused[k] = R(0);
    merge_field_vjp(r, s->won, HIT_T, &grad_t, 1);
    merge_field_vjp(r, s->won, HIT_P, grad_p, 3);
    merge_field_vjp(r, s->won, HIT_WEIGHTS, unused, 3);
    merge_field_vjp(r, s->won, HIT_GEO_N, grad_n, 3);
    merge_field_vjp(r, s->won, HIT_N, grad_n, 3);
    merge_field_vjp(r, s->won, HIT_UV, grad_uv, 2);
    real grad_distance = keep(s->won, grad_t * s->speed.inverse_length);
    sink(r, PART_T, &grad_distance, 1);
    sink3(r, PART_DIRECTIONS, keep3(s->won, scale(s->speed.unit, -grad_distance * s->t)));
    sink(r, PART_P, grad_p, 3);
    sink(r, PART_N, grad_n, 3);
    sink(r, PART_UV, grad_uv, 2);
}

RG_ROW_KERNEL(part_merge)

typedef struct part_shade_state {
    mask blocked;
    real before, own;
} part_shade_state;

RG_KERNEL mask part_shade_load(row *r, part_shade_state *s) {
    s->blocked = load_flag(r, SHADE_BLOCKED_BEFORE);
    if (has(r, SHADE_BLOCKED_BY_PART))
        s->blocked |= load_flag(r, SHADE_BLOCKED_BY_PART);
    s->before = load_or(r, SHADE_BEFORE, R(1));
    s->own = load_or(r, SHADE_PART, R(1));
    return all_lanes();
}

RG_KERNEL void part_shade_forward(row *r, const part_shade_state *s) {
    real transmittance = pick(s->blocked, R(0), s->before * s->own);
    emit_flag(r, SHADE_BLOCKED, s->blocked);
    emit_flag(r, SHADE_OPEN, load_flag(r, SHADE_ACTIVE) & invert(s->blocked));
    emit(r, SHADE_TRANSMITTANCE, &transmittance, 1);
}

RG_KERNEL void part_shade_vjp(row *r, const part_shade_state *s) {
    real grad;
    cotangent(r, SHADE_TRANSMITTANCE, &grad, 1);
    real grad_before = pick(s->blocked, R(0), grad * s->own);
    real grad_own = pick(s->blocked, R(0), grad * s->before);
    sink(r, SHADE_BEFORE, &grad_before, 1);
    sink(r, SHADE_PART, &grad_own, 1);
}

RG_ROW_KERNEL(part_shade)
