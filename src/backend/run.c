/* Runs a checked call: finds the stages that its outputs need, gives intermediate arrays room in
 * the workspace, and chains the stages forward or, for a VJP, backward. */
#include "backend/check.h"
#include "backend/cpu/pool.h"
#include "backend/stage.h"
#include "backend/values.h"

#include <string.h>

#define EACH_BIT(index, bits)                                                                      \
    for (uint64_t left_##index = (bits), (index);                                                  \
         left_##index && ((index) = (uint64_t)__builtin_ctzll(left_##index), true);                \
         left_##index &= left_##index - 1)

/* Masks here have a bit per port of a stage. */
typedef struct stage_work {
    uint32_t reads, writes;
    uint32_t values;      /* outputs to compute */
    uint32_t derivatives; /* ports, in and out, that carry a derivative */
} stage_work;

typedef struct run {
    const rg_op *op;
    const rg_call *call;
    const rg_plan *plan;
    const rg_context *context;
    int stage_count, steps, steps_done;
    stage_work work[RG_MAX_STAGES];
    void *values[RG_MAX_ARRAYS], *derivatives[RG_MAX_ARRAYS];
    uint64_t written; /* arrays whose derivative holds a result or the caller's input */
} run;

static uint64_t arrays_of(const rg_stage *stage, uint32_t ports) {
    uint64_t arrays = 0;
    EACH_BIT(port, ports) { arrays |= RG_ARRAY_BIT(stage->ports[port].array); }
    return arrays;
}

static uint32_t ports_among(const rg_stage *stage, uint32_t ports, uint64_t arrays) {
    uint32_t found = 0;
    EACH_BIT(port, ports) { found |= (uint32_t)(arrays >> stage->ports[port].array & 1) << port; }
    return found;
}

/* Those of the ports `inputs` that affect any of the ports `outputs`. */
static uint32_t feeding(const rg_stage *stage, uint32_t inputs, uint32_t outputs) {
    uint32_t found = 0;
    EACH_BIT(port, outputs ? inputs : 0) {
        uint32_t feeds = stage->ports[port].feeds;
        found |= !feeds || (feeds & outputs) ? RG_BIT(port) : 0;
    }
    return found;
}

static uint64_t arrays_flagged(const run *r, uint32_t flag) {
    uint64_t arrays = 0;
    for (int i = 0; i < r->plan->array_count; i++)
        arrays |= r->op->arrays[i].flags & flag ? RG_ARRAY_BIT(i) : 0;
    return arrays;
}

static uint64_t given_derivatives(const run *r) {
    uint64_t arrays = 0;
    for (int i = 0; i < r->plan->array_count && r->call->pass != RG_FORWARD; i++)
        if (r->call->derivatives[i].dtype && !(r->op->arrays[i].flags & RG_INTERNAL))
            arrays |= RG_ARRAY_BIT(i);
    return arrays;
}

static void list_ports(run *r) {
    for (r->stage_count = 0; r->stage_count < RG_MAX_STAGES; r->stage_count++) {
        const rg_stage *stage = &r->op->stages[r->stage_count];
        if (!stage->kernel && !stage->procedure)
            break;
        stage_work work = {0};
        for (int port = 0; port < RG_MAX_PORTS; port++) {
            rg_role role = stage->ports[port].role;
            if (role == RG_READS)
                work.reads |= RG_BIT(port);
            else if (role == RG_WRITES || (role && r->plan->precision == RG_FLOAT32))
                work.writes |= RG_BIT(port);
        }
        r->work[r->stage_count] = work;
    }
}

/* A derivative flows through a port that depends on a varying input and affects a wanted output. */
static void trace_derivatives(run *r) {
    uint64_t outputs = arrays_flagged(r, RG_OUTPUT), smooth = arrays_flagged(r, RG_DIFFERENTIABLE);
    uint64_t varies = given_derivatives(r) & ~outputs, matters = given_derivatives(r) & outputs;
    uint32_t varying[RG_MAX_STAGES] = {0};
    for (int s = 0; s < r->stage_count; s++) {
        const rg_stage *stage = &r->op->stages[s];
        bool carries = stage->kernel || stage->differentiates;
        uint32_t inputs = carries ? ports_among(stage, r->work[s].reads, varies) : 0;
        EACH_BIT(port, ports_among(stage, r->work[s].writes, smooth)) {
            varying[s] |= feeding(stage, inputs, RG_BIT(port)) ? RG_BIT(port) : 0;
        }
        varies |= arrays_of(stage, varying[s]);
    }
    for (int s = r->stage_count - 1; s >= 0; s--) {
        const rg_stage *stage = &r->op->stages[s];
        uint32_t out = ports_among(stage, varying[s], matters);
        uint32_t in = feeding(stage, ports_among(stage, r->work[s].reads, varies), out);
        r->work[s].derivatives = in | out;
        matters |= arrays_of(stage, in);
    }
}

/* `ignored` are given arrays to compute all the same. The first stage to write an array wins. */
static void trace_values(run *r, uint64_t ignored) {
    uint64_t wanted = 0, earlier[RG_MAX_STAGES + 1] = {0};
    if (r->call->pass == RG_FORWARD)
        wanted = r->plan->given & arrays_flagged(r, RG_OUTPUT);
    uint64_t ready = r->plan->given & ~wanted & ~ignored;
    for (int s = 0; s < r->stage_count; s++)
        earlier[s + 1] = earlier[s] | arrays_of(&r->op->stages[s], r->work[s].writes);
    r->steps = 0;
    for (int s = r->stage_count - 1; s >= 0; s--) {
        const rg_stage *stage = &r->op->stages[s];
        stage_work *work = &r->work[s];
        work->values = ports_among(stage, work->writes, wanted & ~ready & ~earlier[s]);
        uint32_t outputs = work->values | (work->derivatives & work->writes);
        wanted |= arrays_of(stage, feeding(stage, work->reads, outputs));
        r->steps += (work->values != 0) + (work->derivatives != 0);
    }
}

static void fill_job(run *r, int s, rg_pass pass, uint32_t wanted, rg_job *job) {
    const rg_stage *stage = &r->op->stages[s];
    job->pass = pass;
    job->precision = r->plan->precision;
    job->slots = stage->slots ? (int32_t)rg_dim(&r->plan->dims, stage->slots) : 1;
    job->rows = stage->rows ? rg_dim(&r->plan->dims, stage->rows) * job->slots : 0;
    job->wanted = wanted;
    job->outputs = wanted & r->work[s].writes;
    job->dims = r->plan->dims;
    job->object = r->call->object;
    job->watch = (rg_watch){r->context, (double)r->steps_done++ / r->steps, 1.0 / r->steps};
    memcpy(job->options, r->call->options, sizeof job->options);
    memset(job->ports, 0, sizeof job->ports); /* so that a kernel can tell which are connected */
    EACH_BIT(port, r->work[s].reads | r->work[s].writes) {
        int index = stage->ports[port].array;
        const rg_array *array = &r->plan->arrays[index];
        const char *shape = r->op->arrays[index].shape;
        int row_dims = 0; /* the dimensions after the first term of the shape make up a row */
        for (const char *c = shape; *c; c++)
            row_dims += *c == ',';
        row_dims -= row_dims && shape[0] == stage->rows && shape[2] == stage->slots;
        row_dims += !row_dims && (r->op->arrays[index].flags & RG_COMPLEX); /* a lone number */
        row_dims -= (r->op->arrays[index].flags & RG_BY_CELL) != 0;
        row_dims = r->op->arrays[index].flags & RG_BY_ELEMENT ? 0 : row_dims;
        int64_t sizes[2] = {1, 1};
        for (int d = 0; d < array->ndim; d++)
            sizes[d >= array->ndim - row_dims] *= array->shape[d];
        bool unwanted = pass == RG_FORWARD && (r->work[s].writes & ~wanted & RG_BIT(port));
        job->ports[port] =
            (rg_port_data){.value = unwanted ? NULL : r->values[index],
                           .derivative = r->derivatives[index],
                           .length = sizes[0],
                           .width = (int32_t)sizes[1],
                           .broadcast = shape[0] == 'N' && sizes[0] == 1 && job->rows != 1};
    }
}

static void *take_like(const run *r, int array, rg_arena *arena) {
    return rg_arena_take(arena, rg_array_bytes(&r->plan->arrays[array]));
}

static rg_status run_values(run *r, int s, rg_arena *arena) {
    const rg_stage *stage = &r->op->stages[s];
    uint64_t arrays = arrays_of(stage, r->work[s].values);
    EACH_BIT(array, arrays) {
        if (!r->values[array] || (r->op->arrays[array].flags & RG_CACHED))
            r->values[array] = take_like(r, (int)array, arena);
    }
    rg_job job;
    fill_job(r, s, RG_FORWARD, r->work[s].values, &job);
    RG_TRY(rg_run_stage(stage, &job, arena));
    bool keeps = r->call->pass == RG_FORWARD && !arena->measuring && !arena->queue;
    EACH_BIT(array, keeps ? arrays : 0) {
        const rg_array_spec *spec = &r->op->arrays[array];
        if (spec->flags & RG_CACHED)
            r->op->holder->cache(r->call->object, spec->source, r->values[array]);
    }
    return RG_OK;
}

/* Stages overwrite derivatives, so one that already holds a term gets a fresh array and a sum. */
static rg_status run_derivatives(run *r, int s, rg_arena *arena) {
    const rg_stage *stage = &r->op->stages[s];
    const stage_work *work = &r->work[s];
    uint32_t results = r->call->pass == RG_VJP ? work->reads : work->writes;
    uint64_t arrays = arrays_of(stage, work->derivatives & results), summed = arrays & r->written;
    void *before[RG_MAX_ARRAYS];
    memcpy(before, r->derivatives, sizeof before);
    EACH_BIT(array, arrays) {
        if (!r->derivatives[array] || (summed & RG_ARRAY_BIT(array)))
            r->derivatives[array] = take_like(r, (int)array, arena);
    }
    rg_job job;
    fill_job(r, s, r->call->pass, work->derivatives, &job);
    RG_TRY(rg_run_stage(stage, &job, arena));
    r->written |= arrays;
    EACH_BIT(array, arena->measuring ? 0 : summed) {
        if (r->op->arrays[array].flags & RG_OUTPUT) { /* the caller's cotangent is read-only */
            rg_add_into(arena, &r->plan->arrays[array], r->derivatives[array], before[array]);
        } else {
            rg_add_into(arena, &r->plan->arrays[array], before[array], r->derivatives[array]);
            r->derivatives[array] = before[array];
        }
    }
    return RG_OK;
}

static rg_status run_stages(run *r, rg_arena *arena) {
    rg_pass pass = r->call->pass;
    uint64_t given = given_derivatives(r);
    for (int i = 0; i < r->plan->array_count; i++) {
        r->values[i] = r->plan->given & RG_ARRAY_BIT(i) ? r->plan->arrays[i].data : NULL;
        r->derivatives[i] = given & RG_ARRAY_BIT(i) ? r->call->derivatives[i].data : NULL;
    }
    uint64_t outputs = given ? arrays_flagged(r, RG_OUTPUT) : 0;
    r->written = given & (pass == RG_VJP ? outputs : ~outputs);
    r->steps_done = 0;

    for (int s = 0; s < r->stage_count; s++)
        if (r->work[s].values)
            RG_TRY(run_values(r, s, arena));
    for (int k = 0; k < r->stage_count; k++) {
        int s = pass == RG_VJP ? r->stage_count - 1 - k : k;
        if (r->work[s].derivatives)
            RG_TRY(run_derivatives(r, s, arena));
    }
    EACH_BIT(array, arena->measuring ? 0 : given & ~r->written) {
        if (r->derivatives[array])
            rg_fill(arena, r->derivatives[array], 0, rg_array_bytes(&r->plan->arrays[array]));
    }
    return RG_OK;
}

static void list_results(const run *r, rg_array *results, int *count) {
    bool forward = r->call->pass == RG_FORWARD;
    uint64_t outputs = arrays_flagged(r, RG_OUTPUT);
    uint64_t given = forward ? r->plan->given : given_derivatives(r);
    EACH_BIT(array, given & (r->call->pass == RG_VJP ? ~outputs : outputs)) {
        results[(*count)++] = (forward ? r->call->arrays : r->call->derivatives)[array];
    }
}

/* A device checks values as part of the work, and tells the caller nothing of its progress. */
static rg_status run_on_device(run *r, const rg_context *context, rg_arena *arena) {
    rg_queue queue = {r->plan->dims.device, context->stream, context->allow_nondeterministic,
                      .deferred = context->deferred, .operation = r->op->name};
    arena->queue = &queue;
    rg_status status = rg_check_values(r->op, r->call, r->plan, arena);
    status = status == RG_OK ? run_stages(r, arena) : status;
    if (status == RG_OK && queue.gate) {
        rg_array results[RG_MAX_ARRAYS];
        int count = 0;
        list_results(r, results, &count);
        rg_spoil_if_refused(results, count, arena);
    }
    arena->queue = NULL;
    return status == RG_OK ? queue.status : status;
}

static rg_status run_plan(const rg_op *op, const rg_call *call, const rg_plan *plan,
                          rg_context *context) {
    static const rg_context silent = {0};
    bool on_host = plan->dims.device == RG_CPU;
    if (on_host)
        RG_TRY(rg_check_values(op, call, plan, NULL));
    run r = {.op = op, .call = call, .plan = plan, .context = on_host ? context : &silent};
    list_ports(&r);
    if (call->pass != RG_FORWARD)
        trace_derivatives(&r);
    /* A size that the caller asks for must hold whatever the object has cached by then. */
    trace_values(&r, context->measure && on_host ? arrays_flagged(&r, RG_CACHED) : 0);

    rg_arena arena = rg_measuring_arena();
    RG_TRY(on_host ? run_stages(&r, &arena) : run_on_device(&r, context, &arena));
    context->workspace_needed = rg_arena_bytes_needed(&arena);
    if (context->measure)
        return RG_OK;
    size_t available = context->workspace ? context->workspace_size : 0;
    if (available < context->workspace_needed)
        return RG_FAIL(RG_WORKSPACE_TOO_SMALL, "%s needs a workspace of %zu bytes, but has %zu",
                       op->name, context->workspace_needed, available);
    arena = rg_arena_over(context->workspace);
    return on_host ? run_stages(&r, &arena) : run_on_device(&r, context, &arena);
}

rg_status rg_op_run(const rg_op *op, rg_call *call, rg_context *context) {
    rg_context empty = {0};
    rg_plan plan;
    RG_TRY(rg_plan_begin(op, call, &plan));
    uint64_t mode = rg_standard_float_mode();
    rg_status status = rg_plan_check_data(op, call, &plan);
    if (status == RG_OK)
        status = run_plan(op, call, &plan, context ? context : &empty);
    rg_restore_float_mode(mode);
    rg_plan_end(op, call);
    if (status == RG_OK && !(context && context->measure))
        call->version = plan.version;
    return status;
}
