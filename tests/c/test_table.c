/* What must hold for every operation, checked for every entry of the table. */
#include "harness.h"

#include "base/array.h"

enum { SHAPES = 4, SPHERE_VERTICES = 42, GRID_VERTICES = 12, VERTICES = 54, UV = 12 };

/* A call with made-up inputs, and the scene that it runs on if it needs one. */
typedef struct example {
    const rg_op *op;
    rg_op_info info;
    rg_call call;
    rg_array shapes[RG_MAX_ARRAYS];
    rg_array held[3]; /* vertices, transforms, uv */
    rg_array faces[2];
    rg_scene *scene;
} example;

static bool flagged(const example *e, int index, uint32_t flags) {
    return (e->info.arrays[index].flags & flags) == flags;
}

static rg_array filled(rg_array array, double low, double high) {
    array.data = temporary(rg_array_bytes(&array));
    for (int64_t i = 0, count = rg_element_count(&array); i < count; i++) {
        if (array.dtype == RG_INT32)
            ((int32_t *)array.data)[i] = (int32_t)floor(uniform(low, high));
        else if (array.dtype == RG_BOOL)
            ((bool *)array.data)[i] = below(8);
        else
            rg_write_real(array.data, array.dtype, i, uniform(low, high));
    }
    return array;
}

static rg_array rows_of(rg_array array, int64_t first, int64_t count) {
    array.shape[0] = 1;
    array.data = (char *)array.data + (size_t)first * rg_array_bytes(&array);
    array.shape[0] = count;
    return array;
}

/* A smooth sphere, a flat-shaded grid with uv, and an instance of each. */
static void rebuild_scene(example *e) {
    if (!e->info.object)
        return;
    rg_scene_destroy(e->scene);
    OK(rg_scene_create(&(rg_scene_options){e->call.precision}, &e->scene));
    OK(rg_scene_add_mesh(e->scene, &(rg_mesh){rows_of(e->held[0], 0, SPHERE_VERTICES), e->faces[0]},
                         NULL));
    OK(rg_scene_add_mesh(e->scene,
                         &(rg_mesh){rows_of(e->held[0], SPHERE_VERTICES, GRID_VERTICES),
                                    e->faces[1], e->held[2], .use_face_normals = true},
                         NULL));
    for (int shape = 0; shape < SHAPES; shape++) {
        rg_array transform = {rows_of(e->held[1], shape, 1).data, e->call.precision, 2, {4, 4}};
        if (shape >= 2)
            OK(rg_scene_add_instance(e->scene, shape - 2, transform, NULL));
        OK(rg_scene_set_mesh_transform(e->scene, shape, transform, RG_WHOLE));
    }
    OK(rg_scene_build(e->scene));
    e->call.object = e->scene;
}

static void make_geometry(example *e) {
    rg_dtype real = e->call.precision;
    e->held[0] = filled((rg_array){NULL, real, 2, {VERTICES, 3}}, 0, 0);
    e->held[1] = filled((rg_array){NULL, real, 3, {SHAPES, 4, 4}}, -0.25, 0.25);
    e->held[2] = filled((rg_array){NULL, real, 2, {UV, 2}}, 0, 1);
    e->faces[0] = RG_ARRAY(NEW(int32_t, 240), 80, 3);
    e->faces[1] = RG_ARRAY(NEW(int32_t, 36), 12, 3);
    OK(rg_shape_icosphere(
        &(rg_icosphere){rows_of(e->held[0], 0, SPHERE_VERTICES), e->faces[0], 1, 1.2}, NULL));
    OK(rg_shape_grid(&(rg_grid){rows_of(e->held[0], SPHERE_VERTICES, GRID_VERTICES), e->faces[1],
                                RG_NO_ARRAY, 2, 3, 3, 3},
                     NULL));
    for (int i = 0; i < 3 * VERTICES; i++)
        rg_write_real(e->held[0].data, real, i,
                      rg_read_real(e->held[0].data, real, i) + uniform(-0.1, 0.1));
    for (int i = 0; i < 16 * SHAPES; i++) {
        double value = i % 16 < 12 ? rg_read_real(e->held[1].data, real, i) : 0;
        rg_write_real(e->held[1].data, real, i, value + (i % 16 % 5 ? 0 : i == 32 ? -1 : 1));
    }
}

