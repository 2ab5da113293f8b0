/* The derivatives of one ray's term in a radio map. They hold fixed the point where it crosses its
 * cell, and on their faces the points where it scatters; mirrors join those exactly.
 *
 * The term is proportional to |field|^2 / frequency^2, to 1 / length^2 for each stretch between
 * fixed points, and to S^2 lobe cos(incidence) area for each scattering face. So each of these
 * gets the term times the derivative of its logarithm, and no constant needs to be known. */
#include "propagate/coverage_antenna.h"
#include "propagate/coverage_cells.h"
#include "propagate/planes.h"
#include "wave/rough_walls.h"

typedef struct cover_step {
    mask mirrors, passes, scatters;
    ints face;
    encounter met;
    vec3 point, weights; /* on the face, and the corners' shares in that */
    vec3 image;          /* of the next fixed point, in the mirrors after this one */
    polar leaving;       /* the stretch that starts here, if the ray scatters */
    cvec3 reflected;
} cover_step;

typedef struct cover_path_state {
    recalled crossing;
    mounted_antenna antenna;
    polar departure;
    cvec3 field;
    cover_step steps[RG_MAX_PATH_BOUNCES];
} cover_path_state;

RG_KERNEL mask is_step(const cover_step *s) { return s->face >= 0; }

RG_KERNEL void load_step(const row *r, const recalled *c, int slot, cover_step *s) {
    mask exists = c->depth > R(slot);
    ints at = c->id * (scalar_int)r->job->options[COVER_MAX_DEPTH] + slot, step;
    gather_ints(r, COVER_STEPS, at, &step, 1);
    s->face = pick_int(exists, step >> 2, splat_int(-1));
    s->mirrors = exists & ((step & 3) == (scalar_int)TURN_REFLECTS);
    s->passes = exists & ((step & 3) == (scalar_int)TURN_PASSES);
    s->scatters = exists & ((step & 3) == (scalar_int)TURN_SCATTERS);
    plane p;
    load_face_plane(r, s->face, &p);
    s->met.normal = keep3(exists, p.normal.unit);
    s->met.material = pick_int(exists, material_of_face(r, s->face), splat_int(-1));
    s->weights = make3(R(1), R(0), R(0));
    s->point = p.point;
    if (!any_of(s->scatters))
        return;
    s->weights = pick3(s->scatters, gather3(r, COVER_ANCHORS, at), s->weights);
    vec3 along = add_scaled(scale(p.face.edges[0], s->weights.y), p.face.edges[1], s->weights.z);
    s->point = pick3(s->scatters, add(p.point, along), p.point);
}

RG_KERNEL void take_step(const row *r, cover_step *s, cvec3 *field, vec3 *direction) {
    encounter *e = &s->met;
    e->field = *field;
    e->direction = *direction;
    response amplitudes;
    respond_as(r, e->material, -dot(e->direction, e->normal), s->mirrors, &amplitudes);
    for (int k = TE; k <= TM; k++)
        e->terms[k] = c_pick(s->passes, amplitudes.t[k], amplitudes.r[k]);
    s->reflected = reflect_field(e->field, e->direction, e->normal, e->terms);
    vec3 mirrored = mirror(e->direction, e->normal);
    *field = cv_pick(s->passes, transmit_field(e->field, e->direction, e->normal, e->terms),
                     cv_pick(s->mirrors, s->reflected, *field));
    *direction = pick3(s->mirrors, mirrored, *direction);
    if (!any_of(s->scatters))
        return;
    roughness rough;
    gather_roughness(r, COVER_DIFFUSE, e->material, &rough);
    *field =
        cv_pick(s->scatters,
                divert_field(s->reflected, mirrored, s->leaving.unit, rough.cross_share), *field);
    *direction = pick3(s->scatters, s->leaving.unit, *direction);
}

