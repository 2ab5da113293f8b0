/* The typed flame functions, on a system that C alone builds. */
#include "harness.h"
#include "raygrad/flame.h"

#include <math.h>

enum { CHAINS = 70, POINTS = 5000, SIDE = 2, CELLS = SIDE * SIDE };

/* The second half of the Cantor set, which the first iterator does with its map. */
static void shrink(const rg_flame_batch *batch, void *user) {
    for (int i = 0; i < batch->count; i++) {
        batch->x[i] = batch->x[i] / 3 + (float)batch->parameters[0];
        batch->y[i] = *(const float *)user;
        batch->z[i] = 0;
    }
}

static float height = 0.5F;
static float maps[2][12] = {{1.0F / 3, 0, 0, 0, 0, 0, 0, 0.5F}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}};
static float indices[] = {0, 1}, ones[] = {1, 1}, palette[] = {1, 0, 0, 0, 0, 1};
static float constants[] = {0, 1, 2.0F / 3};
static bool shaded[2];
static int32_t programs[] = {0, 0, 0, 0, 0, 1, 0, 0};
static int32_t code[] = {RG_FLAME_CALLBACK, RG_FLAME_RESULT, 0, 0, 0};
static const rg_flame_rules rules = {
    .chains = CHAINS, .warmup = 30, .burn_in = 30, .start_radius = 1};

static rg_flame_system cantor(void) {
    int32_t number;
    OK(rg_flame_register_callback(shrink, &height, &number));
    constants[0] = (float)number;
    return (rg_flame_system){
        RG_ARRAY(maps[0], 2, 3, 4), RG_ARRAY(indices, 2),  RG_ARRAY(palette, 2, 3),
        RG_ARRAY(ones, 2),          RG_ARRAY(ones, 2),     RG_ARRAY(shaded, 2),
        RG_ARRAY(ones, 2),          RG_ARRAY(ones, 1, 2),  RG_ARRAY(programs, 2, 4),
        RG_ARRAY(code, 1, 5),       RG_ARRAY(constants, 3)};
}

static void points_lie_in_the_cantor_set_with_the_color_of_their_half(void) {
    static float positions[POINTS][3], colors[POINTS][4];
    rg_flame_cloud cloud = {cantor(),
                            .positions = RG_ARRAY(positions[0], POINTS, 3),
                            .colors = RG_ARRAY(colors[0], POINTS, 4),
                            .rules = rules,
                            .count = POINTS,
                            .patience = 100,
                            .most_steps = 1000};
    OK(rg_flame_points(&cloud, roomy_context()));
    for (int i = 0; i < POINTS; i++) {
        double from_middle = fabs(positions[i][0] - 0.5);
        CHECK(fabs(from_middle - 1.0 / 3) > 1.0 / 18 - 1e-6 && from_middle > 1.0 / 6 - 1e-6);
        CHECK(positions[i][1] == height && colors[i][2] == (positions[i][0] > 0.5));
    }

    float grad_maps[2][12];
    rg_flame_cloud gradients = {{RG_ARRAY(grad_maps[0], 2, 3, 4)}, .positions = cloud.positions};
    FAILS(rg_flame_points_vjp(&cloud, &gradients, roomy_context()), RG_INVALID_ARGUMENT,
          "linearized");
    constants[0] = RG_FLAME_MOST_CALLBACKS;
    FAILS(rg_flame_points(&cloud, roomy_context()), RG_INVALID_ARGUMENT, "code[0]");
}

/* Each thread's own sums overflow many times. */
static void sums_are_exact_with_any_number_of_copies(void) {
    static uint64_t sums[3][CELLS + 1][4];
    float origin[3] = {0}, axes[9] = {0, 1, 0, SIDE}, lens[5] = {0}, image[CELLS][4];
    for (int copies = 0; copies < 3; copies++) {
        rg_flame_histogram film = {cantor(),
                                   RG_ARRAY(origin, 3),
                                   RG_ARRAY(axes, 3, 3),
                                   RG_ARRAY(lens, 5),
                                   .sums = RG_ARRAY((int32_t *)sums[copies], CELLS + 1, 8),
                                   .rules = rules,
                                   .steps = 1000,
                                   .projection = RG_FLAME_PLANE,
                                   .rows = SIDE,
                                   .columns = SIDE,
                                   .layers = 1,
                                   .copies = copies};
        OK(rg_flame_accumulate(&film, roomy_context()));
        CHECK(sums[copies][0][0] + sums[copies][1][2] == (uint64_t)CHAINS * 1000 * RG_FLAME_UNIT);
        CHECK(!memcmp(sums[copies], sums[0], sizeof sums[0]));
    }
    rg_flame_picture picture = {RG_ARRAY((int32_t *)sums[0], CELLS + 1, 8),
                                .image = RG_ARRAY(image[0], CELLS, 4),
                                .columns = SIDE,
                                .exposure = 1,
                                .gain = 0.05,
                                .gamma = 1,
                                .vibrancy = 1,
                                .background = {0, 1, 0}};
    OK(rg_flame_develop(&picture, roomy_context()));
    CHECK_NEAR(image[1][2], 0.05 * log1p((double)sums[0][1][3] / RG_FLAME_UNIT), 1e-6);
    CHECK(image[2][1] == 1 && image[2][3] == 0);
}

void run_tests(void) {
    RUN(points_lie_in_the_cantor_set_with_the_color_of_their_half);
    RUN(sums_are_exact_with_any_number_of_copies);
}
