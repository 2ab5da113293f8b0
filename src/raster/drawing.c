#include "raster/drawing.h"

#include "backend/check.h"
#include "backend/cpu/simd.h"

RG_BUILDS(rg_draw_function, rg_draw_in_bands);
RG_REAL_BUILDS(rg_draw_function, rg_draw_on_device);

rg_status rg_draw(const rg_drawing *drawing, const rg_job *job, rg_arena *arena) {
    rg_draw_function *const *builds =
        arena->queue ? rg_draw_on_device : rg_draw_in_bands[rg_simd_level()];
    size_t mark = arena->used;
    rg_status status = builds[job->precision == RG_FLOAT64](drawing, &job->watch, arena);
    arena->used = mark;
    return status;
}

rg_status rg_resolve_drawing(const rg_call *call, int64_t layers, rg_plan *plan) {
    const rg_array *clip = &call->arrays[DRAW_CLIP], *offsets = &call->arrays[DRAW_OFFSETS];
    RG_TRY(rg_check_clip_shape(clip));
    if (offsets->dtype && (clip->ndim == 3 || !offsets->shape[0]))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "offsets needs at least one entry, and clip without a batch dimension");
    if (rg_dim(&plan->dims, 'F') > INT32_MAX / 4)
        return RG_FAIL(RG_INVALID_ARGUMENT, "faces is limited to 2^29 rows");
    const double *o = call->options;
    double rows = o[DRAW_ROWS] ? o[DRAW_ROWS] : o[CANVAS_HEIGHT] - o[CANVAS_TOP];
    double columns = o[DRAW_COLUMNS] ? o[DRAW_COLUMNS] : o[CANVAS_WIDTH] - o[CANVAS_LEFT];
    int64_t images = offsets->dtype ? offsets->shape[0] - 1 : clip->ndim == 3 ? clip->shape[0] : -1;
    rg_set_dim(&plan->dims, 'Z', 1);
    return rg_shape_canvas(call, images, (int64_t)rows, (int64_t)columns, layers, &plan->dims);
}

rg_status rg_check_face_offsets(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    const rg_array *offsets = &call->arrays[DRAW_OFFSETS];
    return offsets->dtype ? rg_check_offsets(offsets, "offsets", rg_dim(&plan->dims, 'F'), arena)
                          : RG_OK;
}
