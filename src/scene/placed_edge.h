/* An edge of a shape, as it stands in the world. */
#ifndef RG_SCENE_PLACED_EDGE_H
#define RG_SCENE_PLACED_EDGE_H

#include "backend/row.h"
#include "scene/edge_row.h"

/* The points are the start, the end, and if four are loaded the third corner of each face. On a
 * boundary the last is the start again. */
typedef struct placed_edge {
    ints shape, flags, vertices[4];
    affine to_world;
    vec3 local[4], points[4];
} placed_edge;

RG_KERNEL mask edge_has(const placed_edge *e, int flag) { return (e->flags & flag) != 0; }

/* Returns the lanes whose ids name an edge. */
RG_KERNEL mask load_placed_edge(const row *r, ints id, int points, placed_edge *e) {
    mask live = (id >= 0) & (id < (scalar_int)port_of(r, EDGE_ENDS_PORT)->length);
    id = pick_int(live, id, splat_int(0));
    ints ends[4], sides[4];
    gather_ints(r, EDGE_ENDS_PORT, id, ends, 4);
    e->shape = ends[RG_EDGE_SHAPE];
    e->flags = ends[RG_EDGE_FLAGS];
    e->vertices[0] = ends[RG_EDGE_START];
    e->vertices[1] = ends[RG_EDGE_END];
    if (points > 2) {
        gather_ints(r, EDGE_SIDES_PORT, id, sides, 4);
        e->vertices[2] = sides[RG_EDGE_OPPOSITES];
        e->vertices[3] =
            pick_int(edge_has(e, RG_IS_BOUNDARY), e->vertices[0], sides[RG_EDGE_OPPOSITES + 1]);
    }
    e->to_world = gather_affine(r, EDGE_TRANSFORMS_PORT, e->shape);
    for (int k = 0; k < points; k++) {
        e->local[k] = gather3(r, EDGE_VERTICES_PORT, e->vertices[k]);
        e->points[k] = map_point(&e->to_world, e->local[k]);
    }
    return live;
}

/* From the start to point k; mapped as a vector, which keeps it accurate far from 0. */
RG_KERNEL vec3 edge_vector(const placed_edge *e, int k) {
    return map_vector(&e->to_world, sub(e->local[k], e->local[0]));
}

RG_KERNEL void sink_placed_edge(row *r, const placed_edge *e, int points, const vec3 *grad_points) {
    affine grad_to_world = zero_affine();
    for (int k = 0; k < points; k++) {
        vec3 grad_local = zero3();
        map_point_vjp(&e->to_world, e->local[k], grad_points[k], &grad_to_world, &grad_local);
        sink3_at(r, EDGE_VERTICES_PORT, k, e->vertices[k], grad_local);
    }
    sink_affine_at(r, EDGE_TRANSFORMS_PORT, e->shape, &grad_to_world);
}

#endif
