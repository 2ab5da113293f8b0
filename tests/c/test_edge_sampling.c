/* Random numbers, and the typed functions of edge_sampling.h on a square over the origin. */
#include "harness.h"
#include "math/random.h"

/* The known answers that Philox's authors publish. */
static void philox_gives_the_published_words(void) {
    static const struct {
        four_words counter;
        uint64_t key;
        uint32_t expected[4];
    } cases[] = {
        {{{0, 0, 0, 0}}, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
        {{{~0U, ~0U, ~0U, ~0U}}, UINT64_MAX, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
        {{{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}},
         0x299f31d0a4093822,
         {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}};
    for (int i = 0; i < 3; i++) {
        four_words found = philox_rounds(cases[i].counter, cases[i].key, 10);
        CHECK(!memcmp(found.w, cases[i].expected, sizeof found.w));
    }
    CHECK(random_words(0, 0, 0).w[0] == cases[0].expected[0]);
    CHECK(uniform_of_words(~0U, ~0U) < 1 && uniform_of_words(1U << 31, 0) == 0.5);
}

enum { COUNT = 4000 };

/* Of side 2, at the height 2. */
static rg_scene *square(void) {
    static const double vertices[] = {-1, -1, 2, 1, -1, 2, 1, 1, 2, -1, 1, 2};
    static const int32_t faces[] = {0, 1, 2, 0, 2, 3};
    rg_scene *scene = scene_of(&(rg_mesh){RG_ARRAY(vertices, 4, 3), RG_ARRAY(faces, 2, 3)});
    OK(rg_scene_prepare(scene, RG_EDGES));
    return scene;
}

/* Multiplies each weight by the jump in "the ray hits". */
static void weigh_jumps(const rg_scene *scene, const rg_rays *sides, rg_array weights) {
    rg_array hits[2] = {weights, weights};
    for (int side = 0; side < 2; side++) {
        hits[side].dtype = RG_BOOL;
        hits[side].data = NEW(bool, COUNT);
        OK(rg_scene_shadow_test(scene, &sides[side], hits[side], NULL));
    }
    for (int i = 0; i < COUNT; i++)
        ((double *)weights.data)[i] *= ((bool *)hits[0].data)[i] - ((bool *)hits[1].data)[i];
}

/* It covers (2 f / z)^2 pixels, which grows by 8 f^2 / z^3 as the camera nears. */
static void covered_area_grows_as_the_camera_nears(void) {
    rg_scene *scene = square();
    double pose[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}, grad_pose[16];
    double intrinsics[4] = {10, 10, 8, 16}, *vectors = NEW(double, 4 * 3 * COUNT);
    rg_array rays[4];
    for (int64_t k = 0; k < 4; k++)
        rays[k] = RG_ARRAY(vectors + k * 3 * COUNT, COUNT, 3);
    rg_primary_edges edges = {RG_ARRAY(pose, 4, 4),
                              RG_ARRAY(intrinsics, 4),
                              .global_edge_id = RG_ARRAY(NEW(int32_t, COUNT), COUNT),
                              .edge_t = RG_ARRAY(NEW(double, COUNT), COUNT),
                              .normal = RG_ARRAY(NEW(double, 2 * COUNT), COUNT, 2),
                              .weight = RG_ARRAY(NEW(double, COUNT), COUNT),
                              .origins_n = rays[0],
                              rays[1],
                              rays[2],
                              rays[3],
                              .count = COUNT,
                              .crease_angle = RG_NO_CREASES,
                              .height = 32,
                              .width = 16};
    OK(rg_scene_sample_primary_edges(scene, &edges, roomy_context()));
    weigh_jumps(scene, (rg_rays[]){{rays[0], rays[1]}, {rays[2], rays[3]}}, edges.weight);
    rg_primary_edge_motion motion = {edges.pose,   edges.intrinsics, edges.global_edge_id,
                                     edges.edge_t, edges.normal,     .height = 32,
                                     .width = 16};
    rg_primary_edge_motion gradients = {.pose = RG_ARRAY(grad_pose, 4, 4), .x_dot_n = edges.weight};
    OK(rg_scene_primary_edge_motion_vjp(scene, &motion, &gradients, roomy_context()));
    CHECK_NEAR(grad_pose[11], 100, 0.1);
    rg_scene_destroy(scene);
}

/* It subtends 4 asin(1 / (1 + z^2)), which grows by 8 z / ((1 + z^2) sqrt((1 + z^2)^2 - 1)). */
static void solid_angle_grows_as_the_point_nears(void) {
    rg_scene *scene = square();
    double point[3] = {0}, grad_point[3];
    rg_secondary_edges edges = {RG_ARRAY(point, 3),
                                .global_edge_id = RG_ARRAY(NEW(int32_t, COUNT), COUNT),
                                .edge_t = RG_ARRAY(NEW(double, COUNT), COUNT),
                                .normal = RG_ARRAY(NEW(double, 3 * COUNT), COUNT, 3),
                                .weight = RG_ARRAY(NEW(double, COUNT), COUNT),
                                .directions_n = RG_ARRAY(NEW(double, 3 * COUNT), COUNT, 3),
                                RG_ARRAY(NEW(double, 3 * COUNT), COUNT, 3),
                                .count = COUNT,
                                .crease_angle = RG_NO_CREASES};
    OK(rg_scene_sample_secondary_edges(scene, &edges, roomy_context()));
    rg_rays sides[2] = {{edges.points, edges.directions_n}, {edges.points, edges.directions_p}};
    weigh_jumps(scene, sides, edges.weight);
    rg_secondary_edge_motion motion = {edges.points, edges.global_edge_id, edges.edge_t,
                                       edges.normal};
    rg_secondary_edge_motion gradients = {.points = RG_ARRAY(grad_point, 3),
                                          .x_dot_n = edges.weight};
    OK(rg_scene_secondary_edge_motion_vjp(scene, &motion, &gradients, roomy_context()));
    CHECK_NEAR(grad_point[2], 16 / (5 * sqrt(24)), 1e-3);
    rg_scene_destroy(scene);
}

void run_tests(void) {
    RUN(philox_gives_the_published_words);
    RUN(covered_area_grows_as_the_camera_nears);
    RUN(solid_angle_grows_as_the_point_nears);
}
