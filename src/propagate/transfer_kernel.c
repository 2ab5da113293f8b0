/* What a path of reflections and transmissions does to a wave, where it meets its faces, and which
 * faces let a wave through at all. */
#include "propagate/path_ports.h"
#include "propagate/planes.h"
#include "wave/materials.h"

/* The unit vectors of growing zenith and azimuth. At the poles the azimuth is 0. */
typedef struct ray_basis {
    vec3 axes[2];
    polar level;
} ray_basis;

RG_ROUTINE void find_ray_basis(vec3 direction, ray_basis *b) {
    b->level = normalize(make3(-direction.y, direction.x, R(0)));
    b->axes[1] = pick3(b->level.length > R(0), b->level.unit, make3(R(0), R(1), R(0)));
    b->axes[0] = cross(b->axes[1], direction);
}

RG_ROUTINE void ray_basis_vjp(vec3 direction, const ray_basis *b, vec3 *grad_axes,
                              vec3 *grad_direction) {
    cross_vjp(b->axes[1], direction, grad_axes[0], &grad_axes[1], grad_direction);
    vec3 grad_level = normalize_vjp(b->level, grad_axes[1]);
    accumulate(grad_direction, make3(grad_level.y, -grad_level.x, R(0)));
}

/* A step that is not taken has no normal and terms of 1, so it changes nothing. */
typedef struct step {
    mask reflects, passes;
    ints shape, material;
    vec3 point, normal, mirror_normal; /* the last is zero unless it reflects */
    vec3 image, direction;             /* the receiver's image behind it, and the arriving wave's */
    cvec3 fields[2];
    cplx on_s, on_rest;
} step;

typedef struct transfer_state {
    step steps[RG_MAX_PATH_BOUNCES];
    ints tx, rx;
    polar departure;
    vec3 arrival;
    ray_basis bases[2];
    cvec3 fields[2];
    cplx factor, matrix[2][2];
    real length, inside, tau, speed;
} transfer_state;

RG_KERNEL vec3 velocity_of(const row *r, int port, ints index) {
    return has(r, port) ? gather3(r, port, index) : zero3();
}

RG_KERNEL bool has_thick_walls(const row *r) { return r->job->options[TRANSFER_THIN_WALLS] == 0; }

/* Returns the lanes whose steps are all of known kinds, and on faces with an area. */
RG_KERNEL mask unfold_steps(const row *r, transfer_state *s) {
    wide3 image = widen3(gather3(r, TRANSFER_TARGET, s->rx));
    mask sound = all_lanes();
    for (int slot = bounces_of(r) - 1; slot >= 0; slot--) {
        step *e = &s->steps[slot];
        ints kind = load_slot_int(r, TRANSFER_INTERACTIONS, slot);
        ints face = pick_int(kind != 0, load_slot_int(r, PATH_FACES, slot), splat_int(-1));
        plane p;
        load_face_plane(r, face, &p);
        e->reflects = p.exists & (kind == (scalar_int)RG_REFLECTION);
        e->passes = p.exists & (kind == (scalar_int)RG_TRANSMISSION);
        sound &= (kind == 0) | ((e->reflects | e->passes) & is_direction(p.normal));
        e->shape = p.face.shape;
        e->material = pick_int(p.exists, material_of_face(r, face), splat_int(-1));
        e->point = p.point;
        e->normal = keep3(p.exists, p.normal.unit);
        e->mirror_normal = keep3(e->reflects, e->normal);
        e->image = narrow3(image);
        p.exists = e->reflects;
        mirror_exactly(r, slot, &p, &image);
    }
    wide3 line = wide_sub(image, widen3(gather3(r, PATH_SOURCE, s->tx)));
    wide length = wide_length(line);
    s->length = narrow(length);
    s->tau = narrow(length * (1 / RG_LIGHT_SPEED));
    s->departure = normalize(narrow3(line));
    return sound & is_direction(s->departure);
}

RG_ROUTINE cvec3 take_step(const step *e, cvec3 field, bool is_mirrored) {
    field = jones_step(field, e->direction, e->normal, e->on_s, e->on_rest);
    return is_mirrored
               ? cv_make(mirror(field.re, e->mirror_normal), mirror(field.im, e->mirror_normal))
               : field;
}

RG_KERNEL real cosine_at(const step *e) { return -dot(e->direction, e->normal); }

