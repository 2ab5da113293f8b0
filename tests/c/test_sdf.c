/* The generic tests go through the table; this checks that the typed structs line up with it. */
#include "harness.h"

/* The field D = z, lifted by 1. */
static double values[8] = {-1, 1, -1, 1, -1, 1, -1, 1};
static double position[3] = {0, 0, 1}, rotation[4] = {2, 0, 0, 0}, sides[3] = {4, 3, 2};

static rg_sdf_grid lifted_floor(void) {
    return (rg_sdf_grid){RG_ARRAY(values, 2, 2, 2), RG_ARRAY(position, 3), RG_ARRAY(rotation, 4),
                         RG_ARRAY(sides, 3)};
}

static void a_floor_is_hit_and_moves_with_its_grid(void) {
    double origin[3] = {0, 0, 1.3}, down[3] = {0, 0, -2}, t, found_t, normal[3], point[3];
    int32_t cell, steps;
    rg_sdf_rays rays = {lifted_floor(),
                        RG_ARRAY(origin, 3),
                        RG_ARRAY(down, 3),
                        .t = RG_SCALAR(&t),
                        .hit_position = RG_ARRAY(point, 3),
                        .normal = RG_ARRAY(normal, 3),
                        .steps = RG_SCALAR(&steps),
                        .cell = RG_SCALAR(&cell),
                        .found_t = RG_SCALAR(&found_t),
                        .method = RG_SDF_SPHERE_TRACING};
    OK(rg_sdf_intersect(&rays, roomy_context()));
    CHECK_NEAR(t, 0.3 - 3e-4, 1e-12); /* each step leaves a tenth */
    CHECK(steps == 4 && cell == 0 && normal[2] == 1 && point[2] == 1.3 - t);

    double one = 1, gradient[8], up[3] = {0, 0, 1}, rate;
    rg_sdf_rays gradients = {.grid.values = RG_ARRAY(gradient, 2, 2, 2), .t = RG_SCALAR(&one)};
    OK(rg_sdf_intersect_vjp(&rays, &gradients, roomy_context()));
    CHECK_NEAR(gradient[0] + gradient[1], 0.25, 1e-15);
    rg_sdf_rays tangents = {.grid.position = RG_ARRAY(up, 3), .t = RG_SCALAR(&rate)};
    OK(rg_sdf_intersect_jvp(&rays, &tangents, roomy_context()));
    CHECK_NEAR(rate, -1, 1e-15);
}

static void a_floor_hides_what_is_under_it(void) {
    double start[3] = {0, 0, 1.5}, ends[9] = {1, 0, 1.2, 1, 0, 1, 1, 0, 0.8};
    bool visible[3];
    OK(rg_sdf_visible(&(rg_sdf_segments){lifted_floor(), RG_ARRAY(start, 3), RG_ARRAY(ends, 3, 3),
                                         .visible = RG_ARRAY(visible, 3), .method = RG_SDF_EXACT},
                      roomy_context()));
    CHECK(visible[0] && visible[1] && !visible[2]);
}

static void a_gradients_workspace_does_not_grow_with_the_grid(void) {
    enum { SIDE = 128 };
    double ray[3] = {0, 0, 1}, found_t = 0, one = 1;
    int32_t cell = -1;
    rg_sdf_rays rays = {lifted_floor(),
                        RG_ARRAY(ray, 3),
                        RG_ARRAY(ray, 3),
                        .cell = RG_SCALAR(&cell),
                        .found_t = RG_SCALAR(&found_t),
                        .method = RG_SDF_EXACT};
    rays.grid.values = RG_ARRAY(NEW(double, SIDE *SIDE *SIDE), SIDE, SIDE, SIDE);
    rg_sdf_rays gradients = {.grid.values = rays.grid.values, .t = RG_SCALAR(&one)};
    gradients.grid.values.data = NEW(double, SIDE *SIDE *SIDE);
    rg_context context = {.measure = true};
    OK(rg_sdf_intersect_vjp(&rays, &gradients, &context));
    CHECK(context.workspace_needed > 0 && context.workspace_needed < 20000);
}

void run_tests(void) {
    RUN(a_gradients_workspace_does_not_grow_with_the_grid);
    RUN(a_floor_is_hit_and_moves_with_its_grid);
    RUN(a_floor_hides_what_is_under_it);
}
