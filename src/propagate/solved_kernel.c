/* Where the exact path by way of known mirrors meets them, and whether that is on their faces. */
#include "propagate/planes.h"

typedef struct solved_state {
    unfolding path;
    vec3 source, target;
} solved_state;

RG_KERNEL mask solved_load(row *r, solved_state *s) {
    s->source = load3(r, PATH_SOURCE);
    s->target = load3(r, EXACT_TARGET);
    return load_flag(r, PATH_ACTIVE) & unfold(r, s->source, s->target, &s->path);
}

RG_KERNEL void put_point(const row *r, int port, int slot, vec3 point) {
    real v[3] = {point.x, point.y, point.z};
    write_own_columns(r, port, port_of(r, port)->value, 3 * slot, v, 3);
}

/* Leaves the face where it holds the point. Elsewhere a probe across the plane will look for
 * another of its group. `size` is what the point's rounding goes with. */
RG_KERNEL void test_face(const row *r, int slot, vec3 point, real size) {
    ints face = load_slot_int(r, PATH_FACES, slot);
    plane p;
    load_face_plane(r, face, &p);
    vec3 gradients[3], offset = sub(point, p.point);
    weight_gradients(p.face.edges, p.normal, gradients);
    vec3 weights = add(dot_each(gradients, offset), make3(R(1), R(0), R(0)));
    real slack = size * R(RG_DOUBLE ? 0x1p-49 : 0x1p-21);
    real reach = R(1e-5) * (size + largest_component(absolute3(p.point)));
    real w[3] = {weights.x, weights.y, weights.z};
    mask inside = (absolute(dot(offset, p.normal.unit)) <= reach) & is_direction(p.normal);
    for (int k = 0; k < 3; k++)
        inside &= w[k] >= -slack * largest_component(absolute3(gradients[k]));
    mask outside = p.exists & invert(inside);
    int32_t *faces = (int32_t *)port_of(r, SOLVED_FACES)->value + r->first * bounces_of(r) + slot;
    store_some_ints(faces, pick_int(outside, splat_int(OFF_ITS_FACE), face), bounces_of(r),
                    r->count);
    for (int end = 0; end < 2 && has(r, SOLVED_PROBES); end++)
        put_point(r, SOLVED_PROBES + end, slot,
                  keep3(outside, add_scaled(point, p.normal.unit, end ? -reach : reach)));
}

RG_KERNEL void solved_forward(row *r, const solved_state *s) {
    const unfolding *u = &s->path;
    leg l = first_leg(s->source, u->departure.unit);
    real length = narrow(u->length), left = length;
    mask in_order = all_lanes();
    put_point(r, SOLVED_POINTS, 0, s->source);
    for (int slot = 0; slot < bounces_of(r); slot++) {
        bounce b = bounce_off(&l, u->points[slot], u->normals[slot]);
        mask crosses = absolute(dot(l.direction, u->normals[slot])) > R(LEAST_COSINE);
        in_order &= invert(u->exists[slot]) | (crosses & (slot ? b.t >= R(0) : b.t > R(0)));
        left -= keep(u->exists[slot], b.t);
        l = pick_leg(u->exists[slot], &b.next, &l);
        put_point(r, SOLVED_POINTS, slot + 1, pick3(u->exists[slot], l.origin, s->target));
        test_face(r, slot, l.origin, length + largest_component(absolute3(l.origin)));
    }
    put_point(r, SOLVED_POINTS, bounces_of(r) + 1, s->target);
    emit_flag(r, SOLVED_VALID, in_order & (left > R(0)) & is_finite(length));
}

RG_FORWARD_KERNEL(solved)
