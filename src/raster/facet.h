/* A triangle in clip space, as a pixel sees it.
 *
 * Corners stay homogeneous (Olano and Greer, 1997), so nothing is clipped or divided. Each is moved
 * so that the pixel is the origin, which rounds alike in every face that uses it, and the signs
 * taken after that are exact. So faces leave no gap and do not overlap, wherever the camera is. */
#ifndef RG_RASTER_FACET_H
#define RG_RASTER_FACET_H

#include "math/lane_memory.h"
#include "math/vector.h"

typedef struct facet {
    vec3 corners[3]; /* x, y and w, each corner times a power of two that brings it near 1 */
    real rises[3];   /* z less base times w, scaled likewise */
    real base;       /* a depth near the face's, so that a level face has exactly one */
    real scales[3];
} facet;

/* x, y, z and w of some rows of an array of clip or ndc coordinates. */
RG_KERNEL void gather_clip(real *out, const void *clip, int columns, ints rows) {
    out[3] = R(1);
    gather_strided(out, (const scalar *)clip, rows, columns, 3 + (columns == 4));
}

/* Returns where all its coordinates are finite. */
RG_KERNEL mask make_facet(const void *clip, int columns, const ints *vertices, facet *f) {
    mask finite = all_lanes();
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        real v[4];
        gather_clip(v, clip, columns, vertices[k]);
        vec3 corner = make3(v[0], v[1], v[3]);
        finite &= is_finite3(corner) & is_finite(v[2]);
        f->scales[k] = unit_scale(largest_component(absolute3(corner)));
        f->corners[k] = scale(corner, f->scales[k]);
        f->rises[k] = v[2] * f->scales[k];
    }
    f->base = larger(smaller(f->rises[0] / f->corners[0].z, R(1)), R(-1));
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        f->rises[k] -= f->base * f->corners[k].z;
    return finite;
}

/* The corners, with the point (x, y) of ndc as the origin. */
RG_KERNEL void center_corners(const facet *f, real x, real y, vec3 *around) {
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        vec3 c = f->corners[k];
        around[k] = make3(c.x - x * c.z, c.y - y * c.z, c.z);
    }
}

RG_KERNEL real component(vec3 v, int k) { return k == 0 ? v.x : k == 1 ? v.y : v.z; }

RG_KERNEL vec3 each_w(const vec3 *corners) {
    return make3(corners[0].z, corners[1].z, corners[2].z);
}

/* On which side of the edge opposite each corner the pixel lies. */
typedef struct sides {
    real values[3];
    mask clockwise, counterclockwise; /* it is inside, and the face is displayed so */
} sides;

RG_KERNEL real exact_sign(real a, real b, real c, real d) {
    return narrow(difference_of_products(widen(a), widen(b), widen(c), widen(d)) * 0x1p100);
}

/* A pixel exactly on an edge counts as a little to the right, and far less below. */
RG_ROUTINE void settle_ties(const vec3 *around, sides *s) {
    s->clockwise = s->counterclockwise = all_lanes();
    for (int k = 0; k < 3; k++) {
        vec3 a = around[(k + 1) % 3], b = around[(k + 2) % 3];
        real sign = exact_sign(a.x, b.y, a.y, b.x);
        mask tied = s->values[k] == R(0);
        s->values[k] = pick(tied, sign * R(0x1p-100), s->values[k]);
        sign = pick(tied, sign, s->values[k]);
        sign = pick(sign == R(0), exact_sign(a.y, b.z, a.z, b.y), sign);
        sign = pick(sign == R(0), exact_sign(a.z, b.x, a.x, b.z), sign);
        s->clockwise &= sign > R(0);
        s->counterclockwise &= sign < R(0);
    }
}

/* Rounding keeps the order of two products, so a difference that is not 0 has the right sign. */
RG_KERNEL sides sides_of(const vec3 *around, mask wanted) {
    real e[3];
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        e[k] = cross(around[(k + 1) % 3], around[(k + 2) % 3]).z;
    real least = smaller(smaller(e[0], e[1]), e[2]), most = larger(larger(e[0], e[1]), e[2]);
    sides s = {{e[0], e[1], e[2]}, least > R(0), most < R(0)};
    if (any_of(wanted & ((least == R(0)) | (most == R(0))))) {
        vec3 copy[3] = {around[0], around[1], around[2]}; /* so that those can stay in registers */
        sides settled = s;
        settle_ties(copy, &settled);
        s = settled;
    }
    return s;
}

/* Of the point that is the sum of the corners times `weights`. Its w must be positive. */
RG_KERNEL real depth_at(const facet *f, vec3 weights) {
    return f->base + dot(weights, from_array(f->rises)) / dot(weights, each_w(f->corners));
}

/* ---- The outline ---- */

/* The direction in the image from a toward b. */
RG_KERNEL vec3 image_direction(vec3 a, vec3 b) {
    return make3(b.x * a.z - a.x * b.z, b.y * a.z - a.y * b.z, R(0));
}

/* The foot of the origin on the line through a and b is the sum of a and b times these. */
RG_KERNEL void foot_weights(vec3 a, vec3 b, real *of_a, real *of_b) {
    vec3 along = image_direction(a, b);
    *of_a = b.x * along.x + b.y * along.y;
    *of_b = -(a.x * along.x + a.y * along.y);
}

typedef struct outline_point {
    vec3 weights;  /* of the corners; they sum to 1 */
    real distance; /* squared, and at most the largest real */
    ints edge;     /* the corner opposite */
} outline_point;

/* `around` is in pixels. */
RG_ROUTINE void find_outline_point(const vec3 *around, outline_point *nearest) {
    nearest->weights = zero3();
    nearest->distance = R(RG_SCALAR_MAX);
    nearest->edge = splat_int(0);
    for (int k = 0; k < 3; k++) {
        int i = (k + 1) % 3, j = (k + 2) % 3;
        real u[3];
        foot_weights(around[i], around[j], &u[i], &u[j]);
        u[i] = larger(u[i], R(0));
        u[j] = larger(u[j], R(0));
        real sum = u[i] + u[j];
        u[i] /= sum;
        u[j] /= sum;
        u[k] = R(0);
        vec3 point = add_scaled(scale(around[i], u[i]), around[j], u[j]);
        real x = point.x / point.z, y = point.y / point.z, distance = x * x + y * y;
        mask nearer = (point.z > R(0)) & (distance < nearest->distance);
        nearest->weights = pick3(nearer, from_array(u), nearest->weights);
        nearest->distance = pick(nearer, distance, nearest->distance);
        nearest->edge = pick_int(nearer, splat_int(k), nearest->edge);
    }
}

RG_KERNEL vec3 in_pixels(vec3 v, int32_t height, int32_t width) {
    return make3(v.x * R(0.5 * width), v.y * R(0.5 * height), v.z);
}

/* Positive if the face is displayed clockwise, and 0 if it has no area there. */
RG_KERNEL real turning_of(const facet *f) {
    vec3 a = f->corners[0], b = f->corners[1], c = f->corners[2];
    wide x = difference_of_products(widen(b.y), widen(c.z), widen(b.z), widen(c.y));
    wide y = difference_of_products(widen(b.z), widen(c.x), widen(b.x), widen(c.z));
    wide z = difference_of_products(widen(b.x), widen(c.y), widen(b.y), widen(c.x));
    wide sum = x * widen(a.x) + y * widen(a.y) + z * widen(a.z);
    mask repeats =
        ((a.x == b.x) & (a.y == b.y) & (a.z == b.z)) | ((a.x == c.x) & (a.y == c.y) & (a.z == c.z));
    return keep(invert(repeats), narrow(sum));
}

#endif
