/* A device's point index against the host's, which tests/python compares with brute force. */
#include "twins.h"

#include <float.h>

typedef enum { UNIFORM, SAME, LATTICE, CLUSTERS, FAR_OFF, HOLES, VAST, PLANE, KINDS } cloud_kind;

static double coordinate(cloud_kind kind, rg_dtype precision, int64_t row, int column) {
    double tiny = precision == RG_FLOAT32 ? 1e-6 : 1e-14;
    switch (kind) {
    case SAME:
        return 0.1;
    case LATTICE: /* distances tie, and zeros have both signs */
        return (below(5) - 2) * (below(2) - 0.5);
    case CLUSTERS: /* each far smaller than the cloud, and one of them a single place */
        return row % 101 == 100 ? 1e15 : (double)(row % 3) + (double)(row % 3) * uniform(0, tiny);
    case FAR_OFF:
        return 1e-3 / tiny + uniform(-1, 1);
    case HOLES:
        return below(8) ? uniform(-1, 1) : below(2) ? NAN : (below(2) - 0.5) * INFINITY;
    case VAST: /* most squared distances overflow */
        return (row % 4 ? precision == RG_FLOAT32 ? FLT_MAX : DBL_MAX : 1) * uniform(-1, 1);
    case PLANE:
        return uniform(-1, 1) * (column == 1 ? tiny : 1);
    default:
        return uniform(-1, 1);
    }
}

static rg_array cloud_of(cloud_kind kind, rg_dtype precision, int64_t rows, int columns) {
    rg_array cloud = junk((rg_array){NULL, precision, 2, {rows, columns}});
    for (int64_t i = 0; i < rows * columns; i++)
        rg_write_real(cloud.data, precision, i,
                      coordinate(kind, precision, i / columns, (int)(i % columns)));
    return cloud;
}

/* Items of random sizes, some of them empty. */
static rg_array offsets_over(int64_t rows, int items) {
    int32_t *offsets = NEW(int32_t, items + 1);
    for (int i = 1; i < items; i++) {
        int32_t left = (int32_t)rows - offsets[i - 1];
        offsets[i] = offsets[i - 1] + (below(4) ? below(2 * left / (items - i + 1) + 1) : 0);
    }
    offsets[items] = (int32_t)rows;
    return RG_ARRAY(offsets, items + 1);
}

static twins index_twice(rg_array points, rg_array offsets) {
    twins indexes;
    for (int32_t device = 0; device < 2; device++) {
        rg_point_index *index;
        OK(rg_point_index_create(copy_to(device, points), offsets, &index));
        indexes.on[device] = index;
    }
    return indexes;
}

static void destroy_both(twins indexes) {
    for (int32_t device = 0; device < 2; device++)
        rg_point_index_destroy(indexes.on[device]);
    free_copies();
}

static rg_point_index_info info_of(const rg_point_index *index) {
    rg_point_index_info info;
    OK(rg_point_index_get_info(index, &info));
    return info;
}

enum { COUNT = 6 }; /* among the arrays of ball_query */

/* Gives each query a slot more or less than it needs, or just enough. */
static void compare_pairs(twins indexes, rg_call call, const int32_t *counts, double radius) {
    int64_t rows = call.arrays[0].shape[0];
    int32_t *starts = NEW(int32_t, rows + 1);
    for (int64_t i = 0; i < rows; i++)
        starts[i + 1] = starts[i] + RG_MAX(RG_MIN(counts[i], 20) + (int32_t)(i % 3) - 1, 0);
    call.arrays[3] = RG_ARRAY(starts, rows + 1);
    call.options[0] = call.options[1];
    call.options[1] = radius;
    call.options[2] = starts[rows];
    (void)check_alike(indexes, "ball_pairs", call);
}

static void compare_searches(twins indexes, rg_array queries, rg_array offsets, bool skip_self) {
    static const int sizes[] = {1, 2, 8, 9, 16, 17, 32, 33, 70};
    static const double radii[] = {0, 1e-7, 0.5, 0.5, 1, 2, INFINITY};
    rg_call call = {.options = {sizes[below(9)], skip_self}, .arrays = {queries, [2] = offsets}};
    (void)check_alike(indexes, "knn", call);
    call.options[2] = radii[below(7)];
    for (int first = 0; first < 2; first++) {
        call.options[0] = sizes[below(9)];
        call.options[3] = first;
        rg_call done = check_alike(indexes, "ball_query", call);
        if (first)
            compare_pairs(indexes, call, done.arrays[COUNT].data, call.options[2]);
    }
}