/* With `broadcast`, the first input has one row. `rows` is the size of every free dimension. */
static example make_example(const rg_op *op, rg_dtype precision, int64_t rows, bool broadcast) {
    example e = {op, rg_op_describe(op), {.precision = precision}};
    SUBJECT("%s, type %d, %lld rows, broadcast %d", e.info.name, precision, (long long)rows,
            broadcast);
    make_geometry(&e);
    rebuild_scene(&e);
    for (int i = 0; i < e.info.option_count; i++)
        e.call.options[i] = e.info.options[i].initial + (broadcast && e.info.options[i].is_integer);
    for (int i = 0; i < e.info.array_count; i++) {
        const rg_array_spec *spec = &e.info.arrays[i];
        if (spec->flags & (RG_OUTPUT | RG_HELD))
            continue;
        rg_dims dims = {.batch_ndim = 1, .batch = {broadcast && i == 0 ? 1 : rows}};
        for (int letter = 'A'; letter <= 'Z'; letter++)
            rg_set_dim(&dims, (char)letter, rows);
        rg_dtype types[] = {precision, RG_INT32, RG_BOOL};
        rg_array array = rg_shaped_array(types[spec->element], spec->shape, &dims);
        if (spec->element == RG_INDEX)
            array = filled(array, spec->flags & RG_MAY_BE_NONE ? -1 : 0,
                           spec->bound == 'S'   ? SHAPES
                           : spec->bound == 'G' ? 184
                                                : (double)rows);
        else if (spec->flags & RG_NOT_NEGATIVE)
            array = filled(array, 0, 0.2);
        else /* positive scalars and quadruples, for tmax and focal lengths */
            array = filled(array, array.ndim == 1 || array.shape[1] == 4 ? 0.5 : -1,
                           array.ndim == 1 ? 5 : 1);
        e.call.arrays[i] = array;
    }
    OK(rg_op_shapes(op, &e.call, e.shapes));
    return e;
}

/* Runs in a workspace of exactly the stated size, full of junk, and allocates nothing. */
static void run(example *e, rg_call *call) {
    rg_context context = {.measure = true};
    call->version = 0;
    OK(rg_op_run(e->op, call, &context));
    char *workspace = malloc(context.workspace_needed + 1);
    CHECK(workspace);
    memset(workspace, 0xff, context.workspace_needed + 1);
    context = (rg_context){workspace + 1, context.workspace_needed};
    long calls = atomic_load(&allocator_calls);
    OK(rg_op_run(e->op, call, &context));
    CHECK(atomic_load(&allocator_calls) == calls);
    free(workspace);
}

static rg_array junk(rg_array shape) {
    shape.data = memset(temporary(rg_array_bytes(&shape)), 0xfe, rg_array_bytes(&shape));
    return shape;
}

/* `chosen` has a bit for each array to write. */
static rg_call forward(example *e, uint32_t chosen) {
    rg_call call = e->call;
    for (int i = 0; i < e->info.array_count; i++)
        if (flagged(e, i, RG_OUTPUT) && (chosen >> i & 1))
            call.arrays[i] = junk(e->shapes[i]);
    run(e, &call);
    return call;
}

/* `seeds` has a derivative for every differentiable array; `chosen` picks those that take part. */
static rg_call derivative(example *e, rg_call call, rg_pass pass, const rg_array *seeds,
                          uint32_t chosen) {
    call.pass = pass;
    for (int i = 0; i < e->info.array_count; i++)
        if (flagged(e, i, RG_DIFFERENTIABLE) && (chosen >> i & 1))
            call.derivatives[i] =
                flagged(e, i, RG_OUTPUT) == (pass == RG_VJP) ? seeds[i] : junk(e->shapes[i]);
    run(e, &call);
    return call;
}

static void make_seeds(const example *e, rg_array *seeds) {
    for (int i = 0; i < e->info.array_count; i++)
        seeds[i] = flagged(e, i, RG_DIFFERENTIABLE) ? filled(e->shapes[i], -1, 1) : RG_NO_ARRAY;
}

