/* Every shape's vertices and faces in world space; a row is a global id. */
#include "scene/placed_face.h"

typedef struct global_id {
    ints id, shape, local;
} global_id;

RG_KERNEL global_id find_shape(const row *r) {
    global_id g;
    ints offset;
    g.id = pick_int(lanes_in_use(r), row_numbers(r), splat_int(0));
    g.shape = shape_of(r, WORLD_OFFSETS, g.id, &offset);
    g.local = g.id - offset;
    return g;
}

typedef struct world_vertex_state {
    ints shape, vertex;
    affine to_world;
    vec3 local;
} world_vertex_state;

RG_KERNEL mask world_vertex_load(row *r, world_vertex_state *s) {
    global_id g = find_shape(r);
    ints shape_row[RG_SHAPE_COLUMNS];
    gather_ints(r, SCENE_SHAPE_ROWS, g.shape, shape_row, RG_SHAPE_COLUMNS);
    s->shape = g.shape;
    s->vertex = g.id + shape_row[RG_SHAPE_VERTEX_SHIFT];
    s->to_world = gather_affine(r, SCENE_TRANSFORMS, s->shape);
    s->local = gather3(r, SCENE_VERTICES, s->vertex);
    return all_lanes();
}

RG_KERNEL void world_vertex_forward(row *r, const world_vertex_state *s) {
    emit3(r, WORLD_VERTICES, map_point(&s->to_world, s->local));
}

RG_KERNEL void world_vertex_vjp(row *r, const world_vertex_state *s) {
    affine grad_to_world = zero_affine();
    vec3 grad_local = zero3();
    map_point_vjp(&s->to_world, s->local, cotangent3(r, WORLD_VERTICES), &grad_to_world,
                  &grad_local);
    sink3_at(r, SCENE_VERTICES, 0, s->vertex, grad_local);
    sink_affine_at(r, SCENE_TRANSFORMS, s->shape, &grad_to_world);
}

RG_ROW_KERNEL(world_vertex)

typedef struct world_face_state {
    global_id id;
    placed_face face;
} world_face_state;

RG_KERNEL mask world_face_load(row *r, world_face_state *s) {
    s->id = find_shape(r);
    return load_placed_face(r, s->id.shape, s->id.id, &s->face);
}

RG_KERNEL void world_face_forward(row *r, const world_face_state *s) {
    ints vertices[3];
    for (int k = 0; k < 3; k++)
        vertices[k] = s->face.vertices[k] - s->face.shape_row[RG_SHAPE_VERTEX_SHIFT];
    emit_ints(r, WORLD_FACES, vertices, 3);
    emit3(r, WORLD_NORMAL, s->face.normal.unit);
    emit3(r, WORLD_CORNER, s->face.corners[0]);
    emit_ints(r, WORLD_SHAPE, &s->id.shape, 1);
    emit_ints(r, WORLD_PRIM, &s->id.local, 1);
    emit_ints(r, WORLD_GLOBAL_PRIM, &s->id.id, 1);
}

RG_KERNEL void world_face_vjp(row *r, const world_face_state *s) {
    vec3 grad_corners[3] = {cotangent3(r, WORLD_CORNER), zero3(), zero3()};
    affine grad_to_world = zero_affine();
    face_normal_vjp(&s->face, cotangent3(r, WORLD_NORMAL), grad_corners);
    sink_placed_face(r, &s->face, grad_corners, &grad_to_world);
}

RG_ROW_KERNEL(world_face)