RG_KERNEL void carry_fields(const row *r, transfer_state *s) {
    find_ray_basis(s->departure.unit, &s->bases[0]);
    find_ray_basis(s->arrival, &s->bases[1]);
    for (int k = 0; k < 2; k++)
        s->fields[k] = cv_real(s->bases[0].axes[k]);
    wide inside = splat_wide(0);
    for (int slot = 0; slot < bounces_of(r); slot++) {
        step *e = &s->steps[slot];
        response terms;
        respond(r, e->material, cosine_at(e), &terms);
        e->on_s = c_pick(e->reflects, terms.r[TE], c_pick(e->passes, terms.t[TE], c_real(R(1))));
        e->on_rest = c_pick(e->reflects, c_negate(terms.r[TM]),
                            c_pick(e->passes, terms.t[TM], c_real(R(1))));
        for (int k = 0; k < 2; k++) {
            e->fields[k] = s->fields[k];
            s->fields[k] = take_step(e, s->fields[k], true);
        }
        if (has_thick_walls(r))
            inside +=
                wall_thickness(r, e->material) * widen(keep(e->passes, absolute(cosine_at(e))));
    }
    /* A wall's terms hold the phase inside it, which the delay counts again. */
    real frequency = load_frequency(r);
    s->inside = narrow(inside);
    s->factor = c_scale(carrier(-inside, frequency), spreading(s->length, frequency));
    for (int k = 0; k < 4; k++)
        s->matrix[k / 2][k % 2] =
            c_mul(cv_along(s->fields[k % 2], s->bases[1].axes[k / 2]), s->factor);
}

RG_ROUTINE mask transfer_load(row *r, transfer_state *s) {
    ints tx = load_int(r, TRANSFER_TX), rx = load_int(r, TRANSFER_RX);
    mask live = (tx >= 0) & (rx >= 0);
    s->tx = pick_int(live, tx, splat_int(0));
    s->rx = pick_int(live, rx, splat_int(0));
    live &= unfold_steps(r, s);
    vec3 direction = s->departure.unit;
    s->speed = dot(velocity_of(r, TRANSFER_TX_VELOCITY, s->tx), direction);
    for (int slot = 0; slot < bounces_of(r); slot++) {
        step *e = &s->steps[slot];
        e->direction = direction;
        direction = mirror(direction, e->mirror_normal);
        s->speed +=
            dot(velocity_of(r, TRANSFER_SHAPE_VELOCITY, e->shape), sub(direction, e->direction));
    }
    s->arrival = negate(direction);
    s->speed += dot(velocity_of(r, TRANSFER_RX_VELOCITY, s->rx), s->arrival);
    if (wants(r, TRANSFER_MATRIX))
        carry_fields(r, s);
    return live;
}

RG_ROUTINE void transfer_forward(row *r, const transfer_state *s) {
    real matrix[8], doppler = s->speed * (load_frequency(r) * R(1 / RG_LIGHT_SPEED));
    if (wants(r, TRANSFER_MATRIX)) {
        for (int k = 0; k < 8; k++)
            matrix[k] = k % 2 ? s->matrix[k / 4][k / 2 % 2].im : s->matrix[k / 4][k / 2 % 2].re;
        emit(r, TRANSFER_MATRIX, matrix, 8);
    }
    emit_or(r, TRANSFER_TAU, &s->tau, 1, R(-1));
    emit(r, TRANSFER_DOPPLER, &doppler, 1);
    emit3(r, TRANSFER_DEPARTURE, s->departure.unit);
    emit3(r, TRANSFER_ARRIVAL, s->arrival);
}

/* What has been gained so far, going back from the receiver. */
typedef struct transfer_gradient {
    cvec3 fields[2];
    vec3 direction, normal;
    real length, inside, frequency;
} transfer_gradient;

