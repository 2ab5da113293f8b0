/* What every search asks of a figure: which pixels it may cover, and its depth at one that it does.
 * Boxes and spans are only conservative, so the result is that of testing every pair. */
#ifndef RG_RASTER_FIGURE_H
#define RG_RASTER_FIGURE_H

#include "raster/drawing.h"
#include "raster/facet.h"

/* A disc is a facet whose corners are all its center. */
typedef struct figure {
    facet face;
    real reach; /* in pixels, beyond the corners */
} figure;

/* Half-open, and counted within the window. */
typedef struct pixel_range {
    ints begin, end;
} pixel_range;

typedef struct pixel_box {
    pixel_range rows, columns;
} pixel_box;

/* In ndc, and more than the rounding in centering a corner and in finding its pixel. */
#define FIGURE_SLACK R(0x1p-20)

RG_KERNEL real padded(real ndc, real direction) {
    return ndc + (absolute(ndc) + R(1)) * (FIGURE_SLACK * direction);
}

/* The pixels whose centers lie between two ndc, or within `reach` of that. */
RG_KERNEL pixel_range pixels_between(real low, real high, real reach, int32_t size, int32_t first,
                                     int32_t count) {
    real half = R(0.5 * size), shift = R(0.5 * size + 0.5 - first), most = splat((scalar)count);
    real begin = smaller(larger(low * half + shift - reach, R(0)), most);
    real end = larger(smaller(high * half + shift + reach, most), R(0));
    pixel_range range = {RG_CONVERT(begin, ints), RG_CONVERT(end, ints)};
    return range;
}

/* A face that crosses the camera plane has no bound on a side where a corner behind lies beyond the
 * bound of those in front. `direction` is 1 for an upper bound, and -1 for a lower. */
RG_ROUTINE real bound_across_camera(const vec3 *corners, bool of_y, scalar direction) {
    real bound = R(-INFINITY), values[3];
    for (int k = 0; k < 3; k++) {
        values[k] = (of_y ? corners[k].y : corners[k].x) * splat(direction);
        bound = larger(pick(corners[k].z > R(0), values[k] / corners[k].z, bound), bound);
    }
    bound = padded(larger(bound, R(-2)), R(1));
    mask holds = all_lanes();
    for (int k = 0; k < 3; k++)
        holds &= (corners[k].z > R(0)) | (values[k] - bound * corners[k].z < -FIGURE_SLACK * R(4));
    return pick(holds, bound, R(INFINITY)) * splat(direction);
}

RG_KERNEL mask is_culled(int cull, real turning, real margin) {
    return (cull == CULL_BACK ? turning : -turning) > (cull ? margin : R(INFINITY));
}

RG_KERNEL pixel_box box_of(const rg_drawing *d, const figure *f, mask *drawn) {
    const vec3 *corners = f->face.corners;
    vec3 flat[3];
    mask in_front = all_lanes(), behind = all_lanes();
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        flat[k] = scale(corners[k], smaller(R(1) / corners[k].z, R(RG_SCALAR_MAX / 8)));
        in_front &= corners[k].z > R(0x1p-100);
        behind &= corners[k].z <= R(0);
    }
    vec3 low = smaller3(smaller3(flat[0], flat[1]), flat[2]);
    vec3 high = larger3(larger3(flat[0], flat[1]), flat[2]);
    real size = larger(larger_magnitude(low.x, high.x), larger_magnitude(low.y, high.y)) + R(1);
    real margin = size * FIGURE_SLACK * R(4) * (high.x - low.x + (high.y - low.y) + FIGURE_SLACK);
    real turning = cross(sub(flat[1], flat[0]), sub(flat[2], flat[0])).z;
    *drawn &= invert(behind | (in_front & is_culled(d->cull, turning, margin)));
    real bounds[4] = {padded(low.x, R(-1)), padded(high.x, R(1)), padded(low.y, R(-1)),
                      padded(high.y, R(1))};
    if (any_of(*drawn & invert(in_front))) {
        vec3 copy[3] = {corners[0], corners[1], corners[2]};
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++)
            bounds[k] = pick(in_front, bounds[k], bound_across_camera(copy, k > 1, k % 2 ? 1 : -1));
    }
    const canvas *c = &d->window;
    pixel_box box = {pixels_between(bounds[2], bounds[3], f->reach, c->height, c->top, c->rows),
                     pixels_between(bounds[0], bounds[1], f->reach, c->width, c->left, c->columns)};
    *drawn &= (box.rows.begin < box.rows.end) & (box.columns.begin < box.columns.end);
    return box;
}

