#include "../example.h"

/* With one chain for all rows, a wrong shape of the next array would be blamed on a later one. */
static void shorten_chains(example *e) {
    named(e, "points")->shape[0] = e->rows;
    *named(e, "points") = filled(*named(e, "points"), -1, 1);
    *named(e, "chain_length") = filled(*named(e, "chain_length"), -1, 5);
}

static void make_room_if_strict(example *e) { e->call.options[0] = e->call.options[2] ? 12 : 2; }

const recipe visibility_recipes[] = {
    {"visible", 0x31df8006, &scene_fixture, "K2"},
    {"visible_pair", 0xc564f431, &scene_fixture, "K1"},
    {"visible_chain", 0x24b542e2, &scene_fixture, "P4Q3K2", shorten_chains},
    {"visible_edge", 0x5487414c, &scene_fixture, "M3K2"},
    {"penetrate", 0x89c527f0, &scene_fixture, NULL, make_room_if_strict, 10001},
    {NULL},
};
