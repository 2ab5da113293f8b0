/* The operations shade_fragments, shadow_rays and merge_layers. */
#include "backend/cpu/simd.h"
#include "raster/texture.h"
#include "render/ports.h"

RG_ROW_BUILDS(rg_pixel_kernel);
RG_ROW_BUILDS(rg_shadow_ray_kernel);
RG_ROW_BUILDS(rg_merging_kernel);

/* clang-format off */
#define SMOOTH RG_DIFFERENTIABLE
#define SPARE (RG_DIFFERENTIABLE | RG_OPTIONAL)
#define RESULT (RG_OUTPUT | RG_DIFFERENTIABLE)
#define READS(array) [array] = {RG_READS, array}
#define WRITES(array) [array] = {RG_WRITES, array}
#define GATHERS(array, terms, letters) [array] = {RG_READS, array, terms, .times = (letters)}

#define SPOT_ARRAYS(flags) \
    {"face", "N", RG_MAY_BE_NONE, RG_INDEX, 'F'}, {"barycentric", "N,3", flags}, \
    {"vertices", "V,3", flags}, {"faces", "F,3", 0, RG_INDEX, 'V'}, \
    {"pose", "B,4,4", (flags) | RG_FIRST_OPTIONAL}, {"normals", "U,3", (flags) | RG_OPTIONAL}, \
    {"normal_index", "F,3", RG_OPTIONAL | RG_MAY_BE_NONE, RG_INDEX, 'U'}

/* Z is 1, which lets the kernel pass over empty pixels. X is the most factors. */
#define PIXEL_PORTS { \
    RG_LIT_PORTS(PIXEL_COLOR), READS(PIXEL_FACE), READS(PIXEL_WEIGHTS), \
    GATHERS(PIXEL_VERTICES, 3, "Z"), READS(PIXEL_FACES), GATHERS(PIXEL_POSE, 1, NULL), \
    GATHERS(PIXEL_NORMALS, 3, "Z"), READS(PIXEL_NORMAL_INDEX), READS(PIXEL_SLOPES), \
    GATHERS(PIXEL_MATERIALS, 1, "Z"), READS(PIXEL_TRAITS), READS(PIXEL_FACE_MATERIAL), \
    READS(PIXEL_FACTORS), {RG_READS, PIXEL_TEXELS, 1, .times = "T", .in_order = true}, \
    GATHERS(PIXEL_ATTRIBUTES, 3, "X"), READS(PIXEL_ATTRIBUTE_INDEX), \
    {RG_READS, PIXEL_TANGENTS, 3, .times = "Z"}, READS(PIXEL_ADDED), WRITES(PIXEL_COLOR), \
    WRITES(PIXEL_POSITION), WRITES(PIXEL_NORMAL), WRITES(PIXEL_LIT_NORMAL), WRITES(PIXEL_VIEW), \
    WRITES(PIXEL_DEPTH)}
/* clang-format on */

/* `normals` is the place of that array. */
static rg_status resolve_spots(const rg_call *call, int normals, rg_dims *dims) {
    int64_t poses = rg_dim(dims, 'B');
    if (poses != 1 && (!dims->batch_ndim || dims->batch[0] != poses))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "pose has a batch of %lld, so face needs that as its first dimension",
                       (long long)poses);
    if (!call->arrays[normals].dtype != !call->arrays[normals + 1].dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT, "normals and normal_index go together");
    if (rg_dim(dims, 'F') > INT32_MAX / 3)
        return RG_FAIL(RG_INVALID_ARGUMENT, "faces is limited to 2^31 corners");
    return rg_resolve_lamps(normals == PIXEL_NORMALS && call->arrays[LIT_SHADOWS].dtype, poses,
                            dims);
}

static rg_status resolve_pixels(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    const rg_array *arrays = call->arrays;
    if (!arrays[PIXEL_ATTRIBUTES].dtype != !arrays[PIXEL_ATTRIBUTE_INDEX].dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT, "attributes and attribute_index go together");
    if (rg_dim(dims, 'C') > 4 || rg_dim(dims, 'D') > 4 || rg_dim(dims, 'E') > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "texels and attributes are limited to 4 channels and 2^31 rows");
    if (!rg_dim(dims, 'M') && rg_dim(dims, 'F'))
        return RG_FAIL(RG_INVALID_ARGUMENT, "materials must have a row");
    if (arrays[PIXEL_TANGENTS].dtype && rg_dim(dims, 'Y') != 3)
        return RG_FAIL(RG_INVALID_ARGUMENT, "tangents must have shape [F,3,4]");
    int64_t most = (int64_t)call->options[PIXEL_MOST_FACTORS];
    rg_set_dim(dims, 'X', most);
    rg_set_dim(dims, TAP_COUNT, most * (arrays[PIXEL_SLOPES].dtype ? 8 : 4));
    rg_set_dim(dims, 'Z', 1);
    return resolve_spots(call, PIXEL_NORMALS, dims);
}

