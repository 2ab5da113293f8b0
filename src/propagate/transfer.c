/* The operations evaluate_paths and transparent_faces. */
#include "backend/cpu/simd.h"
#include "propagate/path_ports.h"
#include "propagate/path_wedge_arrays.h"
#include "scene/scene.h"

RG_ROW_BUILDS(rg_transfer_kernel);
RG_ROW_BUILDS(rg_path_images_kernel);
RG_ROW_BUILDS(rg_step_image_kernel);
RG_ROW_BUILDS(rg_edge_ray_kernel);
RG_ROW_BUILDS(rg_path_vertex_kernel);
RG_ROW_BUILDS(rg_transparent_kernel);

enum { TX, RX, INTERACTIONS, PRIMITIVES, WEDGE, TRANSMITTERS, RECEIVERS, GEOMETRY };
enum { WEDGES = GEOMETRY + 2, TX_VELOCITY = WEDGES + WEDGE_ARRAYS, RX_VELOCITY, SHAPE_VELOCITY };
enum {
    FACE_MATERIAL = SHAPE_VELOCITY + 1,
    MATERIALS,
    MATRIX = MATERIALS + RG_MATERIAL_ARRAY_COUNT
};
enum { TAU = MATRIX + 1, DEPARTURE, ARRIVAL, DOPPLER, POINTS, SCENE };
enum { SOURCE_IMAGE = SCENE + RG_MIRROR_SCENE_ARRAY_COUNT, TARGET_IMAGE };
enum { EDGE_VALID = TARGET_IMAGE + 1, EDGE_POINT, EDGE_FIELDS, EDGE_RAYS, STEP_IMAGES };

rg_status rg_resolve_path_wedges(rg_plan *plan, int first) {
    uint64_t all = RG_ARRAY_BIT(WEDGE_ARRAYS) - 1, given = plan->given >> first & all;
    if (given && given != all)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "wedges need all of start, end, n0, n1, prim0 and prim1");
    if (!given)
        rg_set_dim(&plan->dims, 'X', 0);
    if (rg_dim(&plan->dims, 'X') > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "paths are found among 2^28 wedges at most, not %lld",
                       (long long)rg_dim(&plan->dims, 'X'));
    return RG_OK;
}

static rg_status resolve_paths(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'B') > RG_MAX_PATH_BOUNCES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "paths have %lld interactions; the limit is %d",
                       (long long)rg_dim(&plan->dims, 'B'), RG_MAX_PATH_BOUNCES);
    RG_TRY(rg_resolve_path_wedges(plan, WEDGES));
    if (rg_dim(&plan->dims, 'C') > RG_MAX_PATH_ROWS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "at most 2^27 paths are evaluated at once");
    rg_set_dim(&plan->dims, 'J', 2 * rg_dim(&plan->dims, 'B'));
    if (!(plan->given & RG_ARRAY_BIT(WEDGE)))
        rg_set_dim(&plan->dims, 'O', 0);
    if (rg_dim(&plan->dims, 'O') > RG_MAX_DIFFRACTION_ORDER)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "a path has at most %d wedges, but wedge_ids has %lld columns",
                       RG_MAX_DIFFRACTION_ORDER, (long long)rg_dim(&plan->dims, 'O'));
    bool diffracts =
        rg_dim(&plan->dims, 'O') && rg_dim(&plan->dims, 'X') && rg_dim(&plan->dims, 'B');
    if (diffracts && rg_dim(&plan->dims, 'C') * rg_dim(&plan->dims, 'B') > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "paths with wedges have 2^31 interactions in all at most");
    rg_set_dim(&plan->dims, 'D', diffracts ? rg_dim(&plan->dims, 'C') : 0);
    return rg_resolve_materials(call, plan);
}

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)
#define WORKING (RG_INTERNAL | RG_DIFFERENTIABLE)
#define PLACES (RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL)
/* A row reads as many faces as the dimensions in `faces` multiply to. */
#define FACES(faces)                                                                               \
    RG_MIRROR_PORTS(GEOMETRY, SCENE, faces), [PATH_FACES] = {RG_READS, PRIMITIVES},                \
                                             [TRANSFER_TX] = {RG_READS, TX},                       \
                                             [TRANSFER_INTERACTIONS] = {RG_READS, INTERACTIONS}
