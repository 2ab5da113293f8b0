#include "animate/rotation.h"

#include "backend/cpu/simd.h"
#include "raygrad/animate.h"

RG_ROW_BUILDS(rg_rotation_kernel);

static rg_status check_forms(const rg_call *call, rg_plan *plan) {
    if (__builtin_popcountll(plan->given) != 1)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "give one of matrix, six, quaternion, axis_angle and euler");
    const double *axes = call->options + EULER_AXES;
    bool uses_euler = call->arrays[FORM_EULER].dtype ||
                      call->arrays[ROTATION_FORMS + FORM_EULER].dtype ||
                      call->derivatives[ROTATION_FORMS + FORM_EULER].dtype;
    if (uses_euler && (axes[0] == axes[1] || axes[1] == axes[2]))
        return RG_FAIL(RG_INVALID_ARGUMENT, "consecutive axes of Euler angles must differ");
    return RG_OK;
}

/* clang-format off */
#define FORMS(prefix, flags) \
    {prefix "matrix", "N,3,3", flags}, {prefix "six", "N,6", flags}, \
    {prefix "quaternion", "N,4", flags}, {prefix "axis_angle", "N,3", flags}, \
    {prefix "euler", "N,3", flags}
#define PORTS(role, first) \
    {role, first}, {role, (first) + 1}, {role, (first) + 2}, {role, (first) + 3}, {role, (first) + 4}

const rg_op rg_op_convert_rotation = {
    .name = "convert_rotation",
    .independent_rows = true,
    .arrays = {FORMS("", RG_OPTIONAL | RG_DIFFERENTIABLE),
               FORMS("to_", RG_OUTPUT | RG_DIFFERENTIABLE)},
    .options = {{"first_axis", 0, 0, 2, true}, {"second_axis", 1, 0, 2, true},
                {"third_axis", 2, 0, 2, true}, {"intrinsic", 0, 0, 1, true},
                {"six_by_rows", 0, 0, 1, true}},
    .resolve = check_forms,
    .stages = {{.kernel = &rg_rotation_kernel, .rows = 'N',
                .ports = {PORTS(RG_READS, 0), PORTS(RG_WRITES, ROTATION_FORMS)}}}};
/* clang-format on */

RG_TYPED_FUNCTIONS(rg_convert_rotation, convert_rotation, rg_rotation_conversion)
