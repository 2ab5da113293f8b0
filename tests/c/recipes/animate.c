#include "raygrad/animate.h"
#include "../example.h"
#include "raygrad/deformation.h"

/* One source for each variant. The second variant has intrinsic angles about y, z and y. */
static void keep_one_form(example *e) {
    static const char *const sources[] = {"quaternion", "six", "euler", "matrix"};
    enum { THIRD_AXIS = 2, INTRINSIC };
    bool second = e->call.options[INTRINSIC] != 0;
    const char *source = sources[2 * second + (e->call.precision == RG_FLOAT64)];
    source = e->rows == 21 || (e->rows == 301 && !strcmp(source, "six")) ? "axis_angle" : source;
    for (int i = 0; !(e->info.arrays[i].flags & RG_OUTPUT); i++)
        if (strcmp(e->info.arrays[i].name, source) != 0)
            e->call.arrays[i] = RG_NO_ARRAY;
        else if (i == 0) /* it had one row */
            e->call.arrays[i] =
                filled((rg_array){NULL, e->call.precision, 3, {e->rows, 3, 3}}, -1, 1);
    e->call.options[THIRD_AXIS] = second ? 1 : 2;
}

/* Two roots, and children both before and after their parents. */
static void choose_parents(example *e) {
    static const int32_t parents[] = {3, -1, 0, 1, -1, 3};
    memcpy(named(e, "parents")->data, parents, sizeof parents);
}

/* Normals in the second variant, and points or tangents in the first. One run is empty. */
static void choose_runs(example *e) {
    int32_t rows = (int32_t)e->rows;
    const int32_t offsets[] = {0, rows / 7, rows / 7, rows / 2, rows};
    memcpy(named(e, "offsets")->data, offsets, sizeof offsets);
    bool is_double = e->call.precision == RG_FLOAT64;
    int kind = e->call.options[0] != 0 ? RG_NORMALS : RG_POINTS;
    kind = e->rows % 3 == 1 && is_double == (e->rows == 301) && !kind ? RG_TANGENTS : kind;
    set_option(e, "kind", kind);
    rg_array values = {NULL, e->call.precision, 2, {rows, kind == RG_TANGENTS ? 4 : 3}};
    *named(e, "values") = filled(values, -1, 1);
    refill(e, "matrices", -1, 1);
}

static rg_array random_array(const example *e, rg_array shape, double low, double high) {
    shape.dtype = shape.dtype ? shape.dtype : e->call.precision;
    return filled(shape, low, high);
}

/* Fewer frames of more vertices, as the rows allow. */
static int64_t vertex_count(const example *e) {
    return e->rows == 21 ? 701 : e->rows > 301 ? 3 : 19;
}

static void choose_shapes(example *e) {
    *named(e, "template") =
        random_array(e, (rg_array){.ndim = 2, .shape = {vertex_count(e), 3}}, -1, 1);
    *named(e, "deltas") =
        random_array(e, (rg_array){.ndim = 3, .shape = {6, vertex_count(e), 3}}, -1, 1);
}

/* Dense or sparse by turns, and with zeros among the weights of the first vertices. */
static void choose_skin(example *e) {
    bool is_dense = (e->call.precision == RG_FLOAT64) == (e->rows == 61 || e->rows == 21);
    int64_t count = vertex_count(e), slots = is_dense ? 6 : e->rows == 21 ? 4 : 5;
    int64_t frames = named(e, "vertices")->shape[0];
    *named(e, "vertices") =
        random_array(e, (rg_array){.ndim = 3, .shape = {frames, count, 3}}, -1, 1);
    refill(e, "transforms", -1, 1);
    refill(e, "inverse_bind", -1, 1);
    if (is_dense)
        *named(e, "inverse_bind") = RG_NO_ARRAY;
    rg_array weights = random_array(e, (rg_array){.ndim = 2, .shape = {count, slots}}, 0.05, 0.3);
    for (int64_t v = 0; v < count; v++) {
        rg_write_real(weights.data, weights.dtype, v * slots, 2);
        if (v < 17)
            rg_write_real(weights.data, weights.dtype, v * slots + 2, 0);
    }
    *named(e, "weights") = weights;
    *named(e, "joints") =
        is_dense ? RG_NO_ARRAY
                 : random_array(e, (rg_array){NULL, RG_INT32, 2, {count, slots}}, 0, 6);
}

/* The second variant loops and has quaternions. Each variant has linear and cubic keys. */
static void choose_keys(example *e) {
    rg_array *times = named(e, "times");
    for (int k = 0; k < 5; k++)
        rg_write_real(times->data, times->dtype, k, 1 + 0.4 * k + 0.05 * k * k);
    refill(e, "t", 0, 5);
    bool is_cubic = (e->call.precision == RG_FLOAT64) == (e->rows != 61 && e->rows != 21);
    set_option(e, "interpolation",
               is_cubic        ? RG_CUBIC_KEYS
               : e->rows == 21 ? RG_STEP_KEYS
                               : RG_LINEAR_KEYS);
    if (!is_cubic)
        *named(e, "in_tangents") = *named(e, "out_tangents") = RG_NO_ARRAY;
}

const recipe animate_recipes[] = {
    {"compose_transforms", 0x148acf66},
    {"make_transform", 0x5b058c65, .most_rows = 9000},
    {"scale_and_shift", 0x1e622ab9},
    {"convert_rotation", 0xba17a02e, NULL, NULL, keep_one_form},
    {"forward_kinematics", 0x029514fc, NULL, "J6", choose_parents, 3001},
    {"place_vectors", 0xf8d78799, NULL, "B2J3M6S4O5C3", choose_runs},
    {"blend_shapes", 0xaeeba020, NULL, "V1K6", choose_shapes, 9000},
    {"skin", 0x1596fc49, NULL, "V1J6K1", choose_skin, 3001},
    {"evaluate_barycentric", 0x6a0ea166, NULL, "V5F4L7", NULL, 9500},
    {"keyframes", 0x938b86ad, NULL, "T5C8", choose_keys, 8300},
    {NULL},
};
