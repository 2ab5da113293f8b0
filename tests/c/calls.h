/* Makes and runs examples of any operation. Arrays here are the host's, whatever the device. */
#ifndef TESTS_CALLS_H
#define TESTS_CALLS_H

#include "example.h"

const recipe *recipe_for(const char *operation);

/* With `broadcast`, the first input has one row. `rows` is the size of every free dimension. */
example make_example(const rg_op *op, rg_dtype precision, int64_t rows, bool broadcast);
void rebuild_object(example *e);
void finish(example *e);

bool flagged(const example *e, int index, uint32_t flags);
rg_array junk(rg_array shape);
void make_seeds(const example *e, rg_array *seeds);

/* `chosen` has a bit for each array to write. */
rg_call forward(example *e, uint64_t chosen);

/* `seeds` has a derivative for every differentiable array; `chosen` picks those that take part. */
rg_call derivative(example *e, rg_call call, rg_pass pass, const rg_array *seeds, uint64_t chosen);

/* Compares the bytes of those that both have. */
void check_same(const rg_array *a, const rg_array *b, int count);

/* Operations whose names contain the environment's ONLY, if that is set; "=name" is one. */
bool is_chosen(const rg_op *op);

/* For the slowest tests: with RAYGRAD_TEST_TURN set to a number, a third of the operations. */
bool has_its_turn(int number);

#define EACH_OPERATION(op)                                                                         \
    for (int op_number = 0; rg_op_at(op_number); op_number++)                                      \
        for (const rg_op *(op) = rg_op_at(op_number); (op) && is_chosen(op); (op) = NULL)
#define EACH_OPERATION_IN_TURN(op) EACH_OPERATION(op) if (has_its_turn(op_number))
#define EACH_VARIANT(e, operation, rows)                                                           \
    for (int number = 0; number < 4; number++)                                                     \
        for (example e =                                                                           \
                 make_example(operation, number & 1 ? RG_FLOAT64 : RG_FLOAT32, rows, number & 2);  \
             (e).op; (e).op = NULL)
#define EACH_EXAMPLE(e, rows) EACH_OPERATION(operation) EACH_VARIANT(e, operation, rows)

#endif
