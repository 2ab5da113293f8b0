/* Every operation of the table on a CUDA device, against the host's tuned code. */
#include "calls.h"

typedef struct passes {
    rg_call calls[3];
} passes;

static passes run_passes(example *e, const rg_array *seeds) {
    passes p = {{forward(e, UINT64_MAX)}};
    for (rg_pass pass = RG_VJP; pass <= RG_JVP && e->info.differentiable; pass++)
        p.calls[pass] = derivative(e, p.calls[0], pass, seeds, UINT64_MAX);
    return p;
}

static void move_to_device(example *e) {
    e->device = RG_CUDA(0);
    rebuild_object(e);
}

static void check_results(const example *e, const rg_call *got, const rg_call *expected) {
    const rg_array *a = got->pass == RG_FORWARD ? got->arrays : got->derivatives;
    const rg_array *b = got->pass == RG_FORWARD ? expected->arrays : expected->derivatives;
    for (int i = 0; i < e->info.array_count; i++)
        if (a[i].dtype && !are_same(&a[i], &b[i])) {
            (void)fprintf(stderr, "%s differs in pass %d\n", e->info.arrays[i].name, got->pass);
            CHECK(!"the same bits");
        }
}

static void compare(example *e) {
    rg_array seeds[RG_MAX_ARRAYS] = {0};
    make_seeds(e, seeds);
    passes expected = run_passes(e, seeds);
    move_to_device(e);
    passes got = run_passes(e, seeds);
    for (int pass = 0; pass < 3; pass++)
        check_results(e, &got.calls[pass], &expected.calls[pass]);
    finish(e);
    free_copies();
}

static void same_bits_on_small_inputs(void) {
    static const int sizes[] = {0, 1, 21, 301};
    for (int i = 0; i < 4; i++)
        EACH_OPERATION(op) EACH_VARIANT(e, op, sizes[i]) { compare(&e); }
}

/* More rows than one chunk of the scatter-add holds. */
static void same_bits_on_large_inputs(void) {
    EACH_OPERATION_IN_TURN(op) {
        const char *name = rg_op_describe(op).name;
        int64_t most = recipe_for(name)->most_rows;
        example e = make_example(op, strlen(name) % 3 ? RG_FLOAT32 : RG_FLOAT64,
                                 (most ? most : 70001) / SLOWDOWN, strlen(name) % 2);
        compare(&e);
    }
}

static void each_small_output_alone_is_as_among_all(void) {
    EACH_OPERATION(op) EACH_VARIANT(e, op, 33) {
        rg_call all = forward(&e, UINT64_MAX);
        move_to_device(&e);
        for (int i = 0; i < e.info.array_count; i++)
            if (flagged(&e, i, RG_OUTPUT)) {
                rg_call alone = forward(&e, RG_ARRAY_BIT(i));
                check_results(&e, &alone, &all);
            }
        finish(&e);
        free_copies();
    }
}

static void check_close(const rg_array *a, const rg_array *b) {
    double largest = 0;
    for (int64_t i = 0; i < rg_element_count(a); i++)
        largest = fmax(largest, fabs(rg_read_real(b->data, b->dtype, i)));
    for (int64_t i = 0; i < rg_element_count(a); i++)
        CHECK_NEAR(rg_read_real(a->data, a->dtype, i), rg_read_real(b->data, b->dtype, i),
                   (largest + 1) * (a->dtype == RG_FLOAT32 ? 1e-4 : 1e-12));
}

static void float_atomics_come_close_on_small_inputs(void) {
    EACH_OPERATION(op) EACH_VARIANT(e, op, 101) {
        rg_array seeds[RG_MAX_ARRAYS] = {0};
        make_seeds(&e, seeds);
        rg_call expected = run_passes(&e, seeds).calls[RG_VJP], got = expected;
        move_to_device(&e);
        got.object = e.object;
        got.version = 0;
        for (int i = 0; i < e.info.array_count; i++)
            if (seeds[i].dtype && !flagged(&e, i, RG_OUTPUT))
                got.derivatives[i] = junk(e.shapes[i]);
        if (e.info.differentiable)
            OK(run_on_device(op, &got, e.device, true));
        for (int i = 0; i < e.info.array_count; i++)
            if (expected.derivatives[i].dtype && got.derivatives[i].dtype)
                check_close(&got.derivatives[i], &expected.derivatives[i]);
        finish(&e);
        free_copies();
    }
}

