/* The source's uv under each pixel of an affine warp, in double until it is stored. */
#include "backend/check.h"
#include "backend/items.h"
#include "backend/task.h"
#include "shade/image.h"

typedef struct warping {
    const scalar *matrices, *rates;
    scalar *uv, *gradients; /* in a derivative pass, uv is that derivative */
    double *line_sums;      /* [images, height, 2, 3] */
    int64_t count, stride, images, height, width;
    double source_sides[2]; /* along u and v */
} warping;

/* source = inverse (target - shift) */
typedef struct unwarp {
    double inverse[2][2], shift[2];
} unwarp;

RG_KERNEL int64_t matrix_of(const warping *w, int64_t image) {
    return w->count == 1 ? 0 : image * w->stride;
}

RG_KERNEL unwarp unwarp_of(const scalar *m) {
    double determinant = (double)m[0] * (double)m[4] - (double)m[1] * (double)m[3];
    unwarp u = {
        {{m[4] / determinant, -m[1] / determinant}, {-m[3] / determinant, m[0] / determinant}},
        {m[2], m[5]}};
    return u;
}

RG_KERNEL void through_inverse(const unwarp *u, double x, double y, double *out) {
    for (int k = 0; k < 2; k++)
        out[k] = u->inverse[k][0] * x + u->inverse[k][1] * y;
}

RG_KERNEL void source_of(const unwarp *u, int64_t column, int64_t line, double *source) {
    through_inverse(u, (double)column + 0.5 - u->shift[0], (double)line + 0.5 - u->shift[1],
                    source);
}

RG_KERNEL bool is_invertible_warp(const warping *w, int64_t i) {
    const scalar *m = w->matrices + i * w->stride;
    unwarp u = unwarp_of(m);
    double probe[2];
    through_inverse(&u, fabs(u.shift[0]) + 1, fabs(u.shift[1]) + 1, probe);
    bool is_affine =
        w->stride == 6 || fabs((double)m[6]) + fabs((double)m[7]) + fabs((double)m[8] - 1) <= 1e-4;
    return is_affine && isfinite(probe[0] + probe[1]);
}

RG_CHECK(is_invertible_warp, warping)

/* An index is a pixel. */
RG_KERNEL void unwarp_pixels(const warping *w, int64_t begin, int64_t end) {
    double shrink[2] = {1 / w->source_sides[0], 1 / w->source_sides[1]};
    while (begin < end) {
        int64_t line = begin / w->width, at = matrix_of(w, line / w->height);
        int64_t past = line * w->width, stop = RG_MIN(past + w->width, end);
        unwarp u = unwarp_of(w->matrices + at);
        for (line %= w->height; begin < stop; begin++) {
            double p[2];
            source_of(&u, begin - past, line, p);
            if (w->rates) {
                const scalar *m = w->rates + at;
                through_inverse(&u, -(m[0] * p[0] + m[1] * p[1] + m[2]),
                                -(m[3] * p[0] + m[4] * p[1] + m[5]), p);
            }
            for (int k = 0; k < 2; k++)
                w->uv[2 * begin + k] = (scalar)(p[k] * shrink[k]);
        }
    }
}

RG_RANGE_TASK(unwarp_pixels, warping)

/* Sums the cotangents times (source, 1) along a line of an image. */
RG_KERNEL void sum_warp_line(const warping *w, int64_t line) {
    unwarp u = unwarp_of(w->matrices + matrix_of(w, line / w->height));
    double sums[6] = {0, 0, 0, 0, 0, 0}, p[3] = {0, 0, 1};
    for (int64_t column = 0, own = line % w->height; column < w->width; column++) {
        source_of(&u, column, own, p);
#pragma GCC unroll 6
        for (int k = 0; k < 6; k++)
            sums[k] += w->uv[2 * (line * w->width + column) + k / 3] * p[k % 3];
    }
    for (int k = 0; k < 6; k++)
        w->line_sums[6 * line + k] = sums[k] / w->source_sides[k / 3];
}

RG_TASK(sum_warp_line, warping)

RG_KERNEL void pull_warp(const warping *w, int64_t i) {
    int64_t lines = w->images / w->count * w->height;
    unwarp u = unwarp_of(w->matrices + i * w->stride);
    double sums[6] = {0, 0, 0, 0, 0, 0};
    for (int64_t at = 0; at < 6 * lines; at++)
        sums[at % 6] += w->line_sums[6 * i * lines + at];
    for (int k = 0; k < w->stride; k++)
        w->gradients[i * w->stride + k] = k < 6 ? (scalar)(-u.inverse[0][k / 3] * sums[k % 3] -
                                                           u.inverse[1][k / 3] * sums[3 + k % 3])
                                                : 0;
}

RG_TASK(pull_warp, warping)

#if RG_HOST
rg_procedure RG_ENTRY(rg_unwarp_images);
rg_status RG_ENTRY(rg_unwarp_images)(const rg_job *job, rg_arena *arena) {
    const rg_dims *dims = &job->dims;
    scalar *derivative = rg_derivative_of(job, WARP_MATRIX);
    warping w = {job->ports[WARP_MATRIX].value,
                 job->pass == RG_JVP ? derivative : NULL,
                 rg_result_of(job, WARP_UV),
                 derivative,
                 NULL,
                 rg_dim(dims, 'B'),
                 3 * rg_dim(dims, 'R'),
                 rg_dim(dims, 'I'),
                 rg_dim(dims, 'H'),
                 rg_dim(dims, 'W'),
                 {job->options[WARP_SOURCE_WIDTH], job->options[WARP_SOURCE_HEIGHT]}};
    if (job->pass != RG_VJP) {
        launch_unwarp_pixels(arena, w.images * w.height * w.width, &w);
        return RG_OK;
    }
    w.line_sums = rg_arena_take(arena, (size_t)(6 * w.images * w.height) * sizeof *w.line_sums);
    launch_sum_warp_line(arena, w.images * w.height, &w);
    launch_pull_warp(arena, w.count, &w);
    return RG_OK;
}

rg_warp_finder RG_ENTRY(rg_find_bad_warp);
int64_t RG_ENTRY(rg_find_bad_warp)(const rg_array *matrix, const rg_dims *dims, rg_arena *arena,
                                   const char *problem) {
    warping w = {matrix->data, .stride = 3 * rg_dim(dims, 'R')};
    return find_not_is_invertible_warp(arena, rg_dim(dims, 'B'), &w, "matrix", problem);
}
#endif
