/* The operations that blend a ray's hits: one for plain colors, and one for harmonics. */
#include "surfels/render.h"

#include "backend/check.h"

#include <string.h>

RG_BUILDS(rg_range_function, rg_blend_surfels);
RG_ROW_BUILDS(rg_harmonics_kernel);

enum { LEAST_RAYS = 64, MOST_RAYS = 2048, MOST_FEATURES = 1 << 16, MOST_LISTED = 1 << 16 };

rg_job rg_disc_job(const rg_job *render) {
    rg_job discs = {RG_FORWARD, render->precision, .slots = 1, .object = render->object};
    memcpy(discs.ports, render->ports, VALUES * sizeof *discs.ports);
    rg_set_disc_options(&discs);
    discs.ports[DISC_T].width = discs.ports[DISC_ALPHA].width = 1;
    discs.ports[DISC_N].width = 3;
    return discs;
}

static rg_status render(const rg_job *job, rg_arena *arena) {
    if (job->pass != RG_FORWARD)
        return rg_differentiate_render(job, arena);
    if (arena->queue) {
        (job->precision == RG_FLOAT64 ? rg_launch_surfel_blend_f64
                                      : rg_launch_surfel_blend_f32)(job, arena);
        return RG_OK;
    }
    return rg_for_each(arena->measuring ? 0 : job->rows, rg_grain(job->rows, LEAST_RAYS, MOST_RAYS),
                       rg_blend_surfels[rg_simd_level()][job->precision == RG_FLOAT64], (void *)job,
                       &job->watch);
}

static rg_status check_widths(const rg_call *call, rg_plan *plan) {
    rg_set_dim(&plan->dims, 'K', (int64_t)call->options[RENDER_LISTED]);
    if (rg_dim(&plan->dims, 'C') > MOST_FEATURES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "features is limited to %d columns", MOST_FEATURES);
    int64_t stored = rg_dim_known(&plan->dims, 'B') ? rg_dim(&plan->dims, 'B') : 1;
    int degree = (stored > 1) + (stored > 4) + (stored > 9);
    if (stored != (int64_t)(degree + 1) * (degree + 1))
        return RG_FAIL(RG_INVALID_ARGUMENT, "colors must have 1, 4, 9 or 16 harmonics, not %lld",
                       (long long)stored);
    if (call->options[RENDER_DEGREES_LEFT_OUT] > degree)
        return RG_FAIL(RG_INVALID_ARGUMENT, "degrees_left_out is %g, but colors has degree %d",
                       call->options[RENDER_DEGREES_LEFT_OUT], degree);
    return RG_OK;
}

/* Saved layers are checked as they are used, but a device's gate must outlast that stage. */
static rg_status expect_refusal(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    (void)plan;
    if (arena && call->pass != RG_FORWARD)
        (void)rg_prepare_verdict(arena, RG_SAVED_LAYERS, RG_FOREIGN_LAYERS);
    return RG_OK;
}

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)
#define MAY_VARY (RG_OPTIONAL | RG_DIFFERENTIABLE)

/* clang-format off */
#define RENDER_ARRAYS(color_shape, color_flags) \
    RG_SURFEL_INPUTS, \
    {"colors", color_shape, color_flags}, \
    {"features", "M,C", MAY_VARY}, \
    {"background", "N,3", MAY_VARY}, \
    {"intensity", "N", SMOOTH}, \
    {"color", "N,3", SMOOTH}, \
    {"blended_features", "N,C", SMOOTH}, \
    {"alpha", "N", SMOOTH}, \
    {"transmittance", "N", SMOOTH}, \
    {"depth", "N", SMOOTH}, \
    {"normal", "N,3", SMOOTH}, \
    {"candidate_count", "N", RG_OUTPUT | RG_SAVED, RG_INDEX}, \
    {"candidate_buffer_full", "N", RG_OUTPUT, RG_FLAG}, \
    {"surfel_ids", "N,K", RG_OUTPUT | RG_SAVED, RG_INDEX}