/* Whether all corners are clearly before the near plane, or beyond the far one. */
RG_KERNEL mask is_out_of_depth(const facet *f) {
    mask near = all_lanes(), far = all_lanes();
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        real z = f->rises[k] + f->base * f->corners[k].z, w = f->corners[k].z;
        real slack = absolute(w) * FIGURE_SLACK;
        near &= z + w < -slack;
        far &= z - w > slack;
    }
    return near | far;
}

RG_ROUTINE mask holds_wanted_pixels(const rg_drawing *d, ints image, const pixel_box *box,
                                    mask drawn) {
    ints count = splat_int(0), before;
    for (int k = 0; k < 4; k++) {
        ints line = image * (d->window.rows + 1) + (k / 2 ? box->rows.end : box->rows.begin);
        ints at = line * (d->window.columns + 1) + (k % 2 ? box->columns.end : box->columns.begin);
        gather_int_rows(&before, d->wanted_before, pick_int(drawn, at, splat_int(0)), 1);
        count += k == 0 || k == 3 ? before : -before;
    }
    return count > 0;
}

/* Returns where it may cover a pixel. */
RG_KERNEL mask load_figure(const rg_drawing *d, ints image, ints id, figure *f, pixel_box *box) {
    ints vertices[3] = {id, id, id};
    ints first_vertex = image * (d->offsets ? 0 : d->vertex_count);
    f->reach = splat((scalar)d->blur);
    if (d->kind != DISCS)
        gather_int_rows(vertices, d->faces, id, 3);
    else
        f->reach = table_entries((const scalar *)d->radii, d->radius_count,
                                 d->radius_count > 1 ? id : splat_int(0));
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        vertices[k] += first_vertex;
    mask drawn = make_facet(d->clip, d->clip_columns, vertices, &f->face);
    drawn &= invert(is_out_of_depth(&f->face)) & is_finite(f->reach);
    *box = box_of(d, f, &drawn);
    if (d->wanted_before)
        drawn &= holds_wanted_pixels(d, image, box, drawn);
    if ((d->kind == BLURRED_FACES || d->kind == NEAR_FACES) && any_of(drawn)) {
        real turning = turning_of(&f->face);
        drawn &= (turning != R(0)) & invert(is_culled(d->cull, turning, R(0)));
    }
    return drawn;
}

/* The columns that a face may cover in some rows, whichever way it turns. */
RG_KERNEL pixel_range span_of(const rg_drawing *d, const figure *f, ints rows, pixel_range box) {
    const canvas *c = &d->window;
    real y = row_center(c, rows);
    real low[2] = {R(-2), R(-2)}, high[2] = {R(2), R(2)};
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        vec3 line = cross(f->face.corners[(k + 1) % 3], f->face.corners[(k + 2) % 3]);
        real slope = larger(absolute(line.x), FIGURE_SLACK), at_zero = line.y * y + line.z;
        real per_pixel = slope * R(2.0 / c->width) + absolute(line.y) * R(2.0 / c->height);
        real margin = FIGURE_SLACK * R(16) + f->reach * per_pixel;
        mask rises = line.x > R(0);
        real crossing = pick(rises, -at_zero, at_zero), per_slope = R(1) / slope;
        real before = (crossing - margin) * per_slope, after = (crossing + margin) * per_slope;
#pragma GCC unroll 2
        for (int turn = 0; turn < 2; turn++) {
            mask bounds_below = turn ? rises : invert(rises);
            low[turn] = pick(bounds_below, larger(before, low[turn]), low[turn]);
            high[turn] = pick(bounds_below, high[turn], smaller(after, high[turn]));
        }
    }
    mask first = low[0] <= high[0], second = low[1] <= high[1];
    real from = smaller(pick(first, low[0], R(2)), pick(second, low[1], R(2)));
    real to = larger(pick(first, high[0], R(-2)), pick(second, high[1], R(-2)));
    pixel_range span =
        pixels_between(padded(from, R(-1)), padded(to, R(1)), R(0), c->width, c->left, c->columns);
    span.begin = pick_int(span.begin > box.begin, span.begin, box.begin);
    span.end = pick_int(span.end < box.end, span.end, box.end);
    return d->kind == DISCS ? box : span;
}

