/* Follows a ray through known mirrors. It differentiates traced chains, and gives exact paths their
 * points. There are too many outputs to run the whole adjoint for each, so the JVP runs that of one
 * bounce at a time. */
#include "propagate/planes.h"

enum { BOUNCE_REALS = sizeof(bounce) / sizeof(real) };

typedef union flat_bounce {
    bounce whole;
    real parts[BOUNCE_REALS];
} flat_bounce;

typedef struct chain_state {
    leg first;
} chain_state;

RG_KERNEL mask chain_load(row *r, chain_state *s) {
    s->first = first_leg(load3(r, PATH_SOURCE), load3(r, PATH_DIRECTION));
    return load_flag(r, PATH_ACTIVE) & is_finite3(s->first.origin) &
           is_direction(normalize(s->first.direction));
}

/* The face that the trailing leg ends on counts as one more slot. */
RG_KERNEL int slots_of(const row *r) { return bounces_of(r) + wants(r, CHAIN_LAST_T); }

RG_KERNEL void load_slot_plane(const row *r, int slot, plane *p) {
    if (slot < bounces_of(r))
        load_plane(r, slot, p);
    else
        load_face_plane(r, load_int(r, CHAIN_LAST_FACE), p);
}

RG_ROUTINE void advance(leg *l, const plane *p, bounce *b) {
    *b = bounce_off(l, p->point, p->normal.unit);
    *l = pick_leg(p->exists, &b->next, l);
}

/* Sinks the plane's gradient, and returns the arriving leg's. */
RG_ROUTINE leg bounce_vjp(row *r, int use, const leg *in, const plane *p, const bounce *grad) {
    vec3 grad_point, grad_normal;
    leg by = bounce_off_vjp(in, p->point, p->normal.unit, grad, &grad_point, &grad_normal);
    if (wants_planes(r))
        sink_plane(r, use, p, grad_point, grad_normal);
    return by;
}

RG_KERNEL void *results_of(const row *r, int port) {
    return r->pass == RG_JVP ? port_of(r, port)->derivative : port_of(r, port)->value;
}

RG_ROUTINE void put_slot3(const row *r, int port, int slot, mask exists, vec3 value) {
    real v[3] = {keep(exists, value.x), keep(exists, value.y), keep(exists, value.z)};
    if (wants(r, port))
        write_own_columns(r, port, results_of(r, port), 3 * slot, v, 3);
}

RG_KERNEL void chain_forward(row *r, const chain_state *s) {
    leg l = s->first;
    for (int slot = 0; slot < bounces_of(r); slot++) {
        plane p;
        bounce b;
        load_plane(r, slot, &p);
        advance(&l, &p, &b);
        put_slot3(r, CHAIN_POINT, slot, p.exists, b.next.origin);
        put_slot3(r, CHAIN_NORMAL, slot, p.exists, b.normal);
    }
}

RG_ROUTINE vec3 slot_cotangent(const row *r, int port, int slot, mask exists) {
    real v[3];
    cotangent_columns(r, port, 3 * slot, v, 3);
    return keep3(exists, from_array(v));
}

