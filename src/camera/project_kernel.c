/* From the world to the image: pixels, and clip coordinates. */
#include "camera/view.h"

/* The position is subtracted first, so a camera far from the origin loses nothing more. */
RG_KERNEL vec3 load_local_point(const row *r, const view *v) {
    real point[3];
    load_shared(r, v, PROJECT_POINTS, point, 3);
    return dot_each(v->inverse, sub(from_array(point), v->pose.offset));
}

/* The pose takes the local point to the given one, so changing it moves that point backward. */
RG_KERNEL void sink_local_point(row *r, view *v, vec3 local, vec3 grad_local) {
    vec3 grad = blend(v->inverse, grad_local), back = negate(grad);
    real values[3] = {grad.x, grad.y, grad.z};
    sink_shared(r, v, PROJECT_POINTS, values, 3);
    affine grad_pose = {{scale(back, local.x), scale(back, local.y), scale(back, local.z)}, back};
    sink_pose(r, v, &grad_pose);
}

typedef struct project_state {
    view *view;
    vec3 local;
    vec2 plane, bent;
    real inverse_w, pixel[2], ndc;
} project_state;

RG_KERNEL mask project_load(row *r, project_state *s) {
    const view *v = s->view;
    s->local = load_local_point(r, v);
    s->inverse_w = v->orthographic ? R(1) : R(1) / s->local.z;
    s->plane = make2(s->local.x * s->inverse_w, s->local.y * s->inverse_w);
    s->bent = v->distorted ? distort(v->lens, s->plane).point : s->plane;
    s->pixel[0] = v->focal.x * s->bent.x + v->center.x;
    s->pixel[1] = v->focal.y * s->bent.y + v->center.y;
    s->ndc = v->orthographic ? v->depth_gain * s->local.z + v->depth_offset
                             : v->depth_gain + v->depth_offset * s->inverse_w;
    const double *options = r->job->options;
    real least = R(options[PROJECT_IN_FRONT] != 0 ? options[PROJECT_EPS] : -HUGE_VAL);
    return is_finite3(make3(s->pixel[0], s->pixel[1], s->ndc)) & is_finite(s->local.z) &
           (s->local.z > least);
}

RG_KERNEL void project_forward(row *r, const project_state *s) {
    emit(r, PROJECT_PIXELS, s->pixel, 2);
    emit(r, PROJECT_DEPTH, &s->local.z, 1);
    emit(r, PROJECT_NDC, &s->ndc, 1);
    emit_flag(r, PROJECT_VALID, r->live);
}

RG_KERNEL void project_vjp(row *r, const project_state *s) {
    view *v = s->view;
    real grad_pixel[2], grad_depth, grad_ndc;
    cotangent(r, PROJECT_PIXELS, grad_pixel, 2);
    cotangent(r, PROJECT_DEPTH, &grad_depth, 1);
    cotangent(r, PROJECT_NDC, &grad_ndc, 1);
    note_cotangents(v, (grad_pixel[0] + grad_pixel[1]) + (grad_depth + grad_ndc));
    sink_intrinsics(r, v, s->bent, R(1), make2(grad_pixel[0], grad_pixel[1]));
    vec2 grad = make2(grad_pixel[0] * v->focal.x, grad_pixel[1] * v->focal.y);
    if (v->distorted) {
        bend b = distort(v->lens, s->plane);
        sink_distortion(r, v, s->plane, grad);
        grad = bend_step(&b, grad);
    }
    if (v->orthographic)
        grad_depth += grad_ndc * v->depth_gain;
    else
        grad_depth -= s->inverse_w * (grad.x * s->plane.x + grad.y * s->plane.y +
                                      grad_ndc * v->depth_offset * s->inverse_w);
    sink_local_point(r, v, s->local,
                     make3(grad.x * s->inverse_w, grad.y * s->inverse_w, grad_depth));
}

CAMERA_KERNEL(project)

typedef struct clip_state {
    view *view;
    vec3 local;
    vec2 half_size;
    real clip[4];
} clip_state;

RG_KERNEL mask clip_load(row *r, clip_state *s) {
    const view *v = s->view;
    vec3 p = s->local = load_local_point(r, v);
    vec2 half = s->half_size =
        make2(R(r->job->options[VIEW_WIDTH] / 2), R(r->job->options[VIEW_HEIGHT] / 2));
    real w = s->clip[3] = v->orthographic ? R(1) : p.z;
    s->clip[0] = (v->focal.x * p.x + (v->center.x - half.x) * w) / half.x;
    s->clip[1] = (v->focal.y * p.y + (v->center.y - half.y) * w) / half.y;
    s->clip[2] = v->depth_gain * p.z + v->depth_offset;
    return is_finite3(from_array(s->clip));
}

RG_KERNEL void clip_forward(row *r, const clip_state *s) { emit(r, CLIP_RESULT, s->clip, 4); }

RG_KERNEL void clip_vjp(row *r, const clip_state *s) {
    view *v = s->view;
    real grad_clip[4];
    cotangent(r, CLIP_RESULT, grad_clip, 4);
    note_cotangents(v, (grad_clip[0] + grad_clip[1]) + (grad_clip[2] + grad_clip[3]));
    vec2 grad = make2(grad_clip[0] / s->half_size.x, grad_clip[1] / s->half_size.y);
    sink_intrinsics(r, v, make2(s->local.x, s->local.y), s->clip[3], grad);
    real grad_depth = grad_clip[2] * v->depth_gain;
    if (!v->orthographic)
        grad_depth += grad_clip[3] + grad.x * (v->center.x - s->half_size.x) +
                      grad.y * (v->center.y - s->half_size.y);
    sink_local_point(r, v, s->local, make3(grad.x * v->focal.x, grad.y * v->focal.y, grad_depth));
}

CAMERA_KERNEL(clip)
