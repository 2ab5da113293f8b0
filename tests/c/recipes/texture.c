#include "raygrad/texture.h"
#include "../example.h"

static void choose_image(example *e) {
    rg_array *image = named(e, "image");
    bool is_even = e->call.options[0] != 0;
    rg_array shape = {NULL, image->dtype, 4, {RG_MIN(e->rows, 2), is_even ? 8 : 7, e->rows + 3, 3}};
    shape.shape[3] += !is_even && image->dtype == RG_FLOAT64 ? 2 : 0;
    *image = filled(shape, -1, 1);
    set_option(e, "levels", is_even ? 3 : 0);
}

/* Cube maps by derivatives, and flat textures by derivatives or by lod. */
static void choose_texture(example *e) {
    rg_dtype type = e->call.precision;
    bool is_flat = e->call.options[0] != 0, by_lod = is_flat && type == RG_FLOAT32;
    int64_t rows = e->rows, columns = is_flat ? 2 : 3;
    int height = is_flat ? 13 : 5, width = is_flat ? 50 : 5;
    *named(e, "uv") = filled((rg_array){NULL, type, 2, {rows, columns}}, -1.2, 1.7);
    *named(e, "derivatives") = by_lod ? RG_NO_ARRAY
                                      : filled((rg_array){NULL, type, 3, {rows, 2, columns}},
                                               is_flat ? -0.1 : -1, is_flat ? 0.1 : 1);
    *named(e, "lod") = by_lod ? filled(*named(e, "lod"), -1, 3) : RG_NO_ARRAY;
    rg_array texels = is_flat ? (rg_array){NULL, type, 2, {650 + 150 + 36, 5}}
                              : (rg_array){NULL, type, 3, {6, 25 + 4 + 1, 3}};
    *named(e, "texels") = filled(texels, -1, 1);
    *named(e, "border") = is_flat ? filled((rg_array){NULL, type, 1, {5}}, -1, 1) : RG_NO_ARRAY;
    set_option(e, "height", height);
    set_option(e, "width", width);
    set_option(e, "levels", 3);
    set_option(e, "wrap_u", by_lod ? RG_WRAP_MIRROR : RG_WRAP_REPEAT);
    set_option(e, "wrap_v", RG_WRAP_BORDER);
    set_option(e, "bias", -0.3);
}

static void choose_grid(example *e) {
    *named(e, "grid") = filled((rg_array){NULL, e->call.precision, 4, {9, 8, 11, 4}}, -1, 1);
    refill(e, "points", -1.1, 1.1);
}

/* Half the examples are packed, and have one density and their own depths. */
static void choose_rays(example *e) {
    rg_dtype type = e->call.precision;
    bool packed = named(e, "density")->shape[0] != e->rows;
    rg_array samples = {NULL, type, 2, {e->rows, 3, 3}};
    if (packed)
        samples = (rg_array){NULL, type, 1, {e->rows, 6}};
    *named(e, "density") = filled(packed ? *named(e, "density") : samples, packed ? 1 : -0.5, 3);
    *named(e, "step") = filled(samples, 0, 0.5);
    *named(e, "t") = packed ? filled(samples, 0, 2) : RG_NO_ARRAY;
    samples.ndim++;
    *named(e, "colors") = filled(samples, 0, 1);
    int32_t rays = (int32_t)e->rows / 4 + 1, *offsets = NEW(int32_t, rays + 1);
    for (int32_t i = 1; i <= rays; i++)
        offsets[i] = i == rays ? (int32_t)e->rows : i / 2 * 8;
    *named(e, "offsets") = packed ? RG_ARRAY(offsets, rays + 1) : RG_NO_ARRAY;
}

static void choose_discs(example *e) {
    bool layered = e->call.options[0] != 0;
    rg_array samples = {NULL, RG_INT32, 1 + layered, {e->rows, 3}};
    *named(e, "index") = filled(samples, -1, 7);
    samples.dtype = e->call.precision;
    *named(e, "dist2") = filled(samples, 0, 2);
    *named(e, "depths") = filled(samples, -1, 1);
    *named(e, "radius_px") = filled((rg_array){NULL, samples.dtype, 1, {layered ? 7 : 1}}, 1, 2);
}

const recipe texture_recipes[] = {
    {"texture_pyramid", 0x0180ba6b, NULL, "H1W1C1", choose_image, 3001},
    {"texture", 0x21000396, NULL, "D2C1K1Z1", choose_texture},
    {"sample_grid", 0x6dc36cca, NULL, "C1", choose_grid, 9000},
    {"render_volume", 0xcb66a9bd, NULL, "C1", choose_rays, 20000},
    {"blend_points", 0x4179c7c7, NULL, "V7C3", choose_discs, 9000},
    {NULL},
};
