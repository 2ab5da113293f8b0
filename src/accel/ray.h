/* Rays as searches see them, in float32 lanes: loading, boxes, instances, and accepting a hit. */
#ifndef RG_ACCEL_RAY_H
#define RG_ACCEL_RAY_H

#include "accel/ray_search.h"
#include "accel/segment.h"
#include "math/lane_memory.h"

typedef struct ray {
    vec3 origin, direction;
    real tmin, tmax;
    vec3 aim; /* what the exact test takes: a ray's direction, or a segment's end */
} ray;

/* The rows in the lanes: runs that start `line` apart. Only consecutive runs may be cut short. */
typedef struct ray_rows {
    int64_t first;
    int32_t line, count;
} ray_rows;

RG_KERNEL int32_t row_offset(int32_t line, int lane) {
    return lane / RG_RUN_LENGTH * line + lane % RG_RUN_LENGTH;
}

/* A group's rays from number `lane` on; the count may be 0 or less past the last. */
RG_KERNEL ray_rows rows_of_group(const rg_ray_groups *groups, int64_t start, int lane) {
    int64_t first = start + row_offset(groups->line, lane);
    return (ray_rows){
        first, groups->line,
        (int32_t)RG_MIN(RG_LANES, groups->line > RG_RUN_LENGTH ? RG_LANES : groups->end - first)};
}

RG_KERNEL bool are_apart(ray_rows rows) {
    return RG_LANES > RG_RUN_LENGTH && rows.line > RG_RUN_LENGTH;
}

/* The lanes' rows of an array, one after another: where they are, or else copied to `staged`. */
RG_KERNEL const void *joined_rows(const rg_port_data *array, ray_rows rows, size_t row_bytes,
                                  char *staged) {
    const char *first =
        (const char *)array->value + (array->broadcast ? 0 : (size_t)rows.first * row_bytes);
    if (array->broadcast || !are_apart(rows))
        return first;
#pragma GCC unroll 4
    for (size_t run = 0; run * RG_RUN_LENGTH + 1 < RG_LANES; run++)
        memcpy(staged + run * RG_RUN_LENGTH * row_bytes,
               first + run * (size_t)rows.line * row_bytes, RG_RUN_LENGTH * row_bytes);
    return staged;
}

RG_KERNEL void store_joined(void *array, ray_rows rows, size_t row_bytes, const void *values) {
    char *first = (char *)array + (size_t)rows.first * row_bytes;
    if (rows.count < RG_LANES || RG_LANES < RG_RUN_LENGTH) {
        memcpy(first, values, (size_t)rows.count * row_bytes);
        return;
    }
#pragma GCC unroll 4
    for (size_t run = 0; run * RG_RUN_LENGTH + 1 < RG_LANES; run++)
        memcpy(first + run * (size_t)rows.line * row_bytes,
               (const char *)values + run * RG_RUN_LENGTH * row_bytes, RG_RUN_LENGTH * row_bytes);
}

RG_KERNEL void load_ray_field(const rg_ray_batch *batch, const rg_port_data *field,
                              const double *offset, ray_rows rows, real *out, int width) {
    _Alignas(64) char staged[sizeof(double[RG_LANES][3])];
    int count = field->broadcast ? 1 : rows.count;
#if RG_AVX_FLOATS
    /* Joined in registers, since a wide load would have to wait for the narrow stores. */
    if (batch->precision == RG_FLOAT32 && count > 1 && are_apart(rows)) {
        __m128 fours[RG_LANES / 4 * 3];
        real joined[3];
#pragma GCC unroll 12
        for (int i = 0; i < RG_LANES / 4 * width; i++)
            fours[i] = _mm_loadu_ps((const float *)field->value +
                                    (rows.first + row_offset(rows.line, i / width * 4)) * width +
                                    (ptrdiff_t)(i % width) * 4);
#pragma GCC unroll 3
        for (ptrdiff_t k = 0; k < width; k++)
            joined[k] = join_fours(fours + k * (RG_LANES / 4), 1);
        load_rows(out, (const float *)joined, width);
        return;
    }
#endif
    if (batch->precision == RG_FLOAT32) {
        load_some_rows(out, joined_rows(field, rows, (size_t)width * sizeof(float), staged), width,
                       count);
        return;
    }
    const double *values = joined_rows(field, rows, (size_t)width * sizeof(double), staged);
    float rounded[RG_LANES * 3];
    for (int lane = 0; lane < count; lane++)
        for (int k = 0; k < width; k++)
            rounded[lane * width + k] =
                (float)(values[lane * width + k] - (offset ? offset[k] : 0));
    load_some_rows(out, rounded, width, count);
}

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
        live &= load_some_flags(joined_rows(&batch->active, rows, 1, staged),
                                batch->active.broadcast ? 1 : rows.count);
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
 * several times their rounding error. The search decides the others. A segment's ends must also be
 * clear of the plane, and `end_size` is the larger of their sizes. */
RG_KERNEL mask surely_hits(const rg_wall *wall, const ray *r, const real *end_size) {
    vec3 normal = splat3(wall->normal), from = sub(r->origin, splat3(wall->corner));
    vec3 ones = make3(R(1), R(1), R(1));
    real per_t = R(-1) / dot(normal, r->direction), t = dot(normal, from) * per_t;
    real speed = dot(absolute3(r->direction), ones);
    real size = dot(absolute3(from), ones) + t * speed;
    if (end_size)
        size += *end_size + splat(wall->size);
    real slack = size * absolute(per_t) * R(0x1p-19) + R(FLT_MIN);
    vec3 point = add_scaled(from, r->direction, t);
    real u = dot(point, splat3(wall->gradients[0])), v = dot(point, splat3(wall->gradients[1]));
    return (t > r->tmin) & (t - slack > r->tmin) & (t + slack < r->tmax) &
           (smaller(smaller(u, v), R(1) - u - v) >
            slack * speed * splat(wall->steepness) + R(0x1p-20));
}

