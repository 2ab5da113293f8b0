#include "backend/cpu/simd.h"
#include "raster/boundary.h"
#include "raygrad/raster.h"

typedef rg_status blend_function(const rg_job *job, rg_arena *arena);

RG_ROW_BUILDS(rg_boundaries_kernel);
RG_ROW_BUILDS(rg_pair_shift_kernel);
RG_REAL_BUILDS(blend_function, rg_blend_pairs);

static rg_status blend_pairs(const rg_job *job, rg_arena *arena) {
    return rg_blend_pairs[job->precision == RG_FLOAT64](job, arena);
}

static rg_status resolve_pairs(const rg_call *call, rg_plan *plan) {
    const rg_array *face = &call->arrays[PAIR_FACE], *clip = &call->arrays[PAIR_CLIP];
    rg_dims *dims = &plan->dims;
    int64_t pixels = rg_dim(dims, 'N'), faces = rg_dim(dims, 'F');
    RG_TRY(rg_check_clip_shape(clip));
    if (face->ndim < 2 || face->ndim > 3 || rg_element_count(face) != pixels ||
        rg_element_count(&call->arrays[PAIR_DEPTH]) != pixels ||
        rg_element_count(&call->arrays[PAIR_COLOR]) != pixels * rg_dim(dims, 'C'))
        return RG_FAIL(RG_INVALID_ARGUMENT, "face and depth must have shape [H,W] or [B,H,W], and "
                                            "color that and a dimension of channels");
    int64_t images = face->ndim == 3 ? face->shape[0] : -1, views = rg_dim(dims, 'B');
    if (views != 1 && views != images)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "clip has a batch of %lld, so face needs that as its first dimension",
                       (long long)views);
    if (pixels > INT32_MAX / 2 || faces > INT32_MAX / 4)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "face is limited to 2^30 pixels, and faces to 2^29 rows");
    rg_set_dim(dims, 'A', 2);
    rg_set_dim(dims, 'G', 4 * faces);
    rg_set_dim(dims, 'Z', 1);
    return rg_shape_canvas(call, images, face->shape[face->ndim - 2], face->shape[face->ndim - 1],
                           0, dims);
}

#define READS(array) [array] = {RG_READS, array}
#define WRITES(array) [array] = {RG_WRITES, array}

/* The dimension Z is 1, and lets the second stage pass over pairs without a boundary. */
const rg_op rg_op_antialias = {
    .name = "antialias",
    .arrays = {{"face", "N", RG_MAY_BE_NONE, RG_INDEX, 'F'},
               {"depth", "N"},
               {"color", "N,C", RG_DIFFERENTIABLE},
               RG_CLIP_ARRAY,
               {"faces", "F,3", 0, RG_INDEX, 'V'},
               {"neighbors", "F,3", RG_MAY_BE_NONE, RG_INDEX, 'G'},
               {"result", "N,C", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"boundary", "N,A", RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE, RG_INDEX, 'G'},
               {"shift", "N,A", RG_INTERNAL | RG_DIFFERENTIABLE}},
    .options = {RG_CANVAS_OPTIONS, {"blend", 1, 0, 1, true}},
    .resolve = resolve_pairs,
    .stages = {{.kernel = &rg_boundaries_kernel,
                .rows = 'N',
                .ports = {READS(PAIR_FACE), READS(PAIR_DEPTH), READS(PAIR_CLIP), READS(PAIR_FACES),
                          READS(PAIR_NEIGHBORS), WRITES(PAIR_BOUNDARY)}},
               {.kernel = &rg_pair_shift_kernel,
                .rows = 'N',
                .slots = 'A',
                .ports = {READS(PAIR_FACE), [PAIR_CLIP] = {RG_READS, PAIR_CLIP, 6, .times = "Z"},
                          READS(PAIR_FACES), READS(PAIR_BOUNDARY), WRITES(PAIR_SHIFT)}},
               {.procedure = blend_pairs,
                .differentiates = true,
                .rows = 'N',
                .ports = {READS(PAIR_COLOR), WRITES(PAIR_RESULT), READS(PAIR_BOUNDARY),
                          READS(PAIR_SHIFT)}}}};

RG_TYPED_FUNCTIONS(rg_antialias, antialias, rg_antialiasing)
