#include "scene_diffraction.h"
#include "walls.h"

const recipe propagate_recipes[] = {
    {"wedge_topology", 0xe1ee3073, &scene_fixture, NULL, make_wedge_search},
    {"wedge_table", 0x29c71265, &scene_fixture, NULL, make_wedge_table},
    {"dfr_states", 0x069b4cfc, &scene_fixture, "K4B2", make_lit_states, 20001},
    {"dfr_state_pairs", 0x15ffd296, &scene_fixture, "K4O2H4T3", make_state_pairs, 20001},
    {"trace_dfr_paths", 0x7c1b2406, &scene_fixture, "K4T3B2Z8O2L5M3", make_dfr_paths, 3001},
    {"accum_dfr", 0x00d79ffb, &scene_fixture, "K4T3B2Z8O2H3L5M3", make_dfr_map, 3001},
    {"accum_dfr_coherent_direct", 0x8c4c3846, &scene_fixture, "K4T3B2O2L5M3", make_coherent_dfr_map,
     301},
    {NULL},
};
