/* The typed functions of point indexes. tests/python compares their searches with brute force. */
#include "harness.h"

static void typed_functions_reach_the_right_arrays(void) {
    float points[] = {0, 1, 3, 7}, query[] = {2.5F}, dist2[2], ones[] = {1, 1}, slopes[4];
    int32_t ids[2], count, starts[] = {0, 2}, owners[2];
    rg_array cloud = RG_ARRAY(points, 4, 1), asked = RG_ARRAY(query, 1, 1);
    rg_point_index *index;
    OK(rg_point_index_create(cloud, RG_NO_ARRAY, &index));
    rg_knn nearest = {asked, cloud, .dist2 = RG_ARRAY(dist2, 1, 2), .index = RG_ARRAY(ids, 1, 2),
                      .k = 2};
    OK(rg_points_knn(index, &nearest, roomy_context()));
    CHECK(ids[0] == 2 && ids[1] == 1 && dist2[0] == 0.25F && dist2[1] == 2.25F);
    rg_knn gradients = {.reference = RG_ARRAY(slopes, 4, 1), .dist2 = RG_ARRAY(ones, 1, 2)};
    OK(rg_points_knn_vjp(index, &nearest, &gradients, roomy_context()));
    CHECK(slopes[0] == 0 && slopes[1] == -3 && slopes[2] == 1 && slopes[3] == 0);

    rg_ball_query ball = {asked,  .index = nearest.index, .count = RG_ARRAY(&count, 1),
                          .k = 2, .radius = 4.5,          .first = 1};
    OK(rg_points_ball_query(index, &ball, roomy_context()));
    CHECK(ids[0] == 0 && ids[1] == 1 && count == 3);
    rg_ball_pairs pairs = {asked,
                           .starts = RG_ARRAY(starts, 2),
                           .index = RG_ARRAY(ids, 2),
                           .query_index = RG_ARRAY(owners, 2),
                           .radius = 1,
                           .pair_count = 2};
    OK(rg_points_ball_pairs(index, &pairs, roomy_context()));
    CHECK(ids[0] == 2 && ids[1] == -1 && owners[1] == 0);
    starts[1] = 3;
    FAILS(rg_points_ball_pairs(index, &pairs, roomy_context()), RG_INVALID_ARGUMENT, "end at 2");
    OK(rg_points_farthest_points(index, &(rg_farthest_points){.index = nearest.index, .k = 2},
                                 roomy_context()));
    CHECK(ids[0] == 0 && ids[1] == 3);

    OK(rg_point_index_update(index, cloud));
    FAILS(rg_points_knn_vjp(index, &nearest, &gradients, roomy_context()), RG_INVALID_STATE,
          "has changed");
    FAILS(rg_point_index_update(index, asked), RG_INVALID_ARGUMENT, "points");
    rg_point_index_destroy(index);
}

/* Some of the points coincide, some differ below float32's reach, and some are not finite. */
static rg_array awkward_cloud(int64_t count) {
    double *points = NEW(double, 3 * count);
    for (int64_t i = 0; i < 3 * count; i++)
        points[i] =
            i % 101 ? below(2) + uniform(0, 1) * (i / 3 % 3 ? 1e-12 * (i / 3 % 2 > 0) : 1) : NAN;
    return RG_ARRAY(points, count, 3);
}

static void an_update_survives_any_failed_allocation(void) {
    enum { COUNT = 5000 };
    rg_array clouds[2] = {awkward_cloud(COUNT), awkward_cloud(COUNT)};
    int32_t *ids[2] = {NEW(int32_t, COUNT), NEW(int32_t, COUNT)}, offsets[] = {0, 30, 30, COUNT};
    bool failed = true;
    for (long k = -1; failed; k++) {
        rg_point_index *index = NULL;
        long first_call = atomic_load(&allocator_calls);
        atomic_store(&failing_call, k < 0 ? -1 : first_call + k);
        rg_status status = rg_point_index_create(clouds[k >= 0], RG_ARRAY(offsets, 4), &index);
        CHECK(status == (index ? RG_OK : RG_OUT_OF_MEMORY));
        if (!index)
            continue;
        OK(rg_point_index_update(index, clouds[0]));
        failed = k < 0 || atomic_load(&allocator_calls) > first_call + k;
        atomic_store(&failing_call, -1);
        rg_knn nearest = {clouds[0], .query_offsets = RG_ARRAY(offsets, 4),
                          .index = RG_ARRAY(ids[k >= 0], COUNT, 1), .k = 1, .skip_self = 1};
        OK(rg_points_knn(index, &nearest, roomy_context()));
        CHECK(k < 0 || !memcmp(ids[0], ids[1], sizeof(int32_t[COUNT])));
        rg_point_index_destroy(index);
    }
}

void run_tests(void) {
    RUN(typed_functions_reach_the_right_arrays);
    RUN(an_update_survives_any_failed_allocation);
}
