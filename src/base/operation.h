/* An entry of the operation table: arrays, options, and the stages that compute it. */
#ifndef RG_BASE_OPERATION_H
#define RG_BASE_OPERATION_H

#include "base/array.h"
#include "base/job.h"

enum { RG_MAX_STAGES = 8, RG_MAX_SIMD_LEVELS = 4 };

/* Array flags that callers never see. Internal arrays follow the public ones. */
enum {
    RG_INTERNAL = 1 << 16,   /* supplied by the object if it has a source, or else a temporary */
    RG_CACHED = 1 << 17,     /* computed by a stage when the object has no fresh copy */
    RG_BY_ELEMENT = 1 << 18, /* to a stage, each element is a row */
    RG_FIRST_OPTIONAL = 1 << 19, /* an input that may lack its first dimension, which is then 1 */
    RG_TIES_ROWS = 1 << 20,  /* rows are not independent if it is given, with all its dimensions */
    RG_ANY_RANK = 1 << 23,   /* an input "E,w" whose E may be several dimensions */
    RG_BY_CELL = 1 << 22,    /* to a stage, its first two dimensions count rows */
    RG_PLACES_ROWS = 1 << 21 /* if it is left out, a row's position stands in for it */
};

typedef enum rg_role {
    RG_UNUSED = 0,
    RG_READS,
    RG_WRITES,
    RG_WRITES_IF_FLOAT32 /* a search's own value; in float64 a later stage evaluates it */
} rg_role;

/* As a port's terms: row i uses row i modulo the array's length, which divides the stage's. */
enum { RG_REPEATS = -1 };

/* Connects a kernel's port to one of the operation's arrays. */
typedef struct rg_port {
    rg_role role;
    int array;
    /* 0 if row i uses row i of the array. Otherwise rows index it, each this many times at most:
     * they add into an output, and gather from an input, whose gradient they add into. */
    int terms;
    uint32_t feeds; /* the output ports that an input affects; 0 for all */
    /* Letters of dimensions that multiply `terms`. The kernel may then leave terms out. */
    const char *times;
    /* A large array is summed in order (see rg_scatter), and its terms are listed run by run. */
    bool in_order;
} rg_port;

typedef struct rg_row_kernel {
    const char *name;                         /* by which a provider knows it */
    rg_kernel *builds[RG_MAX_SIMD_LEVELS][2]; /* by level and then precision */
} rg_row_kernel;

/* Either a row kernel, run once for each index of the dimension `rows`, or a procedure, which
 * drives the back end itself and must honor a measuring arena.
 * With `slots`, as in [N, K] results, each slot is a row of its own: arrays whose shapes begin with
 * both letters are flattened over them, and the others are indexed, by owner_of if they have N. */
typedef struct rg_stage {
    const rg_row_kernel *kernel;
    rg_status (*procedure)(const rg_job *job, rg_arena *arena);
    char rows;
    rg_port ports[RG_MAX_PORTS];
    char slots;
    bool differentiates; /* the procedure has a VJP and a JVP too, and looks at job->pass */
    bool sums_runs;      /* the kernel's VJP sums its ports of one term as in run_sum.h */
} rg_stage;

/* A checked call. `arrays` has every array's type and shape, and data for those in `given`. */
typedef struct rg_plan {
    const rg_op *op;
    rg_dtype precision;
    uint64_t version;
    rg_dims dims;
    int array_count;
    uint64_t given;
    rg_array arrays[RG_MAX_ARRAYS];
} rg_plan;

/* How operations reach a kind of object. */
typedef struct rg_holder {
    const char *name;
    /* Locks the object against change and sets the plan's precision, version and `dims`.
     * `current` says that the call needs its present state, not just its topology. */
    rg_status (*acquire)(const void *object, bool current, rg_plan *plan);
    rg_array (*array)(const void *object, int source); /* a zeroed array if it has none */
    void (*cache)(const void *object, int source, const void *values);
    void (*release)(const void *object);
} rg_holder;

