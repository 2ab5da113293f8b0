#include "backend/atomic.h"
#include "base/offsets.h"
#include "math/elementary.h"
#include "raster/clip_rows.h"
#include "raster/figure.h"
#include "raster/silhouette.h"

/* ---- By the distance to the outline: that to a pixel outside, less that pixel's own ---- */

typedef struct outline_state {
    bool is_near; /* any lane */
    mask has_face;
    canvas window;
    ints vertices[3];
    facet face;
    real x, y, step; /* of the pixel outside; and from 0 outside to 1 inside */
    vec3 around[3];
    outline_point nearest;
} outline_state;

RG_KERNEL mask outline_load(row *r, outline_state *s) {
    ints face = load_int(r, OUTLINE_FACE), witness = load_int(r, OUTLINE_WITNESS);
    s->step = keep(witness != OWN_PIXEL, R(1));
    s->has_face = face >= 0;
    s->is_near = any_of(s->has_face);
    if (!s->is_near)
        return all_lanes();
    s->window = canvas_of(r->job);
    pixel p = pixels_from(&s->window, r->first, r->count);
    ints down = (witness >> OFFSET_BITS) - NO_OFFSET,
         right = (witness & (2 * NO_OFFSET - 1)) - NO_OFFSET;
    s->x = column_center(&s->window, p.column + right);
    s->y = row_center(&s->window, p.row + down);
    load_facet(r->job, DRAW_CLIP, DRAW_FIGURES, face, first_vertex_of(r, p.image), s->vertices,
               &s->face);
    center_corners(&s->face, s->x, s->y, s->around);
    vec3 scaled[3], offset = make3(RG_CONVERT(right, real), RG_CONVERT(down, real), R(0));
    corners_in_pixels(&s->window, s->around, scaled);
    find_outline_point(scaled, &s->nearest);
    real distance = root(dot(offset, offset)) - root(s->nearest.distance);
    real step = R(0.5) + distance * R(0.5 / r->job->options[SOFT_RADIUS]);
    s->step = pick(s->has_face, larger(smaller(step, R(1)), R(0)), s->step);
    return all_lanes();
}

RG_KERNEL void outline_forward(row *r, const outline_state *s) {
    real alpha = s->step * s->step * (R(3) - R(2) * s->step);
    emit(r, SOFT_ALPHA, &alpha, 1);
}

/* The unit vector toward the face. Beside an edge it is the edge's normal, which a pixel on the
 * edge has too. */
RG_ROUTINE vec3 toward_face(const outline_state *s, vec3 offset) {
    vec3 a[3], toward = offset;
    corners_in_pixels(&s->window, s->around, a);
    real turning = with_sign_of(R(1), turning_of(&s->face));
    const real weights[3] = {s->nearest.weights.x, s->nearest.weights.y, s->nearest.weights.z};
    for (int k = 0; k < 3; k++) {
        int i = (k + 1) % 3, j = (k + 2) % 3;
        vec3 along = image_direction(a[i], a[j]);
        mask beside = ((weights[i] > R(0)) & (weights[j] > R(0))) | (s->nearest.distance == R(0));
        toward = pick3((s->nearest.edge == k) & beside,
                       scale(make3(-along.y, along.x, R(0)), turning), toward);
    }
    return normalize(toward).unit;
}

RG_KERNEL void outline_vjp(row *r, const outline_state *s) {
    if (!s->is_near)
        return;
    const canvas *c = &s->window;
    real by_gap, sum = r->sum;
    cotangent(r, SOFT_ALPHA, &by_gap, 1);
    by_gap *= s->step * (s->step - R(1)) * R(3 / r->job->options[SOFT_RADIUS]);
    vec3 point = in_pixels(blend(s->around, s->nearest.weights), c->height, c->width);
    real per_w = reciprocal_or_zero(point.z);
    vec3 offset = make3(point.x * per_w, point.y * per_w, R(0)), by_point = toward_face(s, offset);
    by_point.z = -dot(by_point, offset);
    by_point = in_pixels(scale(by_point, by_gap * per_w), c->height, c->width);
    vec3 by_corner[3] = {zero3(), zero3(), zero3()};
    add_outer(by_corner, s->nearest.weights, by_point);
    r->live = s->has_face;
    for (int k = 0; k < 3; k++)
        sink_corner(r, DRAW_CLIP, k, s->vertices[k], &s->face, k, s->x, s->y, by_corner[k], R(0));
    if (r->pass == RG_JVP)
        r->sum = pick(s->has_face, r->sum, sum);
    r->live = all_lanes();
}

RG_ROW_KERNEL(outline)

/* ---- By the product over faces. A row is one face, or every so many rows of its pixels. ---- */

typedef struct product_state {
    rg_drawing drawing;
    ints image, first_row, vertices[3];
    figure shape;
    pixel_box box;
} product_state;

RG_KERNEL mask product_load(row *r, product_state *s) {
    rg_drawing *d = &s->drawing;
    *d = drawing_of(r->job, BLURRED_FACES, r->job->options[SOFT_RADIUS]);
    uint32_t rest = (uint32_t)r->first;
    ints ahead = pick_int(lanes_in_use(r), lane_numbers(), splat_int(0));
    ints share = take_digit(&rest, &ahead, (int32_t)rg_dim(&r->job->dims, PRODUCT_SHARES));
    ints face = take_digit(&rest, &ahead, d->figure_count);
    s->image = ahead + (int32_t)rest;
    for (int lane = 0; lane < RG_LANES && d->offsets; lane++)
        LANE(s->image, lane) =
            (scalar_int)rg_item_of(d->offsets, d->window.images, LANE(face, lane));
    mask drawn = load_figure(d, s->image, face, &s->shape, &s->box) & lanes_in_use(r);
    gather_ints(r, DRAW_FIGURES, face, s->vertices, 3);
    for (int k = 0; k < 3; k++)
        s->vertices[k] += first_vertex_of(r, s->image);
    s->first_row = s->box.rows.begin + share;
    return drawn & (s->first_row < s->box.rows.end);
}

