/* Materials whose parameters are arrays: under lamps, and for pairs of directions. */
#include "shade/lighting.h"
#include "shade/ports.h"

typedef struct given_surface {
    polar normal, view;
    real side; /* -1 where the normal is turned */
    real slots[REFLECTOR_SLOTS];
    reflector reflector;
} given_surface;

RG_ROUTINE void load_given(const row *r, int first, loss_memo *losses, given_surface *s) {
    vec3 given[SURFACE_WIDTH];
#pragma GCC unroll 1
    for (int k = 0; k < SURFACE_WIDTH; k++)
        given[k] = load_owned3(r, first + k);
    if (r->job->slots == 1)
        load(r, first + SURFACE_WIDTH, &s->slots[SLOT_WIDTH], 1);
    else
        gather(r, first + SURFACE_WIDTH, owner_of(r, first + SURFACE_WIDTH), &s->slots[SLOT_WIDTH],
               1);
    to_array(s->slots + SLOT_ALBEDO, given[SURFACE_ALBEDO]);
    to_array(s->slots + SLOT_SPECULAR, given[SURFACE_SPECULAR]);
    s->normal = normalize(given[SURFACE_NORMALS]);
    s->view = normalize(given[SURFACE_VIEW]);
    real back = R(r->job->options[SURFACE_TWO_SIDED] != 0 ? -1 : 1);
    s->side = pick(dot(s->normal.unit, s->view.unit) < R(0), back, R(1));
    vec3 normal = scale(s->normal.unit, s->side);
    s->reflector.micro.losses = losses;
    s->reflector.micro.roughens = wants(r, first + SURFACE_WIDTH);
    make_reflector(&s->reflector, all_lanes(), splat_int((int)r->job->options[SURFACE_KIND]),
                   &normal, &s->view.unit, s->slots);
}

RG_ROUTINE void sink_given(row *r, int first, const given_surface *s, reflector_gradient *g) {
    real by_slots[REFLECTOR_SLOTS];
    make_reflector_vjp(&s->reflector, s->slots, g, by_slots);
    vec3 grads[SURFACE_WIDTH] = {normalize_vjp(s->normal, scale(g->micro.normal, s->side)),
                                 normalize_vjp(s->view, g->micro.view),
                                 from_array(by_slots + SLOT_ALBEDO),
                                 from_array(by_slots + SLOT_SPECULAR)};
#pragma GCC unroll 1
    for (int k = 0; k < SURFACE_WIDTH; k++)
        sink_owned3(r, first + k, grads[k]);
    int port = first + SURFACE_WIDTH;
    if (port_of(r, port)->term_index || r->job->slots > 1)
        sink_at(r, port, 0, owner_of(r, port), &by_slots[SLOT_WIDTH], 1);
    else
        sink(r, port, &by_slots[SLOT_WIDTH], 1);
}

/* ---- Under lamps ---- */

typedef struct shade_state {
    lighting *lamps;
    vec3 point;
    given_surface surface;
} shade_state;

enum { shade_frame_port = -1 };

RG_KERNEL mask shade_load(row *r, shade_state *s) {
    s->point = load3(r, SHADE_POINTS);
    load_given(r, SHADE_SURFACE, &s->lamps->losses, &s->surface);
    return s->surface.reflector.micro.is_seen;
}

RG_KERNEL void shade_forward(row *r, const shade_state *s) {
    real color[3] = {R(0), R(0), R(0)};
    if (r->pass == RG_FORWARD)
        sum_light(r, s->lamps, &s->surface.reflector, &s->point, color);
    emit(r, SHADE_COLOR, color, 3);
}

RG_ROUTINE void shade_vjp(row *r, const shade_state *s) {
    real grad[3], color[3];
    cotangent(r, SHADE_COLOR, grad, 3);
    reflector_gradient g;
    memset(&g, 0, sizeof g);
    vec3 by_point = zero3();
    sum_light_vjp(r, s->lamps, &s->surface.reflector, &s->point, grad, color, &g, &by_point);
    sink3(r, SHADE_POINTS, by_point);
    sink_given(r, SHADE_SURFACE, &s->surface, &g);
}

