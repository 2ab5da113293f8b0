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

/* NEAR_FACES reach only pixels outside them, and rank by distance instead of depth. */
typedef enum figure_kind { SHARP_FACES, BLURRED_FACES, NEAR_FACES, DISCS } figure_kind;

/* Either `offsets` gives each image figures of its own, or each has all, with its own vertices. */
typedef struct rg_drawing {
    canvas window;
    figure_kind kind;
    int cull;
    double blur;
    const void *clip, *radii;
    const int32_t *faces, *offsets;
    int32_t clip_columns, vertex_count, figure_count, radius_count;
    /* Optional, [images, rows + 1, columns + 1]: how many pixels that matter lie above and left. */
    const int32_t *wanted_before;
    int32_t *ids;
    void *depths;
} rg_drawing;

/* Where an image's figures begin, if all images' are counted through. */
RG_KERNEL int64_t figures_before(const rg_drawing *d, int64_t image) {
    return d->offsets ? d->offsets[image] : image * d->figure_count;
}

/* Of a job's faces or discs, without its results. */
RG_KERNEL rg_drawing drawing_of(const rg_job *job, figure_kind kind, double blur) {
    const rg_port_data *ports = job->ports;
    rg_drawing d = {canvas_of(job), kind, CULL_NONE, blur, ports[DRAW_CLIP].value};
    d.radii = ports[DRAW_FIGURES].value;
    d.faces = (const int32_t *)ports[DRAW_FIGURES].value;
    d.offsets = (const int32_t *)ports[DRAW_OFFSETS].value;
    d.clip_columns = ports[DRAW_CLIP].width;
    d.vertex_count = (int32_t)rg_dim(&job->dims, 'V');
    d.figure_count = (int32_t)rg_dim(&job->dims, kind == DISCS ? 'V' : 'F');
    d.radius_count = (int32_t)ports[DRAW_FIGURES].length;
    return d;
}

#if RG_HOST
/* clang-format off */
#define RG_FACE_ARRAYS \
    RG_CLIP_ARRAY, {"faces", "F,3", 0, RG_INDEX, 'V'}, {"offsets", "O", RG_OPTIONAL, RG_INDEX}
#define RG_WINDOW_OPTIONS \
    RG_CANVAS_OPTIONS, {"rows", 0, 0, RG_LONGEST_SIDE, true}, \
    {"columns", 0, 0, RG_LONGEST_SIDE, true}
/* clang-format on */

/* For operations that begin with those. Sets the dimension Z to 1: as a port's `times`, that lets
 * a kernel pass over empty pixels. */
rg_status rg_resolve_drawing(const rg_call *call, int64_t layers, rg_plan *plan);
rg_status rg_check_face_offsets(const rg_call *call, const rg_plan *plan, rg_arena *arena);

/* Fills `ids` and `depths`. */
rg_status rg_draw(const rg_drawing *drawing, const rg_job *job, rg_arena *arena);

typedef rg_status rg_draw_function(const rg_drawing *drawing, const rg_watch *watch,
                                   rg_arena *arena);
#endif

#endif
