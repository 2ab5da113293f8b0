/* What a path does to a wave, and which faces let a wave through at all. */
#include "propagate/path_steps.h"
#include "wave/materials.h"

/* A step that meets no wall has no normal and terms of 1, which change nothing. */
typedef struct step {
    mask reflects, passes, diffracts;
    mask is_between;    /* two edges, whose field holds its terms already */
    mask enters, exits; /* a solid. The first step passes the whole slab */
    real chord;         /* through that */
    ints edge;          /* which of the path's edges it is, or -1 */
    polar onward;       /* from that */
    ints shape, material;
    vec3 point, normal, mirror_normal; /* the last is zero unless it reflects */
    vec3 image, direction;             /* the receiver's image behind it, and the arriving wave's */
    cvec3 fields[2];
    cplx on_s, on_rest;
} step;

typedef struct transfer_state {
    step steps[RG_MAX_PATH_BOUNCES];
    ints tx, rx;
    mask has_edge;
    polar departure;
    vec3 arrival;
    heading bases[2];
    cvec3 fields[2];
    cplx factor, matrix[2][2];
    real length, inside, tau, speed;
} transfer_state;

RG_KERNEL bool has_thick_walls(const row *r) { return r->job->options[TRANSFER_THIN_WALLS] == 0; }

/* The field that leaves the last edge for a unit field along an axis at the first, with all of the
 * spreading. */
RG_ROUTINE cvec3 edge_field(const row *r, int axis) {
    real v[6];
    load_columns(r, TRANSFER_EDGE_FIELDS, 6 * axis, v, 6);
    return cv_from_array(v);
}

RG_KERNEL vec3 unit_axis(int axis) { return make3(R(axis == 0), R(axis == 1), R(axis == 2)); }

/* Returns the lanes that have a way around their wedges. */
RG_KERNEL mask number_edges(const row *r, transfer_state *s, vec3 *points) {
    ints count = splat_int(0);
    for (int slot = 0; slot < bounces_of(r); slot++) {
        step *e = &s->steps[slot];
        e->diffracts = load_slot_int(r, TRANSFER_INTERACTIONS, slot) == (scalar_int)RG_DIFFRACTION;
        e->edge = pick_int(e->diffracts, count, splat_int(-1));
        e->is_between = count > 0;
        count = pick_int(e->diffracts, count + 1, count);
    }
    mask has_later = splat_int(0);
    for (int slot = bounces_of(r) - 1; slot >= 0; slot--) {
        s->steps[slot].is_between &= has_later;
        has_later |= s->steps[slot].diffracts;
    }
    for (int k = 0; k < most_edges(r); k++)
        points[k] = load_slot3(r, TRANSFER_EDGE_RAYS, 2 * k);
    s->has_edge = count > 0;
    mask is_valid = has_edges(r) ? load_slot_flag(r, TRANSFER_EDGE_VALID, 0) : splat_int(0);
    return invert(s->has_edge) | is_valid;
}

