#include "example.h"

rg_array filled(rg_array array, double low, double high) {
    array.data = temporary(rg_array_bytes(&array));
    for (int64_t i = 0, count = rg_element_count(&array); i < count; i++) {
        if (array.dtype == RG_INT32)
            ((int32_t *)array.data)[i] = (int32_t)floor(uniform(low, high));
        else if (array.dtype == RG_BOOL)
            ((bool *)array.data)[i] = below(8);
        else
            rg_write_real(array.data, array.dtype, i, isinf(low) ? low : uniform(low, high));
    }
    return array;
}

rg_array *named(example *e, const char *name) {
    for (int i = 0; i < e->info.array_count; i++) {
        const rg_array_spec *spec = &e->info.arrays[i];
        if (!(spec->flags & (RG_OUTPUT | RG_HELD)) && strcmp(spec->name, name) == 0)
            return &e->call.arrays[i];
    }
    const fixture *f = e->recipe->fixture;
    for (int i = 0; f && f->names[i]; i++)
        if (strcmp(f->names[i], name) == 0)
            return &e->held[i];
    fail(__FILE__, __LINE__, name);
}

void refill(example *e, const char *name, double low, double high) {
    *named(e, name) = filled(*named(e, name), low, high);
}

void set_option(example *e, const char *name, double value) {
    for (int i = 0; i < e->info.option_count; i++)
        if (strcmp(e->info.options[i].name, name) == 0)
            e->call.options[i] = value;
}

enum { SHAPES = 4, SPHERE_VERTICES = 42, GRID_VERTICES = 12, VERTEX_COUNT = 54, UV_COUNT = 12 };
enum { VERTICES, TRANSFORMS, UV, SPHERE_FACES, GRID_FACES };

static rg_array rows_of(rg_array array, int64_t first, int64_t count) {
    array.shape[0] = 1;
    array.data = (char *)array.data + (size_t)first * rg_array_bytes(&array);
    array.shape[0] = count;
    return array;
}

static void make_geometry(example *e, rg_dims *dims) {
    rg_dtype real = e->call.precision;
    rg_array *held = e->held;
    held[VERTICES] = filled((rg_array){NULL, real, 2, {VERTEX_COUNT, 3}}, 0, 0);
    held[TRANSFORMS] = filled((rg_array){NULL, real, 3, {SHAPES, 4, 4}}, -0.25, 0.25);
    held[UV] = filled((rg_array){NULL, real, 2, {UV_COUNT, 2}}, 0, 1);
    held[SPHERE_FACES] = RG_ARRAY(NEW(int32_t, 240), 80, 3);
    held[GRID_FACES] = RG_ARRAY(NEW(int32_t, 36), 12, 3);
    OK(rg_shape_icosphere(
        &(rg_icosphere){rows_of(held[VERTICES], 0, SPHERE_VERTICES), held[SPHERE_FACES], 1, 1.2},
        NULL));
    OK(rg_shape_grid(&(rg_grid){rows_of(held[VERTICES], SPHERE_VERTICES, GRID_VERTICES),
                                held[GRID_FACES], RG_NO_ARRAY, 2, 3, 3, 3},
                     NULL));
    for (int i = 0; i < 3 * VERTEX_COUNT; i++)
        rg_write_real(held[VERTICES].data, real, i,
                      rg_read_real(held[VERTICES].data, real, i) + uniform(-0.1, 0.1));
    for (int i = 0; i < 16 * SHAPES; i++) {
        double value = i % 16 < 12 ? rg_read_real(held[TRANSFORMS].data, real, i) : 0;
        rg_write_real(held[TRANSFORMS].data, real, i, value + (i % 16 % 5 ? 0 : i == 32 ? -1 : 1));
    }
    rg_set_dim(dims, 'S', SHAPES);
    rg_set_dim(dims, 'G', 184);
    rg_set_dim(dims, 'E', 286);
}

static void *build_scene(const example *e) {
    const rg_array *held = e->held;
    rg_scene *scene;
    OK(rg_scene_create(&(rg_scene_options){e->call.precision, .device = e->device}, &scene));
    OK(rg_scene_add_mesh(scene,
                         &(rg_mesh){copy_to(e->device, rows_of(held[VERTICES], 0, SPHERE_VERTICES)),
                                    held[SPHERE_FACES]},
                         NULL));
    OK(rg_scene_add_mesh(scene,
                         &(rg_mesh){rows_of(held[VERTICES], SPHERE_VERTICES, GRID_VERTICES),
                                    held[GRID_FACES], held[UV], .use_face_normals = true},
                         NULL));
    for (int shape = 0; shape < SHAPES; shape++) {
        rg_array transform = {
            rows_of(held[TRANSFORMS], shape, 1).data, e->call.precision, 2, {4, 4}};
        if (shape >= 2)
            OK(rg_scene_add_instance(scene, shape - 2, transform, NULL));
        OK(rg_scene_set_mesh_transform(scene, shape, transform, RG_WHOLE));
    }
    OK(rg_scene_prepare(scene, RG_EDGE_SEARCH | RG_WINDING));
    return scene;
}

static void destroy_scene(void *scene) { rg_scene_destroy(scene); }

const fixture scene_fixture = {
    {"vertices", "transforms", "uv"}, make_geometry, build_scene, destroy_scene};
