#include "../example.h"

static void one_mesh(example *e) {
    int32_t *offsets = NEW(int32_t, 3);
    offsets[2] = (int32_t)e->rows;
    *named(e, "offsets") = RG_ARRAY(offsets, 3);
}

static void few_vertices(example *e) { refill(e, "faces", 0, sqrt(3.0 * (double)e->rows)); }

/* The second item is empty. */
static rg_array three_items(int64_t rows) {
    int32_t *offsets = NEW(int32_t, 4);
    offsets[1] = offsets[2] = (int32_t)(rows / 3);
    offsets[3] = (int32_t)rows;
    return RG_ARRAY(offsets, 4);
}

/* So that faces share edges. */
static void use_few_vertices(example *e) { refill(e, "faces", 0, ceil(sqrt((double)e->rows))); }

static void spoil_faces(example *e) {
    refill(e, "faces", -1, (double)e->rows / 4);
    *named(e, "vertex_offsets") = *named(e, "face_offsets") = three_items(e->rows);
}

static void weigh_every_way(example *e) {
    e->call.options[1] += e->call.precision == RG_FLOAT32 && e->call.options[1] == 0 ? 2 : 0;
}

static void sample_three_items(example *e) {
    *named(e, "offsets") = three_items(e->rows);
    set_option(e, "count", (double)e->rows);
}

static void split_in_three(example *e) { *named(e, "offsets") = three_items(e->rows); }

static void count_by_rows(example *e) {
    set_option(e, "vertex_count", (double)e->rows);
    set_option(e, "edge_count", (double)e->rows);
}

/* Each vertex is joined to those up to two away, with edge 2 v + k from v to v + k + 1. */
static void join_near_vertices(example *e) {
    int32_t *starts = NEW(int32_t, e->rows + 1), *neighbors = NEW(int32_t, 4 * e->rows);
    int32_t *edges = NEW(int32_t, 4 * e->rows), count = 0;
    for (int32_t v = 0; v < e->rows; starts[++v] = count)
        for (int32_t other = RG_MAX(v - 2, 0); other < RG_MIN(v + 3, e->rows); other++)
            if (other != v) {
                neighbors[count] = other;
                edges[count++] = 2 * RG_MIN(v, other) + abs(v - other) - 1;
            }
    *named(e, "starts") = RG_ARRAY(starts, e->rows + 1);
    *named(e, "neighbors") = RG_ARRAY(neighbors, count);
    *named(e, "neighbor_edges") = RG_ARRAY(edges, count);
    named(e, "weights")->shape[0] *= 2;
    refill(e, "weights", 0.5, 2);
    split_in_three(e);
    if (e->call.options[1] != 0)
        *named(e, "areas") = RG_NO_ARRAY;
}

static void pair_faces(example *e) {
    use_few_vertices(e);
    *named(e, "offsets") = three_items(e->rows);
    set_option(e, "capacity", (double)e->rows * (e->call.precision == RG_FLOAT32 ? 1 : 20));
}

/* In float32 the surface does not fit. */
static void make_room(example *e) {
    double room = (double)e->rows * (e->call.precision == RG_FLOAT32 ? 1 : 40);
    set_option(e, "vertex_capacity", room);
    set_option(e, "face_capacity", room);
    refill(e, "values", -1, 1);
    refill(e, "level", 0, 0.2);
}

static void cross_a_grid(example *e) {
    rg_array *values = named(e, "values"), *positions = named(e, "positions");
    *values = (rg_array){NULL, values->dtype, 3, {2, 3, e->rows + 1}};
    *positions = (rg_array){NULL, values->dtype, 4, {2, 3, e->rows + 1, 3}};
    refill(e, "values", -1, 0);
    refill(e, "positions", -1, 1);
    refill(e, "level", 0, 0.2);
    int32_t *ends = named(e, "ends")->data;
    for (int64_t i = 0; i < e->rows; i++)
        ends[2 * i + 1] += 5 * (int32_t)(e->rows + 1);
    for (int64_t i = 4 * (e->rows + 1); i < 6 * (e->rows + 1); i++)
        rg_write_real(values->data, values->dtype, i,
                      rg_read_real(values->data, values->dtype, i) + 2);
}