static void compare_samples(twins indexes, rg_array offsets, int k) {
    int64_t items = offsets.shape[0] - 1;
    const int32_t *firsts = offsets.data;
    int32_t *start = NEW(int32_t, items);
    for (int64_t i = 0; i < items; i++)
        start[i] = firsts[i] < firsts[i + 1] && below(3)
                       ? firsts[i] + below(firsts[i + 1] - firsts[i])
                       : -1;
    (void)check_alike(indexes, "farthest_points",
                      (rg_call){.options = {k}, .arrays = {RG_ARRAY(start, items)}});
}

static void small_awkward_clouds_give_the_same_bits(void) {
    static const int sizes[] = {0, 1, 8, 9, 65, 150, 300}, widths[] = {1, 2, 3, 3, 3, 4, 7};
    for (int trial = 0; trial < 2 * KINDS * 8 / SLOWDOWN; trial++) {
        cloud_kind kind = trial % KINDS;
        rg_dtype precision = trial / KINDS % 2 ? RG_FLOAT64 : RG_FLOAT32;
        int rows = sizes[trial % 7], columns = widths[below(7)], items = below(2) ? 1 : 4;
        SUBJECT("trial %d: %d points of %d columns in %d items", trial, rows, columns, items);
        rg_array points = cloud_of(kind, precision, rows, columns);
        rg_array offsets = offsets_over(rows, items);
        twins indexes = index_twice(points, offsets);
        compare_searches(indexes, points, below(3) ? offsets : offsets_over(rows, items), true);
        compare_searches(indexes, cloud_of(below(2) ? kind : HOLES, precision, 40, columns),
                         items > 1 ? offsets_over(40, items) : RG_NO_ARRAY, false);
        compare_samples(indexes, offsets, rows < 100 ? rows + 2 : 40);
        destroy_both(indexes);
    }
}

/* Enough queries to be sorted, and enough points that a tree which did not prune would show. */
static void large_crowded_clouds_give_the_same_bits(void) {
    static const cloud_kind kinds[] = {SAME, CLUSTERS, FAR_OFF};
    for (int trial = 0; trial < 3; trial++) {
        SUBJECT("kind %d", kinds[trial]);
        int rows = 40000 / SLOWDOWN;
        rg_array points = cloud_of(kinds[trial], trial ? RG_FLOAT64 : RG_FLOAT32, rows, 3);
        twins indexes = index_twice(points, RG_NO_ARRAY);
        (void)check_alike(indexes, "knn", (rg_call){.options = {3, 1}, .arrays = {points}});
        (void)check_alike(
            indexes, "ball_query",
            (rg_call){.options = {2, 1, trial < 2 ? 0.5 : 0.05, 1}, .arrays = {points}});
        compare_samples(indexes, offsets_over(rows, 1), 20);
        destroy_both(indexes);
    }
}

static long launches_so_far(void) { return emulator() ? emulator()->launches : 0; }

static void thousands_of_clouds_are_one_build(void) {
    int items = 2000 / SLOWDOWN, rows = 6 * items + 100;
    rg_array points = cloud_of(HOLES, RG_FLOAT32, rows, 3), offsets = offsets_over(rows, items);
    long launches = launches_so_far();
    twins indexes = index_twice(points, offsets);
    CHECK(launches_so_far() - launches < 60);
    (void)check_alike(indexes, "knn",
                      (rg_call){.options = {4, 1}, .arrays = {points, [2] = offsets}});
    compare_samples(indexes, offsets, 12);
    destroy_both(indexes);
}

static void update_both(twins indexes, rg_array points, rg_array offsets) {
    for (int32_t device = 0; device < 2; device++)
        OK(rg_point_index_update(indexes.on[device], copy_to(device, points)));
    compare_searches(indexes, points, offsets, true);
    compare_samples(indexes, offsets, 10);
}

