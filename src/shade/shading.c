/* The operations of materials, lights and tangents. */
#include "raygrad/shading.h"

#include "backend/cpu/simd.h"
#include "shade/ports.h"

typedef rg_status procedure(const rg_job *job, rg_arena *arena);

RG_ROW_BUILDS(rg_shade_kernel);
RG_ROW_BUILDS(rg_brdf_kernel);
RG_ROW_BUILDS(rg_integral_kernel);
RG_ROW_BUILDS(rg_placed_light_kernel);
RG_ROW_BUILDS(rg_light_sample_kernel);
RG_ROW_BUILDS(rg_tangent_sum_kernel);
RG_ROW_BUILDS(rg_tangent_kernel);
RG_REAL_BUILDS(procedure, rg_group_corners);
RG_REAL_BUILDS(procedure, rg_copy_channels);

/* clang-format off */
#define SMOOTH RG_DIFFERENTIABLE
#define RESULT (RG_OUTPUT | RG_DIFFERENTIABLE)
#define READS(array) [array] = {RG_READS, array}
#define GATHERS(array, terms) [array] = {RG_READS, array, terms}
#define WRITES(array) [array] = {RG_WRITES, array}

#define SURFACE_ARRAYS \
    {"normals", "N,3", SMOOTH}, {"view", "N,3", SMOOTH}, {"albedo", "N,3", SMOOTH}, \
    {"specular", "N,3", SMOOTH}, {"width", "N", SMOOTH}
#define SURFACE_OPTIONS {"kind", RG_PRINCIPLED, 0, 2, true}, {"two_sided", 0, 0, 1, true}
#define READS_SURFACE(first, terms) \
    GATHERS((first) + SURFACE_NORMALS, terms), GATHERS((first) + SURFACE_VIEW, terms), \
    GATHERS((first) + SURFACE_ALBEDO, terms), GATHERS((first) + SURFACE_SPECULAR, terms), \
    GATHERS((first) + SURFACE_WIDTH, terms)
#define SHADE_PORTS \
    {RG_LIT_PORTS(SHADE_COLOR), READS(SHADE_POINTS), READS_SURFACE(SHADE_SURFACE, 0), \
     WRITES(SHADE_COLOR)}
/* clang-format on */

static rg_status resolve_shading(const rg_call *call, rg_plan *plan) {
    return rg_resolve_lamps(call->arrays[LIT_SHADOWS].dtype, 1, &plan->dims);
}

static rg_status shade(const rg_job *job, rg_arena *arena) {
    static const rg_stage stage = {
        .kernel = &rg_shade_kernel, .ports = SHADE_PORTS, .sums_runs = true};
    return rg_run_lit(&stage, SHADE_COLOR, job, arena);
}

const rg_op rg_op_shade = {
    .name = "shade",
    .arrays = {RG_LIT_ARRAYS, {"points", "N,3", SMOOTH}, SURFACE_ARRAYS, {"color", "N,3", RESULT}},
    .options = {SURFACE_OPTIONS},
    .resolve = resolve_shading,
    .stages = {{.procedure = shade, .differentiates = true, .rows = 'N', .ports = SHADE_PORTS}}};

static rg_status limit_pairs(const rg_call *call, rg_plan *plan) {
    (void)call;
    int64_t samples = rg_dim(&plan->dims, 'Q');
    if (samples > RG_MOST_LAMPS || rg_dim(&plan->dims, 'N') * samples > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "a call is limited to 2^20 directions, and 2^31 pairs of them with points");
    return RG_OK;
}

const rg_op rg_op_brdf = {
    .name = "brdf",
    .arrays = {SURFACE_ARRAYS,
               {"directions", "N,Q,3", SMOOTH},
               {"values", "N,Q,3", RESULT},
               {"distribution", "N,Q", RESULT},
               {"visibility", "N,Q", RESULT},
               {"fresnel", "N,Q,3", RESULT},
               {"lost", "N,Q,2", RESULT},
               {"valid", "N,Q", RG_OUTPUT, RG_FLAG},
               {"unit_normal", "N,Q,3", RESULT},
               {"unit_view", "N,Q,3", RESULT},
               {"unit_direction", "N,Q,3", RESULT}},
    .options = {SURFACE_OPTIONS},
    .resolve = limit_pairs,
    .independent_rows = true,
    .stages = {
        {.kernel = &rg_brdf_kernel,
         .rows = 'N',
         .slots = 'Q',
         .ports = {READS_SURFACE(0, 1), GATHERS(BRDF_DIRECTIONS, RG_REPEATS), WRITES(BRDF_VALUES),
                   WRITES(BRDF_DISTRIBUTION), WRITES(BRDF_VISIBILITY), WRITES(BRDF_FRESNEL),
                   WRITES(BRDF_LOST), WRITES(BRDF_VALID), WRITES(BRDF_UNIT_NORMAL),
                   WRITES(BRDF_UNIT_VIEW), WRITES(BRDF_UNIT_DIRECTION)}}}};

