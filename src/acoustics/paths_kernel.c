/* What a path in a scene does to sound. Each end is mirrored toward the path's wedge; without one,
 * the source is mirrored all the way. */
#include "acoustics/walls.h"
#include "propagate/planes.h"
#include "wave/formulas/edge_diffraction.h"

typedef struct sound_mirror {
    mask exists;
    ints face, material;
    vec3 point, normal; /* the second is zero unless it exists */
    vec3 image;         /* of the end, as the mirror is given it */
    vec3 direction;     /* toward the end, likewise */
} sound_mirror;

/* The hard coefficient D1 + D2 + R1 D3 + R0 D4. With its spreading, it is relative to a free wave
 * of the same length. */
typedef struct sound_edge {
    ints index, materials[2];
    edge_path path;
    lit_edge lit;
    real sharpness; /* sqrt(2 k L) for a wavenumber of 1 */
    real factors[2][BANDS];
    cplx values[BANDS];
} sound_edge;

typedef struct sound_path_state {
    sound_mirror mirrors[2][RG_MAX_PATH_BOUNCES]; /* by end, from that end on */
    sound_edge edge;
    ints ends[2], edge_slot;
    mask has_edge;
    polar line;
    vec3 directions[2];
    real length, delay, gains[BANDS], amplitude[BANDS], quadrature[BANDS];
} sound_path_state;

RG_KERNEL bool has_wedges(const row *r) { return has(r, SOUND_WEDGES) && has(r, SOUND_WEDGE_IDS); }
RG_KERNEL int end_port(int end) { return end ? (int)SOUND_TARGET : (int)PATH_SOURCE; }

RG_KERNEL int mirrors_from(const row *r, int end) {
    return end && !has_wedges(r) ? 0 : bounces_of(r);
}

RG_KERNEL real root_wavenumber(const row *r, int band) {
    return root(
        splat((scalar)(2 * RG_PI * LOWEST_BAND * (1 << band) / r->job->options[SOUND_SPEED])));
}

RG_KERNEL ints material_or_first(const row *r, mask exists, ints face) {
    return pick_int(exists, material_of_face(r, pick_int(exists, face, splat_int(-1))),
                    splat_int(0));
}

/* Returns the lanes that have only reflections, and at most one diffraction. */
RG_KERNEL mask find_edge_slot(const row *r, sound_path_state *s) {
    mask sound = all_lanes();
    s->edge_slot = splat_int(bounces_of(r));
    s->has_edge = splat_int(0);
    for (int slot = 0; slot < bounces_of(r); slot++) {
        ints kind = load_slot_int(r, SOUND_STEPS, slot);
        mask is_first = (kind == (scalar_int)RG_DIFFRACTION) & invert(s->has_edge);
        sound &= (kind == 0) | (kind == (scalar_int)RG_REFLECTION) | is_first;
        s->edge_slot = pick_int(is_first, splat_int(slot), s->edge_slot);
        s->has_edge |= is_first;
    }
    s->edge.index = has_wedges(r) ? load_slot_int(r, SOUND_WEDGE_IDS, 0) : splat_int(-1);
    return sound & (invert(s->has_edge) | (s->edge.index >= 0));
}

RG_KERNEL mask mirror_end(const row *r, sound_path_state *s, int end, wide3 *image) {
    mask sound = all_lanes();
    *image = widen3(gather3(r, end_port(end), s->ends[end]));
    for (int count = 0; count < mirrors_from(r, end); count++) {
        sound_mirror *m = &s->mirrors[end][count];
        int slot = end ? bounces_of(r) - 1 - count : count;
        m->exists = (load_slot_int(r, SOUND_STEPS, slot) == (scalar_int)RG_REFLECTION) &
                    (end ? s->edge_slot < slot : s->edge_slot > slot);
        m->face = pick_int(m->exists, load_slot_int(r, PATH_FACES, slot), splat_int(-1));
        plane p;
        load_face_plane(r, m->face, &p);
        sound &= invert(m->exists) | (p.exists & is_direction(p.normal));
        m->material = material_or_first(r, p.exists, m->face);
        m->point = p.point;
        m->normal = keep3(p.exists, p.normal.unit);
        m->image = narrow3(*image);
        mirror_exactly(r, 0, &p, image);
    }
    return sound;
}

