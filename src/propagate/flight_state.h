/* How a kernel reads and writes the state of rays in flight, and finds where they have landed. */
#ifndef RG_PROPAGATE_FLIGHT_STATE_H
#define RG_PROPAGATE_FLIGHT_STATE_H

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

RG_KERNEL int leg_number(const row *r) { return (int)rg_dim(&r->job->dims, FLIGHT_LEG); }

typedef struct landing {
    ints ray, face;
    mask hits;
    leg in;
    bounce out;
    vec3 normal; /* by the face's winding */
    vec3 origin; /* of the next search */
} landing;

/* The search follows rays that are moved off their faces. In float64, results are of the exact ray
 * beside that; in float32 the move is at the level of rounding, and they stay on the faces. */
RG_KERNEL void land(const row *r, vec3 image, landing *l) {
    l->ray = read_id(r, STATE_RAY);
    l->face = read_id(r, STATE_FACE);
    placed_face f;
    l->hits = load_placed_face(r, read_id(r, STATE_SHAPE), l->face, &f);
    l->in.origin = read_state3(r, STATE_LAST_POINT);
    l->in.direction = read_search_row(r, STATE_DIRECTIONS);
    l->in.image = image;
    l->normal = f.normal.unit;
    vec3 searched_from = read_search_row(r, STATE_ORIGINS);
    location at;
    locate(f.corners, searched_from, l->in.direction, &at);
    l->out = bounce_off(&l->in, f.corners[0], l->normal);
    if (!RG_DOUBLE) {
        real moved = dot(sub(searched_from, l->in.origin), l->in.direction) *
                     reciprocal_or_zero(dot(l->in.direction, l->in.direction));
        l->out.t = larger(at.t + moved, R(0));
        l->out.next.origin = at.p;
    }
    l->origin = spawn_origin(r, FLIGHT_FRAMES, FLIGHT_SCENE_ORIGIN, &f, at.p, at.weights,
                             searched_from, l->out.next.direction);
}

#endif
