/* The operations convert_srgb, grade_color and composite_over. */
#include "shade/color.h"

#include "backend/cpu/simd.h"
#include "raygrad/image.h"

RG_ROW_BUILDS(rg_srgb_kernel);
RG_ROW_BUILDS(rg_grade_kernel);
RG_ROW_BUILDS(rg_over_kernel);

#define SMOOTH_OUTPUT (RG_OUTPUT | RG_DIFFERENTIABLE)
#define SMOOTH_OPTION (RG_OPTIONAL | RG_DIFFERENTIABLE)

static rg_status find_alpha(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    int64_t channels = dims->batch_ndim ? dims->batch[dims->batch_ndim - 1] : 1;
    rg_set_dim(dims, 'C', channels);
    if (call->options[SRGB_ALPHA] != 0 && channels != 2 && channels != 4)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "with alpha, values must have 2 or 4 channels, not %lld",
                       (long long)channels);
    return RG_OK;
}

const rg_op rg_op_convert_srgb = {
    .name = "convert_srgb",
    .arrays = {{"values", "N", RG_DIFFERENTIABLE}, {"result", "N", SMOOTH_OUTPUT}},
    .options = {{"encode", 0, 0, 1, true}, {"alpha", 0, 0, 1, true}},
    .resolve = find_alpha,
    .stages = {{.kernel = &rg_srgb_kernel,
                .rows = 'N',
                .ports = {{RG_READS, SRGB_VALUES}, {RG_WRITES, SRGB_RESULT}}}}};

RG_TYPED_FUNCTIONS(rg_convert_srgb, convert_srgb, rg_srgb_conversion)

static rg_status check_channels(const rg_plan *plan, int least, bool needs_alpha) {
    long long channels = rg_dim(&plan->dims, 'C');
    const char *name = plan->op->arrays[0].name;
    if (needs_alpha && channels != 2 && channels != 4)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s needs alpha, and so 2 or 4 channels, not %lld",
                       name, channels);
    if (channels < least || channels > 4)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s must have %d to 4 channels, not %lld", name, least,
                       channels);
    return RG_OK;
}

static rg_status check_grading(const rg_call *call, rg_plan *plan) {
    return check_channels(plan, call->arrays[GRADE_MATRIX].dtype ? 3 : 1,
                          call->options[0] >= RG_PREMULTIPLY);
}

const rg_op rg_op_grade_color = {.name = "grade_color",
                                 .arrays = {{"image", "N,C", RG_DIFFERENTIABLE},
                                            {"matrix", "N,3,3", SMOOTH_OPTION},
                                            {"stops", "N", SMOOTH_OPTION},
                                            {"brightness", "N", SMOOTH_OPTION},
                                            {"result", "N,C", SMOOTH_OUTPUT}},
                                 .options = {{"finish", 0, RG_NO_FINISH, RG_UNPREMULTIPLY, true}},
                                 .resolve = check_grading,
                                 .independent_rows = true,
                                 .stages = {{.kernel = &rg_grade_kernel,
                                             .rows = 'N',
                                             .ports = {{RG_READS, GRADE_IMAGE},
                                                       {RG_READS, GRADE_MATRIX},
                                                       {RG_READS, GRADE_STOPS},
                                                       {RG_READS, GRADE_BRIGHTNESS},
                                                       {RG_WRITES, GRADE_RESULT}}}}};

RG_TYPED_FUNCTIONS(rg_grade_color, grade_color, rg_color_grading)

static rg_status match_layers(const rg_call *call, rg_plan *plan) {
    RG_TRY(check_channels(plan, 1, call->arrays[OVER_BELOW].dtype));
    long long top = rg_dim(&plan->dims, 'C');
    if (!call->arrays[OVER_BELOW].dtype)
        rg_set_dim(&plan->dims, 'D', top);
    long long below = rg_dim(&plan->dims, 'D');
    if (below != top && below != top - 1)
        return RG_FAIL(RG_INVALID_ARGUMENT, "background must have %lld or %lld channels, not %lld",
                       top - 1, top, below);
    return RG_OK;
}

const rg_op rg_op_composite_over = {.name = "composite_over",
                                    .arrays = {{"top", "N,C", RG_DIFFERENTIABLE},
                                               {"background", "N,D", SMOOTH_OPTION},
                                               {"mask", "N", SMOOTH_OPTION},
                                               {"opacity", "N", SMOOTH_OPTION},
                                               {"result", "N,D", SMOOTH_OUTPUT}},
                                    .resolve = match_layers,
                                    .independent_rows = true,
                                    .stages = {{.kernel = &rg_over_kernel,
                                                .rows = 'N',
                                                .ports = {{RG_READS, OVER_TOP},
                                                          {RG_READS, OVER_BELOW},
                                                          {RG_READS, OVER_MASK},
                                                          {RG_READS, OVER_OPACITY},
                                                          {RG_WRITES, OVER_RESULT}}}}};

RG_TYPED_FUNCTIONS(rg_composite_over, composite_over, rg_layering)