static rg_status resolve_integral(const rg_call *call, rg_plan *plan) {
    const rg_dims *dims = &plan->dims;
    int64_t lamps = (int64_t)call->options[INTEGRAL_FIRST_LAMP] + rg_dim(dims, 'Q');
    if (call->arrays[INTEGRAL_SHADOWS].dtype &&
        (32 * rg_dim(dims, 'W') < lamps || rg_dim(dims, 'P') != rg_dim(dims, 'N')))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "shadows must have %lld columns, and bits for %lld lamps",
                       (long long)rg_dim(dims, 'N'), (long long)lamps);
    return limit_pairs(call, plan);
}

const rg_op rg_op_integrate_light = {
    .name = "integrate_light",
    .arrays = {{"normals", "N,3", SMOOTH},
               {"brdf", "N,Q,3", SMOOTH},
               {"direction", "N,Q,3", SMOOTH},
               {"value", "N,Q,3", SMOOTH},
               {"weight", "N,Q", SMOOTH | RG_OPTIONAL},
               {"valid", "N,Q", RG_OPTIONAL, RG_FLAG},
               {"view", "N,3", RG_OPTIONAL},
               {"base", "N,3", SMOOTH | RG_OPTIONAL},
               {"shadows", "W,P", RG_OPTIONAL | RG_TIES_ROWS, RG_INDEX},
               {"color", "N,3", RESULT}},
    .options = {{"two_sided", 0, 0, 1, true}, {"first_lamp", 0, 0, RG_MOST_LAMPS, true}},
    .resolve = resolve_integral,
    .independent_rows = true,
    .stages = {{.kernel = &rg_integral_kernel,
                .rows = 'N',
                .ports = {READS(INTEGRAL_NORMALS), READS(INTEGRAL_BRDF), READS(INTEGRAL_DIRECTION),
                          READS(INTEGRAL_VALUE), READS(INTEGRAL_WEIGHT), READS(INTEGRAL_VALID),
                          READS(INTEGRAL_VIEW), READS(INTEGRAL_BASE), READS(INTEGRAL_SHADOWS),
                          WRITES(INTEGRAL_COLOR)}}}};

static rg_status resolve_placement(const rg_call *call, rg_plan *plan) {
    (void)call;
    rg_set_dim(&plan->dims, 'K', RG_LAMP_KINDS);
    return RG_OK;
}

const rg_op rg_op_place_lights = {
    .name = "place_lights",
    .arrays = {{"lights", "D,12", SMOOTH},
               {"transforms", "T,4,4", SMOOTH},
               {"kind", "N", 0, RG_INDEX, 'K'},
               {"light", "N", 0, RG_INDEX, 'D'},
               {"transform", "N", 0, RG_INDEX, 'T'},
               {"cell", "N,3"},
               {"lamps", "N,12", RESULT}},
    .resolve = resolve_placement,
    .stages = {{.kernel = &rg_placed_light_kernel,
                .rows = 'N',
                .ports = {GATHERS(PLACE_LIGHTS, 1), GATHERS(PLACE_TRANSFORMS, 1), READS(PLACE_KIND),
                          READS(PLACE_LIGHT), READS(PLACE_TRANSFORM), READS(PLACE_CELL),
                          WRITES(PLACE_LAMPS)}}}};

const rg_op rg_op_sample_lights = {
    .name = "sample_lights",
    .arrays = {{"points", "N,3", SMOOTH},
               {"lamps", "Q,12", SMOOTH},
               {"direction", "N,Q,3", RESULT},
               {"value", "N,Q,3", RESULT},
               {"weight", "N,Q", RESULT},
               {"valid", "N,Q", RG_OUTPUT, RG_FLAG}},
    .options = {{"kind", RG_SPOT, 0, RG_ENVIRONMENT, true}},
    .resolve = limit_pairs,
    .independent_rows = true,
    .stages = {
        {.kernel = &rg_light_sample_kernel,
         .rows = 'N',
         .slots = 'Q',
         .ports = {GATHERS(SAMPLE_POINTS, 1), GATHERS(SAMPLE_LAMPS, 1), WRITES(SAMPLE_DIRECTION),
                   WRITES(SAMPLE_VALUE), WRITES(SAMPLE_WEIGHT), WRITES(SAMPLE_VALID)}}}};

