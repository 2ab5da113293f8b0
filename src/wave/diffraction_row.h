/* The geometry of a row of the diffraction kernels: loading it, its outputs, and their adjoint. */
#ifndef RG_WAVE_DIFFRACTION_ROW_H
#define RG_WAVE_DIFFRACTION_ROW_H

#include "wave/diffraction.h"
#include "wave/formulas/edge_path.h"
#include "wave/materials.h"

/* Where a row finds an input: in a table, or among its own columns. */
typedef struct lookup {
    bool is_in_table;
    int slot;
    ints index;
} lookup;

RG_ROUTINE vec3 fetch3(const row *r, int port, const lookup *e) {
    if (e->is_in_table)
        return gather3(r, port, e->index);
    return port_of(r, port)->width == 3 ? load3(r, port) : load_slot3(r, port, e->slot);
}

RG_ROUTINE void fetch3_vjp(row *r, int port, const lookup *e, const vec3 *grad) {
    if (e->is_in_table)
        sink3_at(r, port, e->slot, e->index, *grad);
    else if (port_of(r, port)->width == 3)
        sink3(r, port, *grad);
    else
        sink_slot3(r, port, e->slot, *grad);
}

RG_KERNEL lookup make_lookup(bool is_in_table, int slot, mask used, ints index) {
    lookup e = {is_in_table, slot, pick_int(used, index, splat_int(0))};
    return e;
}

RG_KERNEL bool option_is_set(const row *r, int option) { return r->job->options[option] != 0; }

/* The bounce after the last edge. Lanes without one have a normal of zero, which mirrors nothing.
 */
typedef struct suffix {
    bool is_given;
    mask exists;
    lookup at;
    vec3 point;
    polar normal;
    real share, per_height; /* of the last leg, up to the mirror; 1 / both ends' heights together */
} suffix;

typedef struct path_row {
    edge_path path;
    lookup source, target, wedges[MOST_EDGES];
    ints cell;
    suffix mirror;
    vec3 true_target, last_point, last_direction; /* the path's own target is the image of this */
} path_row;

RG_KERNEL mask load_path_ids(const row *r, path_row *s) {
    mask live = load_flag(r, DIFFRACTION_ACTIVE);
    bool has_ids = has(r, DIFFRACTION_IDS), has_wedge_ids = has(r, DIFFRACTION_WEDGE_IDS);
    ints ids[4] = {splat_int(0), splat_int(0), splat_int(0), splat_int(-1)};
    if (has_ids)
        load_ints(r, DIFFRACTION_IDS, ids, 4);
    live &= (ids[DIFFRACTION_SOURCE_ID] >= 0) & (ids[DIFFRACTION_TARGET_ID] >= 0);

    edge_path *p = &s->path;
    p->order = has_wedge_ids ? port_of(r, DIFFRACTION_WEDGE_IDS)->width
                             : port_of(r, DIFFRACTION_WEDGE_START)->width / 3;
    for (int j = 0; j < MOST_LEGS; j++) {
        p->present[j] = splat_int(0);
        if (j >= p->order)
            continue;
        ints id = has_wedge_ids ? load_slot_int(r, DIFFRACTION_WEDGE_IDS, j) : splat_int(j);
        p->present[j] = (j ? p->present[j - 1] : live) & (id >= 0);
        s->wedges[j] = make_lookup(has_wedge_ids, j, p->present[j], id);
        live &= j ? invert(p->present[j]) | (id != s->wedges[j - 1].index) : p->present[0];
    }
    s->source = make_lookup(has_ids, 0, live, ids[DIFFRACTION_SOURCE_ID]);
    s->target = make_lookup(has_ids, 0, live, ids[DIFFRACTION_TARGET_ID]);
    s->cell = pick_int(live, ids[DIFFRACTION_CELL], splat_int(-1));
    s->mirror.is_given = has(r, DIFFRACTION_MIRROR_POINT);
    s->mirror.exists = s->mirror.is_given ? live & (ids[DIFFRACTION_MIRROR_ID] >= 0) : splat_int(0);
    s->mirror.at = make_lookup(has_ids, 0, s->mirror.exists, ids[DIFFRACTION_MIRROR_ID]);
    return live;
}