RG_KERNEL void matrix_vjp(const row *r, const transfer_state *s, transfer_gradient *g,
                          vec3 *grad_arrival) {
    real given[8], frequency = load_frequency(r), grad_free_length = R(0);
    cotangent(r, TRANSFER_MATRIX, given, 8);
    vec3 grad_axes[2] = {zero3(), zero3()};
    cplx grad_factor = c_zero();
    g->fields[0] = g->fields[1] = cv_zero();
    for (int k = 0; k < 8; k += 2) {
        int out = k / 4, in = k / 2 % 2;
        cplx grad = c_make(given[k], given[k + 1]), grad_along = pull(grad, s->factor);
        c_accumulate(&grad_factor, pull(grad, cv_along(s->fields[in], s->bases[1].axes[out])));
        cv_accumulate(&g->fields[in], cv_on(s->bases[1].axes[out], grad_along));
        accumulate(&grad_axes[out], cv_axis_gradient(s->fields[in], grad_along));
    }
    ray_basis_vjp(s->arrival, &s->bases[1], grad_axes, grad_arrival);
    spreading_vjp(s->length, frequency, s->factor, grad_factor, &g->length, &g->frequency);
    carrier_vjp(-s->inside, frequency, s->factor, grad_factor, &grad_free_length, &g->frequency);
    g->inside = has_thick_walls(r) ? -grad_free_length : R(0);
}

RG_KERNEL void step_vjp(row *r, int slot, const step *e, transfer_gradient *g) {
    cplx grad_terms[2] = {c_zero(), c_zero()};
    vec3 by_mirror = zero3();
    for (int k = 0; k < 2; k++) {
        cvec3 weighted = take_step(e, e->fields[k], false), grad = g->fields[k];
        grad.re = mirror_vjp(weighted.re, e->mirror_normal, grad.re, &by_mirror);
        grad.im = mirror_vjp(weighted.im, e->mirror_normal, grad.im, &by_mirror);
        g->fields[k] = jones_step_vjp(e->fields[k], e->direction, e->normal, e->on_s, e->on_rest,
                                      grad, &g->direction, &g->normal, grad_terms);
    }
    response grad;
    for (int k = TE; k <= TM; k++) {
        grad.r[k] = c_keep(e->reflects, k == TE ? grad_terms[0] : c_negate(grad_terms[1]));
        grad.t[k] = c_keep(e->passes, grad_terms[k == TM]);
    }
    real cosine = cosine_at(e), grad_inside = keep(e->passes, g->inside);
    real grad_size = grad_inside * narrow(wall_thickness(r, e->material));
    real grad_cosine = pick(cosine < R(0), -grad_size, grad_size);
    wall_vjp(r, slot, e->material, cosine, &grad, grad_inside * absolute(cosine), &grad_cosine,
             &g->frequency);
    accumulate(&g->direction, scale(e->normal, -grad_cosine));
    accumulate(&g->normal, add_scaled(by_mirror, e->direction, -grad_cosine));
}

RG_ROUTINE void sink_vector_at(row *r, int port, int term, ints index, vec3 grad) {
    sink3_at(r, port, term, index, grad);
}

RG_ROUTINE void transfer_vjp(row *r, const transfer_state *s) {
    real grad_tau, grad_doppler;
    cotangent(r, TRANSFER_TAU, &grad_tau, 1);
    cotangent(r, TRANSFER_DOPPLER, &grad_doppler, 1);
    real grad_speed = grad_doppler * (load_frequency(r) * R(1 / RG_LIGHT_SPEED));
    transfer_gradient g;
    g.length = grad_tau * R(1 / RG_LIGHT_SPEED);
    g.frequency = grad_doppler * s->speed * R(1 / RG_LIGHT_SPEED);
    vec3 grad_arrival = add_scaled(cotangent3(r, TRANSFER_ARRIVAL),
                                   velocity_of(r, TRANSFER_RX_VELOCITY, s->rx), grad_speed);
    if (wants(r, TRANSFER_MATRIX))
        matrix_vjp(r, s, &g, &grad_arrival);
    g.direction = negate(grad_arrival);

    vec3 grad_normals[RG_MAX_PATH_BOUNCES];
    for (int slot = bounces_of(r) - 1; slot >= 0; slot--) {
        const step *e = &s->steps[slot];
        vec3 pushed = scale(velocity_of(r, TRANSFER_SHAPE_VELOCITY, e->shape), grad_speed);
        g.normal = zero3();
        g.direction =
            sub(mirror_vjp(e->direction, e->mirror_normal, add(g.direction, pushed), &g.normal),
                pushed);
        sink_vector_at(
            r, TRANSFER_SHAPE_VELOCITY, slot, e->shape,
            scale(sub(mirror(e->direction, e->mirror_normal), e->direction), grad_speed));
        if (wants(r, TRANSFER_MATRIX))
            step_vjp(r, slot, e, &g);
        grad_normals[slot] = g.normal;
    }
    if (wants(r, TRANSFER_MATRIX)) {
        vec3 grad_axes[2] = {g.fields[0].re, g.fields[1].re};
        ray_basis_vjp(s->departure.unit, &s->bases[0], grad_axes, &g.direction);
    }
    accumulate(&g.direction, add_scaled(cotangent3(r, TRANSFER_DEPARTURE),
                                        velocity_of(r, TRANSFER_TX_VELOCITY, s->tx), grad_speed));
    sink_vector_at(r, TRANSFER_TX_VELOCITY, 0, s->tx, scale(s->departure.unit, grad_speed));
    sink_vector_at(r, TRANSFER_RX_VELOCITY, 0, s->rx, scale(s->arrival, grad_speed));
    sink_frequency(r, g.frequency);

    vec3 grad_image =
        add_scaled(normalize_vjp(s->departure, g.direction), s->departure.unit, g.length);
    sink_vector_at(r, PATH_SOURCE, 0, s->tx, negate(grad_image));
    for (int slot = 0; slot < bounces_of(r); slot++) {
        const step *e = &s->steps[slot];
        vec3 grad_point = zero3();
        grad_image = mirror_point_vjp(e->image, e->point, e->mirror_normal, grad_image, &grad_point,
                                      &grad_normals[slot]);
        if (wants_planes(r)) {
            plane p;
            load_plane(r, slot, &p);
            p.exists = e->reflects | e->passes;
            sink_plane(r, slot, &p, grad_point, grad_normals[slot]);
        }
    }
    sink_vector_at(r, TRANSFER_TARGET, 0, s->rx, grad_image);
}

