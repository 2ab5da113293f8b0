/* The points of a path. Its wedges are solved for in the frame of the first, where all mirrors are
 * gone: the transmitter is mirrored in the faces before that wedge, and whatever comes later in the
 * faces between that wedge and itself. */
#include "propagate/path_steps.h"

/* A path's own entry of an array with `width` ids for each, in a stage with any rows. */
RG_ROUTINE ints id_at(const row *r, int port, ints path, int width, ints column) {
    ints id;
    gather_int_rows(&id, (const int32_t *)port_of(r, port)->value,
                    path * (scalar_int)width + column, 1);
    return id;
}

RG_KERNEL mask is_kind_at(const row *r, ints path, int slot, int kind) {
    return id_at(r, TRANSFER_INTERACTIONS, path, bounces_of(r), splat_int(slot)) ==
           (scalar_int)kind;
}

/* The slot of a path's wedge with that number, or -1. */
RG_ROUTINE ints slot_of_edge(const row *r, ints path, ints number) {
    ints found = splat_int(-1);
    for (int slot = 0; slot < bounces_of(r); slot++) {
        mask diffracts = is_kind_at(r, path, slot, RG_DIFFRACTION);
        found = pick_int(diffracts & (number == 0), splat_int(slot), found);
        number = pick_int(diffracts, number - 1, number);
    }
    return found;
}

/* How many of its wedges come before a slot. */
RG_ROUTINE ints edges_before(const row *r, ints path, ints end) {
    ints count = splat_int(0);
    for (int slot = 0; slot < bounces_of(r); slot++)
        count =
            pick_int(is_kind_at(r, path, slot, RG_DIFFRACTION) & (end > slot), count + 1, count);
    return count;
}

/* Some points and then some directions, mirrored in a path's faces between two slots. */
typedef struct mirroring {
    vec3 vectors[4];
    ints path, after, before;
    mask is_odd;
    int points, count;
    bool from_last;
} mirroring;

/* Returns whether any lane has a mirror there. */
RG_ROUTINE bool load_mirror(const row *r, const mirroring *m, int slot, plane *p) {
    mask is_mirror = (m->after < slot) & (m->before > slot);
    if (!any_of(is_mirror) || !any_of(is_mirror &= is_kind_at(r, m->path, slot, RG_REFLECTION)))
        return false;
    ints face = id_at(r, PATH_FACES, m->path, bounces_of(r), splat_int(slot));
    load_face_plane(r, pick_int(is_mirror, face, splat_int(-1)), p);
    return true;
}

RG_ROUTINE void apply_mirrors(const row *r, mirroring *m) {
    wide3 exact[2] = {widen3(m->vectors[0]), widen3(m->vectors[m->points - 1])};
    m->is_odd = splat_int(0);
    for (int step = 0; step < bounces_of(r); step++) {
        plane p;
        if (!load_mirror(r, m, m->from_last ? bounces_of(r) - 1 - step : step, &p))
            continue;
        m->is_odd ^= p.exists;
        for (int k = 0; k < m->count; k++) {
            if (k < m->points)
                mirror_exactly(r, 0, &p, &exact[k]);
            vec3 image = k < m->points ? narrow3(exact[k]) : mirror(m->vectors[k], p.normal.unit);
            m->vectors[k] = pick3(p.exists, image, m->vectors[k]);
        }
    }
}

/* Takes the results' gradients to the inputs'. Each mirror undoes itself, so nothing was kept. */
RG_ROUTINE void apply_mirrors_vjp(row *r, int first_use, mirroring m, vec3 *grads) {
    for (int step = 0; step < bounces_of(r); step++) {
        int slot = m.from_last ? step : bounces_of(r) - 1 - step;
        plane p;
        if (!load_mirror(r, &m, slot, &p))
            continue;
        vec3 grad_point = zero3(), grad_normal = zero3(), unused = zero3();
        for (int k = 0; k < m.count; k++) {
            vec3 point = k < m.points ? p.point : zero3();
            vec3 given = mirror_point(m.vectors[k], point, p.normal.unit);
            vec3 grad = mirror_point_vjp(given, point, p.normal.unit, grads[k],
                                         k < m.points ? &grad_point : &unused, &grad_normal);
            m.vectors[k] = pick3(p.exists, given, m.vectors[k]);
            grads[k] = pick3(p.exists, grad, grads[k]);
        }
        if (wants_planes(r))
            sink_plane(r, first_use + slot, &p, grad_point, grad_normal);
    }
}

RG_KERNEL void start_mirroring(mirroring *m, ints path, ints after, ints before, int points,
                               int count, bool from_last) {
    m->path = path;
    m->after = after;
    m->before = before;
    m->points = points;
    m->count = count;
    m->from_last = from_last;
}