static void split_some_edges(example *e) {
    use_few_vertices(e);
    count_by_rows(e);
}

static rg_array growing_offsets(int64_t count, int32_t least) {
    int32_t *offsets = NEW(int32_t, count + 1);
    for (int64_t i = 0; i < count; i++)
        offsets[i + 1] = offsets[i] + least + (int32_t)((i + 1) % 4);
    return RG_ARRAY(offsets, count + 1);
}

static void blend_few_rows(example *e) {
    rg_array starts = *named(e, "starts") = growing_offsets(e->rows, 0);
    named(e, "index")->shape[0] = named(e, "weights")->shape[0] = ((int32_t *)starts.data)[e->rows];
    refill(e, "index", -1, (double)e->rows);
    refill(e, "weights", -1, 1);
}

static void make_polygons(example *e) {
    rg_array offsets = *named(e, "offsets") = growing_offsets(e->rows, 3);
    named(e, "corners")->shape[0] = ((int32_t *)offsets.data)[e->rows];
    refill(e, "corners", 0, (double)e->rows);
}

const recipe mesh_recipes[] = {
    {"shape_grid", 0xb0222e40},
    {"shape_box", 0x30ad857d},
    {"shape_sphere", 0xbceaecb3},
    {"shape_icosphere", 0xd6e4ec56},
    {"shape_torus", 0x6bef856e},
    {"build_edge_topology", 0xc4f208e1, NULL, NULL, one_mesh},
    {"face_neighbors", 0x329ca2ee, NULL, NULL, few_vertices},
    {"validate_mesh", 0x0b8b14e0, NULL, NULL, spoil_faces, 9001},
    {"face_geometry", 0x96125e13},
    {"vertex_normals", 0xdb941a83, NULL, NULL, weigh_every_way},
    {"gather_faces", 0x79906c90, NULL, "C5", NULL, 30001},
    {"sample_surface", 0x90fc7009, NULL, NULL, sample_three_items, 9001},
    {"transform_points", 0x69ddec69, NULL, "B3", split_in_three},
    {"perspective_divide", 0xd75f9df9, NULL, NULL, NULL, 9001},
    {"vertex_neighbors", 0xdafc7c8f, NULL, NULL, count_by_rows, 9001},
    {"cotangent_weights", 0xf2fd2611, NULL, NULL, count_by_rows, 30001},
    {"fixed_cotangents", 0x025557a7, NULL, NULL, count_by_rows, 9001},
    {"laplacian", 0x3b85089e, NULL, NULL, join_near_vertices, 9001},
    {"face_costs", 0xb9cb73cd, NULL, NULL, split_in_three, 9001},
    {"edge_costs", 0x0d87373e, NULL, NULL, split_in_three},
    {"mesh_hinges", 0xb41b7591, NULL, NULL, pair_faces, 9001},
    {"hinge_costs", 0xb2a7887a, NULL, NULL, split_in_three, 9001},
    {"marching_cubes", 0xdda9137d, NULL, "X3Y4", make_room, 15001},
    {"marching_tetrahedra", 0xdfe176bf, NULL, NULL, make_room, 5001},
    {"level_crossings", 0xb235187d, NULL, "R1", cross_a_grid, 9001},
    {"subdivide", 0x9c686642, NULL, NULL, split_some_edges, 9001},
    {"blend_rows", 0x50fba15a, NULL, "C4", blend_few_rows, 9001},
    {"triangulate", 0x83939861, NULL, NULL, make_polygons, 9001},
    {"weld_vertices", 0x098274b0},
    {NULL},
};