/* The point of a face that a pixel shows: the one under it, or else the nearest. */
typedef struct face_point {
    vec3 around[3], weights;
    mask inside, clockwise;
} face_point;

RG_KERNEL face_point point_under(const facet *f, real x, real y, mask wanted) {
    face_point p;
    center_corners(f, x, y, p.around);
    sides s = sides_of(p.around, wanted);
    p.weights = absolute3(from_array(s.values));
    p.inside = (s.clockwise | s.counterclockwise) & (dot(p.weights, each_w(p.around)) > R(0));
    p.clockwise = s.clockwise;
    return p;
}

RG_KERNEL void corners_in_pixels(const canvas *c, const vec3 *around, vec3 *scaled) {
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        scaled[k] = in_pixels(around[k], c->height, c->width);
}

RG_KERNEL outline_point look_to_outline(const canvas *c, face_point *p) {
    vec3 around[3];
    corners_in_pixels(c, p->around, around);
    outline_point nearest;
    find_outline_point(around, &nearest);
    p->weights = pick3(p->inside, p->weights, nearest.weights);
    return nearest;
}

/* The gradient of the squared distance to an outline point, which each corner gets by its weight.
 * The distance is least along its edge, so moving along that changes it only in second order. */
RG_KERNEL vec3 distance_gradient(const canvas *c, const vec3 *around, vec3 weights) {
    vec3 point = in_pixels(blend(around, weights), c->height, c->width);
    real per_w = reciprocal_or_zero(point.z), x = point.x * per_w, y = point.y * per_w;
    return in_pixels(scale(make3(x, y, -(x * x + y * y)), R(2) * per_w), c->height, c->width);
}

/* From a pixel's center to a disc's, in pixels. */
RG_KERNEL vec3 disc_offset(const canvas *c, vec3 center, real x, real y) {
    return in_pixels(make3(center.x / center.z - x, center.y / center.z - y, R(0)), c->height,
                     c->width);
}

/* Which of the wanted lanes' pixels the figure covers. `kind` should be a constant. */
RG_KERNEL mask covers(const rg_drawing *d, figure_kind kind, const figure *f, real x, real y,
                      mask wanted, real *depth) {
    vec3 weights = make3(R(1), R(0), R(0));
    if (kind == DISCS) {
        vec3 offset = disc_offset(&d->window, f->face.corners[0], x, y);
        wanted &= (dot(offset, offset) < f->reach * f->reach) & (f->reach > R(0));
    } else {
        face_point p = point_under(&f->face, x, y, wanted);
        if (kind == NEAR_FACES) {
            *depth = look_to_outline(&d->window, &p).distance / (f->reach * f->reach);
            return wanted & invert(p.inside) & (*depth < R(1)) &
                   (absolute(depth_at(&f->face, p.weights)) <= R(1));
        }
        if (kind == BLURRED_FACES)
            wanted &= (look_to_outline(&d->window, &p).distance < f->reach * f->reach) | p.inside;
        else if (d->cull)
            wanted &= p.inside & (d->cull == CULL_FRONT ? p.clockwise : invert(p.clockwise));
        else
            wanted &= p.inside;
        weights = p.weights;
    }
    *depth = depth_at(&f->face, weights) + R(0);
    return wanted & (absolute(*depth) <= R(1));
}

#endif