RG_KERNEL_OF_PASSES(shade, LIT_PASS)

/* ---- For pairs of directions ---- */

typedef struct brdf_state {
    given_surface surface;
    loss_memo losses;
    polar direction;
    lobes lobes;
} brdf_state;

RG_KERNEL bool shares_directions(const row *r) {
    return port_of(r, BRDF_DIRECTIONS)->length != r->job->rows;
}

RG_ROUTINE void load_pair(const row *r, brdf_state *s) {
    s->losses.roughness = R(0);
    load_given(r, 0, &s->losses, &s->surface);
    s->direction = normalize(shares_directions(r) ? gather3(r, BRDF_DIRECTIONS, slot_numbers(r))
                                                  : load3(r, BRDF_DIRECTIONS));
    find_lobes(&s->lobes, &s->surface.reflector.micro, all_lanes(), s->direction.unit);
}

RG_KERNEL mask brdf_load(row *r, brdf_state *s) {
    load_pair(r, s);
    return s->lobes.is_lit;
}

RG_ROUTINE void brdf_forward(row *r, const brdf_state *s) {
    const reflector *f = &s->surface.reflector;
    const lobe_values *v = &s->lobes.value;
    real values[3], fresnel[3], lost[2] = {v->lost.missed, v->lost.passed};
    for (int c = 0; c < 3; c++) {
        values[c] = reflected(&f->tints[c], v);
        fresnel[c] = fresnel_of(&f->tints[c], v->schlick);
    }
    emit(r, BRDF_VALUES, values, 3);
    emit(r, BRDF_DISTRIBUTION, &v->distribution, 1);
    emit(r, BRDF_VISIBILITY, &v->visibility, 1);
    emit(r, BRDF_FRESNEL, fresnel, 3);
    emit(r, BRDF_LOST, lost, 2);
    emit_flag(r, BRDF_VALID, all_lanes());
    vec3 units[3] = {f->micro.normal, f->micro.view, s->lobes.direction};
#pragma GCC unroll 1
    for (int k = 0; k < 3; k++) {
        to_array(values, units[k]);
        emit_or(r, BRDF_UNIT_NORMAL + k, values, 3, R(0.57735026918962576451));
    }
}

RG_ROUTINE void brdf_vjp(row *r, const brdf_state *s) {
    const reflector *f = &s->surface.reflector;
    reflector_gradient g;
    memset(&g, 0, sizeof g);
    real by_values[3], by_fresnel[3], by_lost[2];
    cotangent(r, BRDF_VALUES, by_values, 3);
    cotangent(r, BRDF_FRESNEL, by_fresnel, 3);
    cotangent(r, BRDF_LOST, by_lost, 2);
    lobe_values by_lobes = {R(0), R(0), R(0), {by_lost[0], by_lost[1]}};
    cotangent(r, BRDF_DISTRIBUTION, &by_lobes.distribution, 1);
    cotangent(r, BRDF_VISIBILITY, &by_lobes.visibility, 1);
    for (int c = 0; c < 3; c++) {
        reflected_vjp(&f->tints[c], &s->lobes.value, by_values[c], &g.tints[c], &by_lobes);
        fresnel_of_vjp(&f->tints[c], s->lobes.value.schlick, by_fresnel[c], &g.tints[c],
                       &by_lobes.schlick);
    }
    g.micro.normal = cotangent3(r, BRDF_UNIT_NORMAL);
    g.micro.view = cotangent3(r, BRDF_UNIT_VIEW);
    vec3 by_unit = find_lobes_vjp(&s->lobes, &f->micro, &by_lobes, R(0), &g.micro);
    vec3 by_direction =
        normalize_vjp(s->direction, add(by_unit, cotangent3(r, BRDF_UNIT_DIRECTION)));
    if (shares_directions(r))
        sink3_at(r, BRDF_DIRECTIONS, 0, slot_numbers(r), by_direction);
    else
        sink3(r, BRDF_DIRECTIONS, by_direction);
    sink_given(r, 0, &s->surface, &g);
}

RG_ROW_KERNEL(brdf)
