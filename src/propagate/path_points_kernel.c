/* The points of a path: the images of its ends that its wedges see, and its vertices. */
#include "propagate/path_steps.h"

/* ---- The transmitter is mirrored in the faces before the wedges, the receiver in those after ----
 */

typedef struct path_images_state {
    vec3 before[2][RG_MAX_PATH_BOUNCES]; /* each end's image, as each mirror is given it */
    vec3 images[2];
    ints ends[2], edge_slot;
} path_images_state;

RG_KERNEL int slot_from(const row *r, int end, int count) {
    return end ? bounces_of(r) - 1 - count : count;
}

RG_ROUTINE void load_mirror(const row *r, const path_images_state *s, int end, int slot, plane *p) {
    mask is_mirror = load_slot_int(r, TRANSFER_INTERACTIONS, slot) == (scalar_int)RG_REFLECTION;
    is_mirror &= end ? s->edge_slot < slot : s->edge_slot > slot;
    load_face_plane(r, pick_int(is_mirror, load_slot_int(r, PATH_FACES, slot), splat_int(-1)), p);
}

RG_ROUTINE mask path_images_load(row *r, path_images_state *s) {
    s->edge_slot = splat_int(-1);
    for (int slot = 0; slot < bounces_of(r); slot++)
        s->edge_slot =
            pick_int(load_slot_int(r, TRANSFER_INTERACTIONS, slot) == (scalar_int)RG_DIFFRACTION,
                     splat_int(slot), s->edge_slot);
    ints tx = load_int(r, TRANSFER_TX), rx = load_int(r, TRANSFER_RX);
    mask live = (tx >= 0) & (rx >= 0) & (s->edge_slot >= 0);
    for (int end = 0; end < 2; end++) {
        s->ends[end] = pick_int(live, end ? rx : tx, splat_int(0));
        wide3 image =
            widen3(gather3(r, end ? (int)TRANSFER_TARGET : (int)PATH_SOURCE, s->ends[end]));
        for (int count = 0; count < bounces_of(r); count++) {
            plane p;
            load_mirror(r, s, end, slot_from(r, end, count), &p);
            s->before[end][count] = narrow3(image);
            mirror_exactly(r, 0, &p, &image);
        }
        s->images[end] = narrow3(image);
    }
    return live;
}

RG_KERNEL void path_images_forward(row *r, const path_images_state *s) {
    vec3 source = s->images[0];
    real thrice[9] = {source.x, source.y, source.z, source.x, source.y,
                      source.z, source.x, source.y, source.z};
    emit(r, TRANSFER_SOURCE_IMAGE, thrice, 9);
    emit3(r, TRANSFER_TARGET_IMAGE, s->images[1]);
}

RG_ROUTINE void path_images_vjp(row *r, const path_images_state *s) {
    real thrice[9];
    cotangent(r, TRANSFER_SOURCE_IMAGE, thrice, 9);
    vec3 grads[2] = {add(add(from_array(thrice), from_array(thrice + 3)), from_array(thrice + 6)),
                     cotangent3(r, TRANSFER_TARGET_IMAGE)};
    for (int end = 0; end < 2; end++) {
        for (int count = bounces_of(r) - 1; count >= 0; count--) {
            plane p;
            load_mirror(r, s, end, slot_from(r, end, count), &p);
            vec3 grad_point = zero3(), grad_normal = zero3();
            grads[end] =
                mirror_point_vjp(s->before[end][count], p.point, keep3(p.exists, p.normal.unit),
                                 grads[end], &grad_point, &grad_normal);
            if (wants_planes(r))
                sink_plane(r, end * bounces_of(r) + count, &p, grad_point, grad_normal);
        }
        sink_vector_at(r, end ? (int)TRANSFER_TARGET : (int)PATH_SOURCE, 0, s->ends[end],
                       grads[end]);
    }
}

RG_ROW_KERNEL(path_images)

/* ---- A row for each vertex, which is reached from the transmitter or from the edge before it ----
 */

typedef struct path_vertex_state {
    leg legs[RG_MAX_PATH_BOUNCES];
    ints faces[RG_MAX_PATH_BOUNCES]; /* the mirrors on the way, and then the vertex's own face */
    ints path, tx;
    ints edges; /* how many the path has met by then */
    vec3 vertex;
} path_vertex_state;