RG_ROUTINE void bend_sound(const row *r, mask has_edge, const wide3 *images, sound_edge *e) {
    edge_path *p = &e->path;
    e->index = pick_int(has_edge & (e->index >= 0), e->index, splat_int(0));
    vec3 parts[WEDGE_PRIMS];
    for (int k = 0; k < WEDGE_PRIMS; k++)
        parts[k] = gather3(r, SOUND_WEDGES + k, e->index);
    wedge w = {parts[0], parts[1], parts[2], parts[3]};
    p->wedges[0] = w;
    p->source = images[0];
    p->target = images[1];
    p->order = 1;
    p->has_fractions = false;
    p->present[0] = all_lanes();
    p->present[1] = p->present[2] = p->present[3] = splat_int(0);
    find_edge_path(p, has_edge);
    aim_at_edge(p, 0, &e->lit);
    for (int face = 0; face < 2; face++) {
        ints prim;
        gather_ints(r, SOUND_WEDGES + WEDGE_PRIMS + face, e->index, &prim, 1);
        e->materials[face] = material_or_first(r, has_edge, prim);
        mirror_sound(r, e->materials[face], e->lit.faces[face].cosine, e->factors[face]);
    }
    e->sharpness =
        p->views[0].sine * root(R(2) * p->legs[0].length * p->legs[1].length / narrow(p->length));
    EACH_BAND(k) {
        e->values[k] = c_zero();
        for (int i = 0; i < UTD_TERMS; i++) {
            utd_term t;
            evaluate_utd_term(&e->lit.boundaries, i, e->sharpness * root_wavenumber(r, k), 0, &t);
            c_accumulate(&e->values[k],
                         c_scale(t.value, i < UTD_REFLECTED ? R(1) : e->factors[i % 2][k]));
        }
    }
}

/* `grad_legs` are of their directions. Other lanes get zeros. */
RG_ROUTINE void bend_sound_vjp(row *r, mask has_edge, const sound_edge *e, const cplx *grad_values,
                               const vec3 *grad_legs, real grad_length, vec3 *grad_images) {
    const edge_path *p = &e->path;
    edge_path_gradient grad;
    lit_edge_gradient grad_lit;
    memset(&grad, 0, sizeof grad);
    memset(&grad_lit, 0, sizeof grad_lit);
    real by_log[2][BANDS], by_sharpness = R(0);
    EACH_BAND(k) {
        real sharpness = e->sharpness * root_wavenumber(r, k), grad_sharpness = R(0);
        for (int i = 0; i < UTD_TERMS; i++) {
            utd_term t;
            evaluate_utd_term(&e->lit.boundaries, i, sharpness, 1, &t);
            cplx by_term = c_scale(grad_values[k], i < UTD_REFLECTED ? R(1) : e->factors[i % 2][k]);
            cplx by_slope = c_zero();
            by_log[i % 2][k] = keep(has_edge, c_inner(by_term, t.value));
            grad_lit.angles[i] +=
                utd_term_vjp(&t, &by_term, &by_slope, &grad.frames[0].exterior, &grad_sharpness);
        }
        by_sharpness += grad_sharpness * sharpness;
    }
    for (int k = 0; k < 2; k++) {
        real cosine = keep(has_edge, e->lit.faces[k].cosine);
        grad_lit.faces[k].cosine =
            mirror_sound_vjp(r, 2 * bounces_of(r) + k, e->materials[k], cosine, by_log[k]);
        grad.lengths[k] =
            R(0.5) * by_sharpness * (p->legs[k].inverse_length - R(1) / narrow(p->length));
        grad.directions[k] = grad_legs[k];
    }
    grad.views[0].sine = by_sharpness / p->views[0].sine;
    aim_at_edge_vjp(p, 0, &e->lit, &grad_lit, &grad);
    wedge w;
    find_edge_path_vjp(p, &grad, grad_length, &w, &grad_images[0], &grad_images[1]);
    vec3 parts[WEDGE_PRIMS] = {w.start, w.end, w.n0, w.n1};
    for (int k = 0; k < WEDGE_PRIMS; k++)
        sink_point_at(r, SOUND_WEDGES + k, e->index, keep3(has_edge, parts[k]));
}

RG_KERNEL void reflect_toward_end(const row *r, sound_path_state *s, int end) {
    for (int count = mirrors_from(r, end) - 1; count >= 0; count--) {
        sound_mirror *m = &s->mirrors[end][count];
        real factors[BANDS];
        m->direction = s->directions[end];
        s->directions[end] = pick3(m->exists, mirror(m->direction, m->normal), m->direction);
        if (!any_of(m->exists))
            continue;
        mirror_sound(r, m->material, absolute(dot(m->direction, m->normal)), factors);
        EACH_BAND(k) { s->gains[k] *= pick(m->exists, factors[k], R(1)); }
    }
}

