#include "scene_diffraction.h"

#include "walls.h"

/* Half of the examples come with whole options that are one more than usual. */
static bool is_varied(const example *e) {
    bool varied = false;
    for (int i = 0; i < e->info.option_count; i++)
        varied |= e->call.options[i] != e->info.options[i].initial;
    return varied;
}

static void set_row(example *e, const char *name, int64_t row, double x, double y, double z) {
    const double values[3] = {x, y, z};
    for (int k = 0; k < 3; k++)
        rg_write_real(named(e, name)->data, e->call.precision, 3 * row + k, values[k]);
}

void make_wedge_search(example *e) { refill(e, "material_id", 0, 2); }
void make_wedge_table(example *e) { refill(e, "wedge_vertices", -1, 108); }

/* Ridges nearly along x, side by side. Face 0 looks toward -y. */
static void make_ridges(example *e) {
    for (int64_t i = 0; i < named(e, "start")->shape[0]; i++) {
        double y = 0.7 * (double)i - 1, z = uniform(1.6, 2.2), rise = uniform(0.1, 0.4);
        set_row(e, "start", i, 2.5, y + uniform(-0.1, 0.1), z);
        double x = uniform(-3, -1); /* apart, as arguments are evaluated in any order */
        set_row(e, "end", i, x, y, z + uniform(-0.1, 0.1));
        set_row(e, "n0", i, 0, -0.96, 0.28);
        set_row(e, "n1", i, 0, sqrt(1 - rise * rise), rise);
    }
}

static void scatter_points(example *e, const char *name, double y) {
    for (int64_t i = 0; i < named(e, name)->shape[0]; i++) {
        double x = uniform(-2, 2), shifted = y + uniform(-0.5, 0.5);
        set_row(e, name, i, x, shifted, uniform(-3, 3));
    }
}

/* The last source is an image. */
static void make_sources(example *e) {
    make_ridges(e);
    scatter_points(e, "source", -3);
    refill(e, "prefix_prim", -1, -1);
    int64_t slots = rg_element_count(named(e, "prefix_prim"));
    if (slots)
        ((int32_t *)named(e, "prefix_prim")->data)[slots - 1] = 85;
}

void make_lit_states(example *e) {
    make_sources(e);
    set_option(e, "probes", is_varied(e) ? 0 : 3);
}

void make_state_pairs(example *e) {
    make_ridges(e);
    set_option(e, "probes", is_varied(e) ? 0 : 3);
}

/* Fields are made strong, so that every derivative is large enough to check. */
static void make_inputs(example *e, bool varied) {
    make_sources(e);
    make_materials(e);
    refill(e, "material_id", -0.2, 3);
    refill(e, "source_power", 1000, 2000);
    refill(e, "polarization", -5000, 5000);
    refill(e, "source_field", -5000, 5000);
    *named(e, varied ? "polarization" : "source_field") = RG_NO_ARRAY;
    if (varied)
        *named(e, "states.source_id") = RG_NO_ARRAY;
    else
        named(e, "states.edge")->shape[1] = 1;
    set_option(e, "dipole", 1);
}

void make_dfr_paths(example *e) {
    bool varied = is_varied(e);
    make_inputs(e, varied);
    scatter_points(e, "receivers", 3);
    set_option(e, "fixed_lanes", varied && e->rows < 100);
}

static void make_grid(example *e, bool varied) {
    make_inputs(e, varied);
    static const double grid[] = {1, 3, -2, 3, -4, 3, 3, 2};
    memcpy(e->call.options, grid, sizeof grid);
    set_option(e, "lane_count", -1);
    set_option(e, "lane_offset", e->rows > 1 && varied);
}

/* Cones move their samples along with the inputs, which differences would see. */
void make_dfr_map(example *e) {
    bool varied = is_varied(e);
    make_grid(e, varied);
    bool follows_cones = e->call.precision == RG_FLOAT32;
    set_option(e, "finite_edges", varied && !follows_cones);
    set_option(e, "direct_samples", (double)e->rows);
    set_option(e, "keller_samples", follows_cones * (double)e->rows);
    set_option(e, "suffix_samples", follows_cones * (double)e->rows);
    set_option(e, "max_order", varied ? 3 : 0);
    e->without_effect = "vertices transforms"; /* but for the suffix */
}

void make_coherent_dfr_map(example *e) {
    bool varied = is_varied(e);
    make_grid(e, varied);
    refill(e, "edge_fraction", 0.2, 0.8);
    if (!varied || e->call.precision == RG_FLOAT64)
        *named(e, "edge_fraction") = RG_NO_ARRAY;
}