#define STEPS(faces) FACES(faces), [PATH_SOURCE] = {RG_READS, TRANSMITTERS, 1}
#define FOUR(role, first, terms)                                                                   \
    {role, (first), terms}, {role, (first) + 1, terms}, {role, (first) + 2, terms}, {              \
        role, (first) + 3, terms                                                                   \
    }

const rg_op rg_op_evaluate_paths = {
    .name = "evaluate_paths",
    .holder = &rg_scene_holder,
    .arrays = {{"tx", "C", RG_MAY_BE_NONE, RG_INDEX, 'T'},
               {"rx", "C", RG_MAY_BE_NONE, RG_INDEX, 'R'},
               {"interactions", "C,B", 0, RG_INDEX},
               {"primitives", "C,B", RG_MAY_BE_NONE, RG_INDEX, 'G'},
               {"wedge_ids", "C,O", RG_OPTIONAL | RG_MAY_BE_NONE, RG_INDEX, 'X'},
               {"transmitters", "T,3", PLACES},
               {"receivers", "R,3", PLACES},
               RG_MIRROR_GEOMETRY,
               RG_PATH_WEDGE_ARRAYS(RG_DIFFERENTIABLE),
               {"tx_velocity", "T,3", PLACES | RG_OPTIONAL},
               {"rx_velocity", "R,3", PLACES | RG_OPTIONAL},
               {"shape_velocity", "S,3", PLACES | RG_OPTIONAL},
               {"material_id", "G", RG_OPTIONAL, RG_INDEX},
               RG_MATERIAL_ARRAYS,
               {"transfer", "C,2,2,2", SMOOTH | RG_COMPLEX},
               {"tau", "C", SMOOTH},
               {"departure", "C,3", SMOOTH},
               {"arrival", "C,3", SMOOTH},
               {"doppler", "C", SMOOTH},
               {"points", "C,B,3", SMOOTH},
               RG_MIRROR_SCENE_ARRAYS,
               {"source_image", "D,3,3", WORKING},
               {"target_image", "D,3", WORKING},
               {"edge_valid", "D,3", RG_INTERNAL, RG_FLAG},
               {"edge_points", "D,3,O,3", WORKING},
               {"edge_fields", "D,3,3,2", WORKING},
               {"edge_rays", "D,O,6", WORKING},
               {"start_images", "D,B,3", WORKING},
               {"end_images", "D,B,3", WORKING},
               {"n0_images", "D,B,3", WORKING},
               {"n1_images", "D,B,3", WORKING}},
    .options = {{"thin_walls", 0, 0, 1, true}, {"transmission", 0, 0, 1, true}},
    .resolve = resolve_paths,
    .check = rg_check_materials,
    .stages = {{.kernel = &rg_path_images_kernel,
                .rows = 'D',
                .ports = {STEPS("J"), [TRANSFER_RX] = {RG_READS, RX},
                          [TRANSFER_TARGET] = {RG_READS, RECEIVERS, 1},
                          [TRANSFER_SOURCE_IMAGE] = {RG_WRITES, SOURCE_IMAGE},
                          [TRANSFER_TARGET_IMAGE] = {RG_WRITES, TARGET_IMAGE}}},
               {.kernel = &rg_step_image_kernel,
                .rows = 'D',
                .slots = 'B',
                .ports = {FACES("B"), [UNFOLD_WEDGE_IDS] = {RG_READS, WEDGE},
                          FOUR(RG_READS, WEDGES, 1), FOUR(RG_WRITES, STEP_IMAGES, 0)}},
               {.procedure = rg_diffract_paths,
                .differentiates = true,
                .rows = 'D',
                .ports = {[EDGE_INTERACTIONS] = {RG_READS, INTERACTIONS},
                          [DIFFRACTION_WEDGE_IDS] = {RG_READS, WEDGE},
                          [EDGE_PRIMITIVES] = {RG_READS, PRIMITIVES},
                          RG_MATERIAL_PORTS(MATERIALS, 2, ""),
                          [DIFFRACTION_SOURCE] = {RG_READS, SOURCE_IMAGE},
                          [DIFFRACTION_TARGET] = {RG_READS, TARGET_IMAGE},
                          FOUR(RG_READS, STEP_IMAGES, 0),
                          [EDGE_PRIM0] = {RG_READS, WEDGES + WEDGE_PRIMS},
                          {RG_READS, WEDGES + WEDGE_PRIMS + 1},
                          {RG_READS, FACE_MATERIAL},
                          [DIFFRACTION_VALID] = {RG_WRITES, EDGE_VALID},
                          {RG_WRITES, EDGE_POINT},
                          [DIFFRACTION_FIELD] = {RG_WRITES, EDGE_FIELDS}}},
               {.kernel = &rg_edge_ray_kernel,
                .rows = 'D',
                .slots = 'O',
                .ports = {FACES("B"), [TRANSFER_EDGE_RAYS] = {RG_WRITES, EDGE_RAYS},
                          [FOLD_EDGE_POINTS] = {RG_READS, EDGE_POINT, 1},
                          [TRANSFER_TARGET_IMAGE] = {RG_READS, TARGET_IMAGE, 1}}},
               {.kernel = &rg_transfer_kernel,
                .rows = 'C',
                .ports = {STEPS("B"),
                          RG_MATERIAL_PORTS(MATERIALS, 1, "B"),
                          [TRANSFER_RX] = {RG_READS, RX},
                          [PATH_FACE_MATERIAL] = {RG_READS, FACE_MATERIAL},
                          [TRANSFER_TARGET] = {RG_READS, RECEIVERS, 1},
                          {RG_READS, TX_VELOCITY, 1, RG_BIT(TRANSFER_DOPPLER)},
                          {RG_READS, RX_VELOCITY, 1, RG_BIT(TRANSFER_DOPPLER)},
                          {RG_READS, SHAPE_VELOCITY, 1, RG_BIT(TRANSFER_DOPPLER), "B"},
                          {RG_WRITES, MATRIX},
                          {RG_WRITES, TAU},
                          {RG_WRITES, DEPARTURE},
                          {RG_WRITES, ARRIVAL},
                          {RG_WRITES, DOPPLER},
                          {RG_READS, EDGE_VALID},
                          {RG_READS, EDGE_FIELDS, 0, RG_BIT(TRANSFER_MATRIX)},
                          [TRANSFER_EDGE_RAYS] = {RG_READS, EDGE_RAYS}}},
               {.kernel = &rg_path_vertex_kernel,
                .rows = 'C',
                .slots = 'B',
                .ports = {STEPS("B"), [TRANSFER_DEPARTURE] = {RG_READS, DEPARTURE, 1},
                          [TRANSFER_EDGE_RAYS] = {RG_READS, EDGE_RAYS, 1, 0, ""},
                          [TRANSFER_VERTICES] = {RG_WRITES, POINTS}}}}};

