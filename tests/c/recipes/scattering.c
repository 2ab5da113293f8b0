#include "walls.h"

/* Adds to one coordinate of each vector. */
static void shift(example *e, const char *name, int axis, double amount) {
    rg_array *array = named(e, name);
    for (int64_t i = axis; i < rg_element_count(array); i += 3)
        rg_write_real(array->data, array->dtype, i,
                      rg_read_real(array->data, array->dtype, i) + amount);
}

static void leave_out(example *e, const char *name) { *named(e, name) = RG_NO_ARRAY; }

/* The second variant has raised its whole-number options. */
static bool is_second(const example *e) { return e->call.options[0] != 0; }

/* An isotropic table and another, which overlap. */
static void pack_tables(example *e) {
    static int32_t dims[] = {3, 1, 4, 5, 2, 3, 3, 4}, offsets[] = {0, 12};
    named(e, "values")->shape[0] = 84;
    refill(e, "values", 0.5, 2);
    *named(e, "dims") = RG_ARRAY(dims, 2, 4);
    *named(e, "table_offset") = RG_ARRAY(offsets, 2);
    refill(e, "slot", -0.2, 2);
}

static void make_lookups(example *e) {
    pack_tables(e);
    shift(e, "wi", 2, 0.8);
    shift(e, "wo", 2, 0.8);
}

/* Any numbers will do for CDFs, as the bits must agree even so. */
static void make_draws(example *e) {
    shift(e, "wi", 2, 0.8);
    refill(e, "uniforms", 0, 1);
}

static void make_samples(example *e) {
    pack_tables(e);
    shift(e, "normal", 2, 2);
    shift(e, "position", 2, -2.5);
    refill(e, "area", 500, 1000);
    refill(e, "scale", 0.01, 0.02);
    if (is_second(e)) {
        named(e, "source")->shape[0] = 1;
        refill(e, "source", -1, 1);
        leave_out(e, "tangent");
    }
}

static void make_ensemble(example *e) {
    make_samples(e);
    refill(e, "frequency", 2e8, 4e8);
    refill(e, "incident_power", 0.2, 1);
    leave_out(e, is_second(e) ? "incident_power" : "tx_polarization");
    leave_out(e, is_second(e) ? "scale" : "frequency");
}

static void make_chains(example *e) {
    make_materials(e);
    refill(e, "before_material_id", 0, 3.1);
    refill(e, "after_material_id", 0, 3.1);
    refill(e, "before_depth", 0, 3);
    refill(e, "after_depth", 0, 4);
    if (is_second(e)) {
        leave_out(e, "before_depth");
        named(e, "after_normals")->shape[0] = 1;
        refill(e, "after_normals", -1, 1);
    }
}

static void make_chain_ensemble(example *e) {
    make_samples(e);
    make_chains(e);
    /* Every input must move the gain visibly, also where it is a path gain. */
    refill(e, "area", 20, 40);
    refill(e, "scale", 20, 40);
    if (is_second(e)) {
        leave_out(e, "scale");
        refill(e, "tx_polarization", -10, 10);
        refill(e, "rx_polarization", -10, 10);
    }
    e->call.options[0] = !is_second(e);
}

static void make_patches(example *e) {
    shift(e, "corners", 2, -3);
    refill(e, "uv", -0.1, 1.1);
    refill(e, "heights", -0.05, 0.05);
    named(e, "nodes")->shape[0] = 20;
    refill(e, "nodes", 0, 0.5);
    if (is_second(e))
        leave_out(e, "spreading");
    else
        leave_out(e, "nodes");
}

static void make_integrals(example *e) {
    make_patches(e);
    refill(e, "frequency", 2e8, 4e8);
}

static void make_realization(example *e) {
    make_patches(e);
    make_chains(e);
    refill(e, "material_id", 0, 3.1);
    refill(e, "cos_spec", -1, 1);
    if (is_second(e))
        leave_out(e, "cos_spec");
}

const recipe scattering_recipes[] = {
    {"scattering_table_eval", 0x68939398, NULL, "E1S2", make_lookups},
    {"scattering_distribution", 0x2ada712a, NULL, "I3A2O4B5"},
    {"scattering_table_sample", 0xaf2478d4, NULL, "I3A1O5B7", make_draws, 5001},
    {"scattering_table_pdf", 0x33e6cad6, NULL, "I3A2O4B5", NULL, 5001},
    {"scattering_ensemble", 0xb03adcdc, NULL, "E1S2", make_ensemble, 5001},
    {"chain_ensemble", 0xe3226097, NULL, "E1S2L5M3B2C3", make_chain_ensemble, 2101},
    {"patch_integral", 0x448e6d8e, NULL, "H5W7Q1", make_integrals, 301},
    {"chain_realization", 0x83fb03fa, NULL, "H5W7Q1L5M3B2C3", make_realization, 301},
    {NULL},
};
