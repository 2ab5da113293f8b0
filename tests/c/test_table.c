/* What must hold for every operation, checked for every entry of the table. */
#include "base/operation.h"
#include "calls.h"

static double inner(const rg_array *a, const rg_array *b) {
    double sum = 0;
    for (int64_t i = 0; i < rg_element_count(a); i++)
        sum += rg_read_real(a->data, a->dtype, i) * rg_read_real(b->data, b->dtype, i);
    return sum;
}

static void check_bits(example *e, bool every_level) {
    rg_array seeds[RG_MAX_ARRAYS] = {0};
    make_seeds(e, seeds);
    rg_call expected[3];
    static const int threads[] = {1, 2, 7};
    int levels = 0;
    while (rg_simd_level_at(levels))
        levels++;
    for (int trial = 0; trial < (every_level ? levels : 3); trial++) {
        OK(rg_set_simd_level(rg_simd_level_at(every_level ? trial : levels - 1)));
        OK(rg_set_num_threads(threads[trial % 3]));
        rebuild_object(e);
        rg_call got[3] = {forward(e, UINT64_MAX)};
        for (rg_pass pass = RG_VJP; pass <= RG_JVP && e->info.differentiable; pass++)
            got[pass] = derivative(e, got[0], pass, seeds, UINT64_MAX);
        if (trial == 0)
            memcpy(expected, got, sizeof got);
        check_same(got[0].arrays, expected[0].arrays, e->info.array_count);
        for (rg_pass pass = RG_VJP; pass <= RG_JVP; pass++)
            check_same(got[pass].derivatives, expected[pass].derivatives, e->info.array_count);
    }
    finish(e);
}

static void same_bits_on_every_simd_level(void) {
#ifdef EMULATED /* where the hashes stand in for the largest size */
    static const int sizes[] = {0, 1, 21};
#else
    static const int sizes[] = {0, 1, 21, 3001 / SLOWDOWN};
#endif
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        EACH_EXAMPLE(e, sizes[i]) { check_bits(&e, true); }
}

/* More rows than one chunk of the scatter-add holds. */
static void same_bits_on_1_2_and_7_threads(void) {
    EACH_OPERATION_IN_TURN(op) {
        const char *name = rg_op_describe(op).name;
        int64_t most = recipe_for(name)->most_rows;
        example e = make_example(op, strlen(name) % 3 ? RG_FLOAT32 : RG_FLOAT64,
                                 (most ? most : 70001) / SLOWDOWN, true);
        check_bits(&e, false);
    }
}

static uint64_t hash_arrays(uint64_t hash, const rg_array *arrays, int count) {
    for (int i = 0; i < count; i++)
        for (size_t k = 0; k < rg_array_bytes(&arrays[i]); k++)
            hash = (hash ^ ((const uint8_t *)arrays[i].data)[k]) * 0x100000001b3U;
    return hash;
}

static uint64_t hash_results(const rg_op *op) {
    uint64_t hash = 0xcbf29ce484222325U;
    EACH_VARIANT(e, op, 301) {
        rg_array seeds[RG_MAX_ARRAYS] = {0};
        make_seeds(&e, seeds);
        rg_call call = forward(&e, UINT64_MAX);
        hash = hash_arrays(hash, call.arrays, e.info.array_count);
        for (rg_pass pass = RG_VJP; pass <= RG_JVP && e.info.differentiable; pass++)
            hash = hash_arrays(hash, derivative(&e, call, pass, seeds, UINT64_MAX).derivatives,
                               e.info.array_count);
        finish(&e);
    }
    return hash;
}

/* The other tests show that the results are right; this one, that every compiler and processor
 * gives the same. When a change is meant to alter results, put the printed hash in the recipe. */
static void same_bits_in_every_build(void) {
    int differing = 0;
    EACH_OPERATION(op) {
        const char *name = rg_op_describe(op).name;
        uint32_t hash = (uint32_t)(hash_results(op) >> 32);
        if (hash != recipe_for(name)->hash)
            differing += printf("  now {\"%s\", 0x%08x\n", name, hash) > 0;
    }
    (void)fflush(stdout);
    CHECK(differing == 0);
}

static void each_output_alone_is_as_among_all(void) {
    EACH_EXAMPLE(e, 101) {
        rg_call all = forward(&e, UINT64_MAX);
        for (int i = 0; i < e.info.array_count; i++)
            check_same(forward(&e, RG_ARRAY_BIT(i)).arrays, all.arrays, e.info.array_count);
        finish(&e);
    }
}