RG_ROUTINE mask cover_path_load(row *r, cover_path_state *p) {
    mask live = recall_crossing(r, &p->crossing);
    if (!any_of(live))
        return live;
    vec3 image = p->crossing.point;
    for (int slot = bounces_of(r) - 1; slot >= 0; slot--) {
        cover_step *s = &p->steps[slot];
        load_step(r, &p->crossing, slot, s);
        s->image = image;
        if (any_of(s->scatters))
            s->leaving = normalize(sub(image, s->point));
        image = pick3(s->mirrors, mirror_point(image, s->point, s->met.normal),
                      pick3(s->scatters, s->point, image));
    }
    p->departure = normalize(sub(image, shared_vector(r, PATH_SOURCE, 0)));
    vec3 direction = p->departure.unit;
    p->antenna = mount_antenna(r->job);
    p->field = radiate(r, &p->antenna, direction);
    for (int slot = 0; slot < bounces_of(r); slot++)
        take_step(r, &p->steps[slot], &p->field, &direction);
    return live & (cv_norm(p->field) > R(0)) & is_finite(cv_norm(p->field));
}

RG_KERNEL void cover_path_forward(row *r, const cover_path_state *p) {
    emit_sum(r, COVER_GAIN, &p->crossing.cell, NULL, 1, &p->crossing.value, 1);
}

/* On the way back along a path. */
typedef struct trail {
    real logarithm; /* the gradient of the term's */
    cvec3 field;
    vec3 direction;
    real frequency;
} trail;

typedef struct step_gradient {
    vec3 normal, stretch;
} step_gradient;

RG_KERNEL vec3 stretch_vjp(polar stretch, const trail *t, vec3 grad_direction) {
    return add_scaled(normalize_vjp(stretch, grad_direction), stretch.unit,
                      R(-2) * t->logarithm * stretch.inverse_length);
}

/* Takes the trail to just after the reflection, and returns what the arriving direction gains. */
RG_ROUTINE vec3 scattering_vjp(row *r, int slot, const cover_step *s, trail *t, step_gradient *g) {
    const encounter *e = &s->met;
    roughness rough, grad_rough;
    gather_roughness(r, COVER_DIFFUSE, e->material, &rough);
    vec3 leaving = s->leaving.unit, by_leaving = t->direction, by_mirrored = zero3();
    grad_rough.cross_share = R(0);
    cvec3 by_field =
        divert_field_vjp(s->reflected, mirror(e->direction, e->normal), leaving, rough.cross_share,
                         t->field, &by_mirrored, &by_leaving, &grad_rough.cross_share);
    real per_cosine = t->logarithm * reciprocal_or_zero(dot(e->direction, e->normal));
    vec3 by_arriving = scale(e->normal, per_cosine), by_normal = scale(e->direction, per_cosine);
    real lobe_value = diffuse_lobe(&rough, e->direction, leaving, e->normal);
    grad_rough.forward_share = diffuse_lobe_vjp(&rough, e->direction, leaving, e->normal,
                                                t->logarithm * reciprocal_or_zero(lobe_value),
                                                &by_arriving, &by_leaving, &by_normal);
    grad_rough.scattering = R(2) * t->logarithm * reciprocal_or_zero(rough.scattering);
    sink_roughness(r, COVER_DIFFUSE, slot, s->scatters, e->material, &grad_rough);

    g->normal = keep3(s->scatters, by_normal);
    g->stretch = stretch_vjp(s->leaving, t, by_leaving);
    t->field = cv_pick(s->scatters, by_field, t->field);
    t->direction = pick3(s->scatters, by_mirrored, t->direction);
    return keep3(s->scatters, by_arriving);
}

