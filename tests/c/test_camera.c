/* The generic tests go through the table; this checks that the typed structs line up with it. */
#include "harness.h"

static double pose[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, -1, 0, 0, 0, 1};
static double intrinsics[4] = {500, 500, 320, 240};
static const rg_frustum frustum = {.height = 480, .width = 640, .z_near = 1, .z_far = 3};

static void a_point_goes_to_its_pixel_and_back(void) {
    rg_cameras camera = {RG_ARRAY(pose, 4, 4), RG_ARRAY(intrinsics, 4)};
    double point[3] = {0.2, -0.1, 1}, pixel[2], ndc, clip[4], back[3];
    bool valid;
    rg_projection projection = {camera,
                                RG_ARRAY(point, 3),
                                RG_ARRAY(pixel, 2),
                                .ndc_depth = RG_SCALAR(&ndc),
                                .valid = RG_SCALAR(&valid),
                                .frustum = frustum};
    OK(rg_camera_project(&projection, NULL));
    CHECK(valid && pixel[0] == 370 && pixel[1] == 215 && ndc == 0.5);
    OK(rg_camera_to_clip(&(rg_clip_points){camera, RG_ARRAY(point, 3), RG_ARRAY(clip, 4), frustum},
                         NULL));
    CHECK(clip[0] == 100.0 / 320 && clip[2] == 1 && clip[3] == 2);
    OK(rg_camera_unproject(&(rg_unprojection){camera, RG_ARRAY(pixel, 2), RG_SCALAR(&ndc),
                                              .xyz = RG_ARRAY(back, 3), .frustum = frustum,
                                              .kind = RG_DEPTH_NDC},
                           NULL));
    for (int k = 0; k < 3; k++)
        CHECK_NEAR(back[k], point[k], 1e-15);

    double ones[2] = {1, 1}, gradient[4];
    rg_projection gradients = {.cameras.intrinsics = RG_ARRAY(gradient, 4),
                               .pixels = RG_ARRAY(ones, 2)};
    OK(rg_camera_project_vjp(&projection, &gradients, roomy_context()));
    CHECK(gradient[0] == 0.1 && gradient[1] == -0.05 && gradient[3] == 1);
    projection.in_front_only = 1;
    projection.eps = 2;
    OK(rg_camera_project(&projection, NULL));
    CHECK(!valid);
}

static void a_camera_goes_to_blender_and_back(void) {
    double world[16], lens, principal[2], back[16], back_intrinsics[4];
    rg_foreign_cameras foreign = {.camera_to_world = RG_ARRAY(world, 4, 4),
                                  .lens = RG_SCALAR(&lens),
                                  .principal_point = RG_ARRAY(principal, 2)};
    OK(rg_camera_export(&(rg_exported_cameras){RG_ARRAY(pose, 4, 4), RG_ARRAY(intrinsics, 4),
                                               foreign, frustum, RG_USUAL_CONVENTIONS},
                        NULL));
    CHECK(world[5] == -1 && world[11] == -1 && principal[0] == 0);
    CHECK_NEAR(lens, 500 * 36.0 / 640, 1e-14);
    rg_imported_cameras imported = {foreign, .pose = RG_ARRAY(back, 4, 4),
                                    .intrinsics = RG_ARRAY(back_intrinsics, 4), .frustum = frustum,
                                    .conventions = RG_USUAL_CONVENTIONS};
    FAILS(rg_camera_import(&imported, NULL), RG_INVALID_ARGUMENT, "principal_point");
    imported.foreign.principal_point = RG_NO_ARRAY;
    OK(rg_camera_import(&imported, NULL));
    for (int k = 0; k < 16; k++) {
        CHECK(back[k] == pose[k]);
        CHECK_NEAR(back_intrinsics[k % 4], intrinsics[k % 4], 1e-12);
    }
}

static void a_quarter_turn_about_z_takes_x_to_y(void) {
    double angles[3] = {acos(0), 0, 0}, rows[6], vector[3];
    rg_rotation_conversion conversion = {
        .from.euler = RG_ARRAY(angles, 3),
        .to = {.six = RG_ARRAY(rows, 6), .axis_angle = RG_ARRAY(vector, 3)},
        .axes = {2, 1, 0},
        .six_by_rows = 1};
    OK(rg_convert_rotation(&conversion, NULL));
    CHECK_NEAR(rows[3], 1, 1e-15);
    CHECK_NEAR(vector[2], acos(0), 1e-15);
    conversion.axes[0] = 1;
    FAILS(rg_convert_rotation(&conversion, NULL), RG_INVALID_ARGUMENT, "axes");
}

void run_tests(void) {
    RUN(a_point_goes_to_its_pixel_and_back);
    RUN(a_camera_goes_to_blender_and_back);
    RUN(a_quarter_turn_about_z_takes_x_to_y);
}
