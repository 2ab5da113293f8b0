#include "raster/interpolate.h"

#include "backend/cpu/simd.h"
#include "raygrad/raster.h"

RG_ROW_BUILDS(rg_mix_kernel);

static rg_status resolve_interpolation(const rg_call *call, rg_plan *plan) {
    static const char *const layouts[] = {"V,C", "F,3,C", "F,C"};
    const rg_array *attributes = &call->arrays[MIX_ATTRIBUTES];
    rg_dims *dims = &plan->dims;
    int domain = (int)call->options[MIX_DOMAIN], own = domain == PER_CORNER ? 3 : 2;
    int batched = attributes->ndim - own;
    if (batched < 0 || batched > 1 || (domain == PER_CORNER && attributes->shape[batched + 1] != 3))
        return RG_FAIL(RG_INVALID_ARGUMENT, "attributes must have shape [%s] or [B,%s]",
                       layouts[domain], layouts[domain]);
    if (domain == PER_VERTEX && !call->arrays[MIX_INDICES].dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT, "faces is required for attributes per vertex");
    int64_t items = batched ? attributes->shape[0] : 1, rows = attributes->shape[batched];
    if (items != 1 && (!dims->batch_ndim || dims->batch[0] != items))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "attributes has a batch of %lld, so face needs that as its first dimension",
                       (long long)items);
    if (rg_dim(dims, 'E') > INT32_MAX || rg_dim(dims, 'N') > INT32_MAX ||
        rg_dim(dims, 'C') > 1 << 20)
        return RG_FAIL(
            RG_INVALID_ARGUMENT,
            "face and attributes are limited to 2^31 rows, and attributes to 2^20 channels");
    if (domain != PER_VERTEX && rg_dim_known(dims, 'F') && rg_dim(dims, 'F') != rows)
        return RG_FAIL(RG_INVALID_ARGUMENT, "attributes is for %lld faces, but faces has %lld rows",
                       (long long)rows, (long long)rg_dim(dims, 'F'));
    if (domain != PER_VERTEX)
        rg_set_dim(dims, 'F', rows);
    rg_set_dim(dims, 'V', domain == PER_VERTEX ? rows : INT32_MAX);
    rg_set_dim(dims, MIX_ITEM_ROWS, domain == PER_CORNER ? 3 * rows : rows);
    rg_set_dim(dims, MIX_ITEM_PIXELS, rg_dim(dims, 'N') / RG_MAX(items, 1));
    rg_set_dim(dims, 'T', domain == PER_FACE ? 1 : 3);
    return RG_OK;
}

const rg_op rg_op_interpolate = {
    .name = "interpolate",
    .arrays = {{"face", "N", RG_MAY_BE_NONE, RG_INDEX, 'F'},
               {"barycentric", "N,3", RG_DIFFERENTIABLE},
               {"attributes", "E,C", RG_DIFFERENTIABLE | RG_ANY_RANK},
               {"faces", "F,3", RG_OPTIONAL, RG_INDEX, 'V'},
               {"barycentric_dxy", "N,3,2", RG_OPTIONAL | RG_DIFFERENTIABLE},
               {"values", "N,C", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"derivatives", "N,2,C", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .options = {{"per", 0, 0, 2, true}},
    .resolve = resolve_interpolation,
    .stages = {{.kernel = &rg_mix_kernel,
                .rows = 'N',
                .ports = {{RG_READS, MIX_FACE},
                          {RG_READS, MIX_WEIGHTS},
                          {RG_READS, MIX_ATTRIBUTES, 1, .times = "T"},
                          {RG_READS, MIX_INDICES},
                          {RG_READS, MIX_SLOPES},
                          {RG_WRITES, MIX_VALUES},
                          {RG_WRITES, MIX_DERIVATIVES}}}}};

RG_TYPED_FUNCTIONS(rg_interpolate, interpolate, rg_interpolation)