static rg_status shade_pixels(const rg_job *job, rg_arena *arena) {
    static const rg_stage stage = {
        .kernel = &rg_pixel_kernel, .ports = PIXEL_PORTS, .sums_runs = true};
    return rg_run_lit(&stage, PIXEL_COLOR, job, arena);
}

const rg_op rg_op_shade_fragments = {
    .name = "shade_fragments",
    .arrays = {RG_LIT_ARRAYS,
               SPOT_ARRAYS(SMOOTH),
               {"barycentric_dxy", "N,3,2", SPARE},
               {"materials", "M,14", SMOOTH},
               {"traits", "M,4", 0, RG_INDEX},
               {"face_material", "F", RG_OPTIONAL, RG_INDEX, 'M'},
               {"factors", "J,13", RG_OPTIONAL, RG_INDEX},
               {"texels", "E,C", SPARE},
               {"attributes", "A,D", SPARE},
               {"attribute_index", "S,F,3", RG_OPTIONAL | RG_MAY_BE_NONE, RG_INDEX, 'A'},
               {"tangents", "F,Y,4", SPARE | RG_BY_CELL},
               {"added", "N,3", SPARE},
               {"color", "N,4", RESULT},
               {"position", "N,3", RESULT},
               {"normal", "N,3", RESULT},
               {"lit_normal", "N,3", RESULT},
               {"view", "N,3", RESULT},
               {"depth", "N", RESULT}},
    .options = {{"orthographic", 0, 0, 1, true}, {"most_factors", 0, 0, RG_MOST_FACTORS, true}},
    .resolve = resolve_pixels,
    .check = rg_check_factors,
    .stages = {
        {.procedure = shade_pixels, .differentiates = true, .rows = 'N', .ports = PIXEL_PORTS}}};

static rg_status resolve_shadow_rays(const rg_call *call, rg_plan *plan) {
    if (call->options[0] >= (double)rg_dim(&plan->dims, LIT_LAMP_COUNT))
        return RG_FAIL(RG_INVALID_ARGUMENT, "there is no lamp %.0f", call->options[0]);
    return resolve_spots(call, PIXEL_NORMALS - 1, &plan->dims);
}

/* It has no array of shadows, so the later ones stand one place before their ports. */
#define EARLIER(role, port) [port] = {role, (port)-1}

const rg_op rg_op_shadow_rays = {
    .name = "shadow_rays",
    .arrays = {{"lamps", "G,L,12", RG_FIRST_OPTIONAL},
               {"kinds", "L", 0, RG_INDEX, 'K'},
               SPOT_ARRAYS(0),
               {"origins", "N,3", RG_OUTPUT},
               {"directions", "N,3", RG_OUTPUT},
               {"tmax", "N", RG_OUTPUT},
               {"active", "N", RG_OUTPUT, RG_FLAG}},
    .options = {{"lamp", 0, 0, RG_MOST_LAMPS, true}, {"orthographic", 0, 0, 1, true}},
    .resolve = resolve_shadow_rays,
    .stages = {{.kernel = &rg_shadow_ray_kernel,
                .rows = 'N',
                .ports = {READS(LIT_LAMPS), READS(LIT_KINDS), EARLIER(RG_READS, PIXEL_FACE),
                          EARLIER(RG_READS, PIXEL_WEIGHTS), EARLIER(RG_READS, PIXEL_VERTICES),
                          EARLIER(RG_READS, PIXEL_FACES), EARLIER(RG_READS, PIXEL_POSE),
                          EARLIER(RG_READS, PIXEL_NORMALS), EARLIER(RG_READS, PIXEL_NORMAL_INDEX),
                          EARLIER(RG_WRITES, SHADOW_ORIGINS), EARLIER(RG_WRITES, SHADOW_DIRECTIONS),
                          EARLIER(RG_WRITES, SHADOW_TMAX), EARLIER(RG_WRITES, SHADOW_ACTIVE)}}}};

static rg_status limit_layers(const rg_call *call, rg_plan *plan) {
    (void)call;
    if (rg_dim(&plan->dims, 'K') > MOST_LAYERS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "layers is limited to %d for each pixel", MOST_LAYERS);
    return RG_OK;
}

const rg_op rg_op_merge_layers = {
    .name = "merge_layers",
    .arrays = {{"layers", "N,K,4", SMOOTH}, {"color", "N,4", RESULT}},
    .resolve = limit_layers,
    .independent_rows = true,
    .stages = {{.kernel = &rg_merging_kernel,
                .rows = 'N',
                .ports = {READS(MERGE_LAYERS), WRITES(MERGE_COLOR)}}}};

RG_TYPED_FUNCTIONS(rg_shade_fragments, shade_fragments, rg_fragment_shading)
RG_TYPED_FORWARD(rg_shadow_rays, shadow_rays, rg_shadow_casting)
RG_TYPED_FUNCTIONS(rg_merge_layers, merge_layers, rg_layer_merging)
