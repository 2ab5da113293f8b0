/* A cloud's lifetime, and what it tells operations and callers about itself. */
#include "surfels/cloud.h"

#include "accel/triangle_leaf.h"
#include "backend/backend.h"
#include "backend/cpu/pool.h"
#include "backend/cpu/simd.h"
#include "base/device.h"
#include "mesh/check.h"

#include <stdatomic.h>

RG_FLOAT_BUILDS(rg_list_function, rg_list_surfels);
RG_FLOAT_BUILDS(rg_refit_function, rg_refit_surfels);

static const char *const names[RG_SURFEL_ARRAYS] = {"centers", "tangent_u", "tangent_v", "opacity"};

rg_surfel_options rg_default_surfel_options(void) {
    return (rg_surfel_options){1.0 / 255, INFINITY, 0.99, 0.03, 0, true};
}

static rg_status check_range(const char *name, double value, double most) {
    if (value >= 0 && value <= most)
        return RG_OK;
    return RG_FAIL(RG_INVALID_ARGUMENT, "%s must be from 0 to %g, not %g", name, most, value);
}

static rg_status check_options(const rg_surfel_options *options) {
    RG_TRY(check_range("alpha_min", options->alpha_min, 1));
    RG_TRY(check_range("cutoff", options->cutoff, INFINITY));
    RG_TRY(check_range("alpha_cap", options->alpha_cap, 1));
    RG_TRY(check_range("transmittance_min", options->transmittance_min, 1));
    return check_range("max_candidate_hits", options->max_candidate_hits, INFINITY);
}

/* Sets the cloud's count, which must be that in `dims` if there is one. */
static rg_status check_surfels(const rg_array *arrays, rg_dims dims, rg_surfel_cloud *cloud) {
    for (int k = 0; k < RG_SURFEL_ARRAYS; k++)
        if (k != RG_OPACITY || arrays[k].dtype)
            RG_TRY(rg_match_array(&arrays[k], names[k], cloud->precision,
                                  k == RG_OPACITY ? "M" : "M,3", &dims));
    cloud->count = rg_dim(&dims, 'M');
    if (cloud->count > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "a cloud is limited to 2^28 surfels");
    for (int k = 0; k < RG_SURFEL_ARRAYS && arrays[k].dtype; k++) {
        rg_array rows = arrays[k];
        rows.shape[1] = k == RG_OPACITY ? 1 : 3;
        RG_TRY(rg_check_coordinates(&rows, names[k], NULL, NULL, NULL));
    }
    return RG_OK;
}

static rg_array held_array(const void *object, int source) {
    const rg_surfel_cloud *cloud = object;
    return (rg_array){cloud->arrays[source - 1],
                      cloud->precision,
                      source - 1 == RG_OPACITY ? 1 : 2,
                      {cloud->count, 3},
                      cloud->device};
}

static rg_status copy_surfels(rg_surfel_cloud *cloud, const rg_array *arrays) {
    for (int k = 0; k < RG_SURFEL_ARRAYS; k++) {
        rg_array own = held_array(cloud, k + 1);
        RG_TRY(rg_device_allocate(cloud->device, rg_array_bytes(&own), &cloud->arrays[k]));
        RG_TRY(arrays[k].dtype ? rg_transfer(cloud->device, cloud->arrays[k], arrays[k].data,
                                             rg_array_bytes(&own))
                               : rg_do_work(cloud->device, NULL, rg_make_surfels_opaque, cloud));
    }
    if (cloud->count && cloud->precision == RG_FLOAT64)
        return rg_do_work(cloud->device, NULL, rg_choose_surfel_origin, cloud);
    return RG_OK;
}

static rg_status copy_tree(rg_tree *tree, const rg_tree *model) {
    void *memory;
    RG_TRY(rg_device_allocate(model->device, model->bytes, &memory));
    *tree = *model;
    tree->memory = memory;
    return rg_transfer(tree->device, memory, model->memory, tree->bytes);
}

