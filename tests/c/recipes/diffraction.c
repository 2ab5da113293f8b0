#include "../harness.h"
#include "walls.h"

static void write3(rg_array *array, int64_t row, const double *v) {
    for (int k = 0; k < 3; k++)
        rg_write_real(array->data, array->dtype, 3 * row + k, v[k]);
}

/* Skew edges across the x axis, one after another, of sharp wedges and of sheets. */
static void make_wedges(example *e) {
    for (int64_t i = 0; i < rg_element_count(named(e, "start")) / 3; i++) {
        double start[3], end[3], any[3], edge[3], n0[3], n1[3];
        for (int k = 0; k < 3; k++) {
            double center = uniform(-0.3, 0.3) + (k ? 0 : 0.6 * (double)(i % 3 - 1));
            double half = k == 1 ? uniform(1, 2) : uniform(-0.4, 0.4);
            start[k] = center - half;
            end[k] = center + half;
            edge[k] = half / 1.5;
            any[k] = uniform(-1, 1);
        }
        for (int k = 0; k < 3; k++)
            n0[k] = edge[(k + 1) % 3] * any[(k + 2) % 3] - edge[(k + 2) % 3] * any[(k + 1) % 3];
        double opening = below(4) ? uniform(0.1, 2) : 0;
        for (int k = 0; k < 3; k++)
            n1[k] = opening * (edge[(k + 1) % 3] * n0[(k + 2) % 3] -
                               edge[(k + 2) % 3] * n0[(k + 1) % 3]) -
                    n0[k];
        write3(named(e, "start"), i, start);
        write3(named(e, "end"), i, end);
        write3(named(e, "n0"), i, n0);
        write3(named(e, "n1"), i, n1);
    }
}

/* The variant with every option has a Jones field. The other has a polarization and a mirror. */
static void make_chains(example *e) {
    make_materials(e);
    make_wedges(e);
    refill(e, "source", -1.5, 0);
    refill(e, "target", 0, 1.5);
    refill(e, "material_id", -0.03, 3.03);
    refill(e, "mirror_material_id", 0, 3.1);
    refill(e, "mirror_point", 2, 4);
    refill(e, "mirror_normal", 0.2, 1);
    refill(e, "tx_power", 1, 4);
    /* Long waves give fields that are large beside the tests' tolerances. */
    refill(e, "frequency", 1e7, 2e7);
    refill(e, "sigma", 1e-4, 1e-3);
    refill(e, "thickness", 0.3, 2);
    *named(e, "fractions") = RG_NO_ARRAY;
    if (!e->call.options[0]) {
        *named(e, "incident_field") = RG_NO_ARRAY;
        return;
    }
    *named(e, "tx_polarization") = RG_NO_ARRAY;
    *named(e, "mirror_point") = *named(e, "mirror_normal") = RG_NO_ARRAY;
    *named(e, "mirror_material_id") = RG_NO_ARRAY;
}

static void make_paths(example *e) {
    rg_array fractions = filled(*named(e, "fractions"), 0, 1.05);
    make_chains(e);
    if (!e->call.options[0])
        *named(e, "fractions") = fractions;
}

static void make_angles(example *e) {
    refill(e, "exterior_angle", 4, 6.28);
    refill(e, "source_azimuth", 0, 4.5);
    refill(e, "target_azimuth", 0, 5);
    refill(e, "frequency", 2e8, 4e8);
    refill(e, "beta", 0.3, 3);
}

const recipe diffraction_recipes[] = {
    {"transition_function", 0x74767080},
    {"wedge_coefficient", 0x12f7c73d, NULL, NULL, make_angles, 10001},
    {"wedge_normals", 0xe077700a},
    {"wedge_field", 0x33f280b8, NULL, "L5M3", make_paths, 2001},
    {"wedge_chain_field", 0x5f2a88cc, NULL, "L5M3K3", make_chains, 1001},
    {NULL},
};