/* ---- The images of the two ends ---- */

typedef struct path_images_state {
    mirroring images[2];
    ints ends[2];
} path_images_state;

RG_KERNEL int port_of_end(int end) { return end ? (int)TRANSFER_TARGET : (int)PATH_SOURCE; }

RG_ROUTINE mask path_images_load(row *r, path_images_state *s) {
    ints path = pick_int(lanes_in_use(r), row_numbers(r), splat_int(0));
    ints first = slot_of_edge(r, path, splat_int(0));
    ints tx = load_int(r, TRANSFER_TX), rx = load_int(r, TRANSFER_RX);
    mask live = (tx >= 0) & (rx >= 0) & (first >= 0);
    for (int end = 0; end < 2; end++) {
        mirroring *m = &s->images[end];
        s->ends[end] = pick_int(live, end ? rx : tx, splat_int(0));
        start_mirroring(m, path, end ? first : splat_int(-1),
                        pick_int(live, end ? splat_int(bounces_of(r)) : first, splat_int(0)), 1, 1,
                        end);
        m->vectors[0] = gather3(r, port_of_end(end), s->ends[end]);
        apply_mirrors(r, m);
    }
    return live;
}

RG_KERNEL void path_images_forward(row *r, const path_images_state *s) {
    vec3 source = s->images[0].vectors[0];
    real thrice[9] = {source.x, source.y, source.z, source.x, source.y,
                      source.z, source.x, source.y, source.z};
    emit(r, TRANSFER_SOURCE_IMAGE, thrice, 9);
    emit3(r, TRANSFER_TARGET_IMAGE, s->images[1].vectors[0]);
}

RG_ROUTINE void path_images_vjp(row *r, const path_images_state *s) {
    real thrice[9];
    cotangent(r, TRANSFER_SOURCE_IMAGE, thrice, 9);
    vec3 grads[2] = {add(add(from_array(thrice), from_array(thrice + 3)), from_array(thrice + 6)),
                     cotangent3(r, TRANSFER_TARGET_IMAGE)};
    for (int end = 0; end < 2; end++) {
        apply_mirrors_vjp(r, end * bounces_of(r), s->images[end], &grads[end]);
        sink_vector_at(r, port_of_end(end), 0, s->ends[end], grads[end]);
    }
}

RG_ROW_KERNEL(path_images)

/* ---- A row for each step: the image of its wedge, or as n0 the normal of a wall between wedges
 * ---- */

typedef struct step_image_state {
    mirroring image; /* start, end, n0 and n1 */
    plane wall;
    ints wedge_id;
    mask diffracts;
} step_image_state;

/* An image of a wedge runs the other way, so that n0 x e still points into face 0. */
RG_KERNEL vec3 oriented(const mirroring *m, const vec3 *vectors, int k) {
    return k < 2 ? pick3(m->is_odd, vectors[1 - k], vectors[k]) : vectors[k];
}

RG_ROUTINE mask step_image_load(row *r, step_image_state *s) {
    ints slot = slot_numbers(r), path = owner_of(r, TRANSFER_TX),
         number = edges_before(r, path, slot);
    ints kind = id_at(r, TRANSFER_INTERACTIONS, path, bounces_of(r), slot);
    mask has_room = number < (scalar_int)most_edges(r);
    ints id =
        id_at(r, UNFOLD_WEDGE_IDS, path, most_edges(r), pick_int(has_room, number, splat_int(0)));
    s->diffracts = (kind == (scalar_int)RG_DIFFRACTION) & has_room & (id >= 0);
    s->wedge_id = pick_int(s->diffracts, id, splat_int(0));
    mask is_between =
        (kind != (scalar_int)RG_DIFFRACTION) & (number > 0) & (slot_of_edge(r, path, number) >= 0);
    memset(&s->wall, 0, sizeof s->wall);
    if (any_of(is_between))
        load_face_plane(
            r, pick_int(is_between, id_at(r, PATH_FACES, path, bounces_of(r), slot), splat_int(-1)),
            &s->wall);
    mask live = s->diffracts | s->wall.exists;
    start_mirroring(&s->image, path, slot_of_edge(r, path, splat_int(0)),
                    pick_int(live, slot, splat_int(0)), 2, 4, true);
    for (int k = 0; k < 4; k++)
        s->image.vectors[k] = keep3(s->diffracts, gather3(r, UNFOLD_WEDGES + k, s->wedge_id));
    s->image.vectors[2] = pick3(s->wall.exists, s->wall.normal.unit, s->image.vectors[2]);
    apply_mirrors(r, &s->image);
    return live;
}

RG_ROUTINE void step_image_forward(row *r, const step_image_state *s) {
    for (int k = 0; k < 4; k++)
        emit3(r, UNFOLD_IMAGES + k, oriented(&s->image, s->image.vectors, k));
}

