/* The operations sdf_intersect and sdf_visible. */
#include "raygrad/sdf.h"

#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "sdf/ports.h"
#include "sdf/stages.h"

#include <float.h>

RG_ROW_BUILDS(rg_grid_frame_kernel);
RG_ROW_BUILDS(rg_grid_trace_kernel);

enum { MOST_SIDE = 65536 };

/* The arrays of both operations, then those of each. */
enum { VALUES, POSITION, ROTATION, SCALE, ORIGINS, DIRECTIONS };
enum { TMIN = DIRECTIONS + 1, TMAX, ACTIVE, ONLY_GRID, T, HIT_POSITION, NORMAL, VALID, GRID_ID };
enum { STEPS = GRID_ID + 1, CELL, FOUND_T, FRAMES, SPACING };
enum { SEGMENT_ACTIVE = DIRECTIONS + 1, SEGMENT_GRID, VISIBLE, SEGMENT_FRAMES, SEGMENT_SPACING };

static rg_status check_lattice(const rg_call *call, rg_plan *plan) {
    (void)call;
    int64_t samples = 1;
    for (const char *axis = "XYZ"; *axis; axis++) {
        int64_t side = rg_dim(&plan->dims, *axis);
        if (side < 2 || side > MOST_SIDE)
            return RG_FAIL(RG_INVALID_ARGUMENT,
                           "values must have from 2 to %d samples along each axis, not %lld",
                           MOST_SIDE, (long long)side);
        samples *= side;
    }
    int64_t grids = rg_dim(&plan->dims, 'G');
    if (samples * RG_MAX(grids, 1) > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "values has more samples than the limit of 2^31 - 1");
    if (rg_dim(&plan->dims, 'N') > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "there are more rays than the limit of 2^31 - 1");
    rg_set_dim(&plan->dims, 'V', samples * grids);
    return RG_OK;
}

static rg_status trace(const rg_job *job, rg_arena *arena) {
    static const rg_stage on_host = {.kernel = &rg_grid_trace_kernel};
    rg_job rows = *job;
    if (!arena->queue)
        return rg_run_stage(&on_host, &rows, arena);
    (job->precision == RG_FLOAT64 ? rg_launch_grid_rays_f64 : rg_launch_grid_rays_f32)(job, arena);
    return RG_OK;
}

/* clang-format off */
#define GRID_ARRAYS(derivative) \
    {"values", "G,X,Y,Z", derivative | RG_FIRST_OPTIONAL | RG_BY_ELEMENT}, \
    {"position", "G,3", derivative | RG_FIRST_OPTIONAL}, \
    {"rotation", "G,4", derivative | RG_FIRST_OPTIONAL}, \
    {"scale", "G,3", derivative | RG_FIRST_OPTIONAL}
#define ROW_CHOICES \
    {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG}, \
    {"only_grid", "N", RG_OPTIONAL | RG_MAY_BE_NONE, RG_INDEX, 'G'}
#define FRAME_ARRAYS(derivative) \
    {"frames", "G,12", RG_INTERNAL | derivative}, {"spacing", "G,3", RG_INTERNAL}
#define TRACE_OPTIONS \
    {{"max_steps", 64, 1, 65536, true}, {"relaxation", 0.9, FLT_MIN, 1}, \
     {"eps_hit", 0, 0, FLT_MAX}, {"exact", 0, 0, 1, true}}
#define FRAME_STAGE(frames, spacing) \
    {.kernel = &rg_grid_frame_kernel, .rows = 'G', \
     .ports = {{RG_READS, POSITION}, {RG_READS, ROTATION}, {RG_READS, SCALE}, \
               {RG_WRITES, frames}, {RG_WRITES, spacing}}}
#define FIELD_PORTS(frames) \
    {RG_READS, VALUES}, {RG_READS, frames}, {RG_READS, ORIGINS}, {RG_READS, DIRECTIONS}

const rg_op rg_op_sdf_intersect = {
    .name = "sdf_intersect",
    .independent_rows = true,
    .arrays = {GRID_ARRAYS(RG_DIFFERENTIABLE),
               {"origins", "N,3", RG_DIFFERENTIABLE},
               {"directions", "N,3", RG_DIFFERENTIABLE},
               {"tmin", "N", RG_OPTIONAL | RG_NOT_NEGATIVE},
               {"tmax", "N", RG_OPTIONAL},
               ROW_CHOICES,
               {"t", "N", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"hit_position", "N,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"normal", "N,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"valid", "N", RG_OUTPUT, RG_FLAG},
               {"grid_id", "N", RG_OUTPUT, RG_INDEX},
               {"steps", "N", RG_OUTPUT, RG_INDEX},
               {"cell", "N", RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE, RG_INDEX, 'V'},
               {"found_t", "N", RG_OUTPUT | RG_SAVED},
               FRAME_ARRAYS(RG_DIFFERENTIABLE)},
    .options = TRACE_OPTIONS,
    .resolve = check_lattice,
    .stages = {
        FRAME_STAGE(FRAMES, SPACING),
        {.procedure = trace, .rows = 'N',
         .ports = {FIELD_PORTS(FRAMES), {RG_READS, SPACING}, {RG_READS, ACTIVE},
                   {RG_READS, ONLY_GRID}, {RG_READS, TMIN}, {RG_READS, TMAX}, {RG_WRITES, VALID},
                   {RG_WRITES, GRID_ID}, {RG_WRITES, STEPS}, {RG_WRITES, CELL},
                   {RG_WRITES, FOUND_T}}},
        {.procedure = rg_grid_surface, .differentiates = true, .rows = 'N',
         .ports = {FIELD_PORTS(FRAMES), {RG_READS, CELL}, {RG_READS, FOUND_T}, {RG_WRITES, T},
                   {RG_WRITES, HIT_POSITION}, {RG_WRITES, NORMAL}}}}};

const rg_op rg_op_sdf_visible = {
    .name = "sdf_visible",
    .independent_rows = true,
    .arrays = {GRID_ARRAYS(0), {"start", "N,3"}, {"end", "N,3"}, ROW_CHOICES,
               {"visible", "N", RG_OUTPUT, RG_FLAG}, FRAME_ARRAYS(0)},
    .options = TRACE_OPTIONS,
    .resolve = check_lattice,
    .stages = {
        FRAME_STAGE(SEGMENT_FRAMES, SEGMENT_SPACING),
        {.procedure = trace, .rows = 'N',
         .ports = {FIELD_PORTS(SEGMENT_FRAMES), {RG_READS, SEGMENT_SPACING},
                   {RG_READS, SEGMENT_ACTIVE}, {RG_READS, SEGMENT_GRID},
                   [TRACE_VISIBLE] = {RG_WRITES, VISIBLE}}}}};
/* clang-format on */

RG_TYPED_FUNCTIONS(rg_sdf_intersect, sdf_intersect, rg_sdf_rays)
RG_TYPED_FORWARD(rg_sdf_visible, sdf_visible, rg_sdf_segments)
