/* One object made twice, on the host and on a CUDA device, and calls that both must answer alike.
 */
#ifndef TESTS_TWINS_H
#define TESTS_TWINS_H

#include "calls.h"

typedef struct twins {
    void *on[2]; /* by device */
} twins;

static const rg_op *operation_named(const char *name) {
    const rg_op *op = rg_op_at(0);
    for (int i = 1; strcmp(rg_op_describe(op).name, name) != 0; i++)
        CHECK((op = rg_op_at(i)));
    return op;
}

/* Runs a forward call on both, for every output, and returns the host's. Inputs stand in the
 * operation's order. */
static rg_call check_alike(twins objects, const char *operation, rg_call call) {
    const rg_op *op = operation_named(operation);
    rg_op_info info = rg_op_describe(op);
    rg_array shapes[RG_MAX_ARRAYS];
    rg_call calls[2] = {call, call};
    for (int device = 0; device < 2; device++) {
        calls[device].object = objects.on[device];
        if (device == RG_CPU)
            OK(rg_op_shapes(op, calls, shapes));
        for (int i = 0; i < info.array_count; i++)
            if (info.arrays[i].flags & RG_OUTPUT)
                calls[device].arrays[i] = junk(shapes[i]);
    }
    OK(rg_op_run(op, &calls[0], roomy_context()));
    OK(run_on_device(op, &calls[1], RG_CUDA(0), false));
    for (int i = 0; i < info.array_count; i++)
        if (!are_same(&calls[0].arrays[i], &calls[1].arrays[i])) {
            (void)fprintf(stderr, "%s differs in %s\n", info.arrays[i].name, operation);
            CHECK(!"the same bits");
        }
    return calls[0];
}

#endif
