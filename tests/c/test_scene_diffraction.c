/* The typed functions of wedges.h and scene_diffraction.h, on a conducting block. */
#include "harness.h"

enum { WEDGES = 12, SIDES = 36 };

/* The link of 10 m from 45 degrees to 10 m at 250 degrees, around the edge x = y = 0. */
static double source[3] = {7.0710678118654755, 7.0710678118654755, 0};
static double receiver[3] = {-3.4202014332566852, -9.396926207859085, 0};
static const double LINK_GAIN = 8.2262e-11; /* -100.848 dB */

static rg_scene *block(void) {
    double *vertices = NEW(double, 24);
    rg_mesh mesh = {RG_ARRAY(vertices, 8, 3), RG_ARRAY(NEW(int32_t, 36), 12, 3)};
    OK(rg_shape_box(&(rg_cuboid){mesh.vertices, mesh.faces, 50, 50, 100}, NULL));
    for (int i = 0; i < 24; i++)
        vertices[i] += i % 3 == 0 ? 25 : i % 3 == 1 ? -25 : 0;
    return scene_of(&mesh);
}

static rg_array vectors(int64_t count) { return RG_ARRAY(NEW(double, 3 * count), count, 3); }

static rg_dfr_inputs lit_block(const rg_scene *scene) {
    static double one = 1, conductor = INFINITY, frequency = 3.5e9, upward[3] = {0, 0, 1};
    int32_t count, *vertices = NEW(int32_t, 4 * SIDES), *prims = NEW(int32_t, 2 * SIDES);
    rg_wedge_topology topology = {.wedge_vertices = RG_ARRAY(vertices, SIDES, 4),
                                  .prim0 = RG_ARRAY(prims, SIDES),
                                  .prim1 = RG_ARRAY(prims + SIDES, SIDES),
                                  .count = RG_SCALAR(&count),
                                  .flat_angle = 1e-3};
    OK(rg_scene_wedge_topology(scene, &topology, roomy_context()));
    CHECK(count == WEDGES && prims[WEDGES] == -1);
    rg_wedge_table table = {RG_ARRAY(vertices, WEDGES, 4), .start = vectors(WEDGES),
                            vectors(WEDGES), vectors(WEDGES), vectors(WEDGES)};
    OK(rg_scene_wedge_table(scene, &table, roomy_context()));

    rg_dfr_lit_states lit = {{table.start, table.end, table.n0, table.n1},
                             RG_ARRAY(source, 3),
                             .states = {RG_ARRAY(NEW(int32_t, 5), 5),
                                        RG_ARRAY(NEW(int32_t, 5), 5, 1), RG_ARRAY(NEW(bool, 5), 5)},
                             RG_SCALAR(&count),
                             .probes = 2,
                             .capacity = 5};
    OK(rg_scene_dfr_states(scene, &lit, roomy_context()));
    CHECK(count == 4); /* those of the face that the source is in front of */
    rg_dfr_state_pairs pairs = {lit.wedges, lit.states, .count = RG_SCALAR(&count), .probes = 8};
    OK(rg_scene_dfr_state_pairs(scene, &pairs, roomy_context()));
    CHECK(count == 4 * 6);
    return (rg_dfr_inputs){
        lit.wedges,
        RG_ARRAY(prims, WEDGES),
        RG_ARRAY(prims + SIDES, WEDGES),
        lit.source,
        .polarization = RG_ARRAY(upward, 3),
        .states = lit.states,
        {RG_SCALAR(&one), RG_SCALAR(&conductor), .frequency = RG_SCALAR(&frequency)},
        RG_ARRAY(NEW(int32_t, 12), 12)};
}

