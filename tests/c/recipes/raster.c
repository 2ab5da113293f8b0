#include "raygrad/raster.h"
#include "../example.h"
#include "raygrad/mesh.h"

/* Large examples get large images. */
static void choose_size(example *e) {
    set_option(e, "height", e->rows > 9999 ? 150 : 20);
    set_option(e, "width", e->rows > 9999 ? 260 : 23);
}

/* Runs of nearby vertices, of which a few are behind the camera or past the far plane. */
static void scatter_clip(example *e, bool batched) {
    rg_array *clip = named(e, "clip");
    *clip = (rg_array){
        NULL, clip->dtype, 2 + batched, {batched ? 2 : e->rows, batched ? e->rows : 4, 4}};
    *clip = filled(*clip, -1, 1);
    double center[2] = {0}, size = 1;
    for (int64_t i = 0; i < rg_element_count(clip); i += 4) {
        double v[4];
        for (int k = 0; k < 4; k++)
            v[k] = rg_read_real(clip->data, clip->dtype, i + k);
        if (i % 20 == 0) {
            memcpy(center, v, sizeof center);
            size = i % (e->rows > 9999 ? 4000 : 80) ? 2.4 / sqrt((double)e->rows + 9) : 1;
        }
        double w = size == 1 ? v[3] + 0.8 : 1.5 + v[3] / 4;
        const double placed[4] = {(center[0] + size * v[i % 20 ? 0 : 3]) * w,
                                  (center[1] + size * v[i % 20 ? 1 : 2]) * w, 1.2 * v[2] * w, w};
        for (int k = 0; k < 4; k++)
            rg_write_real(clip->data, clip->dtype, i + k, placed[k]);
    }
}

/* A strip of three faces on each run. */
static void make_strips(example *e) {
    rg_array *faces = named(e, "faces");
    faces->shape[0] = e->rows / 5 * 3;
    for (int32_t i = 0; i < 3 * faces->shape[0]; i++)
        ((int32_t *)faces->data)[i] = i / 9 * 5 + i / 3 % 3 + i % 3;
}

/* Half the examples are packed meshes in a window, and the others share their faces. */
static bool choose_batch(example *e, int64_t figures) {
    bool packed = e->call.options[2] != 0;
    int32_t *offsets = NEW(int32_t, 4);
    offsets[1] = offsets[2] = (int32_t)(figures / 3);
    offsets[3] = (int32_t)figures;
    *named(e, "offsets") = packed ? RG_ARRAY(offsets, 4) : RG_NO_ARRAY;
    choose_size(e);
    scatter_clip(e, !packed);
    set_option(e, "rows", packed ? e->call.options[0] - 2 : 0);
    set_option(e, "columns", 0);
    set_option(e, "layers", packed ? 2 : 0);
    return packed;
}

static void draw_strips(example *e) {
    make_strips(e);
    bool packed = choose_batch(e, named(e, "faces")->shape[0]);
    set_option(e, "blur_px", packed && e->rows < 9999 ? 1.3 : 0);
}

static void draw_dots(example *e) {
    (void)choose_batch(e, e->rows);
    refill(e, "radius_px", 0, e->rows > 9999 ? 1.5 : 6);
}

static void choose_domain(example *e) {
    rg_array *attributes = named(e, "attributes");
    bool per_vertex = e->call.options[0] == RG_PER_VERTEX;
    bool per_face = !per_vertex && e->call.precision == RG_FLOAT32;
    set_option(e, "per", per_face ? RG_PER_FACE : e->call.options[0]);
    rg_array shape = {NULL, attributes->dtype, 2, {e->rows + 1, per_vertex ? 6 : 3, 2}};
    shape.ndim += !per_vertex && !per_face;
    *attributes = filled(shape, -1, 1);
    *named(e, "faces") =
        filled((rg_array){NULL, RG_INT32, 2, {e->rows + 1, 3}}, 0, (double)e->rows);
}

static void draw_first(example *e) {
    make_strips(e);
    choose_size(e);
    bool batched = e->call.options[2] != 0;
    scatter_clip(e, batched);
    const double *o = e->call.options;
    rg_array pixels = {NULL, RG_INT32, 3, {2, (int64_t)(o[0] - o[2]), (int64_t)(o[1] - o[3]), 3}};
    if (!batched)
        memmove(pixels.shape, pixels.shape + 1, sizeof *pixels.shape * (size_t)pixels.ndim--);
    rg_rasterization drawn = {*named(e, "clip"), *named(e, "faces"), .height = o[0],
                              .width = o[1],     .top = o[2],        .left = o[3]};
    *named(e, "face") = drawn.face = filled(pixels, 0, 1);
    pixels.dtype = e->call.precision;
    *named(e, "depth") = drawn.depth = filled(pixels, 0, 1);
    pixels.ndim++;
    *named(e, "color") = filled(pixels, 0, 1);
    named(e, "neighbors")->shape[0] = drawn.faces.shape[0];
    OK(rg_rasterize(&drawn, roomy_context()));
    OK(rg_mesh_face_neighbors(&(rg_face_neighbors){drawn.faces, *named(e, "neighbors")},
                              roomy_context()));
    set_option(e, "blend", e->call.precision == RG_FLOAT64 || batched);
}

const recipe raster_recipes[] = {
    {"rasterize", 0xfb51e913, NULL, "B1D4", draw_strips, 12000},
    {"rasterize_points", 0x4e94e713, NULL, "B1D4", draw_dots, 12000},
    {"interpolate", 0xad223d48, NULL, "C1", choose_domain},
    {"antialias", 0xe52e3000, NULL, "B1D4C1", draw_first, 12000},
    {"outline_silhouette", 0xe10f8e89, NULL, "B1D4", draw_strips, 4000},
    {"product_silhouette", 0x30fc049a, NULL, "B1D4", draw_strips, 4000},
    {NULL},
};
