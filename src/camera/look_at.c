#include "backend/cpu/simd.h"
#include "camera/camera.h"
#include "raygrad/camera.h"

#define RG_DOUBLE 1
#include "math/vector.h"

RG_ROW_BUILDS(rg_look_at_kernel);

static vec3 read_row(const rg_array *array, int64_t row) {
    int64_t first = rg_element_count(array) == 3 ? 0 : 3 * row;
    return make3(rg_read_real(array->data, array->dtype, first),
                 rg_read_real(array->data, array->dtype, first + 1),
                 rg_read_real(array->data, array->dtype, first + 2));
}

static rg_status check_view(const rg_call *call, rg_plan *plan) {
    double least_sine = 16 * (plan->precision == RG_FLOAT64 ? DBL_EPSILON : FLT_EPSILON);
    for (int64_t row = 0; row < rg_dim(&plan->dims, 'N'); row++) {
        vec3 view =
            sub(read_row(&call->arrays[LOOK_TARGET], row), read_row(&call->arrays[LOOK_EYE], row));
        vec3 up = read_row(&call->arrays[LOOK_UP], row);
        if (!is_finite3(view) || !is_finite3(up))
            return RG_FAIL(RG_INVALID_ARGUMENT, "eye, target and up must be finite");
        if (normalize(view).length == 0)
            return RG_FAIL(RG_INVALID_ARGUMENT, "eye and target are the same point");
        if (normalize(cross(normalize(view).unit, normalize(up).unit)).length < least_sine)
            return RG_FAIL(RG_INVALID_ARGUMENT,
                           "up is zero or parallel to the line of sight; choose another up");
    }
    return RG_OK;
}

const rg_op rg_op_camera_look_at = {.name = "camera_look_at",
                                    .host_only = true,
                                    .arrays = {{"eye", "N,3", RG_DIFFERENTIABLE},
                                               {"target", "N,3", RG_DIFFERENTIABLE},
                                               {"up", "N,3", RG_DIFFERENTIABLE},
                                               {"pose", "N,4,4", RG_OUTPUT | RG_DIFFERENTIABLE}},
                                    .resolve = check_view,
                                    .stages = {{.kernel = &rg_look_at_kernel,
                                                .rows = 'N',
                                                .ports = {{RG_READS, LOOK_EYE},
                                                          {RG_READS, LOOK_TARGET},
                                                          {RG_READS, LOOK_UP},
                                                          {RG_WRITES, LOOK_POSE}}}}};

RG_TYPED_FUNCTIONS(rg_camera_look_at, camera_look_at, rg_look_at)
