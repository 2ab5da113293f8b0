/* Derivative calls that a host and a CUDA device must answer alike. */
#ifndef TESTS_TWIN_DERIVATIVES_H
#define TESTS_TWIN_DERIVATIVES_H

#include "twins.h"

/* Runs a VJP or JVP on both, and returns the host's. */
static rg_call check_pass_alike(twins objects, const char *operation, rg_call call) {
    const rg_op *op = operation_named(operation);
    rg_op_info info = rg_op_describe(op);
    call.version = 0;
    rg_call moved = call;
    call.object = objects.on[0];
    moved.object = objects.on[1];
    for (int i = 0; i < info.array_count; i++)
        if (call.derivatives[i].dtype &&
            !(info.arrays[i].flags & RG_OUTPUT) == (call.pass == RG_VJP))
            moved.derivatives[i] = junk(call.derivatives[i]);
    OK(rg_op_run(op, &call, roomy_context()));
    OK(run_on_device(op, &moved, RG_CUDA(0), false));
    for (int i = 0; i < info.array_count; i++)
        if (!are_same(&call.derivatives[i], &moved.derivatives[i])) {
            (void)fprintf(stderr, "%s differs in pass %d\n", info.arrays[i].name, call.pass);
            CHECK(!"the same bits");
        }
    return call;
}

/* Both passes of what check_alike returned, with every derivative and random seeds. */
static void check_derivatives_alike(twins objects, const char *operation, rg_call call) {
    const rg_op *op = operation_named(operation);
    rg_op_info info = rg_op_describe(op);
    rg_array shapes[RG_MAX_ARRAYS];
    OK(rg_op_shapes(op, &call, shapes));
    for (call.pass = RG_VJP; call.pass <= RG_JVP; call.pass++) {
        for (int i = 0; i < info.array_count; i++)
            if ((info.arrays[i].flags & RG_DIFFERENTIABLE) &&
                (call.arrays[i].dtype || (info.arrays[i].flags & RG_HELD)))
                call.derivatives[i] = filled(shapes[i], -1, 1);
        (void)check_pass_alike(objects, operation, call);
    }
}

#endif
