/* The operations trace_refl_epc and trace_refl_epc_field. */
#include "propagate/epc.h"

#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "scene/scene.h"

RG_ROW_BUILDS(rg_exact_kernel);
RG_ROW_BUILDS(rg_chain_kernel);

enum {
    SOURCE,
    RECEIVER,
    EXPECTED,
    SEED_DIRECTION,
    PLANE_POINT,
    PLANE_NORMAL,
    GROUPS,
    FINAL_GROUPS
};
enum { ACTIVE = FINAL_GROUPS + 1, GEOMETRY, SEED_ARRAYS = GEOMETRY + 2 };
enum { TX_AXIS = SEED_ARRAYS, FACE_MATERIAL, SLOT_MATERIAL, MATERIALS };

/* From the first output on, and then from the first internal array. */
enum { VALID, COUNT, LENGTH, POINTS, NORMALS, TRACED, MET, MET_GROUPS, BLOCKED_LEG, BLOCKER };
enum { BLOCKED_GROUP = BLOCKER + 1, PATH_ARRAYS, DEPARTURE = RG_MIRROR_SCENE_ARRAY_COUNT };

enum { MAX_BOUNCES, DIPOLE };

static bool is_given(const rg_plan *plan, int array) { return plan->given & RG_ARRAY_BIT(array); }

static rg_status resolve_seeds(const rg_call *call, rg_plan *plan) {
    if (is_given(plan, PLANE_POINT) != is_given(plan, PLANE_NORMAL))
        return RG_FAIL(RG_INVALID_ARGUMENT, "plane_point and plane_normal must be given together");
    if (is_given(plan, FINAL_GROUPS) && !is_given(plan, GROUPS))
        return RG_FAIL(RG_INVALID_ARGUMENT, "final_ignore_group_ids needs surface_group_id");
    if (!rg_dim_known(&plan->dims, 'B'))
        rg_set_dim(&plan->dims, 'B', (int64_t)call->options[MAX_BOUNCES]);
    int64_t bounces = rg_dim(&plan->dims, 'B');
    if (bounces && !is_given(plan, EXPECTED) && !is_given(plan, SEED_DIRECTION) &&
        !is_given(plan, PLANE_POINT))
        return RG_FAIL(RG_INVALID_ARGUMENT, "a path needs expected_prim_ids, directions or planes");
    if (bounces > RG_MAX_PATH_BOUNCES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "paths have %lld bounces; the limit is %d",
                       (long long)bounces, RG_MAX_PATH_BOUNCES);
    return RG_OK;
}

static rg_status resolve_field(const rg_call *call, rg_plan *plan) {
    if (is_given(plan, FACE_MATERIAL) && is_given(plan, SLOT_MATERIAL))
        return RG_FAIL(RG_INVALID_ARGUMENT, "give material_id or slot_material_id, not both");
    RG_TRY(resolve_seeds(call, plan));
    return rg_resolve_materials(call, plan);
}

extern const rg_op rg_op_trace_refl_epc_field;

/* The kernel looks for its option where a map has it. */
static rg_status evaluate_field(const rg_job *job, rg_arena *arena) {
    rg_stage stage = rg_op_trace_refl_epc_field.stages[1];
    stage.kernel = &rg_exact_kernel;
    rg_job rows = *job;
    rows.options[RAYS_DIPOLE] = job->options[DIPOLE];
    return rg_run_stage(&stage, &rows, arena);
}

/* clang-format off */
#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)
#define WINNER (RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE)
#define SEEDS \
    {"source", "N,3", RG_DIFFERENTIABLE}, {"receiver", "N,3", RG_DIFFERENTIABLE}, \
    {"expected_prim_ids", "N,B", RG_OPTIONAL | RG_MAY_BE_NONE, RG_INDEX, 'G'}, \
    {"directions", "N,3", RG_OPTIONAL}, \
    {"plane_point", "N,B,3", RG_OPTIONAL | RG_DIFFERENTIABLE}, \
    {"plane_normal", "N,B,3", RG_OPTIONAL | RG_DIFFERENTIABLE}, \
    {"surface_group_id", "G", RG_OPTIONAL, RG_INDEX}, \
    {"final_ignore_group_ids", "N", RG_OPTIONAL, RG_INDEX}, \
    {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG}, RG_MIRROR_GEOMETRY
#define PATHS \
    {"valid", "N", RG_OUTPUT | RG_SAVED, RG_FLAG}, {"bounce_count", "N", RG_OUTPUT, RG_INDEX}, \
    {"path_length", "N", SMOOTH}, {"reflection_points", "N,B,3", SMOOTH}, \
    {"plane_normals", "N,B,3", SMOOTH}, {"traced_prim_ids", "N,B", WINNER, RG_INDEX, 'G'}, \
    {"resolved_prim_ids", "N,B", WINNER, RG_INDEX, 'G'}, \
    {"surface_group_ids", "N,B", RG_OUTPUT, RG_INDEX}, \
    {"first_blocked_segment", "N", RG_OUTPUT, RG_INDEX}, \
    {"first_blocked_prim", "N", RG_OUTPUT, RG_INDEX}, \
    {"first_blocked_group", "N", RG_OUTPUT, RG_INDEX}
#define INTERNALS RG_MIRROR_SCENE_ARRAYS, {"departure", "N,3", RG_INTERNAL | RG_DIFFERENTIABLE}
#define BOUNCES {"max_bounces", 0, 0, RG_MAX_PATH_BOUNCES, true}

