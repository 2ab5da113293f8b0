#include "wave/diffraction_walls.h"
#include "wave/formulas/diffracted_field.h"

typedef path_row edge_points_state;

RG_KERNEL mask edge_points_load(row *r, path_row *s) { return load_path(r, s); }

RG_KERNEL void edge_points_forward(row *r, const path_row *s) {
    emit_path(r, s, option_is_set(r, DIFFRACTION_FINITE_EDGES));
}

RG_FORWARD_KERNEL(edge_points)

typedef struct diffraction_state {
    path_row geometry;
    ints materials[MOST_EDGES][2];
    real thicknesses[MOST_EDGES][2];
    cplx advances[MOST_EDGES][2];
    vec3 polarization;
    real power, weight;
    diffraction edges;
    encounter bounce;
    cvec3 jones, field; /* before and after the factor */
    cplx wave;          /* the factor, for a power of 1 */
} diffraction_state;

RG_KERNEL bool wants_field(const row *r) {
    return wants(r, DIFFRACTION_FIELD) || wants(r, DIFFRACTION_POWER);
}

RG_KERNEL bool has_polarization(const row *r) {
    return port_of(r, DIFFRACTION_SOURCE_FIELD)->width == 3;
}

RG_ROUTINE cvec3 fetch_field(const row *r, int port, const lookup *e) {
    real v[6];
    if (!e->is_in_table)
        return load_field(r, port);
    gather(r, port, e->index, v, 6);
    return cv_from_array(v);
}

RG_ROUTINE void fetch_field_vjp(row *r, int port, const lookup *e, const cvec3 *grad) {
    real v[6];
    cv_to_array(*grad, v);
    if (e->is_in_table)
        sink_at(r, port, 0, e->index, v, 6);
    else
        sink(r, port, v, 6);
}

RG_KERNEL mask load_source(const row *r, diffraction_state *s) {
    const lookup *source = &s->geometry.source;
    diffraction *d = &s->edges;
    s->power = source->is_in_table ? gather_or(r, DIFFRACTION_SOURCE_POWER, source->index, R(1))
                                   : load_or(r, DIFFRACTION_SOURCE_POWER, R(1));
    if (has_polarization(r)) {
        s->polarization = fetch3(r, DIFFRACTION_SOURCE_FIELD, source);
        d->incident = cv_real(s->polarization);
    } else {
        d->incident = fetch_field(r, DIFFRACTION_SOURCE_FIELD, source);
    }
    d->has_slope = has(r, DIFFRACTION_SOURCE_SLOPE);
    d->incident_slope = d->has_slope ? fetch_field(r, DIFFRACTION_SOURCE_SLOPE, source) : cv_zero();
    return (s->power >= R(0)) & is_finite(s->power) & cv_is_finite(d->incident) &
           cv_is_finite(d->incident_slope);
}

RG_KERNEL ints fetch_id(const row *r, int port, const lookup *e, int column, int width) {
    if (!has(r, port))
        return splat_int(0);
    if (!e->is_in_table)
        return load_slot_int(r, port, width * e->slot + column);
    ints ids[2];
    gather_ints(r, port, e->index, ids, width);
    return ids[column];
}

/* Walls that are not met have the id -1, which costs nothing. */
RG_KERNEL mask load_material_ids(const row *r, diffraction_state *s, mask live) {
    const path_row *g = &s->geometry;
    mask known = all_lanes();
    for (int i = 0; i < 2 * g->path.order; i++) {
        mask met = live & g->path.present[i / 2];
        ints id = fetch_id(r, DIFFRACTION_WEDGE_MATERIALS, &g->wedges[i / 2], i % 2, 2);
        s->materials[i / 2][i % 2] = pick_int(met, id, splat_int(-1));
        known &= is_material(r, id) | invert(met);
    }
    if (g->mirror.is_given) {
        ints id = fetch_id(r, DIFFRACTION_MIRROR_MATERIAL, &g->mirror.at, 0, 1);
        s->bounce.material = pick_int(live & g->mirror.exists, id, splat_int(-1));
        known &= is_material(r, id) | invert(g->mirror.exists);
    }
    return live & known;
}

/* Face 1 of a sheet is the back of its wall. */
RG_KERNEL real side_of_wall(const edge_path *p, int j, int face) {
    return face ? pick(p->frames[j].is_sheet, R(-1), R(1)) : R(1);
}

