#include "backend/row.h"
#include "camera/camera.h"

typedef struct look_at_state {
    vec3 eye, up;
    polar forward, right;
} look_at_state;

RG_KERNEL mask look_at_load(row *r, look_at_state *s) {
    s->eye = load3(r, LOOK_EYE);
    s->up = load3(r, LOOK_UP);
    s->forward = normalize(sub(load3(r, LOOK_TARGET), s->eye));
    s->right = normalize(accurate_cross(s->forward.unit, s->up));
    return all_lanes();
}

RG_KERNEL void look_at_forward(row *r, const look_at_state *s) {
    affine pose = {{s->right.unit, cross(s->forward.unit, s->right.unit), s->forward.unit}, s->eye};
    emit_affine(r, LOOK_POSE, &pose);
}

RG_KERNEL void look_at_vjp(row *r, const look_at_state *s) {
    affine grad = cotangent_affine(r, LOOK_POSE);
    vec3 grad_right = grad.columns[0], grad_forward = grad.columns[2], grad_up = zero3();
    cross_vjp(s->forward.unit, s->right.unit, grad.columns[1], &grad_forward, &grad_right);
    cross_vjp(s->forward.unit, s->up, normalize_vjp(s->right, grad_right), &grad_forward, &grad_up);
    vec3 grad_target = normalize_vjp(s->forward, grad_forward);
    sink3(r, LOOK_EYE, sub(grad.offset, grad_target));
    sink3(r, LOOK_TARGET, grad_target);
    sink3(r, LOOK_UP, grad_up);
}

RG_ROW_KERNEL(look_at)

typedef struct pixel_rays_state {
    affine pose;
    real intrinsics[4];
    vec3 local; /* the pixel on the camera's plane z = 1 */
    polar direction;
} pixel_rays_state;

RG_KERNEL void pixel_centers(const row *r, real *pixel) {
    int32_t width = (int32_t)r->job->options[RAYS_WIDTH];
    ints line = splat_int((int32_t)r->first / width);
    ints column = splat_int((int32_t)r->first % width) + lane_numbers();
    for (mask past; past = column >= width, any_of(past);) {
        line = pick_int(past, line + 1, line);
        column = pick_int(past, column - width, column);
    }
    pixel[0] = RG_CONVERT(column, real) + R(0.5);
    pixel[1] = RG_CONVERT(line, real) + R(0.5);
}

RG_KERNEL mask pixel_rays_load(row *r, pixel_rays_state *s) {
    s->pose = load_affine(r, RAYS_POSE);
    load(r, RAYS_INTRINSICS, s->intrinsics, 4);
    real pixel[2];
    if (has(r, RAYS_PIXELS))
        load(r, RAYS_PIXELS, pixel, 2);
    else
        pixel_centers(r, pixel);
    const real *k = s->intrinsics;
    s->local = make3((pixel[0] - k[2]) / k[0], (pixel[1] - k[3]) / k[1], R(1));
    vec3 along = map_vector(&s->pose, s->local);
    s->direction = normalize(along);
    return is_finite3(along) & is_finite3(s->pose.offset);
}

RG_KERNEL void pixel_rays_forward(row *r, const pixel_rays_state *s) {
    emit3(r, RAYS_ORIGINS, s->pose.offset);
    emit3(r, RAYS_DIRECTIONS, s->direction.unit);
}

RG_KERNEL void pixel_rays_vjp(row *r, const pixel_rays_state *s) {
    affine grad_pose = zero_affine();
    vec3 grad_local = zero3();
    grad_pose.offset = cotangent3(r, RAYS_ORIGINS);
    map_vector_vjp(&s->pose, s->local, normalize_vjp(s->direction, cotangent3(r, RAYS_DIRECTIONS)),
                   &grad_pose, &grad_local);
    real grad_pixel[2] = {grad_local.x / s->intrinsics[0], grad_local.y / s->intrinsics[1]};
    real grad_intrinsics[4] = {-grad_pixel[0] * s->local.x, -grad_pixel[1] * s->local.y,
                               -grad_pixel[0], -grad_pixel[1]};
    sink_affine(r, RAYS_POSE, &grad_pose);
    sink(r, RAYS_INTRINSICS, grad_intrinsics, 4);
    sink(r, RAYS_PIXELS, grad_pixel, 2);
}

RG_ROW_KERNEL(pixel_rays)
