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

const recipe animate_recipes[] = {
    {"compose_transforms", 0x148acf66},
    {"scale_and_shift", 0x1e622ab9},
    {"convert_rotation", 0xba17a02e, NULL, NULL, keep_one_form},
    {NULL},
};
