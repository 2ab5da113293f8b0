/* The row of rg_mixed_bounce. None is inert to the back end, as a miss passes its leg on. */
#include "backend/row.h"
#include "mixed/bounce.h"
#include "wave/formulas/bounce.h"

typedef struct part_bounce_state {
    leg before;
    vec3 point, normal;
    polar heading;
    real t;
    mask usable, hit;
} part_bounce_state;

RG_ROUTINE vec3 load3_or(const row *r, int port, vec3 absent) {
    return has(r, port) ? load3(r, port) : absent;
}

RG_KERNEL ints load_int_or(const row *r, int port, scalar_int absent) {
    return has(r, port) ? load_int(r, port) : splat_int(absent);
}

RG_ROUTINE mask part_bounce_load(row *r, part_bounce_state *s) {
    leg *l = &s->before;
    *l = first_leg(load3_or(r, WAY_ORIGIN, zero3()), load3_or(r, WAY_DIRECTION, zero3()));
    l->image = load3_or(r, WAY_IMAGE, l->origin);
    s->heading = normalize(l->direction);
    s->usable = is_finite3(l->origin) & is_finite3(l->direction) & (s->heading.length > R(0));
    if (!has(r, MET_P))
        s->usable &= load_flag(r, WAY_ACTIVE);
    s->point = load3_or(r, MET_P, zero3());
    s->normal = load3_or(r, MET_NORMAL, zero3());
    /* Where a grid is flat there is nothing to reflect in. */
    s->hit = s->usable & (load_int_or(r, MET_SHAPE, -1) >= 0) & (dot(s->normal, s->normal) > R(0));
    s->t = dot(sub(s->point, l->origin), s->heading.unit) * s->heading.inverse_length;
    return all_lanes();
}

RG_ROUTINE void emit_where(const row *r, int port, mask kept, vec3 value) {
    emit3(r, port, keep3(kept, value));
}

RG_ROUTINE void part_bounce_forward(row *r, const part_bounce_state *s) {
    leg next = {s->point, mirror(s->before.direction, s->normal),
                mirror_point(s->before.image, s->point, s->normal)};
    next = pick_leg(s->hit, &next, &s->before);
    vec3 normal = turned_against(s->normal, s->before.direction);
    const vec3 of_slot[3] = {next.origin, normal, next.image};
    const vec3 of_leg[3] = {next.origin, next.direction, next.image};
    for (int k = 0; k < 3; k++) {
        ints id = pick_int(s->hit, load_int_or(r, MET_SHAPE + k, -1), splat_int(-1));
        emit_ints(r, BOUNCE_SLOT + SLOT_SHAPE + k, &id, 1);
        emit_where(r, BOUNCE_SLOT + SLOT_POINT + k, s->hit, of_slot[k]);
        emit_where(r, BOUNCE_AFTER + k, s->usable, of_leg[k]);
    }
    real t = pick(s->hit, larger(s->t, R(0)), R(INFINITY)), margin = load_or(r, MET_MARGIN, R(0));
    emit(r, BOUNCE_SLOT + SLOT_T, &t, 1);
    emit(r, BOUNCE_T, &t, 1);
    emit_flag(r, BOUNCE_SLOT + SLOT_VALID, s->hit);

    ints count = load_int_or(r, WAY_COUNT, 0) & 0xffff;
    count = pick_int(s->hit, count + 1, count);
    emit_ints(r, BOUNCE_AFTER + WAY_COUNT, &count, 1);
    mask goes_on = has(r, MET_P) ? s->hit : s->usable;
    emit_flag(r, BOUNCE_AFTER + WAY_ACTIVE, goes_on);
    emit_where(r, BOUNCE_STARTS, goes_on,
               pick3(margin > R(0), add_scaled(next.origin, normal, margin),
                     load3_or(r, MET_SPAWNED, next.origin)));
}

RG_ROUTINE vec3 cotangent_where(const row *r, int port, mask kept) {
    return keep3(kept, cotangent3(r, port));
}

RG_ROUTINE void sink_where(row *r, int port, mask kept, vec3 grad) {
    sink3(r, port, keep3(kept, grad));
}

RG_ROUTINE void part_bounce_vjp(row *r, const part_bounce_state *s) {
    const leg *in = &s->before;
    leg grad = {cotangent_where(r, BOUNCE_AFTER + WAY_ORIGIN, s->usable),
                cotangent_where(r, BOUNCE_AFTER + WAY_DIRECTION, s->usable),
                cotangent_where(r, BOUNCE_AFTER + WAY_IMAGE, s->usable)};
    accumulate(&grad.origin, cotangent_where(r, BOUNCE_STARTS, has(r, MET_P) ? s->hit : s->usable));
    accumulate(&grad.origin, cotangent_where(r, BOUNCE_SLOT + SLOT_POINT, s->hit));
    accumulate(&grad.image, cotangent_where(r, BOUNCE_SLOT + SLOT_IMAGE, s->hit));
    vec3 grad_normal = cotangent_where(r, BOUNCE_SLOT + SLOT_NORMAL, s->hit);
    grad_normal = pick3(dot(s->normal, in->direction) > R(0), negate(grad_normal), grad_normal);
    real of_slot, of_leg;
    cotangent(r, BOUNCE_SLOT + SLOT_T, &of_slot, 1);
    cotangent(r, BOUNCE_T, &of_leg, 1);
    real grad_length = keep(s->t >= R(0), of_slot + of_leg) * s->heading.inverse_length;

    leg by;
    by.origin = scale(s->heading.unit, -grad_length);
    vec3 grad_point = sub(grad.origin, by.origin);
    vec3 lever = add_scaled(sub(s->point, in->origin), in->direction, R(-2) * s->t);
    by.direction = add_scaled(mirror_vjp(in->direction, s->normal, grad.direction, &grad_normal),
                              lever, grad_length * s->heading.inverse_length);
    by.image =
        mirror_point_vjp(in->image, s->point, s->normal, grad.image, &grad_point, &grad_normal);
    by = pick_leg(s->hit, &by, &grad);
    sink_where(r, WAY_ORIGIN, s->usable, has(r, WAY_IMAGE) ? by.origin : add(by.origin, by.image));
    sink_where(r, WAY_DIRECTION, s->usable, by.direction);
    sink_where(r, WAY_IMAGE, s->usable, by.image);
    sink_where(r, MET_P, s->hit, grad_point);
    sink_where(r, MET_NORMAL, s->hit, grad_normal);
}

RG_ROW_KERNEL(part_bounce)