static bool is_spoiled(const rg_array *array) {
    for (size_t i = 0; i < rg_array_bytes(array); i++)
        if (((const uint8_t *)array->data)[i] != (array->dtype == RG_BOOL ? 0 : 0xff))
            return false;
    return true;
}

/* Whatever values the host refuses, a device refuses too. Those it takes give the same bits. */
static void compare_with_input(example *e, int index, double value, void *host_object) {
    rg_call calls[2] = {e->call, e->call};
    calls[0].object = host_object;
    for (int k = 0; k < 2; k++) {
        calls[k].arrays[index] = filled(e->call.arrays[index], value, value);
        for (int i = 0; i < e->info.array_count; i++)
            calls[k].arrays[i] = flagged(e, i, RG_OUTPUT) ? junk(e->shapes[i]) : calls[k].arrays[i];
    }
    SUBJECT("%s with %s = %g", e->info.name, e->info.arrays[index].name, value);
    rg_status expected = rg_op_run(e->op, &calls[0], roomy_context());
    CHECK(run_on_device(e->op, &calls[1], e->device, false) == expected);
    if (expected == RG_OK)
        check_results(e, &calls[1], &calls[0]);
    bool deferred = expected != RG_OK && strstr(rg_last_error(), "earlier call");
    for (int i = 0; i < e->info.array_count && deferred; i++)
        CHECK(!flagged(e, i, RG_OUTPUT) || is_spoiled(&calls[1].arrays[i]));
}

static void bad_values_in_small_inputs_are_judged_alike(void) {
    const double reals[] = {0, -1, NAN, INFINITY}, indices[] = {0, -1, -2, 2e9};
    EACH_OPERATION_IN_TURN(op) EACH_VARIANT(e, op, 5) {
        example on_host = e;
        e.object = NULL;
        move_to_device(&e);
        for (int i = 0; i < e.info.array_count; i++)
            for (int k = 0; k < 4 && e.call.arrays[i].dtype && e.shapes[i].dtype != RG_BOOL; k++)
                compare_with_input(&e, i, (e.shapes[i].dtype == RG_INT32 ? indices : reals)[k],
                                   on_host.object);
        finish(&on_host);
        finish(&e);
        free_copies();
    }
}

static void small_calls_refuse_an_array_on_another_device(void) {
    EACH_OPERATION(op) {
        example e = make_example(op, RG_FLOAT32, 5, false);
        move_to_device(&e);
        rg_call call = e.call;
        int given = e.recipe->fixture != NULL;
        for (int i = 0; i < e.info.array_count; i++) {
            call.arrays[i] =
                copy_to(e.device, flagged(&e, i, RG_OUTPUT) ? junk(e.shapes[i]) : call.arrays[i]);
            given += call.arrays[i].dtype != RG_NONE;
        }
        for (int i = 0; i < e.info.array_count && given > 1; i++) {
            rg_call mixed = call;
            mixed.arrays[i] = copy_to(RG_CPU, call.arrays[i]);
            if (call.arrays[i].dtype)
                FAILS(rg_op_run(op, &mixed, NULL), RG_INVALID_ARGUMENT,
                      "but this call needs it on");
        }
        finish(&e);
        free_copies();
    }
}

void run_tests(void) {
    require_device();
    RUN(same_bits_on_small_inputs);
    RUN(each_small_output_alone_is_as_among_all);
    RUN(float_atomics_come_close_on_small_inputs);
    RUN(bad_values_in_small_inputs_are_judged_alike);
    RUN(small_calls_refuse_an_array_on_another_device);
    RUN(same_bits_on_large_inputs);
    CHECK(!emulator() || !emulator()->live_blocks);
}
