/* Surfel clouds on a CUDA device against the host's tuned code, on awkward inputs. */
#include "surfels/sums.h"
#include "twin_derivatives.h"

enum { RAYS = 40 / SLOWDOWN + 20 };

static rg_array random_array(rg_dtype dtype, int64_t rows, int width, double low, double high) {
    return filled((rg_array){NULL, dtype, 1 + (width > 1), {rows, width}}, low, high);
}

static double at(rg_array array, int64_t i) { return rg_read_real(array.data, array.dtype, i); }
static void set(rg_array array, int64_t i, double x) {
    rg_write_real(array.data, array.dtype, i, x);
}

/* Surfels in the cube of side 2 around `shift`, and rays that end in it. */
typedef struct setup {
    rg_surfels surfels;
    rg_surfel_options options;
    rg_call rays;
} setup;

static setup random_setup(rg_dtype dtype, int count, double size, double opacity, double shift) {
    setup s = {{random_array(dtype, count, 3, shift - 1, shift + 1),
                random_array(dtype, count, 3, -size, size),
                random_array(dtype, count, 3, -size, size),
                random_array(dtype, count, 1, 0, opacity)},
               rg_default_surfel_options()};
    rg_array *rays = s.rays.arrays;
    rays[RAY_ORIGINS] = random_array(dtype, RAYS, 3, shift - 2, shift + 2);
    rays[RAY_DIRECTIONS] = random_array(dtype, RAYS, 3, shift - 1, shift + 1);
    rays[RAY_TMIN] = random_array(dtype, RAYS, 1, 0, 0.3);
    rays[RAY_TMAX] = random_array(dtype, RAYS, 1, 1, 3);
    rays[RAY_ACTIVE] = random_array(RG_BOOL, RAYS, 1, 0, 1);
    for (int i = 0; i < 3 * RAYS; i++)
        set(rays[RAY_DIRECTIONS], i, at(rays[RAY_DIRECTIONS], i) - at(rays[RAY_ORIGINS], i));
    set(rays[RAY_ORIGINS], 4, NAN);
    set(rays[RAY_DIRECTIONS], 7, INFINITY);
    set(rays[RAY_TMAX], 3, NAN);
    return s;
}

static rg_surfels surfels_on(int32_t device, rg_surfels s) {
    return (rg_surfels){copy_to(device, s.centers), copy_to(device, s.tangent_u),
                        copy_to(device, s.tangent_v), copy_to(device, s.opacity)};
}

static twins clouds_of(const setup *s) {
    twins clouds;
    for (int device = 0; device < 2; device++) {
        rg_surfels surfels = surfels_on(device, s->surfels);
        OK(rg_surfel_cloud_create(&surfels, &s->options, (rg_surfel_cloud **)&clouds.on[device]));
    }
    return clouds;
}

static void destroy(twins clouds) {
    rg_surfel_cloud_destroy(clouds.on[0]);
    rg_surfel_cloud_destroy(clouds.on[1]);
    free_copies();
}

static rg_call rendering(const setup *s, int listed, bool harmonics) {
    rg_call call = s->rays;
    rg_dtype dtype = s->surfels.centers.dtype;
    int64_t count = s->surfels.centers.shape[0];
    call.arrays[VALUES] = random_array(dtype, count, 1, -1, 1);
    int columns = !harmonics ? 3 : count > 1000 ? 16 : 9;
    call.arrays[COLORS] =
        filled((rg_array){NULL, dtype, 2 + harmonics, {count, columns, 3}}, -1, 1);
    call.arrays[FEATURES] = random_array(dtype, count, 5, -1, 1);
    call.arrays[BACKGROUND] = random_array(dtype, harmonics ? 1 : RAYS, 3, 0, 1);
    call.options[RENDER_LISTED] = listed;
    return call;
}

/* Returns the mean number of layers, so that callers can see that the case tests something. */
static double compare_in(twins clouds, const setup *s, int listed, bool harmonics) {
    rg_call hits = check_alike(clouds, "surfel_intersect", s->rays);
    check_derivatives_alike(clouds, "surfel_intersect", hits);
    (void)check_alike(clouds, "surfel_shadow_test", s->rays);
    (void)check_alike(
        clouds, "surfel_visible", /* to points on the surfels */
        (rg_call){.arrays = {hits.arrays[RAY_ORIGINS], hits.arrays[SURFEL_PORTS + 2]}});
    const char *name = harmonics ? "surfel_render_harmonics" : "surfel_render";
    rg_call image = check_alike(clouds, name, rendering(s, listed, harmonics));
    check_derivatives_alike(clouds, name, image);
    double layers = 0;
    for (int i = 0; i < RAYS; i++)
        layers += ((const int32_t *)image.arrays[RENDER_COUNT].data)[i];
    return layers / RAYS;
}

