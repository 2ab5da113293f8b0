/* The operations downsample, gaussian_blur and warp_coordinates. */
#include "shade/image.h"

#include "animate/row_products.h"
#include "backend/items.h"
#include "backend/lane_task.h"
#include "raygrad/image.h"

RG_REAL_PROCEDURE(shrink_images)
RG_REAL_PROCEDURE(unwarp_images)
RG_REAL_BUILDS(rg_warp_finder, rg_find_bad_warp);
RG_LANE_LAUNCHER(weigh_gaussian, gaussian)
RG_LANE_LAUNCHER(filter_lines, line_filter)

#define SMOOTH_OUTPUT (RG_OUTPUT | RG_DIFFERENTIABLE)
enum { LONGEST_SIDE = 1 << 20 };

static rg_status divide_sides(const rg_call *call, rg_plan *plan) {
    long long height = rg_dim(&plan->dims, 'H'), width = rg_dim(&plan->dims, 'W');
    long long factor = (long long)call->options[0];
    if (height % factor || width % factor)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "factor is %lld, which must divide the image's height %lld and width %lld",
                       factor, height, width);
    rg_set_dim(&plan->dims, 'Y', height / factor);
    rg_set_dim(&plan->dims, 'X', width / factor);
    return RG_OK;
}

const rg_op rg_op_downsample = {
    .name = "downsample",
    .arrays = {{"image", "N,H,W,C", RG_DIFFERENTIABLE}, {"result", "N,Y,X,C", SMOOTH_OUTPUT}},
    .options = {{"factor", 2, 1, LONGEST_SIDE, true}},
    .resolve = divide_sides,
    .independent_rows = true,
    .stages = {{.procedure = shrink_images,
                .differentiates = true,
                .rows = 'N',
                .ports = {{RG_READS, SHRINK_IMAGE}, {RG_WRITES, SHRINK_RESULT}}}}};

RG_TYPED_FUNCTIONS(rg_downsample, downsample, rg_downsampling)

typedef struct blur {
    const rg_job *job;
    rg_arena *arena;
    int64_t count;
    const void *filter, *slopes;
    void *between;
} blur;

/* Filters along the rows, and then down the columns. */
static rg_status blur_by(const blur *b, const void *along, const void *down, line_filter f) {
    const rg_dims *dims = &b->job->dims;
    f.radius = (int64_t)b->job->options[0];
    f.clamps = b->job->options[1] != 0;
    line_filter first = f, second = f;
    first.adds = false;
    second.source = first.target = b->between;
    first.filter = along;
    first.places = rg_dim(dims, 'W');
    first.step = rg_dim(dims, 'C');
    second.filter = down;
    second.places = rg_dim(dims, 'H');
    second.step = first.places * first.step;
    RG_TRY(launch_filter_lines(b->job, b->arena, b->count, f.radius / 8, &first));
    return launch_filter_lines(b->job, b->arena, b->count, f.radius / 8, &second);
}

static rg_status blur_rate(const blur *b, void *target, bool adds) {
    line_filter f = {target, b->job->ports[BLUR_IMAGE].value, .adds = adds};
    RG_TRY(blur_by(b, b->slopes, b->filter, f));
    f.adds = true;
    return blur_by(b, b->filter, b->slopes, f);
}

static rg_status gaussian_blur(const rg_job *job, rg_arena *arena) {
    size_t bytes = rg_dtype_size(job->precision);
    void *image = rg_result_of(job, BLUR_IMAGE), *result = rg_result_of(job, BLUR_RESULT);
    void *by_sigma = rg_derivative_of(job, BLUR_SIGMA);
    bool has_image = job->pass == RG_FORWARD || (job->wanted & RG_BIT(BLUR_IMAGE));
    gaussian g = {NULL, job->ports[BLUR_SIGMA].value, job->pass == RG_JVP ? by_sigma : NULL,
                  (int64_t)job->options[0]};
    size_t filter_bytes = (size_t)filter_length(g.radius) * bytes;
    g.filters = rg_arena_take(arena, 2 * filter_bytes);
    blur b = {job, arena, job->rows, g.filters, (char *)g.filters + filter_bytes};
    for (const char *letter = "HWC"; *letter; letter++)
        b.count *= rg_dim(&job->dims, *letter);
    b.between = rg_arena_take(arena, (size_t)b.count * bytes);
    RG_TRY(launch_weigh_gaussian(job, arena, 1, 1, &g));

    line_filter f = job->pass == RG_VJP ? (line_filter){image, result, .is_transposed = true}
                                        : (line_filter){result, image};
    if (has_image)
        RG_TRY(blur_by(&b, b.filter, b.filter, f));
    if (job->pass == RG_FORWARD || !(job->wanted & RG_BIT(BLUR_SIGMA)))
        return RG_OK;
    if (job->pass == RG_JVP)
        return blur_rate(&b, result, has_image);
    void *rate = rg_arena_take(arena, (size_t)b.count * bytes);
    RG_TRY(blur_rate(&b, rate, false));
    return rg_dot_all_rows(job, arena, (row_dots){NULL, result, rate, 1, 1, b.count}, by_sigma);
}

