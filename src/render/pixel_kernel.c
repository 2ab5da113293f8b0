/* From a fragment to its color, with nothing stored in between. */
#include "render/relief.h"
#include "shade/lighting.h"

_Static_assert((int)SLOT_SPECULAR == (int)RG_SLOT_SPECULAR && (int)SLOT_WIDTH == (int)RG_SLOT_WIDTH,
               "a reflector reads a pixel's first slots");

/* A normal is bent until its cosine to the view is about this. */
#define LEAST_VIEW_COSINE R(0x1p-7)

typedef struct pixel_state {
    lighting *lamps;
    bool is_shown, is_mapped, is_bumped, is_bent; /* in any lane */
    spot spot;
    painting paint;
    normal_mapping mapping;
    bumping bump;
    affine pose;
    vec3 normal, lit_normal;
    polar view, bent;
    real side, shortfall, opacity; /* `side` is -1 where the normal is turned, and 0 on a back */
    reflector reflector;
} pixel_state;

RG_KERNEL bool is_orthographic(const row *r) { return r->job->options[PIXEL_ORTHOGRAPHIC] != 0; }

RG_KERNEL void perturb_normal(const row *r, pixel_state *s, mask live) {
    s->normal = s->spot.normal.unit;
    s->mapping.applies = live & ((s->paint.flags & RG_NORMAL_MAPPED) != 0);
    s->bump.applies = live & ((s->paint.flags & RG_BUMP_MAPPED) != 0);
    s->is_mapped = has(r, PIXEL_TANGENTS) && any_of(s->mapping.applies);
    s->is_bumped = any_of(s->bump.applies);
    if (s->is_mapped) {
        map_normal(r, &s->spot, &s->paint, &s->mapping);
        s->normal = pick3(s->mapping.applies, s->mapping.result.unit, s->normal);
    }
    if (s->is_bumped) {
        bump_normal(&s->spot, &s->paint, &s->normal, &s->bump);
        s->normal = pick3(s->bump.applies, s->bump.result.unit, s->normal);
    }
}

/* The front of a face is the side that its normals are on, however it is wound. */
RG_KERNEL void face_viewer(const row *r, pixel_state *s) {
    s->view = normalize(is_orthographic(r) ? negate(s->pose.columns[2])
                                           : sub(s->pose.offset, s->spot.point));
    mask in_front = (dot(s->spot.across, s->view.unit) < R(0)) ==
                    (dot(s->spot.across, s->spot.normal.unit) < R(0));
    s->side = pick(in_front, R(1), keep((s->paint.flags & RG_TWO_SIDED) != 0, R(-1)));
    s->lit_normal = scale(s->normal, s->side);
    s->shortfall =
        keep(s->side != R(0), larger(LEAST_VIEW_COSINE - dot(s->lit_normal, s->view.unit), R(0)));
    s->is_bent = any_of(s->shortfall > R(0));
    if (s->is_bent) {
        s->bent = normalize(add_scaled(s->lit_normal, s->view.unit, s->shortfall));
        s->lit_normal = pick3(s->shortfall > R(0), s->bent.unit, s->lit_normal);
    }
}

RG_ROUTINE void load_pixel(const row *r, pixel_state *s, ints face) {
    mask live = face >= 0;
    load_spot(r, face, &s->spot);
    paint(r, &s->spot, live, &s->paint);
    perturb_normal(r, s, live);
    s->pose = pose_in_frame(r, s->lamps->frame);
    face_viewer(r, s);
    if (!wants(r, PIXEL_COLOR))
        return;
    const real *slots = s->paint.slots;
    real opacity = slots[RG_SLOT_OPACITY], cutoff = slots[RG_SLOT_CUTOFF];
    s->opacity = pick(cutoff > R(0), keep(opacity >= cutoff, R(1)), saturate(opacity));
    s->reflector.micro.losses = &s->lamps->losses;
    s->reflector.micro.roughens =
        r->pass != RG_FORWARD && (wants(r, PIXEL_MATERIALS) || any_of(s->paint.varies_width));
    ints kind = pick_int(live, s->paint.kind,
                         splat_int(LANE(s->paint.kind, rg_lowest_bit(mask_bits(live)))));
    make_reflector(&s->reflector, live & (s->side != R(0)) & (kind != RG_UNLIT), kind,
                   &s->lit_normal, &s->view.unit, slots);
}

