/* Evaluates the face that a pixel shows.
 *
 * The point shown is a sum of the facet's corners with some weights: the pixel's sides of the
 * edges, or outside the face those of the nearest point. All results follow from those weights, and
 * none changes if they are all scaled alike. */
#include "raster/clip_rows.h"
#include "raster/figure.h"

typedef struct fragment_state {
    canvas window;
    bool is_shown; /* in any lane */
    int64_t kept;  /* the face and image of `face`, if all lanes of the last rows had one; or -1 */
    ints vertices[3];
    real x, y;
    facet face;
    face_point point;
    outline_point nearest;
    vec3 shares; /* the corners' scales, relative to the largest */
    real per_total;
    vec3 barycentric;
} fragment_state;

RG_KERNEL vec3 times(vec3 a, vec3 b) { return make3(a.x * b.x, a.y * b.y, a.z * b.z); }

RG_KERNEL bool has_outline(const row *r) {
    return wants(r, DRAW_DISTANCE) || r->job->options[DRAW_BLUR] > 0;
}

RG_KERNEL mask fragment_load(row *r, fragment_state *s) {
    ints face = load_int(r, DRAW_ID);
    mask live = face >= 0;
    s->is_shown = any_of(live);
    if (!s->is_shown)
        return live;
    pixel p = pixels_from(&s->window, r->first, r->count);
    scalar_int image = LANE(p.image, 0), first_face = LANE(face, 0);
    int64_t key = (int64_t)image << 32 | (uint32_t)first_face;
    bool is_one = RG_LANES > 1 && all_of((face == first_face) & (p.image == image));
    if (!is_one || key != s->kept) {
        load_facet(r->job, DRAW_CLIP, DRAW_FIGURES, face, first_vertex_of(r, p.image), s->vertices,
                   &s->face);
    }
    s->kept = is_one ? key : -1;
    s->x = column_center(&s->window, p.column);
    s->y = row_center(&s->window, p.row);
    s->point = point_under(&s->face, s->x, s->y, live);
    if (has_outline(r))
        s->nearest = look_to_outline(&s->window, &s->point);
    vec3 scales = from_array(s->face.scales);
    s->shares = scale(scales, unit_scale(largest_component(scales)));
    /* The shares of corners that differ vastly in size can all vanish. */
    s->shares = pick3(dot(s->point.weights, s->shares) > R(0), s->shares, make3(R(1), R(1), R(1)));
    vec3 weighted = times(s->point.weights, s->shares);
    real total = weighted.x + weighted.y + weighted.z;
    s->per_total = R(1) / total;
    s->barycentric = make3(weighted.x / total, weighted.y / total, weighted.z / total);
    return live;
}

/* The derivatives of the barycentrics by ndc are factor (slopes - barycentric sums). */
typedef struct plane_slopes {
    vec3 lines[3], slopes[2];
    real sums[2], w, determinant, factor;
} plane_slopes;

RG_KERNEL plane_slopes slopes_of(const fragment_state *s) {
    const vec3 *a = s->point.around;
    plane_slopes p;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        p.lines[k] = cross(a[(k + 1) % 3], a[(k + 2) % 3]);
    p.slopes[0] = times(make3(p.lines[0].x, p.lines[1].x, p.lines[2].x), s->shares);
    p.slopes[1] = times(make3(p.lines[0].y, p.lines[1].y, p.lines[2].y), s->shares);
    for (int axis = 0; axis < 2; axis++)
        p.sums[axis] = p.slopes[axis].x + p.slopes[axis].y + p.slopes[axis].z;
    p.w = dot(s->point.weights, each_w(a));
    p.determinant = dot(make3(p.lines[0].z, p.lines[1].z, p.lines[2].z), each_w(a));
    p.factor = p.w * s->per_total / p.determinant;
    p.factor = keep(is_finite(p.factor * R(64)), p.factor);
    return p;
}

RG_KERNEL real pixel_step(const canvas *c, int axis) {
    return R(2.0 / (axis ? c->height : c->width));
}