static double inner(const rg_array *a, const rg_array *b) {
    double sum = 0;
    for (int64_t i = 0; i < rg_element_count(a); i++)
        sum += rg_read_real(a->data, a->dtype, i) * rg_read_real(b->data, b->dtype, i);
    return sum;
}

static void check_same(const rg_array *a, const rg_array *b, int count) {
    for (int i = 0; i < count; i++)
        CHECK(!a[i].dtype || !b[i].dtype || !memcmp(a[i].data, b[i].data, rg_array_bytes(&a[i])));
}

static void check_bits(example *e, bool every_level) {
    rg_array seeds[RG_MAX_ARRAYS];
    make_seeds(e, seeds);
    rg_call expected[3];
    static const int threads[] = {1, 2, 7};
    int levels = 0;
    while (rg_simd_level_at(levels))
        levels++;
    for (int trial = 0; trial < (every_level ? levels : 3); trial++) {
        OK(rg_set_simd_level(rg_simd_level_at(every_level ? trial : 0)));
        OK(rg_set_num_threads(threads[trial % 3]));
        rebuild_scene(e);
        rg_call got[3] = {forward(e, ~0U)};
        for (rg_pass pass = RG_VJP; pass <= RG_JVP && e->info.differentiable; pass++)
            got[pass] = derivative(e, got[0], pass, seeds, ~0U);
        if (trial == 0)
            memcpy(expected, got, sizeof got);
        check_same(got[0].arrays, expected[0].arrays, e->info.array_count);
        for (rg_pass pass = RG_VJP; pass <= RG_JVP; pass++)
            check_same(got[pass].derivatives, expected[pass].derivatives, e->info.array_count);
    }
    rg_scene_destroy(e->scene);
}

#define EACH_EXAMPLE(e, rows)                                                                      \
    for (int number = 0; rg_op_at(number / 4); number++)                                           \
        for (example e = make_example(rg_op_at(number / 4), number & 1 ? RG_FLOAT64 : RG_FLOAT32,  \
                                      rows, number & 2);                                           \
             (e).op; (e).op = NULL)

static void same_bits_on_every_simd_level(void) {
    static const int sizes[] = {0, 1, 21, 3001};
    for (int i = 0; i < 4; i++)
        EACH_EXAMPLE(e, sizes[i]) { check_bits(&e, true); }
}

/* More rows than one chunk of the scatter-add holds. */
static void same_bits_on_1_2_and_7_threads(void) {
    for (int i = 0; rg_op_at(i); i++) {
        example e = make_example(rg_op_at(i), i % 3 ? RG_FLOAT32 : RG_FLOAT64, 70001, true);
        check_bits(&e, false);
    }
}

static uint64_t hash_arrays(uint64_t hash, const rg_array *arrays, int count) {
    for (int i = 0; i < count; i++)
        for (size_t k = 0; k < rg_array_bytes(&arrays[i]); k++)
            hash = (hash ^ ((const uint8_t *)arrays[i].data)[k]) * 0x100000001b3U;
    return hash;
}

/* The other tests show that the results are right; this one, that every compiler and processor
 * gives the same. When a change is meant to alter results, put in the hash that is printed. */
static void same_bits_in_every_build(void) {
    uint64_t hash = 0xcbf29ce484222325U;
    EACH_EXAMPLE(e, 301) {
        rg_array seeds[RG_MAX_ARRAYS];
        make_seeds(&e, seeds);
        rg_call call = forward(&e, ~0U);
        hash = hash_arrays(hash, call.arrays, e.info.array_count);
        for (rg_pass pass = RG_VJP; pass <= RG_JVP && e.info.differentiable; pass++)
            hash = hash_arrays(hash, derivative(&e, call, pass, seeds, ~0U).derivatives,
                               e.info.array_count);
        rg_scene_destroy(e.scene);
    }
    SUBJECT("the hash is 0x%016llx", (unsigned long long)hash);
    CHECK(hash == UINT64_C(0x55b827873d906f79));
}

static void each_output_alone_is_as_among_all(void) {
    EACH_EXAMPLE(e, 101) {
        rg_call all = forward(&e, ~0U);
        for (int i = 0; i < e.info.array_count; i++)
            check_same(forward(&e, 1U << i).arrays, all.arrays, e.info.array_count);
        rg_scene_destroy(e.scene);
    }
}

