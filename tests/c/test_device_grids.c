/* Distance grids on a CUDA device against the host's tuned code, on awkward inputs. */
#include "twin_derivatives.h"

enum { VALUES, POSITION, ROTATION, SCALE, ORIGINS, DIRECTIONS, ONLY_GRID = 9, T, VALID = 13 };
enum { GRID_ID = VALID + 1, EXACT = 3 };

static const twins no_objects;

static rg_array random_array(rg_dtype dtype, int64_t rows, int width, double low, double high) {
    return filled((rg_array){NULL, dtype, 1 + (width > 1), {rows, width}}, low, high);
}

static void add_to_all(rg_array array, double term) {
    for (int64_t i = 0; i < rg_element_count(&array); i++)
        rg_write_real(array.data, array.dtype, i, rg_read_real(array.data, array.dtype, i) + term);
}

/* Bumpy balls that overlap around the origin, and rays among them. */
static rg_call balls(rg_dtype dtype, int grids, int side, int64_t rays) {
    rg_array values = {NULL, dtype, 4, {grids, side, side, side}};
    values.data = temporary(rg_array_bytes(&values));
    for (int64_t i = 0; i < rg_element_count(&values); i++) {
        double square = 0;
        for (int64_t axis = 0, rest = i; axis < 3; axis++, rest /= side)
            square += pow((double)(rest % side) / (side - 1) - 0.5, 2);
        rg_write_real(values.data, dtype, i, 2 * (sqrt(square) - uniform(0.33, 0.37)));
    }
    rg_call call = {.options = {64, 0.9}};
    call.arrays[VALUES] = values;
    call.arrays[POSITION] = random_array(dtype, grids, 3, -0.5, 0.5);
    call.arrays[ROTATION] = random_array(dtype, grids, 4, -1, 1);
    call.arrays[SCALE] = random_array(dtype, grids, 3, 1.8, 2.4);
    call.arrays[ORIGINS] = random_array(dtype, rays, 3, -1.3, 1.3);
    call.arrays[DIRECTIONS] = random_array(dtype, rays, 3, -1, 1);
    return call;
}

static int64_t count_true(rg_array flags) {
    int64_t count = 0;
    for (int64_t i = 0; i < rg_element_count(&flags); i++)
        count += ((const bool *)flags.data)[i];
    return count;
}

static void compare_both_methods(rg_call call, int64_t least_hits) {
    for (int exact = 0; exact < 2; exact++) {
        call.options[EXACT] = exact;
        rg_call hits = check_alike(no_objects, "sdf_intersect", call);
        CHECK(count_true(hits.arrays[VALID]) >= least_hits);
        check_derivatives_alike(no_objects, "sdf_intersect", hits);
        rg_call segments = call;
        segments.arrays[ONLY_GRID] = RG_NO_ARRAY;
        (void)check_alike(no_objects, "sdf_visible", segments);
        segments.arrays[DIRECTIONS] = hits.arrays[T + 1]; /* ends that lie on the surface */
        (void)check_alike(no_objects, "sdf_visible", segments);
    }
}

static void small_batches_of_grids_with_bad_samples_and_placements(void) {
    const double bad[] = {NAN, INFINITY, -INFINITY, 0, 1e38};
    for (int trial = 0; trial < 12; trial++) {
        SUBJECT("trial %d", trial);
        rg_dtype dtype = trial % 2 ? RG_FLOAT64 : RG_FLOAT32;
        int grids = trial / 2;
        rg_call call = balls(dtype, grids, 9, 600);
        for (int k = 0; k < 20 * grids; k++)
            rg_write_real(call.arrays[VALUES].data, dtype, below(grids * 729), bad[k % 5]);
        for (int k = 0; k < 20; k++)
            rg_write_real(call.arrays[ORIGINS + k % 2].data, dtype, below(1800), bad[k % 5]);
        if (grids > 2)
            rg_write_real(call.arrays[grids == 3 ? SCALE : POSITION].data, dtype, 4,
                          bad[grids % 4]);
        if (grids == 4)
            call.arrays[ONLY_GRID] = random_array(RG_INT32, 600, 1, -1, grids);
        compare_both_methods(call, grids ? 30 : 0);
    }
}