static void vjp_and_jvp_are_transposes_for_every_pair_of_arrays(void) {
    EACH_EXAMPLE(e, 101) {
        rg_array seeds[RG_MAX_ARRAYS] = {0};
        make_seeds(&e, seeds);
        rg_call call = forward(&e, UINT64_MAX);
        for (int in = 0; in < e.info.array_count; in++)
            for (int out = in + 1; out < e.info.array_count; out++) {
                if (!seeds[in].dtype || !seeds[out].dtype || flagged(&e, in, RG_OUTPUT) ||
                    !flagged(&e, out, RG_OUTPUT))
                    continue;
                uint64_t pair = RG_ARRAY_BIT(in) | RG_ARRAY_BIT(out);
                rg_array gradient = derivative(&e, call, RG_VJP, seeds, pair).derivatives[in];
                rg_array tangent = derivative(&e, call, RG_JVP, seeds, pair).derivatives[out];
                double size = sqrt(inner(&gradient, &gradient) + inner(&tangent, &tangent)) + 1;
                CHECK_NEAR(inner(&gradient, &seeds[in]), inner(&tangent, &seeds[out]),
                           size * (number & 1 ? 1e-13 : 1e-5));
            }
        finish(&e);
    }
}

static rg_call shifted_forward(example *e, int index, const rg_array *direction, double step) {
    rg_array *input = named(e, e->info.arrays[index].name), original = *input;
    *input = junk(original);
    for (int64_t i = 0; i < rg_element_count(input); i++)
        ((double *)input->data)[i] =
            ((double *)original.data)[i] + step * ((double *)direction->data)[i];
    rebuild_object(e);
    rg_call call = forward(e, UINT64_MAX);
    *input = original;
    return call;
}

/* Whether the calls chose alike for the row of this element. Faces tie along their shared edges. */
static bool same_winners(const example *e, const rg_call *a, const rg_call *b, int out,
                         int64_t element) {
    for (int i = 0; i < e->info.array_count; i++) {
        int64_t rows = e->shapes[out].shape[0];
        if (!flagged(e, i, RG_SAVED) || e->shapes[i].dtype != RG_INT32 ||
            e->shapes[i].shape[0] != rows)
            continue;
        if (!strcmp(e->info.arrays[i].shape, "N") && e->info.arrays[out].shape[0] == 'N')
            rows = rg_element_count(&e->shapes[i]); /* in an image, each pixel is a row */
        size_t bytes = rg_array_bytes(&e->shapes[i]) / (size_t)rows;
        size_t at = bytes * (size_t)(element / (rg_element_count(&e->shapes[out]) / rows));
        if (memcmp((char *)a->arrays[i].data + at, (char *)b->arrays[i].data + at, bytes) != 0)
            return false;
    }
    return true;
}

static void jvp_matches_central_differences(void) {
    EACH_EXAMPLE(e, 61) {
        rg_array seeds[RG_MAX_ARRAYS] = {0};
        make_seeds(&e, seeds);
        for (int in = 0; in < e.info.array_count && e.call.precision == RG_FLOAT64; in++) {
            if (!seeds[in].dtype || flagged(&e, in, RG_OUTPUT) ||
                (e.recipe->estimated && strstr(e.recipe->estimated, e.info.arrays[in].name)))
                continue;
            /* Frequencies are of another size than all else. */
            double unit = strcmp(e.info.arrays[in].name, "frequency") ? 1 : 1e8, step = 1e-6 * unit;
            rg_call ahead = shifted_forward(&e, in, &seeds[in], step);
            rg_call behind = shifted_forward(&e, in, &seeds[in], -step);
            rebuild_object(&e);
            uint64_t chosen = RG_ARRAY_BIT(in);
            for (int out = 0; out < e.info.array_count; out++)
                chosen |= (uint64_t)flagged(&e, out, RG_OUTPUT) << out;
            rg_call jvp = derivative(&e, forward(&e, UINT64_MAX), RG_JVP, seeds, chosen);
            double largest = 0;
            for (int out = in + 1; out < e.info.array_count; out++)
                for (int64_t i = 0;
                     jvp.derivatives[out].dtype && i < rg_element_count(&e.shapes[out]); i++) {
                    if (!same_winners(&e, &jvp, &ahead, out, i) ||
                        !same_winners(&e, &jvp, &behind, out, i))
                        continue;
                    double a = ((double *)ahead.arrays[out].data)[i],
                           b = ((double *)behind.arrays[out].data)[i];
                    double expected = a == b ? 0 : (a - b) / (2 * step) * unit;
                    CHECK_NEAR(((double *)jvp.derivatives[out].data)[i] * unit, expected,
                               2e-5 + 2e-4 * fabs(expected));
                    largest = fmax(largest, fabs(expected));
                }
            CHECK(largest > 1e-3 ||
                  (e.without_effect && strstr(e.without_effect, e.info.arrays[in].name)));
        }
        finish(&e);
    }
}

