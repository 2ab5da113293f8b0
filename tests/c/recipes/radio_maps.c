#include "walls.h"

#define WRITE(e, name, values) write_values(e, name, values, sizeof(values) / sizeof *(values))

static void write_values(example *e, const char *name, const double *values, size_t count) {
    rg_array *array = named(e, name);
    CHECK((int64_t)count == rg_element_count(array));
    for (size_t i = 0; i < count; i++)
        rg_write_real(array->data, array->dtype, (int64_t)i, values[i]);
}

/* The variants have every mix of a rectangle or faces, and a table or a formula. */
static void make_map(example *e) {
    static const double rectangle[] = {-2, -1.7, -0.4, 4, 0.3, 0.2, -0.1, 3.6, 0.3};
    bool is_broadcast = e->call.options[0] != 0; /* which adds 1 to each option */
    make_materials(e);
    refill(e, "material_id", 0, 3);
    refill(e, "position", 0.4, 0.5);
    refill(e, "precoding", 10, 40);
    WRITE(e, "rectangle", rectangle);
    if (is_broadcast == (e->call.precision == RG_FLOAT64))
        *named(e, "rectangle") = RG_NO_ARRAY;
    if (is_broadcast)
        *named(e, "table") = RG_NO_ARRAY;
    set_option(e, "pattern", e->call.precision == RG_FLOAT64 ? 3 : 2);
    set_option(e, "polarization_model", is_broadcast ? 1 : 2);
    set_option(e, "part", 0);
    set_option(e, "parts", 1);
    set_option(e, "columns", 40);
    set_option(e, "max_crossings", 2);
    set_option(e, "samples", (double)(e->rows < 1000 ? 5 * e->rows + 1 : e->rows));
}

static void make_ray_map(example *e) {
    static const double lobes[] = {0.5, 0.2, 0.6, 0.1, 0.1, 0.7, 0.6, 0.7,
                                   3,   2,   0.4, 0.3, 0.4, 1,   4};
    make_map(e);
    WRITE(e, "diffuse", lobes);
}

/* Each wedge is a right angle outside the scene's shapes, and faces the transmitter. */
static void make_edge_map(example *e) {
    make_map(e);
    static const double position[] = {0.2, 0.3, 3.5};
    WRITE(e, "position", position);
    static const double start[] = {-1, 1.8, 1.9, 1.9, -1, 1.7}, end[] = {1, 1.9, 1.8, 1.8, 1, 1.9};
    static const double n0[] = {0, 0, 1, 1, 0, 0}, n1[] = {0, -1, 0, 0, 0, -1};
    WRITE(e, "start", start);
    WRITE(e, "end", end);
    WRITE(e, "n0", n0);
    WRITE(e, "n1", n1);
    refill(e, "precoding", 100, 400);
    refill(e, "prim0", 0, 184);
    refill(e, "prim1", 0, 184);
}

static void choose_cells(example *e) { refill(e, "cell", 0, 3); }

static void make_powers(example *e) { refill(e, "rss", 0.1, 2); }

const recipe radio_maps_recipes[] = {
    {"radio_map_rays", 0xcd6fc59e, &scene_fixture, "L5M3P2A3T4H5", make_ray_map, 0,
     "position vertices transforms"},
    {"radio_map_edges", 0x32c021e9, &scene_fixture, "L5M3P2A3T4H5K2", make_edge_map, 0,
     "position start end n0 n1"},
    {"precoded_power", 0x81cc7634, NULL, "A3C3", choose_cells},
    {"combine_maps", 0x427edda4, NULL, "T3", NULL, 30001},
    {"serve_cells", 0x747d4e6e, NULL, "T3", make_powers, 3001},
    {NULL},
};