RG_TYPED_METHODS(rg_scene_evaluate_paths, evaluate_paths, rg_scene, rg_path_values)

enum { MATERIAL_ID, SOLID_ID, WALLS, TRANSPARENT = WALLS + RG_MATERIAL_ARRAY_COUNT };

const rg_op rg_op_transparent_faces = {.name = "transparent_faces",
                                       .holder = &rg_scene_holder,
                                       .arrays = {{"material_id", "G", RG_OPTIONAL, RG_INDEX},
                                                  {"solid_id", "G", RG_OPTIONAL, RG_INDEX},
                                                  RG_MATERIAL_ARRAYS_WITH(0),
                                                  {"transparent", "G", RG_OUTPUT, RG_FLAG}},
                                       .resolve = rg_resolve_materials,
                                       .check = rg_check_materials,
                                       .stages = {{.kernel = &rg_transparent_kernel,
                                                   .rows = 'G',
                                                   .ports = {{RG_READS, MATERIAL_ID},
                                                             {RG_READS, SOLID_ID},
                                                             {RG_WRITES, TRANSPARENT},
                                                             RG_MATERIAL_PORTS(WALLS, 1, "")}}}};

RG_TYPED_QUERY(rg_scene_transparent_faces, transparent_faces, rg_scene, rg_transparent_faces)