static void vjp_and_jvp_are_transposes_for_every_pair_of_arrays(void) {
    EACH_EXAMPLE(e, 101) {
        rg_array seeds[RG_MAX_ARRAYS];
        make_seeds(&e, seeds);
        rg_call call = forward(&e, ~0U);
        for (int in = 0; in < e.info.array_count; in++)
            for (int out = in + 1; out < e.info.array_count; out++) {
                if (!seeds[in].dtype || !seeds[out].dtype || flagged(&e, in, RG_OUTPUT) ||
                    !flagged(&e, out, RG_OUTPUT))
                    continue;
                uint32_t pair = 1U << in | 1U << out;
                rg_array gradient = derivative(&e, call, RG_VJP, seeds, pair).derivatives[in];
                rg_array tangent = derivative(&e, call, RG_JVP, seeds, pair).derivatives[out];
                double size = sqrt(inner(&gradient, &gradient) + inner(&tangent, &tangent)) + 1;
                CHECK_NEAR(inner(&gradient, &seeds[in]), inner(&tangent, &seeds[out]),
                           size * (number & 1 ? 1e-13 : 1e-5));
            }
        rg_scene_destroy(e.scene);
    }
}

static rg_array *input_array(example *e, int index) {
    if (!flagged(e, index, RG_HELD))
        return &e->call.arrays[index];
    const char *name = e->info.arrays[index].name;
    return &e->held[name[0] == 'v' ? 0 : name[0] == 't' ? 1 : 2];
}

static rg_call shifted_forward(example *e, int index, const rg_array *direction, double step) {
    rg_array *input = input_array(e, index), original = *input;
    *input = junk(original);
    for (int64_t i = 0; i < rg_element_count(input); i++)
        ((double *)input->data)[i] =
            ((double *)original.data)[i] + step * ((double *)direction->data)[i];
    rebuild_scene(e);
    rg_call call = forward(e, ~0U);
    *input = original;
    return call;
}

/* The seed is one for which no ray changes its face within the step. */
static void jvp_matches_central_differences(void) {
    const double step = 1e-6;
    EACH_EXAMPLE(e, 61) {
        rg_array seeds[RG_MAX_ARRAYS];
        make_seeds(&e, seeds);
        for (int in = 0; in < e.info.array_count && e.call.precision == RG_FLOAT64; in++) {
            if (!seeds[in].dtype || flagged(&e, in, RG_OUTPUT))
                continue;
            rg_call ahead = shifted_forward(&e, in, &seeds[in], step);
            rg_call behind = shifted_forward(&e, in, &seeds[in], -step);
            rebuild_scene(&e);
            uint32_t chosen = 1U << in;
            for (int out = 0; out < e.info.array_count; out++)
                chosen |= (uint32_t)flagged(&e, out, RG_OUTPUT) << out;
            rg_call jvp = derivative(&e, forward(&e, ~0U), RG_JVP, seeds, chosen);
            double largest = 0;
            for (int out = in + 1; out < e.info.array_count; out++)
                for (int64_t i = 0;
                     jvp.derivatives[out].dtype && i < rg_element_count(&e.shapes[out]); i++) {
                    double a = ((double *)ahead.arrays[out].data)[i],
                           b = ((double *)behind.arrays[out].data)[i];
                    double expected = a == b ? 0 : (a - b) / (2 * step);
                    CHECK_NEAR(((double *)jvp.derivatives[out].data)[i], expected,
                               2e-5 + 2e-4 * fabs(expected));
                    largest = fmax(largest, fabs(expected));
                }
            CHECK(largest > 1e-3);
        }
        rg_scene_destroy(e.scene);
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
        for (int i = 0; i < e.info.array_count; i++) {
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
        rg_scene_destroy(e.scene);
    }
}

void run_tests(void) {
    RUN(same_bits_on_every_simd_level);
    RUN(same_bits_on_1_2_and_7_threads);
    RUN(same_bits_in_every_build);
    RUN(each_output_alone_is_as_among_all);
    RUN(vjp_and_jvp_are_transposes_for_every_pair_of_arrays);
    RUN(jvp_matches_central_differences);
    RUN(bad_arguments_are_named_and_nothing_is_written);
}