RG_KERNEL mask pixel_load(row *r, pixel_state *s) {
    ints face = load_int(r, PIXEL_FACE);
    s->is_shown = any_of(face >= 0);
    if (s->is_shown)
        load_pixel(r, s, face);
    return face >= 0;
}

RG_KERNEL vec3 own_light(const row *r, const pixel_state *s) {
    vec3 emission = keep3(s->side != R(0), from_array(s->paint.slots + RG_SLOT_EMISSION));
    return has(r, PIXEL_ADDED) ? add(emission, load3(r, PIXEL_ADDED)) : emission;
}

/* The rows of the pose's inverse, and the point in the camera's space. */
RG_KERNEL vec3 in_camera_space(const pixel_state *s, vec3 *rows) {
    const vec3 *c = s->pose.columns;
    real per_volume = reciprocal_or_zero(dot(c[0], cross(c[1], c[2])));
    for (int k = 0; k < 3; k++)
        rows[k] = scale(cross(c[(k + 1) % 3], c[(k + 2) % 3]), per_volume);
    return dot_each(rows, sub(s->spot.point, s->pose.offset));
}

RG_ROUTINE void emit_geometry(row *r, const pixel_state *s) {
    vec3 values[4] = {zero3(), zero3(), zero3(), zero3()}, rows[3];
    real depth = R(0);
    if (s->is_shown) {
        values[0] = s->spot.point;
        values[1] = s->normal;
        values[2] = s->lit_normal;
        values[3] = s->view.unit;
        depth = in_camera_space(s, rows).z;
    }
#pragma GCC unroll 1
    for (int k = 0; k < 4; k++)
        emit3(r, PIXEL_POSITION + k, values[k]);
    emit_or(r, PIXEL_DEPTH, &depth, 1, R(INFINITY));
}

RG_KERNEL bool wants_geometry(const row *r) { return r->wanted >> PIXEL_POSITION; }

RG_KERNEL void pixel_forward(row *r, const pixel_state *s) {
    real color[4] = {R(0), R(0), R(0), R(0)};
    if (s->is_shown && r->pass == RG_FORWARD && wants(r, PIXEL_COLOR)) {
        sum_light(r, s->lamps, &s->reflector, &s->spot.point, color);
        to_array(color, scale(add(from_array(color), own_light(r, s)), s->opacity));
        color[3] = s->opacity;
    }
    emit(r, PIXEL_COLOR, color, 4);
    if (wants_geometry(r))
        emit_geometry(r, s);
}

typedef struct pixel_gradient {
    painting_gradient paint;
    vec3 point, normal, lit_normal, view, added, edges[2], across;
    affine pose;
} pixel_gradient;

RG_KERNEL void color_vjp(row *r, const pixel_state *s, pixel_gradient *g) {
    real given[4], grad[3], color[3];
    cotangent(r, PIXEL_COLOR, given, 4);
    g->added = scale(from_array(given), s->opacity);
    to_array(grad, g->added);
    reflector_gradient by_reflector;
    memset(&by_reflector, 0, sizeof by_reflector);
    sum_light_vjp(r, s->lamps, &s->reflector, &s->spot.point, grad, color, &by_reflector,
                  &g->point);
    if (r->job->options[LIT_GROUP_ONLY] != 0)
        return;
    make_reflector_vjp(&s->reflector, s->paint.slots, &by_reflector, g->paint.slots);
    g->lit_normal = by_reflector.micro.normal;
    g->view = by_reflector.micro.view;
    real by_opacity = given[3] + dot(from_array(given), add(from_array(color), own_light(r, s)));
    g->paint.slots[RG_SLOT_OPACITY] =
        keep(s->paint.slots[RG_SLOT_CUTOFF] <= R(0),
             saturate_vjp(s->paint.slots[RG_SLOT_OPACITY], by_opacity));
    to_array(g->paint.slots + RG_SLOT_EMISSION, keep3(s->side != R(0), g->added));
}

RG_ROUTINE void geometry_vjp(const row *r, const pixel_state *s, pixel_gradient *g) {
    vec3 *grads[4] = {&g->point, &g->normal, &g->lit_normal, &g->view}, rows[3];
#pragma GCC unroll 1
    for (int k = 0; k < 4; k++)
        accumulate(grads[k], cotangent3(r, PIXEL_POSITION + k));
    real by_depth;
    cotangent(r, PIXEL_DEPTH, &by_depth, 1);
    vec3 local = in_camera_space(s, rows), by_point = scale(rows[2], by_depth);
    accumulate(&g->point, by_point);
    add_outer(g->pose.columns, local, negate(by_point));
    g->pose.offset = negate(by_point);
}

