/* A query point as the searches of a world see it: in float32, with boxes and triangles moved from
 * an instance into the world, since an affine map does not keep distances. */
#ifndef RG_ACCEL_POINT_QUERY_H
#define RG_ACCEL_POINT_QUERY_H

#include "accel/nearest_search.h"
#include "accel/triangle_leaf.h"
#include "base/array.h"
#include "math/lane_memory.h"
#include "math/vector.h"

RG_KERNEL double query_value(const rg_queries *q, const rg_port_data *field, int64_t row, int k) {
    return rg_read_real(field->value, q->precision,
                        (field->broadcast ? 0 : row * field->width) + k);
}

/* False for a row that is inert. */
RG_KERNEL bool read_query(const rg_queries *q, int64_t row, float point[3]) {
    bool usable =
        !q->active.value || ((const uint8_t *)q->active.value)[q->active.broadcast ? 0 : row];
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        point[k] = (float)(query_value(q, &q->points, row, k) - q->world->origin[k]);
        usable &= fabsf(point[k]) <= (float)(4 * RG_MAX_COORDINATE);
    }
    return usable;
}

/* Confines a query that is not inert to its part, if it has one, and gives the instance
 * to start in, if any. False if the part is empty. */
RG_KERNEL bool start_in_part(const rg_queries *q, int64_t row, bool two_levels, rg_part *part,
                             const rg_instance **instance) {
    const int32_t *numbers = (const int32_t *)q->part_numbers.value;
    *part = numbers ? q->parts[numbers[q->part_numbers.broadcast ? 0 : row]]
                    : (rg_part){0, INT32_MAX, -1};
    *instance = NULL;
    if (part->first_id == part->end_id)
        return false;
    if (two_levels && numbers)
        *instance = &q->world->instances[part->instance];
    return true;
}

RG_KERNEL vec3 splat_point(const float *v) { return make3(splat(v[0]), splat(v[1]), splat(v[2])); }

RG_KERNEL vec3 load_columns(const float (*columns)[RG_WIDTH], ptrdiff_t step, int first) {
    return make3(load_lanes(columns[0] + first), load_lanes(columns[step] + first),
                 load_lanes(columns[2 * step] + first));
}

/* The same arithmetic as map_point. */
RG_KERNEL real placed_coordinate(const float row[4], real x, real y, real z) {
    return x * row[0] + y * row[1] + z * row[2] + row[3];
}

/* `instance` may be NULL. */
RG_KERNEL vec3 placed_corner(const rg_instance *instance, vec3 c) {
    return instance ? make3(placed_coordinate(instance->to_world[0], c.x, c.y, c.z),
                            placed_coordinate(instance->to_world[1], c.x, c.y, c.z),
                            placed_coordinate(instance->to_world[2], c.x, c.y, c.z))
                    : c;
}

typedef struct boxes {
    vec3 low, high;
} boxes;

/* A node's slots from `first` on; `instance` may be NULL. Rounding is monotone, so the moved boxes
 * hold the moved corners exactly. Unused slots stay empty or become NaN. */
RG_KERNEL boxes load_boxes(const char *node, int first, const rg_instance *instance) {
    const float(*rows)[RG_WIDTH] = ((const rg_node *)node)->bounds;
    if (!instance)
        return (boxes){load_columns(rows, 2, first), load_columns(rows + 1, 2, first)};
    real sides[2][3];
#pragma GCC unroll 6
    for (int i = 0; i < 6; i++) {
        const float *m = instance->to_world[i / 2];
        int high = i % 2;
        sides[high][i / 2] = placed_coordinate(m, load_lanes(rows[high ^ (m[0] < 0)] + first),
                                               load_lanes(rows[2 + (high ^ (m[1] < 0))] + first),
                                               load_lanes(rows[4 + (high ^ (m[2] < 0))] + first));
    }
    return (boxes){from_array(sides[0]), from_array(sides[1])};
}

RG_KERNEL mask is_used(const char *node, int first) {
    return load_int_lanes((const int32_t *)((const rg_node *)node)->child + first) != RG_TAG_MARKER;
}

/* Loads a leaf's triangles from `first` on, and returns those in the part. */
RG_KERNEL mask load_triangles(const char *at, int first, const rg_instance *instance,
                              int32_t id_offset, const rg_part *part, vec3 *corners) {
    const rg_triangle_leaf *leaf = (const rg_triangle_leaf *)at;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        corners[k] = placed_corner(instance, load_columns(leaf->corners[k], 1, first));
    ints ids = load_int_lanes(leaf->ids + first);
    return (ids >= 0) & (ids + id_offset >= part->first_id) & (ids + id_offset < part->end_id);
}

RG_KERNEL vec3 gap_to_boxes(boxes b, vec3 point) {
    return larger3(larger3(sub(b.low, point), sub(point, b.high)), zero3());
}

/* The least squared distance that an instance's triangles get. Unfused, so the same on all levels.
 */
RG_KERNEL float instance_floor(const rg_instance *instance, const float *point) {
    boxes box = {splat_point((const float *)&instance->bounds.low),
                 splat_point((const float *)&instance->bounds.high)};
    vec3 gap = gap_to_boxes(box, splat_point(point));
    real floor = dot(gap, gap) * R(1 - 0x1p-20);
    return LANE(floor, 0);
}

/* Less than the squared distance of any blend of points in the boxes, however it rounds. */
RG_KERNEL real least_squared_distance(boxes b, vec3 point) {
    vec3 gap = gap_to_boxes(b, point);
    real squared =
        rough_multiply_add(gap.x, gap.x, rough_multiply_add(gap.y, gap.y, gap.z * gap.z));
    return larger(rough_multiply_add(squared, R(1 - 0x1p-19), R(-FLT_MIN)), R(0));
}

#endif