RG_ROUTINE mask sound_path_load(row *r, sound_path_state *s) {
    ints tx = load_int(r, SOUND_TX), rx = load_int(r, SOUND_RX);
    mask live = (tx >= 0) & (rx >= 0) & find_edge_slot(r, s);
    wide3 images[2];
    for (int end = 0; end < 2; end++) {
        s->ends[end] = pick_int(live, end ? rx : tx, splat_int(0));
        live &= mirror_end(r, s, end, &images[end]);
    }
    wide3 line = wide_sub(images[1], images[0]);
    s->line = normalize(narrow3(line));
    s->length = s->line.length;
    s->delay = narrow(wide_length(line) / r->job->options[SOUND_SPEED]);
    s->directions[0] = negate(s->line.unit);
    s->directions[1] = s->line.unit;
    s->has_edge &= live;
    live &= s->has_edge | is_direction(s->line);
    bool bends = any_of(s->has_edge);
    if (bends) {
        const edge_path *p = &s->edge.path;
        bend_sound(r, s->has_edge, images, &s->edge);
        live &= invert(s->has_edge) | p->exists;
        s->length = pick(s->has_edge, narrow(p->length), s->length);
        s->delay = pick(s->has_edge, narrow(p->length / r->job->options[SOUND_SPEED]), s->delay);
        s->directions[0] = pick3(s->has_edge, negate(p->legs[0].unit), s->directions[0]);
        s->directions[1] = pick3(s->has_edge, p->legs[1].unit, s->directions[1]);
    }
    spread_sound(r, s->length, s->gains);
    for (int end = 0; end < 2; end++)
        reflect_toward_end(r, s, end);
    EACH_BAND(k) {
        cplx value = c_real(s->gains[k]);
        if (bends)
            value = c_pick(s->has_edge, c_scale(s->edge.values[k], s->gains[k]), value);
        s->amplitude[k] = value.re;
        s->quadrature[k] = value.im;
    }
    return live;
}

RG_ROUTINE void sound_path_forward(row *r, const sound_path_state *s) {
    emit_or(r, SOUND_DELAY, &s->delay, 1, R(-1));
    emit_bands(r, SOUND_AMPLITUDE, s->amplitude);
    emit_bands(r, SOUND_QUADRATURE, s->quadrature);
    for (int end = 0; end < 2; end++)
        emit3(r, SOUND_DEPARTURE + end, negate(s->directions[end]));
}

/* Returns the gradient of the direction at the wedge, and sets those of the normals. */
RG_KERNEL vec3 reflect_toward_end_vjp(row *r, const sound_path_state *s, int end,
                                      const real *by_log, vec3 *grad_normals) {
    vec3 grad = negate(cotangent3(r, SOUND_DEPARTURE + end));
    for (int count = 0; count < mirrors_from(r, end); count++) {
        const sound_mirror *m = &s->mirrors[end][count];
        real by_wall[BANDS], along = dot(m->direction, m->normal);
        EACH_BAND(k) { by_wall[k] = keep(m->exists, by_log[k]); }
        real grad_along =
            with_sign_of(R(1), along) *
            mirror_sound_vjp(r, end * bounces_of(r) + count, m->material, absolute(along), by_wall);
        grad_normals[count] = scale(m->direction, grad_along);
        grad = add_scaled(mirror_vjp(m->direction, m->normal, grad, &grad_normals[count]),
                          m->normal, grad_along);
    }
    return grad;
}

RG_KERNEL void mirror_end_vjp(row *r, const sound_path_state *s, int end, vec3 grad,
                              vec3 *grad_normals) {
    for (int count = mirrors_from(r, end) - 1; count >= 0; count--) {
        const sound_mirror *m = &s->mirrors[end][count];
        vec3 grad_point = zero3();
        grad = mirror_point_vjp(m->image, m->point, m->normal, grad, &grad_point,
                                &grad_normals[count]);
        if (wants_planes(r)) {
            plane p;
            load_face_plane(r, m->face, &p);
            sink_plane(r, end * bounces_of(r) + count, &p, grad_point, grad_normals[count]);
        }
    }
    sink_point_at(r, end_port(end), s->ends[end], grad);
}

RG_ROUTINE void sound_path_vjp(row *r, const sound_path_state *s) {
    real by_amplitude[BANDS], by_quadrature[BANDS], by_log[BANDS], grad_delay;
    cplx grad_values[BANDS];
    cotangent_bands(r, SOUND_AMPLITUDE, by_amplitude);
    cotangent_bands(r, SOUND_QUADRATURE, by_quadrature);
    cotangent(r, SOUND_DELAY, &grad_delay, 1);
    EACH_BAND(k) {
        by_log[k] = by_amplitude[k] * s->amplitude[k] + by_quadrature[k] * s->quadrature[k];
        grad_values[k] = c_scale(c_make(by_amplitude[k], by_quadrature[k]), s->gains[k]);
    }
    real grad_length = spread_sound_vjp(r, s->length, by_log) +
                       grad_delay / splat((scalar)r->job->options[SOUND_SPEED]);
    vec3 grad_normals[2][RG_MAX_PATH_BOUNCES], grad_legs[2], by_edge[2] = {zero3(), zero3()};
    for (int end = 0; end < 2; end++)
        grad_legs[end] =
            scale(reflect_toward_end_vjp(r, s, end, by_log, grad_normals[end]), R(2 * end - 1));
    if (any_of(s->has_edge))
        bend_sound_vjp(r, s->has_edge, &s->edge, grad_values, grad_legs, grad_length, by_edge);
    vec3 by_line = add_scaled(normalize_vjp(s->line, add(grad_legs[0], grad_legs[1])), s->line.unit,
                              grad_length);
    for (int end = 0; end < 2; end++)
        mirror_end_vjp(r, s, end, pick3(s->has_edge, by_edge[end], scale(by_line, R(2 * end - 1))),
                       grad_normals[end]);
}

RG_ROW_KERNEL(sound_path)