struct rg_op {
    const char *name;
    const rg_holder *holder;
    rg_array_spec arrays[RG_MAX_ARRAYS];
    rg_option_spec options[RG_MAX_OPTIONS];
    /* Optional: sets dimensions that follow from others, and checks shapes and options further.
     * It may not read an array, which could be on a device. */
    rg_status (*resolve)(const rg_call *call, rg_plan *plan);
    /* Optional: checks the values of inputs, through backend/check.h. */
    rg_status (*check)(const rg_call *call, const rg_plan *plan, rg_arena *arena);
    /* See rg_op_has_independent_rows. The flags above and an option's ties_rows are exceptions. */
    bool independent_rows;
    rg_stage stages[RG_MAX_STAGES];
};

/* Each area's operations.c lists its entries: RG_AREA(mesh, LIST), where LIST(X) is X(a) X(b). */
#define RG_DECLARE_OPERATION(name) extern const rg_op rg_op_##name;
#define RG_OPERATION_ADDRESS(name) &rg_op_##name,
#define RG_AREA(area, LIST)                                                                        \
    LIST(RG_DECLARE_OPERATION)                                                                     \
    const rg_op *const rg_##area##_operations[] = {LIST(RG_OPERATION_ADDRESS) NULL}

/* Defines the typed function `function` and its _vjp and _jvp, for a struct `type` whose members
 * are the operation's public arrays in order and then its options as doubles. */
#define RG_TYPED_FORWARD(function, name, type)                                                     \
    rg_status function(const type *arrays, rg_context *context) {                                  \
        return rg_run_typed(&rg_op_##name, RG_FORWARD, NULL, arrays, arrays, context);             \
    }
#define RG_TYPED_FUNCTIONS(function, name, type)                                                   \
    RG_TYPED_FORWARD(function, name, type)                                                         \
    rg_status function##_vjp(const type *arrays, const type *gradients, rg_context *context) {     \
        return rg_run_typed(&rg_op_##name, RG_VJP, NULL, arrays, gradients, context);              \
    }                                                                                              \
    rg_status function##_jvp(const type *arrays, const type *tangents, rg_context *context) {      \
        return rg_run_typed(&rg_op_##name, RG_JVP, NULL, arrays, tangents, context);               \
    }

/* The same for an operation on an object of type `holder`. If it has derivatives, its struct ends
 * with `uint64_t version`, which the forward call sets and the others check. */
#define RG_TYPED_QUERY(function, name, holder, type)                                               \
    rg_status function(const holder *object, const type *arrays, rg_context *context) {            \
        return rg_run_typed(&rg_op_##name, RG_FORWARD, object, arrays, arrays, context);           \
    }
#define RG_TYPED_METHODS(function, name, holder, type)                                             \
    rg_status function(const holder *object, type *arrays, rg_context *context) {                  \
        return rg_run_typed(&rg_op_##name, RG_FORWARD, object, arrays, arrays, context);           \
    }                                                                                              \
    rg_status function##_vjp(const holder *object, const type *arrays, const type *gradients,      \
                             rg_context *context) {                                                \
        return rg_run_typed(&rg_op_##name, RG_VJP, object, arrays, gradients, context);            \
    }                                                                                              \
    rg_status function##_jvp(const holder *object, const type *arrays, const type *tangents,       \
                             rg_context *context) {                                                \
        return rg_run_typed(&rg_op_##name, RG_JVP, object, arrays, tangents, context);             \
    }

rg_status rg_run_typed(const rg_op *op, rg_pass pass, const void *object, const void *arrays,
                       const void *derivatives, rg_context *context);

/* Checks shapes, types and options. On success the object stays acquired until rg_plan_end. */
rg_status rg_plan_begin(const rg_op *op, const rg_call *call, rg_plan *plan);
void rg_plan_end(const rg_op *op, const rg_call *call);

/* The checks that only a call about to run needs: outputs, derivatives and overlap. */
rg_status rg_plan_check_data(const rg_op *op, const rg_call *call, rg_plan *plan);

#endif