static double compare(const setup *s, int listed, bool harmonics) {
    twins clouds = clouds_of(s);
    double layers = compare_in(clouds, s, listed, harmonics);
    destroy(clouds);
    return layers;
}

static void small_clouds_of_every_size_and_far_from_zero(void) {
    static const int counts[] = {0, 1, 2, 3, 70, 1000};
    for (int i = 0; i < 12; i++) {
        SUBJECT("case %d", i);
        setup s =
            random_setup(i % 2 ? RG_FLOAT64 : RG_FLOAT32, counts[i / 2], 0.2, 1.3, i % 2 * 4e9);
        s.surfels.opacity = i == 4 || i == 9 ? RG_NO_ARRAY : s.surfels.opacity;
        CHECK(compare(&s, i % 5, i % 3) > 3 || i < 10);
    }
}

/* The host then blends each ray after it has found the next. */
static void colors_too_many_for_the_cache(void) {
    setup s = random_setup(RG_FLOAT32, 1500, 0.2, 0.5, 0);
    CHECK(compare(&s, 32, true) > 3);
}

/* Past 256 layers a device's VJP takes some spans more than twice. */
static void hundreds_of_layers_saved_or_found_again(void) {
    for (int i = 0; i < 4; i++) {
        SUBJECT("case %d", i);
        setup s = random_setup(i % 2 ? RG_FLOAT64 : RG_FLOAT32, 500, 2, 0.01, 0);
        s.options.alpha_min = 1e-5;
        CHECK(compare(&s, i < 2 ? 20 : 500, i % 3) > 200);
    }
}

static void small_limits_around_a_span_and_every_option(void) {
    static const rg_surfel_options options[] = {{0.004, INFINITY, 0.99, 0.03, 1},
                                                {0.004, INFINITY, 0.99, 0.03, 15, true},
                                                {0.004, INFINITY, 0.99, 0.03, 16},
                                                {0.004, INFINITY, 0.99, 0.03, 17, true},
                                                {0.004, INFINITY, 0.99, 0.03, 32},
                                                {0, INFINITY, 1, 0},
                                                {0.05, INFINITY, 0.06, 0.2, 0, true},
                                                {0, 1.5, 0, 0.03},
                                                {0.01, 2, 0.99, 1}};
    for (int i = 0; i < 9; i++) {
        SUBJECT("case %d", i);
        setup s = random_setup(i % 2 ? RG_FLOAT64 : RG_FLOAT32, 200, 0.6, i == 5 ? 3 : 0.1, 0);
        s.options = options[i];
        CHECK(compare(&s, 16, i % 3) > 0.6 * RG_MAX(s.options.max_candidate_hits, 1));
    }
}

/* Features are wider than the host stages at a time. */
static void small_random_choices_of_derivatives(void) {
    for (int trial = 0; trial < 4; trial++) {
        rg_dtype dtype = trial % 2 ? RG_FLOAT64 : RG_FLOAT32;
        const char *name = trial / 2 ? "surfel_render_harmonics" : "surfel_render";
        setup s = random_setup(dtype, 60, 0.7, 0.2, 0);
        twins clouds = clouds_of(&s);
        rg_call call = rendering(&s, 18, trial / 2);
        call.arrays[FEATURES] = random_array(dtype, 60, 131, -1, 1);
        call.options[RENDER_DEGREES_LEFT_OUT] = trial == 3;
        call = check_alike(clouds, name, call);
        rg_array shapes[RG_MAX_ARRAYS];
        OK(rg_op_shapes(operation_named(name), &call, shapes));
        for (int choice = 0; choice < 12; choice++) {
            SUBJECT("trial %d, choice %d", trial, choice);
            call.pass = choice % 3 ? RG_VJP : RG_JVP;
            for (int i = 0; i <= RENDER_NORMAL; i++) {
                bool chosen = (i < RAY_TMIN || i >= CENTERS) && below(2);
                call.derivatives[i] = chosen ? filled(shapes[i], -1, 1) : RG_NO_ARRAY;
            }
            (void)check_pass_alike(clouds, name, call);
        }
        destroy(clouds);
    }
}

static void small_coplanar_surfels_go_by_id(void) {
    for (int i = 0; i < 2; i++) {
        setup s = random_setup(i ? RG_FLOAT64 : RG_FLOAT32, 300, 0.9, 0.04, 0);
        for (int k = 2; k < 900; k += 3) {
            set(s.surfels.centers, k, below(2) / 2.0);
            set(s.surfels.tangent_u, k, 0);
            set(s.surfels.tangent_v, k, 0);
        }
        for (int k = 30; k < 3 * RAYS; k += 3)
            for (int axis = 0; axis < 3; axis++) {
                set(s.rays.arrays[RAY_ORIGINS], k + axis, axis < 2 ? uniform(-1, 1) : 1);
                set(s.rays.arrays[RAY_DIRECTIONS], k + axis, axis < 2 ? -0.0 : -1);
            }
        CHECK(compare(&s, 3, i) > 48);
    }
}

