#include "../example.h"
#include "raygrad/render.h"

static bool is_double(const example *e) { return e->call.precision == RG_FLOAT64; }
static bool is_second(const example *e, int option) { return e->call.options[option] != 0; }

static void reshape(example *e, const char *name, int ndim, const int64_t *shape, double low,
                    double high) {
    rg_array *array = named(e, name);
    array->ndim = ndim;
    memcpy(array->shape, shape, sizeof *shape * (size_t)ndim);
    *array = filled(*array, low, high);
}

static void set_indices(example *e, const char *name, const int32_t *values, int64_t rows,
                        int64_t width) {
    reshape(e, name, 2, (int64_t[]){rows, width}, 0, 1);
    memcpy(named(e, name)->data, values, sizeof *values * (size_t)(rows * width));
}

static void set_column(rg_array *array, int64_t width, int column, double value) {
    for (int64_t i = column; i < rg_element_count(array); i += width)
        rg_write_real(array->data, array->dtype, i, value);
}

/* One lamp of each kind and one more, which makes two groups. With 21 rows, each is a frame. */
static void choose_lamps(example *e) {
    reshape(e, "lamps", 3, (int64_t[]){e->rows == 21 ? 21 : 1, 9, RG_LAMP_WIDTH}, -0.57, 0.57);
    for (int k = 0; k < 9; k++)
        ((int32_t *)named(e, "kinds")->data)[k] = (k + 1) % RG_LAMP_KINDS;
}

static void choose_material(example *e) {
    bool is_classic =
        is_second(e, 1) && (e->rows == 61 || e->rows == 101 ? !is_double(e) : is_double(e));
    if (is_classic)
        set_option(e, "kind", RG_CLASSIC);
    refill(e, "albedo", 0.1, 0.9);
    refill(e, "specular", 0.1, 0.9);
    refill(e, "width", 0.3, is_classic ? 9 : 0.95);
}

static void choose_lighting(example *e) {
    choose_lamps(e);
    choose_material(e);
    refill(e, "shadows", 0, 512);
    if (is_second(e, 1))
        *named(e, "shadows") = RG_NO_ARRAY;
}

static void choose_samples(example *e) {
    refill(e, "shadows", 0, 16);
    if (is_second(e, 0))
        *named(e, "shadows") = *named(e, "base") = RG_NO_ARRAY;
}

static void choose_placement(example *e) {
    int64_t rows = RG_MAX(e->rows, 1);
    reshape(e, "transforms", 3, (int64_t[]){rows, 4, 4}, -1, 1);
    reshape(e, "lights", 2, (int64_t[]){rows, RG_LAMP_WIDTH}, -1, 1);
    set_column(named(e, "lights"), RG_LAMP_WIDTH, 9, 0.2);
    set_column(named(e, "lights"), RG_LAMP_WIDTH, 10, 0.9);
}

static void choose_panorama(example *e) {
    reshape(e, "image", 3, (int64_t[]){e->rows, 7, 3}, 0, 1);
    set_option(e, "columns", 3 + 5 * is_double(e));
}

/* Neighboring faces have the same corners, so that some share a tangent. */
static void choose_corners(example *e) {
    static const char *const names[] = {"corners", "uv", "normals"};
    for (int k = 0; k < 3 && e->rows != 61; k++) {
        rg_array *array = named(e, names[k]);
        size_t bytes = rg_array_bytes(array) / (size_t)RG_MAX(e->rows, 1);
        for (int64_t face = 1; face < e->rows; face += 2)
            memcpy((char *)array->data + (size_t)face * bytes,
                   (char *)array->data + (size_t)(face - 1) * bytes, bytes * 2 / 3);
    }
    rg_array *authored = named(e, "authored");
    for (int64_t i = 3; i < rg_element_count(authored); i += 4)
        rg_write_real(authored->data, authored->dtype, i, i % 5 ? 0 : -1);
}

static void choose_spots(example *e) {
    choose_lamps(e);
    int64_t frames = e->rows == 21 ? 21 : 1;
    reshape(e, "pose", 3, (int64_t[]){frames, 4, 4}, -0.3, 0.3);
    for (int k = 0; k < 3; k++)
        set_column(named(e, "pose"), 16, 5 * k, 1);
    refill(e, "barycentric", 0.1, 0.6);
    rg_array *faces = named(e, "faces");
    for (int64_t i = 0; i < rg_element_count(faces); i++)
        ((int32_t *)faces->data)[i] = (int32_t)((i / 3 + i % 3 * (1 + i / 3 % 2)) % e->rows);
}