/* A spare slot is all zeros, whatever the table's first wedge holds. */
RG_KERNEL void load_wedge(const row *r, path_row *s, int j) {
    edge_path *p = &s->path;
    vec3 *parts[4] = {&p->wedges[j].start, &p->wedges[j].end, &p->wedges[j].n0, &p->wedges[j].n1};
    for (int k = 0; k < 4; k++)
        *parts[k] = keep3(p->present[j], fetch3(r, DIFFRACTION_WEDGE_START + k, &s->wedges[j]));
    if (p->has_fractions) {
        real fraction;
        load_columns(r, DIFFRACTION_FRACTIONS, j, &fraction, 1);
        p->fractions[j] = widen(keep(p->present[j], fraction));
    }
}

RG_KERNEL mask cross_mirror(path_row *s) {
    suffix *m = &s->mirror;
    real before = dot(sub(s->last_point, m->point), m->normal.unit);
    real after = dot(sub(s->true_target, m->point), m->normal.unit);
    m->per_height = reciprocal_or_zero(before + after);
    m->share = before * m->per_height;
    return ((m->share > R(0)) & (after * m->per_height > R(0))) | invert(m->exists);
}

/* Returns the rows whose path exists. */
RG_ROUTINE mask load_path(const row *r, path_row *s) {
    edge_path *p = &s->path;
    suffix *m = &s->mirror;
    mask live = load_path_ids(r, s);
    p->has_fractions = has(r, DIFFRACTION_FRACTIONS);
    for (int j = 0; j < p->order; j++)
        load_wedge(r, s, j);
    s->true_target = fetch3(r, DIFFRACTION_TARGET, &s->target);
    p->source = widen3(fetch3(r, DIFFRACTION_SOURCE, &s->source));
    p->target = widen3(s->true_target);
    if (m->is_given) {
        vec3 normal = keep3(m->exists, fetch3(r, DIFFRACTION_MIRROR_NORMAL, &m->at));
        m->point = keep3(m->exists, fetch3(r, DIFFRACTION_MIRROR_POINT, &m->at));
        m->normal = normalize(normal);
        p->target = wide_mirror_point(p->target, widen3(m->point), widen3(normal));
    }
    find_edge_path(p, live);

    live = p->exists;
    s->last_point = narrow3(p->points[1]);
    s->last_direction = p->legs[1].unit;
    for (int j = 0; j < p->order; j++) {
        if (!option_is_set(r, DIFFRACTION_FINITE_EDGES))
            live &= p->is_within[j];
        if (j) {
            s->last_point = pick3(p->present[j], narrow3(p->points[j + 1]), s->last_point);
            s->last_direction = pick3(p->present[j], p->legs[j + 1].unit, s->last_direction);
        }
    }
    return m->is_given ? live & cross_mirror(s) : live;
}

RG_KERNEL int point_slots(const row *r) { return port_of(r, DIFFRACTION_POINTS)->width / 3; }

RG_KERNEL vec3 mirror_crossing(const path_row *s) {
    if (!s->mirror.is_given)
        return s->last_point;
    return add_scaled(s->last_point, sub(narrow3(s->path.target), s->last_point), s->mirror.share);
}

RG_ROUTINE void emit_path(const row *r, const path_row *s, bool stops_at_ends) {
    const edge_path *p = &s->path;
    emit_flag(r, DIFFRACTION_VALID, all_lanes());
    for (int j = 0; j < point_slots(r) && wants(r, DIFFRACTION_POINTS); j++) {
        vec3 point =
            j < p->order ? keep3(p->present[j], narrow3(p->points[j + 1])) : mirror_crossing(s);
        if (stops_at_ends && j < p->order)
            point =
                pick3(p->is_within[j], point,
                      pick3(narrow(p->fractions[j]) < R(0), p->wedges[j].start, p->wedges[j].end));
        real v[3] = {point.x, point.y, point.z};
        if (point_slots(r) == 1)
            emit(r, DIFFRACTION_POINTS, v, 3);
        else
            emit_columns(r, DIFFRACTION_POINTS, 3 * j, v, 3);
    }
    emit3(r, DIFFRACTION_DIRECTION,
          s->mirror.is_given ? mirror(s->last_direction, s->mirror.normal.unit)
                             : s->last_direction);
    real delay = narrow(p->length * (1 / RG_LIGHT_SPEED));
    emit_or(r, DIFFRACTION_DELAY, &delay, 1, R(INFINITY));
}