/* How much trying the walls has paid off lately; at 0 a search stops trying. */
enum { WALL_CREDIT = 512 };

RG_KERNEL int initial_wall_credit(const rg_ray_batch *batch) {
    bool may_ignore = batch->segments && batch->segments->ignored.ids;
    return batch->blocked && batch->world->wall_count && !may_ignore ? WALL_CREDIT : 0;
}

RG_KERNEL mask hits_a_wall(const rg_ray_batch *batch, const ray *r) {
    const rg_world *world = batch->world;
    mask blocked = splat_int(0);
    if (batch->segments) {
        real size = larger(size_in_world(batch->segments, r->origin),
                           size_in_world(batch->segments, r->aim));
        for (int k = 0; k < world->wall_count; k++)
            blocked |= surely_hits(&world->walls[k], r, &size);
        return blocked;
    }
    for (int k = 0; k < world->wall_count; k++)
        blocked |= surely_hits(&world->walls[k], r, NULL);
    return blocked;
}

/* Loads rays, and settles those that need no search: *id is 0 for one that a wall blocks,
 * RG_INERT_SEGMENT for such, and otherwise -1. Returns the rest. */
RG_KERNEL mask admit_rays(const rg_ray_batch *batch, ray_rows rows, int *wall_credit, ray *r,
                          vec3 *inverse, ints *id) {
    mask live = load_ray(batch, rows, r);
    *id = pick_int(live, splat_int(-1), splat_int(batch->segments ? RG_INERT_SEGMENT : -1));
    live &= is_usable(r) & (r->tmin < r->tmax);
    if (*wall_credit > 0) {
        mask blocked = hits_a_wall(batch, r);
        *id = pick_int(live & blocked, splat_int(0), *id);
        *wall_credit += 32 * __builtin_popcount(mask_bits(live & blocked)) -
                        RG_LANES * batch->world->wall_count;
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
    r->aim = r->direction = map_to_object(instance, r->aim, false);
    return pick(is_usable(r), floor, R(INFINITY));
}

/* What the rounding of a world point amounts to along an instance's own axes. Points on a turned
 * instance were blended from its corners in the world, so its extent there counts too. */
RG_KERNEL vec3 size_in_object(const rg_instance *instance, real world_size) {
    const double(*m)[3] = instance->to_object;
    bool turned = m[0][1] != 0 || m[0][2] != 0 || m[1][0] != 0 || m[1][2] != 0 || m[2][0] != 0 ||
                  m[2][1] != 0;
    rg_quad extent = rg_quad_max(-instance->bounds.low, instance->bounds.high);
    real sizes[3] = {R(0), R(0), R(0)};
    for (int j = 0; j < 3; j++) {
        float position = fabsf((float)instance->position[j]);
        real size = world_size + splat(turned ? RG_MAX(extent[j], position) : 0);
        for (int k = 0; k < 3; k++)
            sizes[k] += size * splat(fabsf((float)m[k][j]));
    }
    return from_array(sizes);
}

/* The same for segments. One enters only if it meets the box when followed from either end. */
RG_KERNEL real segment_enters_instance(const rg_segment_rules *rules, const rg_instance *instance,
                                       ray *r, vec3 inverse, segment *moved) {
    real floor = enter_box(&instance->bounds, r, inverse);
    ray back = {r->aim, sub(r->origin, r->aim), R(0), R(RG_SEGMENT_LIMIT), r->origin};
    mask enters = is_finite(enter_box(&instance->bounds, &back, invert_direction(back.direction)));
    for (int end = 0; end < 2; end++) {
        vec3 point = end ? r->aim : r->origin;
        moved->ends[end] = map_to_object(instance, point, true);
        moved->sizes[end] = larger3(size_in_object(instance, size_in_world(rules, point)),
                                    absolute3(moved->ends[end]));
    }
    r->origin = moved->ends[0];
    r->aim = moved->ends[1];
    r->direction = sub(r->aim, r->origin);
    return pick(enters & is_usable(r) & is_in_range(r->aim), floor, R(INFINITY));
}

/* The t of a hit beyond tmin, or infinity. All vectors have the dominant axis last. */
RG_KERNEL real hit_distance(vec3 origin, vec3 direction, real tmin, real floor,
                            const vec3 *corners) {
    crossing c = cross_triangle(origin, direction, corners);
    real t = narrow(c.t);
    return pick(c.inside & (t > tmin), larger(t, floor), R(INFINITY));
}

/* The two words of a `steering`, little end first. */
RG_KERNEL void steer(vec3 inverse, dominant_axis axis, ints *first, ints *second) {
    ints x = to_bits(inverse.x) >> 31, y = to_bits(inverse.y) >> 31, z = to_bits(inverse.z) >> 31;
    *first = (x & 0x01000020) | (y & 0x02002000) | (z & 0x04200000) | 0x804000;
    *second = pick_int(axis.is_x, splat_int(0x000804),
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

RG_KERNEL void store_ray_results(const rg_ray_batch *batch, ray_rows rows, ints id, real t) {
    if (batch->blocked) {
        uint8_t flags[RG_LANES];
        store_some_flags(flags, id >= 0, RG_LANES);
        store_joined(batch->blocked, rows, 1, flags);
        return;
    }
    store_joined(batch->id, rows, sizeof(int32_t), &id);
    t = pick(id >= 0, t, R(INFINITY));
    if (batch->t)
        store_joined(batch->t, rows, sizeof(float), &t);
}

#endif
