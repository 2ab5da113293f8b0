/* The operations camera_import and camera_export. */
#include "animate/matrix.h"
#include "backend/cpu/simd.h"
#include "camera/checks.h"
#include "math/elementary.h"
#include "raygrad/camera.h"

RG_ROW_BUILDS(rg_import_pose_kernel);
RG_ROW_BUILDS(rg_export_pose_kernel);
RG_ROW_BUILDS(rg_import_intrinsics_kernel);
RG_ROW_BUILDS(rg_export_intrinsics_kernel);

/* How far a fixed entry may be from its value, and square pixels from square. */
#define TOLERANCE 1e-5

static double entry(const rg_array *array, int64_t index) {
    return rg_read_real(array->data, array->dtype, index);
}

static int64_t entries(const rg_array *array) { return array->dtype ? rg_element_count(array) : 0; }

/* `pattern` has a character for each entry of a matrix: 0, 1, - for -1, or ? for any. */
static bool fits_pattern(const rg_array *matrices, const char *pattern) {
    bool fits = true;
    for (int64_t i = 0, size = (int64_t)strlen(pattern); i < entries(matrices); i++) {
        char c = pattern[i % size];
        fits &= c == '?' || fabs(entry(matrices, i) - (c == '-' ? -1 : c - '0')) <= TOLERANCE;
    }
    return fits;
}

static rg_status check_foreign_pose(const rg_call *call) {
    const rg_array *a = call->arrays, *rotation = &a[FOREIGN_ROTATION];
    if (!rotation->dtype != !a[FOREIGN_TRANSLATION].dtype ||
        (rotation->dtype && a[FOREIGN_TO_WORLD].dtype) ||
        (!rotation->dtype && !a[FOREIGN_TO_WORLD].dtype && rg_is_asked_for(call, IMPORT_POSE)))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "a pose needs either rotation and translation, or camera_to_world");
    for (int64_t first = 0; first < entries(rotation); first += 9) {
        double matrix[16] = {0};
        for (int k = 0; k < 9; k++)
            matrix[k + k / 3] = entry(rotation, first + k);
        RG_TRY(rg_check_invertible(matrix, "rotation"));
    }
    RG_TRY(rg_check_finite(&a[FOREIGN_TRANSLATION], "translation"));
    return a[FOREIGN_TO_WORLD].dtype ? rg_check_poses(&a[FOREIGN_TO_WORLD], "camera_to_world")
                                     : RG_OK;
}

static rg_status check_foreign_intrinsics(const rg_call *call) {
    const rg_array *a = call->arrays;
    int forms = !!a[FOREIGN_MATRIX].dtype + !!a[FOREIGN_PROJECTION].dtype +
                !!a[FOREIGN_LENS].dtype + !!a[FOREIGN_FOCAL].dtype + !!a[IMPORT_FOV].dtype;
    if (forms > 1 || (!forms && rg_is_asked_for(call, IMPORT_INTRINSICS)) ||
        (a[FOREIGN_SHIFT].dtype && !a[FOREIGN_LENS].dtype) ||
        (a[FOREIGN_PRINCIPAL].dtype && !a[FOREIGN_FOCAL].dtype))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "intrinsics need one of matrix, projection, lens (and shift), focal_length "
                       "(and principal_point) and fov_y");
    bool orthographic = call->options[VIEW_ORTHOGRAPHIC] != 0;
    if (!fits_pattern(&a[FOREIGN_MATRIX], "?0?0??001"))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], without skew");
    if (!fits_pattern(&a[FOREIGN_PROJECTION],
                      orthographic ? "?00?0?0?00??0001" : "?0?00??000??00-0"))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "projection is not an OpenGL %s matrix; matrices act on column vectors, so "
                       "it may need transposing",
                       orthographic ? "orthographic" : "perspective");
    for (int64_t i = 0; i < entries(&a[IMPORT_FOV]); i++)
        if (!(entry(&a[IMPORT_FOV], i) > 0 && entry(&a[IMPORT_FOV], i) < RG_PI))
            return RG_FAIL(RG_INVALID_ARGUMENT, "fov_y must be between 0 and pi radians, not %g",
                           entry(&a[IMPORT_FOV], i));
    for (int64_t i = 0; i < entries(&a[FOREIGN_LENS]); i++)
        if (!(entry(&a[FOREIGN_LENS], i) > 0))
            return RG_FAIL(RG_INVALID_ARGUMENT, "lens must be positive");
    return RG_OK;
}

static rg_status check_shared_options(const double *options) {
    if (options[FOREIGN_SENSOR] == 0)
        return RG_FAIL(RG_INVALID_ARGUMENT, "sensor must be positive");
    return rg_check_image_size(options);
}