/* A wall's T holds the phase of the way through it, which the path's carrier holds too. */
RG_KERNEL void meet_face(const row *r, diffraction_state *s, int j, int face) {
    lit_edge *e = &s->edges.edges[j];
    response *terms = &e->walls[face];
    ints material = s->materials[j][face];
    real cosine = e->faces[face].cosine;
    respond(r, material, cosine * side_of_wall(&s->geometry.path, j, face), terms);
    if (!s->edges.transmits)
        return;
    wide thickness = wall_thickness(r, material);
    s->thicknesses[j][face] = narrow(thickness);
    s->advances[j][face] = carrier(-thickness * widen(cosine), load_frequency(r));
    for (int k = TE; k <= TM; k++)
        terms->t[k] = c_mul(terms->t[k], s->advances[j][face]);
}

RG_KERNEL void meet_face_vjp(row *r, const diffraction_state *s, int j, int face,
                             lit_edge_gradient *grad_e, real *grad_frequency) {
    const lit_edge *e = &s->edges.edges[j];
    response *grad = &grad_e->walls[face];
    real cosine = e->faces[face].cosine, side = side_of_wall(&s->geometry.path, j, face);
    real thickness = s->edges.transmits ? s->thicknesses[j][face] : R(0);
    real grad_way = R(0), grad_cosine = R(0);
    for (int k = TE; k <= TM && s->edges.transmits; k++) {
        carrier_vjp(-thickness * cosine, load_frequency(r), e->walls[face].t[k], grad->t[k],
                    &grad_way, grad_frequency);
        grad->t[k] = pull(grad->t[k], s->advances[j][face]);
    }
    wall_vjp(r, 2 * j + face, s->materials[j][face], cosine * side, grad, -grad_way * cosine,
             &grad_cosine, grad_frequency);
    grad_e->faces[face].cosine = grad_cosine * side - grad_way * thickness;
}

RG_KERNEL void find_field(const row *r, diffraction_state *s) {
    const path_row *g = &s->geometry;
    const edge_path *p = &g->path;
    diffraction *d = &s->edges;
    real frequency = load_frequency(r);
    d->wavenumber = wavenumber(frequency);
    d->is_finite = option_is_set(r, DIFFRACTION_FINITE_EDGES);
    d->transmits = option_is_set(r, DIFFRACTION_TRANSMISSION);
    d->has_passages = most_walls_between(r) > 0;
    d->for_adjoint = r->pass != RG_FORWARD;
    if (has_polarization(r))
        d->incident = cv_real(
            polarize(s->polarization, p->legs[0].unit, !option_is_set(r, DIFFRACTION_DIPOLE)));
    for (int j = 0; j < p->order; j++) {
        aim_at_edge(p, j, &d->edges[j]);
        for (int face = 0; face < 2; face++)
            meet_face(r, s, j, face);
        if (j && d->has_passages)
            find_passage(r, g, j, &d->passages[j]);
    }
    s->jones = diffract(p, d);
    if (g->mirror.is_given) {
        s->bounce.field = s->jones;
        s->bounce.direction = g->last_direction;
        s->bounce.normal = g->mirror.normal.unit;
        s->jones = cv_pick(g->mirror.exists, meet_wall(r, &s->bounce, false), s->jones);
    }
    wide length = option_is_set(r, DIFFRACTION_WITHOUT_CARRIER) ? splat_wide(0) : p->length;
    s->wave = c_scale(carrier(length, frequency), spreading(R(1), frequency));
    s->field = cv_mul(s->jones, c_scale(s->wave, root(s->power)));
}

RG_ROUTINE mask diffraction_load(row *r, diffraction_state *s) {
    mask live = load_path(r, &s->geometry);
    live = load_material_ids(r, s, live & load_source(r, s));
    s->weight = load_or(r, DIFFRACTION_WEIGHT, R(1));
    s->field = cv_zero();
    if (!wants_field(r) || (r->pass == RG_FORWARD && !any_of(live)))
        return live;
    find_field(r, s);
    /* As from a material that is not finite. The path is valid all the same. */
    mask is_sound = is_finite(cv_norm(s->field));
    s->field = cv_keep(is_sound, s->field);
    return r->pass == RG_FORWARD ? live : live & is_sound;
}

RG_ROUTINE void diffraction_forward(row *r, const diffraction_state *s) {
    emit_path(r, &s->geometry, false);
    real field[6], power = cv_norm(s->field) * s->weight;
    cv_to_array(cv_scale(s->field, s->weight), field);
    if (has(r, DIFFRACTION_WEIGHT)) {
        emit_sum(r, DIFFRACTION_FIELD, &s->geometry.cell, NULL, 1, field, 6);
        emit_sum(r, DIFFRACTION_POWER, &s->geometry.cell, NULL, 1, &power, 1);
    } else {
        emit(r, DIFFRACTION_FIELD, field, 6);
        emit(r, DIFFRACTION_POWER, &power, 1);
    }
}

