/* The operations rasterize and rasterize_points. */
#include "backend/check.h"
#include "backend/cpu/simd.h"
#include "raster/drawing.h"
#include "raygrad/raster.h"

RG_BUILDS(rg_draw_function, rg_draw_in_bands);
RG_REAL_BUILDS(rg_draw_function, rg_draw_on_device);
RG_ROW_BUILDS(rg_fragment_kernel);
RG_ROW_BUILDS(rg_dot_kernel);

static rg_status draw(const rg_job *job, rg_drawing *d, rg_arena *arena) {
    const rg_port_data *ports = job->ports;
    d->window = canvas_of(job);
    d->clip = ports[DRAW_CLIP].value;
    d->clip_columns = ports[DRAW_CLIP].width;
    d->vertex_count = (int32_t)rg_dim(&job->dims, 'V');
    d->offsets = ports[DRAW_OFFSETS].value;
    d->ids = job->wanted & RG_BIT(DRAW_ID) ? ports[DRAW_ID].value
                                           : rg_arena_take(arena, (size_t)job->rows * 4);
    d->depths = job->wanted & RG_BIT(DRAW_DEPTH)
                    ? ports[DRAW_DEPTH].value
                    : rg_arena_take(arena, (size_t)job->rows * rg_dtype_size(job->precision));
    int is_double = job->precision == RG_FLOAT64;
    return (arena->queue ? rg_draw_on_device
                         : rg_draw_in_bands[rg_simd_level()])[is_double](d, &job->watch, arena);
}

static rg_status draw_faces(const rg_job *job, rg_arena *arena) {
    rg_drawing d = {.kind = job->options[DRAW_BLUR] > 0 ? BLURRED_FACES : SHARP_FACES,
                    .cull = (int)job->options[DRAW_CULL],
                    .blur = job->options[DRAW_BLUR],
                    .faces = job->ports[DRAW_FIGURES].value,
                    .figure_count = (int32_t)rg_dim(&job->dims, 'F')};
    return draw(job, &d, arena);
}

static rg_status draw_discs(const rg_job *job, rg_arena *arena) {
    rg_drawing d = {.kind = DISCS,
                    .radii = job->ports[DRAW_FIGURES].value,
                    .radius_count = (int32_t)job->ports[DRAW_FIGURES].length,
                    .figure_count = (int32_t)rg_dim(&job->dims, 'V')};
    return draw(job, &d, arena);
}

static rg_status resolve_drawing(const rg_call *call, rg_plan *plan) {
    const rg_array *clip = &call->arrays[DRAW_CLIP], *offsets = &call->arrays[DRAW_OFFSETS];
    RG_TRY(rg_check_clip_shape(clip));
    if (offsets->dtype && (clip->ndim == 3 || !offsets->shape[0]))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "offsets needs at least one entry, and clip without a batch dimension");
    const double *o = call->options;
    double rows = o[DRAW_ROWS] ? o[DRAW_ROWS] : o[CANVAS_HEIGHT] - o[CANVAS_TOP];
    double columns = o[DRAW_COLUMNS] ? o[DRAW_COLUMNS] : o[CANVAS_WIDTH] - o[CANVAS_LEFT];
    int64_t images = offsets->dtype ? offsets->shape[0] - 1 : clip->ndim == 3 ? clip->shape[0] : -1;
    rg_set_dim(&plan->dims, 'Z', 1);
    return rg_shape_canvas(call, images, (int64_t)rows, (int64_t)columns, (int64_t)o[DRAW_LAYERS],
                           &plan->dims);
}

static rg_status resolve_discs(const rg_call *call, rg_plan *plan) {
    int64_t radii = rg_dim(&plan->dims, 'R'), points = rg_dim(&plan->dims, 'V');
    RG_TRY(resolve_drawing(call, plan));
    if (radii != 1 && radii != points)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "radius_px must be one number or one for each of %lld points, not %lld",
                       (long long)points, (long long)radii);
    return RG_OK;
}

static rg_status check_offsets(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    const rg_array *offsets = &call->arrays[DRAW_OFFSETS];
    int64_t figures = rg_dim(&plan->dims, plan->op->arrays[DRAW_ID].bound);
    return offsets->dtype ? rg_check_offsets(offsets, "offsets", figures, arena) : RG_OK;
}

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)
#define WINNER (RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE)

/* clang-format off */
#define DRAWING_OPTIONS \
    RG_CANVAS_OPTIONS, {"rows", 0, 0, RG_LONGEST_SIDE, true}, \
    {"columns", 0, 0, RG_LONGEST_SIDE, true}, {"layers", 0, 0, 1024, true}
#define SEARCH_PORTS \
    {RG_READS, DRAW_CLIP}, {RG_READS, DRAW_FIGURES}, {RG_READS, DRAW_OFFSETS}, \
    {RG_WRITES, DRAW_ID}, {RG_WRITES, DRAW_DEPTH}
/* clang-format on */

/* The dimension Z is 1, and lets the kernels pass over empty pixels. */
const rg_op rg_op_rasterize = {
    .name = "rasterize",
    .arrays = {RG_CLIP_ARRAY,
               {"faces", "F,3", 0, RG_INDEX, 'V'},
               {"offsets", "O", RG_OPTIONAL, RG_INDEX},
               {"face", "N", WINNER, RG_INDEX, 'F'},
               {"depth", "N", SMOOTH},
               {"dist", "N", SMOOTH},
               {"barycentric", "N,3", SMOOTH},
               {"barycentric_dxy", "N,3,2", SMOOTH}},
    .options = {DRAWING_OPTIONS, {"blur_px", 0, 0, 1e6}, {"cull", 0, 0, 2, true}},
    .resolve = resolve_drawing,
    .check = check_offsets,
    .stages = {{.procedure = draw_faces, .rows = 'N', .ports = {SEARCH_PORTS}},
               {.kernel = &rg_fragment_kernel,
                .rows = 'N',
                .ports = {{RG_READS, DRAW_CLIP, 3, .times = "Z"},
                          {RG_READS, DRAW_FIGURES},
                          [DRAW_ID] = {RG_READS, DRAW_ID},
                          {RG_WRITES, DRAW_DEPTH},
                          {RG_WRITES, DRAW_DISTANCE},
                          {RG_WRITES, DRAW_WEIGHTS},
                          {RG_WRITES, DRAW_SLOPES}}}}};

const rg_op rg_op_rasterize_points = {
    .name = "rasterize_points",
    .arrays = {RG_CLIP_ARRAY,
               {"radius_px", "R", RG_FIRST_OPTIONAL | RG_NOT_NEGATIVE},
               {"offsets", "O", RG_OPTIONAL, RG_INDEX},
               {"index", "N", WINNER, RG_INDEX, 'V'},
               {"depth", "N", SMOOTH},
               {"dist", "N", SMOOTH}},
    .options = {DRAWING_OPTIONS},
    .resolve = resolve_discs,
    .check = check_offsets,
    .stages = {{.procedure = draw_discs, .rows = 'N', .ports = {SEARCH_PORTS}},
               {.kernel = &rg_dot_kernel,
                .rows = 'N',
                .ports = {{RG_READS, DRAW_CLIP, 1},
                          [DRAW_ID] = {RG_READS, DRAW_ID},
                          {RG_WRITES, DRAW_DEPTH},
                          {RG_WRITES, DRAW_DISTANCE}}}}};

RG_TYPED_FUNCTIONS(rg_rasterize, rasterize, rg_rasterization)
RG_TYPED_FUNCTIONS(rg_rasterize_points, rasterize_points, rg_point_rasterization)
