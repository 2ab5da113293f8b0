/* A ray's state where it meets the last of its faces. */
#include "propagate/emitter.h"
#include "wave/materials.h"

typedef struct event_state {
    leg legs[RG_MAX_PATH_BOUNCES];
    encounter walls[RG_MAX_PATH_BOUNCES];
    ints ray;
    vec3 axis;
    polar departure;
    leg arrival;
    bounce hit;
    cvec3 field;
} event_state;

RG_KERNEL mask passes_slot(const row *r, int slot) {
    return slot + 1 < bounces_of(r) ? load_slot_int(r, PATH_FACES, slot + 1) >= 0 : splat_int(0);
}

RG_KERNEL real share_of_sphere(const row *r) {
    return splat((scalar)(r->job->options[RAYS_SOLID_ANGLE] * r->job->options[RAYS_STRIDE]));
}

RG_ROUTINE mask event_load(row *r, event_state *s) {
    s->ray = load_int(r, EVENT_RAY);
    mask live = s->ray >= 0;
    s->ray = pick_int(live, s->ray, splat_int(0));
    s->axis = gather3(r, PATH_TX_AXIS, row_of_ray(r, PATH_TX_AXIS, s->ray));
    s->departure = normalize(has(r, PATH_DIRECTION)
                                 ? gather3(r, PATH_DIRECTION, row_of_ray(r, PATH_DIRECTION, s->ray))
                                 : lattice_direction(r->job, 0, s->ray));
    s->arrival =
        first_leg(gather3(r, PATH_SOURCE, row_of_ray(r, PATH_SOURCE, s->ray)), s->departure.unit);
    s->field = cv_real(polarize(s->axis, s->departure.unit, is_isotropic(r)));
    s->hit.next = s->arrival;
    s->hit.normal = zero3();
    for (int slot = 0; slot < bounces_of(r); slot++) {
        ints face = load_slot_int(r, PATH_FACES, slot);
        plane p;
        load_face_plane(r, face, &p);
        s->legs[slot] = s->arrival;
        bounce b = bounce_off(&s->arrival, p.point, p.normal.unit);
        s->hit.next.origin = pick3(p.exists, b.next.origin, s->hit.next.origin);
        s->hit.normal = pick3(p.exists, b.normal, s->hit.normal);
        mask passes = passes_slot(r, slot);
        if (!any_of(passes))
            break;
        encounter met = {s->field, s->arrival.direction, p.normal.unit,
                         pick_int(passes, material_of_face(r, face), splat_int(-1))};
        s->field = cv_pick(passes, meet_wall(r, &met, false), s->field);
        s->walls[slot] = met;
        s->arrival = pick_leg(passes, &b.next, &s->arrival);
    }
    return live;
}

RG_ROUTINE void event_forward(row *r, const event_state *s) {
    real power = cv_norm(s->field) * share_of_sphere(r);
    emit3(r, EVENT_POINT, s->hit.next.origin);
    emit3(r, EVENT_NORMAL, s->hit.normal);
    emit3(r, EVENT_DIRECTION, s->arrival.direction);
    emit3(r, EVENT_IMAGE, s->arrival.image);
    emit3(r, EVENT_DEPARTURE, s->departure.unit);
    emit(r, EVENT_POWER, &power, 1);
}

RG_ROUTINE void event_vjp(row *r, const event_state *s) {
    real grad_power, grad_frequency = R(0);
    cotangent(r, EVENT_POWER, &grad_power, 1);
    cvec3 grad_field = cv_scale(s->field, R(2) * grad_power * share_of_sphere(r));
    leg by = {zero3(), cotangent3(r, EVENT_DIRECTION), cotangent3(r, EVENT_IMAGE)};
    leg by_hit = {cotangent3(r, EVENT_POINT), zero3(), zero3()};
    vec3 by_hit_normal = cotangent3(r, EVENT_NORMAL);
    for (int slot = bounces_of(r) - 1; slot >= 0; slot--) {
        if (slot && !any_of(passes_slot(r, slot - 1)))
            continue;
        plane p;
        load_plane(r, slot, &p);
        mask passes = passes_slot(r, slot);
        bounce grad = {pick_leg(passes, &by, &by_hit), keep3(invert(passes), by_hit_normal), R(0)};
        vec3 grad_point, grad_normal, by_direction = zero3(), by_normal = zero3();
        leg before = bounce_off_vjp(&s->legs[slot], p.point, p.normal.unit, &grad, &grad_point,
                                    &grad_normal);
        if (any_of(passes))
            grad_field = cv_pick(passes,
                                 meet_wall_vjp(r, slot, &s->walls[slot], false, grad_field,
                                               &by_direction, &by_normal, &grad_frequency),
                                 grad_field);
        accumulate(&before.direction, pick3(passes, by_direction, by.direction));
        accumulate(&before.image, keep3(invert(passes), by.image));
        by = pick_leg(p.exists, &before, &by);
        sink_plane(r, slot, &p, grad_point, add(grad_normal, keep3(passes, by_normal)));
    }
    vec3 grad_axis = zero3(), grad_departure = add(by.direction, cotangent3(r, EVENT_DEPARTURE));
    polarize_vjp(s->axis, s->departure.unit, is_isotropic(r), grad_field.re, &grad_axis,
                 &grad_departure);
    sink3_at(r, PATH_SOURCE, 0, row_of_ray(r, PATH_SOURCE, s->ray), add(by.origin, by.image));
    sink3_at(r, PATH_DIRECTION, 0, row_of_ray(r, PATH_DIRECTION, s->ray),
             normalize_vjp(s->departure, grad_departure));
    sink3_at(r, PATH_TX_AXIS, 0, row_of_ray(r, PATH_TX_AXIS, s->ray), grad_axis);
    sink_frequency(r, grad_frequency);
}

RG_ROW_KERNEL(event)
