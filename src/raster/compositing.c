#include "raster/compositing.h"

#include "backend/check.h"
#include "backend/cpu/simd.h"
#include "raygrad/compositing.h"

typedef rg_status composite_function(const rg_job *job, rg_arena *arena);

RG_ROW_BUILDS(rg_absorption_kernel);
RG_ROW_BUILDS(rg_falloff_kernel);
RG_REAL_BUILDS(composite_function, rg_composite);

enum { DENSITY, STEP, COLORS, DEPTHS, OFFSETS, COLOR, OPACITY, DEPTH, ALPHA, SPANS };
enum { INDEX, DISTANCES, POINT_DEPTHS, RADII, FEATURES };

static rg_status composite(const rg_job *job, rg_arena *arena) {
    return rg_composite[job->precision == RG_FLOAT64](job, arena);
}

/* With `layered`, the last of the samples' dimensions runs along a ray. */
static rg_status find_rays(rg_dims *dims, bool layered, const char *name) {
    if (layered && !dims->batch_ndim)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s needs a dimension of samples", name);
    if (rg_dim(dims, 'N') > INT32_MAX || rg_dim(dims, 'C') > 1 << 20)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s is limited to 2^31 samples, of 2^20 channels",
                       name);
    rg_set_dim(dims, ALL_SAMPLES, rg_dim(dims, 'N'));
    rg_set_dim(dims, RAY_SAMPLES, layered ? dims->batch[--dims->batch_ndim] : 1);
    int64_t rays = 1;
    for (int d = 0; d < dims->batch_ndim; d++)
        rays *= dims->batch[d];
    rg_set_dim(dims, 'N', rays);
    return RG_OK;
}

/* These arrays may not have one row for all. */
static rg_status check_each_sample(const rg_plan *plan, int array, int64_t width) {
    if ((plan->given & RG_ARRAY_BIT(array)) &&
        rg_element_count(&plan->arrays[array]) != rg_dim(&plan->dims, 'N') * width)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s must have a row for each sample",
                       plan->op->arrays[array].name);
    return RG_OK;
}

static rg_status resolve_volume(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    RG_TRY(check_each_sample(plan, COLORS, rg_dim(dims, 'C')));
    RG_TRY(check_each_sample(plan, DEPTHS, 1));
    RG_TRY(find_rays(dims, true, "density"));
    if (!call->arrays[OFFSETS].dtype)
        return RG_OK;
    if (dims->batch_ndim || !rg_dim(dims, 'O'))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "offsets must have shape [R+1], and density then one dimension");
    dims->batch[dims->batch_ndim++] = rg_dim(dims, 'O') - 1;
    rg_set_dim(dims, 'N', dims->batch[0]);
    return RG_OK;
}

static rg_status check_ray_offsets(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    const rg_array *offsets = &call->arrays[OFFSETS];
    return offsets->dtype
               ? rg_check_offsets(offsets, "offsets", rg_dim(&plan->dims, ALL_SAMPLES), arena)
               : RG_OK;
}

#define RESULT(name, shape)                                                                        \
    { name, shape, RG_OUTPUT | RG_DIFFERENTIABLE }
#define COMPOSITE_ARRAYS                                                                           \
    RESULT("color", "N,C"), RESULT("alpha", "N"), RESULT("depth", "N"), {                          \
        "alpha", "M", RG_INTERNAL | RG_DIFFERENTIABLE                                              \
    }
#define COMPOSITE_STAGE(colors, depths, ...)                                                       \
    {                                                                                              \
        .procedure = composite, .differentiates = true, .rows = 'N', .ports = {                    \
            [LAYER_ALPHA] = {RG_READS, ALPHA},                                                     \
            [LAYER_COLORS] = {RG_READS, colors, .feeds = RG_BIT(COMPOSITE_COLOR)},                 \
            [LAYER_DEPTHS] = {RG_READS, depths, .feeds = RG_BIT(COMPOSITE_DEPTH)},                 \
            [COMPOSITE_COLOR] = {RG_WRITES, COLOR},                                                \
            [COMPOSITE_ALPHA] = {RG_WRITES, OPACITY},                                              \
            [COMPOSITE_DEPTH] = {RG_WRITES, DEPTH},                                                \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

const rg_op rg_op_render_volume = {
    .name = "render_volume",
    .arrays = {{"density", "N", RG_DIFFERENTIABLE},
               {"step", "N", RG_DIFFERENTIABLE},
               {"colors", "N,C", RG_DIFFERENTIABLE},
               {"t", "N", RG_OPTIONAL | RG_DIFFERENTIABLE},
               {"offsets", "O", RG_OPTIONAL, RG_INDEX},
               COMPOSITE_ARRAYS,
               {"spans", "M", RG_INTERNAL | RG_DIFFERENTIABLE}},
    .resolve = resolve_volume,
    .check = check_ray_offsets,
    .stages = {
        {.kernel = &rg_absorption_kernel,
         .rows = ALL_SAMPLES,
         .ports = {{RG_READS, DENSITY, .feeds = RG_BIT(VOLUME_ALPHA)},
                   {RG_READS, STEP},
                   {RG_WRITES, ALPHA},
                   {RG_WRITES, SPANS}}},
        COMPOSITE_STAGE(COLORS, DEPTHS, [LAYER_OFFSETS] = {RG_READS, OFFSETS},
                        [LAYER_SPANS] = {RG_READS, SPANS, .feeds = RG_BIT(COMPOSITE_DEPTH)})}};

static rg_status resolve_discs(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    for (int array = INDEX; array <= POINT_DEPTHS; array++)
        RG_TRY(check_each_sample(plan, array, 1));
    if (rg_dim(dims, 'R') != 1 && rg_dim(dims, 'R') != rg_dim(dims, 'V'))
        return RG_FAIL(RG_INVALID_ARGUMENT, "radius_px has %lld rows, but features has %lld",
                       (long long)rg_dim(dims, 'R'), (long long)rg_dim(dims, 'V'));
    return find_rays(dims, call->options[0] != 0, "index");
}

const rg_op rg_op_blend_points = {
    .name = "blend_points",
    .arrays = {{"index", "N", RG_MAY_BE_NONE, RG_INDEX, 'V'},
               {"dist2", "N", RG_DIFFERENTIABLE},
               {"depths", "N", RG_DIFFERENTIABLE},
               {"radius_px", "R", RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL | RG_NOT_NEGATIVE},
               {"features", "V,C", RG_DIFFERENTIABLE},
               COMPOSITE_ARRAYS},
    .options = {{"layered", 0, 0, 1, true}},
    .resolve = resolve_discs,
    .stages = {{.kernel = &rg_falloff_kernel,
                .rows = ALL_SAMPLES,
                .ports = {{RG_READS, INDEX},
                          {RG_READS, DISTANCES},
                          {RG_READS, RADII, 1},
                          {RG_WRITES, ALPHA}}},
               COMPOSITE_STAGE(FEATURES, POINT_DEPTHS, [LAYER_INDEX] = {RG_READS, INDEX})}};

RG_TYPED_FUNCTIONS(rg_render_volume, render_volume, rg_volume_rendering)
RG_TYPED_FUNCTIONS(rg_blend_points, blend_points, rg_point_blending)
