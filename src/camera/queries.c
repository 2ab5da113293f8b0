/* The operations that take rows through cameras: project, to_clip, rays and unproject. */
#include "backend/check.h"
#include "backend/cpu/simd.h"
#include "camera/checks.h"
#include "raygrad/camera.h"

#include <string.h>

RG_ROW_BUILDS(rg_project_kernel);
RG_ROW_BUILDS(rg_clip_kernel);
RG_ROW_BUILDS(rg_pixel_rays_kernel);
RG_ROW_BUILDS(rg_lift_kernel);

typedef struct batch {
    int64_t count;
    bool has_dimension;
} batch;

static rg_status count_cameras(const rg_call *call, batch *cameras) {
    static const char *const names[] = {"pose", "intrinsics", "distortion"};
    *cameras = (batch){1, false};
    for (int i = 0; i < CAMERA_OFFSETS; i++) {
        const rg_array *array = &call->arrays[i];
        if (!array->dtype || array->ndim < (i == CAMERA_POSE ? 3 : 2))
            continue;
        int64_t count = array->shape[0];
        if (count < 1 || count > INT32_MAX)
            return RG_FAIL(RG_INVALID_ARGUMENT, "%s must hold from 1 to 2^31 - 1 cameras",
                           names[i]);
        if (count != 1 && cameras->count != 1 && count != cameras->count)
            return RG_FAIL(RG_INVALID_ARGUMENT,
                           "%s holds %lld cameras, but the arrays before it hold %lld", names[i],
                           (long long)count, (long long)cameras->count);
        *cameras = (batch){RG_MAX(count, cameras->count), true};
    }
    if (call->arrays[CAMERA_DISTORTION].dtype && call->options[VIEW_ORTHOGRAPHIC] != 0)
        return RG_FAIL(RG_INVALID_ARGUMENT, "an orthographic camera cannot have distortion");
    return RG_OK;
}

static rg_status count_offsets(const rg_array *offsets, int64_t cameras) {
    int64_t items = offsets->shape[0] - 1;
    if (items < 0 || (cameras != 1 && items != cameras))
        return RG_FAIL(RG_INVALID_ARGUMENT, "offsets must have %lld entries, not %lld",
                       (long long)cameras + 1, (long long)items + 1);
    return RG_OK;
}

/* Divides the rows among the cameras. Rows with at most `own` dimensions, or a first dimension of
 * 1, are repeated for each. */
static rg_status divide_rows(const rg_call *call, rg_dims *dims, const char *name, int own) {
    batch cameras;
    RG_TRY(count_cameras(call, &cameras));
    int64_t rows = rg_dim(dims, 'N');
    if (call->arrays[CAMERA_OFFSETS].dtype)
        return count_offsets(&call->arrays[CAMERA_OFFSETS], cameras.count);
    if (cameras.has_dimension && dims->batch_ndim <= own) {
        memmove(dims->batch + 1, dims->batch, sizeof *dims->batch * (size_t)dims->batch_ndim++);
        dims->batch[0] = 1;
    }
    if (cameras.count == 1 || dims->batch[0] == cameras.count)
        return RG_OK;
    if (dims->batch[0] != 1)
        return RG_FAIL(
            RG_INVALID_ARGUMENT,
            "the first dimension of %s must be 1 or the number of cameras, %lld, not %lld", name,
            (long long)cameras.count, (long long)dims->batch[0]);
    if (rows > INT32_MAX || rows * cameras.count > INT64_C(1) << 40)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "cameras can share up to 2^31 - 1 rows of %s, and give 2^40 in all", name);
    dims->batch[0] = cameras.count;
    rg_set_dim(dims, 'N', rows * cameras.count);
    return RG_OK;
}

static rg_status resolve_project(const rg_call *call, rg_plan *plan) {
    if (rg_is_asked_for(call, PROJECT_NDC))
        RG_TRY(rg_check_depth_range(call->options));
    return divide_rows(call, &plan->dims, "points", 1);
}

static rg_status resolve_clip(const rg_call *call, rg_plan *plan) {
    if (call->arrays[CAMERA_DISTORTION].dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "clip coordinates cannot hold distortion, which bends straight lines");
    RG_TRY(rg_check_image_size(call->options));
    RG_TRY(rg_check_depth_range(call->options));
    return divide_rows(call, &plan->dims, "points", 1);
}

static rg_status divide_images(const rg_call *call, rg_dims *dims, const char *name) {
    if (call->arrays[CAMERA_OFFSETS].dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT, "offsets need pixels");
    RG_TRY(rg_check_image_size(call->options));
    return divide_rows(call, dims, name, 2);
}

static rg_status resolve_rays(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    if (call->arrays[RAYS_PIXELS].dtype)
        return divide_rows(call, dims, "pixels", 1);
    dims->batch_ndim = 2;
    dims->batch[0] = (int64_t)call->options[VIEW_HEIGHT];
    dims->batch[1] = (int64_t)call->options[VIEW_WIDTH];
    rg_set_dim(dims, 'N', dims->batch[0] * dims->batch[1]);
    return divide_images(call, dims, "pixels");
}

static rg_status resolve_unproject(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    if (call->options[LIFT_KIND] == RG_DEPTH_NDC)
        RG_TRY(rg_check_depth_range(call->options));
    if (call->arrays[LIFT_PIXELS].dtype)
        return divide_rows(call, dims, "pixels and depth", 1);
    double height = call->options[VIEW_HEIGHT], width = call->options[VIEW_WIDTH];
    if (dims->batch_ndim < 2 || (double)dims->batch[dims->batch_ndim - 2] != height ||
        (double)dims->batch[dims->batch_ndim - 1] != width)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "the shape of depth must end with the image's height and width, [%.0f,%.0f]",
                       height, width);
    return divide_images(call, dims, "depth");
}