static void a_path_and_the_maps_around_it_have_its_gain(void) {
    rg_scene *scene = block();
    rg_dfr_inputs inputs = lit_block(scene);
    double field[6], centered[6], power;
    int32_t count, counts[3];
    rg_dfr_paths paths = {inputs, RG_ARRAY(receiver, 3), .field = RG_ARRAY(field, 1, 3, 2),
                          RG_SCALAR(&count), .capacity = 1};
    OK(rg_scene_trace_dfr_paths(scene, &paths, roomy_context()));
    CHECK(count == 1);
    CHECK_NEAR((field[4] * field[4] + field[5] * field[5]) / LINK_GAIN, 1, 1e-3);

    rg_receiver_grid grid = {
        2, 0, receiver[0] - 0.01, receiver[0] + 0.01, receiver[1] - 0.01, receiver[1] + 0.01, 1, 1};
    rg_dfr_coherent_map coherent = {inputs, .direct_field = RG_ARRAY(centered, 1, 1, 3, 2),
                                    .grid = grid, .lane_count = -1, .visibility = 1};
    OK(rg_scene_accum_dfr_coherent_direct(scene, &coherent, roomy_context()));
    CHECK_NEAR(centered[4], field[4], 1e-15);

    rg_dfr_map map = {inputs,
                      .power = RG_ARRAY(&power, 1, 1),
                      {RG_ARRAY(counts, 3)},
                      grid,
                      .lane_count = -1,
                      .direct_samples = 400,
                      .sobol = 1};
    OK(rg_scene_accum_dfr(scene, &map, roomy_context()));
    CHECK(counts[0] == 100 && counts[1] == 0);
    CHECK_NEAR(power / LINK_GAIN, 1, 1e-3);

    /* Power goes with the square of a dipole's polarization. */
    double one = 1, gradient[3];
    map.physics.dipole = 1;
    rg_dfr_map gradients = {{.polarization = RG_ARRAY(gradient, 3)}, .power = RG_ARRAY(&one, 1, 1)};
    OK(rg_scene_accum_dfr_vjp(scene, &map, &gradients, roomy_context()));
    CHECK_NEAR(gradient[2] / power, 2, 1e-5);
    double identity[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    OK(rg_scene_set_mesh_transform(scene, 0, RG_ARRAY(identity, 4, 4), RG_WHOLE));
    OK(rg_scene_sync(scene));
    FAILS(rg_scene_accum_dfr_vjp(scene, &map, &gradients, roomy_context()), RG_INVALID_STATE,
          "has changed");
    rg_scene_destroy(scene);
}

/* More than one batch, with sums that stay open between them. */
static void a_long_run_has_the_same_bits_on_any_threads_and_needs_no_more_memory(void) {
    rg_scene *scene = block();
    double powers[2][6], gradients[2][3], ones[6] = {1, 1, 1, 1, 1, 1};
    rg_dfr_map map = {lit_block(scene), .grid = {2, 1, -30, -1, -30, 30, 3, 2}, .lane_count = -1,
                      .direct_samples = 300, .keller_samples = 70000};
    for (int k = 0; k < 2; k++) {
        OK(rg_set_num_threads(1 + 2 * k));
        map.power = RG_ARRAY(powers[k], 2, 3);
        OK(rg_scene_accum_dfr(scene, &map, roomy_context()));
        rg_dfr_map wanted = {{.source = RG_ARRAY(gradients[k], 3)}, .power = RG_ARRAY(ones, 2, 3)};
        OK(rg_scene_accum_dfr_vjp(scene, &map, &wanted, roomy_context()));

        rg_dfr_map longer = map;
        longer.keller_samples = 1e8;
        rg_context needs[2] = {{.measure = true}, {.measure = true}};
        OK(rg_scene_accum_dfr_vjp(scene, &map, &wanted, &needs[0]));
        OK(rg_scene_accum_dfr_vjp(scene, &longer, &wanted, &needs[1]));
        CHECK(needs[0].workspace_needed == needs[1].workspace_needed);
    }
    for (int i = 0; i < 6; i++)
        CHECK(powers[0][i] > 0 && powers[0][i] == powers[1][i] &&
              gradients[0][i % 3] == gradients[1][i % 3]);
    rg_scene_destroy(scene);
}

void run_tests(void) {
    RUN(a_path_and_the_maps_around_it_have_its_gain);
    RUN(a_long_run_has_the_same_bits_on_any_threads_and_needs_no_more_memory);
}
