/* From the image to the world: rays, and points at a depth along them. */
#include "camera/view.h"
#include "raygrad/camera.h"

/* The points that a pixel sees are origin + depth * along. */
typedef struct sight {
    vec2 bent, plane;
    vec3 origin, along;
} sight;

RG_KERNEL vec2 pixel_centers(const row *r) {
    int32_t width = (int32_t)r->job->options[VIEW_WIDTH];
    int32_t height = (int32_t)r->job->options[VIEW_HEIGHT];
    ints line = splat_int((int32_t)(r->first / width % height));
    ints column = splat_int((int32_t)(r->first % width)) + lane_numbers();
    for (mask past; past = column >= width, any_of(past);) {
        line = pick_int(past, line + 1, line);
        line = pick_int(line == height, splat_int(0), line);
        column = pick_int(past, column - width, column);
    }
    return make2(RG_CONVERT(column, real) + R(0.5), RG_CONVERT(line, real) + R(0.5));
}

RG_KERNEL mask load_sight(const row *r, const view *v, sight *s) {
    real given[2];
    if (has(r, RAYS_PIXELS))
        load_shared(r, v, RAYS_PIXELS, given, 2);
    vec2 pixel = has(r, RAYS_PIXELS) ? make2(given[0], given[1]) : pixel_centers(r);
    s->bent = make2((pixel.x - v->center.x) / v->focal.x, (pixel.y - v->center.y) / v->focal.y);
    s->plane = s->bent;
    mask found = v->distorted ? undistort(v->lens, s->bent, &s->plane) : all_lanes();
    const vec3 *columns = v->pose.columns;
    vec3 across = add_scaled(scale(columns[0], s->plane.x), columns[1], s->plane.y);
    s->origin = v->orthographic ? add(v->pose.offset, across) : v->pose.offset;
    s->along = v->orthographic ? columns[2] : add(across, columns[2]);
    return found & is_finite3(add(s->origin, s->along));
}

/* Undistortion is differentiated implicitly: the lens must still take `plane` to `bent`. */
RG_KERNEL void sink_sight(row *r, view *v, const sight *s, vec3 grad_origin, vec3 grad_along) {
    vec3 grad_across = v->orthographic ? grad_origin : grad_along;
    affine grad_pose = {
        {scale(grad_across, s->plane.x), scale(grad_across, s->plane.y), grad_along}, grad_origin};
    sink_pose(r, v, &grad_pose);
    vec2 grad = make2(dot(grad_across, v->pose.columns[0]), dot(grad_across, v->pose.columns[1]));
    if (v->distorted) {
        bend b = distort(v->lens, s->plane);
        grad = unbend_step(&b, grad);
        sink_distortion(r, v, s->plane, make2(-grad.x, -grad.y));
    }
    real grad_pixel[2] = {grad.x / v->focal.x, grad.y / v->focal.y};
    sink_intrinsics(r, v, s->bent, R(1), make2(-grad_pixel[0], -grad_pixel[1]));
    sink_shared(r, v, RAYS_PIXELS, grad_pixel, 2);
}

typedef struct pixel_rays_state {
    view *view;
    sight sight;
    polar direction;
} pixel_rays_state;

RG_KERNEL mask pixel_rays_load(row *r, pixel_rays_state *s) {
    mask live = load_sight(r, s->view, &s->sight);
    s->direction = normalize(s->sight.along);
    return live;
}

RG_KERNEL void pixel_rays_forward(row *r, const pixel_rays_state *s) {
    emit3(r, RAYS_ORIGINS, s->sight.origin);
    emit3(r, RAYS_DIRECTIONS, s->direction.unit);
}

RG_KERNEL void pixel_rays_vjp(row *r, const pixel_rays_state *s) {
    vec3 grad_origin = cotangent3(r, RAYS_ORIGINS), grad_unit = cotangent3(r, RAYS_DIRECTIONS);
    vec3 both = add(grad_origin, grad_unit);
    note_cotangents(s->view, both.x + both.y + both.z);
    sink_sight(r, s->view, &s->sight, grad_origin, normalize_vjp(s->direction, grad_unit));
}

CAMERA_KERNEL(pixel_rays)

typedef struct lift_state {
    view *view;
    sight sight;
    polar direction;     /* `along` itself, unless the depth is a range */
    real distance, rate; /* in lengths of the direction, and its derivative by the depth given */
    vec3 point;
} lift_state;

RG_KERNEL mask lift_load(row *r, lift_state *s) {
    const view *v = s->view;
    mask live = load_sight(r, v, &s->sight);
    real depth;
    load_shared(r, v, LIFT_DEPTH, &depth, 1);
    s->direction.unit = s->sight.along;
    s->distance = depth;
    s->rate = R(1);
    double kind = r->job->options[LIFT_KIND];
    if (kind == RG_DEPTH_RANGE) {
        s->direction = normalize(s->sight.along);
    } else if (kind == RG_DEPTH_NDC && v->orthographic) {
        s->rate = R(1) / v->depth_gain;
        s->distance = (depth - v->depth_offset) * s->rate;
    } else if (kind == RG_DEPTH_NDC) {
        real inverse = R(1) / (depth - v->depth_gain);
        s->distance = v->depth_offset * inverse;
        s->rate = -s->distance * inverse;
    }
    s->point = add_scaled(s->sight.origin, s->direction.unit, s->distance);
    row flags = rows_in(r, v, LIFT_ACTIVE);
    return live & load_flag(&flags, LIFT_ACTIVE) & is_finite(depth) & is_finite3(s->point);
}

RG_KERNEL void lift_forward(row *r, const lift_state *s) {
    emit3(r, LIFT_XYZ, s->point);
    emit_flag(r, LIFT_VALID, r->live);
}

RG_KERNEL void lift_vjp(row *r, const lift_state *s) {
    vec3 grad = cotangent3(r, LIFT_XYZ), grad_along = scale(grad, s->distance);
    note_cotangents(s->view, grad.x + grad.y + grad.z);
    real grad_depth = dot(grad, s->direction.unit) * s->rate;
    sink_shared(r, s->view, LIFT_DEPTH, &grad_depth, 1);
    if (r->job->options[LIFT_KIND] == RG_DEPTH_RANGE)
        grad_along = normalize_vjp(s->direction, grad_along);
    sink_sight(r, s->view, &s->sight, grad, grad_along);
}

CAMERA_KERNEL(lift)
