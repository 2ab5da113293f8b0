/* The list of operations, their descriptions, and the way in from typed functions. */
#include "base/operation.h"

#include <string.h>

/* clang-format off */
#define EACH_AREA(X) \
    X(camera) X(image) X(animate) X(points) X(mesh) X(shade) X(render) X(flame) X(scene) \
    X(visibility) X(sdf) X(surfels) X(mixed) X(raster) X(wave) X(propagate) X(acoustics)
/* clang-format on */
#define DECLARE(area) extern const rg_op *const rg_##area##_operations[];
#define LIST(area) rg_##area##_operations,
EACH_AREA(DECLARE)
static const rg_op *const *const areas[] = {EACH_AREA(LIST) NULL};

const rg_op *rg_op_at(int index) {
    for (const rg_op *const *const *area = areas; *area; area++)
        for (const rg_op *const *op = *area; *op; op++)
            if (index-- == 0)
                return *op;
    return NULL;
}

rg_op_info rg_op_describe(const rg_op *op) {
    rg_op_info info = {.name = op->name,
                       .object = op->holder ? op->holder->name : NULL,
                       .arrays = op->arrays,
                       .options = op->options};
    for (int i = 0; i < RG_MAX_ARRAYS && op->arrays[i].name; i++) {
        if (op->arrays[i].flags & RG_INTERNAL)
            break;
        info.array_count++;
        info.differentiable |= (op->arrays[i].flags & RG_DIFFERENTIABLE) != 0;
    }
    while (info.option_count < RG_MAX_OPTIONS && op->options[info.option_count].name)
        info.option_count++;
    return info;
}

rg_status rg_run_typed(const rg_op *op, rg_pass pass, const void *object, const void *arrays,
                       const void *derivatives, rg_context *context) {
    RG_REQUIRE(arrays);
    RG_REQUIRE(derivatives);
    rg_op_info info = rg_op_describe(op);
    size_t array_bytes = (size_t)info.array_count * sizeof(rg_array);
    size_t option_bytes = (size_t)info.option_count * sizeof(double);
    bool has_version = op->holder && info.differentiable;
    uint64_t *version = (uint64_t *)((char *)arrays + array_bytes + option_bytes);
    rg_call call = {.pass = pass, .object = object};
    memcpy(call.arrays, arrays, array_bytes);
    memcpy(call.options, (const char *)arrays + array_bytes, option_bytes);
    if (pass != RG_FORWARD) {
        memcpy(call.derivatives, derivatives, array_bytes);
        call.version = has_version ? *version : 0;
    }
    RG_TRY(rg_op_run(op, &call, context));
    if (has_version && pass == RG_FORWARD && call.version)
        *version = call.version;
    return RG_OK;
}
