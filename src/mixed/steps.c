#include "mixed/steps.h"

#include "backend/cpu/pool.h"
#include "mixed/combine.h"

static rg_status check_scene(const rg_mixed_scene *scene) {
    RG_REQUIRE(scene);
    RG_REQUIRE(scene->meshes);
    if (scene->grid_count < 0 || scene->cloud_count < 0)
        return RG_FAIL(RG_INVALID_ARGUMENT, "grid_count and cloud_count must not be negative");
    if (scene->grid_count)
        RG_REQUIRE(scene->grids);
    if (scene->cloud_count)
        RG_REQUIRE(scene->clouds);
    for (int32_t k = 0; k < scene->cloud_count; k++)
        RG_REQUIRE(scene->clouds[k]);
    return RG_OK;
}

/* An array that does not fit is left for the first call to name. */
static void read_batch(rg_steps *steps) {
    const rg_rays *rays = steps->rays;
    const rg_array arrays[] = {rays->origins, rays->directions, rays->tmin, rays->tmax,
                               rays->active};
    steps->precision = rays->origins.dtype == RG_FLOAT64 ? RG_FLOAT64 : RG_FLOAT32;
    steps->dims.device = rays->origins.device;
    for (int k = 0; k < 5; k++)
        if (arrays[k].dtype)
            (void)rg_match_array(&arrays[k], "", arrays[k].dtype, k < 2 ? "N,3" : "N",
                                 &steps->dims);
}

static bool report_progress(void *user, double fraction) {
    const rg_steps *steps = user;
    return steps->outer->progress(steps->outer->user,
                                  ((double)steps->done + fraction) / (double)steps->count);
}

static rg_status run_query(rg_steps *steps, rg_query_function *function, void *arguments) {
    const rg_context *outer = steps->outer;
    if (steps->dims.device == RG_CPU)
        return function(steps, arguments);
    steps->queue = (rg_queue){steps->dims.device, outer->stream, outer->allow_nondeterministic,
                              .operation = "a mixed scene"};
    steps->arena.queue = &steps->queue;
    steps->context.stream = outer->stream;
    steps->context.allow_nondeterministic = outer->allow_nondeterministic;
    rg_start_refusals(steps);
    RG_TRY(function(steps, arguments));
    return steps->queue.status;
}

rg_status rg_run_steps(const rg_mixed_scene *scene, const rg_rays *rays,
                       rg_query_function *function, void *arguments, rg_context *context) {
    RG_TRY(check_scene(scene));
    RG_REQUIRE(rays);
    rg_context empty = {0};
    context = context ? context : &empty;
    rg_steps steps = {scene, rays, .arena = rg_measuring_arena(), .context = {.measure = true},
                      .outer = context};
    read_batch(&steps);
    RG_TRY(run_query(&steps, function, arguments));

    size_t own = rg_arena_bytes_needed(&steps.arena);
    context->workspace_needed = own + steps.most_workspace;
    if (context->measure)
        return RG_OK;
    size_t available = context->workspace ? context->workspace_size : 0;
    if (available < context->workspace_needed)
        return RG_FAIL(RG_WORKSPACE_TOO_SMALL,
                       "this query of a mixed scene needs a workspace of %zu bytes, but has %zu",
                       context->workspace_needed, available);
    steps.arena = rg_arena_over(context->workspace);
    steps.context =
        (rg_context){available ? (char *)context->workspace + own : NULL, available - own,
                     .progress = context->progress ? report_progress : NULL, .user = &steps};
    steps.count = steps.done;
    steps.done = 0;
    uint64_t mode = rg_standard_float_mode();
    rg_status status = run_query(&steps, function, arguments);
    rg_restore_float_mode(mode);
    return status;
}

rg_status rg_count_step(rg_steps *steps, rg_status status) {
    steps->most_workspace = RG_MAX(steps->most_workspace, steps->context.workspace_needed);
    steps->done++;
    return status;
}

void rg_vouch_for_inputs(rg_steps *steps, const rg_mixed_derivatives *gradients) {
    rg_vouch_for(steps, &gradients->scene, sizeof gradients->scene);
    for (int32_t k = 0; gradients->grids && k < steps->scene->grid_count; k++)
        rg_vouch_for(steps, &gradients->grids[k], sizeof *gradients->grids);
    for (int32_t k = 0; gradients->clouds && k < steps->scene->cloud_count; k++)
        rg_vouch_for(steps, &gradients->clouds[k], sizeof *gradients->clouds);
}

rg_array rg_take_like(rg_steps *steps, rg_array model) {
    model.data = model.dtype ? rg_arena_take(&steps->arena, rg_array_bytes(&model)) : NULL;
    return model;
}

rg_array rg_take_rows(rg_steps *steps, rg_dtype dtype, const char *shape) {
    return rg_take_like(steps, rg_shaped_array(dtype, shape, &steps->dims));
}

rg_status rg_check_rows(const rg_steps *steps, const rg_array *array, const char *name,
                        rg_dtype dtype) {
    rg_array model = rg_shaped_array(dtype, "N", &steps->dims);
    return rg_check_like(array, "", name, &model);
}

void rg_add_temporary(rg_steps *steps, rg_array total, rg_array term) {
    if (total.dtype)
        rg_add_into(&steps->arena, &total, total.data, term.data);
}

rg_status rg_limit_rays(rg_steps *steps, rg_array best_t, bool for_grid, rg_rays *limited) {
    const rg_rays *rays = steps->rays;
    *limited = *rays;
    if (!best_t.dtype && !rays->tmin.dtype && !rays->tmax.dtype)
        return RG_OK;
    limited->tmax = rg_take_rows(steps, steps->precision, "N");
    limited->tmin = rays->tmin.dtype ? rg_take_like(steps, limited->tmax) : RG_NO_ARRAY;
    rg_mixed_limit limit = {
        rays->origins, rays->active, best_t,        for_grid ? rays->directions : RG_NO_ARRAY,
        rays->tmin,    rays->tmax,   limited->tmin, limited->tmax};
    return rg_count_step(
        steps, rg_run_typed(&rg_op_mixed_limit, RG_FORWARD, NULL, &limit, &limit, &steps->context));
}