static rg_status make_tree(rg_surfel_cloud *cloud, const rg_surfel_cloud *model) {
    rg_primitives primitives = {cloud->count,
                                cloud->device == RG_CPU ? sizeof(rg_surfel_leaf)
                                                        : sizeof(rg_lone_surfel),
                                cloud,
                                rg_list_surfels[rg_simd_level()],
                                rg_refit_surfels[rg_simd_level()],
                                .device = cloud->device,
                                .fit = rg_fit_lone_surfels};
    rg_tree *tree = &cloud->tree;
    bool refits = model && model->device == cloud->device;
    if (refits) {
        RG_TRY(copy_tree(tree, &model->tree));
        RG_TRY(rg_tree_refit(tree, &primitives));
    }
    if (refits && !rg_tree_has_decayed(tree))
        cloud->refits = model->refits + 1;
    else
        RG_TRY(rg_tree_build(tree, &primitives));
    cloud->world.tree = tree->memory;
    cloud->world.bytes = tree->bytes;
    cloud->world.stack_need = tree->stack_need;
    cloud->world.bounds = tree->bounds;
    return RG_OK;
}

static rg_status make_cloud(const rg_surfels *surfels, const rg_surfel_options *options,
                            const rg_surfel_cloud *model, rg_surfel_cloud **result) {
    static atomic_uint_least64_t clouds_made;
    RG_REQUIRE(surfels);
    const rg_array arrays[] = {surfels->centers, surfels->tangent_u, surfels->tangent_v,
                               surfels->opacity};
    rg_surfel_cloud checked = {surfels->centers.dtype == RG_FLOAT64 ? RG_FLOAT64 : RG_FLOAT32,
                               surfels->centers.device, .options = *options};
    rg_dims dims = {.device = checked.device};
    RG_TRY(rg_device_wait(checked.device));
    if (model)
        rg_set_dim(&dims, 'M', model->count);
    RG_TRY(check_surfels(arrays, dims, &checked));
    rg_surfel_cloud *cloud = rg_allocate(sizeof *cloud);
    if (!cloud)
        return RG_OUT_OF_MEMORY;
    *cloud = checked;
    cloud->version = atomic_fetch_add(&clouds_made, 1) + 1;
    rg_pool_start();
    rg_status status = copy_surfels(cloud, arrays);
    status = status == RG_OK ? make_tree(cloud, model) : status;
    if (status == RG_OK)
        *result = cloud;
    else
        rg_surfel_cloud_destroy(cloud);
    return status;
}

static rg_status make_in_standard_mode(const rg_surfels *surfels, const rg_surfel_options *options,
                                       const rg_surfel_cloud *model, rg_surfel_cloud **result) {
    uint64_t mode = rg_standard_float_mode();
    rg_status status = make_cloud(surfels, options, model, result);
    rg_restore_float_mode(mode);
    return status;
}

rg_status rg_surfel_cloud_create(const rg_surfels *surfels, const rg_surfel_options *options,
                                 rg_surfel_cloud **cloud) {
    RG_REQUIRE(cloud);
    rg_surfel_options chosen = options ? *options : rg_default_surfel_options();
    RG_TRY(check_options(&chosen));
    return make_in_standard_mode(surfels, &chosen, NULL, cloud);
}

rg_status rg_surfel_cloud_refit(const rg_surfel_cloud *cloud, const rg_surfels *surfels,
                                rg_surfel_cloud **moved) {
    RG_REQUIRE(cloud);
    RG_REQUIRE(moved);
    return make_in_standard_mode(surfels, &cloud->options, cloud, moved);
}

void rg_surfel_cloud_destroy(rg_surfel_cloud *cloud) {
    if (!cloud)
        return;
    for (int k = 0; k < RG_SURFEL_ARRAYS; k++)
        rg_device_free(cloud->device, cloud->arrays[k]);
    rg_tree_release(&cloud->tree);
    rg_free(cloud);
}

rg_status rg_surfel_cloud_get_info(const rg_surfel_cloud *cloud, rg_surfel_cloud_info *info) {
    RG_REQUIRE(cloud);
    RG_REQUIRE(info);
    const rg_tree *tree = &cloud->tree;
    *info = (rg_surfel_cloud_info){cloud->count, tree->node_count, tree->leaf_count,
                                   (int64_t)tree->bytes, cloud->refits};
    return RG_OK;
}

static rg_status acquire(const void *object, bool current, rg_plan *plan) {
    (void)current;
    const rg_surfel_cloud *cloud = object;
    plan->precision = cloud->precision;
    plan->version = cloud->version;
    plan->dims.device = cloud->device;
    rg_set_dim(&plan->dims, 'M', cloud->count);
    return RG_OK;
}

static void release(const void *object) { (void)object; }

const rg_holder rg_surfel_holder = {"cloud", acquire, held_array, NULL, release};