/* `out` and `scene` are the first output and the first internal array. */
#define PLANES(out, scene, role) \
    RG_MIRROR_PORTS(GEOMETRY, scene, "B"), [PATH_FACES] = {role, (out) + TRACED}, \
    [PATH_PLANE_POINTS] = {RG_READS, PLANE_POINT}, [PATH_PLANE_NORMALS] = {RG_READS, PLANE_NORMAL}, \
    [PATH_SOURCE] = {RG_READS, SOURCE}
#define JUDGE(out, scene) \
    {.procedure = rg_judge_paths, .rows = 'N', .ports = { \
        PLANES(out, scene, RG_WRITES), RG_FLIGHT_PORTS(scene), \
        [PATH_DIRECTION] = {RG_READS, SEED_DIRECTION}, [PATH_ACTIVE] = {RG_READS, ACTIVE}, \
        [EXACT_TARGET] = {RG_READS, RECEIVER}, [JUDGE_EXPECTED] = {RG_READS, EXPECTED}, \
        [JUDGE_GROUPS] = {RG_READS, GROUPS}, [JUDGE_FINAL_GROUPS] = {RG_READS, FINAL_GROUPS}, \
        [JUDGE_COUNT] = {RG_WRITES, (out) + COUNT}, [JUDGE_VALID] = {RG_WRITES, (out) + VALID}, \
        [JUDGE_MET] = {RG_WRITES, (out) + MET}, [JUDGE_MET_GROUPS] = {RG_WRITES, (out) + MET_GROUPS}, \
        [JUDGE_BLOCKED_LEG] = {RG_WRITES, (out) + BLOCKED_LEG}, \
        [JUDGE_BLOCKER] = {RG_WRITES, (out) + BLOCKER}, \
        [JUDGE_BLOCKED_GROUP] = {RG_WRITES, (out) + BLOCKED_GROUP}}}
#define UNFOLDING(out, scene) \
    PLANES(out, scene, RG_READS), [PATH_ACTIVE] = {RG_READS, (out) + VALID}, \
    [EXACT_TARGET] = {RG_READS, RECEIVER}, [EXACT_DEPARTURE] = {RG_WRITES, (scene) + DEPARTURE}, \
    [EXACT_LENGTH] = {RG_WRITES, (out) + LENGTH}
#define CHAIN(out, scene) \
    {.kernel = &rg_chain_kernel, .rows = 'N', .ports = { \
        PLANES(out, scene, RG_READS), [PATH_ACTIVE] = {RG_READS, (out) + VALID}, \
        [PATH_DIRECTION] = {RG_READS, (scene) + DEPARTURE}, \
        [CHAIN_POINT] = {RG_WRITES, (out) + POINTS}, [CHAIN_NORMAL] = {RG_WRITES, (out) + NORMALS}}}
/* clang-format on */

enum { PLAIN_SCENE = SEED_ARRAYS + PATH_ARRAYS };

const rg_op rg_op_trace_refl_epc = {
    .name = "trace_refl_epc",
    .independent_rows = true,
    .holder = &rg_scene_holder,
    .arrays = {SEEDS, PATHS, INTERNALS},
    .options = {BOUNCES},
    .resolve = resolve_seeds,
    .stages = {
        JUDGE(SEED_ARRAYS, PLAIN_SCENE),
        {.kernel = &rg_exact_kernel, .rows = 'N', .ports = {UNFOLDING(SEED_ARRAYS, PLAIN_SCENE)}},
        CHAIN(SEED_ARRAYS, PLAIN_SCENE)}};

RG_TYPED_METHODS(rg_scene_trace_refl_epc, trace_refl_epc, rg_scene, rg_epc)

enum {
    FIELD_OUT = MATERIALS + RG_MATERIAL_ARRAY_COUNT,
    FIELD = FIELD_OUT + PATH_ARRAYS,
    FIELD_SCENE
};

const rg_op rg_op_trace_refl_epc_field = {
    .name = "trace_refl_epc_field",
    .independent_rows = true,
    .holder = &rg_scene_holder,
    .arrays = {SEEDS,
               {"tx_polarization", "N,3", RG_DIFFERENTIABLE},
               {"material_id", "G", RG_OPTIONAL, RG_INDEX},
               {"slot_material_id", "N,B", RG_OPTIONAL, RG_INDEX},
               RG_MATERIAL_ARRAYS,
               PATHS,
               {"field", "N,3,2", SMOOTH | RG_COMPLEX},
               INTERNALS},
    .options = {BOUNCES, {"dipole", 0, 0, 1, true}},
    .resolve = resolve_field,
    .check = rg_check_materials,
    .stages = {JUDGE(FIELD_OUT, FIELD_SCENE),
               {.procedure = evaluate_field,
                .differentiates = true,
                .rows = 'N',
                .ports = {UNFOLDING(FIELD_OUT, FIELD_SCENE),
                          RG_MATERIAL_PORTS_FEEDING(MATERIALS, 1, "B", RG_BIT(EXACT_FIELD)),
                          [PATH_TX_AXIS] = {RG_READS, TX_AXIS, 0, RG_BIT(EXACT_FIELD)},
                          [PATH_FACE_MATERIAL] = {RG_READS, FACE_MATERIAL},
                          [EXACT_SLOT_MATERIAL] = {RG_READS, SLOT_MATERIAL},
                          [EXACT_MET_FACES] = {RG_READS, FIELD_OUT + MET},
                          [EXACT_FIELD] = {RG_WRITES, FIELD}}},
               CHAIN(FIELD_OUT, FIELD_SCENE)}};

RG_TYPED_METHODS(rg_scene_trace_refl_epc_field, trace_refl_epc_field, rg_scene, rg_epc_field)