RG_KERNEL void take_step_vjp(row *r, int slot, const cover_step *s, trail *t, step_gradient *g) {
    const encounter *e = &s->met;
    g->normal = g->stretch = zero3();
    vec3 by_direction = any_of(s->scatters) ? scattering_vjp(r, slot, s, t, g) : zero3();
    mask turns = s->mirrors | s->scatters;
    accumulate(&by_direction,
               add(keep3(s->passes, t->direction),
                   mirror_vjp(e->direction, e->normal, keep3(turns, t->direction), &g->normal)));
    response grad_wall = uniform_response(R(0), R(0));
    cvec3 by_field = cv_zero();
    if (any_of(turns))
        by_field =
            reflect_field_vjp(e->field, e->direction, e->normal, e->terms, cv_keep(turns, t->field),
                              &by_direction, &g->normal, grad_wall.r);
    if (any_of(s->passes))
        cv_accumulate(&by_field, transmit_field_vjp(e->field, e->direction, e->normal, e->terms,
                                                    cv_keep(s->passes, t->field), &by_direction,
                                                    &g->normal, grad_wall.t));
    real by_cosine = R(0);
    wall_as_vjp(r, slot, e->material, -dot(e->direction, e->normal), s->mirrors, &grad_wall, R(0),
                &by_cosine, &t->frequency);
    accumulate(&g->normal, scale(e->direction, -by_cosine));
    t->direction = pick3(is_step(s), add_scaled(by_direction, e->normal, -by_cosine), t->direction);
    t->field = cv_pick(is_step(s), by_field, t->field);
}

/* Takes the gradient of the image that the step was given from behind, and returns the next. */
RG_KERNEL vec3 place_step_vjp(row *r, int slot, const cover_step *s, const step_gradient *g,
                              vec3 grad_image, real grad_logarithm) {
    vec3 by_point = keep3(s->scatters, sub(grad_image, g->stretch)), by_normal = g->normal;
    vec3 before = mirror_point_vjp(s->image, s->point, s->met.normal, keep3(s->mirrors, grad_image),
                                   &by_point, &by_normal);
    plane p;
    load_face_plane(r, s->face, &p);
    vec3 corners[3] = {zero3(), zero3(), zero3()}, edges[2] = {zero3(), zero3()};
    real per_area = keep(s->scatters, grad_logarithm * p.normal.inverse_length);
    cross_vjp(p.face.edges[0], p.face.edges[1], scale(p.normal.unit, per_area), &edges[0],
              &edges[1]);
    corners[0] = negate(add(edges[0], edges[1]));
    corners[1] = edges[0];
    corners[2] = edges[1];
    add_outer(corners, s->weights, by_point);
    face_normal_vjp(&p.face, by_normal, corners);
    sink_plane_corners(r, slot, &p, corners);
    return pick3(s->mirrors, before, pick3(s->scatters, g->stretch, grad_image));
}

RG_ROUTINE void cover_path_vjp(row *r, const cover_path_state *p) {
    if (!any_of(r->live))
        return;
    trail t;
    cotangent_of_sum(r, COVER_GAIN, &p->crossing.cell, NULL, 1, &t.logarithm, 1);
    t.logarithm *= p->crossing.value;
    t.field = cv_scale(p->field, R(2) * (t.logarithm / cv_norm(p->field)));
    t.direction = zero3();
    t.frequency = R(-2) * t.logarithm / load_frequency(r);
    step_gradient grads[RG_MAX_PATH_BOUNCES];
    for (int slot = bounces_of(r) - 1; slot >= 0; slot--)
        take_step_vjp(r, slot, &p->steps[slot], &t, &grads[slot]);
    sink_frequency(r, t.frequency);
    accumulate(&t.direction, radiate_vjp(r, &p->antenna, p->departure.unit, t.field));
    vec3 grad_image = stretch_vjp(p->departure, &t, t.direction);
    sink3_at(r, PATH_SOURCE, 0, splat_int(0), negate(grad_image));
    for (int slot = 0; slot < bounces_of(r) && wants_planes(r); slot++)
        grad_image =
            place_step_vjp(r, slot, &p->steps[slot], &grads[slot], grad_image, t.logarithm);
}

RG_ROW_KERNEL(cover_path)