/* In a VJP, what a term is worth at each pixel. Other passes want only where that is not 0. */
RG_KERNEL real worth_at(const row *r, ints at) {
    real alpha, worth = R(1);
    if (r->pass == RG_FORWARD)
        return worth;
    gather(r, SOFT_ALPHA, at, &alpha, 1);
    if (r->pass == RG_VJP)
        read_indexed_rows(r, SOFT_ALPHA, port_of(r, SOFT_ALPHA)->derivative, at, &worth, 1);
    return worth * (R(1) - alpha);
}

RG_KERNEL void add_to_pixel(const row *r, int64_t at, double term) {
    uint64_t *sum = (uint64_t *)port_of(r, PRODUCT_SUMS)->value + at;
    int32_t *largest = (int32_t *)port_of(r, PRODUCT_EXPONENTS)->value;
    int exponent = 0;
    if (r->pass == RG_FORWARD) { /* an opaque pixel takes no more, so that no sum overflows */
        if (rg_peek_word(sum) < (uint64_t)OPAQUE << PRODUCT_BITS)
            rg_add_word(sum, (uint64_t)(int64_t)(term * (double)(INT64_C(1) << PRODUCT_BITS)));
    } else if (rg_dim(&r->job->dims, PRODUCT_ADDS)) {
        rg_add_word(sum, (uint64_t)(int64_t)ldexp(term, JVP_BITS + EXPONENT_BIAS - largest[at]));
    } else {
        (void)frexp(term, &exponent);
        (void)rg_raise(&largest[at], exponent + EXPONENT_BIAS);
    }
}

/* A term is -log(1 - sigmoid(x)), where x is -dist2 / sigma. `corners` are the tangents of the
 * facet's in a JVP, and receive their gradients in a VJP. */
RG_ROUTINE void visit_pixels(const row *r, const product_state *s, vec3 *corners) {
    const canvas *c = &s->drawing.window;
    const facet *f = &s->shape.face;
    real per_sigma = R(1 / r->job->options[SOFT_SIGMA]);
    ints line = s->first_row, column = s->box.columns.begin;
    for (mask going = r->live; any_of(going);) {
        ints at = pick_int(going, (s->image * c->rows + line) * c->columns + column, splat_int(0));
        real x = column_center(c, column), y = row_center(c, line), worth = worth_at(r, at);
        mask counts = going & (worth != R(0)), wraps = column + 1 >= s->box.columns.end;
        column = pick_int(wraps, s->box.columns.begin, column + 1);
        line += pick_int(wraps & going, splat_int((int32_t)rg_dim(&r->job->dims, PRODUCT_SHARES)),
                         splat_int(0));
        going &= line < s->box.rows.end;
        if (!any_of(counts))
            continue;
        face_point p = point_under(f, x, y, counts);
        outline_point nearest = look_to_outline(c, &p);
        counts &= (p.inside | (nearest.distance < s->shape.reach * s->shape.reach)) &
                  (absolute(depth_at(f, p.weights)) <= R(1));
        real size = smaller(nearest.distance * per_sigma, R(OPAQUE));
        real tail = exponential(-size), term = keep(p.inside, size) + logarithm(R(1) + tail);
        if (r->pass != RG_FORWARD) {
            real slope = pick(p.inside, R(1), -tail) / (R(1) + tail) * per_sigma * worth;
            vec3 by_point = scale(distance_gradient(c, p.around, nearest.weights), slope);
            by_point.z -= x * by_point.x + y * by_point.y;
            counts &= is_finite3(by_point) & (size < R(OPAQUE));
            term = dot(by_point, blend(corners, nearest.weights));
            if (r->pass == RG_VJP) {
                for (int k = 0; k < 3; k++)
                    corners[k] = pick3(
                        counts, add_scaled(corners[k], by_point, component(nearest.weights, k)),
                        corners[k]);
                continue;
            }
        }
        counts &= is_finite(term) & (term != R(0));
        for (unsigned left = mask_bits(counts); left; left &= left - 1)
            add_to_pixel(r, LANE(at, rg_lowest_bit(left)), LANE(term, rg_lowest_bit(left)));
    }
}

RG_KERNEL void product_pass(row *r, const product_state *s) {
    const rg_port_data *clip = port_of(r, DRAW_CLIP);
    vec3 corners[3] = {zero3(), zero3(), zero3()};
    for (int k = 0; k < 3 && r->pass == RG_JVP; k++) {
        real v[4];
        gather_clip(v, clip->derivative, clip->width, s->vertices[k]);
        corners[k] =
            scale(make3(v[0], v[1], clip->width == 4 ? v[3] : R(0)), s->shape.face.scales[k]);
    }
    visit_pixels(r, s, corners);
    for (int k = 0; k < 3 && r->pass == RG_VJP; k++)
        sink_corner(r, DRAW_CLIP, k, s->vertices[k], &s->shape.face, k, R(0), R(0), corners[k],
                    R(0));
}

RG_INLINE void product_any_pass(const rg_job *job, int64_t begin, int64_t end) {
    for (int64_t first = begin; first < end; first += RG_LANES) {
        row r = start_row(job, job->pass, first, end);
        product_state state;
        r.live = product_load(&r, &state);
        product_pass(&r, &state);
    }
}

#define product_forward_pass product_any_pass
#define product_vjp_pass product_any_pass
#define product_jvp_pass product_any_pass
RG_ENTRY_OF_PASSES(product)
