/* Moves rays and segments into instances. */
#ifndef RG_ACCEL_RAY_INSTANCE_H
#define RG_ACCEL_RAY_INSTANCE_H

#include "accel/ray.h"

#if RG_LANES == 1
#define RG_EACH_LANE(F, x) F(0, x)
#endif

/* Each lane's rg_instance. */
typedef struct frame {
    wide to_object[3][3], position[3];
    vec3 low, high;
} frame;

/* Lane i takes instances[i * step]. */
RG_KERNEL void load_frame(const rg_instance *const *instances, ptrdiff_t step, frame *f) {
    const float *lows[RG_LANES], *highs[RG_LANES];
#pragma GCC unroll 16
    for (int lane = 0; lane < RG_LANES; lane++) {
        lows[lane] = (const float *)&instances[lane * step]->bounds.low;
        highs[lane] = (const float *)&instances[lane * step]->bounds.high;
    }
    real low[4], high[4];
    gather_fours(low, lows);
    gather_fours(high, highs);
    f->low = step ? from_array(low) : splat3(lows[0]);
    f->high = step ? from_array(high) : splat3(highs[0]);
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
#define RG_POSITION(lane, unused) instances[(lane)*step]->position[k]
#define RG_ENTRY_OF(lane, j) instances[(lane)*step]->to_object[k][j]
        f->position[k] = (wide){RG_EACH_LANE(RG_POSITION, 0)};
        f->to_object[k][0] = (wide){RG_EACH_LANE(RG_ENTRY_OF, 0)};
        f->to_object[k][1] = (wide){RG_EACH_LANE(RG_ENTRY_OF, 1)};
        f->to_object[k][2] = (wide){RG_EACH_LANE(RG_ENTRY_OF, 2)};
    }
}

RG_KERNEL vec3 map_to_object(const frame *f, vec3 v, bool is_point) {
    wide w[3] = {widen(v.x), widen(v.y), widen(v.z)};
    real out[3];
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        w[k] = is_point ? w[k] - f->position[k] : w[k];
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        const wide *m = f->to_object[k];
        out[k] = narrow(w[0] * m[0] + w[1] * m[1] + w[2] * m[2]);
    }
    return from_array(out);
}

/* Moves world rays into instances, and returns the least t that a hit there may report: infinity
 * for rays that stay out. Rounding in the move could put a hit before the instance's world box,
 * where a search may have culled it, so hits are clamped to the entry. */
RG_KERNEL real enter_instance(const frame *f, ray *r, vec3 inverse) {
    real floor = enter_boxes(f->low, f->high, r, inverse);
    r->origin = map_to_object(f, r->origin, true);
    r->aim = r->direction = map_to_object(f, r->aim, false);
    return pick(is_usable(r), floor, R(INFINITY));
}

RG_KERNEL vec3 narrow_sizes(wide x, wide y, wide z) {
    return absolute3(make3(narrow(x), narrow(y), narrow(z)));
}

/* What the rounding of a world point amounts to along an instance's own axes. Points on a turned
 * instance were blended from its corners in the world, so its extent there counts too. */
RG_KERNEL vec3 size_in_object(const frame *f, real world_size) {
    const wide(*m)[3] = f->to_object;
    vec3 columns[3] = {narrow_sizes(m[0][0], m[1][0], m[2][0]),
                       narrow_sizes(m[0][1], m[1][1], m[2][1]),
                       narrow_sizes(m[0][2], m[1][2], m[2][2])};
    mask turned =
        columns[0].y + columns[0].z + columns[1].x + columns[1].z + columns[2].x + columns[2].y >
        R(0);
    vec3 extent = larger3(larger3(negate(f->low), f->high),
                          narrow_sizes(f->position[0], f->position[1], f->position[2]));
    return blend(columns, add(make3(world_size, world_size, world_size), keep3(turned, extent)));
}

/* The same for segments. One enters only if it meets the box when followed from either end. */
RG_KERNEL real segment_enters_instance(const rg_segment_rules *rules, const frame *f, ray *r,
                                       vec3 inverse, segment *moved) {
    real floor = enter_boxes(f->low, f->high, r, inverse);
    ray back = {r->aim, sub(r->origin, r->aim), R(0), R(RG_SEGMENT_LIMIT), r->origin};
    mask enters = is_finite(enter_boxes(f->low, f->high, &back, invert_direction(back.direction)));
#pragma GCC unroll 2
    for (int end = 0; end < 2; end++) {
        vec3 point = end ? r->aim : r->origin;
        moved->ends[end] = map_to_object(f, point, true);
        moved->sizes[end] =
            larger3(size_in_object(f, size_in_world(rules, point)), absolute3(moved->ends[end]));
    }
    r->origin = moved->ends[0];
    r->aim = moved->ends[1];
    r->direction = sub(r->aim, r->origin);
    return pick(enters & is_usable(r) & is_in_range(r->aim), floor, R(INFINITY));
}

#endif