static rg_status check_import(const rg_call *call, rg_plan *plan) {
    (void)plan;
    RG_TRY(check_foreign_pose(call));
    RG_TRY(check_foreign_intrinsics(call));
    return check_shared_options(call->options);
}

static rg_status check_export(const rg_call *call, rg_plan *plan) {
    (void)plan;
    const rg_array *intrinsics = &call->arrays[EXPORT_INTRINSICS];
    RG_TRY(rg_check_poses(&call->arrays[EXPORT_POSE], "pose"));
    RG_TRY(rg_check_intrinsics(intrinsics));
    if (rg_is_asked_for(call, EXPORTED + FOREIGN_PROJECTION))
        RG_TRY(rg_check_depth_range(call->options));
    bool has_lens = rg_is_asked_for(call, EXPORTED + FOREIGN_LENS);
    for (int64_t i = 0; has_lens && i < entries(intrinsics); i += 4) {
        double fx = entry(intrinsics, i), fy = entry(intrinsics, i + 1);
        if (!(fabs(fx - fy) <= TOLERANCE * fx))
            return RG_FAIL(RG_INVALID_ARGUMENT,
                           "a lens needs one positive focal length, but intrinsics has %g and %g",
                           fx, fy);
    }
    return check_shared_options(call->options);
}

/* clang-format off */
#define NATIVE_ARRAYS(flags) {"pose", "N,4,4", flags}, {"intrinsics", "N,4", flags}
#define FOREIGN_ARRAYS(flags) \
    {"rotation", "N,3,3", flags}, {"translation", "N,3", flags}, \
    {"camera_to_world", "N,4,4", flags}, {"matrix", "N,3,3", flags}, \
    {"projection", "N,4,4", flags}, {"lens", "N", flags}, {"shift", "N,2", flags}, \
    {"focal_length", "N,2", flags}, {"principal_point", "N,2", flags}
#define OPTIONS \
    {VIEW_OPTION_SPECS, {"colmap", 0, 0, 1, true}, {"pytorch3d", 0, 0, 1, true}, \
     {"sensor", 36, 0, FLT_MAX}, {"sensor_fit", RG_FIT_AUTO, RG_FIT_AUTO, RG_FIT_VERTICAL, true}}
#define PORT(role, array) [array] = {role, array}
#define POSE_PORTS(role, first) \
    PORT(role, (first) + FOREIGN_ROTATION), PORT(role, (first) + FOREIGN_TRANSLATION), \
    PORT(role, (first) + FOREIGN_TO_WORLD)
#define INTRINSICS_PORTS(role, first) \
    PORT(role, (first) + FOREIGN_MATRIX), PORT(role, (first) + FOREIGN_PROJECTION), \
    PORT(role, (first) + FOREIGN_LENS), PORT(role, (first) + FOREIGN_SHIFT), \
    PORT(role, (first) + FOREIGN_FOCAL), PORT(role, (first) + FOREIGN_PRINCIPAL)

const rg_op rg_op_camera_import = {
    .name = "camera_import", .host_only = true,
    .arrays = {FOREIGN_ARRAYS(RG_OPTIONAL | RG_DIFFERENTIABLE),
               {"fov_y", "N", RG_OPTIONAL | RG_DIFFERENTIABLE},
               NATIVE_ARRAYS(RG_OUTPUT | RG_DIFFERENTIABLE)},
    .options = OPTIONS,
    .resolve = check_import,
    .stages = {{.kernel = &rg_import_pose_kernel, .rows = 'N',
                .ports = {POSE_PORTS(RG_READS, 0), PORT(RG_WRITES, IMPORT_POSE)}},
               {.kernel = &rg_import_intrinsics_kernel, .rows = 'N',
                .ports = {INTRINSICS_PORTS(RG_READS, 0), PORT(RG_READS, IMPORT_FOV),
                          PORT(RG_WRITES, IMPORT_INTRINSICS)}}}};

const rg_op rg_op_camera_export = {
    .name = "camera_export", .host_only = true,
    .arrays = {NATIVE_ARRAYS(RG_DIFFERENTIABLE), FOREIGN_ARRAYS(RG_OUTPUT | RG_DIFFERENTIABLE)},
    .options = OPTIONS,
    .resolve = check_export,
    .stages = {{.kernel = &rg_export_pose_kernel, .rows = 'N',
                .ports = {PORT(RG_READS, EXPORT_POSE), POSE_PORTS(RG_WRITES, EXPORTED)}},
               {.kernel = &rg_export_intrinsics_kernel, .rows = 'N',
                .ports = {PORT(RG_READS, EXPORT_INTRINSICS),
                          INTRINSICS_PORTS(RG_WRITES, EXPORTED)}}}};
/* clang-format on */

RG_TYPED_FUNCTIONS(rg_camera_import, camera_import, rg_imported_cameras)
RG_TYPED_FUNCTIONS(rg_camera_export, camera_export, rg_exported_cameras)
