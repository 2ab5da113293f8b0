/* The operations camera_import and camera_export. */
#include "backend/cpu/simd.h"
#include "camera/checks.h"
#include "raygrad/camera.h"

RG_ROW_BUILDS(rg_import_pose_kernel);
RG_ROW_BUILDS(rg_export_pose_kernel);
RG_ROW_BUILDS(rg_import_intrinsics_kernel);
RG_ROW_BUILDS(rg_export_intrinsics_kernel);

static rg_status check_shared_options(const double *options) {
    if (options[FOREIGN_SENSOR] == 0)
        return RG_FAIL(RG_INVALID_ARGUMENT, "sensor must be positive");
    return rg_check_image_size(options);
}

static rg_status resolve_import(const rg_call *call, rg_plan *plan) {
    (void)plan;
    const rg_array *a = call->arrays, *rotation = &a[FOREIGN_ROTATION];
    if (!rotation->dtype != !a[FOREIGN_TRANSLATION].dtype ||
        (rotation->dtype && a[FOREIGN_TO_WORLD].dtype) ||
        (!rotation->dtype && !a[FOREIGN_TO_WORLD].dtype && rg_is_asked_for(call, IMPORT_POSE)))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "a pose needs either rotation and translation, or camera_to_world");
    int forms = !!a[FOREIGN_MATRIX].dtype + !!a[FOREIGN_PROJECTION].dtype +
                !!a[FOREIGN_LENS].dtype + !!a[FOREIGN_FOCAL].dtype + !!a[IMPORT_FOV].dtype;
    if (forms > 1 || (!forms && rg_is_asked_for(call, IMPORT_INTRINSICS)) ||
        (a[FOREIGN_SHIFT].dtype && !a[FOREIGN_LENS].dtype) ||
        (a[FOREIGN_PRINCIPAL].dtype && !a[FOREIGN_FOCAL].dtype))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "intrinsics need one of matrix, projection, lens (and shift), focal_length "
                       "(and principal_point) and fov_y");
    return check_shared_options(call->options);
}

#define NOT_OPENGL(kind)                                                                           \
    "is not an OpenGL " kind " matrix; matrices act on column vectors, so it may need transposing"

static rg_status check_import(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    (void)plan;
    const rg_array *a = call->arrays;
    bool orthographic = call->options[VIEW_ORTHOGRAPHIC] != 0;
    RG_TRY(rg_check_rotations(&a[FOREIGN_ROTATION], arena));
    RG_TRY(rg_check_finite(&a[FOREIGN_TRANSLATION], "translation", arena));
    RG_TRY(rg_check_poses(&a[FOREIGN_TO_WORLD], "camera_to_world", arena));
    RG_TRY(rg_check_pattern(&a[FOREIGN_MATRIX], "?0?0??001", "matrix",
                            "must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], without skew", arena));
    RG_TRY(rg_check_pattern(&a[FOREIGN_PROJECTION],
                            orthographic ? "?00?0?0?00??0001" : "?0?00??000??00-0", "projection",
                            orthographic ? NOT_OPENGL("orthographic") : NOT_OPENGL("perspective"),
                            arena));
    RG_TRY(rg_check_field_of_view(&a[IMPORT_FOV], arena));
    return rg_check_pattern(&a[FOREIGN_LENS], "+", "lens", "must be positive", arena);
}

static rg_status resolve_export(const rg_call *call, rg_plan *plan) {
    (void)plan;
    if (rg_is_asked_for(call, EXPORTED + FOREIGN_PROJECTION))
        RG_TRY(rg_check_depth_range(call->options));
    return check_shared_options(call->options);
}

static rg_status check_export(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    (void)plan;
    const rg_array *intrinsics = &call->arrays[EXPORT_INTRINSICS];
    RG_TRY(rg_check_poses(&call->arrays[EXPORT_POSE], "pose", arena));
    RG_TRY(rg_check_intrinsics(intrinsics, arena));
    return rg_is_asked_for(call, EXPORTED + FOREIGN_LENS)
               ? rg_check_square_pixels(intrinsics, arena)
               : RG_OK;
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
    .name = "camera_import",
    .independent_rows = true,
    .arrays = {FOREIGN_ARRAYS(RG_OPTIONAL | RG_DIFFERENTIABLE),
               {"fov_y", "N", RG_OPTIONAL | RG_DIFFERENTIABLE},
               NATIVE_ARRAYS(RG_OUTPUT | RG_DIFFERENTIABLE)},
    .options = OPTIONS,
    .resolve = resolve_import, .check = check_import,
    .stages = {{.kernel = &rg_import_pose_kernel, .rows = 'N',
                .ports = {POSE_PORTS(RG_READS, 0), PORT(RG_WRITES, IMPORT_POSE)}},
               {.kernel = &rg_import_intrinsics_kernel, .rows = 'N',
                .ports = {INTRINSICS_PORTS(RG_READS, 0), PORT(RG_READS, IMPORT_FOV),
                          PORT(RG_WRITES, IMPORT_INTRINSICS)}}}};

const rg_op rg_op_camera_export = {
    .name = "camera_export",
    .independent_rows = true,
    .arrays = {NATIVE_ARRAYS(RG_DIFFERENTIABLE), FOREIGN_ARRAYS(RG_OUTPUT | RG_DIFFERENTIABLE)},
    .options = OPTIONS,
    .resolve = resolve_export, .check = check_export,
    .stages = {{.kernel = &rg_export_pose_kernel, .rows = 'N',
                .ports = {PORT(RG_READS, EXPORT_POSE), POSE_PORTS(RG_WRITES, EXPORTED)}},
               {.kernel = &rg_export_intrinsics_kernel, .rows = 'N',
                .ports = {PORT(RG_READS, EXPORT_INTRINSICS),
                          INTRINSICS_PORTS(RG_WRITES, EXPORTED)}}}};
/* clang-format on */

RG_TYPED_FUNCTIONS(rg_camera_import, camera_import, rg_imported_cameras)
RG_TYPED_FUNCTIONS(rg_camera_export, camera_export, rg_exported_cameras)