static void small_equal_grids_tie_to_the_first(void) {
    rg_call call = balls(RG_FLOAT32, 2, 6, 300);
    for (int k = VALUES; k <= SCALE; k++) {
        size_t half = rg_array_bytes(&call.arrays[k]) / 2;
        memcpy((char *)call.arrays[k].data + half, call.arrays[k].data, half);
    }
    compare_both_methods(call, 30);
    const int32_t *ids = check_alike(no_objects, "sdf_intersect", call).arrays[GRID_ID].data;
    for (int i = 0; i < 300; i++)
        CHECK(ids[i] < 1);
}

static void small_float64_grids_far_from_zero(void) {
    rg_call call = balls(RG_FLOAT64, 3, 12, 500);
    add_to_all(call.arrays[POSITION], 3e9);
    add_to_all(call.arrays[ORIGINS], 3e9);
    compare_both_methods(call, 100);
}

/* Rays fall on the plane z = 0 in a grid of two cells. Raising all samples lowers each hit as far,
 * so the samples' gradient adds up to the sum of the cotangents. */
static void crowd_two_cells(rg_dtype dtype, int64_t rays, int64_t in_second) {
    SUBJECT("%lld rays, %lld in the second cell", (long long)rays, (long long)in_second);
    rg_call call = balls(dtype, 1, 3, rays);
    call.options[EXACT] = 1;
    call.arrays[VALUES].shape[2] = call.arrays[VALUES].shape[3] = 2;
    const double placement[3][4] = {{0, 0, 0}, {1, 0, 0, 0}, {4, 4, 4}};
    for (int i = 0; i < 12; i++) {
        rg_write_real(call.arrays[VALUES].data, dtype, i, i % 2 ? 2 : -2);
        if (i % 4 < call.arrays[POSITION + i / 4].shape[1])
            rg_write_real(call.arrays[POSITION + i / 4].data, dtype, i % 4,
                          placement[i / 4][i % 4]);
    }
    call.arrays[DIRECTIONS] = random_array(dtype, 1, 3, 0, 0);
    rg_write_real(call.arrays[DIRECTIONS].data, dtype, 2, -1);
    for (int64_t i = 0, left = in_second; i < rays; i++) {
        bool second = below((int32_t)(rays - i)) < left;
        left -= second;
        rg_write_real(call.arrays[ORIGINS].data, dtype, 3 * i, uniform(0.1, 1) * (second ? 1 : -1));
        rg_write_real(call.arrays[ORIGINS].data, dtype, 3 * i + 2, 1);
    }
    call = check_alike(no_objects, "sdf_intersect", call);
    call.pass = RG_VJP;
    call.derivatives[T] = random_array(dtype, rays, 1, 0, 1);
    call.derivatives[VALUES] = junk(call.arrays[VALUES]);
    rg_array gradient = check_pass_alike(no_objects, "sdf_intersect", call).derivatives[VALUES];
    double expected = 0, sum = 0;
    for (int64_t i = 0; i < rays; i++)
        expected += rg_read_real(call.derivatives[T].data, dtype, i);
    for (int i = 0; i < 12; i++)
        sum += rg_read_real(gradient.data, dtype, i);
    CHECK_NEAR(sum, expected, expected * (dtype == RG_FLOAT32 ? 1e-6 : 1e-12));
}

static void small_crowds_at_the_sizes_of_blocks(void) {
    const int sizes[] = {0, 1, 63, 64, 65, 128, 4095, 4096, 4097 + 64};
    for (int i = 0; i < 9; i++)
        for (int j = 1; j < 9; j += 2)
            crowd_two_cells(RG_FLOAT64, sizes[i] + sizes[j], sizes[i]);
}

static void very_many_rays_in_one_cell(void) {
    crowd_two_cells(RG_FLOAT64, 280000 / SLOWDOWN, 275000 / SLOWDOWN);
    crowd_two_cells(RG_FLOAT32, 70000 / SLOWDOWN, 100);
}

void run_tests(void) {
    require_device();
    RUN(small_batches_of_grids_with_bad_samples_and_placements);
    RUN(small_equal_grids_tie_to_the_first);
    RUN(small_float64_grids_far_from_zero);
    RUN(small_crowds_at_the_sizes_of_blocks);
    RUN(very_many_rays_in_one_cell);
    CHECK(!emulator() || !emulator()->live_blocks);
}
