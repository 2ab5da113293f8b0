/* Rays as searches see them, in float32 lanes: loading, boxes, instances, and accepting a hit. */
#ifndef RG_ACCEL_RAY_H
#define RG_ACCEL_RAY_H

#include "accel/ray_search.h"
#include "accel/triangle.h"
#include "math/lane_memory.h"

typedef struct ray {
    vec3 origin, direction;
    real tmin, tmax;
} ray;

RG_KERNEL void load_ray_field(const rg_ray_batch *batch, const rg_port_data *field,
                              const double *offset, int64_t first, int count, real *out,
                              int width) {
    int64_t start = field->broadcast ? 0 : first * width;
    count = field->broadcast ? 1 : count;
    if (batch->precision == RG_FLOAT32) {
        load_some_rows(out, (const float *)field->value + start, width, count);
        return;
    }
    const double *rows = (const double *)field->value + start;
    for (int k = 0; k < width; k++) {
        wide column = splat_wide(0);
#pragma GCC unroll 8
        for (int lane = 0; lane < RG_LANES; lane++)
            LANE(column, lane) = rows[RG_MIN(lane, count - 1) * width + k];
        out[k] = narrow(column - splat_wide(offset ? offset[k] : 0));
    }
}

/* Beyond these bounds float32 overflows in the search, so such rays count as infinite or zero. */
RG_KERNEL mask is_usable(const ray *r) {
    vec3 position = absolute3(r->origin);
    real far = R(4 * RG_MAX_COORDINATE), length = largest_component(absolute3(r->direction));
    return (position.x <= far) & (position.y <= far) & (position.z <= far) &
           is_finite3(r->direction) & (length >= R(0x1p-80)) & (length <= R(0x1p80));
}

/* Loads `count` rays and returns those that are not inert. */
RG_KERNEL mask load_ray(const rg_ray_batch *batch, int64_t first, int count, ray *r) {
    real v[3];
    load_ray_field(batch, &batch->origins, batch->world->origin, first, count, v, 3);
    r->origin = from_array(v);
    load_ray_field(batch, &batch->directions, NULL, first, count, v, 3);
    r->direction = from_array(v);
    r->tmin = R(0);
    r->tmax = R(INFINITY);
    if (batch->tmin.value)
        load_ray_field(batch, &batch->tmin, NULL, first, count, &r->tmin, 1);
    if (batch->tmax.value)
        load_ray_field(batch, &batch->tmax, NULL, first, count, &r->tmax, 1);
    mask live = is_usable(r) & (r->tmin < r->tmax) & (lane_numbers() < count);
    if (batch->active.value) {
        bool one = batch->active.broadcast;
        live &= load_some_flags((const uint8_t *)batch->active.value + (one ? 0 : first),
                                one ? 1 : count);
    }
    return live;
}

/* 1 / direction, finite and with its sign, so that no box test ever multiplies 0 by infinity. */
RG_KERNEL vec3 invert_direction(vec3 d) {
    real most = R(FLT_MAX);
    return larger3(smaller3(make3(R(1) / d.x, R(1) / d.y, R(1) / d.z), make3(most, most, most)),
                   make3(-most, -most, -most));
}

/* How far a ray goes to reach each of three planes. */
RG_KERNEL vec3 plane_distances(vec3 planes, vec3 origin, vec3 inverse) {
    vec3 gap = sub(planes, origin);
    return make3(gap.x * inverse.x, gap.y * inverse.y, gap.z * inverse.z);
}

/* The entry is pulled in by more than the rounding of both ends and of a hit's own t, so a box
 * that holds a hit passes entry <= exit, and has entry <= t. */
RG_KERNEL real box_entry(vec3 near, real tmin) {
    return larger(larger(near.x, near.y), larger(near.z, tmin)) * R(1 - 0x1p-20);
}

RG_KERNEL real box_exit(vec3 far, real tmax) {
    return smaller(smaller(far.x, far.y), smaller(far.z, tmax));
}

RG_KERNEL vec3 splat3(const float *v) { return make3(splat(v[0]), splat(v[1]), splat(v[2])); }

/* Where each ray enters one box, or infinity if it does not. */
RG_KERNEL real enter_box(const rg_box *box, const ray *r, vec3 inverse) {
    vec3 a = plane_distances(splat3((const float *)&box->low), r->origin, inverse);
    vec3 b = plane_distances(splat3((const float *)&box->high), r->origin, inverse);
    real entry = box_entry(smaller3(a, b), r->tmin);
    return pick(entry <= box_exit(larger3(a, b), r->tmax), entry, R(INFINITY));
}

/* Rays that surely hit: t and the weights are inside their ranges by more than `slack`, which is
 * several times their rounding error. The search decides the others. */
RG_KERNEL mask surely_hits(const rg_wall *wall, const ray *r) {
    vec3 normal = splat3(wall->normal), from = sub(r->origin, splat3(wall->corner));
    vec3 ones = make3(R(1), R(1), R(1));
    real per_t = R(-1) / dot(normal, r->direction), t = dot(normal, from) * per_t;
    real speed = dot(absolute3(r->direction), ones);
    real slack =
        (dot(absolute3(from), ones) + t * speed) * absolute(per_t) * R(0x1p-19) + R(FLT_MIN);
    vec3 point = add_scaled(from, r->direction, t);
    real u = dot(point, splat3(wall->gradients[0])), v = dot(point, splat3(wall->gradients[1]));
    return (t > r->tmin) & (t - slack > r->tmin) & (t + slack < r->tmax) &
           (smaller(smaller(u, v), R(1) - u - v) >
            slack * speed * splat(wall->steepness) + R(0x1p-20));
}