RG_KERNEL void fragment_forward(row *r, const fragment_state *s) {
    real depth = R(0), distance = R(0), slopes[6] = {R(0), R(0), R(0), R(0), R(0), R(0)};
    if (s->is_shown && wants(r, DRAW_DISTANCE))
        distance = pick(s->point.inside, -s->nearest.distance, s->nearest.distance);
    if (s->is_shown && wants(r, DRAW_SLOPES)) {
        plane_slopes p = slopes_of(s);
        for (int axis = 0; axis < 2; axis++) {
            vec3 by_pixel = scale(add_scaled(p.slopes[axis], s->barycentric, -p.sums[axis]),
                                  p.factor * pixel_step(&s->window, axis));
            for (int k = 0; k < 3; k++)
                slopes[2 * k + axis] = component(by_pixel, k);
        }
    }
    emit(r, DRAW_DEPTH, &depth, 1); /* only its tangent: the search gives the value */
    emit_or(r, DRAW_DISTANCE, &distance, 1, R(INFINITY));
    emit3(r, DRAW_WEIGHTS, s->is_shown ? s->barycentric : zero3());
    emit(r, DRAW_SLOPES, slopes, 6);
}

typedef struct fragment_gradients {
    vec3 around[3], lines[3], weights, barycentric;
    real total;
} fragment_gradients;

RG_KERNEL void add_to_each_w(vec3 *corners, vec3 terms) {
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        corners[k].z += component(terms, k);
}

RG_ROUTINE void slopes_vjp(const row *r, const fragment_state *s, fragment_gradients *g) {
    plane_slopes p = slopes_of(s);
    real given[6], by_log_factor = R(0);
    cotangent(r, DRAW_SLOPES, given, 6);
    vec3 by_slopes[2];
    for (int axis = 0; axis < 2; axis++) {
        vec3 grad = scale(make3(given[axis], given[2 + axis], given[4 + axis]),
                          p.factor * pixel_step(&s->window, axis));
        real along = dot(grad, s->barycentric);
        by_log_factor += dot(grad, p.slopes[axis]) - along * p.sums[axis];
        accumulate(&g->barycentric, scale(grad, -p.sums[axis]));
        by_slopes[axis] = times(sub(grad, make3(along, along, along)), s->shares);
    }
    real by_w = by_log_factor / p.w;
    real by_determinant = -by_log_factor * reciprocal_or_zero(p.determinant);
    g->total -= by_log_factor * s->per_total;
    accumulate(&g->weights, scale(each_w(s->point.around), by_w));
    for (int k = 0; k < 3; k++) {
        g->lines[k] = make3(component(by_slopes[0], k), component(by_slopes[1], k),
                            by_determinant * s->point.around[k].z);
        g->around[k].z += by_w * component(s->point.weights, k) + by_determinant * p.lines[k].z;
    }
}

RG_ROUTINE void outline_vjp(const row *r, const fragment_state *s, fragment_gradients *g) {
    const canvas *c = &s->window;
    vec3 a[3], by_a[3] = {zero3(), zero3(), zero3()};
    corners_in_pixels(c, s->point.around, a);
    real by_distance;
    cotangent(r, DRAW_DISTANCE, &by_distance, 1);
    vec3 by_point = scale(distance_gradient(c, s->point.around, s->nearest.weights),
                          pick(s->point.inside, -by_distance, by_distance));
    add_outer(g->around, s->nearest.weights, by_point);
    for (int k = 0; k < 3; k++) {
        int i = (k + 1) % 3, j = (k + 2) % 3;
        real of_i, of_j;
        foot_weights(a[i], a[j], &of_i, &of_j);
        mask slides =
            invert(s->point.inside) & (s->nearest.edge == k) & (of_i > R(0)) & (of_j > R(0));
        real by_i = component(g->weights, i) / (of_i + of_j);
        real by_j = -component(g->weights, j) / (of_i + of_j);
        vec3 along = image_direction(a[i], a[j]);
        vec3 by_along = add_scaled(scale(a[j], by_i), a[i], by_j);
        vec3 to_i = add_scaled(scale(along, by_j), by_along, -a[j].z);
        vec3 to_j = add_scaled(scale(along, by_i), by_along, a[i].z);
        to_i.z = by_along.x * a[j].x + by_along.y * a[j].y;
        to_j.z = -(by_along.x * a[i].x + by_along.y * a[i].y);
        accumulate(&by_a[i], keep3(slides, to_i));
        accumulate(&by_a[j], keep3(slides, to_j));
    }
    for (int k = 0; k < 3; k++)
        accumulate(&g->around[k], in_pixels(by_a[k], c->height, c->width));
}