/* Returns the lanes whose steps are all of known kinds, on faces with an area or on valid edges. */
RG_KERNEL mask unfold_steps(const row *r, transfer_state *s) {
    wide3 image = widen3(gather3(r, TRANSFER_TARGET, s->rx));
    vec3 edge_points[RG_MAX_DIFFRACTION_ORDER];
    mask sound = number_edges(r, s, edge_points);
    wide length = splat_wide(0);
    for (int slot = bounces_of(r) - 1; slot >= 0; slot--) {
        step *e = &s->steps[slot];
        ints kind = load_slot_int(r, TRANSFER_INTERACTIONS, slot);
        ints face = pick_int(kind != 0, load_slot_int(r, PATH_FACES, slot), splat_int(-1));
        plane p;
        load_face_plane(r, face, &p);
        e->reflects = p.exists & (kind == (scalar_int)RG_REFLECTION);
        e->passes = p.exists & (kind == (scalar_int)RG_TRANSMISSION);
        e->exits = p.exists & invert(e->is_between) & (kind == (scalar_int)RG_EXIT);
        e->enters = slot + 1 < bounces_of(r) ? e->passes & e[1].exits : splat_int(0);
        p.exists = e->reflects | e->passes | e->exits;
        sound &= (kind == 0) | e->diffracts | (p.exists & is_direction(p.normal));
        wide3 onward = widen3(zero3());
        for (int k = 0; k < most_edges(r); k++)
            onward = wide_add_scaled(onward, wide_sub(image, widen3(edge_points[k])),
                                     widen(keep(e->edge == k, R(1))));
        memset(&e->onward, 0, sizeof e->onward);
        if (has_edges(r)) {
            e->onward = normalize(narrow3(onward));
            length += wide_length(onward);
            image = wide_sub(image, onward);
        }
        e->shape = p.face.shape;
        e->material = pick_int(e->reflects | e->passes, material_of_face(r, face), splat_int(-1));
        e->point = p.point;
        e->normal = keep3(p.exists, p.normal.unit);
        e->mirror_normal = keep3(e->reflects, e->normal);
        e->image = narrow3(image);
        p.exists = e->reflects;
        mirror_exactly(r, slot, &p, &image);
    }
    wide3 line = wide_sub(image, widen3(gather3(r, PATH_SOURCE, s->tx)));
    length += wide_length(line);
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

/* How far the step's plane is past the image, along the ray. */
RG_KERNEL real reach_of(const step *e) {
    return dot(e->normal, sub(e->point, e->image)) / bounded_facing(e->normal, e->direction);
}

RG_KERNEL wall wall_of(const row *r, const step *e) {
    wall w = find_wall(r, e->material);
    fill_wall(&w, e->enters, e->chord * absolute(cosine_at(e)));
    return w;
}

RG_ROUTINE wide thickness_at(const row *r, const step *e) {
    return widen(keep(e->enters, e->chord * absolute(cosine_at(e)))) +
           wall_thickness(r, pick_int(e->passes & invert(e->enters), e->material, splat_int(-1)));
}

RG_KERNEL void carry_fields(const row *r, transfer_state *s) {
    s->bases[0] = heading_of(s->departure.unit);
    s->bases[1] = heading_of(s->arrival);
    for (int k = 0; k < 2; k++)
        s->fields[k] = cv_real(axis_of(&s->bases[0], k));
    wide inside = splat_wide(0);
    for (int slot = 0; slot < bounces_of(r); slot++) {
        step *e = &s->steps[slot];
        e->chord =
            any_of(e->enters) ? keep(e->enters, larger(reach_of(e + 1) - reach_of(e), R(0))) : R(0);
        wall w = wall_of(r, e);
        response terms;
        respond_with(r, &w, cosine_at(e), all_lanes(), &terms);
        mask weighs = (e->reflects | e->passes) & invert(e->is_between);
        e->on_s = c_pick(weighs, c_pick(e->reflects, terms.r[TE], terms.t[TE]), c_real(R(1)));
        e->on_rest =
            c_pick(weighs, c_pick(e->reflects, c_negate(terms.r[TM]), terms.t[TM]), c_real(R(1)));
        for (int k = 0; k < 2; k++) {
            e->fields[k] = s->fields[k];
            s->fields[k] = take_step(e, s->fields[k], true);
            if (!has_edges(r) || !any_of(e->edge == 0))
                continue;
            cvec3 leaving = cv_zero();
            for (int axis = 0; axis < 3; axis++)
                cv_accumulate(&leaving,
                              cv_mul(edge_field(r, axis), cv_along(e->fields[k], unit_axis(axis))));
            s->fields[k] = cv_pick(e->edge == 0, leaving, s->fields[k]);
        }
        if (has_thick_walls(r))
            inside += thickness_at(r, e) * widen(absolute(cosine_at(e)));
    }
    /* A wall's terms hold the phase inside it, which the delay counts again. */
    real frequency = load_frequency(r);
    s->inside = narrow(inside);
    s->factor = c_scale(carrier(-inside, frequency),
                        pick(s->has_edge, R(1), spreading(s->length, frequency)));
    for (int k = 0; k < 4; k++)
        s->matrix[k / 2][k % 2] =
            c_mul(cv_along(s->fields[k % 2], axis_of(&s->bases[1], k / 2)), s->factor);
}

RG_KERNEL vec3 turned(const step *e) {
    return pick3(e->diffracts, e->onward.unit, mirror(e->direction, e->mirror_normal));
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
        direction = turned(e);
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
    cvec3 fields[2], edge_fields[3];
    vec3 direction, normal, edge_points[RG_MAX_DIFFRACTION_ORDER];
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
        c_accumulate(&grad_factor, pull(grad, cv_along(s->fields[in], axis_of(&s->bases[1], out))));
        cv_accumulate(&g->fields[in], cv_on(axis_of(&s->bases[1], out), grad_along));
        accumulate(&grad_axes[out], cv_axis_gradient(s->fields[in], grad_along));
    }
    accumulate(grad_arrival, axes_vjp(&s->bases[1], grad_axes));
    spreading_vjp(s->length, frequency, s->factor, c_keep(invert(s->has_edge), grad_factor),
                  &g->length, &g->frequency);
    carrier_vjp(-s->inside, frequency, s->factor, grad_factor, &grad_free_length, &g->frequency);
    g->inside = has_thick_walls(r) ? -grad_free_length : R(0);
}

