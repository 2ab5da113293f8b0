#include "raster/canvas.h"

rg_status rg_shape_canvas(const rg_call *call, int64_t images, int64_t rows, int64_t columns,
                          int64_t layers, rg_dims *dims) {
    const double *o = call->options;
    if (rows < 1 || columns < 1 || o[CANVAS_TOP] + (double)rows > o[CANVAS_HEIGHT] ||
        o[CANVAS_LEFT] + (double)columns > o[CANVAS_WIDTH])
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "a window of %lld by %lld pixels at (%.0f, %.0f) is empty or leaves the "
                       "image of %.0f by %.0f",
                       (long long)rows, (long long)columns, o[CANVAS_TOP], o[CANVAS_LEFT],
                       o[CANVAS_HEIGHT], o[CANVAS_WIDTH]);
    dims->batch_ndim = 0;
    if (images >= 0)
        dims->batch[dims->batch_ndim++] = images;
    dims->batch[dims->batch_ndim++] = rows;
    dims->batch[dims->batch_ndim++] = columns;
    if (layers)
        dims->batch[dims->batch_ndim++] = layers;
    images = images < 0 ? 1 : images;
    layers = RG_MAX(layers, 1);
    if ((double)RG_MAX(images, 1) * (double)(rows * columns) * (double)layers > INT32_MAX)
        return RG_FAIL(RG_OUT_OF_MEMORY,
                       "%lld images of %lld by %lld pixels in %lld layers pass the limit of 2^31 "
                       "for one call; draw a window at a time",
                       (long long)images, (long long)rows, (long long)columns, (long long)layers);
    rg_set_dim(dims, CANVAS_IMAGES, images);
    rg_set_dim(dims, CANVAS_ROWS, rows);
    rg_set_dim(dims, CANVAS_COLUMNS, columns);
    rg_set_dim(dims, CANVAS_LAYERS, layers);
    rg_set_dim(dims, 'N', images * rows * columns * layers);
    return RG_OK;
}

rg_status rg_check_clip_shape(const rg_array *clip) {
    int64_t columns = clip->shape[clip->ndim - 1];
    if (columns != 3 && columns != 4)
        return RG_FAIL(RG_INVALID_ARGUMENT, "clip must have 4 columns, or 3 of ndc, not %lld",
                       (long long)columns);
    if (rg_element_count(clip) / columns > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "clip has over 2^31 rows");
    return RG_OK;
}