RG_ROUTINE void step_image_vjp(row *r, const step_image_state *s) {
    vec3 given[4], grads[4];
    for (int k = 0; k < 4; k++)
        given[k] = keep3(k == 2 ? all_lanes() : s->diffracts, cotangent3(r, UNFOLD_IMAGES + k));
    for (int k = 0; k < 4; k++)
        grads[k] = oriented(&s->image, given, k);
    apply_mirrors_vjp(r, 0, s->image, grads);
    for (int k = 0; k < 4; k++)
        sink_vector_at(r, UNFOLD_WEDGES + k, 0, s->wedge_id, keep3(s->diffracts, grads[k]));
    if (wants_planes(r) && any_of(s->wall.exists)) /* the first slot has no mirror after a wedge */
        sink_plane(r, 0, &s->wall, zero3(), grads[2]);
}

RG_ROW_KERNEL(step_image)

/* ---- A row for each wedge: the ray that leaves it, back in the world, as its first two points
 * ---- */

typedef struct edge_ray_state {
    mirroring ray;
    ints number;
    mask is_last;
} edge_ray_state;

/* Three columns of a path's row. */
RG_ROUTINE vec3 gather_columns3(const row *r, int port, ints path, int first) {
    real v[3];
    for (int axis = 0; axis < 3; axis++)
        v[axis] = gather_column(r, port, path, first + axis);
    return from_array(v);
}

RG_ROUTINE void sink_columns3_at(row *r, int port, ints path, int first, vec3 grad) {
    real v[3] = {grad.x, grad.y, grad.z};
    for (int axis = 0; axis < 3; axis++)
        sink_column_at(r, port, 0, path, first + axis, v[axis]);
}

RG_ROUTINE mask edge_ray_load(row *r, edge_ray_state *s) {
    ints path = owner_of(r, TRANSFER_TX);
    s->number = slot_numbers(r);
    ints slot = slot_of_edge(r, path, s->number);
    s->is_last =
        (slot_of_edge(r, path, s->number + 1) < 0) | (s->number + 1 == (scalar_int)most_edges(r));
    start_mirroring(&s->ray, path, slot_of_edge(r, path, splat_int(0)), slot, 2, 2, false);
    vec3 *ends = s->ray.vectors;
    ends[0] = ends[1] = gather3(r, TRANSFER_TARGET_IMAGE, path);
    for (int k = 0; k < most_edges(r); k++) {
        vec3 point = gather_columns3(r, FOLD_EDGE_POINTS, path, 3 * k);
        ends[0] = pick3(s->number == k, point, ends[0]);
        ends[1] = pick3((s->number + 1 == k) & invert(s->is_last), point, ends[1]);
    }
    apply_mirrors(r, &s->ray);
    return slot >= 0;
}

RG_KERNEL void edge_ray_forward(row *r, const edge_ray_state *s) {
    const vec3 *ends = s->ray.vectors;
    real v[6] = {ends[0].x, ends[0].y, ends[0].z, ends[1].x, ends[1].y, ends[1].z};
    emit(r, TRANSFER_EDGE_RAYS, v, 6);
}

RG_ROUTINE void edge_ray_vjp(row *r, const edge_ray_state *s) {
    real v[6];
    cotangent(r, TRANSFER_EDGE_RAYS, v, 6);
    vec3 grads[2] = {from_array(v), from_array(v + 3)};
    apply_mirrors_vjp(r, 0, s->ray, grads);
    sink_vector_at(r, TRANSFER_TARGET_IMAGE, 0, s->ray.path, keep3(s->is_last, grads[1]));
    grads[1] = keep3(invert(s->is_last), grads[1]);
    for (int k = 0; k < 3 * most_edges(r); k++) /* the other polarizations' points get nothing */
        sink_columns3_at(r, FOLD_EDGE_POINTS, s->ray.path, 3 * k,
                         pick3(s->number == k, grads[0], keep3(s->number + 1 == k, grads[1])));
}

RG_ROW_KERNEL(edge_ray)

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
        vec3 point = gather_columns3(r, TRANSFER_EDGE_RAYS, s->path, 6 * k);
        leg onward = first_leg(
            point, sub(gather_columns3(r, TRANSFER_EDGE_RAYS, s->path, 6 * k + 3), point));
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
    vec3 ends[2] = {sub(grad.next.origin, grad.next.direction), grad.next.direction};
    for (int k = 0; k < 2 * most_edges(r); k++)
        sink_columns3_at(r, TRANSFER_EDGE_RAYS, s->path, 3 * k,
                         keep3(s->edges == k / 2 + 1, ends[k % 2]));
}

RG_ROW_KERNEL(path_vertex)