RG_KERNEL void edge_step_vjp(const row *r, const step *e, transfer_gradient *g) {
    for (int k = 0; k < 2 && has_edges(r) && any_of(e->edge == 0); k++) {
        cvec3 before = cv_zero();
        for (int axis = 0; axis < 3; axis++) {
            cplx amount = cv_along(e->fields[k], unit_axis(axis));
            cv_accumulate(&g->edge_fields[axis],
                          cv_keep(e->edge == 0, cv_pull(g->fields[k], amount)));
            cv_accumulate(&before, cv_on(unit_axis(axis),
                                         cv_factor_gradient(g->fields[k], edge_field(r, axis))));
        }
        g->fields[k] = cv_pick(e->edge == 0, before, g->fields[k]);
    }
}

RG_KERNEL void sink_edge(row *r, const transfer_gradient *g) {
    for (int axis = 0; axis < 3 && has_edges(r); axis++) {
        real v[6];
        cv_to_array(g->edge_fields[axis], v);
        sink_columns(r, TRANSFER_EDGE_FIELDS, 6 * axis, v, 6);
    }
    for (int k = 0; k < 2 * most_edges(r); k++)
        sink_slot3(r, TRANSFER_EDGE_RAYS, k, k % 2 ? zero3() : g->edge_points[k / 2]);
}

/* Returns the gradient of the chord. */
RG_KERNEL real step_vjp(row *r, int slot, const step *e, transfer_gradient *g) {
    cplx grad_terms[2] = {c_zero(), c_zero()};
    vec3 by_mirror = zero3();
    edge_step_vjp(r, e, g);
    for (int k = 0; k < 2; k++) {
        cvec3 weighted = take_step(e, e->fields[k], false), grad = g->fields[k];
        grad.re = mirror_vjp(weighted.re, e->mirror_normal, grad.re, &by_mirror);
        grad.im = mirror_vjp(weighted.im, e->mirror_normal, grad.im, &by_mirror);
        g->fields[k] = jones_step_vjp(e->fields[k], e->direction, e->normal, e->on_s, e->on_rest,
                                      grad, &g->direction, &g->normal, grad_terms);
    }
    response grad = response_gradient(e->reflects & invert(e->is_between),
                                      e->passes & invert(e->is_between), grad_terms);
    real cosine = cosine_at(e), grad_inside = keep(e->passes, g->inside);
    real grad_cosine = R(0);
    wall w = wall_of(r, e);
    real grad_depth = respond_with_vjp(r, slot, &w, cosine, all_lanes(), &grad,
                                       grad_inside * absolute(cosine), &grad_cosine, &g->frequency);
    real grad_size = grad_inside * narrow(thickness_at(r, e)) + grad_depth * e->chord;
    grad_cosine += pick(cosine < R(0), -grad_size, grad_size);
    accumulate(&g->direction, scale(e->normal, -grad_cosine));
    accumulate(&g->normal, add_scaled(by_mirror, e->direction, -grad_cosine));
    return keep(e->chord > R(0), grad_depth * absolute(cosine));
}

/* What each step's plane has gained. `lift` is the gradient of the plane's height above the image.
 */
typedef struct plane_gradient {
    vec3 normal, onward;
    real lift;
} plane_gradient;

RG_ROUTINE void chord_vjp(const step *entry, real grad, plane_gradient *planes,
                          vec3 *grad_direction) {
    for (int k = 0; k < 2; k++) {
        const step *e = entry + k;
        real lift = (k ? grad : -grad) / bounded_facing(e->normal, e->direction),
             reach = reach_of(e);
        vec3 way = add_scaled(sub(e->point, e->image), e->direction, -reach);
        planes[k].lift = pick(entry->enters, lift, planes[k].lift);
        planes[k].normal =
            pick3(entry->enters, add_scaled(planes[k].normal, way, lift), planes[k].normal);
        *grad_direction = pick3(
            entry->enters, add_scaled(*grad_direction, e->normal, -lift * reach), *grad_direction);
    }
}

