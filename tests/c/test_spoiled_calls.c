/* Fuzzes every operation: whatever it is given, it answers or refuses, and stays in bounds, which
 * the sanitizers check. RAYGRAD_TEST_ROUNDS="FIRST LAST" runs other rounds, and prints each. */
#include "calls.h"

#include <float.h>

#ifdef EMULATED
enum { ROUNDS = 14 };
#else
enum { ROUNDS = 100 };
#endif
enum { MOST_BYTES = 1 << 26 };

#define ANY_OF(values) ((values)[below((int32_t)(sizeof(values) / sizeof *(values)))])

static void spoil_values(rg_array *array) {
    static const double reals[] = {NAN,   INFINITY, -INFINITY, 0,     -0.0, 1,     -1,    0.5,
                                   1e-42, 1e-20,    1e6,       -1e19, 3e38, -3e38, 1e300, 5e-324};
    static const int32_t integers[] = {0,   1,  2,  3,       7,         20,
                                       255, -1, -2, 1 << 20, INT32_MAX, INT32_MIN};
    int64_t count = array->dtype ? rg_element_count(array) : 0;
    if (!count)
        return;
    array->data = memcpy(temporary(rg_array_bytes(array)), array->data, rg_array_bytes(array));
    int manner = below(4); /* one element, some, all alike, or all scaled */
    double real = ANY_OF(reals);
    int32_t integer = ANY_OF(integers);
    for (int64_t k = 0; k < (manner ? count : 1); k++) {
        int64_t i = manner < 2 ? below((int32_t)count) : k;
        if (array->dtype == RG_BOOL)
            ((bool *)array->data)[i] = integer & 1;
        else if (array->dtype == RG_INT32)
            ((int32_t *)array->data)[i] =
                manner == 3 ? ((int32_t *)array->data)[below((int32_t)count)] : integer;
        else
            rg_write_real(array->data, array->dtype, i,
                          manner == 3 ? real * rg_read_real(array->data, array->dtype, i) : real);
        real = manner == 1 ? ANY_OF(reals) : real;
    }
}

/* Arrays that had the same length along some axis keep agreeing, or else only one changes. */
static void shorten(example *e, int index) {
    rg_array *chosen = &e->call.arrays[index];
    if (!chosen->dtype || !chosen->ndim)
        return;
    int64_t old = chosen->shape[below(chosen->ndim)], lengths[] = {0, 1, old / 2};
    int64_t length = ANY_OF(lengths);
    bool alone = !below(3);
    for (int i = 0; i < e->info.array_count && length < old; i++) {
        rg_array *a = &e->call.arrays[i];
        for (int axis = 0; a->dtype && axis < a->ndim && (i == index || !alone); axis++)
            a->shape[axis] = a->shape[axis] == old ? length : a->shape[axis];
        if (a->dtype)
            a->data = memcpy(temporary(rg_array_bytes(a)), a->data, rg_array_bytes(a));
    }
}

/* Large counts are left out, as they only ask for long work. */
static void spoil_option(example *e, int index) {
    const rg_option_spec *spec = &e->info.options[index];
    double counts[] = {spec->least, 0, 1, 2, 3, 17, fmin(spec->most, 40)};
    double numbers[] = {spec->least, spec->most, 0, 1e-30, 1e-3, 1, 1e3, 1e30};
    e->call.options[index] = spec->is_integer ? ANY_OF(counts) : ANY_OF(numbers);
}

static void spoil(example *e) {
    int kind = below(8), index = below(e->info.array_count);
    for (int k = 0; k < 20 && !e->call.arrays[index].dtype; k++)
        index = below(e->info.array_count);
    if (kind < 2 && e->info.option_count)
        spoil_option(e, below(e->info.option_count));
    else if (kind == 2)
        shorten(e, index);
    else if (kind == 3 && flagged(e, index, RG_OPTIONAL))
        e->call.arrays[index] = RG_NO_ARRAY;
    else
        spoil_values(&e->call.arrays[index]);
}

static bool is_answered(rg_status status) {
    CHECK(status == RG_OK || strlen(rg_last_error()) > 10);
    return status == RG_OK;
}

static bool tries(const example *e, rg_call *call) {
    rg_context context = {.measure = true};
    call->version = 0;
    if (!is_answered(rg_op_run(e->op, call, &context)) || context.workspace_needed > MOST_BYTES)
        return false;
    void *workspace = malloc(context.workspace_needed + 1);
    CHECK(workspace);
    context =
        (rg_context){memset(workspace, 0xff, context.workspace_needed), context.workspace_needed};
    bool answered = is_answered(rg_op_run(e->op, call, &context));
    free(workspace);
    return answered;
}

static void try_every_pass(example *e) {
    if (!is_answered(rg_op_shapes(e->op, &e->call, e->shapes)))
        return;
    rg_call call = e->call;
    for (int i = 0; i < e->info.array_count; i++) {
        if (rg_array_bytes(&e->shapes[i]) > MOST_BYTES / 16)
            return;
        if (flagged(e, i, RG_OUTPUT) && (flagged(e, i, RG_SAVED) || below(4)))
            call.arrays[i] = junk(e->shapes[i]);
    }
    if (!tries(e, &call) || !e->info.differentiable)
        return;
    rg_array seeds[RG_MAX_ARRAYS] = {0};
    make_seeds(e, seeds);
    for (int i = 0; i < e->info.array_count; i++) {
        if (flagged(e, i, RG_SAVED) && !below(4))
            spoil_values(&call.arrays[i]);
        if (!below(16))
            spoil_values(&seeds[i]);
    }
    for (call.pass = RG_VJP; call.pass <= RG_JVP; call.pass++) {
        for (int i = 0; i < e->info.array_count; i++) {
            bool is_given = flagged(e, i, RG_OUTPUT) == (call.pass == RG_VJP);
            call.derivatives[i] = !seeds[i].dtype || !below(4) ? RG_NO_ARRAY
                                  : is_given                   ? seeds[i]
                                                               : junk(e->shapes[i]);
        }
        (void)tries(e, &call);
    }
}

static void every_operation_survives_spoiled_arguments(void) {
    char *rounds = getenv("RAYGRAD_TEST_ROUNDS");
    long first = rounds ? strtol(rounds, &rounds, 10) : 0;
    long last = rounds ? strtol(rounds, NULL, 10) : ROUNDS - 1;
    int levels = 0;
    while (rg_simd_level_at(levels))
        levels++;
    EACH_OPERATION(op) {
        for (long round = first; round <= last; round++) {
            example e = make_example(op, round % 3 ? RG_FLOAT32 : RG_FLOAT64, round % 5 ? 5 : 21,
                                     round % 7 == 6);
            SUBJECT("%s, round %ld", e.info.name, round);
            if (rounds)
                (void)fprintf(stderr, "%s\n", subject);
            seed_from(subject);
            OK(rg_set_simd_level(rg_simd_level_at(below(levels))));
            for (int count = 1 + below(3); count; count--)
                spoil(&e);
            try_every_pass(&e);
            finish(&e);
            free_temporaries();
        }
    }
}

void run_tests(void) { RUN(every_operation_survives_spoiled_arguments); }
