#include "../example.h"

static void one_mesh(example *e) {
    int32_t *offsets = NEW(int32_t, 3);
    offsets[2] = (int32_t)e->rows;
    *named(e, "offsets") = RG_ARRAY(offsets, 3);
}

static void few_vertices(example *e) { refill(e, "faces", 0, sqrt(3.0 * (double)e->rows)); }

const recipe mesh_recipes[] = {
    {"shape_grid", 0xb0222e40},
    {"shape_box", 0x30ad857d},
    {"shape_sphere", 0xbceaecb3},
    {"shape_icosphere", 0xd6e4ec56},
    {"shape_torus", 0x6bef856e},
    {"build_edge_topology", 0xc4f208e1, NULL, NULL, one_mesh},
    {"face_neighbors", 0x329ca2ee, NULL, NULL, few_vertices},
    {"laplacian", 0xc4c43b4b},
    {"weld_vertices", 0x098274b0},
    {NULL},
};
