/* What the table's recipes leave out on a device: packed meshes, repeated vertices, small solids.
 */
#include "twins.h"

static const twins no_object;

enum { FACES = 90, ITEMS = 5, VERTICES_EACH = 12 };

static void small_packed_meshes_must_keep_their_vertices_apart(void) {
    int32_t offsets[ITEMS + 1] = {0, 0, 40, 40, 41, FACES}, faces[3 * FACES], count;
    for (int item = 0; item < ITEMS; item++)
        for (int i = 3 * offsets[item]; i < 3 * offsets[item + 1]; i++)
            faces[i] = item * VERTICES_EACH + below(VERTICES_EACH);
    rg_call call = {.arrays = {RG_ARRAY(faces, FACES, 3), RG_ARRAY(offsets, ITEMS + 1)}};
    (void)check_alike(no_object, "build_edge_topology", call);

    const rg_op *op = operation_named("build_edge_topology");
    call.arrays[7] = RG_SCALAR(&count);
    int refused = 0, trials = 100;
    for (int trial = 0; trial < trials; trial++) {
        int32_t *corner = &faces[below(3 * FACES)], before = *corner;
        *corner = below((ITEMS + 1) * VERTICES_EACH);
        rg_status expected = rg_op_run(op, &call, roomy_context());
        CHECK(run_on_device(op, &call, RG_CUDA(0), false) == expected);
        refused += expected != RG_OK;
        *corner = before;
    }
    CHECK(refused > 0 && refused < trials);
}

static void small_welds_find_the_first_equal_vertex(void) {
    enum { ROWS = 300 };
    const double values[] = {0.0, -0.0, 1, -1, INFINITY};
    for (rg_dtype precision = RG_FLOAT32; precision <= RG_FLOAT64; precision++) {
        rg_array vertices = junk((rg_array){NULL, precision, 2, {ROWS, 3}});
        double plain[ROWS][3];
        for (int i = 0; i < 3 * ROWS; i++)
            rg_write_real(vertices.data, precision, i, plain[i / 3][i % 3] = values[below(5)]);
        const int32_t *first =
            check_alike(no_object, "weld_vertices", (rg_call){.arrays = {vertices}}).arrays[1].data;
        for (int i = 0; i < ROWS; i++) {
            int j = 0;
            while (plain[j][0] != plain[i][0] || plain[j][1] != plain[i][1] ||
                   plain[j][2] != plain[i][2])
                j++;
            CHECK(first[i] == j);
        }
    }
}

static void small_icospheres_have_every_vertex_written(void) {
    for (int subdivisions = 0; subdivisions < 5; subdivisions++) {
        rg_call call = {.precision = RG_FLOAT64, .options = {subdivisions, 2}};
        rg_array vertices = check_alike(no_object, "shape_icosphere", call).arrays[0];
        for (int64_t i = 0; i < vertices.shape[0]; i++) {
            const double *v = (const double *)vertices.data + 3 * i;
            CHECK_NEAR(v[0] * v[0] + v[1] * v[1] + v[2] * v[2], 4, 1e-14);
        }
    }
}

void run_tests(void) {
    require_device();
    RUN(small_packed_meshes_must_keep_their_vertices_apart);
    RUN(small_welds_find_the_first_equal_vertex);
    RUN(small_icospheres_have_every_vertex_written);
}
