/* A query point in a world of radix trees; see point_query.h. */
#ifndef RG_ACCEL_RADIX_POINT_H
#define RG_ACCEL_RADIX_POINT_H

#include "accel/point_query.h"
#include "accel/radix_walk.h"

typedef struct placed_point {
    vec3 point;
    rg_part part;
    int32_t id_offset;           /* outside instances */
    const rg_instance *instance; /* the one that it is in, if any */

    /* What to walk. */
    const char *tree;
    const rg_instance *instances;
} placed_point;

/* False if there is nothing to walk. `given` need not point to the world. */
RG_KERNEL bool place_point(const rg_queries *given, const rg_world *world, int64_t row,
                           placed_point *p) {
    rg_queries queries = *given;
    queries.world = world;
    float point[3];
    if (!read_query(&queries, row, point) ||
        !start_in_part(&queries, row, world->instances != NULL, &p->part, &p->instance))
        return false;
    p->point = from_array(point);
    p->id_offset = world->id_offset;
    p->tree = p->instance ? p->instance->tree : world->tree;
    p->instances = p->instance ? NULL : world->instances;
    return true;
}

/* As load_boxes. */
RG_KERNEL boxes child_box(const rg_radix_node *node, int side, const rg_instance *instance) {
    const float *b = node->bounds[side];
    float moved[6];
#pragma GCC unroll 6
    for (int i = 0; i < 6; i++) {
        bool high = i >= 3;
        const float *m = instance ? instance->to_world[i % 3] : NULL;
        moved[i] = m ? placed_coordinate(m, high != (m[0] < 0) ? b[3] : b[0],
                                         high != (m[1] < 0) ? b[4] : b[1],
                                         high != (m[2] < 0) ? b[5] : b[2])
                     : b[i];
    }
    boxes box = {from_array(moved), from_array(moved + 3)};
    return box;
}

/* Returns the triangle's id, or -1 if it is not in the point's part. */
RG_KERNEL int32_t load_lone_triangle(const placed_point *p, const void *at, vec3 *corners) {
    const rg_lone_triangle leaf = *(const rg_lone_triangle *)at;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        corners[k] = placed_corner(p->instance, from_array(leaf.corners[k]));
    int32_t id = leaf.id + (p->instance ? p->instance->id_offset : p->id_offset);
    return id >= p->part.first_id && id < p->part.end_id ? id : -1;
}

#endif