/* Texels hold a pyramid of 4 by 6, and then an image of 2 by 3. */
static void choose_factors(example *e) {
    enum { TEXELS = 24 + 6 + 1 + 6 };
#define PYRAMID(attribute, wrap) attribute, 0, 4, 6, 3, 1, 1, wrap, 0
#define IMAGE(attribute) attribute, 31, 2, 3, 1, 1, 0, 1, 2
    static const int32_t factors[][RG_FACTOR_COLUMNS] = {
        {RG_SLOT_ALBEDO, 3, 0, 1, PYRAMID(0, 0)},
        {RG_SLOT_ALBEDO, 3, 1, 1, 1},
        {RG_SLOT_WIDTH, 1, 2, 0, IMAGE(0)},
        {RG_SLOT_OPACITY, 1, 3, 0, 1},
        {RG_SLOT_NORMAL_TEXEL, 3, 0, 1, PYRAMID(1, 2)},
        {RG_SLOT_HEIGHTS, 1, 1, 0, IMAGE(0)},
        {RG_SLOT_HEIGHTS + 1, 1, 1, 0, IMAGE(0)},
        {RG_SLOT_HEIGHTS + 2, 1, 1, 0, IMAGE(0)},
        {RG_SLOT_HEIGHTS + 3, 1, 1, 0, IMAGE(0)},
        {RG_SLOT_EMISSION, 3, 2, 0, IMAGE(1)}};
    static const int32_t traits[][RG_TRAIT_COLUMNS] = {
        {RG_PRINCIPLED, RG_TWO_SIDED, 0, 4},
        {RG_METALLIC_ROUGHNESS, RG_TWO_SIDED | RG_NORMAL_MAPPED | RG_BUMP_MAPPED, 4, 5},
        {RG_CLASSIC, RG_NORMAL_MAPPED | RG_GREEN_FLIPPED, 2, 3},
        {RG_UNLIT, RG_TWO_SIDED, 9, 1}};
    set_indices(e, "factors", factors[0], 10, RG_FACTOR_COLUMNS);
    set_indices(e, "traits", traits[0], 4, RG_TRAIT_COLUMNS);
    reshape(e, "texels", 2, (int64_t[]){TEXELS, 4}, 0.4, 0.9);
    reshape(e, "attributes", 2, (int64_t[]){RG_MAX(e->rows, 1), 4}, 0.1, 0.9);
    set_option(e, "most_factors", 5);
}

static void choose_pixels(example *e) {
    choose_spots(e);
    choose_factors(e);
    refill(e, "materials", 0.5, 0.9);
    set_column(named(e, "materials"), RG_SLOT_CUTOFF + 1, RG_SLOT_CUTOFF, -1);
    refill(e, "shadows", 0, 512);
    refill(e, "barycentric_dxy", -0.9, 0.9);
    if (is_second(e, 0))
        *named(e, "shadows") = *named(e, "barycentric_dxy") = *named(e, "added") = RG_NO_ARRAY;
}

static void choose_labels(example *e) {
    set_option(e, "images", named(e, "face")->shape[0] == 21 ? 3 : 1);
}

const recipe shade_recipes[] = {
    {"shade", 0x69591673, NULL, "G1L9W1K8", choose_lighting, 9000},
    {"brdf", 0x1b88681d, NULL, "Q2", choose_material, 3000},
    {"integrate_light", 0x63b3f929, NULL, "Q3W1", choose_samples, 9000},
    {"place_lights", 0x0c573ef9, NULL, "K8", choose_placement, 3000},
    {"environment_lights", 0xd86aaac1, NULL, "W1", choose_panorama, 1000},
    {"sample_lights", 0x652162bc, NULL, "Q3", NULL, 3000},
    {"tangent_frames", 0x9c240ce3, NULL, "A3", choose_corners, 3000},
    {"choose_channels", 0x1dcbfe98, NULL, "C3", NULL, 9000},
    {"shade_fragments", 0x7c5f5f51, NULL, "G1L9W1K8B1M4J1E1C4D4S2Y3", choose_pixels, 9000},
    {"shadow_rays", 0x9d0fa025, NULL, "G1L9K8B1", choose_spots, 9000},
    {"mark_shadows", 0x6a8db1da, NULL, NULL, NULL, 9000},
    {"merge_layers", 0xa1807c4f, NULL, "K3", NULL, 9000},
    {"label_pixels", 0x1c6d1e89, NULL, NULL, choose_labels, 9000},
    {NULL},
};
