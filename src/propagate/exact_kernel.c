/* The length and field of the exact path between two points, by way of known mirrors. */
#include "propagate/emitter.h"
#include "wave/materials.h"

typedef struct exact_state {
    unfolding path;
    encounter walls[RG_MAX_PATH_BOUNCES];
    ints ray, cell;
    vec3 axis;
    cvec3 reflected, field; /* without and with the spherical wave */
    cplx wave;
    real length, weight;
} exact_state;

RG_KERNEL bool needs_field(const row *r) {
    return wants(r, EXACT_FIELD) | wants(r, MAP_POWER) | wants(r, MAP_FIELD);
}

RG_KERNEL vec3 load_of_ray(const row *r, int port, ints ray) {
    return has(r, EXACT_RAY) ? gather3(r, port, row_of_ray(r, port, ray)) : load3(r, port);
}

RG_KERNEL void sink_of_ray(row *r, int port, ints ray, vec3 grad) {
    if (has(r, EXACT_RAY))
        sink3_at(r, port, 0, row_of_ray(r, port, ray), grad);
    else
        sink3(r, port, grad);
}

RG_KERNEL void carry_field(const row *r, exact_state *s, mask live) {
    unfolding *u = &s->path;
    vec3 direction = u->departure.unit;
    s->reflected = cv_real(polarize(s->axis, direction, is_isotropic(r)));
    for (int slot = 0; slot < bounces_of(r); slot++) {
        if (!any_of(u->exists[slot] & live))
            continue;
        encounter *e = &s->walls[slot];
        e->field = s->reflected;
        e->direction = direction;
        e->normal = u->normals[slot];
        e->material = has(r, EXACT_SLOT_MATERIAL)
                          ? load_slot_int(r, EXACT_SLOT_MATERIAL, slot)
                          : material_of_face(r, load_slot_int(r, EXACT_MET_FACES, slot));
        e->material = pick_int(u->exists[slot], e->material, splat_int(-1));
        s->reflected = cv_pick(u->exists[slot], meet_wall(r, e, false), s->reflected);
        direction = pick3(u->exists[slot], mirror(direction, e->normal), direction);
    }
    s->wave = spherical_wave(u->length, load_frequency(r));
    s->field = cv_mul(s->reflected, s->wave);
}

RG_ROUTINE mask exact_load(row *r, exact_state *s) {
    bool on_grid = has(r, EXACT_CELL);
    s->cell = on_grid ? load_int(r, EXACT_CELL) : splat_int(0);
    s->ray = on_grid ? load_int(r, EXACT_RAY) : splat_int(0);
    s->weight = load_or(r, EXACT_WEIGHT, R(0));
    mask live = load_flag(r, PATH_ACTIVE) & (s->cell >= 0);
    s->cell = pick_int(live, s->cell, splat_int(0));
    live &= unfold(r, load_of_ray(r, PATH_SOURCE, s->ray), load3(r, EXACT_TARGET), &s->path);
    s->length = narrow(s->path.length);
    s->field = cv_zero();
    if (has(r, PATH_TX_AXIS) && needs_field(r)) {
        s->axis = load_of_ray(r, PATH_TX_AXIS, s->ray);
        carry_field(r, s, live);
    }
    return live;
}

RG_ROUTINE void exact_forward(row *r, const exact_state *s) {
    emit3(r, EXACT_DEPARTURE, s->path.departure.unit);
    emit_or(r, EXACT_LENGTH, &s->length, 1, R(INFINITY));
    emit_field(r, EXACT_FIELD, s->field);
    real terms[6], power = s->weight * cv_norm(s->field);
    cv_to_array(cv_scale(s->field, s->weight), terms);
    emit_sum(r, MAP_POWER, &s->cell, NULL, 1, &power, 1);
    emit_sum(r, MAP_FIELD, &s->cell, NULL, 1, terms, 6);
}

/* Adds into the gradients of the departure and the length, and sets those of the normals. */
RG_KERNEL void field_vjp(row *r, const exact_state *s, vec3 *grad_departure, real *grad_length,
                         vec3 *grad_normals) {
    const unfolding *u = &s->path;
    real terms[6], grad_power, frequency = load_frequency(r), grad_frequency = R(0);
    cotangent_of_sum(r, MAP_POWER, &s->cell, NULL, 1, &grad_power, 1);
    cotangent_of_sum(r, MAP_FIELD, &s->cell, NULL, 1, terms, 6);
    cvec3 grad = cv_add(cotangent_field(r, EXACT_FIELD), cv_scale(cv_from_array(terms), s->weight));
    /* Power has no phase, and is kept out of the carrier, whose k would magnify its rounding. */
    carrier_vjp(s->length, frequency, s->wave, cv_factor_gradient(grad, s->reflected), grad_length,
                &grad_frequency);
    cv_accumulate(&grad, cv_scale(s->field, R(2) * s->weight * grad_power));
    spreading_vjp(s->length, frequency, s->wave, cv_factor_gradient(grad, s->reflected),
                  grad_length, &grad_frequency);
    grad = cv_pull(grad, s->wave);

    vec3 grad_direction = zero3(), grad_axis = zero3();
    for (int slot = bounces_of(r) - 1; slot >= 0; slot--) {
        mask exists = u->exists[slot];
        if (!any_of(exists & r->live))
            continue;
        const encounter *e = &s->walls[slot];
        vec3 by_normal = zero3();
        vec3 by_direction = mirror_vjp(e->direction, e->normal, grad_direction, &by_normal);
        grad = cv_pick(
            exists,
            meet_wall_vjp(r, slot, e, false, grad, &by_direction, &by_normal, &grad_frequency),
            grad);
        grad_direction = pick3(exists, by_direction, grad_direction);
        grad_normals[slot] = by_normal;
    }
    polarize_vjp(s->axis, u->departure.unit, is_isotropic(r), grad.re, &grad_axis, &grad_direction);
    accumulate(grad_departure, grad_direction);
    sink_of_ray(r, PATH_TX_AXIS, s->ray, grad_axis);
    sink_frequency(r, grad_frequency);
}

RG_ROUTINE void exact_vjp(row *r, const exact_state *s) {
    const unfolding *u = &s->path;
    vec3 grad_departure = cotangent3(r, EXACT_DEPARTURE), grad_normals[RG_MAX_PATH_BOUNCES];
    real grad_length;
    cotangent(r, EXACT_LENGTH, &grad_length, 1);
    for (int slot = 0; slot < bounces_of(r); slot++)
        grad_normals[slot] = zero3();
    if (needs_field(r))
        field_vjp(r, s, &grad_departure, &grad_length, grad_normals);
    vec3 grad_image =
        add_scaled(normalize_vjp(u->departure, grad_departure), u->departure.unit, grad_length);
    sink_of_ray(r, PATH_SOURCE, s->ray, negate(grad_image));
    for (int slot = 0; slot < bounces_of(r) && (wants_planes(r) || wants(r, EXACT_TARGET));
         slot++) {
        vec3 grad_point = zero3();
        vec3 before = mirror_point_vjp(u->images[slot], u->points[slot], u->normals[slot],
                                       grad_image, &grad_point, &grad_normals[slot]);
        grad_image = pick3(u->exists[slot], before, grad_image);
        if (wants_planes(r)) {
            plane p;
            load_plane(r, slot, &p);
            sink_plane(r, slot, &p, grad_point, grad_normals[slot]);
        }
    }
    sink3(r, EXACT_TARGET, grad_image);
}

RG_ROW_KERNEL(exact)