RG_ROW_KERNEL(transfer)

/* ---- A row for each vertex, which is reached by following the path from its start ---- */

typedef struct path_vertex_state {
    leg legs[RG_MAX_PATH_BOUNCES];
    ints faces[RG_MAX_PATH_BOUNCES]; /* the mirrors before the vertex, and then its own face */
    ints path, slot, tx;
    vec3 vertex;
} path_vertex_state;

RG_ROUTINE mask path_vertex_load(row *r, path_vertex_state *s) {
    s->path = owner_of(r, TRANSFER_TX);
    s->slot = slot_numbers(r);
    gather_ints(r, TRANSFER_TX, s->path, &s->tx, 1);
    vec3 departure = gather3(r, TRANSFER_DEPARTURE, s->path);
    mask live = (dot(departure, departure) > R(0)) & (load_int(r, TRANSFER_INTERACTIONS) != 0);
    s->tx = pick_int(live, s->tx, splat_int(0));
    leg l = first_leg(gather3(r, PATH_SOURCE, s->tx), departure);
    for (int k = 0; k < bounces_of(r); k++) {
        ints kind, at = s->path * (scalar_int)bounces_of(r) + k;
        gather_ints(r, TRANSFER_INTERACTIONS, at, &kind, 1);
        gather_ints(r, PATH_FACES, at, &s->faces[k], 1);
        mask is_met = (s->slot == k) | ((s->slot > k) & (kind == (scalar_int)RG_REFLECTION));
        s->faces[k] = pick_int(live & is_met, s->faces[k], splat_int(-1));
        s->legs[k] = l;
        plane p;
        load_face_plane(r, s->faces[k], &p);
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
    sink_vector_at(r, PATH_SOURCE, 0, s->tx, grad.next.origin);
    sink_vector_at(r, TRANSFER_DEPARTURE, 0, s->path, grad.next.direction);
}

RG_ROW_KERNEL(path_vertex)

/* ---- Walls that pass more than -300 dB of a wave that meets them head on ---- */

typedef struct transparent_state {
    response terms;
} transparent_state;

RG_KERNEL mask transparent_load(row *r, transparent_state *s) {
    ints material = has(r, TRANSPARENT_MATERIAL) ? load_int(r, TRANSPARENT_MATERIAL) : splat_int(0);
    respond(r, material, R(1), &s->terms);
    return all_lanes();
}

RG_KERNEL void transparent_forward(row *r, const transparent_state *s) {
    emit_flag(r, TRANSPARENT_FLAG, c_norm(s->terms.t[TE]) > R(1e-30));
}

RG_FORWARD_KERNEL(transparent)
