/* Rays as searches see them, in float32 lanes: loading, boxes, instances, and accepting a hit. */
#ifndef RG_ACCEL_RAY_H
#define RG_ACCEL_RAY_H

#include "accel/ray_box.h"
#include "accel/ray_rows.h"
#include "accel/segment.h"

typedef struct ray {
    vec3 origin, direction;
    real tmin, tmax;
    vec3 aim; /* what the exact test takes: a ray's direction, or a segment's end */
} ray;

/* Beyond these bounds float32 overflows in the search, so such rays count as infinite or zero. */
RG_KERNEL mask is_in_range(vec3 point) {
    vec3 size = absolute3(point);
    real far = R(4 * RG_MAX_COORDINATE);
    return (size.x <= far) & (size.y <= far) & (size.z <= far);
}

RG_KERNEL mask is_usable(const ray *r) {
    real length = largest_component(absolute3(r->direction));
    return is_in_range(r->origin) & is_finite3(r->direction) & (length >= R(0x1p-80)) &
           (length <= R(0x1p80));
}

RG_KERNEL ray ray_along(const rg_segment_rules *rules, vec3 start, vec3 end) {
    ray r = {start, sub(end, start), R(0), R(RG_SEGMENT_LIMIT), end};
    if (rules->inset > 0)
        r.tmax = R(1) - larger(largest_component(absolute3(end)), splat(rules->inset)) * R(1e-6) *
                            normalize(r.direction).inverse_length;
    return r;
}

/* Loads rays or segments, and returns those that are active and in range. */
RG_KERNEL mask load_ray(const rg_ray_batch *batch, ray_rows rows, ray *r) {
    real v[3];
    load_ray_field(batch, &batch->origins, batch->world->origin, rows, v, 3);
    r->origin = from_array(v);
    load_ray_field(batch, &batch->directions, batch->segments ? batch->world->origin : NULL, rows,
                   v, 3);
    r->aim = r->direction = from_array(v);
    r->tmin = R(0);
    r->tmax = R(INFINITY);
    if (batch->tmin.value)
        load_ray_field(batch, &batch->tmin, NULL, rows, &r->tmin, 1);
    if (batch->tmax.value)
        load_ray_field(batch, &batch->tmax, NULL, rows, &r->tmax, 1);
    mask live = lane_numbers() < rows.count;
    if (batch->segments) {
        *r = ray_along(batch->segments, r->origin, r->aim);
        live &= is_in_range(r->origin) & is_in_range(r->aim);
    }
    if (batch->active.value) {
        char staged[RG_LANES];
        live &= load_some_flags((const uint8_t *)joined_rows(&batch->active, rows, 1, staged),
                                batch->active.broadcast ? 1 : rows.count);
    }
    return live;
}

RG_KERNEL vec3 splat3(const float *v) { return make3(splat(v[0]), splat(v[1]), splat(v[2])); }

/* Where each ray enters its box, or infinity if it does not. */
RG_KERNEL real enter_boxes(vec3 low, vec3 high, const ray *r, vec3 inverse) {
    vec3 a = plane_distances(low, r->origin, inverse),
         b = plane_distances(high, r->origin, inverse);
    real entry = box_entry(smaller3(a, b), r->tmin);
    return pick(entry <= box_exit(larger3(a, b), r->tmax), entry, R(INFINITY));
}

RG_KERNEL real enter_box(const rg_box *box, const ray *r, vec3 inverse) {
    return enter_boxes(splat3((const float *)&box->low), splat3((const float *)&box->high), r,
                       inverse);
}

/* Returns the rays that could hit something. *id is what each has found so far. */
RG_KERNEL mask load_usable_rays(const rg_ray_batch *batch, ray_rows rows, ray *r, ints *id) {
    mask live = load_ray(batch, rows, r);
    *id = pick_int(live, splat_int(-1), splat_int(batch->segments ? RG_INERT_SEGMENT : -1));
    return live & is_usable(r) & (r->tmin < r->tmax);
}

/* The same, without those that miss the world's box. */
RG_KERNEL mask admit_rays(const rg_ray_batch *batch, ray_rows rows, ray *r, vec3 *inverse,
                          ints *id) {
    mask live = load_usable_rays(batch, rows, r, id);
    *inverse = invert_direction(r->direction);
    return live & (enter_box(&batch->world->bounds, r, *inverse) < R(INFINITY));
}

/* The t of a hit beyond tmin, or infinity. All vectors have the dominant axis last. */
RG_KERNEL real hit_distance(vec3 origin, vec3 direction, real tmin, real floor,
                            const vec3 *corners) {
    crossing c = cross_triangle(origin, direction, corners);
    real t = narrow(c.t);
    return pick(c.inside & (t > tmin), larger(t, floor), R(INFINITY));
}

/* The lanes where a hit of face `id`, unless that is -1 or ignored, comes before the best so far.
 */
RG_KERNEL mask improves(const rg_ray_batch *batch, ray_rows rows, real t, ints id, real best,
                        ints best_id) {
    mask better = (id >= 0) & ((t < best) | ((t == best) & (id < best_id)));
    if (!batch->segments || !batch->segments->ignored.ids)
        return better;
    for (unsigned left = mask_bits(better); left; left &= left - 1) {
        int lane = rg_lowest_bit(left);
        if (is_ignored(&batch->segments->ignored, rows.first + row_offset(rows.line, lane),
                       LANE(id, lane)))
            LANE(better, lane) = 0;
    }
    return better;
}

/* The two words of a `steering`, little end first. */
RG_KERNEL void steer(vec3 inverse, dominant_axis axis, ints *first, ints *second) {
    ints x = to_bits(inverse.x) >> 31, y = to_bits(inverse.y) >> 31, z = to_bits(inverse.z) >> 31;
    *first = (x & 0x01000020) | (y & 0x02002000) | (z & 0x04200000) | 0x804000;
    *second = pick_int(axis.is_x, splat_int(0x000804),
                       pick_int(axis.is_y, splat_int(0x040008), splat_int(0x080400)));
}

RG_KERNEL dominant_axis steered_axis(ints second) {
    dominant_axis axis = {second == 0x000804, second == 0x040008};
    return axis;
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

#endif
