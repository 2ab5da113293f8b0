/* The operation keyframes, and its check of the times. */
#include "animate/keyframes.h"
#include "backend/check.h"
#include "backend/task.h"

RG_KERNEL bool is_later_key(const rg_array *times, int64_t i) {
    double time = rg_read_real(times->data, times->dtype, i);
    return isfinite(time) && (!i || time > rg_read_real(times->data, times->dtype, i - 1));
}

RG_CHECK(is_later_key, rg_array)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "raygrad/deformation.h"

RG_ROW_BUILDS(rg_keyframe_kernel);

static rg_status match_keys(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    rg_set_dim(dims, KEY_GROUP, call->options[KEY_QUATERNIONS] != 0 ? 4 : 1);
    if (!rg_dim(dims, 'T'))
        return RG_FAIL(RG_INVALID_ARGUMENT, "times must hold at least one key");
    if (rg_element_count(&call->arrays[KEY_VALUES]) > 1 << 30 || rg_dim(dims, 'N') > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "values is limited to 2^30 numbers, and t to 2^31");
    if (rg_dim(dims, 'C') % rg_dim(dims, KEY_GROUP))
        return RG_FAIL(RG_INVALID_ARGUMENT, "values must have four columns for each quaternion");
    int tangents = !!call->arrays[KEY_IN_TANGENTS].dtype + !!call->arrays[KEY_OUT_TANGENTS].dtype;
    if (tangents != (call->options[KEY_INTERPOLATION] == RG_CUBIC_KEYS ? 2 : 0))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "cubic interpolation, in_tangents and out_tangents go together");
    return RG_OK;
}

static rg_status check_times(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    const char *problem = "is not finite, or not later than the one before";
    long long bad = find_not_is_later_key(arena, rg_dim(&plan->dims, 'T'), &call->arrays[KEY_TIMES],
                                          "times", problem);
    return bad < 0 ? RG_OK : RG_FAIL(RG_INVALID_ARGUMENT, "times[%lld] %s", bad, problem);
}

#define KEYED(name, flags)                                                                         \
    { name, "T,C", RG_DIFFERENTIABLE | RG_BY_ELEMENT | (flags) }

const rg_op rg_op_keyframes = {
    .name = "keyframes",
    .arrays = {{"times", "T", RG_DIFFERENTIABLE},
               KEYED("values", 0),
               {"t", "N", RG_DIFFERENTIABLE},
               KEYED("in_tangents", RG_OPTIONAL),
               KEYED("out_tangents", RG_OPTIONAL),
               {"result", "N,C", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .options = {{"interpolation", RG_LINEAR_KEYS, RG_STEP_KEYS, RG_CUBIC_KEYS, true},
                {"quaternions", 0, 0, 1, true},
                {"loop", 0, 0, 1, true}},
    .resolve = match_keys,
    .check = check_times,
    .stages = {{.kernel = &rg_keyframe_kernel,
                .rows = 'N',
                .slots = 'C',
                .ports = {{RG_READS, KEY_TIMES, 4},
                          {RG_READS, KEY_VALUES, 2, 0, "G"},
                          {RG_READS, KEY_T, 1},
                          {RG_READS, KEY_IN_TANGENTS, 1, 0, "G"},
                          {RG_READS, KEY_OUT_TANGENTS, 1, 0, "G"},
                          {RG_WRITES, KEY_RESULT}}}}};

RG_TYPED_FUNCTIONS(rg_keyframes, keyframes, rg_keyframing)
#endif
