/* Outlines in a camera's image, whose coordinates (u, v) run from 0 to 1. */
#include "visibility/outline.h"

/* A pinhole or orthographic camera: (u, v) = focal * local / w + center. */
typedef struct projector {
    affine pose;
    vec3 inverse[3]; /* the rows of the linear part's inverse */
    real size[2], focal[2], center[2];
    bool orthographic;
} projector;

RG_KERNEL void make_projector(affine pose, const real *intrinsics, const double *options,
                              projector *p) {
    p->pose = pose;
    normal_map map = make_normal_map(&pose);
    real per_volume = R(1) / dot(map.columns[0], pose.columns[0]);
    for (int k = 0; k < 3; k++)
        p->inverse[k] = scale(map.columns[k], per_volume);
    for (int k = 0; k < 2; k++) {
        p->size[k] = R(options[k ? IMAGE_HEIGHT : IMAGE_WIDTH]);
        p->focal[k] = intrinsics[k] / p->size[k];
        p->center[k] = intrinsics[2 + k] / p->size[k];
    }
    p->orthographic = options[IMAGE_ORTHOGRAPHIC] != 0;
}

RG_KERNEL void load_sampled_camera(const row *r, int pose_port, projector *p) {
    real intrinsics[4];
    gather(r, pose_port + 1, splat_int(0), intrinsics, 4);
    make_projector(gather_affine(r, pose_port, splat_int(0)), intrinsics,
                   r->job->options + SAMPLING_CAMERA, p);
}

/* As RG_FORWARD_KERNEL, with the camera loaded once. */
#define SAMPLING_KERNEL(name, pose_port)                                                           \
    RG_INLINE void name##_forward_pass(const rg_job *job, int64_t begin, int64_t end) {            \
        row r = start_row(job, RG_FORWARD, begin, end);                                            \
        projector camera;                                                                          \
        load_sampled_camera(&r, pose_port, &camera);                                               \
        for (int64_t first = begin; first < end; first += RG_LANES) {                              \
            r = start_row(job, RG_FORWARD, first, end);                                            \
            name(&r, &camera);                                                                     \
        }                                                                                          \
    }                                                                                              \
    RG_FORWARD_ENTRY(name)

RG_KERNEL vec3 to_camera(const projector *p, vec3 point) {
    return dot_each(p->inverse, sub(point, p->pose.offset));
}

/* (u w, v w, w) */
RG_KERNEL vec3 homogeneous(const projector *p, vec3 local) {
    real w = p->orthographic ? R(1) : local.z;
    return make3(p->focal[0] * local.x + p->center[0] * w, p->focal[1] * local.y + p->center[1] * w,
                 w);
}

/* The gradient of normal . (u, v) by the world point, times w. */
RG_KERNEL vec3 image_gradient(const projector *p, vec3 local, const real *normal) {
    real x = normal[0] * p->focal[0], y = normal[1] * p->focal[1];
    real z = p->orthographic ? R(0) : -(x * local.x + y * local.y) / local.z;
    return blend(p->inverse, make3(x, y, z));
}

/* The part of an edge that is in view. */
typedef struct clipped_edge {
    real t[2], w[2], u[2], v[2], length;
} clipped_edge;

RG_KERNEL mask clip_to_view(const projector *p, const placed_edge *e, clipped_edge *c) {
    vec3 ends[2];
    real margins[2][5];
    for (int end = 0; end < 2; end++) {
        vec3 local = to_camera(p, e->points[end]), h = ends[end] = homogeneous(p, local);
        real inside[5] = {h.x, h.z - h.x, h.y, h.z - h.y, local.z};
        memcpy(margins[end], inside, sizeof inside);
    }
    mask live = all_lanes();
    c->t[0] = R(0);
    c->t[1] = R(1);
    for (int k = 0; k < 5; k++) {
        real a = margins[0][k], b = margins[1][k], crossing = a / (a - b);
        live &= (a >= R(0)) | (b >= R(0));
        c->t[0] = pick(a < R(0), larger(crossing, c->t[0]), c->t[0]);
        c->t[1] = pick(b < R(0), smaller(crossing, c->t[1]), c->t[1]);
    }
    for (int end = 0; end < 2; end++) {
        vec3 h = add_scaled(scale(ends[0], R(1) - c->t[end]), ends[1], c->t[end]);
        live &= h.z > R(0);
        c->w[end] = h.z;
        c->u[end] = smaller(larger(h.x / h.z, R(0)), R(1));
        c->v[end] = smaller(larger(h.y / h.z, R(0)), R(1));
    }
    real across = c->u[1] - c->u[0], down = c->v[1] - c->v[0];
    c->length = root(across * across + down * down);
    return live & (c->t[0] < c->t[1]) & (c->length > R(0));
}

RG_KERNEL void measure_in_image(row *r, const projector *p) {
    placed_edge e;
    r->live = load_placed_edge(r, row_numbers(r), 4, &e) & load_flag(r, MEASURE_MASK);
    r->live &=
        is_outline(r, &e, p->orthographic ? p->pose.columns[2] : p->pose.offset, !p->orthographic);
    clipped_edge c = {.length = R(0)};
    if (any_of(r->live))
        r->live &= clip_to_view(p, &e, &c);
    emit_measure(r, &e, c.length);
}

