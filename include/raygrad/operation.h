/* The operation table: every operation, described and called in one uniform way.
 * Bindings and generic tests use this; programs will prefer the typed functions of each area. */
#ifndef RAYGRAD_OPERATION_H
#define RAYGRAD_OPERATION_H

#include "raygrad/base.h"

enum { RG_MAX_ARRAYS = 48, RG_MAX_OPTIONS = 20 };

typedef enum rg_element { RG_REAL = 0, RG_INDEX, RG_FLAG } rg_element;

enum {
    RG_OUTPUT = 1 << 0,         /* outputs are optional, and one left out costs nothing */
    RG_OPTIONAL = 1 << 1,       /* an input that may be left out */
    RG_DIFFERENTIABLE = 1 << 2, /* may be given a derivative array */
    RG_SAVED = 1 << 3,          /* an output that derivative passes need back: the tape */
    /* An input of which the object has its own copy. Forward passes use that copy. Derivative
     * passes use it too, unless given the values that it had at the forward call. */
    RG_HELD = 1 << 4,
    RG_ROW_MASK = 1 << 5,    /* rows that are false here are not checked or computed */
    RG_MAY_BE_NONE = 1 << 6, /* indices may be -1 */
    RG_NOT_NEGATIVE = 1 << 7,
    /* An output whose derivative passes search the object again, and so need it unchanged. */
    RG_REPLAYED = 1 << 9,
    RG_COMPLEX = 1 << 8 /* its last dimension holds a real and an imaginary part */
};

typedef struct rg_array_spec {
    const char *name;
    const char *shape; /* such as "N,3"; a letter has one value throughout a call */
    uint32_t flags;
    rg_element element;
    char bound; /* indices must be less than this dimension */
    int source; /* for the library's own use */
} rg_array_spec;

typedef struct rg_option_spec {
    const char *name;
    double initial, least, most;
    bool is_integer;
    bool ties_rows; /* for the library's own use */
} rg_option_spec;

typedef struct rg_op rg_op;

typedef struct rg_op_info {
    const char *name;
    const char *object; /* the kind of object it works on, such as "scene", or NULL */
    const rg_array_spec *arrays;
    const rg_option_spec *options;
    int array_count, option_count;
    bool differentiable; /* has a VJP and a JVP */
} rg_op_info;

typedef enum rg_pass { RG_FORWARD = 0, RG_VJP, RG_JVP } rg_pass;

/* Arrays and options stand in the order of rg_op_info.
 *   RG_FORWARD  reads the inputs and writes the outputs that are given.
 *   RG_VJP      reads inputs, saved outputs and the outputs' derivatives (an absent one is zero),
 *               and overwrites the inputs' derivatives that are given.
 *   RG_JVP      the same, from the inputs' derivatives to the outputs'. */
typedef struct rg_call {
    rg_pass pass;
    const void *object;
    rg_dtype precision; /* RG_NONE takes the object's, or else that of the first real array */
    uint64_t version;   /* unless 0, the version the object must have; is set to its version */
    double options[RG_MAX_OPTIONS];
    rg_array arrays[RG_MAX_ARRAYS];
    rg_array derivatives[RG_MAX_ARRAYS];
} rg_call;

/* The index-th operation, or NULL past the last. */
RG_API const rg_op *rg_op_at(int index);
RG_API rg_op_info rg_op_describe(const rg_op *op);

/* Checks the call's shapes and gives the type and shape that each array has, or would have if
 * given. `shapes` has room for rg_op_info.array_count entries; their data pointers are NULL. */
RG_API rg_status rg_op_shapes(const rg_op *op, const rg_call *call, rg_array *shapes);

/* Whether each row of this call (an index of N) depends on no other row, nor on its own position,
 * so that rows can be split among calls, or joined into one, and keep their bits. Looks only at
 * the options, at which arrays are given, and at how many dimensions those have. An output
 * without N is a flag that any row can raise, and makes the answer false if it is given. */
RG_API bool rg_op_has_independent_rows(const rg_op *op, const rg_call *call);

/* Runs one pass of any operation. */
RG_API rg_status rg_op_run(const rg_op *op, rg_call *call, rg_context *context);

#endif