typedef struct path_row_gradient {
    real length;
    vec3 last_point, last_direction, image, true_target;
    vec3 mirror_point, mirror_normal; /* the second is of the unit vector */
    edge_path_gradient path;
} path_row_gradient;

RG_KERNEL void mirror_crossing_vjp(const path_row *s, vec3 grad, path_row_gradient *g) {
    const suffix *m = &s->mirror;
    accumulate(&g->last_point, grad);
    if (!m->is_given)
        return;
    real grad_share = dot(grad, sub(narrow3(s->path.target), s->last_point)) * m->per_height;
    real grad_before = grad_share * (R(1) - m->share), grad_after = -grad_share * m->share;
    accumulate(&g->image, scale(grad, m->share));
    accumulate(&g->last_point, add_scaled(scale(grad, -m->share), m->normal.unit, grad_before));
    accumulate(&g->true_target, scale(m->normal.unit, grad_after));
    accumulate(&g->mirror_point, scale(m->normal.unit, -(grad_before + grad_after)));
    accumulate(&g->mirror_normal, add_scaled(scale(sub(s->last_point, m->point), grad_before),
                                             sub(s->true_target, m->point), grad_after));
}

RG_KERNEL void emit_path_vjp(const row *r, const path_row *s, path_row_gradient *g) {
    const edge_path *p = &s->path;
    for (int j = 0; j < point_slots(r) && wants(r, DIFFRACTION_POINTS); j++) {
        real v[3];
        cotangent_columns(r, DIFFRACTION_POINTS, 3 * j, v, 3);
        if (j < p->order)
            accumulate(&g->path.points[j + 1], keep3(p->present[j], from_array(v)));
        else
            mirror_crossing_vjp(s, from_array(v), g);
    }
    vec3 grad = cotangent3(r, DIFFRACTION_DIRECTION);
    if (s->mirror.is_given)
        grad = mirror_vjp(s->last_direction, s->mirror.normal.unit, grad, &g->mirror_normal);
    accumulate(&g->last_direction, grad);
    real grad_delay;
    cotangent(r, DIFFRACTION_DELAY, &grad_delay, 1);
    g->length += grad_delay * R(1 / RG_LIGHT_SPEED);
}

/* Adds the cotangents of emit_path's outputs to `g`, and sinks all of it. */
RG_KERNEL void load_path_vjp(row *r, const path_row *s, path_row_gradient *g) {
    const edge_path *p = &s->path;
    const suffix *m = &s->mirror;
    emit_path_vjp(r, s, g);
    for (int j = 0; j < p->order; j++) {
        accumulate(&g->path.points[j + 1], keep3(is_last_edge(p, j), g->last_point));
        accumulate(&g->path.directions[j + 1], keep3(is_last_edge(p, j), g->last_direction));
    }
    wedge grad_wedges[MOST_EDGES];
    vec3 grad_source, grad_target;
    find_edge_path_vjp(p, &g->path, g->length, grad_wedges, &grad_source, &grad_target);
    if (m->is_given) {
        grad_target =
            mirror_point_vjp(s->true_target, m->point, m->normal.unit, add(grad_target, g->image),
                             &g->mirror_point, &g->mirror_normal);
        accumulate(&grad_target, g->true_target);
        vec3 grad_normal = normalize_vjp(m->normal, g->mirror_normal);
        fetch3_vjp(r, DIFFRACTION_MIRROR_POINT, &m->at, &g->mirror_point);
        fetch3_vjp(r, DIFFRACTION_MIRROR_NORMAL, &m->at, &grad_normal);
    }
    fetch3_vjp(r, DIFFRACTION_SOURCE, &s->source, &grad_source);
    fetch3_vjp(r, DIFFRACTION_TARGET, &s->target, &grad_target);
    for (int j = 0; j < p->order; j++) {
        const wedge *w = &grad_wedges[j];
        const vec3 *parts[4] = {&w->start, &w->end, &w->n0, &w->n1};
        for (int k = 0; k < 4; k++)
            fetch3_vjp(r, DIFFRACTION_WEDGE_START + k, &s->wedges[j], parts[k]);
    }
}

#endif
