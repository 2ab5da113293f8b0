#include "../example.h"

static bool is_broadcast(const example *e) { return e->call.arrays[0].shape[0] != e->rows; }

static void points_or_rays(example *e) {
    if (!is_broadcast(e))
        *named(e, "directions") = *named(e, "tmax") = RG_NO_ARRAY;
}

static void sometimes_confined(example *e) {
    if (!is_broadcast(e))
        *named(e, "shapes") = RG_NO_ARRAY;
}

const recipe scene_recipes[] = {
    {"intersect", 0x95d964cf, &scene_fixture},
    {"shadow_test", 0x86087498, &scene_fixture},
    {"spawn", 0xfb134426, &scene_fixture},
    {"global_geometry", 0xcf0b1799, &scene_fixture},
    {"edge_topology", 0x371b186f, &scene_fixture},
    {"triangle_edge_indices", 0x1cc821e1, &scene_fixture},
    {"edge_adjacent_faces", 0x5ee8fc17, &scene_fixture},
    {"edge_info", 0xce142e3d, &scene_fixture},
    {"nearest_edge", 0xe332068f, &scene_fixture, NULL, points_or_rays},
    {"nearest_edges", 0xe21dfcfe, &scene_fixture, NULL, points_or_rays},
    {"closest_point", 0x32887a59, &scene_fixture, NULL, sometimes_confined},
    {"winding_number", 0x412aef0f, &scene_fixture, NULL, sometimes_confined, 3001},
    {NULL},
};
