#include "raster/texture.h"

#include "backend/cpu/simd.h"
#include "raygrad/texture.h"

typedef rg_status pyramid_function(const rg_job *job, rg_arena *arena);

RG_ROW_BUILDS(rg_texture_kernel);
RG_ROW_BUILDS(rg_voxels_kernel);
RG_REAL_BUILDS(pyramid_function, rg_build_pyramid);

enum { MOST_SIDE = 1 << 22, MOST_LEVELS = 23, MOST_CHANNELS = 1 << 20 };

/* `levels` of 0 means all. */
static rg_status shape_levels(rg_dims *dims, int64_t height, int64_t width, int levels) {
    if (RG_MIN(height, width) < 1 || RG_MAX(height, width) > MOST_SIDE)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "a texture's height and width must be from 1 to 2^22, not %lld and %lld",
                       (long long)height, (long long)width);
    int most = 64 - rg_leading_zeros((uint64_t)RG_MAX(height, width));
    if (levels > most)
        return RG_FAIL(RG_INVALID_ARGUMENT, "levels is %d, but %lld by %lld texels have at most %d",
                       levels, (long long)height, (long long)width, most);
    rg_set_dim(dims, 'H', height);
    rg_set_dim(dims, 'W', width);
    rg_set_dim(dims, TEXTURE_LEVEL_COUNT, levels ? levels : most);
    int64_t texels = 0;
    for (int level = 0; level < rg_dim(dims, TEXTURE_LEVEL_COUNT); level++)
        texels += texels_at_level(dims, level);
    rg_set_dim(dims, TEXTURE_IMAGE_TEXELS, texels);
    return RG_OK;
}

static rg_status resolve_pyramid(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    RG_TRY(shape_levels(dims, rg_dim(dims, 'H'), rg_dim(dims, 'W'), (int)call->options[0]));
    if (rg_dim(dims, TEXTURE_IMAGE_TEXELS) > INT32_MAX / RG_MAX(rg_dim(dims, 'C'), 1))
        return RG_FAIL(RG_INVALID_ARGUMENT, "the pyramid of one image is limited to 2^31 numbers");
    return RG_OK;
}

static rg_status build_pyramid(const rg_job *job, rg_arena *arena) {
    return rg_build_pyramid[job->precision == RG_FLOAT64](job, arena);
}

const rg_op rg_op_texture_pyramid = {
    .name = "texture_pyramid",
    .arrays = {{"image", "N,H,W,C", RG_DIFFERENTIABLE},
               {"texels", "N,I,C", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .options = {{"levels", 0, 0, MOST_LEVELS, true}},
    .resolve = resolve_pyramid,
    .stages = {{.procedure = build_pyramid,
                .differentiates = true,
                .rows = 'N',
                .ports = {{RG_READS, PYRAMID_IMAGES}, {RG_WRITES, PYRAMID_TEXELS}}}}};

static rg_status check_lookup_size(const rg_dims *dims, int64_t texels, const char *name) {
    if (texels > INT32_MAX || rg_dim(dims, 'N') > INT32_MAX || rg_dim(dims, 'C') > MOST_CHANNELS)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "%s is limited to 2^31 rows of 2^20 channels, and a call to 2^31 lookups",
                       name);
    return RG_OK;
}

/* Returns through `items` how many textures there are. */
static rg_status shape_texels(const rg_call *call, rg_dims *dims, int64_t *items) {
    static const char *const layouts[2][2] = {{"H,W,C", "6,H,H,C"}, {"T,C", "6,T,C"}};
    const rg_array *texels = &call->arrays[TAP_TEXELS];
    const double *options = call->options;
    int is_cube = rg_dim(dims, 'D') == 3, is_packed = options[TEXTURE_LEVELS] != 0;
    int batched = texels->ndim - (3 + is_cube - is_packed);
    const int64_t *own = texels->shape + (batched == 1) + is_cube;
    if (batched < 0 || batched > 1 || (is_cube && own[-1] != 6))
        return RG_FAIL(RG_INVALID_ARGUMENT, "for %s, texels must have shape [%s] or [B,%s]",
                       is_cube ? "directions" : "uv", layouts[is_packed][is_cube],
                       layouts[is_packed][is_cube]);
    *items = batched ? texels->shape[0] : 1;
    RG_TRY(is_packed ? shape_levels(dims, (int64_t)options[TEXTURE_HEIGHT],
                                    (int64_t)options[TEXTURE_WIDTH], (int)options[TEXTURE_LEVELS])
                     : shape_levels(dims, own[0], own[1], 1));
    if (is_packed && own[0] != rg_dim(dims, TEXTURE_IMAGE_TEXELS))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "texels has %lld rows an image, but its size and levels make %lld",
                       (long long)own[0], (long long)rg_dim(dims, TEXTURE_IMAGE_TEXELS));
    if (is_cube && rg_dim(dims, 'H') != rg_dim(dims, 'W'))
        return RG_FAIL(RG_INVALID_ARGUMENT, "the texels of a cube map must make square faces");
    return RG_OK;
}

