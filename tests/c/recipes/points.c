#include "../example.h"

/* A batch of two, or in float64 one cloud of four columns. */
static void make_cloud(example *e, rg_dims *dims) {
    bool batch = e->call.precision == RG_FLOAT32;
    rg_set_dim(dims, 'D', batch || strstr(e->info.name, "nearest") ? 3 : 4);
    rg_set_dim(dims, 'R', 400);
    rg_set_dim(dims, 'B', 1 + batch);
    e->held[0] = filled(rg_shaped_array(e->call.precision, "R,D", dims), -1, 1);
    int32_t *offsets = memcpy(NEW(int32_t, 3), (int32_t[]){0, 150, 400}, sizeof(int32_t[3]));
    e->held[1] = batch ? RG_ARRAY(offsets, 3) : RG_NO_ARRAY;
}

static void *build_index(const example *e) {
    rg_point_index *index;
    rg_array points = e->held[0];
    for (int i = 0; i < e->info.array_count; i++)
        if (e->call.arrays[i].dtype && !strcmp(e->info.arrays[i].name, "reference"))
            points = e->call.arrays[i];
    OK(rg_point_index_create(copy_to(e->device, points), e->held[1], &index));
    return index;
}

static void destroy_index(void *index) { rg_point_index_destroy(index); }

static const fixture cloud_fixture = {
    {"points", "offsets"}, make_cloud, build_index, destroy_index};

static void split_queries(example *e) {
    int32_t rows = (int32_t)named(e, "query")->shape[0], *offsets = NEW(int32_t, 3);
    offsets[1] = rows / 3;
    offsets[2] = rows;
    *named(e, "query_offsets") = e->held[1].dtype ? RG_ARRAY(offsets, 3) : RG_NO_ARRAY;
    *named(e, "reference") = e->held[0];
}

static void find_several(example *e) {
    split_queries(e);
    e->call.options[0] += 2;
    e->call.options[1] = 0;
}

static void give_each_its_slots(example *e) {
    split_queries(e);
    int64_t rows = named(e, "query")->shape[0];
    int32_t *starts = NEW(int32_t, rows + 1);
    for (int64_t i = 0; i < rows; i++)
        starts[i + 1] = starts[i] + (i % 50 == 20 ? 270 : (int32_t)(i + 2) % 4);
    *named(e, "starts") = RG_ARRAY(starts, rows + 1);
    e->call.options[0] = 0;
    e->call.options[2] = starts[rows];
}

static void start_in_items(example *e) {
    int32_t *start = NEW(int32_t, 2);
    start[0] = 17;
    start[1] = -1;
    *named(e, "start") = RG_ARRAY(start, e->held[1].dtype ? 2 : 1);
    e->call.options[0] = 160;
}

static void reduce_three_items(example *e) {
    int32_t *offsets = NEW(int32_t, 4);
    offsets[1] = offsets[2] = (int32_t)(e->rows / 3);
    offsets[3] = (int32_t)e->rows;
    *named(e, "offsets") = RG_ARRAY(offsets, 4);
    e->call.options[0] += e->call.precision == RG_FLOAT64 && e->call.options[0] != 0;
    e->without_effect = "base";
}

static void measure_every_way(example *e) {
    e->call.options[0] += e->call.precision == RG_FLOAT64 ? 2 : 0;
    e->call.options[1] = 1.5;
}

static rg_array two_items(const example *e) {
    int32_t *offsets = NEW(int32_t, 3);
    offsets[1] = (int32_t)(e->rows / 3);
    offsets[2] = (int32_t)e->rows;
    return e->held[1].dtype ? RG_ARRAY(offsets, 3) : RG_NO_ARRAY;
}

static void split_probes(example *e) { *named(e, "query_offsets") = two_items(e); }

static void split_faces(example *e) {
    *named(e, "face_offsets") = two_items(e);
    *named(e, "reference") = e->held[0];
}

static void repeat_points(example *e) {
    rg_array *points = named(e, "points");
    for (int64_t i = 0; i < rg_element_count(points); i++)
        rg_write_real(points->data, points->dtype, i,
                      rint(5 * rg_read_real(points->data, points->dtype, i)));
}

static void make_one_cloud(example *e, rg_dims *dims) {
    rg_set_dim(dims, 'D', e->call.precision == RG_FLOAT32 ? 3 : 2);
    e->held[0] = filled(rg_shaped_array(e->call.precision, "R,D", dims), -1, 1);
    if (e->rows > 20)
        rg_write_real(e->held[0].data, e->call.precision, 20, NAN);
}

static const fixture one_cloud_fixture = {
    {"reference"}, make_one_cloud, build_index, destroy_index};

static void size_own_points(example *e) { *named(e, "points") = e->held[0]; }

/* Each of the four variants takes one of the conversions that have a formula of their own. */
static void convert_four_ways(example *e) {
    static const int conversions[] = {RG_LOGARITHM_TO_SCALE, RG_OPACITY_TO_LOGIT,
                                      RG_LOGIT_TO_OPACITY, RG_SCALE_TO_LOGARITHM};
    e->call.options[0] =
        conversions[2 * (int)e->call.options[0] + (e->call.precision == RG_FLOAT64)];
    refill(e, "values", 0.1, 0.9);
}

static void round_some_splats(example *e) {
    rg_array *scales = named(e, "scales"), *normals = named(e, "normals");
    for (int64_t i = 0; i < 3 * e->rows; i++) {
        if (i % 6 < 3)
            rg_write_real(scales->data, scales->dtype, i, 0.5);
        if (i % 9 < 6)
            rg_write_real(normals->data, normals->dtype, i, 0);
    }
}

const recipe points_recipes[] = {
    {"distinct_points", 0x48fe5107, NULL, "D3", repeat_points, 20001},
    {"point_sizes", 0x3fdcb256, &one_cloud_fixture, NULL, size_own_points, 9001},
    {"convert_splat_values", 0xab506ee0, NULL, NULL, convert_four_ways, 9001},
    {"splat_discs", 0x0bb378bf, NULL, "K5H8", round_some_splats, 9001},
    {"nearest_by_l1", 0x365d7b2c, &cloud_fixture, NULL, split_probes, 5001},
    {"match_costs", 0xcfdba463, NULL, "D3", measure_every_way},
    {"reduce_items", 0x1a0c11db, NULL, "B3", reduce_three_items},
    {"nearest_to_faces", 0x3987d8f9, &cloud_fixture, NULL, split_faces, 5001},
    {"knn", 0xfdec52e2, &cloud_fixture, NULL, find_several, 30001},
    {"ball_query", 0xa39c3c47, &cloud_fixture, NULL, find_several, 30001},
    {"ball_pairs", 0x9781fac6, &cloud_fixture, NULL, give_each_its_slots, 3001},
    {"farthest_points", 0x53d92f02, &cloud_fixture, NULL, start_in_items},
    {NULL},
};