RG_ROUTINE void transfer_vjp(row *r, const transfer_state *s) {
    real grad_tau, grad_doppler;
    cotangent(r, TRANSFER_TAU, &grad_tau, 1);
    cotangent(r, TRANSFER_DOPPLER, &grad_doppler, 1);
    real grad_speed = grad_doppler * (load_frequency(r) * R(1 / RG_LIGHT_SPEED));
    transfer_gradient g;
    memset(&g, 0, sizeof g);
    g.length = grad_tau * R(1 / RG_LIGHT_SPEED);
    g.frequency = grad_doppler * s->speed * R(1 / RG_LIGHT_SPEED);
    vec3 grad_arrival = add_scaled(cotangent3(r, TRANSFER_ARRIVAL),
                                   velocity_of(r, TRANSFER_RX_VELOCITY, s->rx), grad_speed);
    if (wants(r, TRANSFER_MATRIX))
        matrix_vjp(r, s, &g, &grad_arrival);
    g.direction = negate(grad_arrival);

    plane_gradient planes[RG_MAX_PATH_BOUNCES];
    for (int slot = bounces_of(r) - 1; slot >= 0; slot--) {
        const step *e = &s->steps[slot];
        vec3 pushed = scale(velocity_of(r, TRANSFER_SHAPE_VELOCITY, e->shape), grad_speed);
        g.normal = zero3();
        vec3 grad_turned = add(g.direction, pushed);
        planes[slot].onward =
            add_scaled(normalize_vjp(e->onward, grad_turned), e->onward.unit, g.length);
        grad_turned = keep3(invert(e->diffracts), grad_turned);
        g.direction =
            sub(mirror_vjp(e->direction, e->mirror_normal, grad_turned, &g.normal), pushed);
        sink_vector_at(r, TRANSFER_SHAPE_VELOCITY, slot, e->shape,
                       scale(sub(turned(e), e->direction), grad_speed));
        real grad_chord = wants(r, TRANSFER_MATRIX) ? step_vjp(r, slot, e, &g) : R(0);
        planes[slot].normal = g.normal;
        planes[slot].lift = R(0);
        if (any_of(e->enters))
            chord_vjp(e, grad_chord, &planes[slot], &g.direction);
    }
    if (wants(r, TRANSFER_MATRIX)) {
        vec3 grad_axes[2] = {g.fields[0].re, g.fields[1].re};
        accumulate(&g.direction, axes_vjp(&s->bases[0], grad_axes));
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
        for (int k = 0; k < most_edges(r); k++)
            g.edge_points[k] =
                pick3(e->edge == k, sub(grad_image, planes[slot].onward), g.edge_points[k]);
        grad_image = pick3(e->diffracts, planes[slot].onward, grad_image);
        grad_image = mirror_point_vjp(e->image, e->point, e->mirror_normal, grad_image, &grad_point,
                                      &planes[slot].normal);
        vec3 lifted = scale(e->normal, planes[slot].lift);
        grad_image = sub(grad_image, lifted);
        accumulate(&grad_point, lifted);
        if (wants_planes(r)) {
            plane p;
            load_plane(r, slot, &p);
            p.exists = e->reflects | e->passes | e->exits;
            sink_plane(r, slot, &p, grad_point, planes[slot].normal);
        }
    }
    sink_vector_at(r, TRANSFER_TARGET, 0, s->rx, grad_image);
    sink_edge(r, &g);
}

RG_ROW_KERNEL(transfer)

/* ---- Walls that pass more than -300 dB of a wave that meets them head on. Of a solid, a
 * millimeter counts ---- */

typedef struct transparent_state {
    response terms;
} transparent_state;

RG_KERNEL mask transparent_load(row *r, transparent_state *s) {
    ints material = has(r, TRANSPARENT_MATERIAL) ? load_int(r, TRANSPARENT_MATERIAL) : splat_int(0);
    wall w = find_wall(r, material);
    if (has(r, TRANSPARENT_SOLID))
        fill_wall(&w, load_int(r, TRANSPARENT_SOLID) >= 0, R(1e-3));
    respond_with(r, &w, R(1), all_lanes(), &s->terms);
    return all_lanes();
}

RG_KERNEL void transparent_forward(row *r, const transparent_state *s) {
    emit_flag(r, TRANSPARENT_FLAG, c_norm(s->terms.t[TE]) > R(1e-30));
}

RG_FORWARD_KERNEL(transparent)
