/* Takes an antenna's field through the reflections between it and the rough vertex. */
#include "wave/scattering/leg_row.h"

typedef struct chain_link {
    encounter wall;
    polar travel, normal;
    mask used, first;
} chain_link;

typedef struct scatter_chain_state {
    chain_link links[RG_MOST_CHAIN_DEPTH];
    vec3 axis, point;
    cvec3 field;
    wide length;
} scatter_chain_state;

RG_KERNEL int link_count(const row *r) { return port_of(r, CHAIN_MATERIAL)->width; }

RG_KERNEL int slot_of_link(const row *r, int link) {
    return r->job->options[CHAIN_REVERSED] != 0 ? link_count(r) - 1 - link : link;
}

RG_ROUTINE mask scatter_chain_load(row *r, scatter_chain_state *s) {
    mask live = load_flag(r, CHAIN_ACTIVE), started = splat_int(0);
    ints depth = has(r, CHAIN_DEPTH) ? load_int(r, CHAIN_DEPTH) : splat_int(link_count(r));
    s->point = load3(r, CHAIN_END);
    s->axis = load3(r, CHAIN_AXIS);
    s->field = cv_zero();
    s->length = splat_wide(0);
    for (int k = 0; k < link_count(r); k++) {
        chain_link *l = &s->links[k];
        int slot = slot_of_link(r, k);
        l->used = live & (depth > slot);
        if (!any_of(l->used))
            continue;
        vec3 point = pick3(l->used, load_slot3(r, CHAIN_POINTS, slot), s->point);
        l->travel = normalize(sub(point, s->point));
        l->normal = normalize(load_slot3(r, CHAIN_NORMALS, slot));
        live &= invert(l->used) | ((l->travel.length > R(0)) & (l->normal.length > R(0)));
        l->first = l->used & invert(started);
        started |= l->used;
        if (any_of(l->first))
            s->field = cv_pick(
                l->first, cv_real(polarize(s->axis, l->travel.unit, is_isotropic(r))), s->field);
        l->wall.field = s->field;
        l->wall.direction = l->travel.unit;
        l->wall.normal = l->normal.unit;
        l->wall.material = pick_int(l->used, load_slot_int(r, CHAIN_MATERIAL, slot), splat_int(-1));
        s->field = cv_pick(l->used, meet_wall(r, &l->wall, false), s->field);
        s->length += wide_distance(point, s->point);
        s->point = point;
    }
    return live & is_finite3(s->point) & cv_is_finite(s->field) & is_finite(narrow(s->length));
}

RG_ROUTINE void scatter_chain_forward(row *r, const scatter_chain_state *s) {
    real relay[RELAY_WIDTH] = {s->point.x, s->point.y, s->point.z};
    cv_to_array(s->field, relay + RELAY_FIELD);
    relay[RELAY_LENGTH] = narrow(s->length);
    relay[RELAY_LENGTH + 1] = narrow(s->length - widen(relay[RELAY_LENGTH]));
    emit_or(r, CHAIN_RELAY, relay, RELAY_WIDTH, R(INFINITY));
}

RG_ROUTINE void scatter_chain_vjp(row *r, const scatter_chain_state *s) {
    real relay[RELAY_WIDTH], grad_frequency = R(0);
    cotangent(r, CHAIN_RELAY, relay, RELAY_WIDTH);
    vec3 grad_last = from_array(relay + RELAY_POINT), grad_axis = zero3();
    cvec3 grad_field = cv_from_array(relay + RELAY_FIELD);
    for (int k = link_count(r) - 1; k >= 0; k--) {
        const chain_link *l = &s->links[k];
        vec3 grad_point = zero3(), grad_normal = zero3();
        if (any_of(l->used)) {
            vec3 grad_direction = zero3(), by_axis = zero3();
            real by_frequency = R(0);
            cvec3 arriving = meet_wall_vjp(r, k, &l->wall, false, grad_field, &grad_direction,
                                           &grad_normal, &by_frequency);
            polarize_vjp(s->axis, l->travel.unit, is_isotropic(r), keep3(l->first, arriving.re),
                         &by_axis, &grad_direction);
            vec3 grad_travel = add_scaled(normalize_vjp(l->travel, grad_direction), l->travel.unit,
                                          relay[RELAY_LENGTH]);
            grad_point = keep3(l->used, add(grad_last, grad_travel));
            grad_normal = keep3(l->used, normalize_vjp(l->normal, grad_normal));
            grad_last = pick3(l->used, negate(grad_travel), grad_last);
            grad_field = cv_pick(l->used, arriving, grad_field);
            grad_axis = pick3(l->first, by_axis, grad_axis);
            grad_frequency += keep(l->used, by_frequency);
        }
        sink_slot3(r, CHAIN_POINTS, slot_of_link(r, k), grad_point);
        sink_slot3(r, CHAIN_NORMALS, slot_of_link(r, k), grad_normal);
    }
    sink3(r, CHAIN_END, grad_last);
    sink3(r, CHAIN_AXIS, grad_axis);
    sink_frequency(r, grad_frequency);
}

RG_ROW_KERNEL(scatter_chain)
