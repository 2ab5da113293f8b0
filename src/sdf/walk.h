/* The exact search: visits each cell on a ray. There the field is a cubic in the distance, and its
 * turning points cut it into pieces with one root at most (Marmitt and others, 2004). */
#ifndef RG_SDF_WALK_H
#define RG_SDF_WALK_H

#include "sdf/slots.h"

enum { WALK_CELL = RAY_OWN }; /* its lowest corner */

RG_KERNEL void start_walk(const lattice *l, slots s, vec3 origin) {
    put3(s, WALK_CELL, cell_around(l, clamp3(origin, l->cells)));
}

RG_KERNEL void aim_walk(const lattice *l, slots s) {
    put_int(s, RAY_CELL, get_int(s, RAY_FIRST) + index_of(l, get3(s, WALK_CELL)));
}

/* The field along `span` from a point of the cell, as the parameter runs from 0 to 1. */
RG_KERNEL void cubic_along(const real *corners, vec3 start, vec3 span, real *cubic) {
    field f = interpolate(corners, start);
    cubic[0] = f.value;
    cubic[1] = dot(f.slope, span);
    cubic[2] = dot(slope_change(&f, span), span) * R(0.5);
    cubic[3] = f.triple * span.x * span.y * span.z;
}

RG_KERNEL real cubic_at(const real *c, real x) { return c[0] + x * (c[1] + x * (c[2] + x * c[3])); }

/* Whether side times the cubic stops being positive in [0, 1]. If so, it first does in `bracket`,
 * and is monotone there. */
RG_KERNEL mask bracket_root(const real *cubic, real side, real *bracket) {
    real to_unit = unit_scale(largest_component(absolute3(from_array(cubic + 1))));
    real a = cubic[3] * to_unit * R(3), half_b = cubic[2] * to_unit, c = cubic[1] * to_unit;
    /* Without turning points these are two other places, which does no harm. */
    real q = -(half_b + with_sign_of(root(larger(half_b * half_b - a * c, R(0))), half_b));
    vec3 turns = clamp3(make3(q / a, c / q, R(0)), ones3());
    real stops[4] = {R(0), smaller(turns.x, turns.y), larger(turns.x, turns.y), R(1)};
    mask found = splat_int(0);
    bracket[0] = bracket[1] = R(0);
#pragma GCC unroll 4
    for (int k = 3; k >= 0; k--) {
        mask reached = side * cubic_at(cubic, stops[k]) <= R(0);
        bracket[0] = pick(reached, stops[k ? k - 1 : 0], bracket[0]);
        bracket[1] = pick(reached, stops[k], bracket[1]);
        found |= reached;
    }
    return found;
}

/* When the ray reaches the next cell along one axis. The box's own sides are never crossed. */
RG_KERNEL real next_crossing(real cell, real cells, real origin, real direction) {
    real wall = cell + keep(direction > R(0), R(1));
    mask inner = (wall > R(0)) & (wall < cells) & (direction != R(0));
    return pick(inner, (wall - origin) / direction, R(INFINITY));
}

RG_KERNEL real stepped(real cell, mask crossing, real direction) {
    return cell + keep(crossing, with_sign_of(R(1), direction));
}

/* Visits one cell, and returns the rays that end there. A hit is from RAY_LOW to RAY_HIGH. */
RG_KERNEL mask walk(const lattice *l, slots s) {
    vec3 cell = get3(s, WALK_CELL), o = get3(s, RAY_ORIGIN), d = get3(s, RAY_DIRECTION);
    real corners[8], low = get(s, RAY_LOW), high = get(s, RAY_HIGH), side = get(s, RAY_SIDE);
    read_cell(l, s, corners);
    vec3 exits = make3(next_crossing(cell.x, l->cells.x, o.x, d.x),
                       next_crossing(cell.y, l->cells.y, o.y, d.y),
                       next_crossing(cell.z, l->cells.z, o.z, d.z));
    real leaves = smaller(smaller(exits.x, exits.y), exits.z);
    real until = larger(smaller(leaves, high), low);

    real least = corners[0], most = corners[0], zero = corners[0] * R(0);
#pragma GCC unroll 7
    for (int k = 1; k < 8; k++) {
        least = smaller(least, corners[k]);
        most = larger(most, corners[k]);
        zero *= corners[k];
    }
    mask finite = zero == R(0), hit = splat_int(0);
    mask clear = ((least > R(0)) & (side >= R(0))) | ((most < R(0)) & (side <= R(0)));
    side = pick(clear, with_sign_of(R(1), least), side);
    if (!all_of(clear)) {
        real cubic[4], bracket[2], length = until - low;
        cubic_along(corners, sub(point_at(s, low), cell), scale(d, length), cubic);
        side = pick(side == R(0), with_sign_of(R(1), cubic[0]), side);
        hit = finite & invert(clear) & bracket_root(cubic, side, bracket);
        put(s, RAY_HIGH, pick(hit, low + length * bracket[1], high));
        until = pick(hit, low + length * bracket[0], until);
    }
    mask goes_on = finite & invert(hit) & (leaves < high);
    put3(s, WALK_CELL,
         make3(stepped(cell.x, goes_on & (exits.x == leaves), d.x),
               stepped(cell.y, goes_on & (exits.y == leaves), d.y),
               stepped(cell.z, goes_on & (exits.z == leaves), d.z)));
    put(s, RAY_LOW, until);
    put(s, RAY_SIDE, side);
    put_int(s, RAY_STEPS, get_int(s, RAY_STEPS) + 1);
    put_int(s, RAY_CELL, pick_int(hit, get_int(s, RAY_CELL), splat_int(-1)));
    return invert(goes_on);
}

/* Narrows a hit's bracket to its root, which it leaves in RAY_LOW. */
RG_KERNEL void find_root(const lattice *l, slots s) {
    vec3 cell = get3(s, WALK_CELL);
    real corners[8], cubic[4], low = get(s, RAY_LOW), length = get(s, RAY_HIGH) - low;
    aim_walk(l, s);
    read_cell(l, s, corners);
    cubic_along(corners, sub(point_at(s, low), cell), scale(get3(s, RAY_DIRECTION), length), cubic);
    real before = R(0), step = R(1), side = get(s, RAY_SIDE);
    for (int bit = 0; bit <= RG_MANTISSA_BITS; bit++) {
        step *= R(0.5);
        before = pick(side * cubic_at(cubic, before + step) > R(0), before + step, before);
    }
    put(s, RAY_LOW, low + length * pick(before > R(0), before + step, R(0)));
}

#endif