static void small_refits_follow_the_surfels_across_devices(void) {
    setup s = random_setup(RG_FLOAT64, 500, 0.08, 1, 1e7);
    twins first = clouds_of(&s), moved;
    for (int trial = 0; trial < 3; trial++) {
        setup next = s;
        double step = trial == 1 ? 1 : 0.01;
        next.surfels.centers = random_array(RG_FLOAT64, 500, 3, -step, step);
        next.surfels.opacity = random_array(RG_FLOAT64, 500, 1, 0, 1);
        for (int i = 0; i < 1500; i++)
            set(next.surfels.centers, i, at(next.surfels.centers, i) + at(s.surfels.centers, i));
        for (int device = 0; device < 2; device++) {
            rg_surfels surfels = surfels_on(device, next.surfels);
            rg_surfel_cloud_info info;
            OK(rg_surfel_cloud_refit(first.on[trial == 2 ? !device : device], &surfels,
                                     (rg_surfel_cloud **)&moved.on[device]));
            OK(rg_surfel_cloud_get_info(moved.on[device], &info));
            CHECK(info.refits == (trial == 0));
        }
        CHECK(compare_in(moved, &next, 2, false) > 0.5);
        destroy(moved);
    }
    CHECK(compare_in(first, &s, 2, false) > 0.5);
    destroy(first);
}

/* Every ray meets the center of one surfel, so the gradients of its value and of its color
 * are multiples of the sum of the cotangents. Those span many bins, in no order. */
static void sum_in_one_surfel(rg_dtype dtype, int64_t rays, double decades, double odd_one) {
    SUBJECT("type %d, %lld rays, %g decades, %g", dtype, (long long)rays, decades, odd_one);
    setup s = random_setup(dtype, 1, 1, 1, 0);
    for (int k = 0; k < 3; k++) {
        set(s.surfels.centers, k, 0);
        set(s.surfels.tangent_u, k, k == 0);
        set(s.surfels.tangent_v, k, k == 1);
    }
    set(s.surfels.opacity, 0, 0.5);
    rg_call call = {
        .arrays = {random_array(dtype, 1, 3, -1, -1),
                   random_array(dtype, rays, 3, 1, 1), [VALUES] = random_array(dtype, 1, 1, 1, 2)},
        .options = {0, 1}};
    bool harmonics = rays < 1000;
    const char *name = harmonics ? "surfel_render_harmonics" : "surfel_render";
    call.arrays[COLORS] =
        filled((rg_array){NULL, dtype, 2 + harmonics, {1, 3 + harmonics, 3}}, 0, 1);
    twins clouds = clouds_of(&s);
    call = check_alike(clouds, name, call);
    call.pass = RG_VJP;
    rg_array weights = call.derivatives[RENDER_INTENSITY] = random_array(dtype, rays, 1, -1, 2);
    rg_array tints = call.derivatives[RENDER_COLOR] = random_array(dtype, rays, 3, 0, 0);
    long double expected = 0, size = 0;
    for (int64_t i = 0; i < rays; i++) {
        double weight = at(weights, i) * pow(10, uniform(-decades, decades));
        set(weights, i, i == rays / 2 ? odd_one : weight);
        set(tints, 3 * i + 1, at(weights, i));
        expected += at(weights, i) / 2;
        size += fabs(at(weights, i));
    }
    call.derivatives[VALUES] = junk(call.arrays[VALUES]);
    call.derivatives[COLORS] = junk(call.arrays[COLORS]);
    call.derivatives[OPACITY] = junk(s.surfels.opacity);
    call.derivatives[RAY_ORIGINS] = junk(call.arrays[RAY_ORIGINS]);
    call = check_pass_alike(clouds, name, call);
    const double sums[] = {at(call.derivatives[VALUES], 0),
                           at(call.derivatives[COLORS], 1) / (harmonics ? 0.28209479177387814 : 1)};
    /* A few roundings of the terms and of the result, which may be subnormal. */
    long double tolerance = dtype == RG_FLOAT32 ? size * 2e-7 + 1e-44 : size * 4e-16 + 1e-322;
    for (int k = 0; k < 2; k++)
        CHECK(isfinite(odd_one) ? fabsl(sums[k] - expected) <= tolerance : isnan(sums[k]));
    destroy(clouds);
}

