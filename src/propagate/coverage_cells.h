/* Where rays in flight cross the cells of a radio map: those of a rectangle, which blocks nothing,
 * or else the scene's last faces. */
#ifndef RG_PROPAGATE_COVERAGE_CELLS_H
#define RG_PROPAGATE_COVERAGE_CELLS_H

#include "propagate/coverage.h"
#include "propagate/flight_state.h"

typedef struct map_cells {
    bool are_faces;
    scalar_int columns, rows, first_face;
    vec3 corner, normal, per_meter[2]; /* columns and rows, along the rectangle */
    real area;
} map_cells;

RG_ROUTINE void prepare_cells(const rg_job *job, map_cells *m) {
    const scalar *given = (const scalar *)job->ports[COVER_RECTANGLE].value;
    m->columns = (scalar_int)job->options[COVER_COLUMNS];
    m->rows = (scalar_int)job->options[COVER_ROWS];
    m->are_faces = !given;
    m->first_face = (scalar_int)rg_dim(&job->dims, 'G') - (given ? 0 : m->columns * m->rows);
    if (!given)
        return;
    vec3 parts[3], gradients[3];
    for (ptrdiff_t k = 0; k < 3; k++)
        parts[k] = make3(splat(given[3 * k]), splat(given[3 * k + 1]), splat(given[3 * k + 2]));
    polar normal = normalize(accurate_cross(parts[1], parts[2]));
    weight_gradients(parts + 1, normal, gradients);
    m->corner = parts[0];
    m->normal = normal.unit;
    m->per_meter[0] = scale(gradients[1], R(m->columns));
    m->per_meter[1] = scale(gradients[2], R(m->rows));
    m->area = normal.length / R((double)m->columns * (double)m->rows);
}

typedef struct cell_crossing {
    ints cell; /* or -1 */
    vec3 point;
    real section; /* the cell's area, as the ray sees it */
} cell_crossing;

/* Points within their own rounding of the rectangle's plane lie in it. */
RG_KERNEL real height_over_cells(const map_cells *m, vec3 point) {
    real height = dot(sub(point, m->corner), m->normal);
    real size = dot(add(absolute3(point), absolute3(m->corner)), absolute3(m->normal));
    return keep(absolute(height) > size * R(RG_DOUBLE ? 0x1p-50 : 0x1p-22), height);
}

/* Of a ray without end. */
RG_KERNEL cell_crossing cross_rectangle(const map_cells *m, vec3 origin, vec3 direction) {
    real facing = dot(direction, m->normal), height = height_over_cells(m, origin);
    cell_crossing c = {splat_int(-1), origin, m->area * absolute(facing)};
    if (!any_of((facing < R(0)) != (height < R(0))))
        return c;
    real t = -height / facing;
    vec3 offset = add_scaled(sub(origin, m->corner), direction, t);
    real u = dot(offset, m->per_meter[0]), v = dot(offset, m->per_meter[1]);
    mask near = (t > R(0)) & (u >= R(0)) & (v >= R(0)) & (u + v < R(1 << 30));
    ints i = RG_CONVERT(keep(near, u), ints), j = RG_CONVERT(keep(near, v), ints);
    mask inside = near & (i < m->columns) & (j < m->rows);
    c.cell = pick_int(inside, pick_int(inside, j, splat_int(0)) * m->columns + i, splat_int(-1));
    c.point = add(m->corner, offset);
    return c;
}

/* The lanes whose next leg could cross a cell. */
RG_KERNEL mask heads_for_cells(const map_cells *m, vec3 origin, vec3 direction) {
    return m->are_faces ? all_lanes() : cross_rectangle(m, origin, direction).cell >= 0;
}

/* What a leg's kernel keeps from one row to the next. Neighbors mostly land on the same face. */
typedef struct steering_state {
    map_cells cells;
    landing last;
    ints placed_ids; /* of the faces in that */
} steering_state;

RG_KERNEL void prepare_steering(const rg_job *job, steering_state *s) {
    prepare_cells(job, &s->cells);
    s->placed_ids = splat_int(-1);
}

