#include "scene/world.h"

#include <string.h>

/* The outputs stand in the order of rg_geometry. */
enum { VERTICES, TRANSFORMS, POSITIONS, INDICES, FACE_NORMAL, SHAPE_ID, PRIM_ID, GLOBAL_PRIM_ID };
enum { SHAPE_ROWS = GLOBAL_PRIM_ID + 1, FACES, VERTEX_OFFSETS, FACE_OFFSETS };

const rg_op rg_op_global_geometry = {
    .name = "global_geometry",
    .holder = &rg_scene_holder,
    .arrays = {RG_HELD_BY_SCENE("vertices", "V,3", RG_SCENE_VERTICES),
               RG_HELD_BY_SCENE("transforms", "S,4,4", RG_SCENE_TRANSFORMS),
               {"vertices", "W,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"faces", "G,3", RG_OUTPUT, RG_INDEX},
               {"face_normal", "G,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"shape_id", "G", RG_OUTPUT, RG_INDEX},
               {"prim_id", "G", RG_OUTPUT, RG_INDEX},
               {"global_prim_id", "G", RG_OUTPUT, RG_INDEX},
               RG_WORLD_ARRAYS},
    .stages = {
        RG_WORLD_VERTEX_STAGE(POSITIONS),
        RG_WORLD_FACE_STAGE(
            'G', [WORLD_FACES] = {RG_WRITES, INDICES}, [WORLD_NORMAL] = {RG_WRITES, FACE_NORMAL},
            [WORLD_SHAPE] = {RG_WRITES, SHAPE_ID}, [WORLD_PRIM] = {RG_WRITES, PRIM_ID},
            [WORLD_GLOBAL_PRIM] = {RG_WRITES, GLOBAL_PRIM_ID})}};

static rg_status run(const rg_scene *scene, rg_pass pass, const rg_geometry *geometry,
                     const rg_scene_derivatives *derivatives, rg_context *context) {
    RG_REQUIRE(geometry);
    RG_REQUIRE(derivatives);
    rg_call call = {.pass = pass,
                    .object = scene,
                    .derivatives = {derivatives->vertices, derivatives->transforms}};
    memcpy((pass == RG_FORWARD ? call.arrays : call.derivatives) + POSITIONS, geometry,
           sizeof *geometry);
    return rg_op_run(&rg_op_global_geometry, &call, context);
}

rg_status rg_scene_global_geometry(const rg_scene *scene, const rg_geometry *geometry,
                                   rg_context *context) {
    return run(scene, RG_FORWARD, geometry, &(rg_scene_derivatives){0}, context);
}

rg_status rg_scene_global_geometry_vjp(const rg_scene *scene, const rg_geometry *geometry_gradients,
                                       const rg_scene_derivatives *gradients, rg_context *context) {
    return run(scene, RG_VJP, geometry_gradients, gradients, context);
}

rg_status rg_scene_global_geometry_jvp(const rg_scene *scene, const rg_scene_derivatives *tangents,
                                       const rg_geometry *geometry_tangents, rg_context *context) {
    return run(scene, RG_JVP, geometry_tangents, tangents, context);
}