/* Gives the part that comes from the field itself too, as only that depends on the phase. */
RG_KERNEL cvec3 field_cotangent(const row *r, const diffraction_state *s, cvec3 *coherent) {
    real field[6], power;
    mask counts = all_lanes();
    if (has(r, DIFFRACTION_WEIGHT)) {
        counts = s->geometry.cell >= 0;
        ints cell = pick_int(counts, s->geometry.cell, splat_int(0));
        cotangent_of_sum(r, DIFFRACTION_FIELD, &cell, NULL, 1, field, 6);
        cotangent_of_sum(r, DIFFRACTION_POWER, &cell, NULL, 1, &power, 1);
    } else {
        cotangent(r, DIFFRACTION_FIELD, field, 6);
        cotangent(r, DIFFRACTION_POWER, &power, 1);
    }
    *coherent = cv_keep(counts, cv_scale(cv_from_array(field), s->weight));
    return cv_add(*coherent, cv_scale(s->field, keep(counts, R(2) * power * s->weight)));
}

typedef struct source_gradient {
    cvec3 field, slope;
    real power, frequency;
} source_gradient;

RG_KERNEL void find_field_vjp(row *r, const diffraction_state *s, path_row_gradient *grad_g,
                              source_gradient *grad_source) {
    const path_row *g = &s->geometry;
    const edge_path *p = &g->path;
    real frequency = load_frequency(r), amplitude = root(s->power), unused = R(0);
    cvec3 coherent, grad = field_cotangent(r, s, &coherent);
    cplx grad_factor = cv_factor_gradient(grad, s->jones), factor = c_scale(s->wave, amplitude);
    grad_source->power = R(0.5) * c_inner(grad_factor, s->wave) * reciprocal_or_zero(amplitude);
    if (!option_is_set(r, DIFFRACTION_WITHOUT_CARRIER))
        carrier_vjp(narrow(p->length), frequency, factor, cv_factor_gradient(coherent, s->jones),
                    &grad_g->length, &grad_source->frequency);
    spreading_vjp(R(1), frequency, factor, grad_factor, &unused, &grad_source->frequency);
    grad = cv_pull(grad, factor);
    if (g->mirror.is_given)
        grad = cv_pick(g->mirror.exists,
                       meet_wall_vjp(r, 2 * p->order, &s->bounce, false,
                                     cv_keep(g->mirror.exists, grad), &grad_g->last_direction,
                                     &grad_g->mirror_normal, &grad_source->frequency),
                       grad);

    diffraction_gradient grad_d;
    diffract_vjp(p, &s->edges, &grad, &grad_d, &grad_g->path);
    grad_source->frequency += wavenumber(grad_d.wavenumber);
    for (int j = 0; j < p->order; j++) {
        for (int face = 0; face < 2; face++)
            meet_face_vjp(r, s, j, face, &grad_d.edges[j], &grad_source->frequency);
        if (j && s->edges.has_passages)
            find_passage_vjp(r, g, j, &grad_d.passages[j], &grad_g->path, &grad_source->frequency);
        aim_at_edge_vjp(p, j, &s->edges.edges[j], &grad_d.edges[j], &grad_g->path);
    }
    grad_source->slope = grad_d.incident_slope;
    if (has_polarization(r))
        polarize_vjp(s->polarization, p->legs[0].unit, !option_is_set(r, DIFFRACTION_DIPOLE),
                     grad_d.incident.re, &grad_source->field.re, &grad_g->path.directions[0]);
    else
        grad_source->field = grad_d.incident;
}

RG_ROUTINE void diffraction_vjp(row *r, const diffraction_state *s) {
    const lookup *source = &s->geometry.source;
    path_row_gradient grad_geometry;
    source_gradient grad = {cv_zero(), cv_zero(), R(0), R(0)};
    memset(&grad_geometry, 0, sizeof grad_geometry);
    if (wants_field(r))
        find_field_vjp(r, s, &grad_geometry, &grad);
    load_path_vjp(r, &s->geometry, &grad_geometry);

    sink_frequency(r, grad.frequency);
    if (source->is_in_table)
        sink_at(r, DIFFRACTION_SOURCE_POWER, 0, source->index, &grad.power, 1);
    else
        sink(r, DIFFRACTION_SOURCE_POWER, &grad.power, 1);
    if (has_polarization(r))
        fetch3_vjp(r, DIFFRACTION_SOURCE_FIELD, source, &grad.field.re);
    else
        fetch_field_vjp(r, DIFFRACTION_SOURCE_FIELD, source, &grad.field);
    fetch_field_vjp(r, DIFFRACTION_SOURCE_SLOPE, source, &grad.slope);
}

RG_ROW_KERNEL(diffraction)
