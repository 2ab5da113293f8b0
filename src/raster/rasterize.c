/* The operations rasterize and rasterize_points. */
#include "backend/check.h"
#include "backend/cpu/simd.h"
#include "raster/drawing.h"
#include "raygrad/raster.h"

RG_ROW_BUILDS(rg_fragment_kernel);
RG_ROW_BUILDS(rg_dot_kernel);

static rg_status draw(const rg_job *job, rg_drawing d, rg_arena *arena) {
    const rg_port_data *ports = job->ports;
    d.ids = job->wanted & RG_BIT(DRAW_ID) ? ports[DRAW_ID].value
                                          : rg_arena_take(arena, (size_t)job->rows * sizeof *d.ids);
    d.depths = job->wanted & RG_BIT(DRAW_DEPTH)
                   ? ports[DRAW_DEPTH].value
                   : rg_arena_take(arena, (size_t)job->rows * rg_dtype_size(job->precision));
    return rg_draw(&d, job, arena);
}

static rg_status draw_faces(const rg_job *job, rg_arena *arena) {
    double blur = job->options[DRAW_BLUR];
    rg_drawing d = drawing_of(job, blur > 0 ? BLURRED_FACES : SHARP_FACES, blur);
    d.cull = (int)job->options[DRAW_CULL];
    return draw(job, d, arena);
}

static rg_status draw_discs(const rg_job *job, rg_arena *arena) {
    return draw(job, drawing_of(job, DISCS, 0), arena);
}

static rg_status resolve_drawing(const rg_call *call, rg_plan *plan) {
    return rg_resolve_drawing(call, (int64_t)call->options[DRAW_LAYERS], plan);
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

static rg_status check_point_offsets(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    const rg_array *offsets = &call->arrays[DRAW_OFFSETS];
    return offsets->dtype ? rg_check_offsets(offsets, "offsets", rg_dim(&plan->dims, 'V'), arena)
                          : RG_OK;
}

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)
#define WINNER (RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE)

/* clang-format off */
#define DRAWING_OPTIONS RG_WINDOW_OPTIONS, {"layers", 0, 0, 1024, true}
#define SEARCH_PORTS \
    {RG_READS, DRAW_CLIP}, {RG_READS, DRAW_FIGURES}, {RG_READS, DRAW_OFFSETS}, \
    {RG_WRITES, DRAW_ID}, {RG_WRITES, DRAW_DEPTH}
/* clang-format on */

const rg_op rg_op_rasterize = {
    .name = "rasterize",
    .arrays = {RG_FACE_ARRAYS,
               {"face", "N", WINNER, RG_INDEX, 'F'},
               {"depth", "N", SMOOTH},
               {"dist2", "N", SMOOTH},
               {"barycentric", "N,3", SMOOTH},
               {"barycentric_dxy", "N,3,2", SMOOTH}},
    .options = {DRAWING_OPTIONS, {"blur_px", 0, 0, 1e6}, {"cull", 0, 0, 2, true}},
    .resolve = resolve_drawing,
    .check = rg_check_face_offsets,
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
               {"dist2", "N", SMOOTH}},
    .options = {DRAWING_OPTIONS},
    .resolve = resolve_discs,
    .check = check_point_offsets,
    .stages = {{.procedure = draw_discs, .rows = 'N', .ports = {SEARCH_PORTS}},
               {.kernel = &rg_dot_kernel,
                .rows = 'N',
                .ports = {{RG_READS, DRAW_CLIP, 1},
                          [DRAW_ID] = {RG_READS, DRAW_ID},
                          {RG_WRITES, DRAW_DEPTH},
                          {RG_WRITES, DRAW_DISTANCE}}}}};

RG_TYPED_FUNCTIONS(rg_rasterize, rasterize, rg_rasterization)
RG_TYPED_FUNCTIONS(rg_rasterize_points, rasterize_points, rg_point_rasterization)
