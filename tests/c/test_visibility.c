/* The typed functions of visibility.h, on a cube of side 2 around the origin. */
#include "harness.h"

static rg_scene *cube(void) {
    static const int32_t faces[] = {0, 2, 1, 1, 2, 3, 4, 5, 6, 5, 7, 6, 0, 1, 4, 1, 5, 4,
                                    2, 6, 3, 3, 6, 7, 0, 4, 2, 2, 4, 6, 1, 3, 5, 3, 7, 5};
    float vertices[24];
    for (int i = 0; i < 24; i++)
        vertices[i] = i / 3 >> i % 3 & 1 ? 1 : -1;
    return scene_of(&(rg_mesh){RG_ARRAY(vertices, 8, 3), RG_ARRAY(faces, 12, 3)});
}

/* They line up with face 0 at the bottom and face 2 at the top. */
static const float path[4][3] = {
    {-0.5F, -0.25F, -3}, {-0.5F, -0.25F, -1}, {-0.5F, -0.25F, 0}, {-0.5F, -0.25F, 5}};

static void each_kind_of_visibility(void) {
    rg_scene *scene = cube();
    rg_array low = RG_ARRAY(path[0], 3), high = RG_ARRAY(path[3], 3);
    bool seen[2];
    int32_t ids[2], other_half = 1, groups[12] = {7, 7, -1, -1};
    rg_visibility line = {low, high, .visible = RG_SCALAR(seen), .blocker = RG_SCALAR(ids)};
    OK(rg_scene_visible(scene, &line, NULL));
    CHECK(!seen[0] && ids[0] == 0);
    line.ignore = RG_ARRAY(&other_half, 1);
    line.surface_group_id = RG_ARRAY(groups, 12);
    OK(rg_scene_visible(scene, &line, NULL));
    CHECK(ids[0] == 2);

    rg_pair_visibility pair = {low, RG_ARRAY(path[1], 3), high, .visible_a = RG_SCALAR(seen),
                               .visible_b = RG_SCALAR(seen + 1)};
    OK(rg_scene_visible_pair(scene, &pair, NULL));
    CHECK(seen[0] && !seen[1]);

    rg_chain_visibility chain = {RG_ARRAY(path[0], 4, 3), .all_visible = RG_SCALAR(seen),
                                 .first_blocked_segment = RG_SCALAR(ids),
                                 .first_blocked_prim = RG_SCALAR(ids + 1)};
    OK(rg_scene_visible_chain(scene, &chain, roomy_context()));
    CHECK(!seen[0] && ids[0] == 2 && ids[1] == 2);

    float along[3] = {1, 0, 0}, limits[2] = {0, 20}, start_only = 0;
    rg_edge_visibility edge = {low,
                               high,
                               RG_ARRAY(along, 3),
                               RG_SCALAR(limits),
                               RG_SCALAR(limits + 1),
                               .any_visible = RG_SCALAR(seen)};
    OK(rg_scene_visible_edge(scene, &edge, roomy_context()));
    CHECK(seen[0]);
    edge.fractions = RG_ARRAY(&start_only, 1);
    OK(rg_scene_visible_edge(scene, &edge, roomy_context()));
    CHECK(!seen[0]);
    rg_scene_destroy(scene);
}

static void penetration_and_its_derivatives(void) {
    rg_scene *scene = cube();
    float t[2], rates[2], gradient[3], up[3] = {0, 0, 1}, ones[2] = {1, 1};
    int32_t shapes[2], faces[2], count;
    bool reached, overflow;
    uint32_t status = 1;
    rg_penetration arrays = {RG_ARRAY(path[0], 3),
                             RG_ARRAY(path[3], 3),
                             .count = RG_SCALAR(&count),
                             .reached_target = RG_SCALAR(&reached),
                             .overflow = RG_SCALAR(&overflow),
                             .t = RG_ARRAY(t, 2),
                             .shape_id = RG_ARRAY(shapes, 2),
                             .global_prim_id = RG_ARRAY(faces, 2),
                             .capacity = 2,
                             .strict = 1,
                             .status = &status,
                             .status_bit = 4};
    OK(rg_scene_penetrate(scene, &arrays, roomy_context()));
    CHECK(count == 2 && reached && !overflow && t[0] == 2 && t[1] == 4 && status == 1);
    OK(rg_scene_penetrate_vjp(scene, &arrays,
                              &(rg_penetration){RG_ARRAY(gradient, 3), .t = RG_ARRAY(ones, 2)},
                              roomy_context()));
    CHECK(gradient[0] == 0 && gradient[1] == 0 && gradient[2] == -2);
    rg_penetration tangents = {RG_ARRAY(up, 3), .t = RG_ARRAY(rates, 2)};
    OK(rg_scene_penetrate_jvp(scene, &arrays, &tangents, roomy_context()));
    CHECK(rates[0] == -1 && rates[1] == -1);

    rg_penetration cramped = {arrays.origins, arrays.targets, .count = arrays.count,
                              .capacity = 1,  .strict = 1,    .status = &status,
                              .status_bit = 4};
    OK(rg_scene_penetrate(scene, &cramped, roomy_context()));
    CHECK(count == 0 && status == 5);

    float same[16] = {[0] = 1, [5] = 1, [10] = 1, [15] = 1};
    OK(rg_scene_set_mesh_transform(scene, 0, RG_ARRAY(same, 4, 4), RG_LEFT));
    OK(rg_scene_sync(scene));
    FAILS(rg_scene_penetrate_jvp(scene, &arrays, &tangents, roomy_context()), RG_INVALID_STATE,
          "has changed");
    rg_scene_destroy(scene);
}

void run_tests(void) {
    RUN(each_kind_of_visibility);
    RUN(penetration_and_its_derivatives);
}
