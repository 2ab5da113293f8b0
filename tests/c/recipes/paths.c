#include "raygrad/paths.h"
#include "walls.h"

static void set_option(example *e, const char *name, double value) {
    for (int i = 0; i < e->info.option_count; i++)
        if (strcmp(e->info.options[i].name, name) == 0)
            e->call.options[i] = value;
}

static void refill(example *e, const char *name, double low, double high) {
    *named(e, name) = filled(*named(e, name), low, high);
}

static void choose_walls(example *e) {
    make_materials(e);
    refill(e, "material_id", 0, 3.5);
}

static void find_surfaces(example *e) {
    OK(rg_scene_path_surfaces(e->object, &(rg_path_surfaces){*named(e, "surface_id")},
                              roomy_context()));
}

/* The broadcast variant is exhaustive, and the most rows overflow either search. */
static void launch_or_extend(example *e) {
    find_surfaces(e);
    named(e, "transmitters")->shape[0] = RG_MIN(e->rows, 40);
    set_option(e, "max_depth", 2);
    set_option(e, "samples", 200);
    set_option(e, "capacity", 4000);
}

static void light_sequences(example *e) {
    find_surfaces(e);
    rg_array *sequences = named(e, "sequences");
    sequences->shape[0] = 1000;
    *sequences = filled(*sequences, 0, 0);
    rg_path_sequences rays = {*named(e, "transmitters"),
                              *named(e, "surface_id"),
                              *named(e, "transparent"),
                              *sequences,
                              .max_depth = 2,
                              .samples = 100,
                              .capacity = 1000};
    OK(rg_scene_path_sequences(e->object, &rays, roomy_context()));
    set_option(e, "line_of_sight", e->call.precision == RG_FLOAT32);
    set_option(e, "capacity", 4000);
}

/* Nearly grazing steps would spoil the differences, so the ends are far from all faces. */
static void mix_interactions(example *e) {
    choose_walls(e);
    refill(e, "transmitters", 2, 3);
    refill(e, "receivers", -3, -2);
    refill(e, "interactions", 0, 3);
    int32_t *kinds = named(e, "interactions")->data;
    for (int64_t i = 0; i < rg_element_count(named(e, "interactions")); i++)
        kinds[i] = kinds[i] == 2 ? RG_TRANSMISSION : kinds[i];
}

const recipe paths_recipes[] = {
    {"path_surfaces", 0x6ed9fa98, &scene_fixture, NULL, NULL, 100},
    {"transparent_faces", 0x378d4922, &scene_fixture, "L5M3", choose_walls, 100},
    {"path_sequences", 0x21ee5367, &scene_fixture, NULL, launch_or_extend, 100},
    {"connect_paths", 0x3b709390, &scene_fixture, "T2K3H1", light_sequences, 100},
    {"evaluate_paths", 0x361cecf8, &scene_fixture, "B3L5M3", mix_interactions, 3001},
    {NULL},
};
