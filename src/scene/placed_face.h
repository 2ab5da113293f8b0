/* A face of a shape, as it stands in the world. */
#ifndef RG_SCENE_PLACED_FACE_H
#define RG_SCENE_PLACED_FACE_H

#include "backend/row.h"
#include "scene/ports.h"
#include "scene/shape_row.h"

typedef struct placed_face {
    ints shape, shape_row[RG_SHAPE_COLUMNS];
    ints face, vertices[3]; /* rows of the packed arrays */
    affine to_world;
    bool untransformed; /* in every lane, so that mapping can be skipped */
    vec3 local[3], corners[3];
    vec3 edges[2]; /* from corner 0; mapped as vectors, which keeps them accurate far from 0 */
    polar normal;  /* its length is twice the area */
} placed_face;

RG_KERNEL mask is_row_of(const row *r, int port, ints index) {
    return (index >= 0) & (index < (scalar_int)port_of(r, port)->length);
}

RG_KERNEL mask has_flag(const placed_face *f, int flag) {
    return (f->shape_row[RG_SHAPE_FLAGS] & flag) != 0;
}

/* The last shape whose offset, in the port's array, is not after the global id. */
RG_KERNEL ints shape_of(const row *r, int port, ints id, ints *offset) {
    ints shape = splat_int(0);
    for (int64_t span = port_of(r, port)->length; span > 1; span -= span / 2) {
        ints middle = shape + (scalar_int)(span / 2);
        gather_ints(r, port, middle, offset, 1);
        shape = pick_int(*offset <= id, middle, shape);
    }
    gather_ints(r, port, shape, offset, 1);
    return shape;
}

/* Returns the lanes whose ids name a face. */
RG_KERNEL mask load_placed_face(const row *r, ints shape, ints global_face, placed_face *f) {
    mask live = (shape >= 0) & (global_face >= 0);
    f->shape = pick_int(live, shape, splat_int(0));
    gather_ints(r, SCENE_SHAPE_ROWS, f->shape, f->shape_row, RG_SHAPE_COLUMNS);
    f->face = global_face + f->shape_row[RG_SHAPE_FACE_SHIFT];
    live &= is_row_of(r, SCENE_FACES, f->face);
    f->face = pick_int(live, f->face, splat_int(0));
    gather_ints(r, SCENE_FACES, f->face, f->vertices, 3);
    f->to_world = gather_affine(r, SCENE_TRANSFORMS, f->shape);
    f->untransformed = all_of(is_identity(&f->to_world));
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        f->corners[k] = f->local[k] = gather3(r, SCENE_VERTICES, f->vertices[k]);
    f->edges[0] = sub(f->local[1], f->local[0]);
    f->edges[1] = sub(f->local[2], f->local[0]);
    if (!f->untransformed) {
        f->edges[0] = map_vector(&f->to_world, f->edges[0]);
        f->edges[1] = map_vector(&f->to_world, f->edges[1]);
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++)
            f->corners[k] = map_point(&f->to_world, f->local[k]);
    }
    /* Mapping by the identity can change the sign of a zero, and adding 0 undoes that. */
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        f->corners[k] = add(f->corners[k], zero3());
    f->edges[0] = add(f->edges[0], zero3());
    f->edges[1] = add(f->edges[1], zero3());
    f->normal = normalize(accurate_cross(f->edges[0], f->edges[1]));
    return live;
}

RG_KERNEL void face_normal_vjp(const placed_face *f, vec3 grad_normal, vec3 *grad_corners) {
    vec3 grad_first = zero3(), grad_second = zero3();
    cross_vjp(f->edges[0], f->edges[1], normalize_vjp(f->normal, grad_normal), &grad_first,
              &grad_second);
    accumulate(&grad_corners[0], negate(add(grad_first, grad_second)));
    accumulate(&grad_corners[1], grad_first);
    accumulate(&grad_corners[2], grad_second);
}

/* `use` numbers a row's faces from 0. `grad_to_world` holds what the transform has gained by other
 * routes. */
RG_KERNEL void sink_nth_face(row *r, int use, const placed_face *f, const vec3 *grad_corners,
                             affine *grad_to_world) {
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        sink3_at(r, SCENE_VERTICES, 3 * use + k, f->vertices[k],
                 dot_each(f->to_world.columns, grad_corners[k]));
    if (!wants(r, SCENE_TRANSFORMS))
        return;
    vec3 unused = zero3();
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        map_point_vjp(&f->to_world, f->local[k], grad_corners[k], grad_to_world, &unused);
    real matrix[16];
    affine_to_matrix(grad_to_world, R(0), matrix);
    sink_at(r, SCENE_TRANSFORMS, use, f->shape, matrix, 16);
}

RG_KERNEL void sink_placed_face(row *r, const placed_face *f, const vec3 *grad_corners,
                                affine *grad_to_world) {
    sink_nth_face(r, 0, f, grad_corners, grad_to_world);
}

#endif
