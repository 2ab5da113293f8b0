/* Moves the slots of chains of reflections between arrays, and the operation mixed_join_slots. */
#include "backend/task.h"
#include "mixed/bounce.h"

RG_KERNEL void copy_columns(const rg_column_copy *c, int64_t row) {
    char *target = c->target + row * c->target_stride;
    const char *source = c->source ? c->source + row * c->source_stride : NULL;
    if (((uintptr_t)target | (uintptr_t)source | (uintptr_t)c->bytes) % 4)
        for (int64_t k = 0; k < c->bytes; k++)
            ((uint8_t *)target)[k] = source ? ((const uint8_t *)source)[k] : 0;
    else
        for (int64_t k = 0; k < c->bytes / 4; k++)
            ((uint32_t *)target)[k] = source ? ((const uint32_t *)source)[k] : 0;
}

RG_TASK(copy_columns, rg_column_copy)

#if RG_HOST
void rg_copy_columns(rg_column_copy copy, int64_t rows, rg_arena *arena) {
    launch_copy_columns(arena, copy.bytes ? rows : 0, &copy);
}

/* Ports; each array's number is one more. */
enum { FIRST, SECOND = SLOT_ARRAYS, JOINED = 2 * SLOT_ARRAYS };

extern const rg_op rg_op_mixed_join_slots;

static void join_array(const rg_job *job, int array, rg_arena *arena) {
    rg_element element = rg_op_mixed_join_slots.arrays[1 + array].element;
    int64_t size = element == RG_REAL    ? (int64_t)rg_dtype_size(job->precision)
                   : element == RG_INDEX ? 4
                                         : 1;
    const rg_port_data *joined = &job->ports[JOINED + array];
    char *whole = job->pass == RG_FORWARD ? joined->value : joined->derivative;
    for (int port = FIRST + array; port < JOINED && whole; port += SLOT_ARRAYS) {
        const rg_port_data *p = &job->ports[port];
        char *own = job->pass == RG_FORWARD ? p->value : p->derivative;
        int64_t bytes = p->width * size, stride = joined->width * size;
        if (job->pass != RG_VJP)
            rg_copy_columns((rg_column_copy){whole, own, stride, p->broadcast ? 0 : bytes, bytes},
                            job->rows, arena);
        else if (job->wanted & RG_BIT(port))
            rg_copy_columns((rg_column_copy){own, whole, bytes, stride, bytes}, job->rows, arena);
        whole += bytes;
    }
}

static rg_status join(const rg_job *job, rg_arena *arena) {
    for (int array = 0; array < SLOT_ARRAYS && !arena->measuring; array++)
        if (job->wanted & RG_BIT(JOINED + array))
            join_array(job, array, arena);
    return RG_OK;
}

static rg_status add_slots(const rg_call *call, rg_plan *plan) {
    rg_set_dim(&plan->dims, 'B', rg_dim(&plan->dims, 'A') + rg_dim(&plan->dims, 'C'));
    for (int i = 1; i <= JOINED && call->pass == RG_VJP; i++) {
        const rg_array_spec *spec = &plan->op->arrays[i];
        rg_array full = rg_shaped_array(RG_FLOAT32, spec->shape, &plan->dims);
        if (call->derivatives[i].dtype &&
            rg_element_count(&call->arrays[i]) != rg_element_count(&full))
            return RG_FAIL(RG_UNSUPPORTED, "%s must have every row to get a gradient", spec->name);
    }
    return RG_OK;
}

/* clang-format off */
#define JOINS(k) \
    [FIRST + (k)] = {RG_READS, 1 + FIRST + (k), 0, RG_BIT(JOINED + (k))}, \
    [SECOND + (k)] = {RG_READS, 1 + SECOND + (k), 0, RG_BIT(JOINED + (k))}, \
    [JOINED + (k)] = {RG_WRITES, 1 + JOINED + (k)}

const rg_op rg_op_mixed_join_slots = {
    .name = "mixed_join_slots",
    .independent_rows = true,
    .arrays = {{"bounce_count", "N", 0, RG_INDEX},
               RG_SLOT_ARRAYS("first_", "A", RG_OPTIONAL | RG_DIFFERENTIABLE, RG_OPTIONAL),
               RG_SLOT_ARRAYS("second_", "C", RG_OPTIONAL | RG_DIFFERENTIABLE, RG_OPTIONAL),
               RG_SLOT_ARRAYS("", "B", RG_OUTPUT | RG_DIFFERENTIABLE, RG_OUTPUT)},
    .resolve = add_slots,
    .stages = {{.procedure = join, .differentiates = true, .rows = 'N',
                .ports = {JOINS(0), JOINS(1), JOINS(2), JOINS(3), JOINS(4), JOINS(5), JOINS(6),
                          JOINS(7)}}}};
/* clang-format on */
#endif
