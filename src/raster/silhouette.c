/* The operations outline_silhouette and product_silhouette. */
#include "raster/silhouette.h"

#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "raygrad/raster.h"

typedef rg_status procedure(const rg_job *job, rg_arena *arena);

RG_REAL_BUILDS(procedure, rg_find_outline);
RG_REAL_BUILDS(procedure, rg_finish_product);
RG_ROW_BUILDS(rg_outline_kernel);
RG_ROW_BUILDS(rg_product_kernel);

static rg_status find_outline(const rg_job *job, rg_arena *arena) {
    return rg_find_outline[job->precision == RG_FLOAT64](job, arena);
}

static rg_status resolve_silhouette(const rg_call *call, rg_plan *plan) {
    rg_set_dim(&plan->dims, 'W', 1 << 2 * OFFSET_BITS);
    return rg_resolve_drawing(call, 0, plan);
}

static void *cleared(size_t bytes, rg_arena *arena) {
    void *block = rg_arena_take(arena, bytes);
    rg_fill(arena, block, 0, bytes);
    return block;
}

static rg_status multiply(const rg_job *job, rg_arena *arena) {
    enum { ENOUGH_ROWS = 1 << 14, MOST_SHARES = 256 }; /* few faces are likely to be large */
    static const rg_stage stage = {&rg_product_kernel, .ports = {{RG_READS, DRAW_CLIP, 3}}};
    int64_t faces = rg_dim(&job->dims, 'F');
    int64_t shares = RG_MIN(ENOUGH_ROWS / (faces + 1),
                            RG_MIN(rg_dim(&job->dims, CANVAS_ROWS) / 8, MOST_SHARES)) +
                     1;
    rg_job pixels = *job;
    if (job->pass != RG_VJP)
        pixels.ports[PRODUCT_SUMS].value = cleared((size_t)job->rows * sizeof(uint64_t), arena);
    if (job->pass == RG_JVP)
        pixels.ports[PRODUCT_EXPONENTS].value = cleared((size_t)job->rows * sizeof(int32_t), arena);
    for (int adds = job->pass != RG_JVP; adds < 2; adds++) {
        rg_job by_faces = pixels;
        by_faces.rows =
            rg_dim(&job->dims, CANVAS_IMAGES) ? rg_dim(&job->dims, 'B') * faces * shares : 0;
        if (by_faces.rows > INT32_MAX)
            return RG_FAIL(RG_OUT_OF_MEMORY, "the images have over 2^31 faces in all");
        rg_set_dim(&by_faces.dims, PRODUCT_SHARES, shares);
        rg_set_dim(&by_faces.dims, PRODUCT_ADDS, adds);
        RG_TRY(rg_run_stage(&stage, &by_faces, arena));
    }
    return job->pass == RG_VJP ? RG_OK
                               : rg_finish_product[job->precision == RG_FLOAT64](&pixels, arena);
}

/* clang-format off */
#define SOFT_OPTIONS RG_WINDOW_OPTIONS, {"radius_px", 1.5, 1e-3, 1024}
#define FACE_PORTS {RG_READS, DRAW_FIGURES}, {RG_READS, DRAW_OFFSETS}
/* clang-format on */

const rg_op rg_op_outline_silhouette = {
    .name = "outline_silhouette",
    .arrays = {RG_FACE_ARRAYS,
               {"alpha", "N", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"face", "N", RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE, RG_INDEX, 'F'},
               {"witness", "N", RG_OUTPUT | RG_SAVED, RG_INDEX, 'W'}},
    .options = {SOFT_OPTIONS},
    .resolve = resolve_silhouette,
    .check = rg_check_face_offsets,
    .stages = {{.procedure = find_outline,
                .rows = 'N',
                .ports = {{RG_READS, DRAW_CLIP},
                          FACE_PORTS,
                          [OUTLINE_FACE] = {RG_WRITES, OUTLINE_FACE},
                          {RG_WRITES, OUTLINE_WITNESS}}},
               {.kernel = &rg_outline_kernel,
                .rows = 'N',
                .ports = {{RG_READS, DRAW_CLIP, 3, .times = "Z"},
                          FACE_PORTS,
                          {RG_WRITES, SOFT_ALPHA},
                          {RG_READS, OUTLINE_FACE},
                          {RG_READS, OUTLINE_WITNESS}}}}};

const rg_op rg_op_product_silhouette = {
    .name = "product_silhouette",
    .arrays = {RG_FACE_ARRAYS, {"alpha", "N", RG_OUTPUT | RG_DIFFERENTIABLE | RG_SAVED}},
    .options = {SOFT_OPTIONS, {"sigma", 0.2, 1e-12, 1e12}},
    .resolve = resolve_silhouette,
    .check = rg_check_face_offsets,
    .stages = {{.procedure = multiply,
                .differentiates = true,
                .rows = 'N',
                .ports = {{RG_READS, DRAW_CLIP}, FACE_PORTS, {RG_WRITES, SOFT_ALPHA}}}}};

RG_TYPED_FUNCTIONS(rg_outline_silhouette, outline_silhouette, rg_soft_outline)
RG_TYPED_FUNCTIONS(rg_product_silhouette, product_silhouette, rg_soft_product)
