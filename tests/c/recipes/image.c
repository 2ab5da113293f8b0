#include "raygrad/image.h"
#include "../example.h"

static void resize(example *e, const char *name, int dimension, int64_t size, double low) {
    rg_array *array = named(e, name);
    array->shape[dimension] = size;
    array->ndim = RG_MAX(array->ndim, dimension + 1);
    *array = filled(*array, low, 1);
}

static bool is_double(const example *e) { return e->call.precision == RG_FLOAT64; }

/* The second variant encodes, and has alpha. */
static void choose_curve(example *e) {
    bool encodes = e->call.options[0] != 0;
    resize(e, "values", encodes, encodes ? 2 + 2 * is_double(e) : e->rows, -0.2);
}

/* The finish and the channels change with the variant and the rows. */
static void choose_grading(example *e) {
    int finish = (int)e->call.options[0] + 2 * (e->rows == 101 || (e->rows != 61 && is_double(e)));
    int channels = finish < RG_PREMULTIPLY ? 4 - !is_double(e) : 4 - 2 * !is_double(e);
    set_option(e, "finish", finish);
    resize(e, "image", 1, channels, 0.1);
    refill(e, "stops", -2, 2);
    if (channels < 3)
        *named(e, "matrix") = RG_NO_ARRAY;
}

static void choose_layers(example *e) {
    bool is_opaque = named(e, "top")->shape[0] != e->rows;
    resize(e, "top", 1, is_double(e) ? 4 : 2, 0);
    resize(e, "background", 1, (is_double(e) ? 4 : 2) - is_opaque, 0);
}

static void choose_squares(example *e) {
    resize(e, "image", 3, e->rows == 21 ? 1 : is_double(e) ? 5 : 3 + (e->call.options[0] == 2), -1);
}

/* A few of the images are long enough for the lanes' own path. */
static void choose_blur(example *e) {
    resize(e, "image", 2, e->rows == 21 ? 40 : 5, -1);
    refill(e, "sigma", 0.8, 2);
}

static void choose_warps(example *e) {
    bool is_shared = e->call.options[0] > 1;
    resize(e, "matrix", 0, is_shared ? 1 : e->rows, -1);
    rg_array *matrix = named(e, "matrix");
    for (int64_t i = 0; i < rg_element_count(matrix); i += 6) {
        rg_write_real(matrix->data, matrix->dtype, i, 2);
        rg_write_real(matrix->data, matrix->dtype, i + 4, -1.5);
    }
}

const recipe image_recipes[] = {
    {"convert_srgb", 0xb7300f96, NULL, NULL, choose_curve, 9000},
    {"grade_color", 0xc8c84385, NULL, "C4", choose_grading, 9000},
    {"composite_over", 0x781b6ea6, NULL, "C4D4", choose_layers, 9000},
    {"downsample", 0xd9e14f51, NULL, "H6W6C1", choose_squares, 1000},
    {"gaussian_blur", 0x797fabd9, NULL, "H3W1C3S1", choose_blur, 1000},
    {"warp_coordinates", 0x56edca71, NULL, "R2", choose_warps, 1000},
    {NULL},
};