RG_ROUTINE void land_on_faces(const row *r, steering_state *s) {
    landing *l = &s->last;
    if (any_of(l->hits & (l->face != s->placed_ids))) {
        (void)load_placed_face(r, read_id(r, STATE_SHAPE), l->face, &l->placed);
        s->placed_ids = l->face;
    }
    land_on_placed(r, zero3(), l);
}

/* Without a hit in any lane, it sets only the ids, `hits`, `in`, and the end's origin. */
RG_KERNEL const landing *end_leg(const row *r, steering_state *s) {
    landing *l = &s->last;
    l->ray = read_id(r, STATE_RAY);
    l->face = read_id(r, STATE_FACE);
    l->hits = l->face >= 0;
    if (any_of(l->hits)) {
        land_on_faces(r, s);
    } else {
        l->out.next.origin = l->in.origin = read_state3(r, STATE_LAST_POINT);
        l->in.direction = read_search_row(r, STATE_DIRECTIONS);
    }
    return l;
}

RG_ROUTINE vec3 leave_face(const row *r, const landing *l, vec3 direction) {
    return restart(r, l, direction);
}

RG_KERNEL mask is_on_cell(const map_cells *m, const landing *l) {
    return l->hits & (l->face >= m->first_face);
}

/* A leg that ends in the rectangle's plane crosses it, and one that starts there does not. */
RG_KERNEL cell_crossing cross_cells(const map_cells *m, const landing *l, mask counts) {
    cell_crossing c = {splat_int(-1), l->out.next.origin, R(1)};
    if (!m->are_faces) {
        c = cross_rectangle(m, l->in.origin, l->in.direction);
        real rest = height_over_cells(m, l->out.next.origin) * dot(l->in.direction, m->normal);
        counts &= invert(l->hits & (rest < R(0)));
    } else if (any_of(l->hits)) {
        c.cell = l->face - m->first_face;
        c.section = R(0.5) * l->placed.normal.length * absolute(dot(l->in.direction, l->normal));
        counts &= is_on_cell(m, l);
    }
    c.cell = pick_int(counts & (c.section > R(0)), c.cell, splat_int(-1));
    return c;
}

RG_KERNEL int64_t first_term(const row *r) { return leg_number(r) * r->job->chunk_rows + r->first; }

RG_KERNEL void list_cells(const row *r, const cell_crossing *c) {
    store_some_ints(port_of(r, COVER_GAIN)->term_index + first_term(r), c->cell, 1, r->count);
}

RG_KERNEL void record_crossing(const row *r, const cell_crossing *c, real value, ints id,
                               real depth) {
    scalar *records = (scalar *)port_of(r, COVER_RECORDS)->value;
    real record[COVER_RECORD_WIDTH] = {c->point.x, c->point.y,    c->point.z,
                                       value,      from_bits(id), depth};
    store_some_rows(records + first_term(r) * COVER_RECORD_WIDTH, record, COVER_RECORD_WIDTH,
                    r->count);
}

/* A term and its magnified square. */
RG_KERNEL void with_square(real value, real *terms) {
    terms[0] = value;
    terms[1] = (value * R(COVER_MAGNIFIER)) * (value * R(COVER_MAGNIFIER));
}

typedef struct recalled {
    ints cell, id;
    vec3 point;
    real value, depth;
} recalled;

/* The crossings that rows of COVER_LIST name. Returns the lanes that have one. */
RG_ROUTINE mask recall_crossing(const row *r, recalled *c) {
    ints entry[2];
    real record[COVER_RECORD_WIDTH];
    load_ints(r, COVER_LIST, entry, 2);
    mask live = lanes_in_use(r) & (entry[1] >= 0);
    gather(r, COVER_RECORDS, pick_int(live, entry[0], splat_int(0)), record, COVER_RECORD_WIDTH);
    c->cell = pick_int(live, entry[1], splat_int(0));
    c->id = pick_int(live, to_bits(record[COVER_RECORD_ID]), splat_int(0));
    c->point = keep3(live, from_array(record));
    c->value = keep(live, record[COVER_RECORD_VALUE]);
    c->depth = keep(live, record[COVER_RECORD_DEPTH]);
    return live;
}

#endif
