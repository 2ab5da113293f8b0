/* The pixels of a call: a window of each image of a batch, with some layers at each pixel. */
#ifndef RG_RASTER_CANVAS_H
#define RG_RASTER_CANVAS_H

#include "base/job.h"
#include "math/real.h"

/* The first options of every operation on a canvas. Pixel centers are exact in float32. */
enum { CANVAS_HEIGHT, CANVAS_WIDTH, CANVAS_TOP, CANVAS_LEFT, CANVAS_PLACE_OPTIONS };
enum { RG_LONGEST_SIDE = 1 << 22 };

/* clang-format off */
#define RG_CANVAS_OPTIONS \
    {"height", 9, 1, RG_LONGEST_SIDE, true}, {"width", 19, 1, RG_LONGEST_SIDE, true}, \
    {"top", 0, 0, RG_LONGEST_SIDE, true}, {"left", 0, 0, RG_LONGEST_SIDE, true}
#define RG_CLIP_ARRAY {"clip", "B,V,D", RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL | RG_BY_CELL}
/* clang-format on */

/* The dimensions that hold its shape. */
#define CANVAS_IMAGES 'I'
#define CANVAS_ROWS 'Y'
#define CANVAS_COLUMNS 'X'
#define CANVAS_LAYERS 'K'

typedef struct canvas {
    int32_t height, width; /* of the whole image */
    int32_t top, left, rows, columns;
    int32_t images, layers;
} canvas;

RG_KERNEL canvas canvas_of(const rg_job *job) {
    const double *o = job->options;
    const rg_dims *d = &job->dims;
    canvas c = {(int32_t)o[CANVAS_HEIGHT],
                (int32_t)o[CANVAS_WIDTH],
                (int32_t)o[CANVAS_TOP],
                (int32_t)o[CANVAS_LEFT],
                (int32_t)rg_dim(d, CANVAS_ROWS),
                (int32_t)rg_dim(d, CANVAS_COLUMNS),
                (int32_t)rg_dim(d, CANVAS_IMAGES),
                (int32_t)rg_dim(d, CANVAS_LAYERS)};
    return c;
}

RG_KERNEL real center_at(ints pixel, int32_t size) {
    return RG_CONVERT(pixel + pixel + (1 - size), real) / splat((scalar)size);
}

/* The ndc of the centers of a window's columns and rows. */
RG_KERNEL real column_center(const canvas *c, ints column) {
    return center_at(column + c->left, c->width);
}

RG_KERNEL real row_center(const canvas *c, ints line) {
    return center_at(line + c->top, c->height);
}

typedef struct pixel {
    ints image, row, column, layer;
} pixel;

/* Takes the last digit, in base `size`, off the numbers *first + *ahead. */
RG_KERNEL ints take_digit(uint32_t *first, ints *ahead, int32_t size) {
    ints digit = *ahead + (int32_t)(*first % (uint32_t)size);
    *first /= (uint32_t)size;
    /* Lanes have no integer division. */
    *ahead = size < RG_LANES
                 ? RG_CONVERT((RG_CONVERT(digit, real) + R(0.5)) / splat((scalar)size), ints)
                 : pick_int(digit >= size, splat_int(1), splat_int(0));
    return digit - *ahead * size;
}

/* Where `count` consecutive elements of an [images, rows, columns, layers] array stand. */
RG_KERNEL pixel pixels_from(const canvas *c, int64_t first, int count) {
    uint32_t rest = (uint32_t)first;
    ints ahead = pick_int(lane_numbers() < count, lane_numbers(), splat_int(0));
    pixel p;
    p.layer = c->layers > 1 ? take_digit(&rest, &ahead, c->layers) : splat_int(0);
    p.column = take_digit(&rest, &ahead, c->columns);
    p.row = take_digit(&rest, &ahead, c->rows);
    p.image = ahead + (int32_t)rest;
    return p;
}

#if RG_HOST
#include "base/operation.h"

/* Sets the canvas's dimensions, and N. `images` is -1 and `layers` 0 to leave those axes out. */
rg_status rg_shape_canvas(const rg_call *call, int64_t images, int64_t rows, int64_t columns,
                          int64_t layers, rg_dims *dims);

/* For the input "B,V,D" of clip or ndc coordinates. */
rg_status rg_check_clip_shape(const rg_array *clip);
#endif

#endif
