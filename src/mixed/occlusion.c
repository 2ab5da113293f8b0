/* What stops rays and segments in a mixed scene. Each part sees only those that are still open. */
#include "mixed/occlusion.h"

#include <string.h>

rg_status rg_occlude(rg_steps *s, rg_pass pass, const rg_mixed_occlude *arrays,
                     const rg_mixed_occlude *derivatives) {
    rg_call call = {pass, .precision = s->precision};
    memcpy(call.arrays, arrays, sizeof *arrays);
    if (derivatives)
        memcpy(call.derivatives, derivatives, sizeof *derivatives);
    return rg_count_step(s, rg_op_run(&rg_op_mixed_occlude, &call, &s->context));
}

static rg_status add_shadow(rg_steps *s, rg_shadow *so_far, rg_array by_part) {
    rg_mixed_occlude arrays = {so_far->blocked, by_part, s->rays->active, .blocked = so_far->spare,
                               .open = so_far->open_rays.active};
    rg_swap_arrays(&so_far->blocked, &so_far->spare);
    return rg_occlude(s, RG_FORWARD, &arrays, NULL);
}

rg_status rg_cast_solid_shadow(rg_steps *s, bool all_grids, rg_shadow *result) {
    *result = (rg_shadow){rg_take_rows(s, RG_BOOL, "N"), rg_take_rows(s, RG_BOOL, "N"), *s->rays};
    result->open_rays.active = rg_take_rows(s, RG_BOOL, "N");
    RG_STEP(s, rg_scene_shadow_test(s->scene->meshes, s->rays, result->blocked, &s->context));
    RG_TRY(add_shadow(s, result, RG_NO_ARRAY));
    size_t mark = s->arena.used;
    for (int32_t k = 0; k < s->scene->grid_count; k++, s->arena.used = mark) {
        if (!all_grids && !s->scene->grids[k].opaque)
            continue;
        rg_rays rays;
        RG_TRY(rg_limit_rays(s, RG_NO_ARRAY, true, &rays));
        rays.active = result->open_rays.active;
        rg_sdf_rays arrays = rg_rays_in_grid(&s->scene->grids[k], &rays);
        arrays.valid = rg_take_rows(s, RG_BOOL, "N");
        RG_STEP(s, rg_sdf_intersect(&arrays, &s->context));
        RG_TRY(add_shadow(s, result, arrays.valid));
    }
    return RG_OK;
}

static rg_status cast_shadow(rg_steps *s, const rg_array *blocked) {
    if (!s->scene->grid_count && !s->scene->cloud_count)
        return rg_count_step(
            s, rg_scene_shadow_test(s->scene->meshes, s->rays, *blocked, &s->context));
    rg_shadow so_far;
    RG_TRY(rg_cast_solid_shadow(s, true, &so_far));
    rg_surfel_shadow_test arrays = {so_far.open_rays, rg_take_rows(s, RG_BOOL, "N")};
    for (int32_t k = 0; k < s->scene->cloud_count; k++) {
        RG_STEP(s, rg_surfel_cloud_shadow_test(s->scene->clouds[k], &arrays, &s->context));
        RG_TRY(add_shadow(s, &so_far, arrays.blocked));
    }
    return rg_occlude(s, RG_FORWARD, &(rg_mixed_occlude){so_far.blocked, .blocked = *blocked},
                      NULL);
}

static rg_status shadow_test(rg_steps *s, void *blocked) {
    RG_TRY(cast_shadow(s, blocked));
    rg_vouch_for(s, blocked, sizeof(rg_array));
    return RG_OK;
}

rg_status rg_mixed_scene_shadow_test(const rg_mixed_scene *scene, const rg_rays *rays,
                                     rg_array blocked, rg_context *context) {
    return rg_run_steps(scene, rays, shadow_test, &blocked, context);
}

/* An inactive segment is not visible, so one part's answer is the next one's mask. */
static rg_status visible(rg_steps *s, void *arguments) {
    rg_visibility faces = *(const rg_visibility *)arguments;
    const rg_mixed_scene *scene = s->scene;
    int64_t left = (int64_t)scene->grid_count + scene->cloud_count;
    rg_array flags[3] = {faces.visible};
    if (faces.ignore.dtype) /* it may set the batch, too */
        (void)rg_match_array(&faces.ignore, "", RG_INT32, "N,K", &s->dims);
    for (int k = 1; k < 3 && left; k++)
        flags[k] = rg_take_rows(s, RG_BOOL, "N");
    rg_array so_far = faces.visible = flags[left ? 1 + left % 2 : 0];
    RG_STEP(s, rg_scene_visible(scene->meshes, &faces, &s->context));
    for (int64_t k = 0; left--; k++) {
        rg_array next = flags[left ? 1 + left % 2 : 0];
        if (k < scene->grid_count) {
            rg_sdf_segments arrays = {scene->grids[k].grid,
                                      faces.start,
                                      faces.end,
                                      so_far,
                                      .visible = next,
                                      .method = scene->grids[k].method};
            arrays.method.exact = 1;
            RG_STEP(s, rg_sdf_visible(&arrays, &s->context));
        } else {
            rg_surfel_visible arrays = {faces.start, faces.end, so_far, next};
            RG_STEP(s, rg_surfel_cloud_visible(scene->clouds[k - scene->grid_count], &arrays,
                                               &s->context));
        }
        so_far = next;
    }
    rg_vouch_for(s, &so_far, sizeof so_far);
    return RG_OK;
}

rg_status rg_mixed_scene_visible(const rg_mixed_scene *scene, const rg_visibility *arrays,
                                 rg_context *context) {
    RG_REQUIRE(arrays);
    if (arrays->blocker.dtype)
        return RG_FAIL(RG_UNSUPPORTED, "a mixed scene gives no blocker");
    rg_visibility copy = *arrays;
    return rg_run_steps(scene, &(rg_rays){copy.start, copy.end, .active = copy.active}, visible,
                        &copy, context);
}