SAMPLING_KERNEL(measure_in_image, MEASURE_POSE)

RG_KERNEL ints pixel_along(real a, real b, real share, real size) {
    return RG_CONVERT(smaller(larger((a + (b - a) * share) * size, R(0)), size - R(1)), ints);
}

RG_KERNEL void straddle(const row *r, const projector *p, const placed_edge *e, const real *normal,
                        edge_sample *s, vec3 *origins) {
    vec3 point = point_on_edge(e, s->t), local = to_camera(p, point), eye = p->pose.offset;
    vec3 across = normalize(image_gradient(p, local, normal)).unit;
    vec3 step = scale(across, clearance(r, e, eye, point, across));
    polar toward = normalize(p->orthographic ? p->pose.columns[2] : sub(point, eye));
    origins[0] = origins[1] = eye;
    s->directions[0] = s->directions[1] = toward.unit;
    if (p->orthographic) {
        vec3 back = scale(p->pose.columns[2], -local.z);
        origins[0] = add(point, sub(back, step));
        origins[1] = add(point, add(back, step));
    } else {
        part_directions(toward.unit, scale(step, toward.inverse_length), s->directions);
    }
}

RG_KERNEL void primary_sample(row *r, const projector *p) {
    placed_edge e;
    clipped_edge c;
    edge_sample s = {load_int(r, SAMPLE_DRAWN)};
    real share;
    mask live = load_placed_edge(r, s.id, 2, &e);
    live &= clip_to_view(p, &e, &c);
    load(r, SAMPLE_SHARE, &share, 1);
    load(r, SAMPLE_DENSITY, &s.pdf, 1);
    /* Equal steps in the image are longer where the edge is farther. */
    real far = share * c.w[0], near = (R(1) - share) * c.w[1];
    s.t = c.t[0] + (c.t[1] - c.t[0]) * (far / (near + far));
    const double *options = r->job->options, *image = options + SAMPLING_CAMERA;
    s.weight = R(image[IMAGE_HEIGHT] * image[IMAGE_WIDTH] / options[SAMPLING_COUNT]) / s.pdf;
    real normal[2] = {(c.v[0] - c.v[1]) / c.length, (c.u[1] - c.u[0]) / c.length};
    ints pixel = pixel_along(c.v[0], c.v[1], share, p->size[1]) * (scalar_int)image[IMAGE_WIDTH] +
                 pixel_along(c.u[0], c.u[1], share, p->size[0]);
    vec3 origins[2];
    straddle(r, p, &e, normal, &s, origins);
    r->live = live & is_finite(s.weight) & is_finite3(add(origins[0], s.directions[0]));
    emit_sample(r, &s);
    emit(r, SAMPLE_NORMAL, normal, 2);
    emit3(r, SAMPLE_ORIGINS, origins[0]);
    emit3(r, PRIMARY_ORIGINS_P, origins[1]);
    emit_ints(r, PRIMARY_PIXEL, &pixel, 1);
}

SAMPLING_KERNEL(primary_sample, PRIMARY_POSE)

typedef struct primary_motion_state {
    moving_point moving;
    projector camera;
    vec3 local;
    real normal[2], per_w, x_dot_n;
} primary_motion_state;

RG_KERNEL mask primary_motion_load(row *r, primary_motion_state *s) {
    mask live = load_moving_point(r, &s->moving);
    real intrinsics[4];
    load(r, MOTION_INTRINSICS, intrinsics, 4);
    make_projector(load_affine(r, MOTION_VIEWER), intrinsics, r->job->options, &s->camera);
    load(r, MOTION_NORMAL, s->normal, 2);
    s->local = to_camera(&s->camera, s->moving.point);
    vec3 h = homogeneous(&s->camera, s->local);
    s->per_w = R(1) / h.z;
    s->x_dot_n = (h.x * s->normal[0] + h.y * s->normal[1]) * s->per_w;
    return live & is_finite(s->x_dot_n);
}

RG_KERNEL void primary_motion_forward(row *r, const primary_motion_state *s) {
    emit3(r, MOTION_POINT, s->moving.point);
    emit(r, MOTION_X_DOT_N, &s->x_dot_n, 1);
}

/* The pose takes the local point to the world's, so changing it moves that point backward. */
RG_KERNEL void primary_motion_vjp(row *r, const primary_motion_state *s) {
    real grad;
    cotangent(r, MOTION_X_DOT_N, &grad, 1);
    const projector *p = &s->camera;
    vec3 grad_point = scale(image_gradient(p, s->local, s->normal), grad * s->per_w);
    sink_moving_point(r, &s->moving, grad_point);
    affine grad_pose = zero_affine();
    vec3 unused = zero3();
    map_point_vjp(&p->pose, s->local, negate(grad_point), &grad_pose, &unused);
    sink_affine(r, MOTION_VIEWER, &grad_pose);
    real x = grad * s->normal[0] / p->size[0], y = grad * s->normal[1] / p->size[1];
    real grad_intrinsics[4] = {x * s->local.x * s->per_w, y * s->local.y * s->per_w, x, y};
    sink(r, MOTION_INTRINSICS, grad_intrinsics, 4);
}

RG_ROW_KERNEL(primary_motion)