RG_KERNEL void face_viewer_vjp(const row *r, const pixel_state *s, pixel_gradient *g) {
    if (s->is_bent) {
        mask bent = s->shortfall > R(0);
        vec3 by_sum = normalize_vjp(s->bent, g->lit_normal);
        real by_cosine = -dot(by_sum, s->view.unit);
        g->lit_normal = pick3(bent, add_scaled(by_sum, s->view.unit, by_cosine), g->lit_normal);
        vec3 by_view = add_scaled(scale(by_sum, s->shortfall), s->normal, s->side * by_cosine);
        g->view = pick3(bent, add(g->view, by_view), g->view);
    }
    g->normal = add_scaled(g->normal, g->lit_normal, s->side);
    vec3 by_view = normalize_vjp(s->view, g->view);
    if (is_orthographic(r)) {
        accumulate(&g->pose.columns[2], negate(by_view));
    } else {
        accumulate(&g->pose.offset, by_view);
        accumulate(&g->point, negate(by_view));
    }
}

RG_KERNEL void spot_vjp(row *r, const spot *s, pixel_gradient *g) {
    vec3 by_normal = normalize_vjp(s->normal, g->normal), by_blend = keep3(s->is_smooth, by_normal);
    vec3 by_corners[3] = {zero3(), zero3(), zero3()}, by_normals[3] = {zero3(), zero3(), zero3()};
    cross_vjp(s->edges[0], s->edges[1], add(g->across, keep3(invert(s->is_smooth), by_normal)),
              &g->edges[0], &g->edges[1]);
    by_corners[0] = negate(add(g->edges[0], g->edges[1]));
    by_corners[1] = g->edges[0];
    by_corners[2] = g->edges[1];
    blend_vjp(s->corners, s->weights, g->point, by_corners, &g->paint.weights);
    if (has_normals(r))
        blend_vjp(s->normals, s->weights, by_blend, by_normals, &g->paint.weights);
#pragma GCC unroll 1
    for (int k = 0; k < 3; k++) {
        sink3_at(r, PIXEL_VERTICES, k, s->vertices[k], by_corners[k]);
        if (has_normals(r))
            sink3_at(r, PIXEL_NORMALS, k, s->normal_rows[k], by_normals[k]);
    }
}

/* The inputs that have a row for each pixel. */
RG_ROUTINE void sink_fragment(row *r, const vec3 *weights, const vec3 *slopes, const vec3 *added) {
    real v[6] = {slopes[0].x, slopes[1].x, slopes[0].y, slopes[1].y, slopes[0].z, slopes[1].z};
    sink3(r, PIXEL_WEIGHTS, *weights);
    sink(r, PIXEL_SLOPES, v, 6);
    sink3(r, PIXEL_ADDED, *added);
}

RG_ROUTINE void shown_pixel_vjp(row *r, const pixel_state *s) {
    pixel_gradient g;
    memset(&g, 0, sizeof g);
    if (wants(r, PIXEL_COLOR))
        color_vjp(r, s, &g);
    if (r->job->options[LIT_GROUP_ONLY] != 0)
        return;
    if (wants_geometry(r))
        geometry_vjp(r, s, &g);
    face_viewer_vjp(r, s, &g);
    if (s->is_bumped)
        bump_normal_vjp(&s->spot, &s->paint, &s->bump, &g.normal, &g.paint, g.edges, &g.across);
    if (s->is_mapped)
        map_normal_vjp(r, &s->spot, &s->paint, &s->mapping, &g.normal, &g.paint);
    spot_vjp(r, &s->spot, &g);
    paint_vjp(r, &s->spot, &s->paint, &g.paint);
    sink_fragment(r, &g.paint.weights, g.paint.slopes, &g.added);
    real by_pose[16];
    affine_to_matrix(&g.pose, R(0), by_pose);
    sink_run(r, PIXEL_POSE, &s->lamps->of_frame, by_pose, 16, 12);
}

RG_KERNEL void pixel_vjp(row *r, const pixel_state *s) {
    vec3 zeros[2] = {zero3(), zero3()};
    if (s->is_shown)
        shown_pixel_vjp(r, s);
    else if (r->pass == RG_VJP)
        sink_fragment(r, zeros, zeros, zeros);
}

enum { pixel_frame_port = PIXEL_POSE };

RG_KERNEL_OF_PASSES(pixel, LIT_PASS)