static rg_status resolve_tangents(const rg_call *call, rg_plan *plan) {
    (void)call;
    if (rg_dim(&plan->dims, 'A') != 3 || rg_dim(&plan->dims, 'F') > INT32_MAX / 3)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "corners must have shape [F,3,3], with at most 2^31 of them");
    rg_set_dim(&plan->dims, 'G', 3 * rg_dim(&plan->dims, 'F'));
    return RG_OK;
}

static rg_status group_corners(const rg_job *job, rg_arena *arena) {
    return rg_group_corners[job->precision == RG_FLOAT64](job, arena);
}

const rg_op rg_op_tangent_frames = {
    .name = "tangent_frames",
    .arrays = {{"corners", "F,A,3", SMOOTH},
               {"uv", "F,A,2", SMOOTH},
               {"normals", "F,A,3", SMOOTH | RG_OPTIONAL},
               {"authored", "F,A,4", SMOOTH | RG_OPTIONAL},
               {"tangents", "F,A,4", RESULT},
               {"group", "F,A", RG_OUTPUT | RG_SAVED, RG_INDEX, 'G'},
               {"sums", "G,3", RG_INTERNAL | SMOOTH},
               {"frames", "F,A,4", RG_INTERNAL | SMOOTH}},
    .resolve = resolve_tangents,
    .stages = {
        {.procedure = group_corners,
         .rows = 'F',
         .ports = {READS(TANGENT_CORNERS), READS(TANGENT_UV), READS(TANGENT_NORMALS),
                   WRITES(TANGENT_GROUP)}},
        {.kernel = &rg_tangent_sum_kernel,
         .rows = 'F',
         .slots = 'A',
         .ports = {GATHERS(TANGENT_CORNERS, 3), GATHERS(TANGENT_UV, 3), READS(TANGENT_NORMALS),
                   READS(TANGENT_GROUP), [TANGENT_SUMS] = {RG_WRITES, TANGENT_SUMS, 1},
                   WRITES(TANGENT_FRAMES)}},
        {.kernel = &rg_tangent_kernel,
         .rows = 'F',
         .slots = 'A',
         .ports = {READS(TANGENT_AUTHORED), WRITES(TANGENT_RESULT), READS(TANGENT_GROUP),
                   GATHERS(TANGENT_SUMS, 1), READS(TANGENT_FRAMES)}}}};

static rg_status resolve_channels(const rg_call *call, rg_plan *plan) {
    rg_set_dim(&plan->dims, 'D', (int64_t)call->options[1]);
    if (call->options[0] >= (double)rg_dim(&plan->dims, 'C'))
        return RG_FAIL(RG_INVALID_ARGUMENT, "values has no channel %.0f", call->options[0]);
    return RG_OK;
}

static rg_status copy_channels(const rg_job *job, rg_arena *arena) {
    return rg_copy_channels[job->precision == RG_FLOAT64](job, arena);
}

const rg_op rg_op_choose_channels = {
    .name = "choose_channels",
    .arrays = {{"values", "N,C", SMOOTH}, {"result", "N,D", RESULT}},
    .options = {{"first", 0, 0, 1 << 20, true}, {"count", 3, 1, 1 << 20, true}},
    .resolve = resolve_channels,
    .independent_rows = true,
    .stages = {{.procedure = copy_channels,
                .differentiates = true,
                .rows = 'N',
                .ports = {READS(0), WRITES(1)}}}};

RG_TYPED_FUNCTIONS(rg_shade, shade, rg_shading)
RG_TYPED_FUNCTIONS(rg_brdf, brdf, rg_reflectance)
RG_TYPED_FUNCTIONS(rg_integrate_light, integrate_light, rg_light_integral)
RG_TYPED_FUNCTIONS(rg_place_lights, place_lights, rg_light_placement)
RG_TYPED_FUNCTIONS(rg_sample_lights, sample_lights, rg_light_sampling)
RG_TYPED_FUNCTIONS(rg_tangent_frames, tangent_frames, rg_tangents)
RG_TYPED_FUNCTIONS(rg_choose_channels, choose_channels, rg_channel_choice)
