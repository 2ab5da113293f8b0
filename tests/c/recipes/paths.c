#include "raygrad/paths.h"
#include "walls.h"

static void choose_walls(example *e) {
    make_materials(e);
    refill(e, "material_id", 0, 3.5);
}

/* Rims of sheets, which any direction can reach; long enough to hold their edge points. */
static void make_wedges(example *e, double reach) {
    static const char *const names[] = {"start", "end", "n0", "n1"};
    rg_array *parts[4];
    for (int k = 0; k < 4; k++)
        parts[k] = named(e, names[k]);
    for (int64_t i = 0; i < 3 * parts[0]->shape[0]; i++) {
        double values[4] = {uniform(-1, 1), 0, uniform(-1, 1), 0};
        values[1] = values[0];
        if (i % 3 == i / 3 % 3) {
            values[0] = -(values[1] = reach);
            values[2] = 0;
        }
        values[3] = -values[2];
        for (int k = 0; k < 4; k++)
            rg_write_real(parts[k]->data, parts[k]->dtype, i, values[k]);
    }
}

static void find_surfaces(example *e) {
    make_wedges(e, 1);
    OK(rg_scene_path_surfaces(e->object, &(rg_path_surfaces){*named(e, "surface_id")},
                              roomy_context()));
}

/* The broadcast variant is exhaustive, and float64 has too little room. */
static void launch_or_extend(example *e) {
    find_surfaces(e);
    named(e, "transmitters")->shape[0] = RG_MIN(e->rows, 3);
    set_option(e, "max_depth", 2);
    set_option(e, "samples", 200);
    set_option(e, "diffraction_order", 2);
    set_option(e, "capacity", e->call.precision == RG_FLOAT32 ? 20000 : 700);
}

static void light_sequences(example *e) {
    find_surfaces(e);
    named(e, "receivers")->shape[0] = RG_MIN(e->rows, 20);
    rg_array *sequences = named(e, "sequences");
    sequences->shape[0] = 1000;
    *sequences = filled(*sequences, 0, 0);
    rg_path_sequences rays = {*named(e, "transmitters"),
                              *named(e, "surface_id"),
                              *named(e, "transparent"),
                              {*named(e, "start"), *named(e, "end"), *named(e, "n0"),
                               *named(e, "n1"), *named(e, "prim0"), *named(e, "prim1")},
                              *sequences,
                              .reflection = 1,
                              .diffraction_order = 2,
                              .max_depth = 2,
                              .samples = 100,
                              .capacity = 1000};
    OK(rg_scene_path_sequences(e->object, &rays, roomy_context()));
    CHECK(((int32_t *)sequences->data)[4] >= 0); /* they have fitted */
    set_option(e, "line_of_sight", e->call.precision == RG_FLOAT32);
    set_option(e, "capacity", 4000);
}

/* Long waves give large values, which differences can check. */
static void mix_interactions(example *e) {
    choose_walls(e);
    refill(e, "frequency", 2e7, 4e7);
    refill(e, "thickness", 0.2, 1);
    make_wedges(e, 30);
    rg_array *n1 = named(e, "n1"); /* a sheet's exterior angle is held at a whole turn */
    for (int64_t i = 0; i < rg_element_count(n1); i += 3) {
        int64_t next = i + (i / 3 + 1) % 3, last = i + (i / 3 + 2) % 3;
        double a = rg_read_real(n1->data, n1->dtype, next),
               b = rg_read_real(n1->data, n1->dtype, last);
        rg_write_real(n1->data, n1->dtype, next, a + 0.3 * b);
        rg_write_real(n1->data, n1->dtype, last, b - 0.3 * a);
    }
    static const int32_t codes[] = {RG_NO_INTERACTION, RG_REFLECTION, RG_TRANSMISSION,
                                    RG_DIFFRACTION};
    refill(e, "interactions", 0, 3.8);
    int32_t *kinds = named(e, "interactions")->data;
    for (int64_t i = 0; i < rg_element_count(named(e, "interactions")); i++)
        kinds[i] = codes[kinds[i]];
    int32_t *wedges = named(e, "wedge_ids")->data;
    for (int64_t row = 0; row < named(e, "wedge_ids")->shape[0]; row++) {
        if (row % 3 == 0)
            kinds[3 * row + 1] = kinds[3 * row + row % 2 * 2] = RG_DIFFRACTION;
        else
            wedges[2 * row + 1] = -1;
    }
}

const recipe paths_recipes[] = {
    {"path_surfaces", 0x6ed9fa98, &scene_fixture, NULL, NULL, 100},
    {"transparent_faces", 0x378d4922, &scene_fixture, "L5M3", choose_walls, 100},
    {"path_sequences", 0xbfc72d9b, &scene_fixture, "X5", launch_or_extend, 100},
    {"connect_paths", 0x8bf1d492, &scene_fixture, "T2K3H1X5", light_sequences, 100},
    {"evaluate_paths", 0x6eb9fdfe, &scene_fixture, "B3L5M3X6O2", mix_interactions, 1100},
    {NULL},
};
