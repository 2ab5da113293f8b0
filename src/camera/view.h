/* The loop of a camera query. It cuts the rows into runs of one camera, which is then the same in
 * every lane. A kernel's state has a member `view`, set before its load. */
#ifndef RG_CAMERA_VIEW_H
#define RG_CAMERA_VIEW_H

#include "animate/matrix.h"
#include "backend/run_sum.h"
#include "camera/camera.h"
#include "camera/lens.h"

typedef struct view {
    affine pose;
    vec3 inverse[3]; /* the rows of the linear part's inverse */
    vec2 focal, center;
    real lens[5], depth_gain, depth_offset;
    real overflowed;              /* what replaces a gradient that is too large */
    run_sum sums[CAMERA_OFFSETS]; /* by port */
    int64_t first, end;           /* the camera's rows */
    bool orthographic, distorted;
} view;

/* Sets the rows of the camera that has this one, and returns its number. */
RG_INLINE int64_t find_camera(view *v, const rg_job *job, int64_t row_number) {
    int64_t count = job->ports[CAMERA_POSE].length, camera = 0;
    count = RG_MAX(count, job->ports[CAMERA_INTRINSICS].length);
    count = v->distorted ? RG_MAX(count, job->ports[CAMERA_DISTORTION].length) : count;
    const int32_t *offsets = (const int32_t *)job->ports[CAMERA_OFFSETS].value;
    if (!offsets || count == 1) {
        camera = row_number / (job->rows / count);
        v->first = camera * (job->rows / count);
        v->end = v->first + job->rows / count;
        return camera;
    }
    for (int64_t past = count; past - camera > 1;) {
        int64_t middle = (camera + past) / 2;
        *(offsets[middle] <= row_number ? &camera : &past) = middle;
    }
    v->first = offsets[camera];
    v->end = offsets[camera + 1];
    return camera;
}

RG_INLINE void select_camera(view *v, const rg_job *job, int64_t row_number) {
    v->orthographic = job->options[VIEW_ORTHOGRAPHIC] != 0;
    v->distorted = job->ports[CAMERA_DISTORTION].value != NULL;
    int64_t camera = find_camera(v, job, row_number);
    const scalar *rows[CAMERA_OFFSETS] = {NULL, NULL, NULL};
    for (int port = 0; port < CAMERA_OFFSETS; port++) {
        const rg_port_data *p = &job->ports[port];
        v->sums[port].element = p->length == 1 ? 0 : camera;
        if (port != CAMERA_DISTORTION || v->distorted)
            rows[port] = (const scalar *)p->value + v->sums[port].element * p->width;
    }
    real pose[16];
    double matrix[16], inverse[3][3];
    for (int k = 0; k < 16; k++) {
        matrix[k] = rows[CAMERA_POSE][k];
        pose[k] = R(matrix[k]);
    }
    v->pose = affine_from_matrix(pose);
    (void)rg_invert_linear(matrix, inverse);
    for (int k = 0; k < 3; k++)
        v->inverse[k] = make3(R(inverse[k][0]), R(inverse[k][1]), R(inverse[k][2]));
    const scalar *intrinsics = rows[CAMERA_INTRINSICS];
    v->focal = make2(splat(intrinsics[0]), splat(intrinsics[1]));
    v->center = make2(splat(intrinsics[2]), splat(intrinsics[3]));
    for (int k = 0; k < 5 && v->distorted; k++)
        v->lens[k] = splat(rows[CAMERA_DISTORTION][k]);
    depth_map map = depth_map_of(job->options);
    v->depth_gain = R(map.gain);
    v->depth_offset = R(map.offset);
}

