#include "backend/cpu/simd.h"
#include "scene/ports.h"
#include "scene/scene.h"

RG_ROW_BUILDS(rg_spawn_kernel);

enum { P, BARYCENTRIC, SHAPE_ID, GLOBAL_PRIM_ID, SOURCES, DIRECTIONS, NEW_ORIGINS, NEW_DIRECTIONS };
enum { SHAPE_ROWS = NEW_DIRECTIONS + 1, FACES, VERTICES, TRANSFORMS, FRAMES, ORIGIN };

const rg_op rg_op_spawn = {
    .name = "spawn",
    .independent_rows = true,
    .holder = &rg_scene_holder,
    .arrays = {{"p", "N,3", RG_DIFFERENTIABLE},
               {"barycentric", "N,3"},
               {"shape_id", "N", RG_MAY_BE_NONE, RG_INDEX, 'S'},
               {"global_prim_id", "N", RG_MAY_BE_NONE, RG_INDEX, 'G'},
               {"sources", "N,3"},
               {"directions", "N,3", RG_DIFFERENTIABLE},
               {"origins", "N,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"directions", "N,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               RG_FROM_SCENE("shape_rows", "S,4", RG_INDEX, RG_SCENE_SHAPE_ROWS),
               RG_FROM_SCENE("faces", "F,3", RG_INDEX, RG_SCENE_FACES),
               RG_FROM_SCENE("vertices", "V,3", RG_REAL, RG_SCENE_VERTICES),
               RG_FROM_SCENE("transforms", "S,4,4", RG_REAL, RG_SCENE_TRANSFORMS),
               RG_FROM_SCENE("frames", "S,3", RG_REAL, RG_SCENE_FRAMES),
               RG_FROM_SCENE("origin", "1,3", RG_REAL, RG_SCENE_ORIGIN)},
    .stages = {
        {.kernel = &rg_spawn_kernel,
         .rows = 'N',
         .ports = {RG_PLACED_FACE_PORTS(3), [SPAWN_FRAMES] = {RG_READS, FRAMES},
                   [SPAWN_SCENE_ORIGIN] = {RG_READS, ORIGIN}, [SPAWN_SOURCES] = {RG_READS, SOURCES},
                   [SPAWN_SHAPE] = {RG_READS, SHAPE_ID}, [SPAWN_FACE] = {RG_READS, GLOBAL_PRIM_ID},
                   [SPAWN_P] = {RG_READS, P}, [SPAWN_BARYCENTRIC] = {RG_READS, BARYCENTRIC},
                   [SPAWN_DIRECTIONS] = {RG_READS, DIRECTIONS},
                   [SPAWN_NEW_ORIGINS] = {RG_WRITES, NEW_ORIGINS},
                   [SPAWN_NEW_DIRECTIONS] = {RG_WRITES, NEW_DIRECTIONS}}}}};

rg_status rg_scene_spawn(const rg_scene *scene, const rg_rays *rays, const rg_hits *hits,
                         rg_array directions, const rg_rays *spawned, rg_context *context) {
    RG_REQUIRE(rays);
    RG_REQUIRE(hits);
    RG_REQUIRE(spawned);
    rg_call call = {.object = scene,
                    .version = hits->version,
                    .arrays = {hits->p, hits->barycentric, hits->shape_id, hits->global_prim_id,
                               rays->origins, directions, spawned->origins, spawned->directions}};
    return rg_op_run(&rg_op_spawn, &call, context);
}
