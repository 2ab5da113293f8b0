#include "raygrad/animate.h"
#include "../example.h"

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

const recipe animate_recipes[] = {
    {"compose_transforms", 0x148acf66},
    {"scale_and_shift", 0x1e622ab9},
    {"convert_rotation", 0xba17a02e, NULL, NULL, keep_one_form},
    {"forward_kinematics", 0x029514fc, NULL, "J6", choose_parents, 3001},
    {"place_vectors", 0xf8d78799, NULL, "B2J3M6S4O5C3", choose_runs},
    {NULL},
};
