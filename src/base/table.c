/* The list of operations, their descriptions, and the way in from typed functions. */
#include "base/operation.h"

#include <string.h>

#define ADDRESS(name) &rg_op_##name,
static const rg_op *const operations[] = {RG_OPERATIONS(ADDRESS) NULL};

const rg_op *rg_op_at(int index) {
    for (int i = 0; operations[i]; i++)
        if (i == index)
            return operations[i];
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

rg_status rg_run_typed(const rg_op *op, rg_pass pass, const void *arrays, const void *derivatives,
                       rg_context *context) {
    RG_REQUIRE(arrays);
    RG_REQUIRE(derivatives);
    rg_op_info info = rg_op_describe(op);
    size_t array_bytes = (size_t)info.array_count * sizeof(rg_array);
    rg_call call = {.pass = pass};
    memcpy(call.arrays, arrays, array_bytes);
    memcpy(call.options, (const char *)arrays + array_bytes,
           (size_t)info.option_count * sizeof(double));
    if (pass != RG_FORWARD)
        memcpy(call.derivatives, derivatives, array_bytes);
    return rg_op_run(op, &call, context);
}
