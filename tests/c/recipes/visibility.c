#include "../example.h"
#include "raygrad/edge_sampling.h"

/* With one row for all, a wrong shape of the next array would be blamed on a later one. */
static void give_each_row_a_point(example *e) {
    named(e, "points")->shape[0] = e->rows;
    *named(e, "points") = filled(*named(e, "points"), -1, 1);
}

static void shorten_chains(example *e) {
    give_each_row_a_point(e);
    *named(e, "chain_length") = filled(*named(e, "chain_length"), -1, 5);
}

static void make_room_if_strict(example *e) { e->call.options[0] = e->call.options[2] ? 12 : 2; }

static void put_camera_behind(example *e) {
    rg_array *pose = named(e, "pose");
    for (int64_t i = 0; i < rg_element_count(pose); i++) {
        int entry = (int)(i % 16);
        double noise = entry < 12 ? 0.1 * rg_read_real(pose->data, pose->dtype, i) : 0;
        rg_write_real(pose->data, pose->dtype, i, noise + (entry % 5 == 0) - 3 * (entry == 11));
    }
}

/* The other variants have an orthographic camera, and creases. */
static void sample_an_image(example *e) {
    put_camera_behind(e);
    e->call.options[0] = (double)e->rows;
    e->call.options[2] = e->call.options[5] ? 0.6 : RG_NO_CREASES;
}

const recipe visibility_recipes[] = {
    {"visible", 0x31df8006, &scene_fixture, "K2"},
    {"visible_pair", 0xc564f431, &scene_fixture, "K1"},
    {"visible_chain", 0x24b542e2, &scene_fixture, "P4Q3K2", shorten_chains},
    {"visible_edge", 0x5487414c, &scene_fixture, "M3K2"},
    {"penetrate", 0x89c527f0, &scene_fixture, NULL, make_room_if_strict, 10001},
    {"sample_primary_edges", 0x76a87879, &scene_fixture, "C1", sample_an_image},
    {"sample_secondary_edges", 0x97420fae, &scene_fixture, NULL, NULL, 10001},
    {"primary_edge_motion", 0x92ca7ac1, &scene_fixture, NULL, put_camera_behind},
    {"secondary_edge_motion", 0x97d0b7a5, &scene_fixture, "K3", give_each_row_a_point, 30001},
    {NULL},
};