static int first_output(const example *e) {
    int index = 0;
    while (!flagged(e, index, RG_OUTPUT))
        index++;
    return index;
}

static bool has_rows(const example *e, int index) { return e->info.arrays[index].shape[0] == 'N'; }

/* Leaves out what ties the rows, and keeps the first camera. False if no valid call is left. */
static bool untie_rows(example *e) {
    for (int i = 0; i < e->info.array_count; i++) {
        rg_array *array = &e->call.arrays[i];
        if (!flagged(e, i, RG_TIES_ROWS) || !array->dtype)
            continue;
        CHECK(!rg_op_has_independent_rows(e->op, &e->call));
        if (flagged(e, i, RG_FIRST_OPTIONAL))
            memmove(array->shape, array->shape + 1, sizeof *array->shape * (size_t)--array->ndim);
        else
            *array = RG_NO_ARRAY;
    }
    for (int i = 0; i < e->info.option_count; i++)
        e->call.options[i] = e->info.options[i].ties_rows ? 0 : e->call.options[i];
    return rg_op_has_independent_rows(e->op, &e->call) &&
           rg_op_shapes(e->op, &e->call, e->shapes) == RG_OK;
}

/* Views of some rows of the arrays that have all of the example's, and the others as they are. */
static void take_rows(const example *e, const rg_array *arrays, int64_t first, int64_t end,
                      rg_array *views) {
    for (int i = 0; i < e->info.array_count; i++) {
        views[i] = arrays[i];
        if (!arrays[i].dtype || !has_rows(e, i) || arrays[i].shape[0] != e->rows)
            continue;
        views[i].shape[0] = first;
        views[i].data = (char *)arrays[i].data + rg_array_bytes(&views[i]);
        views[i].shape[0] = end - first;
    }
}

/* What is not by rows is a sum or a flag, and is not compared. */
static void check_same_rows(const example *e, const rg_array *part, const rg_array *whole,
                            int64_t first, int64_t end) {
    rg_array expected[RG_MAX_ARRAYS];
    take_rows(e, whole, first, end, expected);
    for (int i = 0; i < e->info.array_count; i++)
        if (has_rows(e, i) && whole[i].shape[0] == e->rows)
            check_same(&part[i], &expected[i], 1);
}

static void check_split_rows(example *e) {
    rg_array seeds[RG_MAX_ARRAYS] = {0}, own_seeds[RG_MAX_ARRAYS];
    make_seeds(e, seeds);
    rg_call whole[3] = {forward(e, UINT64_MAX)};
    rg_pass last = e->info.differentiable ? RG_JVP : RG_FORWARD;
    for (rg_pass pass = RG_VJP; pass <= last; pass++)
        whole[pass] = derivative(e, whole[0], pass, seeds, UINT64_MAX);
    bool raised[RG_MAX_ARRAYS] = {0};
    const int64_t cuts[] = {0, 1, 18, 19, 200, e->rows};
    for (int k = 0; k < 5; k++) {
        example part = *e;
        take_rows(e, e->call.arrays, cuts[k], cuts[k + 1], part.call.arrays);
        take_rows(e, seeds, cuts[k], cuts[k + 1], own_seeds);
        OK(rg_op_shapes(e->op, &part.call, part.shapes));
        rg_call call = forward(&part, UINT64_MAX);
        check_same_rows(e, call.arrays, whole[0].arrays, cuts[k], cuts[k + 1]);
        for (rg_pass pass = RG_VJP; pass <= last; pass++)
            check_same_rows(e, derivative(&part, call, pass, own_seeds, UINT64_MAX).derivatives,
                            whole[pass].derivatives, cuts[k], cuts[k + 1]);
        for (int i = 0; i < e->info.array_count; i++)
            if (flagged(e, i, RG_OUTPUT) && !has_rows(e, i))
                raised[i] |= *(bool *)call.arrays[i].data;
    }
    for (int i = 0; i < e->info.array_count; i++)
        if (flagged(e, i, RG_OUTPUT) && !has_rows(e, i)) {
            CHECK(flagged(e, i, RG_TIES_ROWS) && e->shapes[i].dtype == RG_BOOL);
            CHECK(!e->shapes[i].ndim && raised[i] == *(bool *)whole[0].arrays[i].data);
        }
}