static rg_status check_cameras(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    const rg_array *a = call->arrays;
    RG_TRY(rg_check_poses(&a[CAMERA_POSE], "pose", arena));
    RG_TRY(rg_check_intrinsics(&a[CAMERA_INTRINSICS], arena));
    RG_TRY(rg_check_finite(&a[CAMERA_DISTORTION], "distortion", arena));
    long long rows = rg_dim(&plan->dims, 'N');
    if (a[CAMERA_OFFSETS].dtype &&
        rg_check_offsets(&a[CAMERA_OFFSETS], "offsets", rows, arena) != RG_OK)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "offsets must start at 0, never decrease, and end at %lld", rows);
    return RG_OK;
}

/* clang-format off */
#define RESULT (RG_OUTPUT | RG_DIFFERENTIABLE)
#define PER_CAMERA (RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL | RG_TIES_ROWS)
#define CAMERA_ARRAYS \
    {"pose", "B,4,4", PER_CAMERA}, {"intrinsics", "I,4", PER_CAMERA}, \
    {"distortion", "D,5", PER_CAMERA | RG_OPTIONAL}, \
    {"offsets", "O", RG_OPTIONAL | RG_TIES_ROWS, RG_INDEX}
#define STAGE(name, ...) \
    {{.kernel = &rg_##name##_kernel, .rows = 'N', .sums_runs = true, \
      .ports = {{RG_READS, CAMERA_POSE, 1}, {RG_READS, CAMERA_INTRINSICS, 1}, \
                {RG_READS, CAMERA_DISTORTION, 1}, {RG_READS, CAMERA_OFFSETS}, __VA_ARGS__}}}

const rg_op rg_op_camera_project = {
    .name = "camera_project",
    .independent_rows = true,
    .arrays = {CAMERA_ARRAYS, {"points", "N,3", RG_DIFFERENTIABLE}, {"pixels", "N,2", RESULT},
               {"depth", "N", RESULT}, {"ndc_depth", "N", RESULT},
               {"valid", "N", RG_OUTPUT, RG_FLAG}},
    .options = {VIEW_OPTION_SPECS, {"in_front_only", 0, 0, 1, true}, {"eps", 0, 0, FLT_MAX}},
    .resolve = resolve_project, .check = check_cameras,
    .stages = STAGE(project, {RG_READS, PROJECT_POINTS, RG_REPEATS}, {RG_WRITES, PROJECT_PIXELS},
                    {RG_WRITES, PROJECT_DEPTH}, {RG_WRITES, PROJECT_NDC},
                    {RG_WRITES, PROJECT_VALID})};

const rg_op rg_op_camera_to_clip = {
    .name = "camera_to_clip",
    .independent_rows = true,
    .arrays = {CAMERA_ARRAYS, {"points", "N,3", RG_DIFFERENTIABLE}, {"clip", "N,4", RESULT}},
    .options = {VIEW_OPTION_SPECS},
    .resolve = resolve_clip, .check = check_cameras,
    .stages = STAGE(clip, {RG_READS, CLIP_POINTS, RG_REPEATS}, {RG_WRITES, CLIP_RESULT})};

const rg_op rg_op_camera_rays = {
    .name = "camera_rays",
    .independent_rows = true,
    .arrays = {CAMERA_ARRAYS, {"pixels", "N,2", RG_DIFFERENTIABLE | RG_OPTIONAL | RG_PLACES_ROWS},
               {"origins", "N,3", RESULT}, {"directions", "N,3", RESULT}},
    .options = {VIEW_OPTION_SPECS},
    .resolve = resolve_rays, .check = check_cameras,
    .stages = STAGE(pixel_rays, {RG_READS, RAYS_PIXELS, RG_REPEATS}, {RG_WRITES, RAYS_ORIGINS},
                    {RG_WRITES, RAYS_DIRECTIONS})};

const rg_op rg_op_camera_unproject = {
    .name = "camera_unproject",
    .independent_rows = true,
    .arrays = {CAMERA_ARRAYS, {"pixels", "N,2", RG_DIFFERENTIABLE | RG_OPTIONAL | RG_PLACES_ROWS},
               {"depth", "N", RG_DIFFERENTIABLE}, {"active", "N", RG_OPTIONAL, RG_FLAG},
               {"xyz", "N,3", RESULT}, {"valid", "N", RG_OUTPUT, RG_FLAG}},
    .options = {VIEW_OPTION_SPECS, {"kind", RG_DEPTH_VIEW, RG_DEPTH_VIEW, RG_DEPTH_RANGE, true}},
    .resolve = resolve_unproject, .check = check_cameras,
    .stages = STAGE(lift, {RG_READS, LIFT_PIXELS, RG_REPEATS}, {RG_READS, LIFT_DEPTH, RG_REPEATS},
                    {RG_READS, LIFT_ACTIVE, RG_REPEATS}, {RG_WRITES, LIFT_XYZ},
                    {RG_WRITES, LIFT_VALID})};
/* clang-format on */

RG_TYPED_FUNCTIONS(rg_camera_project, camera_project, rg_projection)
RG_TYPED_FUNCTIONS(rg_camera_to_clip, camera_to_clip, rg_clip_points)
RG_TYPED_FUNCTIONS(rg_camera_rays, camera_rays, rg_pixel_rays)
RG_TYPED_FUNCTIONS(rg_camera_unproject, camera_unproject, rg_unprojection)