static rg_status check_one_sigma(const rg_call *call, rg_plan *plan) {
    (void)call;
    return rg_dim(&plan->dims, 'S') == 1 ? RG_OK
                                         : RG_FAIL(RG_INVALID_ARGUMENT, "sigma must be one number");
}

const rg_op rg_op_gaussian_blur = {
    .name = "gaussian_blur",
    .arrays = {{"image", "N,H,W,C", RG_DIFFERENTIABLE},
               {"sigma", "S", RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL | RG_NOT_NEGATIVE},
               {"result", "N,H,W,C", SMOOTH_OUTPUT}},
    .options = {{"radius", 3, 0, LONGEST_SIDE, true}, {"clamp", 0, 0, 1, true}},
    .resolve = check_one_sigma,
    .independent_rows = true,
    .stages = {
        {.procedure = gaussian_blur,
         .differentiates = true,
         .rows = 'N',
         .ports = {{RG_READS, BLUR_IMAGE}, {RG_READS, BLUR_SIGMA}, {RG_WRITES, BLUR_RESULT}}}}};

RG_TYPED_FUNCTIONS(rg_gaussian_blur, gaussian_blur, rg_blurring)

static rg_status size_warp(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    long long count = rg_dim(dims, 'B'), images = (long long)call->options[WARP_IMAGES];
    if (rg_dim(dims, 'R') != 2 && rg_dim(dims, 'R') != 3)
        return RG_FAIL(RG_INVALID_ARGUMENT, "matrix must have 2 or 3 rows");
    if (count != 1 && images != 1 && count != images)
        return RG_FAIL(RG_INVALID_ARGUMENT, "matrix holds %lld warps, for %lld images", count,
                       images);
    rg_set_dim(dims, 'I', count == 1 ? images : count);
    rg_set_dim(dims, 'H', (int64_t)call->options[WARP_HEIGHT]);
    rg_set_dim(dims, 'W', (int64_t)call->options[WARP_WIDTH]);
    if ((double)rg_dim(dims, 'I') * call->options[WARP_HEIGHT] * call->options[WARP_WIDTH] > 0x1p44)
        return RG_FAIL(RG_INVALID_ARGUMENT, "uv is limited to 2^44 pixels");
    return RG_OK;
}

static rg_status check_warps(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    const char *problem = "is singular, not finite or not affine";
    long long bad = rg_find_bad_warp[plan->precision == RG_FLOAT64](&call->arrays[WARP_MATRIX],
                                                                    &plan->dims, arena, problem);
    return bad < 0 ? RG_OK : RG_FAIL(RG_INVALID_ARGUMENT, "matrix %lld %s", bad, problem);
}

const rg_op rg_op_warp_coordinates = {
    .name = "warp_coordinates",
    .arrays = {{"matrix", "B,R,3", RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL},
               {"uv", "I,H,W,2", SMOOTH_OUTPUT}},
    .options = {{"images", 1, 0, INT32_MAX, true},
                {"height", 3, 0, LONGEST_SIDE, true},
                {"width", 4, 0, LONGEST_SIDE, true},
                {"source_height", 1, 1, INT32_MAX, true},
                {"source_width", 2, 1, INT32_MAX, true}},
    .resolve = size_warp,
    .check = check_warps,
    .stages = {{.procedure = unwarp_images,
                .differentiates = true,
                .ports = {{RG_READS, WARP_MATRIX}, {RG_WRITES, WARP_UV}}}}};

RG_TYPED_FUNCTIONS(rg_warp_coordinates, warp_coordinates, rg_warping)