static void small_moves_refit_and_a_scrambled_item_rebuilds(void) {
    enum { ROWS = 1500, SCRAMBLED = 200 };
    rg_array points = cloud_of(UNIFORM, RG_FLOAT64, ROWS, 3);
    rg_array offsets = RG_ARRAY(((int32_t[]){0, SCRAMBLED, ROWS}), 3);
    twins indexes = index_twice(points, offsets);
    double *values = points.data;
    for (int i = 0; i < 3 * ROWS; i++)
        values[i] = i % 1000 ? 3 * (values[i] + uniform(0, 0.01)) + 100 : NAN;
    update_both(indexes, points, offsets);
    rg_point_index_info info = info_of(indexes.on[1]);
    CHECK(info.trees_built == 2 && info.trees_refitted == 2 && info.version == 2);
    CHECK(info.point_count == ROWS && info.bytes > (int64_t)rg_array_bytes(&points));
    for (int i = 0; i < 3 * SCRAMBLED; i++)
        values[i] = uniform(0, 1);
    update_both(indexes, points, offsets);
    CHECK(info_of(indexes.on[1]).trees_built == 4);
    update_both(indexes, cloud_of(SAME, RG_FLOAT64, ROWS, 3), offsets);
    destroy_both(indexes);
}

static void small_indexes_refuse_what_is_misplaced(void) {
    rg_array points = cloud_of(UNIFORM, RG_FLOAT32, 20, 3), moved = copy_to(RG_CUDA(0), points);
    rg_array offsets = RG_ARRAY(((int32_t[]){0, 5, 20}), 3);
    rg_point_index *index;
    FAILS(rg_point_index_create(moved, copy_to(RG_CUDA(0), offsets), &index), RG_INVALID_ARGUMENT,
          "offsets is on");
    twins indexes = index_twice(points, offsets);
    FAILS(rg_point_index_update(indexes.on[1], points), RG_INVALID_ARGUMENT, "points is on");
    FAILS(rg_point_index_update(indexes.on[0], moved), RG_INVALID_ARGUMENT, "points is on");
    int32_t start[] = {4, 4}, chosen[2] = {0};
    rg_call call = {.object = indexes.on[1],
                    .options = {1},
                    .arrays = {RG_ARRAY(start, 2), RG_ARRAY(chosen, 2, 1)}};
    FAILS(run_on_device(operation_named("farthest_points"), &call, RG_CUDA(0), false),
          RG_INVALID_ARGUMENT, "start is out of range for its item's points (entry 1)");
    CHECK(chosen[0] == -1 && chosen[1] == -1);
    destroy_both(indexes);
}

/* An update that cannot rebuild keeps the refitted tree. */
static void any_failed_allocation_leaves_a_right_index_or_none(void) {
    emulator_controls *controls = emulator();
    rg_array clouds[2] = {cloud_of(UNIFORM, RG_FLOAT32, 300, 3),
                          cloud_of(HOLES, RG_FLOAT32, 300, 3)};
    int refused = 0, kept = 0;
    for (long k = 0; controls && k < 4; k++) {
        rg_array first = copy_to(RG_CUDA(0), clouds[0]), second = copy_to(RG_CUDA(0), clouds[1]);
        rg_point_index *on_host, *index = NULL;
        OK(rg_point_index_create(clouds[1], RG_NO_ARRAY, &on_host));
        controls->failing_allocation = controls->allocations + k;
        rg_status status = rg_point_index_create(first, RG_NO_ARRAY, &index);
        CHECK(status == (index ? RG_OK : RG_OUT_OF_MEMORY));
        CHECK(!index || rg_point_index_update(index, second) == RG_OK);
        controls->failing_allocation = -1;
        twins indexes = {{on_host, index}};
        if (index)
            compare_searches(indexes, clouds[1], RG_NO_ARRAY, true);
        refused += !index;
        kept += index && info_of(index).trees_refitted;
        destroy_both(indexes);
    }
    CHECK(!controls || (refused == 2 && kept == 1));
}

void run_tests(void) {
    require_device();
    RUN(small_awkward_clouds_give_the_same_bits);
    RUN(large_crowded_clouds_give_the_same_bits);
    RUN(thousands_of_clouds_are_one_build);
    RUN(small_moves_refit_and_a_scrambled_item_rebuilds);
    RUN(small_indexes_refuse_what_is_misplaced);
    RUN(any_failed_allocation_leaves_a_right_index_or_none);
    CHECK(!emulator() || !emulator()->live_blocks);
}