RG_KERNEL void fragment_vjp(row *r, const fragment_state *s) {
    if (!s->is_shown)
        return;
    const vec3 *a = s->point.around, zero = zero3();
    fragment_gradients g = {{zero, zero, zero}, {zero, zero, zero}, zero, zero, R(0)};
    g.barycentric = cotangent3(r, DRAW_WEIGHTS);
    if (wants(r, DRAW_SLOPES))
        slopes_vjp(r, s, &g);
    real by_total = g.total - dot(g.barycentric, s->barycentric) * s->per_total;
    accumulate(&g.weights,
               times(add_scaled(make3(by_total, by_total, by_total), g.barycentric, s->per_total),
                     s->shares));

    real by_depth;
    cotangent(r, DRAW_DEPTH, &by_depth, 1);
    vec3 weights = s->point.weights, rises = from_array(s->face.rises);
    real per_w = R(1) / dot(weights, each_w(a)), rise = dot(weights, rises) * per_w;
    by_depth *= per_w;
    accumulate(&g.weights, scale(add_scaled(rises, each_w(a), -rise), by_depth));
    add_to_each_w(g.around, scale(weights, -by_depth * rise));

    if (has_outline(r))
        outline_vjp(r, s, &g);
    vec3 by_sides = keep3(s->point.inside, pick3(s->point.clockwise, g.weights, negate(g.weights)));
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        int i = (k + 1) % 3, j = (k + 2) % 3;
        g.lines[k].z += component(by_sides, k);
        cross_vjp(a[i], a[j], g.lines[k], &g.around[i], &g.around[j]);
    }
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        sink_corner(r, DRAW_CLIP, k, s->vertices[k], &s->face, k, s->x, s->y, g.around[k],
                    by_depth * component(weights, k));
}

/* The state outlasts its rows, so that a large face is loaded once. */
#define FRAGMENT_PASS(name, suffix, pass, body)                                                    \
    RG_INLINE void name##_##suffix(const rg_job *job, int64_t begin, int64_t end) {                \
        fragment_state state;                                                                      \
        state.window = canvas_of(job);                                                             \
        state.kept = -1;                                                                           \
        for (int64_t first = begin; first < end; first += RG_LANES) {                              \
            row r = start_row(job, pass, first, end);                                              \
            r.live = fragment_load(&r, &state);                                                    \
            body(&r, &state);                                                                      \
        }                                                                                          \
    }

RG_KERNEL_OF_PASSES(fragment, FRAGMENT_PASS)

/* ---- The same for a disc ---- */

typedef struct dot_state {
    canvas window;
    ints vertex;
    real clip[4];
    vec3 offset;
} dot_state;

RG_KERNEL mask dot_load(row *r, dot_state *s) {
    ints id = load_int(r, DRAW_ID);
    s->window = canvas_of(r->job);
    pixel p = pixels_from(&s->window, r->first, r->count);
    s->vertex = pick_int(id >= 0, id, splat_int(0)) + first_vertex_of(r, p.image);
    s->clip[0] = s->clip[1] = s->clip[2] = s->clip[3] = R(1);
    if (any_of(id >= 0))
        gather_clip(s->clip, port_of(r, DRAW_CLIP)->value, port_of(r, DRAW_CLIP)->width, s->vertex);
    s->offset = disc_offset(&s->window, make3(s->clip[0], s->clip[1], s->clip[3]),
                            column_center(&s->window, p.column), row_center(&s->window, p.row));
    return id >= 0;
}

RG_KERNEL void dot_forward(row *r, const dot_state *s) {
    real depth = R(0), distance = dot(s->offset, s->offset);
    emit(r, DRAW_DEPTH, &depth, 1);
    emit_or(r, DRAW_DISTANCE, &distance, 1, R(INFINITY));
}

RG_KERNEL void dot_vjp(row *r, const dot_state *s) {
    real by_depth, by_distance, per_w = R(1) / s->clip[3];
    cotangent(r, DRAW_DEPTH, &by_depth, 1);
    cotangent(r, DRAW_DISTANCE, &by_distance, 1);
    vec3 by_ndc =
        in_pixels(scale(s->offset, R(2) * by_distance), s->window.height, s->window.width);
    by_ndc.z = by_depth;
    vec3 g = scale(by_ndc, per_w);
    real grad[4] = {g.x, g.y, g.z, -dot(g, from_array(s->clip)) * per_w};
    sink_clip(r, DRAW_CLIP, 0, s->vertex, grad);
}

RG_ROW_KERNEL(dot)
