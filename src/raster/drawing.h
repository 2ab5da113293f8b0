/* The search of rasterizing: which figures, faces or discs, are nearest at each pixel. */
#ifndef RG_RASTER_DRAWING_H
#define RG_RASTER_DRAWING_H

#include "raster/canvas.h"

enum { DRAW_ROWS = CANVAS_PLACE_OPTIONS, DRAW_COLUMNS, DRAW_LAYERS, DRAW_BLUR, DRAW_CULL };
enum { CULL_NONE, CULL_BACK, CULL_FRONT };

/* The ports of the search, and of the kernels that evaluate what it has found. */
enum {
    DRAW_CLIP,
    DRAW_FIGURES, /* faces, or the radii of discs */
    DRAW_OFFSETS,
    DRAW_ID,
    DRAW_DEPTH,
    DRAW_DISTANCE,
    DRAW_WEIGHTS,
    DRAW_SLOPES
};

typedef enum figure_kind { SHARP_FACES, BLURRED_FACES, DISCS } figure_kind;

/* Either `offsets` gives each image figures of its own, or each has all, with its own vertices. */
typedef struct rg_drawing {
    canvas window;
    figure_kind kind;
    int cull;
    double blur;
    const void *clip, *radii;
    const int32_t *faces, *offsets;
    int32_t clip_columns, vertex_count, figure_count, radius_count;
    int32_t *ids;
    void *depths;
} rg_drawing;

/* Where an image's figures begin, if all images' are counted through. */
RG_KERNEL int64_t figures_before(const rg_drawing *d, int64_t image) {
    return d->offsets ? d->offsets[image] : image * d->figure_count;
}

#if RG_HOST
/* Each fills `ids` and `depths`. */
typedef rg_status rg_draw_function(const rg_drawing *drawing, const rg_watch *watch,
                                   rg_arena *arena);
#endif

#endif