#define CAMERA_PASS(name, suffix, pass, body)                                                      \
    RG_INLINE void name##_##suffix(const rg_job *job, int64_t begin, int64_t end) {                \
        view v;                                                                                    \
        v.end = begin;                                                                             \
        for (int64_t stop; begin < end; begin = stop) {                                            \
            if (begin >= v.end)                                                                    \
                select_camera(&v, job, begin);                                                     \
            stop = run_limit(begin, RG_MIN(v.end, end));                                           \
            for (int port = 0; port < CAMERA_OFFSETS && (pass) == RG_VJP; port++)                  \
                start_run_sum(&v.sums[port], job, port, begin);                                    \
            RG_EACH_ROW(name, pass, body, begin, stop, view = &v)                                  \
            for (int port = 0; port < CAMERA_OFFSETS && (pass) == RG_VJP; port++)                  \
                finish_run_sum(&v.sums[port], job, port, v.first, stop);                           \
        }                                                                                          \
    }

#define CAMERA_KERNEL(name) RG_KERNEL_OF_PASSES(name, CAMERA_PASS)

/* ---- Gradients that overflow, as they do near the camera's plane ---- */

/* Comes before any sink, with the sum of the row's cotangents, so that a caller's NaN shows. */
RG_KERNEL void note_cotangents(view *v, real sum) { v->overflowed = absolute(sum) * R(0); }

/* The limit leaves room to add up every row. */
RG_KERNEL void drop_overflow(const row *r, const view *v, real *grad, int width) {
    real size = absolute(grad[0]);
#pragma GCC unroll 16
    for (int k = 1; k < width; k++)
        size += absolute(grad[k]);
    mask fits = size <= R(RG_SCALAR_MAX * 0x1p-32);
    if (all_of(fits | invert(r->live)))
        return;
#pragma GCC unroll 16
    for (int k = 0; k < width; k++)
        grad[k] = pick(fits, grad[k], v->overflowed);
}

/* ---- Inputs that all cameras may share ---- */

RG_KERNEL bool is_shared(const row *r, int port) {
    return port_of(r, port)->length != r->job->rows;
}

/* The rows as they stand in this input. */
RG_KERNEL row rows_in(const row *r, const view *v, int port) {
    row shifted = *r;
    shifted.first -= is_shared(r, port) ? v->first : 0;
    return shifted;
}

RG_KERNEL void load_shared(const row *r, const view *v, int port, real *out, int width) {
    row shifted = rows_in(r, v, port);
    load(&shifted, port, out, width);
}

RG_KERNEL void sink_shared(row *r, const view *v, int port, real *grad, int width) {
    if (!wants(r, port))
        return;
    drop_overflow(r, v, grad, width);
    if (!is_shared(r, port) || port_of(r, port)->broadcast) {
        sink(r, port, grad, width);
        return;
    }
    ints index = lane_numbers() + (scalar_int)(r->first - v->first);
    sink_at(r, port, 0, pick_int(lanes_in_use(r), index, splat_int(0)), grad, width);
}

/* ---- The camera's gradients ---- */

RG_KERNEL void sink_camera(row *r, view *v, int port, real *grad, int width, int used) {
    if (!wants(r, port))
        return;
    drop_overflow(r, v, grad, used);
    sink_run(r, port, &v->sums[port], grad, width, used);
}

RG_KERNEL void sink_pose(row *r, view *v, const affine *grad) {
    real values[16];
    affine_to_matrix(grad, R(0), values);
    sink_camera(r, v, CAMERA_POSE, values, 16, 12);
}

/* Given the gradient of focal * plane + center * weight. */
RG_KERNEL void sink_intrinsics(row *r, view *v, vec2 plane, real weight, vec2 grad) {
    real values[4] = {grad.x * plane.x, grad.y * plane.y, grad.x * weight, grad.y * weight};
    sink_camera(r, v, CAMERA_INTRINSICS, values, 4, 4);
}

/* Given the gradient of a point's distorted place. */
RG_KERNEL void sink_distortion(row *r, view *v, vec2 point, vec2 grad) {
    if (!wants(r, CAMERA_DISTORTION))
        return;
    real values[5];
    distort_vjp(point, grad, values);
    sink_camera(r, v, CAMERA_DISTORTION, values, 5, 5);
}

#endif
