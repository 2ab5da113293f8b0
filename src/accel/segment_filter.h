/* Foretells in float32 what crossing_share would find for most segments of sight, among them those
 * that end on the triangle. Whatever overflows decides nothing.
 *
 * With u = 2^-24, a component of the normal is off by under 4 u of its `bulk`, the sum of its two
 * products' magnitudes, and a height by under 9 u of bulk . |gap|. The exact test in effect moves
 * the corners by 2^-50 of their distance from an end, which a second, far smaller term covers. */
#ifndef RG_ACCEL_SEGMENT_FILTER_H
#define RG_ACCEL_SEGMENT_FILTER_H

#include "accel/segment.h"

typedef struct rough_plane {
    vec3 corner, normal, bulk;
    real side;      /* the largest magnitude in the edges from the corner */
    real tolerance; /* of a height, per unit of size */
} rough_plane;

RG_KERNEL rough_plane rough_plane_of(const vec3 *corners) {
    vec3 a = sub(corners[1], corners[0]), b = sub(corners[2], corners[0]);
    vec3 plus = make3(a.y * b.z, a.z * b.x, a.x * b.y);
    vec3 minus = make3(a.z * b.y, a.x * b.z, a.y * b.x);
    vec3 normal = sub(plus, minus), size = absolute3(normal);
    return (rough_plane){corners[0], normal, add(absolute3(plus), absolute3(minus)),
                         larger(larger(larger_magnitude(a.x, b.x), larger_magnitude(a.y, b.y)),
                                larger_magnitude(a.z, b.z)),
                         (size.x + size.y + size.z) * R(RG_END_TOLERANCE)};
}

RG_KERNEL real rough_dot3(vec3 a, vec3 b) {
    return rough_multiply_add(a.x, b.x, rough_multiply_add(a.y, b.y, a.z * b.z));
}

/* Of an end above a plane, in units of the normal's length. `reach` bounds the way to a corner. */
typedef struct height {
    real value, error, reach;
} height;

RG_KERNEL height height_of_end(const rough_plane *p, const segment *line, int end) {
    vec3 gap = sub(line->ends[end], p->corner);
    real reach = largest_component(absolute3(gap)) + p->side;
    real moved = rough_multiply_add(line->sizes[0].x + line->sizes[1].x + reach,
                                    rough_multiply_add(p->side * reach, R(0x1p-38), R(0x1p-120)),
                                    R(0x1p-120));
    return (height){rough_dot3(p->normal, gap),
                    rough_multiply_add(rough_dot3(p->bulk, absolute3(gap)), R(0x1.2p-21), moved),
                    reach};
}

/* The corners' sizes, which add to the tolerance, lie between 0 and the end's plus `reach`. */
RG_KERNEL mask is_surely_spared(const rough_plane *p, height h, real size) {
    return absolute(h.value) + h.error < p->tolerance * (size * R(0.99));
}

RG_KERNEL mask is_surely_clear(const rough_plane *p, height h, real size) {
    return absolute(h.value) - h.error > p->tolerance * ((size + size + h.reach) * R(1.01));
}

/* Whether the filter holds for this batch. */
RG_KERNEL bool can_foretell(const rg_ray_batch *batch) {
    const rg_segment_rules *rules = batch->segments;
    return rules->spares_end[0] && rules->spares_end[1] && !(rules->inset > 0) &&
           !batch->world->instances;
}

/* Returns false if a lane that is `open` needs the exact test. Otherwise *crossed gets those of
 * them that cross. `shear` is as for may_cross_triangle. */
RG_KERNEL bool foretell_crossing(const segment *line, real shear_x, real shear_y,
                                 const vec3 *corners, mask open, mask *crossed) {
    rough_plane p = rough_plane_of(corners);
    height end = height_of_end(&p, line, 1);
    open &= invert(is_surely_spared(&p, end, line->sizes[1].x));
    height start = height_of_end(&p, line, 0);
    open &= invert(is_surely_spared(&p, start, line->sizes[0].x));
    mask clear =
        is_surely_clear(&p, start, line->sizes[0].x) & is_surely_clear(&p, end, line->sizes[1].x);
    *crossed = open & ((to_bits(start.value) ^ to_bits(end.value)) < 0);
    rough_sides sides = rough_sides_of(line->ends[0], shear_x, shear_y, corners);
    mask inside = sides.outside < R(-2) * sides.margin;
    return !any_of((open & invert(clear)) | (*crossed & invert(inside)));
}

#endif
