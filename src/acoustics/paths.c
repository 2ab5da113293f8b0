/* The operations sound_paths and sound_pattern. */
#include "acoustics/ports.h"
#include "backend/cpu/simd.h"
#include "scene/scene.h"

RG_ROW_BUILDS(rg_sound_path_kernel);
RG_ROW_BUILDS(rg_sound_pattern_kernel);

enum { TX, RX, INTERACTIONS, PRIMITIVES, WEDGE_IDS, SOURCES, MICROPHONES, GEOMETRY };
enum { WEDGES = GEOMETRY + 2, MATERIAL_ID = WEDGES + WEDGE_ARRAYS, WALLS };
enum { DELAY = WALLS + WALL_ARRAYS, AMPLITUDE, DEPARTURE, ARRIVAL, QUADRATURE, SCENE };

static rg_status resolve_paths(const rg_call *call, rg_plan *plan) {
    int64_t bounces = rg_dim(&plan->dims, 'B');
    if (bounces > RG_MAX_PATH_BOUNCES || rg_dim(&plan->dims, 'C') > RG_MAX_PATH_ROWS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "the limits are 2^27 paths, and %d interactions in one",
                       RG_MAX_PATH_BOUNCES);
    RG_TRY(rg_resolve_path_wedges(plan, WEDGES));
    bool bends = call->arrays[WEDGES].dtype && call->arrays[WEDGE_IDS].dtype;
    if (bends && (rg_dim(&plan->dims, 'K') != BANDS || !rg_dim(&plan->dims, 'O')))
        return RG_FAIL(RG_INVALID_ARGUMENT, "wedges need %d bands and a column of wedge_ids",
                       BANDS);
    rg_set_dim(&plan->dims, 'J', bends ? 2 * bounces + 2 : bounces);
    return rg_resolve_bands(plan);
}

static rg_status check_walls(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    (void)plan;
    return rg_check_sound_walls(call, WALLS, arena);
}

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)

const rg_op rg_op_sound_paths = {
    .name = "sound_paths",
    .holder = &rg_scene_holder,
    .arrays = {{"source", "C", RG_MAY_BE_NONE, RG_INDEX, 'T'},
               {"microphone", "C", RG_MAY_BE_NONE, RG_INDEX, 'R'},
               {"interactions", "C,B", 0, RG_INDEX},
               {"primitives", "C,B", RG_MAY_BE_NONE, RG_INDEX, 'G'},
               {"wedge_ids", "C,O", RG_OPTIONAL | RG_MAY_BE_NONE, RG_INDEX, 'X'},
               {"sources", "T,3", RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL},
               {"microphones", "R,3", RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL},
               RG_MIRROR_GEOMETRY,
               RG_PATH_WEDGE_ARRAYS(RG_DIFFERENTIABLE),
               {"material_id", "G", RG_OPTIONAL, RG_INDEX, 'M'},
               RG_SOUND_WALL_ARRAYS,
               {"delay", "C", SMOOTH},
               {"amplitude", "C,K", SMOOTH},
               {"departure", "C,3", SMOOTH},
               {"arrival", "C,3", SMOOTH},
               {"quadrature", "C,K", SMOOTH},
               RG_MIRROR_SCENE_ARRAYS},
    .options = {RG_SOUND_SPEED_OPTION},
    .resolve = resolve_paths,
    .check = check_walls,
    .stages = {{.kernel = &rg_sound_path_kernel,
                .rows = 'C',
                .ports = {RG_MIRROR_PORTS(GEOMETRY, SCENE, "J"),
                          RG_SOUND_WALL_PORTS(WALLS, 1, "J"),
                          {RG_READS, WALLS + 3, 1, 0, "K"},
                          {RG_WRITES, DELAY},
                          {RG_WRITES, AMPLITUDE},
                          {RG_WRITES, DEPARTURE},
                          {RG_WRITES, ARRIVAL},
                          [PATH_FACES] = {RG_READS, PRIMITIVES},
                          [PATH_SOURCE] = {RG_READS, SOURCES, 1},
                          {RG_READS, TX},
                          {RG_READS, RX},
                          {RG_READS, INTERACTIONS},
                          {RG_READS, MATERIAL_ID},
                          {RG_READS, MICROPHONES, 1},
                          {RG_WRITES, QUADRATURE},
                          {RG_READS, WEDGE_IDS},
                          {RG_READS, WEDGES, 1, 0, ""},
                          {RG_READS, WEDGES + 1, 1, 0, ""},
                          {RG_READS, WEDGES + 2, 1, 0, ""},
                          {RG_READS, WEDGES + 3, 1, 0, ""},
                          {RG_READS, WEDGES + 4},
                          {RG_READS, WEDGES + 5}}}}};

RG_TYPED_METHODS(rg_scene_sound_paths, sound_paths, rg_scene, rg_sound_paths)

static rg_status resolve_pattern(const rg_call *call, rg_plan *plan) {
    (void)call;
    RG_TRY(rg_resolve_sound_pattern(plan, WEIGHT_PATTERN));
    return rg_resolve_bands(plan);
}

const rg_op rg_op_sound_pattern = {
    .name = "sound_pattern",
    .arrays = {{"amplitude", "P,K", RG_DIFFERENTIABLE},
               {"direction", "P,3", RG_DIFFERENTIABLE},
               {"device", "P", RG_MAY_BE_NONE, RG_INDEX, 'D'},
               {"orientation", "D,3", RG_DIFFERENTIABLE},
               {"omni", "D", RG_DIFFERENTIABLE | RG_OPTIONAL},
               {"table", "H,A,K", RG_DIFFERENTIABLE | RG_OPTIONAL | RG_BY_CELL},
               {"weighted", "P,K", SMOOTH}},
    .resolve = resolve_pattern,
    .stages = {{.kernel = &rg_sound_pattern_kernel,
                .rows = 'P',
                .ports = {{RG_READS, WEIGHT_AMPLITUDE},
                          {RG_READS, WEIGHT_DIRECTION},
                          {RG_READS, WEIGHT_DEVICE},
                          {RG_READS, WEIGHT_PATTERN + PATTERN_ORIENTATION, 1},
                          {RG_READS, WEIGHT_PATTERN + PATTERN_OMNI, 1},
                          {RG_READS, WEIGHT_PATTERN + PATTERN_TABLE, 4},
                          {RG_WRITES, WEIGHT_RESULT}}}}};

RG_TYPED_FUNCTIONS(rg_acoustics_apply_pattern, sound_pattern, rg_sound_weighting)