/* How much trying the walls has paid off lately; at 0 a search stops trying. */
enum { WALL_CREDIT = 16 * RG_WIDTH };

RG_KERNEL int initial_wall_credit(const rg_ray_batch *batch) {
    return batch->blocked && batch->world->wall_count ? WALL_CREDIT : 0;
}

/* Loads `count` rays, and settles those that need no search: *id is 0 for one that a wall blocks,
 * and otherwise -1. Returns the rest. */
RG_KERNEL mask admit_rays(const rg_ray_batch *batch, int64_t first, int count, int *wall_credit,
                          ray *r, vec3 *inverse, ints *id) {
    mask live = load_ray(batch, first, count, r);
    *id = splat_int(-1);
    if (*wall_credit > 0) {
        mask blocked = splat_int(0);
        for (int k = 0; k < batch->world->wall_count; k++)
            blocked |= surely_hits(&batch->world->walls[k], r);
        *id = pick_int(live & blocked, splat_int(0), *id);
        *wall_credit += 8 * __builtin_popcount(mask_bits(live & blocked)) - RG_LANES;
        live &= invert(blocked);
    }
    *inverse = invert_direction(r->direction);
    return live & (enter_box(&batch->world->bounds, r, *inverse) < R(INFINITY));
}

RG_KERNEL vec3 map_to_object(const rg_instance *instance, vec3 v, bool is_point) {
    wide w[3] = {widen(v.x), widen(v.y), widen(v.z)};
    real out[3];
    for (int k = 0; k < 3 && is_point; k++)
        w[k] -= instance->position[k];
    for (int k = 0; k < 3; k++) {
        const double *m = instance->to_object[k];
        out[k] = narrow(w[0] * m[0] + w[1] * m[1] + w[2] * m[2]);
    }
    return from_array(out);
}

/* Moves world rays into an instance, and returns the least t that a hit there may report:
 * infinity for rays that stay out. Rounding in the move could put a hit before the instance's
 * world box, where a search may have culled it, so hits are clamped to the entry. */
RG_KERNEL real enter_instance(const rg_instance *instance, ray *r, vec3 inverse) {
    real floor = enter_box(&instance->bounds, r, inverse);
    r->origin = map_to_object(instance, r->origin, true);
    r->direction = map_to_object(instance, r->direction, false);
    return pick(is_usable(r), floor, R(INFINITY));
}

/* The t of a hit beyond tmin, or infinity. All vectors have the dominant axis last. */
RG_KERNEL real hit_distance(vec3 origin, vec3 direction, real tmin, real floor,
                            const vec3 *corners) {
    crossing c = cross_triangle(origin, direction, corners);
    real t = narrow(c.t);
    return pick(c.inside & (t > tmin), larger(t, floor), R(INFINITY));
}

/* Byte offsets that steer a ray through nodes and leaves without branches. */
typedef struct steering {
    uint8_t near_rows[3]; /* of a node's near bounds; ^ 32 gives the far ones */
    uint8_t octant;
    uint8_t axes[3]; /* 4 * axis, with the dominant one last */
    uint8_t unused;
} steering;

/* The two words of a `steering`, little end first. */
RG_KERNEL void steer(vec3 inverse, dominant_axis axis, ints *words) {
    ints x = to_bits(inverse.x) >> 31, y = to_bits(inverse.y) >> 31, z = to_bits(inverse.z) >> 31;
    words[0] = (x & 0x01000020) | (y & 0x02002000) | (z & 0x04200000) | 0x804000;
    words[1] = pick_int(axis.is_x, splat_int(0x000804),
                        pick_int(axis.is_y, splat_int(0x040008), splat_int(0x080400)));
}

/* The near or far planes of a node's slots, from slot `first`. */
RG_KERNEL vec3 load_planes(const void *bounds, const steering *s, bool far, int first) {
    const char *rows = (const char *)bounds + (size_t)first * sizeof(float);
    size_t flip = far ? 32 : 0;
    return make3(load_lanes(rows + (s->near_rows[0] ^ flip)),
                 load_lanes(rows + (s->near_rows[1] ^ flip)),
                 load_lanes(rows + (s->near_rows[2] ^ flip)));
}

RG_KERNEL const float *steered(const void *base, const steering *s, int k, size_t stride) {
    return (const float *)((const char *)base + s->axes[k] * stride);
}

/* A leaf's corners with the dominant axis last: slots from `slot` on, or that one in all lanes. */
RG_KERNEL void load_corners(const char *leaf, const steering *s, int slot, bool one,
                            vec3 *corners) {
#pragma GCC unroll 3
    for (int corner = 0; corner < 3; corner++) {
        real v[3];
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++) {
            const float *at =
                steered(leaf, s, k, RG_WIDTH) + (ptrdiff_t)corner * 3 * RG_WIDTH + slot;
            v[k] = one ? splat(*at) : load_lanes(at);
        }
        corners[corner] = from_array(v);
    }
}

RG_KERNEL void store_ray_results(const rg_ray_batch *batch, int64_t first, int count, ints id,
                                 real t) {
    if (batch->blocked) {
        store_some_flags(batch->blocked + first, id >= 0, count);
        return;
    }
    store_some_ints(batch->id + first, id, 1, count);
    t = pick(id >= 0, t, R(INFINITY));
    if (batch->t)
        store_some_rows(batch->t + first, &t, 1, count);
}

#endif