static rg_status resolve_texture(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    const double *options = call->options;
    bool has_steps = call->arrays[TAP_STEPS].dtype, has_lod = call->arrays[TAP_LOD].dtype;
    if (rg_dim(dims, 'D') != 2 && rg_dim(dims, 'D') != 3)
        return RG_FAIL(RG_INVALID_ARGUMENT, "uv must have 2 columns, or 3 for a cube map");
    if (has_steps && has_lod)
        return RG_FAIL(RG_INVALID_ARGUMENT, "give derivatives or lod, not both");
    int64_t items = 1;
    RG_TRY(shape_texels(call, dims, &items));
    RG_TRY(check_lookup_size(dims, rg_dim(dims, 'E'), "texels"));
    if (items != 1 && (!dims->batch_ndim || dims->batch[0] != items))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "texels has a batch of %lld, so uv needs that as its first dimension",
                       (long long)items);
    if (call->arrays[TAP_BORDER].dtype &&
        (rg_dim(dims, 'Z') != 1 || rg_dim(dims, 'K') != rg_dim(dims, 'C')))
        return RG_FAIL(RG_INVALID_ARGUMENT, "border must have shape [%lld], like a texel",
                       (long long)rg_dim(dims, 'C'));
    bool mixes = (has_steps || has_lod) && options[TEXTURE_MIP_FILTER] != 0 &&
                 rg_dim(dims, TEXTURE_LEVEL_COUNT) > 1;
    rg_set_dim(dims, TAP_COUNT, (int64_t)(options[TEXTURE_FILTER] != 0 ? 4 : 1) << mixes);
    rg_set_dim(dims, TEXTURE_ITEM_ROWS, rg_dim(dims, 'N') / RG_MAX(items, 1));
    rg_set_dim(dims, 'Z', 1);
    return RG_OK;
}

#define TEXEL_PORT(array)                                                                          \
    { RG_READS, array, 1, .times = "T", .in_order = true }

const rg_op rg_op_texture = {
    .name = "texture",
    .arrays = {{"uv", "N,D", RG_DIFFERENTIABLE},
               {"texels", "E,C", RG_DIFFERENTIABLE | RG_ANY_RANK},
               {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG},
               {"derivatives", "N,2,D", RG_OPTIONAL | RG_DIFFERENTIABLE},
               {"lod", "N", RG_OPTIONAL | RG_DIFFERENTIABLE},
               {"border", "Z,K", RG_OPTIONAL | RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL},
               {"values", "N,C", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .options = {{"height", 0, 0, MOST_SIDE, true},
                {"width", 0, 0, MOST_SIDE, true},
                {"levels", 0, 0, MOST_LEVELS, true},
                {"filter", 1, 0, 1, true},
                {"mip_filter", 1, 0, 1, true},
                {"wrap_u", 0, 0, 3, true},
                {"wrap_v", 0, 0, 3, true},
                {"bias", 0, -24, 24}},
    .resolve = resolve_texture,
    .stages = {{.kernel = &rg_texture_kernel,
                .rows = 'N',
                .ports = {{RG_READS, TAP_PLACES},
                          TEXEL_PORT(TAP_TEXELS),
                          {RG_READS, TAP_ACTIVE},
                          {RG_READS, TAP_STEPS},
                          {RG_READS, TAP_LOD},
                          {RG_READS, TAP_BORDER, 1, .times = "Z"},
                          {RG_WRITES, TAP_VALUES}}}}};

static rg_status resolve_voxels(const rg_call *call, rg_plan *plan) {
    const rg_array *grid = &call->arrays[TAP_TEXELS];
    if (grid->ndim != 4 || RG_MIN(RG_MIN(grid->shape[0], grid->shape[1]), grid->shape[2]) < 2 ||
        RG_MAX(RG_MAX(grid->shape[0], grid->shape[1]), grid->shape[2]) > MOST_SIDE)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "grid must have shape [X,Y,Z,C], with sides from 2 to 2^22");
    for (int axis = 0; axis < 3; axis++) {
        double low = call->options[VOXELS_LOW + axis], high = call->options[VOXELS_HIGH + axis];
        double span = plan->precision == RG_FLOAT64 ? high - low : (float)high - (float)low;
        if (!(span > 0x1p-100))
            return RG_FAIL(RG_INVALID_ARGUMENT, "high must exceed low along %c", 'x' + axis);
        rg_set_dim(&plan->dims, (char)('X' + axis), grid->shape[axis]);
    }
    rg_set_dim(&plan->dims, TAP_COUNT, 8);
    return check_lookup_size(&plan->dims, rg_dim(&plan->dims, 'E'), "grid");
}

#define BOUND(name, initial)                                                                       \
    { name, initial, -1e30, 1e30 }

const rg_op rg_op_sample_grid = {
    .name = "sample_grid",
    .arrays = {{"points", "N,3", RG_DIFFERENTIABLE},
               {"grid", "E,C", RG_DIFFERENTIABLE | RG_ANY_RANK},
               {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG},
               {"values", "N,C", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .options = {BOUND("low_x", -1),
                BOUND("low_y", -1),
                BOUND("low_z", -1),
                BOUND("high_x", 1),
                BOUND("high_y", 1),
                BOUND("high_z", 1),
                {"clamp", 0, 0, 1, true}},
    .resolve = resolve_voxels,
    .independent_rows = true,
    .stages = {{.kernel = &rg_voxels_kernel,
                .rows = 'N',
                .ports = {{RG_READS, TAP_PLACES},
                          TEXEL_PORT(TAP_TEXELS),
                          {RG_READS, TAP_ACTIVE},
                          [TAP_VALUES] = {RG_WRITES, TAP_ACTIVE + 1}}}}};

RG_TYPED_FUNCTIONS(rg_texture_pyramid, texture_pyramid, rg_pyramid)
RG_TYPED_FUNCTIONS(rg_texture, texture, rg_texture_lookup)
RG_TYPED_FUNCTIONS(rg_sample_grid, sample_grid, rg_grid_lookup)