static void small_sums_of_terms_of_any_size(void) {
    for (int trial = 0; trial < 35; trial++) {
        sum_in_one_surfel(RG_FLOAT32, 1 + trial, trial, trial % 2 * 1e-44);
        sum_in_one_surfel(RG_FLOAT64, 1 + trial, trial % 3 ? trial : 8 * trial, trial % 2 * 1e-320);
    }
    sum_in_one_surfel(RG_FLOAT32, 9, 3, INFINITY);
    sum_in_one_surfel(RG_FLOAT64, 9, 3, NAN);
}

static void more_rays_than_one_round_in_one_surfel(void) {
    sum_in_one_surfel(RG_FLOAT32, (RG_ROUND_RAYS + 5000) / (SLOWDOWN * SLOWDOWN), 6, 1);
}

static void small_derivatives_refuse_the_layers_of_other_calls(void) {
    static const int32_t forged[][2] = {{INT32_MAX, 0}, {1, 50}, {1, -1}};
    for (int i = 0; i < 12; i++) {
        SUBJECT("case %d", i);
        setup s = random_setup(i % 2 ? RG_FLOAT64 : RG_FLOAT32, 50, 0.3, 1, 0);
        twins clouds = clouds_of(&s);
        rg_call call = check_alike(clouds, "surfel_render_harmonics", rendering(&s, 1, true));
        ((int32_t *)call.arrays[RENDER_COUNT].data)[7] = forged[i % 3][0];
        ((int32_t *)call.arrays[RENDER_IDS].data)[7] = forged[i % 3][1];
        call.pass = i < 6 ? RG_VJP : RG_JVP;
        call.object = clouds.on[1];
        call.version = 0;
        call.derivatives[RAY_DIRECTIONS] = filled(call.arrays[RAY_DIRECTIONS], 0, 1);
        call.derivatives[RENDER_COLOR] = filled(call.arrays[RENDER_COLOR], 0, 1);
        FAILS(run_on_device(operation_named("surfel_render_harmonics"), &call, RG_CUDA(0), false),
              RG_INVALID_ARGUMENT, "surfel_ids are not those");
        for (int k = 0; k < 3 * RAYS; k++)
            CHECK(isnan(at(call.derivatives[i < 6 ? RAY_DIRECTIONS : RENDER_COLOR], k)));
        destroy(clouds);
    }
}

static void small_bad_clouds_are_refused_and_leak_nothing(void) {
    setup s = random_setup(RG_FLOAT64, 40, 0.1, 1, 0);
    rg_surfels good = surfels_on(RG_CUDA(0), s.surfels), bad = good;
    rg_surfel_cloud *model, *cloud = NULL;
    bad.tangent_v = s.surfels.tangent_v;
    FAILS(rg_surfel_cloud_create(&bad, NULL, &cloud), RG_INVALID_ARGUMENT, "tangent_v is on");
    set(s.surfels.tangent_v, 16, NAN);
    bad.tangent_v = copy_to(RG_CUDA(0), s.surfels.tangent_v);
    FAILS(rg_surfel_cloud_create(&bad, NULL, &cloud), RG_INVALID_ARGUMENT, "tangent_v[5,1] is");
    OK(rg_surfel_cloud_create(&good, NULL, &model));
    for (int refit = 0; refit < 2 && emulator(); refit++) {
        int failures = 0;
        for (cloud = NULL; !cloud; failures++) {
            emulator()->failing_allocation = emulator()->allocations + failures;
            rg_status status = refit ? rg_surfel_cloud_refit(model, &good, &cloud)
                                     : rg_surfel_cloud_create(&good, NULL, &cloud);
            CHECK(status == (cloud ? RG_OK : RG_OUT_OF_MEMORY));
        }
        emulator()->failing_allocation = -1;
        CHECK(failures > 5);
        rg_surfel_cloud_destroy(cloud);
    }
    rg_surfel_cloud_destroy(model);
    free_copies();
}

void run_tests(void) {
    require_device();
    RUN(small_clouds_of_every_size_and_far_from_zero);
    RUN(colors_too_many_for_the_cache);
    RUN(hundreds_of_layers_saved_or_found_again);
    RUN(small_limits_around_a_span_and_every_option);
    RUN(small_random_choices_of_derivatives);
    RUN(small_coplanar_surfels_go_by_id);
    RUN(small_refits_follow_the_surfels_across_devices);
    RUN(small_sums_of_terms_of_any_size);
    RUN(more_rays_than_one_round_in_one_surfel);
    RUN(small_derivatives_refuse_the_layers_of_other_calls);
    RUN(small_bad_clouds_are_refused_and_leak_nothing);
    CHECK(!emulator() || !emulator()->live_blocks);
}