RG_ROUTINE mask path_vertex_load(row *r, path_vertex_state *s) {
    ints slot = slot_numbers(r);
    s->path = owner_of(r, TRANSFER_TX);
    gather_ints(r, TRANSFER_TX, s->path, &s->tx, 1);
    vec3 departure = gather3(r, TRANSFER_DEPARTURE, s->path);
    mask live = (dot(departure, departure) > R(0)) & (load_int(r, TRANSFER_INTERACTIONS) != 0);
    s->tx = pick_int(live, s->tx, splat_int(0));
    s->edges = splat_int(0);
    for (int k = bounces_of(r) - 1; k >= 0; k--) {
        ints kind, at = s->path * (scalar_int)bounces_of(r) + k;
        gather_ints(r, TRANSFER_INTERACTIONS, at, &kind, 1);
        gather_ints(r, PATH_FACES, at, &s->faces[k], 1);
        s->edges =
            pick_int((slot >= k) & (kind == (scalar_int)RG_DIFFRACTION), s->edges + 1, s->edges);
        mask is_met = (slot == k) | ((slot > k) & (kind == (scalar_int)RG_REFLECTION));
        s->faces[k] = pick_int(live & is_met & (s->edges == 0), s->faces[k], splat_int(-1));
    }
    leg l = first_leg(gather3(r, PATH_SOURCE, s->tx), departure);
    for (int k = 0; k < most_edges(r); k++) {
        real v[3];
        for (int axis = 0; axis < 3; axis++)
            v[axis] = gather_column(r, TRANSFER_EDGE_POINT, s->path, 3 * k + axis);
        leg onward = first_leg(from_array(v),
                               sub(gather3(r, TRANSFER_TARGET_IMAGE, s->path), from_array(v)));
        l = pick_leg(s->edges == k + 1, &onward, &l);
    }
    for (int k = 0; k < bounces_of(r); k++) {
        plane p;
        load_face_plane(r, s->faces[k], &p);
        s->legs[k] = l;
        bounce b = bounce_off(&l, p.point, p.normal.unit);
        l = pick_leg(p.exists, &b.next, &l);
    }
    s->vertex = l.origin;
    return live;
}

RG_KERNEL void path_vertex_forward(row *r, const path_vertex_state *s) {
    emit3(r, TRANSFER_VERTICES, s->vertex);
}

RG_ROUTINE void path_vertex_vjp(row *r, const path_vertex_state *s) {
    bounce grad = {{cotangent3(r, TRANSFER_VERTICES), zero3(), zero3()}, zero3(), R(0)};
    for (int k = bounces_of(r) - 1; k >= 0; k--) {
        plane p;
        load_face_plane(r, s->faces[k], &p);
        vec3 grad_point, grad_normal;
        leg by =
            bounce_off_vjp(&s->legs[k], p.point, p.normal.unit, &grad, &grad_point, &grad_normal);
        grad.next = pick_leg(p.exists, &by, &grad.next);
        if (wants_planes(r))
            sink_plane(r, k, &p, grad_point, grad_normal);
    }
    mask is_before = s->edges == 0;
    sink_vector_at(r, PATH_SOURCE, 0, s->tx, keep3(is_before, grad.next.origin));
    sink_vector_at(r, TRANSFER_DEPARTURE, 0, s->path, keep3(is_before, grad.next.direction));
    if (!has_edges(r))
        return;
    vec3 grad_point = sub(grad.next.origin, grad.next.direction);
    real v[3] = {grad_point.x, grad_point.y, grad_point.z};
    for (int column = 0; column < 9 * most_edges(r); column++)
        sink_column_at(r, TRANSFER_EDGE_POINT, 0, s->path, column,
                       column < 3 * most_edges(r) ? keep(s->edges == column / 3 + 1, v[column % 3])
                                                  : R(0));
    sink_vector_at(r, TRANSFER_TARGET_IMAGE, 0, s->path,
                   keep3(invert(is_before), grad.next.direction));
}

RG_ROW_KERNEL(path_vertex)