#define RENDER_OPTIONS(most_degrees) \
    {{"degrees_left_out", 0, 0, most_degrees, true}, {"listed_hits", 2, 0, MOST_LISTED, true}}
#define RENDER_PORTS \
    RG_SURFEL_RAY_PORTS, \
    {RG_READS, CENTERS}, {RG_READS, TANGENT_U}, {RG_READS, TANGENT_V}, {RG_READS, OPACITY}, \
    {RG_READS, VALUES, 0, RG_BIT(RENDER_INTENSITY)}, \
    {RG_READS, COLORS, 0, RG_BIT(RENDER_COLOR)}, \
    {RG_READS, FEATURES, 0, RG_BIT(RENDER_FEATURES)}, \
    {RG_READS, BACKGROUND, 0, RG_BIT(RENDER_COLOR)}, \
    {RG_WRITES, RENDER_INTENSITY}, {RG_WRITES, RENDER_COLOR}, {RG_WRITES, RENDER_FEATURES}, \
    {RG_WRITES, RENDER_ALPHA}, {RG_WRITES, RENDER_TRANSMITTANCE}, {RG_WRITES, RENDER_DEPTH}, \
    {RG_WRITES, RENDER_NORMAL}, {RG_WRITES, RENDER_COUNT}, {RG_WRITES, RENDER_FULL}, \
    {RG_WRITES, RENDER_IDS}
/* clang-format on */

const rg_op rg_op_surfel_render = {
    .name = "surfel_render",
    .independent_rows = true,
    .holder = &rg_surfel_holder,
    .arrays = {RENDER_ARRAYS("M,3", MAY_VARY)},
    .options = RENDER_OPTIONS(0),
    .resolve = check_widths,
    .check = expect_refusal,
    .stages = {
        {.procedure = render, .rows = 'N', .ports = {RENDER_PORTS}, .differentiates = true}}};

const rg_op rg_op_surfel_render_harmonics = {
    .name = "surfel_render_harmonics",
    .independent_rows = true,
    .holder = &rg_surfel_holder,
    .arrays = {RENDER_ARRAYS("M,B,3", RG_DIFFERENTIABLE),
               {"basis", "N,16", RG_INTERNAL | RG_DIFFERENTIABLE}},
    .options = RENDER_OPTIONS(3),
    .resolve = check_widths,
    .check = expect_refusal,
    .stages = {{.kernel = &rg_harmonics_kernel,
                .rows = 'N',
                .ports = {{RG_READS, RAY_DIRECTIONS}, {RG_WRITES, RENDER_BASIS}}},
               {.procedure = render,
                .rows = 'N',
                .ports = {RENDER_PORTS, {RG_READS, RENDER_BASIS, 0, RG_BIT(RENDER_COLOR)}},
                .differentiates = true}}};

static rg_status run(rg_pass pass, const rg_surfel_cloud *cloud, const rg_surfel_render *arrays,
                     const rg_surfel_render *derivatives, rg_context *context) {
    RG_REQUIRE(arrays);
    bool harmonics = arrays->colors.dtype && arrays->colors.ndim == 3;
    return rg_run_typed(harmonics ? &rg_op_surfel_render_harmonics : &rg_op_surfel_render, pass,
                        cloud, arrays, derivatives, context);
}

rg_status rg_surfel_cloud_render(const rg_surfel_cloud *cloud, rg_surfel_render *arrays,
                                 rg_context *context) {
    return run(RG_FORWARD, cloud, arrays, arrays, context);
}

rg_status rg_surfel_cloud_render_vjp(const rg_surfel_cloud *cloud, const rg_surfel_render *arrays,
                                     const rg_surfel_render *gradients, rg_context *context) {
    return run(RG_VJP, cloud, arrays, gradients, context);
}

rg_status rg_surfel_cloud_render_jvp(const rg_surfel_cloud *cloud, const rg_surfel_render *arrays,
                                     const rg_surfel_render *tangents, rg_context *context) {
    return run(RG_JVP, cloud, arrays, tangents, context);
}
