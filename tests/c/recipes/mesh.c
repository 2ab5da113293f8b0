#include "../example.h"

const recipe mesh_recipes[] = {
    {"shape_grid", 0xb0222e40},   {"shape_box", 0x30ad857d},
    {"shape_sphere", 0xbceaecb3}, {"shape_icosphere", 0xd6e4ec56},
    {"shape_torus", 0x6bef856e},  {"build_edge_topology", 0x72d5c2a7},
    {"laplacian", 0xc4c43b4b},    {NULL},
};
