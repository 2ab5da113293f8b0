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
    refill(e, "solid_id", -1, 0.3);
    refill(e, "owner", -1, 0.5);
    named(e, "owner")->shape[0] = named(e, "receivers")->shape[0];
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
        if (row % 6 == 1) {
            kinds[3 * row + 1] = RG_TRANSMISSION;
            kinds[3 * row + 2] = RG_EXIT;
        }
        if (row % 3 == 0)
            kinds[3 * row + 1] = kinds[3 * row + row % 2 * 2] = RG_DIFFRACTION;
        else if (row % 6 == 2)
            kinds[3 * row] = kinds[3 * row + 2] = RG_DIFFRACTION;
        else
            wedges[2 * row + 1] = -1;
    }
}

static void choose_solids(example *e) {
    choose_walls(e);
    refill(e, "solid_id", -1, 1);
}

/* Exponents stay clear of 0, and so of differences that would be out of range. */
static void make_lobes(example *e) {
    refill(e, "diffuse", 0.1, 0.9);
    rg_array *diffuse = named(e, "diffuse");
    for (int64_t i = RG_DIFFUSE_FORWARD_EXPONENT; i < rg_element_count(diffuse);
         i += RG_DIFFUSE_WIDTH)
        for (int k = 0; k < 2; k++)
            rg_write_real(diffuse->data, diffuse->dtype, i + k,
                          (double)((i / 5 + 1 + k) % 3 * 2) + 0.2);
}

/* Two receivers share their patches, and float64 has too little room for many. */
static void surround_ends(example *e) {
    make_lobes(e);
    refill(e, "material_id", 0, 3.5);
    rg_array *receivers = named(e, "rx_centers");
    receivers->shape[0] = RG_MIN(e->rows, 20);
    size_t row = 3 * rg_dtype_size(receivers->dtype);
    if (receivers->shape[0] > 1)
        memcpy((char *)receivers->data + row, receivers->data, row);
    set_option(e, "diffuse_samples", 40);
    set_option(e, "capacity", e->call.precision == RG_FLOAT32 ? 5000 : 600);
}

static void fill_lists(example *e) {
    static const char *const lists[] = {"unscattered_interactions", "heads_interactions",
                                        "tails_interactions"};
    static const int32_t codes[] = {0, 0, RG_REFLECTION, RG_TRANSMISSION, RG_DIFFRACTION, RG_EXIT};
    for (int list = 0; list < 3; list++) {
        refill(e, lists[list], 0, 5.9);
        rg_array *kinds = named(e, lists[list]);
        for (int64_t i = 0; i < rg_element_count(kinds); i++)
            ((int32_t *)kinds->data)[i] = codes[((int32_t *)kinds->data)[i]];
    }
    refill(e, "places", 0, 0.5);
    set_option(e, "capacity", 1500);
}

static void choose_patches(example *e) {
    refill(e, "interactions", 0, 8.9);
    for (int64_t row = 0; row < e->rows; row += 2)
        ((int32_t *)named(e, "interactions")->data)[3 * row + row % 3] = RG_DIFFUSE;
    refill(e, "patches", 0, 0.5);
}

/* Both parts are on one side of their patch. */
static void make_parts(example *e) {
    make_materials(e);
    named(e, "diffuse")->shape[0] = named(e, "gain")->shape[0];
    make_lobes(e);
    refill(e, "frequency", 2e7, 4e7);
    refill(e, "thickness", 0.2, 1);
    refill(e, "slot", -0.5, 2.9);
    refill(e, "material", 0, 3.2);
    static const char *const positive[] = {"area", "head_arrival", "tail_departure", "head_tau",
                                           "tail_tau"};
    for (int k = 0; k < 5; k++)
        refill(e, positive[k], 0.1, 1);
    e->without_effect = "gain";
}

const recipe paths_recipes[] = {
    {"path_surfaces", 0x6ed9fa98, &scene_fixture, NULL, NULL, 100},
    {"transparent_faces", 0xc24dfbfa, &scene_fixture, "L5M3", choose_solids, 100},
    {"path_sequences", 0xbfc72d9b, &scene_fixture, "X5", launch_or_extend, 100},
    {"connect_paths", 0x7892868e, &scene_fixture, "T2K3H1X5", light_sequences, 100},
    {"evaluate_paths", 0xf643289f, &scene_fixture, "B3L5M3X6O2", mix_interactions, 1100},
    {"path_patches", 0x7e522f81, &scene_fixture, "T2M3", surround_ends, 100},
    {"join_paths", 0xc00f1b43, &scene_fixture, "T2R3P9B3K2O1", fill_lists, 100},
    {"split_paths", 0xab680c60, &scene_fixture, "B3O2", choose_patches, 1100},
    {"scatter_paths", 0x0da7271d, NULL, "B3L5M3", make_parts, 1100},
    {NULL},
};
