/* How a kernel reads and writes the state of rays in flight, and finds where they have landed. */
#ifndef RG_PROPAGATE_FLIGHT_STATE_H
#define RG_PROPAGATE_FLIGHT_STATE_H

#include "math/complex.h"
#include "propagate/flight.h"
#include "scene/location.h"
#include "scene/spawn.h"
#include "wave/formulas/bounce.h"

RG_KERNEL scalar *column_of(const row *r, int column) {
    return (scalar *)state_column(r->job, column, sizeof(scalar));
}

/* Ranges and columns are padded, so whole lanes fit. */
RG_KERNEL real read_state(const row *r, int column) {
    return load_lanes(column_of(r, column) + r->first);
}

RG_KERNEL void write_state(const row *r, int column, real value) {
    store_lanes(column_of(r, column) + r->first, value);
}

RG_KERNEL vec3 read_state3(const row *r, int column) {
    return make3(read_state(r, column), read_state(r, column + 1), read_state(r, column + 2));
}

RG_KERNEL void write_state3(const row *r, int column, vec3 v) {
    write_state(r, column, v.x);
    write_state(r, column + 1, v.y);
    write_state(r, column + 2, v.z);
}

RG_KERNEL vec3 read_search_row(const row *r, int column) {
    real v[3];
    load_rows(v, column_of(r, column) + 3 * r->first, 3);
    return from_array(v);
}

RG_KERNEL void write_search_row(const row *r, int column, vec3 value) {
    real v[3] = {value.x, value.y, value.z};
    store_rows(column_of(r, column) + 3 * r->first, v, 3);
}

RG_KERNEL ints read_id(const row *r, int column) {
    return pick_int(lanes_in_use(r), load_int_lanes(state_ints(r->job, column) + r->first),
                    splat_int(-1));
}

/* Starts the next leg in the lanes that go on, and ends the others. */
RG_KERNEL void set_off(const row *r, mask goes_on, ints ray, vec3 origin, vec3 point,
                       vec3 direction) {
    write_search_row(r, STATE_ORIGINS, keep3(goes_on, origin));
    write_search_row(r, STATE_DIRECTIONS, keep3(goes_on, direction));
    write_state3(r, STATE_LAST_POINT, point);
    store_int_lanes(state_ints(r->job, STATE_RAY) + r->first,
                    pick_int(goes_on, ray, splat_int(-1)));
}

RG_KERNEL void end_rays(const row *r) {
    write_search_row(r, STATE_DIRECTIONS, zero3());
    store_int_lanes(state_ints(r->job, STATE_RAY) + r->first, splat_int(-1));
}

RG_KERNEL int leg_number(const row *r) { return (int)rg_dim(&r->job->dims, FLIGHT_LEG); }

RG_KERNEL cvec3 read_field(const row *r) {
    return cv_make(read_state3(r, STATE_FIELD), read_state3(r, STATE_FIELD + 3));
}

RG_KERNEL void write_field(const row *r, cvec3 field) {
    write_state3(r, STATE_FIELD, field.re);
    write_state3(r, STATE_FIELD + 3, field.im);
}

/* ---- Writing results by ray ---- */

/* `at` counts groups of `width`. */
RG_KERNEL void put(const row *r, int port, unsigned lanes, ints at, const real *values, int width) {
    RG_LIKE_LANES scalar staged[RG_LANES * 3];
    scalar *array = (scalar *)port_of(r, port)->value;
    RG_LIKE_LANES int32_t places[RG_LANES];
    if (!array)
        return;
    store_rows(staged, values, width);
    store_int_lanes(places, at);
    for (; lanes; lanes &= lanes - 1) {
        ptrdiff_t lane = rg_lowest_bit(lanes);
        memcpy(array + (ptrdiff_t)places[lane] * width, staged + lane * width,
               sizeof(scalar) * (size_t)width);
    }
}

RG_KERNEL void put3(const row *r, int port, unsigned lanes, ints at, vec3 value) {
    real v[3] = {value.x, value.y, value.z};
    put(r, port, lanes, at, v, 3);
}

RG_KERNEL void put_id(const row *r, int port, unsigned lanes, ints at, ints id) {
    RG_LIKE_LANES int32_t places[RG_LANES], ids[RG_LANES];
    int32_t *array = (int32_t *)port_of(r, port)->value;
    store_int_lanes(places, at);
    store_int_lanes(ids, id);
    for (; array && lanes; lanes &= lanes - 1)
        array[places[rg_lowest_bit(lanes)]] = ids[rg_lowest_bit(lanes)];
}

/* ---- The end of a leg ---- */

typedef struct landing {
    ints ray, face;
    mask hits;
    leg in;
    bounce out;
    vec3 normal; /* by the face's winding */
    vec3 origin; /* of the next search */
    placed_face placed;
    location at;
} landing;

/* The search follows rays that are moved off their faces. In float64, results are of the exact ray
 * beside that; in float32 the move is at the level of rounding, and they stay on the faces.
 * Given the placed face, this sets all but the ids, `hits` and the origin. */
RG_KERNEL void land_on_placed(const row *r, vec3 image, landing *l) {
    const placed_face *f = &l->placed;
    l->in.origin = read_state3(r, STATE_LAST_POINT);
    l->in.direction = read_search_row(r, STATE_DIRECTIONS);
    l->in.image = image;
    l->normal = f->normal.unit;
    vec3 searched_from = read_search_row(r, STATE_ORIGINS);
    locate(f->corners, searched_from, l->in.direction, &l->at);
    l->out = bounce_off(&l->in, f->corners[0], l->normal);
    if (!RG_DOUBLE) {
        real moved = dot(sub(searched_from, l->in.origin), l->in.direction) *
                     reciprocal_or_zero(dot(l->in.direction, l->in.direction));
        l->out.t = larger(l->at.t + moved, R(0));
        l->out.next.origin = l->at.p;
    }
}

/* Where the next search starts, for a ray that leaves its hit along this direction. */
RG_KERNEL vec3 restart(const row *r, const landing *l, vec3 direction) {
    return spawn_origin(r, FLIGHT_FRAMES, FLIGHT_SCENE_ORIGIN, &l->placed, l->at.p, l->at.weights,
                        read_search_row(r, STATE_ORIGINS), direction);
}

/* For a ray that is reflected. */
RG_KERNEL void land(const row *r, vec3 image, landing *l) {
    l->ray = read_id(r, STATE_RAY);
    l->face = read_id(r, STATE_FACE);
    l->hits = load_placed_face(r, read_id(r, STATE_SHAPE), l->face, &l->placed);
    land_on_placed(r, image, l);
    l->origin = restart(r, l, l->out.next.direction);
}

#endif