RG_KERNEL void chain_vjp(row *r, const chain_state *s) {
    leg legs[RG_MAX_BOUNCES + 1];
    plane p;
    bounce b, grad;
    int slots = slots_of(r), last = 0;
    for (legs[0] = s->first; last + 1 < slots; last++) {
        load_slot_plane(r, last, &p);
        if (!any_of(p.exists))
            break;
        legs[last + 1] = legs[last];
        advance(&legs[last + 1], &p, &b);
    }
    leg by = {cotangent3(r, CHAIN_LAST_ORIGIN), cotangent3(r, CHAIN_LAST_DIRECTION), zero3()};
    for (int slot = RG_MIN(last, slots - 1); slot >= 0; slot--) {
        load_slot_plane(r, slot, &p);
        bool trails = slot == bounces_of(r);
        if (trails) {
            cotangent(r, CHAIN_LAST_T, &grad.t, 1);
            grad.next = first_leg(zero3(), zero3());
            grad.normal = zero3();
        } else {
            cotangent_columns(r, CHAIN_T, slot, &grad.t, 1);
            grad.next = by;
            accumulate(&grad.next.origin, slot_cotangent(r, CHAIN_POINT, slot, p.exists));
            accumulate(&grad.next.image, slot_cotangent(r, CHAIN_IMAGE, slot, p.exists));
            grad.normal = slot_cotangent(r, CHAIN_NORMAL, slot, p.exists);
        }
        leg before = bounce_vjp(r, slot, &legs[slot], &p, &grad);
        if (trails) {
            accumulate(&before.origin, by.origin);
            accumulate(&before.direction, by.direction);
        }
        by = pick_leg(p.exists, &before, &by);
    }
    sink3(r, PATH_SOURCE, add(by.origin, by.image));
    sink3(r, PATH_DIRECTION, by.direction);
}

RG_KERNEL vec3 tangent_of(const row *r, int port) {
    real v[3] = {R(0), R(0), R(0)};
    if (wants(r, port))
        read_own_rows(r, port, port_of(r, port)->derivative, v, 3);
    return from_array(v);
}

RG_KERNEL bounce bounce_jvp(row *r, int slot, const leg *in, const plane *p, const leg *rate) {
    real tangents[SCENE_PORTS][RG_MAX_WIDTH];
    uint16_t loaded[SCENE_PORTS] = {0};
    r->tangents = tangents;
    r->loaded = loaded;
    flat_bounce unit, moved;
    for (int k = 0; k < BOUNCE_REALS; k++) {
        for (int i = 0; i < BOUNCE_REALS; i++)
            unit.parts[i] = R(i == k);
        r->sum = R(0);
        leg by = bounce_vjp(r, has(r, PATH_PLANE_POINTS) ? slot : 0, in, p, &unit.whole);
        moved.parts[k] = r->sum + dot(by.origin, rate->origin) +
                         dot(by.direction, rate->direction) + dot(by.image, rate->image);
    }
    r->tangents = NULL;
    r->loaded = NULL;
    return moved.whole;
}

RG_KERNEL void chain_jvp(row *r, const chain_state *s) {
    leg l = s->first, rate = first_leg(tangent_of(r, PATH_SOURCE), tangent_of(r, PATH_DIRECTION));
    for (int slot = 0; slot < slots_of(r); slot++) {
        plane p;
        load_slot_plane(r, slot, &p);
        bounce b, moved = bounce_jvp(r, slot, &l, &p, &rate);
        bool trails = slot == bounces_of(r);
        int port = trails ? CHAIN_LAST_T : CHAIN_T;
        moved.t = keep(p.exists, moved.t);
        if (wants(r, port))
            write_own_columns(r, port, results_of(r, port), trails ? 0 : slot, &moved.t, 1);
        if (trails)
            break;
        put_slot3(r, CHAIN_POINT, slot, p.exists, moved.next.origin);
        put_slot3(r, CHAIN_NORMAL, slot, p.exists, moved.normal);
        put_slot3(r, CHAIN_IMAGE, slot, p.exists, moved.next.image);
        rate = pick_leg(p.exists, &moved.next, &rate);
        advance(&l, &p, &b);
    }
    put_slot3(r, CHAIN_LAST_ORIGIN, 0, all_lanes(), rate.origin);
    put_slot3(r, CHAIN_LAST_DIRECTION, 0, all_lanes(), rate.direction);
}

RG_ROW_PASS(chain, forward_pass, RG_FORWARD, chain_forward)
RG_ROW_PASS(chain, vjp_pass, RG_VJP, chain_vjp)
RG_ROW_PASS(chain, jvp_pass, RG_JVP, chain_jvp)
RG_ENTRY_OF_PASSES(chain)
