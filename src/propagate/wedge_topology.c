#include "propagate/wedge_search.h"
#include "raygrad/wedges.h"
#include "scene/world.h"

enum { MATERIAL_ID, WEDGE_VERTEX_IDS, PRIM0, PRIM1, COUNT, VERTICES, TRANSFORMS };
enum { SHAPE_ROWS = TRANSFORMS + 1, FACES, VERTEX_OFFSETS, FACE_OFFSETS, POSITIONS, CORNERS };

static rg_status count_sides(const rg_call *call, rg_plan *plan) {
    (void)call;
    int64_t faces = rg_dim(&plan->dims, 'G');
    if (faces > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "wedges are found among 2^28 faces at most, not %lld",
                       (long long)faces);
    rg_set_dim(&plan->dims, 'K', 3 * faces);
    return RG_OK;
}

const rg_op rg_op_wedge_topology = {
    .name = "wedge_topology",
    .holder = &rg_scene_holder,
    .arrays = {{"material_id", "G", RG_OPTIONAL, RG_INDEX},
               {"wedge_vertices", "K,4", RG_OUTPUT, RG_INDEX},
               {"prim0", "K", RG_OUTPUT, RG_INDEX},
               {"prim1", "K", RG_OUTPUT, RG_INDEX},
               {"count", "", RG_OUTPUT, RG_INDEX},
               RG_FROM_SCENE("vertices", "V,3", RG_REAL, RG_SCENE_VERTICES),
               RG_FROM_SCENE("transforms", "S,4,4", RG_REAL, RG_SCENE_TRANSFORMS),
               RG_WORLD_ARRAYS,
               {"positions", "W,3", RG_INTERNAL},
               {"corners", "G,3", RG_INTERNAL, RG_INDEX}},
    .options = {{"boundary_edges", 0, 0, 1, true},
                {"two_sided", 1, 0, 1, true},
                {"flat_angle", 1e-3, 0, 1}},
    .resolve = count_sides,
    .stages = {RG_WORLD_VERTEX_STAGE(POSITIONS),
               RG_WORLD_FACE_STAGE('G', [WORLD_FACES] = {RG_WRITES, CORNERS}),
               {.procedure = rg_find_wedges,
                .ports = {{RG_READS, POSITIONS},
                          {RG_READS, CORNERS},
                          {RG_READS, MATERIAL_ID},
                          {RG_WRITES, WEDGE_VERTEX_IDS},
                          {RG_WRITES, PRIM0},
                          {RG_WRITES, PRIM1},
                          {RG_WRITES, COUNT}}}}};

RG_TYPED_QUERY(rg_scene_wedge_topology, wedge_topology, rg_scene, rg_wedge_topology)