static void independent_rows_keep_their_bits_when_split(void) {
    EACH_OPERATION(op) {
        int checked = 0;
        EACH_VARIANT(e, op, 301) {
            /* With its first input broadcast, an operation of one input has one row. */
            if (untie_rows(&e) && e.shapes[first_output(&e)].shape[0] == e.rows) {
                check_split_rows(&e);
                checked++;
            }
            finish(&e);
        }
        CHECK((checked > 0) == op->independent_rows);
    }
}

static void check_refused(example *e, rg_call call, rg_status status, const char *words) {
    for (int i = 0; i < e->info.array_count; i++)
        if (flagged(e, i, RG_OUTPUT) && !call.arrays[i].dtype)
            call.arrays[i] = junk(e->shapes[i]);
    FAILS(rg_op_run(e->op, &call, roomy_context()), status, words);
    for (int i = 0; i < e->info.array_count; i++) {
        rg_array untouched = junk(e->shapes[i]);
        if (flagged(e, i, RG_OUTPUT) && call.arrays[i].data)
            check_same(&untouched, &call.arrays[i], 1);
    }
}

static void bad_arguments_are_named_and_nothing_is_written(void) {
    EACH_EXAMPLE(e, 5) {
        for (int i = 0, with_rows = 0; i < e.info.array_count; with_rows += has_rows(&e, i++)) {
            const char *name = e.info.arrays[i].name;
            if (flagged(&e, i, RG_HELD))
                continue;
            rg_call bad = e.call;
            bad.arrays[i] = e.shapes[i];
            check_refused(&e, bad, RG_INVALID_ARGUMENT, name); /* no data */
            bad.arrays[i] = junk(e.shapes[i]);
            bad.arrays[i].dtype = e.shapes[i].dtype == RG_BOOL ? RG_INT32 : RG_BOOL;
            check_refused(&e, bad, RG_INVALID_TYPE, name);
            bad.arrays[i] = junk(e.shapes[i]);
            bad.arrays[i].shape[bad.arrays[i].ndim++] = 7;
            const char *shape = e.info.arrays[i].shape;
            bool sets_the_batch =
                with_rows <= number / 2 &&
                (!strcmp(shape, "N") || !strcmp(shape, "N,B") || !strcmp(shape, "N,H,W,C") ||
                 !strcmp(name, "uv") || !strcmp(name, "image") || !strcmp(name, "top") ||
                 (!strcmp(name, "background") && !strcmp(e.info.name, "composite_over")) ||
                 !strcmp(e.info.name, "choose_channels"));
            if (!sets_the_batch)
                check_refused(&e, bad, RG_INVALID_ARGUMENT, name);
            if (e.info.arrays[i].bound && !flagged(&e, i, RG_OUTPUT)) {
                bad.arrays[i] = filled(e.shapes[i], -3, -2);
                check_refused(&e, bad, RG_INVALID_ARGUMENT, "out of range");
            }
        }
        for (int i = 0; i < e.info.option_count; i++) {
            rg_call bad = e.call;
            bad.options[i] = NAN;
            check_refused(&e, bad, RG_INVALID_ARGUMENT, e.info.options[i].name);
        }
        e.call.pass = RG_VJP;
        if (!e.info.differentiable)
            check_refused(&e, e.call, RG_UNSUPPORTED, "no derivative");
        finish(&e);
    }
}

void run_tests(void) {
    RUN(same_bits_on_every_simd_level);
    RUN(each_output_alone_is_as_among_all);
    if (SLOWDOWN == 1) { /* a slow build has the same bits, and would take many minutes */
        RUN(same_bits_on_1_2_and_7_threads);
        RUN(vjp_and_jvp_are_transposes_for_every_pair_of_arrays);
        RUN(jvp_matches_central_differences);
        RUN(independent_rows_keep_their_bits_when_split);
    }
    RUN(bad_arguments_are_named_and_nothing_is_written);
    RUN(same_bits_in_every_build);
}
