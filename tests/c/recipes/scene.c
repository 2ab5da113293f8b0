#include "../example.h"

const recipe scene_recipes[] = {
    {"intersect", 0x95d964cf, &scene_fixture},
    {"shadow_test", 0x86087498, &scene_fixture},
    {"spawn", 0xfb134426, &scene_fixture},
    {"global_geometry", 0xcf0b1799, &scene_fixture},
    {NULL},
};
