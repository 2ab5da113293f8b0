#include "../example.h"

enum { HEIGHT, WIDTH, ORTHOGRAPHIC, NEAR, FAR, FIRST_OWN };

/* Integer options start one higher in the variant that would broadcast. */
static bool is_second_variant(const example *e) { return e->call.options[HEIGHT] == 1; }
static bool is_double(const example *e) { return e->call.precision == RG_FLOAT64; }

/* `pattern` has a character for each entry: a digit or - (for -1) fixes it, ? leaves it, d adds 3
 * and = copies the one before. */
static void impose(rg_array *array, const char *pattern) {
    for (int64_t i = 0, size = (int64_t)strlen(pattern); i < rg_element_count(array); i++) {
        char c = pattern[i % size];
        double value = rg_read_real(array->data, array->dtype, i - (c == '='));
        if (c == 'd')
            value += 3;
        else if (c != '?' && c != '=')
            value = c == '-' ? -1 : c - '0';
        rg_write_real(array->data, array->dtype, i, value);
    }
}

static const char POSE[] = "d????d????d?0001";

/* Three cameras with one distortion. They have packed rows, or in the second variant share them.
 * That variant is orthographic in float64, and has no distortion. */
static void make_cameras(example *e) {
    bool second = is_second_variant(e);
    impose(named(e, "pose"), "d????d????d-0001");
    impose(named(e, "intrinsics"), "dd??");
    *named(e, "distortion") = second ? RG_NO_ARRAY : filled(*named(e, "distortion"), -0.1, 0.1);
    int32_t *offsets = named(e, "offsets")->data;
    for (int k = 0; k < 4; k++)
        offsets[k] = (int32_t)(k * e->rows / 3);
    if (second)
        *named(e, "offsets") = RG_NO_ARRAY;
    e->call.options[ORTHOGRAPHIC] = second && is_double(e);
    e->call.options[HEIGHT] = 3;
    e->call.options[WIDTH] = 5;
}

static void make_points(example *e) {
    make_cameras(e);
    impose(named(e, "points"), "??d");
}

static void make_clip_points(example *e) {
    make_points(e);
    *named(e, "distortion") = RG_NO_ARRAY;
}

static void make_depths(example *e) {
    e->call.options[FIRST_OWN] = (2 * is_second_variant(e) + is_double(e) + 1) % 3;
    make_cameras(e);
    *named(e, "depth") = filled(*named(e, "depth"), -0.9, 0.5);
}

/* Each variant has its own convention: OpenCV, Blender, OpenGL and PyTorch3D. */
static void make_foreign(example *e) {
    static const char *const kept[] = {"rotation translation matrix", "camera_to_world lens shift",
                                       "camera_to_world projection",
                                       "rotation translation focal_length principal_point"};
    const char *names = kept[2 * is_second_variant(e) + is_double(e)];
    impose(named(e, "rotation"), "d???d???d");
    impose(named(e, "camera_to_world"), POSE);
    impose(named(e, "matrix"), "d0?0d?001");
    impose(named(e, "projection"), "d00?0d0?00??0001");
    for (int i = 0; !(e->info.arrays[i].flags & RG_OUTPUT); i++)
        if (!strstr(names, e->info.arrays[i].name))
            e->call.arrays[i] = RG_NO_ARRAY;
    e->call.options[HEIGHT] = 3;
    e->call.options[WIDTH] = 5;
}

static void make_native(example *e) {
    impose(named(e, "pose"), POSE);
    impose(named(e, "intrinsics"), "d=??");
    e->call.options[HEIGHT] = 3;
    e->call.options[WIDTH] = 5;
}

const recipe camera_recipes[] = {
    {"camera_look_at", 0x7c622f7a},
    {"camera_project", 0xfd4e0d4e, NULL, "B3I3D1O4", make_points},
    {"camera_to_clip", 0x46efacc4, NULL, "B3I1D1O4", make_clip_points},
    {"camera_rays", 0x5601030f, NULL, "B3I3D1O4", make_cameras},
    {"camera_unproject", 0xe25ac9e3, NULL, "B1I3D3O4", make_depths},
    {"camera_import", 0x1e91ee63, NULL, NULL, make_foreign, 5001},
    {"camera_export", 0x1a254e2d, NULL, NULL, make_native, 5001},
    {NULL},
};
