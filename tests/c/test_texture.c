/* The generic tests go through the table; this checks that the typed structs line up with it. */
#include "harness.h"

static void a_row_of_texels_is_blended_with_its_mean(void) {
    double image[2] = {0, 1}, texels[3], uv[2] = {0.25, 0.5}, lod = 1, value;
    OK(rg_texture_pyramid(&(rg_pyramid){RG_ARRAY(image, 1, 2, 1), RG_ARRAY(texels, 3, 1)}, NULL));
    CHECK(texels[1] == 1 && texels[2] == 0.5);
    rg_texture_lookup lookup = {RG_ARRAY(uv, 2),
                                RG_ARRAY(texels, 3, 1),
                                .lod = RG_SCALAR(&lod),
                                .values = RG_ARRAY(&value, 1),
                                .height = 1,
                                .width = 2,
                                .levels = 2,
                                .filter = RG_FILTER_LINEAR,
                                .mip_filter = RG_FILTER_LINEAR,
                                .wrap_u = RG_WRAP_CLAMP,
                                .wrap_v = RG_WRAP_BORDER,
                                .bias = -0.5};
    OK(rg_texture(&lookup, NULL));
    CHECK(value == 0.25);
}

static void a_grid_is_clamped_to_its_box(void) {
    double grid[8] = {0, 1, 2, 3, 4, 5, 6, 7}, point[3] = {1, 2, 9}, value;
    OK(rg_sample_grid(&(rg_grid_lookup){RG_ARRAY(point, 3), RG_ARRAY(grid, 2, 2, 2, 1),
                                        .values = RG_ARRAY(&value, 1), .low = {0, 1, 2},
                                        .high = {2, 5, 3}, .clamp = 1},
                      NULL));
    CHECK(value == 3.5);
}

static void two_half_clear_layers_hide_three_quarters(void) {
    double colors[2] = {4, 8}, depths[2] = {2, 4}, dist2[2] = {2, 2}, two = 2, density = log(2) / 2;
    double color, alpha, depth;
    int32_t index[2] = {1, 0};
    OK(rg_render_volume(&(rg_volume_rendering){RG_SCALAR(&density), RG_ARRAY(dist2, 2),
                                               RG_ARRAY(colors, 2, 1), .color = RG_ARRAY(&color, 1),
                                               .alpha = RG_SCALAR(&alpha),
                                               .depth = RG_SCALAR(&depth)},
                        roomy_context()));
    CHECK_NEAR(color, 4, 1e-14);
    CHECK_NEAR(alpha, 0.75, 1e-14);
    CHECK_NEAR(depth, 1.25, 1e-14);
    OK(rg_blend_points(&(rg_point_blending){RG_ARRAY(index, 2), RG_ARRAY(dist2, 2),
                                            RG_ARRAY(depths, 2), RG_SCALAR(&two),
                                            RG_ARRAY(colors, 2, 1), RG_ARRAY(&color, 1),
                                            RG_SCALAR(&alpha), RG_SCALAR(&depth), .layered = 1},
                       roomy_context()));
    CHECK(color == 5 && alpha == 0.75 && depth == 2);
}

void run_tests(void) {
    RUN(a_row_of_texels_is_blended_with_its_mean);
    RUN(a_grid_is_clamped_to_its_box);
    RUN(two_half_clear_layers_hide_three_quarters);
}
